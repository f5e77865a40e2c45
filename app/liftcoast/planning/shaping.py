"""Plans that follow the engineer's energy wishes, as far as the rules and the margins allow."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from liftcoast.planning.plan import Plan
from liftcoast.planning.problems import BankFallsShort, ExtraFallsShort, WishAfterFlag, WishNotMet
from liftcoast.planning.request import Request

_MET_WITHIN_KWH = 0.005
"""Targets are read out in hundredths."""
_SAME_KWH, _SAME_C = 1e-3, 2e-3
_SHORT_OF_FLAT_OUT_KWH = 0.01
_HALVINGS = 5

Solve = Callable[[Request, Plan | None], Plan]
"""Plans a request: by a search, or from the prices of a plan from the same state."""


def shaped(solve: Solve, unshaped: Plan, request: Request, near: Plan | None) -> Plan:
    """The plan for `request`, given the one without its wishes.

    Energy is banked first. Extra energy is counted from that plan's targets, and leaves its
    attacks where they are: one that moved onto those laps would spend the extra by itself.
    """
    banked = plan = unshaped
    banks = request.still_to_run(request.energy_after)
    if any(_left_kwh(unshaped, lap) < kwh for lap, kwh in banks):
        banked = plan = _furthest(solve, unshaped, partial(_banking, unshaped, request), near)
    if request.still_to_run(request.extra_kwh):
        plan = _furthest(solve, banked, partial(_spending, banked, request), near)
    return replace(
        plan,
        request=request,
        cautions=(*plan.cautions, *_not_met(request, banked, plan)),
        unshaped=unshaped,
        wishes_cost_s=plan.race_time_s - unshaped.race_time_s,
    )


def _furthest(
    solve: Solve, base: Plan, asking: Callable[[float], Request], near: Plan | None
) -> Plan:
    """The plan for the largest share of a wish that is as safe as `base`.

    The solver lets a wish give way before any limit that it knows of, so the whole wish is nearly
    always safe. If not, the stop stays where `base` has it, and then the wish is halved.
    """
    for start in (near, base):
        if _as_safe(plan := solve(asking(1.0), start), base):
            return plan
    best, share = base, 0.0
    for halving in range(1, _HALVINGS + 1):
        plan = solve(asking(share + 0.5**halving), best)
        if _as_safe(plan, base):
            best, share = plan, share + 0.5**halving
    return best


def _banking(base: Plan, request: Request, share: float) -> Request:
    wishes = []
    for lap, kwh in request.still_to_run(request.energy_after):
        wanted_kwh = min(kwh, base.rules.energy_kwh)
        wishes.append((lap, wanted_kwh - (1 - share) * max(wanted_kwh - _left_kwh(base, lap), 0)))
    return replace(base.request, energy_after=tuple(wishes))


def _spending(base: Plan, request: Request, share: float) -> Request:
    """What `base` has banked stays banked."""
    flat_out_kwh = _flat_out_kwh(base)
    targets = [
        (kwh > 0, (lap, min(_used_kwh(base, lap) + share * kwh, flat_out_kwh[lap])))
        for lap, kwh in request.still_to_run(request.extra_kwh)
    ]
    banks = request.still_to_run(request.energy_after)
    return replace(
        base.request,
        energy_after=tuple((lap, min(kwh, _left_kwh(base, lap))) for lap, kwh in banks),
        least_lap_kwh=tuple(target for more, target in targets if more),
        most_lap_kwh=tuple(target for more, target in targets if not more),
        attack_on=tuple(base.attack_laps),
        attack_s=next((lap.attack_s for lap in base.laps if lap.attack), None),
    )


def _flat_out_kwh(plan: Plan) -> dict[int, float]:
    """The most that each lap can use at its Q mode. More could only be wasted, by a higher one."""
    assert plan.solution
    stint, (controls, energy_kwh, battery_c), *_ = plan.solution.refined
    points = np.array([stint.highest[0], controls[1]])
    used_kwh = stint.outcomes(points, energy_kwh[:-1], battery_c[:-1])[1] + stint.fixed.boost_kwh
    return dict(enumerate((used_kwh - _SHORT_OF_FLAT_OUT_KWH).tolist(), plan.request.next_lap))


def _as_safe(plan: Plan, base: Plan) -> bool:
    """Whether it keeps every rule and margin that `base` keeps, and is no further past the rest."""
    request = base.request
    least_kwh = min(base.laps[-1].energy_kwh, request.margins.reserve_kwh)
    ceiling_c = base.rules.battery_limit_c - request.margins.battery_c + request.noise_allowance_c
    hottest_c = max(base.column("battery_c").max(), ceiling_c)
    return (
        not plan.breaks_more_than(base)
        and plan.miss_chance <= base.miss_chance
        and len(plan.outside_model) <= len(base.outside_model)
        and plan.laps[-1].energy_kwh > least_kwh - _SAME_KWH
        and (request.energy_only or plan.column("battery_c").max() < hottest_c + _SAME_C)
    )


def _not_met(request: Request, banked: Plan, plan: Plan) -> Iterator[WishNotMet]:
    for lap, kwh in request.still_to_run(request.energy_after):
        if _left_kwh(plan, lap) < kwh - _MET_WITHIN_KWH:
            yield BankFallsShort(lap, kwh, _left_kwh(plan, lap))
    for sign in (1, -1):
        wishes = {
            lap: kwh for lap, kwh in request.still_to_run(request.extra_kwh) if sign * kwh > 0
        }
        wanted_kwh = sum(map(abs, wishes.values()))
        got_kwh = sum(
            min(sign * (_used_kwh(plan, lap) - _used_kwh(banked, lap)), abs(kwh))
            for lap, kwh in wishes.items()
        )
        if got_kwh < wanted_kwh - _MET_WITHIN_KWH * len(wishes):
            yield ExtraFallsShort(
                min(wishes), max(wishes), sign * wanted_kwh, sign * max(got_kwh, 0.0)
            )
    last_lap = max((lap for lap, _ in (*request.energy_after, *request.extra_kwh)), default=0)
    if last_lap > request.last_lap and plan.laps:
        yield WishAfterFlag(last_lap, request.last_lap)


def _left_kwh(plan: Plan, lap: int) -> float:
    index = lap - plan.request.next_lap
    return plan.laps[index].energy_kwh if index >= 0 else plan.request.state.energy_kwh


def _used_kwh(plan: Plan, lap: int) -> float:
    boost_kwh = plan.laps[lap - plan.request.next_lap].boost_kwh or 0.0
    return _left_kwh(plan, lap - 1) - _left_kwh(plan, lap) + boost_kwh
