"""The Compare tab: a sweep of ambient temperatures and named scenarios, and the studies of them."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QProgressBar, QTabWidget, QWidget

from liftcoast.analysis.risk import batch_risk, live_risk
from liftcoast.analysis.scenario import ScenarioSet
from liftcoast.analysis.strategy import Progress, Strategy, plan_scenarios
from liftcoast.analysis.wrong_weather import heat_binds_above_c, wrong_weather
from liftcoast.errors import InputError
from liftcoast.gui.compare.inputs import Inputs
from liftcoast.gui.compare.race_times import RaceTimes
from liftcoast.gui.compare.risk_view import LIVE_RACES, RiskView
from liftcoast.gui.compare.sensitivity_view import SensitivityView
from liftcoast.gui.compare.traces import Traces
from liftcoast.gui.jobs import JobThread
from liftcoast.gui.table import TableView
from liftcoast.gui.widgets import (
    SHEET_FILTERS,
    Text,
    button,
    choose_path,
    column,
    fill,
    row,
    split,
    yielding,
)
from liftcoast.planning.attack_timing import attack_timing_costs_s
from liftcoast.reports.export import export
from liftcoast.reports.strategies import strategy_table, summary_table
from liftcoast.reports.words import verdict


class CompareTab(QWidget):
    """It plans off the window's thread, and signals the scenario that Live should measure against."""

    reference_chosen = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.worker = JobThread(self)
        self.strategies: list[Strategy] = []
        self._planned = ScenarioSet()
        self._binds_c: float | None = None

        self.inputs, self.summary, self.race_times = (
            Inputs(self),
            TableView(compact=True),
            RaceTimes(),
        )
        self.summary.source.one_line_headings = False
        self.traces = Traces()
        self.wrong = SensitivityView()
        self.risk = RiskView()
        self.laps = TableView()
        self.message, self.progress = Text(), QProgressBar()
        self.progress.setMaximumWidth(150)
        self.cancel = button("Cancel", self._cancel)
        self.reference = button("Use as Live's reference", self._choose_reference)
        self._top = split((self.summary, 52), (self.inputs.panel, 48))
        self.views = QTabWidget(documentMode=True)
        fill(self, self._laid_out())

        self.summary.setSelectionBehavior(TableView.SelectionBehavior.SelectRows)
        self.summary.horizontalHeader().setSortIndicatorShown(True)
        self.summary.setSortingEnabled(True)
        self.summary.selectionModel().selectionChanged.connect(self._show_choice)
        self.views.currentChanged.connect(self._show_choice)
        self.inputs.changed.connect(self.plan)
        self.inputs.said.connect(self.message.say)
        self.risk.batch_wanted.connect(lambda: self._run_risk(live=False))
        self.risk.live_wanted.connect(lambda: self._run_risk(live=True))
        self.worker.progressed.connect(self._show_progress)
        self.worker.busy_changed.connect(self._show_busy)
        for source in (self.worker.failed, self.risk.refused):
            source.connect(self._complain)
        self._show_busy(False)

    def _laid_out(self) -> QWidget:
        exporting = button(
            "Export…",
            lambda: choose_path(self, "Export sheets", self.export, SHEET_FILTERS, save=True),
        )
        tools = row(self.inputs.bar, exporting, self.reference, None, self.progress, self.cancel)
        for name, view in {
            "Traces": split((self.race_times, 27), (self.traces, 73)),
            "Laps": self.laps,
            "Being wrong": self.wrong,
            "Risk": self.risk,
        }.items():
            self.views.addTab(view, name)
        body = self._body = split((self._top, 27), (self.views, 73), upright=True)
        return column(yielding(tools, height_too=False), body, self.message, stretch=body)

    def _complain(self, message: str) -> None:
        self.message.say(message, "bad")

    def _show_progress(self, share: float) -> None:
        self.progress.setValue(round(100 * share))

    def _show_busy(self, busy: bool) -> None:
        self.progress.setVisible(busy)
        self.cancel.setEnabled(busy)

    def _cancel(self) -> None:
        self.worker.cancel()
        self.message.say("Cancelled.", "caution")

    def plan(self) -> None:
        self.worker.cancel()
        self._show_plans((ScenarioSet(), [], None))  # old results must not pass for the new ones
        if (bundle := self.inputs.bundle) is None:
            return
        try:
            wanted = self.inputs.scenario_set()
        except InputError as error:
            self._complain(str(error))
            return

        def job(progress: Progress) -> tuple[ScenarioSet, list[Strategy], float | None]:
            strategies = plan_scenarios(bundle, wanted, progress)
            return (
                wanted,
                strategies,
                heat_binds_above_c(strategies[0]) if wanted.ambients_c else None,
            )

        self.worker.submit(job, self._show_plans)

    def _show_plans(self, found: tuple[ScenarioSet, list[Strategy], float | None]) -> None:
        self._planned, self.strategies, self._binds_c = found
        self.summary.clearSelection()
        self.summary.horizontalHeader().setSortIndicator(
            -1, self.summary.horizontalHeader().sortIndicatorOrder()
        )
        self.summary.show_table(summary_table(self.strategies).without_blank_columns())
        self._fit_tables()
        self.risk.show_risks(None, [])
        self.redraw()

    def _fit_tables(self) -> None:
        """Side by side where every column of both shows, and otherwise one above the other."""
        summary, named = self.summary.width_needed(), self.inputs.scenarios.width_needed()
        spare = self._top.width() - self._top.handleWidth() - summary - named
        fits = spare >= 0
        self._top.setOrientation(Qt.Orientation.Horizontal if fits else Qt.Orientation.Vertical)
        self._top.setSizes([summary + spare // 2, named + spare // 2] if fits else [5500, 4500])
        self._body.setSizes([2700, 7300] if fits else [4500, 5500])

    def redraw(self) -> None:
        self.race_times.show_sweeps(self._sweeps(), self._binds_c)
        self.risk.show_risks(self.risk.strategy, [])
        self._show_choice()

    def _sweeps(self) -> list[list[Strategy]]:
        """One for each race length."""
        count = len(self._planned.ambients_c)
        swept = len(self.strategies) - len(self._planned.scenarios)
        return [self.strategies[first : first + count] for first in range(0, swept, count or 1)]

    def _sweep_of(self, strategy: Strategy) -> list[Strategy]:
        """The sweep that holds it, or for a named scenario the first."""
        sweeps = self._sweeps() or [[]]
        return next((sweep for sweep in sweeps if any(s is strategy for s in sweep)), sweeps[0])

    def _chosen(self) -> list[int]:
        """The selected rows, or else the first, middle and last."""
        count = len(self.strategies)
        return self.summary.selected_rows() or sorted({0, count // 2, count - 1} if count else ())

    def _show_choice(self) -> None:
        chosen = [self.strategies[index] for index in self._chosen()]
        view = self.views.currentWidget()
        self.traces.show_strategies(chosen)
        self.reference.setEnabled(bool(chosen))
        if not chosen:
            self.message.say("")
            self.laps.show_table(summary_table([]))
            self.wrong.show_weather(None)
            return
        first, sweep = chosen[0], self._sweep_of(chosen[0])
        about = f"{first.planner.bundle.event.label}, {first.name}: {verdict(first.plan)}"
        self.message.say(about, "muted" if first.plan.feasible else "bad")
        if view is self.laps:
            self.worker.submit(lambda _: strategy_table(first), self.laps.show_table)
        elif view is self.wrong:
            self.worker.submit(
                lambda progress: wrong_weather(sweep, progress) if sweep else None,
                self.wrong.show_weather,
            )
            self.worker.submit(
                lambda progress: attack_timing_costs_s(first.planner, first.opening, progress),
                lambda costs_s: self.wrong.show_timing(first.name, costs_s),
            )

    def _run_risk(self, live: bool) -> None:
        if self.strategies:
            strategy = self.strategies[self._chosen()[0]]
            assumed = self.risk.assumptions
            changes = self._planned.changes
            self.worker.submit(
                lambda progress: (
                    [live_risk(strategy, changes, assumed, LIVE_RACES, progress)]
                    if live
                    else batch_risk(strategy, assumed, progress)
                ),
                lambda risks: self.risk.show_risks(strategy, risks),
            )

    def _choose_reference(self) -> None:
        self.reference_chosen.emit(
            self.strategies[self._chosen()[0]].scenario, self._planned.changes
        )

    def export(self, path: Path) -> None:
        """Every scenario, with the driver card of the first that is selected."""
        if not self.strategies:
            self._complain("There is nothing to export yet.")
            return
        strategies, card = self.strategies, self._chosen()[0]
        self.worker.submit(
            lambda progress: export(path, strategies, card, progress),
            lambda _: self.message.say(f"Wrote {path}", "good"),
        )
