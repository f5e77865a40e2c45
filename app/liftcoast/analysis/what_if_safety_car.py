"""The rest of the race if a safety car comes: the laps behind it, its remedy, and the restart."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from liftcoast.analysis.what_if_questions import SafetyCar
from liftcoast.bundle.lap_model import RACE_MODE
from liftcoast.estimation.lap_count import count_laps
from liftcoast.estimation.neutralisation import Outlook, Period
from liftcoast.event.rules import MAX_LAPS, BoostOption
from liftcoast.facts.fact import NEUTRAL_FLAGS
from liftcoast.pitwall.advice import Advice
from liftcoast.planning.ahead import moved_to, request_after
from liftcoast.planning.explain import plain_lap_s, plan_keeping_choices
from liftcoast.planning.options import Changes, alternative
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.problems import BoostOutsideWindow, Overheats, Overspent, Problem
from liftcoast.planning.request import Request
from liftcoast.planning.solver.risks import safe_arrival_kwh
from liftcoast.simulation.lap import Action, RaceState, step


class Neutralised(NamedTuple):
    """A supposed safety car, and what race control would do about it."""

    first_lap: int
    laps: int
    deduction_kwh: float
    added_s: float
    more_laps: int
    """The change in the race's length, from added laps or from the clock."""


class SafetyCarRace(NamedTuple):
    plan: Plan
    """Every lap from now. Those behind the safety car have a flag."""
    neutralised: Neutralised
    cost_s: float
    changes: Changes
    """The settings that get ready for it."""


def with_safety_car(advice: Advice, question: SafetyCar) -> SafetyCarRace:
    """Until it comes the targets are those of a green race, with the attacks and the stop ready."""
    live = advice.plan
    neutralised = _neutralised(advice, question)
    changes, opening = _made_ready(advice, neutralised)
    request = request_after(opening, question.in_laps)
    state = request.state._replace(laps_left=request.state.laps_left + neutralised.more_laps)
    request = replace(request, state=state)
    lead_up = opening.laps[: question.in_laps]

    plans = []
    for stop_lap, option in _stops(advice, request, neutralised):
        behind, state = _behind(advice, request.state, neutralised, stop_lap, option)
        rest = plan_keeping_choices(advice.planner, moved_to(request, state))
        problems = (*_earlier_problems(opening, question.in_laps, behind[-1]), *rest.problems)
        laps = (*lead_up, *behind, *rest.laps)
        plans.append(
            replace(rest, request=opening.request, laps=laps, problems=problems, solution=None)
        )
    plan = min(plans, key=lambda plan: (len(plan.problems), not plan.feasible, plan.race_time_s))
    return SafetyCarRace(plan, neutralised, _cost_s(live, plan, neutralised), changes)


def _neutralised(advice: Advice, question: SafetyCar) -> Neutralised:
    now, old = advice.situation, advice.outlook
    rule, first_lap = now.rules.neutralisation, advice.lap + 1 + question.in_laps
    new = _outlook(advice, question)
    extra_laps = now.rules.clock.extra_laps if now.rules.clock else 0
    laps = advice.count.likeliest
    if not now.rules.clock or first_lap <= laps - extra_laps:  # else time is up before it comes
        # Only the slow laps that begin before time is up can shorten the race.
        for slow_laps in range(1, question.for_laps + 1):
            spared_s = (question.for_laps - slow_laps) * rule.lap_s
            outlook = new._replace(to_come_s=new.to_come_s - spared_s)
            laps = count_laps(now, outlook, advice.present.last_lap).likeliest
            if first_lap + slow_laps > laps - extra_laps:
                break
        laps = max(laps, min(first_lap + extra_laps, advice.count.likeliest))
    planned = min(max(advice.count.planned + laps - advice.count.likeliest, first_lap), MAX_LAPS)
    return Neutralised(
        first_lap,
        min(question.for_laps, planned - first_lap + 1),
        new.expected.deducted_kwh(rule, True) - old.expected.deducted_kwh(rule, True),
        new.expected.added_s(rule) - old.expected.added_s(rule),
        planned - advice.count.planned,
    )


def _outlook(advice: Advice, question: SafetyCar) -> Outlook:
    """The outlook with this safety car in it. One that is out already stays out that long."""
    outlook, clock = advice.outlook, advice.situation.clock
    lasts_s = question.for_laps * advice.situation.rules.neutralisation.lap_s
    ended, so_far_s, to_come_s = outlook.expected.ended, 0.0, outlook.to_come_s + lasts_s
    if outlook.flag in NEUTRAL_FLAGS and outlook.expected_s and not question.in_laps:
        ended, so_far_s, to_come_s = ended[:-1], outlook.expected_s - outlook.to_come_s, lasts_s
    ends_at_s = clock.now_s + question.in_laps * clock.pace_s + to_come_s
    period = Period(so_far_s + lasts_s, ends_at_s, error_s=0.0)
    expected = replace(outlook.expected, ended=(*ended, period))
    return outlook._replace(expected=expected, to_come_s=to_come_s)


