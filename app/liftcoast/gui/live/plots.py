"""The Live tab's four plots. Measured is solid, projected is dashed, the reference plan dotted."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtWidgets import QGridLayout, QWidget

from liftcoast.arrays import Floats
from liftcoast.gui.plot import DASHED, DOTTED, Plot
from liftcoast.pitwall.briefing import Briefing
from liftcoast.planning.plan import Plan


def _course(plan: Plan, name: str) -> tuple[Floats, Floats]:
    """A state's value by laps done, from where the plan starts."""
    first_lap = plan.laps[0].lap - 1 if plan.laps else plan.request.last_lap
    return first_lap + np.arange(len(plan.laps) + 1.0), np.append(
        getattr(plan.request.state, name), plan.column(name)
    )


class LivePlots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.energy, self.battery = Plot("Energy left (kWh)"), Plot("Battery (°C)")
        self.ahead = Plot("Energy over the reference plan (kWh)")
        self.targets = Plot("EPL (kWh) and Q mode, attack shaded")
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        self._plots = (self.energy, self.battery, self.ahead, self.targets)
        for index, plot in enumerate(self._plots):
            layout.addWidget(plot, *divmod(index, 2))

    def show_briefing(self, briefing: Briefing, reference: Plan) -> None:
        for plot in self._plots:
            plot.begin()
        self._draw_energy(briefing, reference)
        self._draw_battery(briefing, reference)
        self._draw_targets(briefing)
        for plot in self._plots:
            plot.end(least_span=0.4)

    def _draw_energy(self, briefing: Briefing, reference: Plan) -> None:
        theme, history = self.energy.theme, briefing.advice.history
        done = np.arange(len(history))
        left_kwh = np.array([now.left_kwh for now in history])
        read = np.array([now.energy.reading_kwh is not None for now in history])
        laps, projected_kwh = _course(briefing.advice.plan, "energy_kwh")
        band_kwh, planned = np.append(0, briefing.energy_band_kwh), _course(reference, "energy_kwh")
        self.energy.line(*planned, theme.muted, DOTTED, 1)
        self.energy.level(0, theme.bad)
        self.energy.label(0, 0, "empty", theme.bad)
        self.ahead.level(0, theme.muted, DOTTED)
        for plot, share in ((self.energy, 0), (self.ahead, 1)):
            past, future = (
                kwh - share * np.interp(x, *planned)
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
        plot.set_title(
            "Battery (°C)" + ", UNMEASURED" * bool(advice.situation.thermometer.unread_laps)
        )
        limit_c, margin_c = advice.plan.rules.battery_limit_c, advice.plan.request.margins.battery_c
        laps, projected_c = _course(advice.plan, "battery_c")
        band_c = np.append(0, briefing.battery_band_c)
        situations = advice.history
        plot.line(*_course(reference, "battery_c"), theme.muted, DOTTED, 1)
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
