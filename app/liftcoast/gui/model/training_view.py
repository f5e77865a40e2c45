"""Training one event's bundle, with its progress and its learning curve as it goes."""

import csv
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QProgressBar, QWidget

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.manifest import METRICS_FILE, work_folder
from liftcoast.bundle.progress import Stage, clear_progress, read_progress
from liftcoast.errors import InputError
from liftcoast.event.editing import differences
from liftcoast.event.event import read_event
from liftcoast.gui.plot import DASHED, SOLID, Plot
from liftcoast.gui.training_command import Outcome, TrainingCommand
from liftcoast.gui.widgets import Text, button, column, fill, row, split, yielding

_CURVES = {
    "grid_worst_s": ("from the grid, worst", SOLID),
    "mid_race_p90_s": ("mid-race, 90th percentile", DASHED),
}
_LEAST_TOP_S = 0.1
_STAGES: dict[Stage | None, str] = {
    None: "Checking the event.",
    "laps": "Simulating laps.",
    "surrogates": "Fitting the lap model to those laps. You can race as soon as that is done.",
    "actor": "Ready to race. Training goes on with the actor.",
    "field actor": "Ready to race. Training goes on with the field actor.",
    "done": "Ready to race.",
}


class TrainingView(QWidget):
    """It trains whatever `show_event` last named."""

    race_wanted = Signal(object)
    running_changed = Signal()
    _busy_folders: ClassVar[set[Path]] = set()
    """The window has more than one of these views, and a bundle can take one run at a time."""

    def __init__(self) -> None:
        super().__init__()
        self.command, self._timer = TrainingCommand(self), QTimer(self, interval=500)
        self._event, self._folder = "", Path()
        self.metrics: list[dict[str, str]] = []
        self.quick = QCheckBox("Quick trial, with rough calls")
        self.field_actor = QCheckBox("Field actor too, for racing for position")
        self.field_actor.setChecked(True)
        self.start, self.cancel = button("&Train", self._start), button("Cancel", self._cancel)
        self.open = button("New race on it", lambda: self.race_wanted.emit(self._folder))
        self.status, self.progress = Text(wrap=True), QProgressBar()
        self.progress.setFixedWidth(380)
        self.curve = Plot("The actor's loss (s)", "updates")
        self.output = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.command.said.connect(self.output.appendPlainText)
        self._timer.timeout.connect(self._follow)
        buttons = self.start, self.cancel, self.open
        controls = row(*buttons, self.quick, self.field_actor, None, self.progress)
        body = yielding(split((self.curve, 3), (self.output, 2)))
        fill(self, column(controls, self.status, body, stretch=body), 0)
        self.show_event("", Path())

    def show_event(self, event: str, folder: Path) -> None:
        """`event` is a file or a shipped name. Nothing changes while a run goes on."""
        if self.command.running:
            return
        if folder != self._folder:
            self.output.clear()
        self._event, self._folder = event, folder
        standing = self._standing() if event else ""
        self._show_controls(usable=standing in ("trained", "rough"))
        self.status.say(
            {
                "": "Name an event file, and a folder for its bundle.",
                "untrained": f"The bundle will be the folder {folder}.",
                "outdated": f"The event has changed since {folder} was trained. Train it again.",
                "rough": f"{folder} is only a quick trial of this event. Train it in full to race.",
                "trained": f"{folder} is trained on this event, and ready to race.",
            }[standing],
            "caution" * (standing in ("outdated", "rough")),
        )
        self.redraw()

    def _standing(self) -> str:
        try:
            bundle = Bundle(self._folder)
            changed = differences(bundle.event, read_event(Path(self._event)))
        except InputError:
            return "untrained"
        return "outdated" if changed else "rough" if bundle.manifest.rough else "trained"

    def _show_controls(self, usable: bool) -> None:
        running = self.command.running
        self.start.setEnabled(bool(self._event) and not running)
        self.cancel.setEnabled(running)
        self.open.setEnabled(usable)
        self.progress.setVisible(running)
        for choice in (self.quick, self.field_actor):
            choice.setEnabled(not running)

    def _start(self) -> None:
        if self._folder.resolve() in self._busy_folders:
            self.status.say(f"{self._folder} is being trained in another tab.", "bad")
            return
        self._busy_folders.add(self._folder.resolve())
        clear_progress(self._folder)
        with suppress(OSError):  # an earlier run's curve must not pass for this one's
            (work_folder(self._folder) / METRICS_FILE).unlink()
        options = ["--quick"] * self.quick.isChecked()
        options += ["--field-actor"] * self.field_actor.isChecked()
        self.output.clear()
        self._timer.start()
        self.command.start(
            ["all", f"--out={self._folder}", *options, "--", self._event], self._ended
        )
        if self.command.running:
            self._follow()
            self.output.setFocus()  # or it would pass to Cancel, one key from ending the run
            self.running_changed.emit()

    def _cancel(self) -> None:
        self._timer.stop()
        self.status.say("Cancelling…")
        self.command.cancel()

    def _follow(self) -> bool:
        """Show how far the run has come, and say whether its bundle gives calls."""
        progress = read_progress(self._folder)
        usable = bool(progress and progress.usable)
        self.status.say(_STAGES[progress.stage if progress else None], "good" * usable)
        self.progress.setFormat(f"{progress.stage} %p%" if progress else "")
        self.progress.setValue(round(100 * progress.share) if progress else 0)
        self._show_controls(usable)
        self.redraw()
        return usable

    def _ended(self, outcome: Outcome) -> None:
        self._timer.stop()
        self._busy_folders.discard(self._folder.resolve())
        usable = self._follow()
        still = " The bundle gives calls all the same, without the rest." * usable
        if outcome.cancelled:
            self.status.say(f"Cancelled.{still}")
        elif outcome.complaint:
            self.status.say(f"{outcome.complaint}{still}", "bad")
        else:
            self.status.say(
                f"Trained, into the folder {self._folder}. A race that was started on it "
                "meanwhile keeps the bundle as it was then.",
                "good",
            )
        self.running_changed.emit()

    def redraw(self) -> None:
        try:
            text = (work_folder(self._folder) / METRICS_FILE).read_text()
        except OSError:
            text = ""
        self.metrics = list(csv.DictReader(text.splitlines()))
        self.curve.begin()
        for index, (name, (label, style)) in enumerate(_CURVES.items() if self.metrics else ()):
            updates, losses_s = (
                [float(line[key]) for line in self.metrics] for key in ("updates", name)
            )
            self.curve.line(updates, losses_s, self.curve.theme.series(index), style)
            self.curve.dots(updates[-1:], losses_s[-1:], self.curve.theme.series(index))
            key = f"{label}: {losses_s[-1]:.2f} s"
            top_s = max(float(self.metrics[0]["grid_worst_s"]), _LEAST_TOP_S)
            self.curve.label(
                updates[-1], top_s, key, self.curve.theme.series(index), (1, -0.8 * index)
            )
        self.curve.include([0, 100], [0, _LEAST_TOP_S])
        self.curve.level(0, self.curve.theme.muted)
        self.curve.end()

    def shut_down(self) -> None:
        self._timer.stop()
        if self.command.running:
            self._busy_folders.discard(self._folder.resolve())
            self.command.drop()