def _made_ready(advice: Advice, neutralised: Neutralised) -> tuple[Changes, Plan]:
    """The green plan with no attack on those laps, and its stop put off to the first of them.

    Each is kept only if the plan stays legal when no safety car comes.
    """
    plan, first_lap = advice.plan, neutralised.first_lap
    request, laps = plan.request, range(first_lap, first_lap + neutralised.laps)
    if first_lap == request.next_lap:
        return {}, plan
    wanted: list[Changes] = []
    if plan.boost_lap and plan.boost_lap.lap < first_lap:
        wanted.append({"boost_on": first_lap})
    if set(plan.attack_laps) & set(laps):
        wanted.append({"no_attack_on": tuple(sorted({*request.no_attack_on, *laps}))})
    changes: Changes = {}
    for change in wanted:
        other = alternative(advice.planner, plan, change)
        if other and other.miss_chance <= plan.miss_chance and not _bent(other):
            changes, plan = changes | change, other
    return changes, plan


def _bent(plan: Plan) -> bool:
    """Whether its pace had to change for the stop to arrive inside the window."""
    return bool(plan.solution and plan.solution.refined.stint.arrival_kwh)


def _stops(
    advice: Advice, request: Request, neutralised: Neutralised
) -> Iterator[tuple[int, BoostOption | None]]:
    """Each amount on the first slow lap that is sure to end inside the window; else no stop."""
    rules, state = advice.planner.rules, request.state
    if (boost := rules.pit_boost) and state.boost_due:
        lap_kwh = rules.neutralisation.lap_kwh
        low_kwh, high_kwh = safe_arrival_kwh(rules, boost, request, lap_kwh)
        for driven in range(1, min(neutralised.laps, int(state.laps_left) - 1) + 1):
            lap = neutralised.first_lap + driven - 1
            inside = low_kwh <= state.energy_kwh - driven * lap_kwh <= high_kwh
            if inside and lap not in request.no_boost_on:
                for kwh in sorted({option.kwh for option in boost.options}):
                    if request.boost_kwh in (None, kwh):
                        yield lap, boost.option_for(kwh)
                return
    yield 0, None


def _behind(
    advice: Advice,
    state: RaceState,
    neutralised: Neutralised,
    stop_lap: int,
    option: BoostOption | None,
) -> tuple[list[PlannedLap], RaceState]:
    """The laps behind the safety car, and the state at the restart with any deduction made."""
    car, rules = advice.planner.car, advice.planner.rules
    lap_kwh, laps = rules.neutralisation.lap_kwh, []
    last_lap = neutralised.first_lap + neutralised.laps - 1
    for lap in range(neutralised.first_lap, last_lap + 1):
        action = Action(lap_kwh, 0.0, 0.0, 0.0)
        if lap == stop_lap and option and rules.pit_boost:
            loss_s = rules.pit_boost.loss_s(option)
            action = action._replace(boost_kwh=option.kwh, pit_loss_s=loss_s)
        after = RaceState(*map(float, step(car, rules, state, action, 1.0)))
        left_kwh = after.energy_kwh - neutralised.deduction_kwh * (lap == last_lap)
        lap_s, boost_kwh = after.race_time_s - state.race_time_s, action.boost_kwh or None
        laps.append(
            PlannedLap(
                lap,
                lap_kwh,
                0.0,
                RACE_MODE,
                lap_s,
                left_kwh,
                after.battery_c,
                None,
                boost_kwh,
                "sc",
            )
        )
        state = after._replace(energy_kwh=min(left_kwh, rules.energy_kwh))
    if rules.attack.laps is not None:
        state = state._replace(attack_laps_left=round(state.attack_laps_left))
    return laps, state._replace(race_time_s=0.0)


def _earlier_problems(opening: Plan, raced_laps: int, last: PlannedLap) -> Iterator[Problem]:
    """The rules that are broken before the restart, of which its own plan knows nothing."""
    if last.energy_kwh < 0:
        yield Overspent(-last.energy_kwh)
    done, stop = opening.request.next_lap - 1 + raced_laps, opening.boost_lap
    for problem in opening.problems:
        match problem:
            case Overheats(lap=lap) if lap <= done:
                yield problem
            case BoostOutsideWindow() if stop and stop.lap <= done:
                yield problem


def _cost_s(live: Plan, plan: Plan, neutralised: Neutralised) -> float:
    """Over the live plan's racing laps. The time that every car spends in the queue is left out."""
    queue_s = neutralised.laps * plan.rules.neutralisation.lap_s
    last_lap = neutralised.first_lap + neutralised.laps - 1
    restart, live_lap_s = [lap for lap in plan.laps if lap.lap > last_lap], plain_lap_s(live.laps)
    added_laps = min(neutralised.more_laps, len(restart))  # any others are spent in the queue
    raced_s = plan.race_time_s - queue_s - added_laps * plain_lap_s(restart or live.laps)
    lost_laps = neutralised.laps - (neutralised.more_laps - added_laps)
    return raced_s - (live.race_time_s - lost_laps * live_lap_s)
