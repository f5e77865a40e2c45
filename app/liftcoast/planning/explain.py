"""Why a plan is what it is, and what the alternatives to it would cost."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import Any, NamedTuple

from liftcoast.errors import InputError
from liftcoast.event.rules import MAX_LAPS
from liftcoast.planning.even_split import even_split
from liftcoast.planning.options import Options, alternative, attacking_on, last_attack_lap
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import Request

_BINDS_ABOVE_S = 0.005


class Explanation(NamedTuple):
    """What limits a plan, what that limit is worth, and what the plain alternatives cost."""

    limited_by: str
    s_per_tenth_kwh: float
    s_per_c: float
    attack_now_costs_s: float | None
    """None where there is no such legal plan, as for the two that follow."""
    attack_a_lap_later_costs_s: float | None
    last_attack_lap: int | None
    """The last lap on which the next attack still leaves room for the rest."""
    even_split_kwh: float
    gain_over_even_split_s: float | None
    actor_call: PlannedLap | None
    """None if the bundle has no actor yet."""

    def to_json(self) -> dict[str, Any]:
        lap, names = self.actor_call, ("epl_kwh", "q_mode", "attack")
        call = {name: getattr(lap, name) for name in names} if lap else None
        return {**self._asdict(), "actor_call": call}


def limited_by(plan: Plan) -> str:
    empty = bool(plan.laps) and plan.laps[-1].energy_kwh < plan.request.margins.reserve_kwh + 1e-3
    limits = ["energy"] * empty + ["heat"] * (plan.s_per_c > _BINDS_ABOVE_S)
    return " and ".join(limits) or "neither energy nor heat"


def explain(planner: Planner, plan: Plan, found: Options | None = None) -> Explanation:
    """For a plan with at least one lap. Its options, if they have been `found`, save some work."""
    next_lap, attacks = plan.request.next_lap, bool(plan.attack_laps)

    def attack_cost_s(lap: int) -> float | None:
        if plan.attack_laps[0] == lap:
            return 0.0
        others = (option.plan for option in found.ranked) if found else ()
        known = [other for other in others if other.attack_laps[:1] == [lap]]
        other = known[0] if known else alternative(planner, plan, attacking_on(plan, lap))
        if other is None or not (other.feasible and plan.feasible):
            return None
        return other.race_time_s - plan.race_time_s

    even_actions, even_s = even_split(planner, plan)
    return Explanation(
        limited_by(plan),
        plan.s_per_kwh / 10,
        plan.s_per_c,
        attack_cost_s(next_lap) if attacks else None,
        attack_cost_s(plan.attack_laps[0] + 1) if attacks else None,
        found.last_attack_lap if found else last_attack_lap(plan),
        float(even_actions.epl_kwh[0]),
        even_s - plan.race_time_s if even_s is not None and plan.feasible else None,
        planner.actor_call(plan.request) if planner.bundle.has_actor else None,
    )


def with_other_length(
    planner: Planner, plan: Plan, more_laps: int, same_boost: bool = False
) -> Plan | None:
    """The plan that would be made if the race were that many laps longer; None if no lap is left.

    `same_boost` holds the stop to this plan's amount, for a sheet that prints only that one.
    """
    state = plan.request.state
    if state.laps_left + more_laps < 1 or plan.request.last_lap + more_laps > MAX_LAPS:
        return None
    state = state._replace(laps_left=state.laps_left + more_laps)
    request = replace(plan.request, state=state, spare_laps=0, lap_epl_kwh=None)
    if same_boost and plan.boost_lap:
        request = replace(request, boost_kwh=plan.boost_lap.boost_kwh)
    return plan_keeping_choices(planner, request)


def plan_keeping_choices(planner: Planner, request: Request) -> Plan:
    """The plan with the request's forced laps, or without them if they have no place in it."""
    try:
        return planner.plan(request)
    except InputError:
        return planner.plan(replace(request, attack_on=(), boost_on=None))


def pace_cost_s(plan: Plan, other: Plan) -> float:
    """What driving to `other`, a plan of another length, costs over the distance of `plan`."""
    more_laps = len(other.laps) - len(plan.laps)
    return other.race_time_s - more_laps * plain_lap_s(other.laps) - plan.race_time_s


def plain_lap_s(laps: Sequence[PlannedLap]) -> float:
    """The usual time of these laps, leaving out attacks and stops if any other lap remains."""
    plain = [lap for lap in laps if lap.power_mode == 1 and not lap.boost_kwh]
    return median(lap.lap_time_s for lap in plain or laps)
