"""The choice between the likeliest lap count and the longer one that the call covers by default."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from liftcoast.analysis.what_if import plan_for_count
from liftcoast.estimation.lap_count import choosing
from liftcoast.pitwall.advice import Advice
from liftcoast.planning.ahead import request_after
from liftcoast.planning.explain import pace_cost_s, plan_keeping_choices
from liftcoast.planning.options import Changes
from liftcoast.planning.plan import Plan
from liftcoast.planning.solver.stint import GUARD_KWH, PitStop, Stint


@dataclass(frozen=True)
class CountChoice:
    """Both ways to drive while the number of laps is in doubt."""

    likeliest: int
    covered: int
    likeliest_kwh: float
    covered_kwh: float
    """The target for the coming lap under each."""
    covering_costs_s: float
    """If the race turns out to be the likeliest one, and that is known only at the flag."""
    last_lap_to_save: int | None
    """Driving to the likeliest count, the last lap on which saving can begin and still reach the
    longer race's flag. It is None if even the coming lap is too late."""
    covering: bool
    """Whether the call covers the longer race now."""
    to_likeliest: Changes
    to_covered: Changes
    """What `Keys.change` takes to choose each."""


def count_choice(advice: Advice) -> CountChoice | None:
    """None while the count is sure, or once the likeliest race has no lap left."""
    count = advice.count
    if not advice.lap < count.likeliest < count.covered:
        return None
    advice = advice.quickest
    shorter, longer = plan_for_count(advice, count.likeliest), plan_for_count(advice, count.covered)
    return CountChoice(
        count.likeliest,
        count.covered,
        advice.target_kwh(shorter),
        advice.target_kwh(longer),
        pace_cost_s(shorter, longer),
        last_lap_to_save(advice, shorter),
        count.planned >= count.covered,
        choosing(count, advice.outlook, count.likeliest),
        choosing(count, advice.outlook, count.covered),
    )


def last_lap_to_save(advice: Advice, shorter: Plan) -> int | None:
    """The last lap from which the covered race can be run inside the model's range, with the
    reserve kept, if the laps before it are driven to `shorter`."""
    planner, request, stop = advice.planner, shorter.request, shorter.boost_lap
    more_laps = advice.count.covered - request.last_lap
    state = request.state._replace(laps_left=request.state.laps_left + more_laps)
    pit = None
    if stop and stop.boost_kwh and (boost := planner.rules.pit_boost):
        pit = PitStop(stop.lap - request.next_lap, boost.option_for(stop.boost_kwh))
    plenty = replace(request, state=state._replace(energy_kwh=np.inf))
    stint = Stint.of(planner.car, planner.rules, plenty, pit)
    needed_kwh = (stint.lowest[0] - stint.fixed.boost_kwh)[::-1].cumsum()[::-1]
    left_kwh = np.append(state.energy_kwh, shorter.column("energy_kwh")[:-1])
    enough = left_kwh - needed_kwh[: len(left_kwh)] > request.margins.reserve_kwh + GUARD_KWH
    in_time = int(np.append(enough, False).argmin())

    def too_late(driven: int) -> bool:
        ahead = request_after(shorter, driven)
        longer = ahead.state._replace(laps_left=ahead.state.laps_left + more_laps)
        plan = plan_keeping_choices(
            planner, replace(ahead, state=longer, energy_after=(), extra_kwh=())
        )
        return bool(plan.problems) or len(plan.outside_model) > len(shorter.outside_model)

    # Where heat binds too, it may close the longer race before the energy does.
    if in_time and shorter.s_per_c and not shorter.problems and too_late(in_time - 1):
        in_time = bisect_left(range(in_time - 1), True, key=too_late)
    return request.next_lap + in_time - 1 if in_time else None
