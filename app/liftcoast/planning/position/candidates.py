"""The options that are tried against a field, each a whole plan that the planner has verified."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from liftcoast.planning.options import (
    Changes,
    Decision,
    Option,
    Options,
    alternative,
    attacking_on,
    decision_of,
    options,
)
from liftcoast.planning.plan import Plan
from liftcoast.planning.planner import Planner
from liftcoast.planning.position.plan_driver import even_splits_kwh
from liftcoast.planning.position.seats import SeatDriver
from liftcoast.planning.position.trials import Trials
from liftcoast.planning.request import Kept, Request
from liftcoast.simulation.field.legality import even_kwh

_ENERGY_STEP = 0.06
"""The share of a lap's energy that the options to save and to push move it by."""
_LEAST_MOVE_KWH = 0.015
_LATER_SHARES = (0.3, 0.6, 0.85)
"""Without a field actor, the next attack is also tried this far towards its last chance."""
_STOP_IN_SIGHT_LAPS = 3
_LIKELY_SHARES = (0.15, 0.5, 0.85)


class Intent(NamedTuple):
    """Decisions for the planner to build a plan around. None leaves one to the planner."""

    attack: tuple[int, float | None] | None = None
    boost: tuple[int, float] | None = None
    epl_kwh: float | None = None

    @classmethod
    def of(cls, kept: Kept | None, next_lap: int, epl_kwh: float | None = None) -> "Intent":
        """An earlier call's decisions, as far as they are still to come."""
        kept = kept or Kept()
        attack = next((attack for attack in kept.attacks if attack[0] >= next_lap), None)
        boost = kept.boost if kept.boost and kept.boost[0] >= next_lap else None
        return cls(attack, boost, epl_kwh)


def may_be_called(plan: Plan, fastest: Plan) -> bool:
    """Whether it keeps all that the engineer has forced, and every margin that the fastest plan keeps."""
    asked, stop = fastest.request, plan.boost_lap
    attacks = dict(plan.kept().attacks)
    fixed_kwh = asked.fixed_epl_kwh and fastest.laps[0].epl_kwh
    return (
        {type(found) for found in plan.cautions} <= {type(found) for found in fastest.cautions}
        and plan.miss_chance <= fastest.miss_chance
        and attacks.keys() >= set(asked.attack_on) & set(fastest.attack_laps)
        and attacks.keys().isdisjoint(asked.no_attack_on)
        and (not (asked.attack_s and attacks) or asked.attack_s == next(iter(attacks.values())))
        and (not stop or asked.boost_on in (None, stop.lap))
        and (not stop or asked.boost_kwh in (None, stop.boost_kwh))
        and (not stop or stop.lap not in asked.no_boost_on)
        and (not fixed_kwh or abs(plan.laps[0].epl_kwh - fixed_kwh) < 1e-3)
    )


def plan_for(planner: Planner, fastest: Plan, intent: Intent) -> Plan:
    """The best plan with these decisions, or with as many of them as are safe."""
    request, lap = fastest.request, fastest.request.next_lap
    attack: Changes = {}
    boost: Changes = {}
    energy: Changes = {}
    holding: Changes = {}
    if intent.attack and fastest.attack_laps and not request.attack_on:
        barred = {*request.no_attack_on, *range(lap, intent.attack[0])}
        attack = {"attack_on": intent.attack[:1], "no_attack_on": tuple(sorted(barred))}
        attack["attack_s"] = request.attack_s or intent.attack[1]
        if intent.attack[0] > lap:
            holding["no_attack_on"] = (*request.no_attack_on, lap)
    if intent.boost and fastest.boost_lap and not request.boost_on:
        boost = {"boost_on": intent.boost[0], "boost_kwh": request.boost_kwh or intent.boost[1]}
        if intent.boost[0] > lap:
            holding["no_boost_on"] = (*request.no_boost_on, lap)
    if intent.epl_kwh and _energy_is_free(request):
        energy = {"lap_epl_kwh": (lap, intent.epl_kwh)}
    now = boost if intent.boost and intent.boost[0] == lap else attack
    tried: list[Changes] = []
    for changes in (
        attack | boost | energy,
        holding | now | energy,
        holding | energy,
        holding | now,
    ):
        if changes and changes not in tried:
            tried.append(changes)
            plan = alternative(planner, fastest, changes)
            if plan and may_be_called(plan, fastest):
                return plan
    return fastest


