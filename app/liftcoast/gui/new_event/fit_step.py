"""The third step: fitting the car to logged laps or a pole time, which may be skipped."""

import math
from contextlib import suppress
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from liftcoast.bundle.manifest import LINE_FILE
from liftcoast.errors import InputError
from liftcoast.event.lap_fit import LapFit, read_lap_fit
from liftcoast.feeds.values import parse_seconds
from liftcoast.files import replace_file
from liftcoast.gui.form import FormField
from liftcoast.gui.new_event.circuit_step import LOG_FILTERS
from liftcoast.gui.new_event.draft import Draft
from liftcoast.gui.new_event.figures_form import FiguresForm
from liftcoast.gui.plot import DASHED, DOTTED, SOLID, Plot
from liftcoast.gui.screen_words import in_screen_words
from liftcoast.gui.table import TableView
from liftcoast.gui.training_command import Outcome, TrainingCommand
from liftcoast.gui.widgets import (
    Text,
    button,
    choose_path,
    column,
    fill,
    row,
    scrolling,
    split,
    yielding,
)
from liftcoast.reports.table import Cell, Column, Table
from liftcoast.reports.words import clock


def _text(text: str, name: str) -> str:
    return text


def _lap_time(text: str, name: str) -> str:
    return clock(parse_seconds(text, name))


_FIELDS: list[FormField | str] = [
    "Race laps",
    FormField("log", "Logger file", _text),
    FormField("laps", "Laps to use", _text),
    FormField("lap-kwh", "Their mean energy, kWh"),
    "Qualifying",
    FormField("qualifying-log", "Logger file", _text),
    FormField("pole", "Pole time", _lap_time),
]
"""Each is named as the option of `liftcoast-train fit` that it fills."""
_HINTS = {
    "laps": "the green ones, or such as 2-10",
    "lap-kwh": "if the log has no power",
    "pole": "such as 1:01.819",
}
_FIGURES = {
    "car.grip": "Grip in the race",
    "qualifying.grip": "Grip in qualifying",
    "car.braking_share": "Share of grip used to brake",
    "car.regen_power_kw": "Regeneration in use, kW",
    "car.drive_axle_load": "Traction",
    "rules.field.tow_share": "Share of energy a tow saves",
    "car.drag_area_m2": "Drag area, m²",
    "car.lift_area_m2": "Downforce area, m²",
    "car.efficiency": "Efficiency",
}
_OPTIONS = {f"--{f.name}": f"“{f.label}”" for f in _FIELDS if isinstance(f, FormField)}
_COLUMNS = (
    Column("figure", "Figure"),
    Column("before", "Before", decimals=3),
    Column("value", "Fitted", decimals=3),
    Column("error", "±", decimals=3),
    Column("pinned", "Pinned down"),
)
_ABOUT = (
    "A template's car can be several seconds a lap from yours. Give logged race laps, a pole time, "
    "or both. With neither, go on to train the car as it is."
)


