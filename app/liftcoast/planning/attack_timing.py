"""The other laps on which a plan's attacks could go, and what each would cost."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.planning.plan import Plan
from liftcoast.planning.planner import Planner
from liftcoast.planning.solver.pricing import LapCosts
from liftcoast.planning.solver.refine import refine
from liftcoast.planning.solver.schedules import Schedules, legal_schedules
from liftcoast.planning.solver.stint import PitStop, Stint


def stint_of(planner: Planner, plan: Plan) -> tuple[Stint, Schedules]:
    """The plan's laps with its Pit Boost stop, and every way to place the attacks in them."""
    request, rules, pit = replace(plan.request, attack_on=()), planner.rules, None
    if (stop := plan.boost_lap) and stop.boost_kwh and rules.pit_boost:
        option = rules.pit_boost.option_for(stop.boost_kwh)
        pit = PitStop(stop.lap - plan.laps[0].lap, option)
    schedules = legal_schedules(rules, request, pit.lap_index if pit else None)
    return Stint.of(planner.car, rules, request, pit), schedules


def attack_timing_costs_s(
    planner: Planner, plan: Plan, progress: Callable[[float], None] = lambda _: None
) -> Floats:
    """The time lost by the lap of the first attack (rows) and of the second (columns).

    Each timing is refined, with the split and any third attack that the plan's prices favour.
    One that is illegal, or cannot keep the plan's margins, is NaN.
    """
    stint, schedules = stint_of(planner, plan)
    laps, (path, attack_laps) = len(plan.laps), plan.path()
    times_s = np.full((laps, laps if schedules.starts.shape[1] > 1 else 1), np.nan)
    if not schedules.starts.size or len(attack_laps) != schedules.starts.shape[1]:
        return times_s
    row = int(abs(schedules.starts - attack_laps).sum(axis=1).argmin())
    best = refine(stint.with_attacks(schedules.attacks(row)), path)
    costs = LapCosts(best, schedules.lengths)
    order = costs.times_s(schedules).argsort(kind="stable")
    rows = order[np.unique(schedules.starts[order, :2], axis=0, return_index=True)[1]]
    for done, row in enumerate(rows.tolist(), 1):
        other = stint.with_attacks(schedules.attacks(row))
        refined = refine(other, costs.path_for(other), best.prices)
        if refined.path.battery_c.max() <= max(best.path.battery_c.max(), stint.ceiling_c) + 1e-3:
            times_s[(*schedules.starts[row], 0)[:2]] = refined.cost_s
        progress(done / len(rows))
    return np.asarray(times_s - np.nanmin(times_s))
