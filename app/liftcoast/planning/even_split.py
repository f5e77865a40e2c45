"""The even split: the simplest sound strategy, which a plan is measured against."""

from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.planning.attack_timing import stint_of
from liftcoast.planning.plan import Plan
from liftcoast.planning.planner import Planner
from liftcoast.planning.solver.stint import Stint
from liftcoast.simulation.lap import Action, start_extra_kwh

_RUNGS = np.linspace(0, 1, 7)
_TWO_TEMPERATURES_C = np.array([0.0, 1.0])[:, None, None]


class EvenSplit(NamedTuple):
    """The even split's actions for each lap, and its race time."""

    actions: Action
    race_time_s: float | None
    """None if not even its coolest form stays under the temperature limit."""


def even_split(planner: Planner, plan: Plan, zooms: int = 1) -> EvenSplit:
    """The same energy on every lap, attacks first, and the lowest constant Q mode that survives.

    Each of the `zooms` makes the search for that Q mode six times finer.
    """
    stint, schedules = stint_of(planner, plan)
    stint = stint.with_attacks(schedules.attacks(0))
    rungs = 2 * _RUNGS
    over_c, times_s = _driven(stint, _controls(stint, rungs))
    rung, time_s = (0.0, float(times_s[0])) if over_c[0] <= 0 else (2.0, None)
    if over_c[0] > 0 >= over_c.min():
        for _ in range(zooms):
            cool = max(int((over_c <= 0).argmax()), 1)
            rungs = rungs[cool - 1] + _RUNGS * (rungs[cool] - rungs[cool - 1])
            over_c, times_s = _driven(stint, _controls(stint, rungs))
        rung, time_s = (float(np.interp(0, -over_c, figures)) for figures in (rungs, times_s))
    return EvenSplit(stint.actions(*_controls(stint, np.array([rung]))[:, 0]), time_s)


def _controls(stint: Stint, rungs: Floats) -> Floats:
    """Ever cooler even splits: Q mode rises from rung 0 to 1, and then EPL falls until rung 2."""
    (low_kwh, low_q), (high_kwh, high_q), rungs = stint.lowest, stint.highest, rungs[:, None]
    usable_kwh = stint.start.energy_kwh + stint.fixed.boost_kwh.sum() - stint.reserve_kwh
    extra_kwh = start_extra_kwh(stint.rules, stint.before)
    even_kwh = (extra_kwh + (usable_kwh - extra_kwh.sum()) / stint.laps).clip(low_kwh, high_kwh)
    epl_kwh = even_kwh + np.maximum(rungs - 1, 0) * (low_kwh - even_kwh)
    return np.array([epl_kwh, low_q + np.minimum(rungs, 1) * (high_q - low_q)])


def _driven(stint: Stint, controls: Floats) -> tuple[Floats, Floats]:
    """How far each rung goes over the ceiling, and its race time.

    A lap's rise is linear in the temperature, so two temperatures give it for all laps at once.
    """
    start, spent_kwh = stint.start, controls[0] - stint.fixed.boost_kwh
    energy_kwh = np.maximum(start.energy_kwh - spent_kwh.cumsum(axis=1) + spent_kwh, 0)
    points = controls[:, None].repeat(2, axis=1)
    times_s, _, rises_c = stint.outcomes(points, energy_kwh, start.battery_c + _TWO_TEMPERATURES_C)
    kept = (1 + rises_c[1] - rises_c[0]).cumprod(axis=1)
    battery_c = start.battery_c + kept * (rises_c[0] / kept).cumsum(axis=1)
    return battery_c.max(axis=1) - stint.ceiling_c, times_s[0].sum(axis=1)
