"""What the planner would be asked some laps from now."""

from dataclasses import replace

from liftcoast.planning.plan import Plan
from liftcoast.planning.request import Request
from liftcoast.planning.rounding import lap_action
from liftcoast.simulation.lap import RaceState
from liftcoast.simulation.rollout import attack_timer


def request_after(plan: Plan, laps: int) -> Request:
    """The request once the first `laps` laps of `plan` have been driven to the letter."""
    driven, request = plan.laps[:laps], plan.request
    if not driven:
        return request
    start, attacks = request.state, [lap for lap in driven if lap.attack]
    added_laps = [lap.attack * lap_action(plan.rules, lap).attack_laps for lap in driven]
    state = start._replace(
        laps_left=start.laps_left - laps,
        energy_kwh=driven[-1].energy_kwh,
        battery_c=driven[-1].battery_c,
        attacks_left=start.attacks_left - len(attacks),
        attack_laps_left=attack_timer(start, added_laps)[-1],
        laps_done=start.laps_done + laps,
        boost_due=float(bool(start.boost_due) and not any(lap.boost_kwh for lap in driven)),
    )
    taken_s = (*request.attacks_taken_s, *(lap.attack_s for lap in attacks if lap.attack_s))
    return moved_to(replace(request, attacks_taken_s=taken_s), state)


def moved_to(request: Request, state: RaceState) -> Request:
    """The request from a later state, under green. Choices for the laps now done have lapsed."""
    done = int(state.laps_done)
    attack_on = tuple(lap for lap in request.attack_on if lap > done)
    boost_lapsed = request.boost_on is not None and request.boost_on <= done
    return replace(
        request,
        state=state._replace(energy_kwh=max(state.energy_kwh, 0.0)),
        attack_on=attack_on,
        attack_s=request.attack_s if attack_on == request.attack_on else None,
        boost_on=None if boost_lapsed else request.boost_on,
        boost_kwh=None if boost_lapsed else request.boost_kwh,
        energy_after=tuple(wish for wish in request.energy_after if wish[0] > done),
        extra_kwh=tuple(wish for wish in request.extra_kwh if wish[0] > done),
        keep=request.keep and request.keep._replace(q_mode=None),
        neutral=False,
    )
