"""The Debrief tab: the open race or any log, looked back on off the window's thread."""

from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFont, QHideEvent
from PySide6.QtWidgets import QComboBox, QTabWidget, QWidget

from liftcoast.analysis.debrief.debrief import Debrief, debrief_of
from liftcoast.analysis.debrief.next_race import store_next_race
from liftcoast.analysis.strategy import Progress
from liftcoast.gui.debrief.lap_plots import LapPlots
from liftcoast.gui.jobs import JobThread
from liftcoast.gui.table import TableView
from liftcoast.gui.widgets import Text, button, choose_path, column, fill, row, split, yielding
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.data_folder import DataFolder
from liftcoast.pitwall.past_race import read_past_race
from liftcoast.reports import debrief as report
from liftcoast.reports.debrief_files import export_debrief
from liftcoast.reports.table import Table

_LEAST_WIDTH, _SIDE_BY_SIDE_WIDTH = 620, 1100
_HEIGHT, _STACKED_HEIGHT = 580, 1250
_SPARE_LAP_COLUMNS = ("q_mode", "best_mode", "position", "energy_kwh", "called_mode", "best_kwh")
_LOG_FILTERS = "Logs (*.sqlite *.csv *.xlsx)"
_FILE_FILTERS = "PDF (*.pdf);;Excel workbook (*.xlsx)"


class _OpenRace(NamedTuple):
    """The Live tab's race. It is debriefed again whenever one of these changes."""

    log: Path
    event: str
    """It stands in for a lap log that names none."""
    laps_done: int


