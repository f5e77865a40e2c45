"""Why a plan is what it is, and what the alternatives to it would cost."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from liftcoast.errors import InputError
from liftcoast.race.rollout import drive, replaying
from liftcoast.race.rules import MAX_LAPS
from liftcoast.race.transition import Action, start_extra_kwh
from liftcoast.strategy.plan import Plan, PlannedLap
from liftcoast.strategy.planner import Planner
from liftcoast.strategy.pricing import LapCosts
from liftcoast.strategy.refine import refine
from liftcoast.strategy.schedules import Schedules, legal_schedules
from liftcoast.strategy.stint import Floats, PitStop, Stint

_BINDS_ABOVE_S = 0.005
_RUNGS = 48


class Explanation(NamedTuple):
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
    actor_call: PlannedLap

    def to_json(self) -> dict[str, Any]:
        call = {name: getattr(self.actor_call, name) for name in ("epl_kwh", "q_mode", "attack")}
        return {**self._asdict(), "actor_call": call}


def limited_by(plan: Plan) -> str:
    empty = bool(plan.laps) and plan.laps[-1].energy_kwh < plan.request.margins.reserve_kwh + 1e-3
    limits = ["energy"] * empty + ["heat"] * (plan.s_per_c > _BINDS_ABOVE_S)
    return " and ".join(limits) or "neither energy nor heat"


def explain(planner: Planner, plan: Plan) -> Explanation:
    """For a plan with at least one lap."""
    request, next_lap = replace(plan.request, keep_attacks=None), plan.laps[0].lap
    stop = plan.boost_lap
    if stop:
        request = replace(request, boost_on=stop.lap)

    def attack_cost_s(lap: int) -> float | None:
        if plan.attack_laps[0] == lap:
            return 0.0
        barred = (*request.no_attack_on, *range(next_lap, lap))
        try:
            other = planner.plan(replace(request, attack_on=(lap,), no_attack_on=barred), near=plan)
        except InputError:
            return None
        return other.race_time_s - plan.race_time_s if other.feasible and plan.feasible else None

    _, schedules = _stint_of(planner, plan)
    attacks = bool(plan.attack_laps)
    even_actions, even_s = even_split(planner, plan)
    return Explanation(
        limited_by(plan),
        plan.s_per_kwh / 10,
        plan.s_per_c,
        attack_cost_s(next_lap) if attacks else None,
        attack_cost_s(plan.attack_laps[0] + 1) if attacks else None,
        next_lap + int(schedules.starts[:, 0].max()) if attacks else None,
        float(even_actions.epl_kwh[0]),
        even_s - plan.race_time_s if even_s is not None and plan.feasible else None,
        planner.actor_call(plan.request),
    )


def _stint_of(planner: Planner, plan: Plan) -> tuple[Stint, Schedules]:
    """The plan's laps with its Pit Boost stop, and every way to place the attacks in them."""
    request, rules, pit = replace(plan.request, attack_on=()), planner.rules, None
    if (stop := plan.boost_lap) and rules.pit_boost:
        option = next(o for o in rules.pit_boost.options if o.kwh == stop.boost_kwh)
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
    stint, schedules = _stint_of(planner, plan)
    laps, (path, attack_laps) = len(plan.laps), plan.path()
    times_s = np.full((laps, laps if schedules.starts.shape[1] > 1 else 1), np.nan)
    if not schedules.starts.size or len(attack_laps) != schedules.starts.shape[1]:
        return times_s
    row = int(abs(schedules.starts - attack_laps).sum(axis=1).argmin())
    best = refine(stint.with_attacks(schedules.attacks(row)), path)
    costs = LapCosts(best, schedules)
    order = costs.times_s(row).argsort(kind="stable")
    rows = order[np.unique(schedules.starts[order, :2], axis=0, return_index=True)[1]]
    for done, row in enumerate(rows.tolist(), 1):
        other = stint.with_attacks(schedules.attacks(row))
        refined = refine(other, costs.path_for(other), best.prices)
        if refined.path.battery_c.max() <= max(best.path.battery_c.max(), stint.ceiling_c) + 1e-3:
            times_s[(*schedules.starts[row], 0)[:2]] = refined.cost_s
        progress(done / len(rows))
    return np.asarray(times_s - np.nanmin(times_s))


def _even_split_ladder(planner: Planner, plan: Plan) -> tuple[Stint, Action]:
    """Ever cooler even splits with the attacks first: Q mode rises, and then EPL falls.

    Each field of the actions is `[laps, rungs]`.
    """
    stint, schedules = _stint_of(planner, plan)
    stint, request = stint.with_attacks(schedules.attacks(0)), plan.request
    (low_kwh, low_q), (high_kwh, high_q) = stint.lowest[..., None], stint.highest[..., None]
    usable_kwh = request.state.energy_kwh + stint.boost_kwh.sum() - stint.reserve_kwh
    extra_kwh = start_extra_kwh(planner.rules, stint.laps_left)[:, None]
    even_kwh = extra_kwh + (usable_kwh - extra_kwh.sum()) / len(extra_kwh)
    even_kwh = even_kwh.clip(low_kwh, high_kwh)
    rung = np.linspace(0, 2, 2 * _RUNGS + 1)
    epl_kwh = even_kwh + (rung - 1).clip(0, 1) * (low_kwh - even_kwh)
    actions = stint.actions([epl_kwh.T, (low_q + rung.clip(0, 1) * (high_q - low_q)).T])
    return stint, Action(*(field.T for field in np.broadcast_arrays(*actions)))


class EvenSplit(NamedTuple):
    actions: Action
    race_time_s: float | None
    """None if not even its coolest form stays under the temperature limit."""


def even_split(planner: Planner, plan: Plan) -> EvenSplit:
    """The same energy on every lap, attacks first, and the lowest constant Q mode that survives."""
    stint, ladder = _even_split_ladder(planner, plan)
    start = stint.start._replace(
        energy_kwh=np.full(ladder.epl_kwh.shape[1], stint.start.energy_kwh)
    )
    states = drive(stint.model, planner.rules, start, replaying(ladder)).states
    over_c, times_s = states.battery_c[1:].max(axis=0) - stint.ceiling_c, states.race_time_s[-1]
    rung = int((over_c <= 0).argmax()) if over_c.min() <= 0 else -1
    pair = [rung, rung - 1]  # between two rungs, interpolate
    time_s = float(np.interp(0, over_c[pair], times_s[pair]) if rung > 0 else times_s[0])
    return EvenSplit(Action(*(field[:, rung] for field in ladder)), time_s if rung >= 0 else None)


def with_other_length(planner: Planner, plan: Plan, more_laps: int) -> Plan | None:
    """The plan if the race were that many laps longer; None if no lap would be left."""
    laps, state = planner.rules.laps + more_laps, plan.request.state
    if state.laps_left + more_laps < 1 or laps > MAX_LAPS:
        return None
    request = replace(
        plan.request, state=state._replace(laps_left=state.laps_left + more_laps), keep_attacks=None
    )
    other = planner.for_laps(laps)
    try:
        return other.plan(request)
    except InputError:  # a forced lap has no place in a race of that length
        return other.plan(replace(request, attack_on=(), boost_on=None))


def pace_cost_s(plan: Plan, other: Plan) -> float:
    """What driving to `other`, a plan of another length, costs over the distance of `plan`."""
    plain_s = [lap.lap_time_s for lap in other.laps if lap.power_mode == 1 and not lap.boost_kwh]
    lap_s = float(np.median(plain_s or other.column("lap_time_s")))
    return other.race_time_s - (len(other.laps) - len(plan.laps)) * lap_s - plan.race_time_s
