"""Race time against ambient temperature, a line for each race length."""

import numpy as np

from liftcoast.analysis.strategy import Strategy
from liftcoast.gui.line_styles import LINE_STYLES
from liftcoast.gui.plot import DASHED, Plot
from liftcoast.reports.strategies import sweep_name


class RaceTimes(Plot):
    """Each line has its own dashes, and starts from its own quickest race."""

    def __init__(self) -> None:
        super().__init__("Race time over the quickest of its length (s)", "ambient (°C)")

    def show_sweeps(self, sweeps: list[list[Strategy]], binds_c: float | None) -> None:
        """A cross marks a race that is not feasible."""
        self.begin()
        for index, sweep in enumerate(sweeps):
            ambients_c = np.array([strategy.ambient_c for strategy in sweep])
            times_s = np.array([strategy.plan.race_time_s for strategy in sweep])
            feasible = np.array([strategy.plan.feasible for strategy in sweep])
            over_s, colour = times_s - times_s.min(), self.theme.series(index)
            style, sample = LINE_STYLES[index % len(LINE_STYLES)]
            self.line(ambients_c, over_s, colour, style)
            self.dots(ambients_c[feasible], over_s[feasible], colour)
            self.dots(ambients_c[~feasible], over_s[~feasible], self.theme.bad, "x", 12)
            key = f"{sample} {sweep_name(sweep)}"
            self.label(ambients_c.min(), 0, key, colour, (0, 5 + 0.8 * index))
        if binds_c is not None:
            self.level(binds_c, self.theme.heat, DASHED, upright=True)
            self.label(binds_c, 0, f"heat binds\nfrom {binds_c:.1f} °C", self.theme.heat, (0, 2))
        self.end(least_span=1)
