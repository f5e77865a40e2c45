"""The Compare tab: a sweep of ambient temperatures and named scenarios, and the studies of them."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QProgressBar, QTabWidget, QWidget

from liftcoast.errors import InputError
from liftcoast.gui.compare.risk_view import LIVE_RACES, RiskView
from liftcoast.gui.compare.scenario_list import ScenarioList
from liftcoast.gui.compare.traces import Traces
from liftcoast.gui.compare.wrong_view import WrongView
from liftcoast.gui.form import as_text
from liftcoast.gui.jobs import Worker
from liftcoast.gui.plot import DASHED, Plot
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
from liftcoast.prerace.risk import batch_risk, live_risk
from liftcoast.prerace.scenario import ScenarioSet, read_scenarios
from liftcoast.prerace.strategy import Progress, Strategy, plan_scenarios
from liftcoast.prerace.wrong import heat_binds_above_c, wrong_weather
from liftcoast.readers.values import parse_laps, parse_number, parse_range
from liftcoast.sheets.export import export
from liftcoast.sheets.tables import strategy_table, summary_table
from liftcoast.sheets.words import verdict
from liftcoast.strategy.bundle import Bundle
from liftcoast.strategy.explain import attack_timing_costs_s

_SET_FILTER = "Scenario set (*.json)"


class CompareTab(QWidget):
    reference_chosen = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker(self)
        self.bundle: Bundle | None = None
        self.changes: dict[str, Any] = {}
        self.strategies: list[Strategy] = []
        self._planned = ScenarioSet()
        self._followed: object = None
        self._binds_c: float | None = None

        self.ambients, self.lengths, self.battery = QLineEdit("20:35:1"), QLineEdit(), QLineEdit()
        self.scenarios, self.summary, self.race_times = (
            ScenarioList(),
            TableView(),
            Plot("Race time (s)", "ambient (°C)"),
        )
        self.traces, self.wrong, self.risk, self.laps = (
            Traces(),
            WrongView(),
            RiskView(),
            TableView(),
        )
        self.message, self.progress = Text(), QProgressBar()
        self.progress.setMaximumWidth(150)
        self.cancel = button("Cancel", self._cancel)
        self.reference = button("Use as Live's reference", self._choose_reference)
        self.views = QTabWidget(documentMode=True)
        fill(self, self._laid_out())

        self.summary.setSelectionBehavior(TableView.SelectionBehavior.SelectRows)
        self.summary.horizontalHeader().setSortIndicatorShown(True)
        self.summary.setSortingEnabled(True)
        self.summary.selectionModel().selectionChanged.connect(self._show_choice)
        self.views.currentChanged.connect(self._show_choice)
        for box in (self.ambients, self.lengths, self.battery):
            box.setMaximumWidth(110)
            box.editingFinished.connect(lambda box=box: self.plan() if box.isModified() else None)
        self.scenarios.changed.connect(self.plan)
        self.risk.batch_wanted.connect(lambda: self._run_risk(live=False))
        self.risk.live_wanted.connect(lambda: self._run_risk(live=True))
        self.worker.progressed.connect(self._show_progress)
        self.worker.busy_changed.connect(self._show_busy)
        for source in (self.worker.failed, self.scenarios.refused, self.risk.refused):
            source.connect(self._complain)
        self._show_busy(False)

    def _laid_out(self) -> QWidget:
        tools = row(
            *(
                Text("Ambient °C"),
                self.ambients,
                Text("Laps"),
                self.lengths,
                Text("Battery °C"),
                self.battery,
            ),
            button(
                "Open…", lambda: choose_path(self, "Open scenarios", self.open_set, _SET_FILTER)
            ),
            button(
                "Save…",
                lambda: choose_path(self, "Save scenarios", self.save_set, _SET_FILTER, save=True),
            ),
            button(
                "Export…",
                lambda: choose_path(self, "Export sheets", self.export, SHEET_FILTERS, save=True),
            ),
            self.reference,
            None,
            self.progress,
            self.cancel,
        )
        editing = row(
            Text("Named scenarios", "muted"),
            None,
            button("Add", self.scenarios.add),
            button("Remove", self.scenarios.remove_selected),
        )
        top = split((self.summary, 52), (column(editing, self.scenarios), 48))
        for name, view in {
            "Traces": split((self.race_times, 27), (self.traces, 73)),
            "Laps": self.laps,
            "Being wrong": self.wrong,
            "Risk": self.risk,
        }.items():
            self.views.addTab(view, name)
        body = split((top, 27), (self.views, 73), upright=True)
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

    def follow(self, bundle: Bundle, changes: dict[str, Any], battery_c: float | None) -> None:
        """Compare on the Live race's bundle, under the rules and settings that it has on the grid."""
        if bundle is not self.bundle or (changes, battery_c) != self._followed:
            self.bundle, self.changes, self._followed = bundle, changes, (changes, battery_c)
            self.battery.setText(as_text(battery_c))
            self.lengths.setPlaceholderText(str(changes.get("rules.laps", bundle.event.rules.laps)))
            self.battery.setPlaceholderText(f"{bundle.event.grid.battery_c:g}")
            self.plan()

    def _scenario_set(self) -> ScenarioSet:
        assert self.bundle
        return ScenarioSet(
            event=self.bundle.address,
            ambients_c=parse_range(self.ambients.text(), "Ambient"),
            race_lengths=parse_laps(self.lengths.text(), "Laps"),
            battery_c=parse_number(self.battery.text(), "Battery", "°C")
            if self.battery.text().strip()
            else None,
            scenarios=tuple(self.scenarios.scenarios),
            changes=self.changes,
        )

    def plan(self) -> None:
        self.worker.cancel()
        self._show_plans((ScenarioSet(), [], None))  # old results must not pass for the new inputs'
        for box in (self.ambients, self.lengths, self.battery):
            box.setModified(False)
        if (bundle := self.bundle) is None:
            return
        try:
            wanted = self._scenario_set()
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
        self.summary.show_table(summary_table(self.strategies))
        self.risk.show_risks(None, [])
        self.redraw()

    def redraw(self) -> None:
        plot, theme, count = self.race_times, self.race_times.theme, len(self._planned.ambients_c)
        swept = len(self.strategies) - len(self._planned.scenarios)
        plot.begin()
        for index, first in enumerate(range(0, swept, count or 1)):
            sweep = self.strategies[first : first + count]
            times_s = [
                strategy.plan.race_time_s - min(s.plan.race_time_s for s in sweep)
                for strategy in sweep
            ]
            plot.line(self._planned.ambients_c, times_s, theme.series(index))
            plot.label(
                sweep[-1].ambient_c,
                times_s[-1],
                f"{len(sweep[-1].plan.laps)} laps",
                theme.series(index),
                (1.1, 0.5),
            )
            for feasible, symbol, colour in (
                (True, "o", theme.series(index)),
                (False, "x", theme.bad),
            ):
                points = [
                    (s.ambient_c, t)
                    for s, t in zip(sweep, times_s, strict=True)
                    if s.plan.feasible == feasible
                ]
                plot.dots(
                    [x for x, _ in points],
                    [y for _, y in points],
                    colour,
                    symbol,
                    6 if feasible else 12,
                )
        if self._binds_c is not None:
            plot.level(self._binds_c, theme.heat, DASHED, upright=True)
            plot.label(
                self._binds_c, 0, f"heat binds\nfrom {self._binds_c:.1f} °C", theme.heat, (0, 3)
            )
        plot.set_title("Race time over the coolest (s)")
        plot.end(least_span=1)
        self.risk.show_risks(self.risk.strategy, [])
        self._show_choice()

    def _chosen(self) -> list[int]:
        """The selected rows, or else the first, middle and last."""
        count = len(self.strategies)
        return self.summary.selected_rows() or sorted({0, count // 2, count - 1} if count else ())

    def _show_choice(self) -> None:
        chosen, view = (
            [self.strategies[index] for index in self._chosen()],
            self.views.currentWidget(),
        )
        self.traces.show_strategies(chosen)
        self.reference.setEnabled(bool(chosen))
        if not chosen:
            self.message.say("")
            self.laps.show_table(summary_table([]))
            self.wrong.show_weather(None)
            return
        first, sweep = chosen[0], self.strategies[: len(self._planned.ambients_c)]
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
            strategy, assumed, changes = (
                self.strategies[self._chosen()[0]],
                self.risk.assumptions,
                self._planned.changes,
            )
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

    def save_set(self, path: Path) -> None:
        try:
            self._scenario_set().save(path)
        except InputError as error:
            self._complain(str(error))
        else:
            self.message.say(f"Wrote {path}", "good")

    def open_set(self, path: Path) -> None:
        try:
            saved = read_scenarios(path)
        except InputError as error:
            self._complain(str(error))
            return
        if self.bundle and saved.event not in ("", self.bundle.address):
            self._complain(f"{path.name} is for {saved.event}; start a race on that event first.")
            return
        for box, value in (
            (self.ambients, saved.ambients_c),
            (self.lengths, saved.race_lengths),
            (self.battery, saved.battery_c),
        ):
            box.setText(as_text(value))
        self.scenarios.set_scenarios(list(saved.scenarios))
        self.changes = saved.changes
        self.plan()