class DebriefTab(QWidget):
    """It only reads logs. For the next race, it signals a job for the Live tab's model to run."""

    next_race_wanted = Signal(object)

    def __init__(self, folder: DataFolder) -> None:
        super().__init__()
        self.worker, self._folder = JobThread(self), folder
        self.debrief: Debrief | None = None
        self._race: _OpenRace | None = None
        self._other_log: Path | None = None
        self._stale = True

        self.cars, self.plots = QComboBox(), LapPlots()
        self.parts, self.car, self.laps, self.passes = (TableView(compact=True) for _ in range(4))
        for view in (self.parts, self.car, self.laps, self.passes):
            view.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.laps.spare_columns = _SPARE_LAP_COLUMNS
        large = QFont(self.font().family(), 13, QFont.Weight.Bold)
        self.headline, self.places = Text(font=large, wrap=True), Text(wrap=True)
        self.notes, self.message = Text(wrap=True), Text()
        self.this_race = button("&This race", lambda: self.open(None))
        self.exporting = button(
            "&Export…",
            lambda: choose_path(self, "Export debrief", self.export, _FILE_FILTERS, True),
        )
        self.next_race = button(
            "Start the &next race with what was learned",
            self._start_next_race,
        )
        self.views = QTabWidget(documentMode=True)
        fill(self, self._laid_out())
        self.setMinimumSize(_LEAST_WIDTH, _HEIGHT)
        self.cars.activated.connect(lambda: self._work(self.cars.currentData()))
        self.worker.failed.connect(lambda text: self.message.say(text, "bad"))
        self._show(None)

    def _laid_out(self) -> QWidget:
        opening = button("Open a &log…", lambda: choose_path(self, "Log", self.open, _LOG_FILTERS))
        tools = row(self.this_race, opening, self.cars, self.exporting, self.next_race, None)
        self.views.addTab(self.laps, "&Calls against what was driven")
        self.views.addTab(self.passes, "Where the &places went")
        self._summaries = split(
            (column(Text("Where the time went", "muted"), self.parts), 56),
            (column(Text("How the car differed from the model", "muted"), self.car), 44),
        )
        parts = (self._summaries, 31), (self.plots, 29), (self.views, 40)
        body = self._body = split(*parts, upright=True)
        above = yielding(tools, height_too=False), self.headline, self.places, self.notes
        return column(*above, body, self.message, stretch=body)

    def resizeEvent(self, event: object) -> None:
        """On a narrow screen the parts stand under one another, so that it scrolls one way only."""
        stacked = self.width() < _SIDE_BY_SIDE_WIDTH
        if stacked != (self.minimumHeight() == _STACKED_HEIGHT):
            self.setMinimumHeight(_STACKED_HEIGHT if stacked else _HEIGHT)
            self._summaries.setOrientation(
                Qt.Orientation.Vertical if stacked else Qt.Orientation.Horizontal
            )
            self._summaries.setSizes([4800, 5200] if stacked else [5600, 4400])
            self._body.setSizes([3100, 4400, 2500] if stacked else [3100, 2900, 4000])
            self.plots.stack(stacked)
            self.laps.source.one_line_headings = not stacked
            self.laps.show_table(self.laps.source.table)

    def follow(self, advice: Advice) -> None:
        """Debrief the Live tab's race, unless another log was opened here since it began."""
        race = _OpenRace(
            Path(self._folder.preferences.race), advice.planner.bundle.address, advice.lap
        )
        if self._race and race.log != self._race.log:
            self._other_log = None
        changed, self._race = race != self._race or self._stale, race
        if changed and self._other_log is None:
            self._work(self.cars.currentData())

    def hideEvent(self, event: QHideEvent) -> None:
        self._stale = True  # a lap may be edited meanwhile
        super().hideEvent(event)

    def open(self, log: Path | None) -> None:
        """None goes back to the Live tab's race."""
        self._other_log = log
        self._work(None)

    def _work(self, car: str | None) -> None:
        race = self._race
        if not (log := self._other_log or (race.log if race else None)):
            return

        def job(progress: Progress) -> Debrief:
            past = read_past_race(log, default_event=race.event if race else None, car=car)
            return debrief_of(past, progress)

        def done(debrief: Debrief) -> None:
            self._show(debrief)
            self.message.say(f"{debrief.past.bundle.event.label}, from {log}", "muted")

        self._stale = False
        self.worker.cancel()
        self._show(None)  # the last debrief must not pass for this one
        self.headline.say("Working…", "muted")
        self.message.say("")
        self.worker.submit(
            job, done, lambda why: self.headline.say(f"No debrief: {why}", "caution")
        )

    def _show(self, debrief: Debrief | None) -> None:
        self.debrief = debrief
        self.this_race.setEnabled(self._other_log is not None)
        for control in (self.exporting, self.next_race):
            control.setEnabled(debrief is not None)
        self.redraw()
        if debrief is None:
            for text in (self.headline, self.places, self.notes):
                text.say("")
            for view in (self.parts, self.car, self.laps, self.passes):
                view.show_table(Table((), []))
            self.cars.setVisible(self.cars.count() > 1)
            return
        self.cars.clear()
        for car in debrief.differences:
            self.cars.addItem(f"Car {car}", car)
        self.cars.setCurrentIndex(self.cars.findData(debrief.car, Qt.ItemDataRole.UserRole))
        self.cars.setVisible(self.cars.count() > 1)
        self.headline.say(report.headline(debrief))
        self.places.say(report.places_line(debrief.places), "" if debrief.places else "muted")
        self.notes.say(" ".join(report.notes(debrief)), "caution")
        self.notes.setVisible(bool(self.notes.text()))
        self.parts.show_table(report.parts_table(debrief))
        self.car.show_table(report.car_table(debrief))
        self.laps.show_table(report.laps_table(debrief).without_blank_columns())
        self.passes.show_table(report.passes_table(debrief.places))
        self.views.setTabEnabled(1, debrief.places is not None)

    def redraw(self) -> None:
        if debrief := self.debrief:
            neutral_laps = list(debrief.time.conditions.neutral_laps)
            self.plots.show_plots(report.lap_plots(debrief), neutral_laps)
        else:
            self.plots.show_plots([], [])

    def _start_next_race(self) -> None:
        if debrief := self.debrief:
            self.next_race_wanted.emit(
                lambda model: model.open_race(store_next_race(debrief, model.folder))
            )

    def export(self, path: Path) -> None:
        if debrief := self.debrief:
            self.worker.submit(
                lambda _: export_debrief(path, debrief),
                lambda _: self.message.say(f"Wrote {path}", "good"),
            )
