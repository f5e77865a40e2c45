"""The cost of being wrong: about the weather, and about when to attack."""

from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from liftcoast.analysis.wrong_weather import WrongWeather
from liftcoast.arrays import Floats
from liftcoast.gui.plot import Plot, tinted
from liftcoast.gui.table import Role, TableView
from liftcoast.gui.widgets import Text, column, fill, split
from liftcoast.planning.solver.schedules import TIE_S
from liftcoast.reports.studies import wrong_weather_table
from liftcoast.reports.table import Table


class SensitivityView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.matrix = TableView()
        self.timing = Plot("Time lost by attack laps", "first attack's lap")
        self.timing.setLabel("left", "second attack's lap")
        self.pointed = Text(tone="muted", wrap=True)
        self._costs_s: Floats = np.empty((0, 0))
        self.matrix.source.colours = self._colour
        self.timing.scene().sigMouseMoved.connect(self._point)
        caption = Text(
            "A plan made for one ambient (rows), run at another: "
            "seconds lost, or the lap on which it overheats.",
            wrap=True,
        )
        fill(
            self,
            split(
                (column(caption, self.matrix), 70),
                (column(self.timing, self.pointed, stretch=self.timing), 30),
            ),
            4,
        )

    def _colour(self, row: int, column: int, role: int) -> Any:
        cell, theme = self.matrix.source.table.rows[row][column], self.timing.theme
        if role != Role.BackgroundRole or column == 0:
            return None
        return (
            tinted(theme.bad, 90)
            if isinstance(cell, str)
            else tinted(theme.energy, int(np.clip(12 * (cell or 0), 0, 130)))
        )

    def show_weather(self, wrong: WrongWeather | None) -> None:
        self.matrix.show_table(wrong_weather_table(wrong) if wrong else Table((), []))

    def show_timing(self, name: str, costs_s: Floats) -> None:
        self._costs_s, theme = costs_s, self.timing.theme
        self.timing.begin()
        if np.isfinite(costs_s).any():
            self.timing.image(costs_s, (0.5, 0.5), [theme.energy, theme.raised, theme.heat])
            first, second = np.argwhere(costs_s <= TIE_S)[0] + 1
            self.timing.dots([first], [second], theme.text, "star", 14)
            self.pointed.say(
                f"{name}: from 0 (star, blue) to {np.nanmax(costs_s):.2f} s (orange); "
                "point at a cell for its figure.",
                "muted",
            )
        else:
            self.pointed.say(f"{name} has no attack to place.", "muted")
        self.timing.end()

    def _point(self, position: Any) -> None:
        point = self.timing.getViewBox().mapSceneToView(position)
        first, second = round(point.x()), round(point.y())
        if 0 < first <= len(self._costs_s) and 0 < second <= self._costs_s.shape[1]:
            cost_s = self._costs_s[first - 1, second - 1]
            self.timing.set_title(
                f"Laps {first} and {second}: "
                + (f"{cost_s:.2f} s lost" if np.isfinite(cost_s) else "not possible")
            )