class FitStep(QWidget):
    """A fit is written to the event file at once, and the last one can be undone."""

    running_changed = Signal()
    written = Signal()

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft, self.command = draft, TrainingCommand(self)
        self._given: dict[str, Any] = {f.name: None for f in _FIELDS if isinstance(f, FormField)}
        self._before: dict[Path, bytes] = {}
        self._fitted_file = b""
        self.fit: LapFit | None = None
        self.form = FiguresForm([_FIELDS], self._given.__setitem__)
        for name, hint in _HINTS.items():
            self.form.inputs[name].setPlaceholderText(hint)
        self.start, self.cancel = button("&Fit", self._start), button("Cancel", self.command.cancel)
        self.undo = button("Undo the fit", self._undo)
        self.status, self.findings = Text(wrap=True), Text(wrap=True)
        self._busy = QProgressBar(maximum=0)
        self.traces, self.figures = Plot("Speed (km/h)", "distance (m)"), TableView()
        self._inputs = column(
            row(
                button("Race log…", partial(self._ask, "log")),
                button("Qualifying log…", partial(self._ask, "qualifying-log")),
            ),
            self.form,
        )
        buttons = row(self.start, self.cancel, self.undo)
        about = Text(_ABOUT, "muted", wrap=True)
        side = column(about, self._inputs, buttons, self._busy, self.status, None)
        side.setFixedWidth(400)
        below = split((self.figures, 11), (scrolling(column(self.findings, None)), 9))
        self._results = split((self.traces, 3), (below, 2), upright=True)
        self._no_fit = Text("The logged and the modelled speed will be drawn here.", "muted")
        self._no_fit.setAlignment(Qt.AlignmentFlag.AlignCenter)
        results = yielding(row(self._results, self._no_fit))
        fill(self, row(side, results, stretch=results))
        self.form.changed.connect(self._form_changed)
        self.command.said.connect(lambda line: self.status.say(_in_plain_words(line), "muted"))

    def use_log(self, path: Path, name: str = "log") -> None:
        self.form.offer(name, str(path))

    def show_draft(self, draft: Draft) -> None:
        """With the fit that is kept beside the event, as long as its car is still that one."""
        if draft is not self._draft:
            self._given.update(dict.fromkeys(self._given))
            self.form.forget_refusals()
            self.status.say("")
        self._draft, self.fit = draft, None
        if draft.saved:
            with suppress(InputError, AttributeError):
                fit = read_lap_fit(_report_path(draft.saved))
                now = [attrgetter(figure.name)(draft.event) for figure in fit.figures]
                pairs = zip(now, fit.figures, strict=True)
                if all(math.isclose(value or 0, f.value, rel_tol=1e-3) for value, f in pairs):
                    self.fit = fit
        self._show_controls()
        self.redraw()

    def _ask(self, name: str) -> None:
        choose_path(self, "Logger file", lambda path: self.use_log(path, name), LOG_FILTERS)

    def _form_changed(self) -> None:
        self.status.say(self.form.complaint, "bad")
        self._show_controls()

    def _show_controls(self) -> None:
        running, saved = self.command.running, self._draft.saved
        self.form.show_values(self._given)
        self._inputs.setEnabled(not running)
        self.start.setEnabled(not running)
        self.cancel.setEnabled(running)
        self._busy.setVisible(running)
        untouched = False
        with suppress(OSError):  # undoing must not take later changes with it
            untouched = saved in self._before and saved.read_bytes() == self._fitted_file
        self.undo.setEnabled(untouched and not running)

    def _start(self) -> None:
        self.form.finish_typing()
        event_file, given = self._draft.saved, self._given
        assert event_file
        if self.form.complaint or not (given["log"] or given["qualifying-log"] or given["pole"]):
            self.status.say(
                self.form.complaint or "Give a logger file or a pole time first.", "bad"
            )
            return
        files = event_file, event_file.with_suffix(f".{LINE_FILE}"), _report_path(event_file)
        before = {path: path.read_bytes() for path in files if path.is_file()}
        options = [f"--{name}={value}" for name, value in given.items() if value is not None]
        self.status.say("Fitting. This can take a minute.", "muted")
        self.command.start(
            ["fit", *options, "--write", f"--report={_report_path(event_file)}", event_file],
            partial(self._ended, before),
        )
        self._show_controls()
        self.status.setFocus()  # or it would pass to Cancel, one key from ending the fit
        self.running_changed.emit()

    def _ended(self, before: dict[Path, bytes], outcome: Outcome) -> None:
        assert self._draft.saved
        if outcome.succeeded:
            self._before, self._fitted_file = before, self._draft.saved.read_bytes()
            self.status.say("Fitted. The event has the new figures.", "good")
            self.written.emit()
        elif self._restore(before):  # it may have been stopped between two files
            complaint = _in_plain_words(outcome.complaint)
            self.status.say(
                complaint or "Cancelled. The event is as it was.", "bad" * bool(complaint)
            )
        self._show_controls()
        self.running_changed.emit()

    def _undo(self) -> None:
        if self._restore(self._before):
            self._before = {}
            self.status.say("The event is as it was before the fit.")
            self.written.emit()

    def _restore(self, files: dict[Path, bytes]) -> bool:
        try:
            for path, content in files.items():
                replace_file(path, content)
        except InputError as error:
            self.status.say(str(error), "bad")
            return False
        return True

    def redraw(self) -> None:
        fit, plot, theme = self.fit, self.traces, self.traces.theme
        self._results.setVisible(bool(fit))
        self._no_fit.setVisible(not fit)
        plot.begin()
        if fit:
            traces = (
                ("··· before the fit", fit.before_kph, theme.muted, DOTTED, 1.2),
                ("— logged", fit.logged_kph, theme.heat, SOLID, 2.2),
                ("- - fitted", fit.model_kph, theme.energy, DASHED, 2),
            )
            top_kph = 1.12 * max(*fit.model_kph, *fit.before_kph, *fit.logged_kph)
            plot.include([0], [0, top_kph])
            for index, (name, kph, colour, style, width) in enumerate(t for t in traces if t[1]):
                plot.line(fit.distance_m, kph, colour, style, width)
                plot.label(0.17 * index * fit.distance_m[-1], top_kph, name, colour, (0, 0.5))
        plot.end()
        rows: list[list[Cell]] = [
            [
                _FIGURES.get(figure.name, figure.name),
                figure.before,
                figure.value,
                figure.error,
                "yes" if figure.pinned else "NO",
            ]
            for figure in (fit.figures if fit else ())
        ]
        self.figures.show_table(Table(_COLUMNS, rows))
        self.findings.say("\n\n".join(map(_in_plain_words, fit.findings if fit else ())))


def _report_path(event_file: Path) -> Path:
    return event_file.with_suffix(".fit.json")


def _in_plain_words(message: str) -> str:
    for option in sorted(_OPTIONS, key=len, reverse=True):
        message = message.replace(f"argument {option}", option).replace(option, _OPTIONS[option])
    return in_screen_words(message, {name: f"“{label}”" for name, label in _FIGURES.items()})
