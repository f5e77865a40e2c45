"""A car's hidden energy, from the last figure that was shown and from its laps since."""

from collections.abc import Mapping

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.estimation.lap_chart import LapChart
from liftcoast.estimation.rivals import CarStop, Figure
from liftcoast.event.rules import Rules
from liftcoast.facts.laps import Energy
from liftcoast.simulation.field.road import tow_strength

_SHARE_A_SECOND = 0.05
"""A second a lap takes about this share of the lap's energy, as measured at Berlin in 2024."""
_SHOWS_IN_TIME = 0.15
"""The part of a car's loss to the field that is saving. The rest is pace and traffic."""
_WANDER_SHARE = 0.024
"""Over a whole race, as a share of the allowance. Half of it shows at half distance."""
_SHOWN_SHARE = 0.003
"""The error of a figure from television, which shows whole percents."""


def saved_shares(chart: LapChart, rules: Rules) -> Floats:
    """`[lap, car]`: the share of a lap's energy that a car saved over the rest of the field."""
    tow = rules.field.tow_share * np.roll(tow_strength(chart.ahead_s), 1, axis=0)
    saved = (tow + _SHOWS_IN_TIME * _SHARE_A_SECOND * np.nan_to_num(chart.lost_s)) * chart.raced
    usual = saved.sum(axis=1) / np.maximum(chart.raced.sum(axis=1), 1)
    return np.asarray((saved - usual[:, None]) * chart.raced)


def read_energy_kwh(
    rules: Rules,
    chart: LapChart,
    saved: Floats,
    told: Mapping[int, Energy],
    stop: CarStop,
    race_laps: int,
) -> tuple[Figure, float]:
    """A car's energy after the last lap of `saved`, and one standard error of it.

    From the grid or the last figure told, it spends as the field does, but for what it has saved.
    """
    since, kwh, done = max(told, default=0), rules.energy_kwh, len(saved) - 1
    if reading := told.get(since):
        kwh = (reading.energy_pct or 0.0) * kwh / 100
        kwh = kwh if reading.energy_kwh is None else reading.energy_kwh
    shown_kwh = _SHOWN_SHARE * rules.energy_kwh * bool(reading and reading.energy_kwh is None)
    if since >= done:
        return Figure(kwh, "measured" if told else "assumed"), shown_kwh
    to_come_kwh = 0.0
    if rules.pit_boost and (stop.lap is None or stop.lap > since):
        to_come_kwh = stop.kwh or max(option.kwh for option in rules.pit_boost.options)
    for lap in range(since + 1, done + 1):
        to_go = max(race_laps - lap + 1, 1)
        saving = saved[lap] + rules.field.early_saving * to_go / race_laps
        green_kwh = (kwh + to_come_kwh) / to_go * (1 - saving * (to_go > 1))
        kwh -= _lap_kwh(rules, chart, lap, green_kwh)
        if lap == stop.lap:
            kwh, to_come_kwh = kwh + to_come_kwh, 0.0
    # Whatever a car does in between, it ends the race about empty.
    unseen = (done - since) * max(race_laps - done, 0.5) / max(race_laps - since, 1) / race_laps
    error_kwh = float(np.hypot(shown_kwh, _WANDER_SHARE * rules.energy_kwh * unseen**0.5))
    return Figure(max(float(kwh), 0.0), "inferred" if told else "assumed"), error_kwh


def _lap_kwh(rules: Rules, chart: LapChart, lap: int, green_kwh: float) -> float:
    """What a lap took from the allowance, with any deduction for it."""
    rule = rules.neutralisation
    if not chart.neutral[lap]:
        return green_kwh + rules.start.extra_kwh * (lap == 1)
    over_s = chart.field_lap_s[lap] - chart.racing_lap_s
    share = min(over_s / max(rule.lap_s - chart.racing_lap_s, 1.0), 1.0)
    deducted_kwh = rule.kwh_per_minute * rule.lap_s / 60 * (rule.remedy == "energy")
    return float(green_kwh + share * (rule.lap_kwh + deducted_kwh - green_kwh))
