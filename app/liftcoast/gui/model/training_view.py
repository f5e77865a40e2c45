"""Training a bundle in a separate process, with its learning curve as it goes."""

import csv
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import QProcess, QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QWidget

from liftcoast.bundle.manifest import METRICS_FILE, work_folder
from liftcoast.gui.plot import DASHED, SOLID, Plot
from liftcoast.gui.widgets import Text, button, choose_path, column, fill, row, split

_CURVES = {
    "grid_worst_s": ("from the grid, worst", SOLID),
    "mid_race_p90_s": ("mid-race, 90th percentile", DASHED),
}
_STOP_WITHIN_MS = 5000


def can_train() -> bool:
    return all(find_spec(name) for name in ("liftcoast_training", "torch", "casadi"))


class TrainingView(QWidget):
    trained = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.event_file = QLineEdit(placeholderText="event.toml")
        self.folder = QLineEdit(placeholderText="the bundle's folder")
        self.quick = QCheckBox("Quick trial")
        self.curve = Plot("The actor's loss (s)", "updates")
        self.output = QPlainTextEdit(readOnly=True)
        self.start, self.cancel = button("Train", self._start), button("Cancel", self._stop)
        self.open = button("New race on it", lambda: self.trained.emit(self._out))
        self.process, self._timer, self._out = QProcess(self), QTimer(self, interval=1000), Path()
        self.metrics: list[dict[str, str]] = []
        self.process.setProcessChannelMode(QProcess.ProcessChannelMode.MergedChannels)
        self.process.readyRead.connect(
            lambda: self.output.appendPlainText(
                bytes(self.process.readAll().data()).decode(errors="replace").rstrip()
            )
        )
        self.process.finished.connect(self._finished)
        self._timer.timeout.connect(self.redraw)
        browse = button("…", lambda: choose_path(self, "Event file", self._chose, "Event (*.toml)"))
        controls = row(
            Text("Event"),
            self.event_file,
            browse,
            Text("Bundle"),
            self.folder,
            self.quick,
            self.start,
            self.cancel,
            self.open,
        )
        body = split((self.curve, 3), (self.output, 2))
        fill(self, column(controls, body, stretch=body), 4)
        self._show_running(False, trained=False)
        if not can_train():
            controls.setEnabled(False)
            self.output.setPlainText(
                "Training needs the train extra, which this installation does not have."
            )

    def _chose(self, path: Path) -> None:
        self.event_file.setText(str(path))
        self.folder.setText(str(path.with_suffix("")))

    def _show_running(self, running: bool, trained: bool) -> None:
        self.start.setEnabled(not running)
        self.cancel.setEnabled(running)
        self.open.setEnabled(trained)

    def _start(self) -> None:
        if not (self.event_file.text().strip() and self.folder.text().strip()):
            self.output.setPlainText("Name an event file, and a folder for the bundle.")
            return
        self._out = Path(self.folder.text().strip())
        with suppress(OSError):  # an earlier run's curve must not pass for this one's
            (work_folder(self._out) / METRICS_FILE).unlink()
        arguments = [
            "all",
            f"--out={self._out}",
            *["--quick"] * self.quick.isChecked(),
            "--",
            self.event_file.text().strip(),
        ]
        self.output.setPlainText(
            "Simulating laps; the curve starts once the surrogates are fitted."
        )
        self.process.start(
            sys.executable, ["-u", "-X", "utf8", "-m", "liftcoast_training.cli", *arguments]
        )
        self._timer.start()
        self._show_running(True, trained=False)

    def _stop(self) -> None:
        # Windows has no gentler way; the workers follow their parent either way.
        (self.process.kill if sys.platform == "win32" else self.process.terminate)()

    def _finished(self, code: int, status: QProcess.ExitStatus) -> None:
        self._timer.stop()
        self.redraw()
        self._show_running(False, trained=code == 0 and status == QProcess.ExitStatus.NormalExit)

    def redraw(self) -> None:
        try:
            self.metrics = list(
                csv.DictReader((work_folder(self._out) / METRICS_FILE).read_text().splitlines())
            )
        except OSError:
            self.metrics = []
        self.curve.begin()
        for index, (name, (label, style)) in enumerate(_CURVES.items() if self.metrics else ()):
            updates, losses_s = (
                [float(line[key]) for line in self.metrics] for key in ("updates", name)
            )
            self.curve.line(updates, losses_s, self.curve.theme.series(index), style)
            key, top_s = f"{label}: {losses_s[-1]:.2f} s", float(self.metrics[0]["grid_worst_s"])
            self.curve.label(
                updates[-1], top_s, key, self.curve.theme.series(index), (1, -0.8 * index)
            )
        self.curve.level(0, self.curve.theme.muted)
        self.curve.end()

    def shut_down(self) -> None:
        if self.process.state() != QProcess.ProcessState.NotRunning:
            self._stop()
            if not self.process.waitForFinished(_STOP_WITHIN_MS):
                self.process.kill()
