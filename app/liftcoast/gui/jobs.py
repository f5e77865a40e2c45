"""Work off the window's thread. Results come back on it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from liftcoast.analysis.strategy import Progress
from liftcoast.errors import InputError
from liftcoast.fault_log import report_fault

T = TypeVar("T")


class _CancelledError(Exception):
    pass


class JobThread(QObject):
    """One thread that runs jobs in order. `cancel` stops them at their next word of progress."""

    busy_changed = Signal(bool)
    progressed = Signal(float)
    failed = Signal(str)
    _finished = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1)
        self._generation = 0
        self.pending = 0
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def submit(
        self,
        job: Callable[[Progress], T],
        done: Callable[[T], Any],
        failed: Callable[[str], Any] | None = None,
    ) -> None:
        self.pending += 1
        self.busy_changed.emit(True)
        self._thread.submit(self._run, self._generation, job, done, failed or self.failed.emit)

    def cancel(self) -> None:
        self._generation += 1

    def close(self) -> None:
        self.cancel()
        self._thread.shutdown()

    def _run(
        self,
        generation: int,
        job: Callable[[Progress], T],
        done: Callable[[T], Any],
        failed: Callable[[str], Any],
    ) -> None:
        shown = -1.0

        def progress(share: float) -> None:
            nonlocal shown
            if generation != self._generation:
                raise _CancelledError
            if abs(share - shown) >= 0.01:
                shown = share
                self.progressed.emit(share)

        outcome: Callable[[], Any] | None = None
        try:
            outcome = partial(done, job(progress))
        except _CancelledError:
            pass
        except InputError as error:
            outcome = partial(failed, str(error))
        except Exception as error:  # a fault must reach the engineer, not die with the thread
            outcome = partial(failed, report_fault(error))
        self._finished.emit((generation, outcome))

    def _deliver(self, finished: tuple[int, Callable[[], Any] | None]) -> None:
        generation, outcome = finished
        self.pending -= 1
        if outcome and generation == self._generation:
            outcome()
        if not self.pending:
            self.busy_changed.emit(False)
