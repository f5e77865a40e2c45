"""Runs `liftcoast-train` in a process of its own, since the window imports none of training."""

import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, QProcess, QTimer, Signal

_PROGRAM = ("-P", "-u", "-X", "utf8", "-m", "liftcoast_training.cli")
_STOP_WITHIN_MS = 5000
_NICENESS = 5
_WINDOWS_SET_INFORMATION, _WINDOWS_BELOW_NORMAL = 0x0200, 0x4000
_OUTPUT, _ERRORS = QProcess.ProcessChannel.StandardOutput, QProcess.ProcessChannel.StandardError


class Outcome(NamedTuple):
    """How a command ended. It succeeded if it was neither cancelled nor has a complaint."""

    cancelled: bool = False
    complaint: str = ""
    answer: str = ""
    """The last line of its output."""
    warnings: tuple[str, ...] = ()

    @property
    def succeeded(self) -> bool:
        return not (self.cancelled or self.complaint)


class TrainingCommand(QObject):
    """One command at a time. `said` gives each line that it prints."""

    said = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.process = QProcess(self)
        self._deadline = QTimer(self, singleShot=True, interval=_STOP_WITHIN_MS)
        self._ended: Callable[[Outcome], Any] | None = None
        self._lines: dict[QProcess.ProcessChannel, list[str]] = {}
        self._cancelled = False
        self.process.started.connect(lambda: _lower_priority(self.process.processId()))
        self.process.readyReadStandardOutput.connect(self._read)
        self.process.readyReadStandardError.connect(self._read)
        self.process.finished.connect(self._finished)
        self.process.errorOccurred.connect(self._could_not_start)
        self._deadline.timeout.connect(self.process.kill)

    @property
    def running(self) -> bool:
        return self._ended is not None

    def start(self, arguments: Sequence[object], ended: Callable[[Outcome], Any]) -> None:
        """A command that is still running is dropped, and its `ended` is never called."""
        self.drop()
        self._ended, self._cancelled, self._lines = ended, False, {_OUTPUT: [], _ERRORS: []}
        self.process.start(sys.executable, [*_PROGRAM, *map(str, arguments)])

    def cancel(self) -> None:
        """Windows has no gentler way than to kill it. Its workers follow it either way."""
        if self.process.state() != QProcess.ProcessState.NotRunning:
            self._cancelled = True
            (self.process.kill if sys.platform == "win32" else self.process.terminate)()
            self._deadline.start()

    def drop(self) -> None:
        """Stop it, and wait until it has gone."""
        self._ended = None
        self.cancel()
        if self._deadline.isActive() and not self.process.waitForFinished(_STOP_WITHIN_MS):
            self.process.kill()
            self.process.waitForFinished(_STOP_WITHIN_MS)

    def _read(self) -> None:
        for channel, lines in self._lines.items():
            self.process.setReadChannel(channel)
            while self.process.canReadLine():
                line = bytes(self.process.readLine().data()).decode(errors="replace").rstrip()
                if line and not self._cancelled:  # its last words are meant for a terminal
                    lines.append(line)
                    self.said.emit(line)

    def _finished(self, code: int, status: QProcess.ExitStatus) -> None:
        self._deadline.stop()
        self._read()
        output, errors = self._lines[_OUTPUT], self._lines[_ERRORS]
        if self._cancelled:
            self._end(Outcome(cancelled=True))
        elif status != QProcess.ExitStatus.NormalExit or (code and not errors):
            self._end(Outcome(complaint="The training program stopped unexpectedly."))
        elif code:
            self._end(Outcome(complaint=errors[-1].removeprefix("liftcoast-train: ")))
        else:
            warnings = [line[9:] for line in errors if line.startswith("warning: ")]
            self._end(Outcome(answer="".join(output[-1:]), warnings=tuple(warnings)))

    def _could_not_start(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self._end(Outcome(complaint=f"Python did not start: {self.process.errorString()}."))

    def _end(self, outcome: Outcome) -> None:
        ended, self._ended = self._ended, None
        if ended:
            ended(outcome)


def _lower_priority(process_id: int) -> None:
    """So that a race's calls come first. The process's workers inherit it."""
    if sys.platform == "win32":
        system = ctypes.windll.kernel32
        if handle := system.OpenProcess(_WINDOWS_SET_INFORMATION, False, process_id):
            system.SetPriorityClass(handle, _WINDOWS_BELOW_NORMAL)
            system.CloseHandle(handle)
    elif process_id:  # zero, for one that has ended already, would mean the window's own
        with suppress(OSError):
            own = os.getpriority(os.PRIO_PROCESS, 0)
            os.setpriority(os.PRIO_PROCESS, process_id, own + _NICENESS)
