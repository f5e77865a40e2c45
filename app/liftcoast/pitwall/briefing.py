"""Everything that the Live tab shows about the coming lap, worked out away from the window."""

from dataclasses import dataclass, replace

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.estimation.energy import driver_sigma_kwh
from liftcoast.pitwall.advice import Advice
from liftcoast.planning.explain import Explanation, explain, with_other_length
from liftcoast.planning.plan import Plan
from liftcoast.planning.rounding import plan_actions
from liftcoast.simulation.car import CarModel
from liftcoast.simulation.rollout import drive, replaying


@dataclass(frozen=True)
class Briefing:
    """The advice, with the slower figures that the screen shows beside it."""

    advice: Advice
    explanation: Explanation | None
    one_more: Plan | None
    one_fewer: Plan | None
    energy_band_kwh: Floats
    battery_band_c: Floats
    """Two standard deviations about each projected lap, were the plan driven without correction."""


def unless_unchanged(advice: Advice, earlier: Advice | None) -> Advice:
    """The earlier advice if this one says just the same, so that nothing is worked out twice."""
    same = (
        earlier is not None
        and earlier.planned is advice.planned
        and earlier.situation is advice.situation
        and (earlier.car, earlier.present) == (advice.car, advice.present)
    )
    return earlier if earlier and same else advice


def brief(advice: Advice, earlier: Briefing | None = None) -> Briefing:
    """What is still true of an `earlier` briefing is taken from it."""
    planner, plan, situation = advice.planner, advice.plan, advice.situation
    if earlier and earlier.advice is advice:
        return earlier
    if not plan.laps:
        return Briefing(
            advice, None, with_other_length(planner, plan, 1), None, np.empty(0), np.empty(0)
        )
    laps_ahead = np.arange(1, len(plan.laps) + 1)
    if earlier and earlier.advice.plan is plan:
        beside = earlier.explanation, earlier.one_more, earlier.one_fewer
    else:
        beside = (
            explain(planner, plan, advice.options),
            with_other_length(planner, plan, 1),
            with_other_length(planner, plan, -1),
        )
    return Briefing(
        advice,
        *beside,
        2 * np.sqrt(situation.energy.sigma_kwh**2 + laps_ahead * driver_sigma_kwh(plan.rules) ** 2),
        _battery_band_c(advice),
    )


def _battery_band_c(advice: Advice) -> Floats:
    """Drive the plan once as learned, and once along each axis of what is still uncertain."""
    planner, plan = advice.planner, advice.plan
    variances, axes = np.linalg.eigh(advice.situation.learned.heat.covariance)
    battery_c, heat, cooling = np.column_stack([np.zeros(3), axes * np.sqrt(variances.clip(min=0))])
    offsets, start = planner.car.offsets, plan.request.state
    offsets = replace(
        offsets, heat_scale=offsets.heat_scale + heat, cooling_scale=offsets.cooling_scale + cooling
    )
    car = CarModel(planner.bundle, planner.rules, offsets)
    start = start._replace(battery_c=start.battery_c + battery_c)
    traces_c = drive(
        car.in_range, planner.rules, start, replaying(plan_actions(plan))
    ).states.battery_c[1:]
    return np.asarray(2 * np.linalg.norm(traces_c[:, 1:] - traces_c[:, :1], axis=1))
