"""Everything that the Live tab shows about the coming lap, worked out away from the window."""

from dataclasses import dataclass, replace

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.estimation.energy import driver_sigma_kwh
from liftcoast.pitwall.advice import Advice
from liftcoast.planning.explain import Explanation, explain, with_other_length
from liftcoast.planning.plan import Plan
from liftcoast.simulation.car import CarModel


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


def says_the_same(advice: Advice, earlier: Advice) -> bool:
    """Plans and situations are cached, so those that have not changed are the very same objects."""
    return (
        earlier.planned is advice.planned
        and earlier.situation is advice.situation
        and (earlier.car, earlier.present) == (advice.car, advice.present)
    )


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
    """Each axis of what is still uncertain adds heat on every lap, which later laps partly shed."""
    planner, plan = advice.planner, advice.plan
    variances, axes = np.linalg.eigh(advice.situation.learned.heat.covariance)
    start_c, heat, cooling = np.column_stack([np.zeros(3), axes * np.sqrt(variances.clip(min=0))])
    offsets, (path, _) = planner.car.offsets, plan.path()
    offsets = replace(
        offsets, heat_scale=offsets.heat_scale + heat, cooling_scale=offsets.cooling_scale + cooling
    )
    by_lap = [*path.controls, plan.column("power_mode"), path.energy_kwh[:-1], path.battery_c[:-1]]
    epl_kwh, q_mode, mode, energy_kwh, battery_c = np.array(by_lap)[:, :, None]
    car = CarModel(planner.bundle, planner.rules, offsets)
    rises_c = car(epl_kwh, mode, q_mode, energy_kwh, battery_c, advice.situation.ambient_c)[2]
    kept = (1 - planner.car.cooling_share) ** np.arange(1, len(plan.laps) + 1)[:, None]
    added_c = np.cumsum((rises_c[:, 1:] - rises_c[:, :1]) / kept, axis=0)
    return np.asarray(2 * np.linalg.norm(kept * (start_c[1:] + added_c), axis=1))
