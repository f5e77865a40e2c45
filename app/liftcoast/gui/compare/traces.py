"""Strategies laid over each other by lap, with one cursor across the four plots."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGridLayout, QWidget

from liftcoast.analysis.strategy import Strategy
from liftcoast.gui.line_styles import LINE_STYLES
from liftcoast.gui.plot import Plot
from liftcoast.gui.table import Role, TableView
from liftcoast.gui.widgets import fill, split
from liftcoast.reports.strategies import LAP_COLUMNS, lap_table
from liftcoast.reports.table import Cell, Column, Table

MOST_TRACES = 6
_TITLES = {
    "energy_kwh": "Energy over an even burn (kWh)",
    "battery_c": "Battery (°C)",
    "epl_kwh": "EPL (kWh)",
    "q_mode": "Q mode",
}


class Traces(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plots = {name: Plot(title) for name, title in _TITLES.items()}
        self.windows, self.readout = Plot("Attack windows"), TableView()
        self._strategies: Sequence[Strategy] = ()
        self._cursors = []
        grid = QWidget()
        layout = QGridLayout(grid)
        layout.setSpacing(3)
        layout.setContentsMargins(0, 0, 0, 0)
        for index, plot in enumerate(self.plots.values()):
            layout.addWidget(plot, *divmod(index, 2))
        for plot in (*self.plots.values(), self.windows):
            self._cursors.append(plot.addLine(x=1, pen="#808a99"))
            plot.scene().sigMouseMoved.connect(partial(self._pointed, plot))
        self.windows.hideAxis("left")
        self.readout.source.colours = self._key_colour
        fill(
            self,
            split((grid, 76), (split((self.readout, 68), (self.windows, 32)), 24), upright=True),
            0,
        )

    def _key_colour(self, row: int, column: int, role: int) -> Any:
        return (
            QColor(self.windows.theme.series(row))
            if column == 0 and role == Role.ForegroundRole
            else None
        )

    def show_strategies(self, strategies: Sequence[Strategy]) -> None:
        self._strategies, theme = strategies[:MOST_TRACES], self.windows.theme
        for plot in (*self.plots.values(), self.windows):
            plot.begin()
        for index, strategy in enumerate(self._strategies):
            plan, colour, style = strategy.plan, theme.series(index), LINE_STYLES[index % 3][0]
            laps = plan.column("lap")
            for name, plot in self.plots.items():
                values = plan.column(name)
                if name == "energy_kwh":  # as they are, all the lines would lie on one diagonal
                    values -= plan.request.state.energy_kwh * (1 - laps / laps[-1])
                plot.line(laps, values, colour, style, steps=name in ("epl_kwh", "q_mode"))
            self.windows.line(laps[[0, -1]], [-index] * 2, colour, style, 1)
            attacking = laps[plan.column("power_mode") > 1]
            self.windows.dots(attacking, [-index] * len(attacking), colour, "s", 9)
            self.plots["battery_c"].level(plan.rules.battery_limit_c, theme.bad)
        for plot in self.plots.values():
            plot.end()
        self.windows.end(least_span=2, padding=0.25)
        self.move_cursor(round(self._cursors[0].value()))

    def _pointed(self, plot: Plot, position: Any) -> None:
        self.move_cursor(max(round(plot.getViewBox().mapSceneToView(position).x()), 1))

    def move_cursor(self, lap: int) -> None:
        for cursor in self._cursors:
            cursor.setValue(lap)
        rows: list[list[Cell]] = []
        for index, strategy in enumerate(self._strategies):
            table = lap_table(strategy.printed, {}, strategy.planner.bundle.manifest.thermal)
            rows.append(
                [
                    f"{LINE_STYLES[index % 3][1]} {strategy.name}",
                    *table.rows[min(lap, len(table.rows)) - 1][:8],
                ]
            )
        self.readout.show_table(Table((Column("name", "Scenario"), *LAP_COLUMNS[:8]), rows))
