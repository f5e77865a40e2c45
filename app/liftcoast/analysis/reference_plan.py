"""The plan that the Live tab's plots measure a race against."""

import msgspec
import numpy as np

from liftcoast.analysis.scenario import Scenario
from liftcoast.analysis.strategy import plan_scenario
from liftcoast.arrays import Floats
from liftcoast.estimation.stop import Stop
from liftcoast.facts.decisions import ReferencePlan
from liftcoast.pitwall.advice import Advice, advise
from liftcoast.planning.explain import with_other_length
from liftcoast.planning.plan import Plan


class ReferenceCache:
    """A cache of the last reference plan, which seldom changes from one lap to the next."""

    def __init__(self) -> None:
        self._last: tuple[object, Plan] | None = None

    def plan(self, advice: Advice, chosen: ReferencePlan | None = None) -> Plan:
        """The chosen scenario or else the plan from the grid, over the laps that the call is for."""
        bundle, grid, laps = advice.planner.bundle, advice.history[0], advice.count.planned
        made_from = bundle, chosen or grid.report, laps
        if self._last is None or self._last[0] != made_from:
            if chosen:
                scenario = msgspec.convert(chosen.scenario, Scenario)
                strategy = plan_scenario(bundle, scenario, chosen.changes)
                planner, plan = strategy.planner, strategy.plan
            else:
                first = advise(bundle, [grid])
                planner, plan = first.planner, first.plan
            # A scenario with a safety car in it was made for its own length.
            if (more := laps - len(plan.laps)) and not any(lap.flag for lap in plan.laps):
                plan = with_other_length(planner, plan, more) or plan
            self._last = made_from, plan
        return self._last[1]


def course_of(plan: Plan, name: str) -> tuple[Floats, Floats]:
    """A state's value by laps done, from where the plan starts."""
    first_lap = plan.laps[0].lap - 1 if plan.laps else plan.request.last_lap
    return first_lap + np.arange(len(plan.laps) + 1.0), np.append(
        getattr(plan.request.state, name), plan.column(name)
    )


def level_with_kwh(reference: Plan, laps: Floats, plan: Plan, made: Stop) -> Floats:
    """The energy that a car on `plan` needs after these laps to be level with the reference.

    A Pit Boost counts once both have stopped. So another pit lap makes no spike, and a larger
    boost is not energy in hand before it is taken.
    """
    level_kwh = np.interp(laps, *course_of(reference, "energy_kwh"))
    planned, theirs = plan.boost_lap, reference.boost_lap
    lap, kwh = (planned.lap, planned.boost_kwh) if planned else (made.lap, made.kwh)
    if lap and kwh and theirs and theirs.boost_kwh:
        level_kwh += kwh * ((lap <= laps) & (laps < theirs.lap))
        level_kwh -= theirs.boost_kwh * ((theirs.lap <= laps) & (laps < lap))
    return np.asarray(level_kwh)
