"""The room that a printed strategy leaves: the laps open to each attack and to the stop."""

from dataclasses import replace
from typing import NamedTuple

from liftcoast.analysis.strategy import Strategy
from liftcoast.planning.ahead import request_after
from liftcoast.planning.explain import plan_keeping_choices, with_other_length
from liftcoast.planning.options import Laps, equal_attack_laps, last_attack_lap, pit_laps
from liftcoast.planning.plan import Plan
from liftcoast.planning.planner import Planner
from liftcoast.planning.rounding import rounded


class AttackWindow(NamedTuple):
    """The laps on which an attack costs no more than on its planned one, and its last chance."""

    as_good: Laps
    last_lap: int


def _stages(strategy: Strategy) -> list[tuple[Planner, Plan]]:
    """The plan from the start, and the one from the restart if its scenario has a safety car."""
    restart = strategy.restart
    opening = strategy.planner, strategy.opening
    return [opening, (restart.planner, restart.plan)] if restart else [opening]


def attack_windows(strategy: Strategy) -> dict[int, AttackWindow]:
    """By the attack's planned lap. Each takes the attacks before it as having been made."""
    windows = {}
    for planner, plan in _stages(strategy):
        rest, stop = plan, plan.boost_lap
        for earlier, lap in zip([0, *plan.attack_laps], plan.attack_laps, strict=False):
            if earlier:
                request = request_after(plan, earlier - plan.request.next_lap + 1)
                if stop and request.state.boost_due:
                    request = replace(request, boost_on=stop.lap, boost_kwh=stop.boost_kwh)
                rest = plan_keeping_choices(
                    planner, replace(request, attack_on=(lap,), attack_s=None)
                )
            if (as_good := equal_attack_laps(rest)) and (last := last_attack_lap(rest)):
                windows[lap] = AttackWindow(as_good, last)
    return windows


def pit_window(strategy: Strategy) -> Laps | None:
    return next(filter(None, (pit_laps(plan) for _, plan in reversed(_stages(strategy)))), None)


def one_fewer_kwh(strategy: Strategy) -> dict[int, float]:
    """Each lap's rounded target if the race were a lap shorter, with the same stop's amount."""
    targets_kwh: dict[int, float] = {}
    for planner, plan in _stages(strategy):
        targets_kwh = {n: kwh for n, kwh in targets_kwh.items() if n < plan.request.next_lap}
        if shorter := with_other_length(planner, plan, -1, same_boost=True):
            printed = rounded(planner, shorter, strategy.bias_kwh)
            targets_kwh |= {lap.lap: lap.epl_kwh for lap in printed.laps}
    return targets_kwh | {lap.lap: lap.epl_kwh for lap in strategy.neutral_laps}
