"""The plan that the Live tab's plots measure a race against."""

import msgspec

from liftcoast.analysis.scenario import Scenario
from liftcoast.analysis.strategy import plan_scenario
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