def actors_intent(trials: Trials, actor: SeatDriver, fastest: Plan) -> Intent:
    """The field actor's coming lap, and the laps on which it usually goes on to attack and stop.

    A lap that the last call named stays while it is among the likely ones.
    """
    seats, request, start = trials.seats, fastest.request, trials.seats.own(trials.state)
    count, lap, cars = len(seats.at), request.next_lap, start.cars
    attack_lap, attack_s, stop_lap, stop_kwh = np.full((4, count), np.nan)
    share = None
    for action, after in trials.laps(actor, actor):
        if share is None:
            share = float(np.median(action.epl_kwh / even_kwh(fastest.rules, start).clip(1e-3)))
        attacked = np.isnan(attack_lap) & (seats.of(after.cars.attacks_left) < cars.attacks_left)
        attack_lap[attacked] = after.cars.laps_done
        attack_s[attacked] = (seats.of(after.attack_taken_s) - start.attack_taken_s)[attacked]
        stopped = np.isnan(stop_lap) & (seats.of(after.cars.boost_due) < cars.boost_due)
        stop_lap[stopped], stop_kwh[stopped] = after.cars.laps_done, action.boost_kwh[stopped]
        waiting = (np.isnan(attack_lap) & (cars.attacks_left > 0)) | (
            np.isnan(stop_lap) & (cars.boost_due > 0)
        )
        if not waiting.any():
            break

    def usual(
        laps: np.ndarray, sizes: np.ndarray, kept: tuple[int, object] | None
    ) -> tuple[int, float] | None:
        if np.isnan(laps).all():
            return None
        early, middle, late = np.nanquantile(laps, _LIKELY_SHARES, method="nearest")
        held = kept[0] if kept and middle > lap and max(early, lap + 1) <= kept[0] <= late else None
        size = np.quantile(sizes[laps == middle], 0.5, method="nearest")
        return held or int(middle), round(float(size), 3)

    kept = Intent.of(request.keep, lap)
    attack, boost = usual(attack_lap, attack_s, kept.attack), usual(stop_lap, stop_kwh, kept.boost)
    if boost and not boost[1]:  # the rules sent it in
        boost = None
    epl_kwh = (share or 1.0) * float(even_splits_kwh(fastest, trials.state)[0])
    moved = abs(epl_kwh - fastest.laps[0].epl_kwh) > _LEAST_MOVE_KWH
    return Intent(
        attack and (attack[0], attack[1] or None), boost, round(epl_kwh, 3) if moved else None
    )


def candidates(planner: Planner, proposal: Plan, fastest: Plan, whole: bool) -> list[Option]:
    """The proposal, and then the other choices for the coming lap.

    Where plans are followed `whole`, later laps for the attack and the stop are choices too.
    """
    # Only the coming lap stays fixed, so that the planner is free to fit the rest to each choice.
    base = replace(proposal, request=_with_coming_lap(fastest.request, proposal))
    found = options(planner, base)
    others = [(option.decision, option.plan) for option in found.ranked[1:]]
    for decision, changes in _energy_choices(proposal, fastest):
        if plan := alternative(planner, proposal, changes):
            others.append((decision, plan))
    if whole:
        others += _later_choices(planner, proposal, fastest, found)
    return [
        Option(decision, plan, 0.0, {})
        for decision, plan in ((decision_of(proposal), proposal), *others)
    ]


def _later_choices(
    planner: Planner, proposal: Plan, fastest: Plan, found: Options
) -> Iterator[tuple[Decision, Plan]]:
    """The proposal with its next attack, or its stop, on other laps than the coming one."""
    first, stop = fastest.request.next_lap, proposal.boost_lap
    laps: set[int] = set()
    if found.last_attack_lap:
        laps = {round(first + share * (found.last_attack_lap - first)) for share in _LATER_SHARES}
    for lap in sorted(laps - {first, *proposal.attack_laps[:1]}):
        if plan := alternative(planner, fastest, attacking_on(fastest, lap)):
            yield (Decision.PIT_NOW if plan.laps[0].boost_kwh else Decision.ATTACK_LATER), plan
    if stop and found.pit_laps and found.pit_laps.first <= first + _STOP_IN_SIGHT_LAPS:
        for lap in sorted(set(found.pit_laps) - {first, stop.lap}):
            if plan := alternative(planner, proposal, {"boost_on": lap}):
                yield (Decision.ATTACK_NOW if plan.laps[0].attack else Decision.PIT_LATER), plan


def _with_coming_lap(request: Request, plan: Plan) -> Request:
    call = plan.laps[0]
    return replace(
        request,
        lap_epl_kwh=plan.request.lap_epl_kwh,
        no_attack_on=(*request.no_attack_on, *[call.lap] * (not call.attack)),
        no_boost_on=(*request.no_boost_on, *[call.lap] * (not call.boost_kwh)),
    )


def _energy_is_free(request: Request) -> bool:
    forced = request.fixed_epl_kwh or request.has_wishes
    return not (forced or request.neutral) and request.state.laps_left - request.spare_laps > 1


def _energy_choices(plan: Plan, fastest: Plan) -> Iterator[tuple[Decision, Changes]]:
    call = plan.laps[0]
    if _energy_is_free(fastest.request):
        for decision, step in ((Decision.SAVE, -_ENERGY_STEP), (Decision.PUSH, _ENERGY_STEP)):
            yield decision, {"lap_epl_kwh": (call.lap, round(call.epl_kwh * (1 + step), 3))}
