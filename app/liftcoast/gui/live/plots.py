"""The Live tab's plots. Measured is solid, projected is dashed, the reference plan dotted."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PySide6.QtWidgets import QGridLayout, QWidget

from liftcoast.analysis.reference_plan import course_of, level_with_kwh
from liftcoast.arrays import Floats
from liftcoast.gui.live.gap_plot import GapPlot
from liftcoast.gui.plot import DASHED, DOTTED, Plot
from liftcoast.gui.widgets import yielding
from liftcoast.pitwall.briefing import Briefing
from liftcoast.planning.plan import Plan


class LivePlots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.energy, self.battery = Plot("Energy left (kWh)"), Plot("Battery (°C)")
        self.ahead = Plot("Energy over the reference plan (kWh)")
        self.targets = Plot("EPL (kWh) and Q, attack shaded")
        layout = self._layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        self._plots: tuple[Plot, ...] = (self.energy, self.battery, self.ahead, self.targets)
        for index, plot in enumerate(self._plots):
            layout.addWidget(yielding(plot), *divmod(index, 2))

    @cached_property
    def gaps(self) -> GapPlot:
        """It is built on first sight, which keeps the launch short."""
        plot = GapPlot()
        plot.set_theme(self.energy.theme)
        self._layout.addWidget(yielding(plot), 0, 2, 2, 1)
        return plot

    def make_room_for_gaps(self, shown: bool) -> None:
        """The gaps take the place of the energy left and of the targets."""
        self.gaps.setVisible(shown)
        self.energy.setVisible(not shown)
        self.targets.setVisible(not shown)
        self.ahead.set_title(f"Energy over the {'plan' if shown else 'reference plan'} (kWh)")
        self._layout.addWidget(self.ahead, *((0, 1) if shown else (1, 0)))
        self._layout.addWidget(self.battery, *((1, 1) if shown else (0, 1)))
        for index, stretch in enumerate((0, 2, 3) if shown else (1, 1, 0)):
            self._layout.setColumnStretch(index, stretch)
        self._plots = (self.ahead, self.battery, *(() if shown else (self.energy, self.targets)))

    def show_briefing(self, briefing: Briefing, reference: Plan, what_if: Plan | None) -> None:
        for plot in self._plots:
            plot.begin()
        self._draw_energy(briefing, reference)
        self._draw_battery(briefing, reference)
        if self.targets in self._plots:
            self._draw_targets(briefing)
        if what_if:
            self._draw_what_if(what_if, briefing, reference)
        for plot in self._plots:
            plot.end(least_span=0.4)

    def _draw_energy(self, briefing: Briefing, reference: Plan) -> None:
        theme, history = self.energy.theme, briefing.advice.history
        now, plan = history[-1], briefing.advice.plan
        done = np.arange(len(history), dtype=float)
        left_kwh = np.array([now.left_kwh for now in history])
        read = np.array([now.energy.reading_kwh is not None for now in history])
        laps, projected_kwh = course_of(briefing.advice.plan, "energy_kwh")
        band_kwh, planned = (
            np.append(0, briefing.energy_band_kwh),
            course_of(reference, "energy_kwh"),
        )
        self.ahead.level(0, theme.muted, DOTTED)
        drawn = [(self.ahead, 1)]
        if self.energy in self._plots:
            self.energy.line(*planned, theme.muted, DOTTED, 1)
            self.energy.level(0, theme.bad)
            self.energy.label(0, 0, "empty", theme.bad)
            drawn.append((self.energy, 0))
        for plot, share in drawn:
            past, future = (
                kwh - share * level_with_kwh(reference, x, plan, now.stop)
                for x, kwh in ((done, left_kwh), (laps, projected_kwh))
            )
            # A lap past the reference's flag has nothing to be over.
            within = share * laps <= planned[0][-1]
            low, high = (future + sign * band_kwh for sign in (-1, 1))
            plot.band(laps[within], low[within], high[within], theme.energy)
            _measured(plot, past, read, theme.energy)
            plot.line(laps[within], future[within], theme.energy, DASHED)

    def _draw_battery(self, briefing: Briefing, reference: Plan) -> None:
        plot, theme, advice = self.battery, self.battery.theme, briefing.advice
        if not advice.planner.bundle.manifest.thermal:
            plot.set_title("This bundle has no thermal model")
            return
        awaited = not advice.situation.report.entered  # the timing is ahead of the radio
        unread = advice.situation.thermometer.unread_laps > awaited
        plot.set_title("Battery (°C)" + ", UNMEASURED" * unread)
        limit_c, margin_c = advice.plan.rules.battery_limit_c, advice.plan.request.margins.battery_c
        laps, projected_c = course_of(advice.plan, "battery_c")
        band_c = np.append(0, briefing.battery_band_c)
        situations = advice.history
        plot.line(*course_of(reference, "battery_c"), theme.muted, DOTTED, 1)
        plot.level(limit_c, theme.bad)
        plot.level(limit_c - margin_c, theme.caution, DOTTED)
        plot.label(
            0, limit_c - margin_c, f"limit {limit_c:g}, margin {margin_c:.2g}", theme.bad, (0, 0)
        )
        plot.band(laps, projected_c - band_c, projected_c + band_c, theme.heat)
        _measured(
            plot,
            np.array([s.battery_c for s in situations]),
            np.array([s.thermometer.just_read for s in situations]),
            theme.heat,
        )
        plot.line(laps, projected_c, theme.heat, DASHED)

    def _draw_what_if(self, plan: Plan, briefing: Briefing, reference: Plan) -> None:
        colour, advice = self.energy.theme.good, briefing.advice
        (laps, kwh), planned = course_of(plan, "energy_kwh"), course_of(reference, "energy_kwh")
        over_kwh = kwh - level_with_kwh(reference, laps, plan, advice.situation.stop)
        within = laps <= planned[0][-1]
        courses = {self.energy: (laps, kwh), self.ahead: (laps[within], over_kwh[within])}
        if advice.planner.bundle.manifest.thermal:
            courses[self.battery] = course_of(plan, "battery_c")
        courses[self.targets] = plan.column("lap"), plan.column("epl_kwh")
        for plot, (x, y) in courses.items():
            if plot in self._plots and len(x):
                plot.line(x, y, colour, width=1.5, steps=plot is self.targets)
                plot.label(
                    x[len(x) // 2], y[len(x) // 2], "what if", colour, (int(y[-1] < y[0]), 0)
                )

    def _draw_targets(self, briefing: Briefing) -> None:
        plot, theme, plan = self.targets, self.targets.theme, briefing.advice.plan
        past = briefing.advice.history[1:]
        done, laps = np.arange(len(past)) + 1, plan.column("lap")
        modes = [lap.driven.power_mode for lap in past] + [lap.power_mode for lap in plan.laps]
        plot.shade_laps([lap for lap, mode in enumerate(modes, 1) if mode > 1], theme.attack)
        for label, values, name, colour in (
            ("EPL", [lap.driven.used_kwh for lap in past], "epl_kwh", theme.energy),
            ("Q", [lap.driven.q_mode for lap in past], "q_mode", theme.heat),
        ):
            plot.line(done, values, colour, steps=True)
            plot.line(laps, plan.column(name), colour, DASHED, steps=True)
            course = [*values, *plan.column(name)] or [0.0]
            if label == "EPL":  # one label at each end, so that they cannot collide
                plot.label(0.5, course[0], label, colour, (0, 0))
            else:
                plot.label(len(course), course[-1], label, colour, (1, course[-1] < 1))
        plot.level(0, theme.muted, DOTTED)


def _measured(plot: Plot, values: Floats, read: NDArray[np.bool_], colour: str) -> None:
    laps = np.arange(len(values))
    plot.line(laps, values, colour, DASHED, 1)
    plot.line(laps, np.where(read, values, np.nan), colour)
    plot.dots(laps[read], values[read], colour, size=5)
