"""What if, from this lap: another plan beside the live one. Asking changes nothing in the race."""

from dataclasses import dataclass, replace
from typing import NamedTuple, assert_never

import msgspec

from liftcoast.analysis import what_if_questions as asks
from liftcoast.analysis.what_if_safety_car import Neutralised, with_safety_car
from liftcoast.errors import InputError, require_count
from liftcoast.estimation.lap_count import choosing, count_laps
from liftcoast.event.rules import MAX_LAPS
from liftcoast.facts.settings import MOST_SET_MARGIN_C
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.live_request import plannable_offsets
from liftcoast.planning.explain import pace_cost_s, plan_keeping_choices, with_other_length
from liftcoast.planning.options import Changes, attacking_on
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import BATTERY_READINGS_C
from liftcoast.planning.rounding import target_kwh
from liftcoast.planning.setup import kwh_by_lap

_RAIN_SLOWS_BY = 0.08
"""An estimate, as a share of a lap, for a car that has not been timed in the wet."""
_TIMED_IN_THE_WET_S = 1.0


@dataclass(frozen=True)
class WhatIf:
    """The answer to one question."""

    question: asks.Question
    """As asked, with the lap or the amount filled in where that was left open."""
    advice: Advice
    """The live call by race time, which it is measured against."""
    plan: Plan
    """Every lap from now to the flag."""
    cost_s: float
    """Against the live plan and over its distance. Time that every car loses alike is left out."""
    changes: Changes
    """What `Keys.change` takes to adopt it. It is empty if there is nothing to adopt."""
    neutralised: Neutralised | None = None

    @property
    def call(self) -> PlannedLap:
        """The coming lap, with the target that this driver would be given."""
        return self._as_called(self.plan.laps[0])

    @property
    def restart(self) -> PlannedLap | None:
        """The first racing lap after a supposed safety car, if the race has one."""
        if not self.neutralised:
            return None
        lap = self.neutralised.first_lap + self.neutralised.laps
        return next((self._as_called(each) for each in self.plan.laps if each.lap == lap), None)

    @property
    def more_laps(self) -> int:
        return len(self.plan.laps) - len(self.advice.plan.laps)

    def _as_called(self, lap: PlannedLap) -> PlannedLap:
        if lap.flag:
            return lap
        return lap._replace(
            epl_kwh=target_kwh(self.plan, lap, self.advice.situation.learned.bias_kwh)
        )


class StandingAnswers(NamedTuple):
    """The answers that are always kept ready. Each is None where the race has no room for it."""

    safety_car_now: WhatIf | None = None
    one_lap_more: WhatIf | None = None


def standing_answers(advice: Advice) -> StandingAnswers:
    if not advice.plan.laps:
        return StandingAnswers()
    longer = what_if(advice, asks.MoreLaps(1)) if advice.count.planned < MAX_LAPS else None
    return StandingAnswers(what_if(advice, asks.SafetyCar()), longer)


def what_if(advice: Advice, question: asks.Question | str) -> WhatIf:
    """The answer to a question, or to a typed line. One that has no answer raises `InputError`."""
    if not isinstance(question, asks.Question | str):
        raise InputError(f"the what-if is {question!r}; allowed is a line such as 'sc 5'")
    question = asks.parse_question(question) if isinstance(question, str) else question
    if not advice.plan.laps:
        raise InputError("the race is over, so there is nothing left to ask")
    advice = advice.quickest
    match question:
        case asks.SafetyCar():
            return _safety_car(advice, question)
        case asks.MoreLaps():
            return _more_laps(advice, question)
        case asks.Push() | asks.Bank():
            return _shaped(advice, question)
        case asks.AttackOn():
            return _attack(advice, question)
        case asks.PitOn():
            return _pit(advice, question)
        case asks.Rain():
            return _rain(advice, question)
        case asks.Hotter():
            return _hotter(advice, question)
        case _:
            assert_never(question)


def _safety_car(advice: Advice, question: asks.SafetyCar) -> WhatIf:
    most = len(advice.plan.laps) - 1
    require_count("the number of laps before the safety car", question.in_laps, 0, most)
    race = with_safety_car(advice, question)
    return WhatIf(question, advice, race.plan, race.cost_s, race.changes, race.neutralised)


def _more_laps(advice: Advice, question: asks.MoreLaps) -> WhatIf:
    live, count = advice.plan, advice.count
    laps = count.planned + question.laps
    require_count("the race's length", laps, advice.lap + 1, MAX_LAPS)
    if laps < count.likeliest:  # driving to this would leave the car empty before the flag
        plan = with_other_length(advice.planner, live, question.laps)
        assert plan
        return WhatIf(question, advice, plan, pace_cost_s(live, plan), {})
    plan = plan_for_count(advice, laps)
    changes = choosing(count, advice.outlook, laps) if question.laps else {}
    return WhatIf(question, advice, plan, pace_cost_s(live, plan), _if_legal(advice, plan, changes))


def plan_for_count(advice: Advice, laps: int) -> Plan:
    """The live plan as it would be if the engineer chose to drive to this many laps in all."""
    if laps == advice.count.planned:
        return advice.plan
    request = advice.plan.request
    state = request.state._replace(laps_left=laps - advice.lap)
    request = replace(request, state=state, spare_laps=laps - advice.count.likeliest)
    return plan_keeping_choices(advice.planner, request)


def _shaped(advice: Advice, question: asks.Push | asks.Bank) -> WhatIf:
    live, request = advice.planned.plan, advice.plan.request
    if isinstance(question, asks.Bank):
        name, wishes = "energy_after", dict(request.energy_after)
        wishes[_coming_lap(advice, question.lap)] = question.kwh
        request = replace(request, energy_after=kwh_by_lap(wishes, request.next_lap))
    else:
        question = replace(question, laps=min(question.laps, len(live.laps)))
        name, wishes = "extra_kwh", dict(request.extra_kwh)
        wishes |= {lap.lap: question.extra_kwh for lap in live.laps[: question.laps]}
        request = replace(request, extra_kwh=kwh_by_lap(wishes, request.next_lap))
    plan = advice.planner.plan(request, unshaped=live.unshaped or live)
    changes = {name: {str(lap): kwh for lap, kwh in sorted(wishes.items()) if kwh}}
    return WhatIf(question, advice, plan, plan.race_time_s - live.race_time_s, changes)


def _attack(advice: Advice, question: asks.AttackOn) -> WhatIf:
    if not advice.plan.request.state.attacks_left:
        raise InputError("no attack is left to take")
    lap = _coming_lap(advice, question.lap)
    if (
        lap in advice.plan.request.no_attack_on
        and lap not in advice.situation.settings.no_attack_on
    ):
        raise InputError(f"lap {lap} is closed to an attack, by a flag or by what was entered")
    return _decided(advice, asks.AttackOn(lap), attacking_on(advice.plan, lap))


def _pit(advice: Advice, question: asks.PitOn) -> WhatIf:
    request = advice.plan.request
    if not request.state.boost_due:
        raise InputError("no Pit Boost stop is due")
    lap = _coming_lap(advice, question.lap)
    changes = {
        "boost_on": lap,
        "boost_kwh": question.kwh,
        "no_boost_on": tuple(other for other in request.no_boost_on if other != lap),
        "attack_on": tuple(other for other in request.attack_on if other != lap),
    }
    return _decided(advice, replace(question, lap=lap), changes)


def _decided(advice: Advice, question: asks.Question, changes: Changes) -> WhatIf:
    """Its cost is that of an option: race time, and what chance is expected to add."""
    live = advice.plan
    plan = advice.planner.plan(replace(live.request, **changes))
    cost_s = plan.race_time_s - live.race_time_s
    cost_s += 0.0 if plan.problems or live.problems else plan.risk_s - live.risk_s
    return WhatIf(question, advice, plan, cost_s, _if_legal(advice, plan, changes))


def _rain(advice: Advice, question: asks.Rain) -> WhatIf:
    now, live = advice.situation, advice.plan
    if now.settings.wet:
        raise InputError("the race is wet already")
    wet = now._replace(settings=msgspec.structs.replace(now.settings, wet=True))
    offsets, dry_s = plannable_offsets(wet), advice.planner.car.offsets.pace_s
    slower_s = question.slower_s
    if slower_s is None:
        timed = offsets.pace_s - now.settings.pace_s > _TIMED_IN_THE_WET_S
        slower_s = offsets.pace_s - dry_s if timed else _RAIN_SLOWS_BY * now.rules.typical_lap_s
        slower_s = min(max(round(slower_s, 1), 0.0), asks.MOST_RAIN_S)
    rules = wet.settings.in_weather(now.rules)
    planner = Planner(advice.planner.bundle, rules, replace(offsets, pace_s=dry_s + slower_s))
    count = count_laps(wet, advice.outlook, advice.present.last_lap, slower_s)
    state = live.request.state._replace(laps_left=max(count.planned - advice.lap, 1))
    request = replace(live.request, state=state, spare_laps=count.planned - count.likeliest)
    plan = plan_keeping_choices(planner, request)
    cost_s = pace_cost_s(live, plan) - slower_s * len(live.laps)
    return WhatIf(asks.Rain(slower_s), advice, plan, cost_s, {"wet": True})


def _hotter(advice: Advice, question: asks.Hotter) -> WhatIf:
    live, request = advice.plan, advice.plan.request
    if request.energy_only:
        raise InputError("the battery's temperature is not being managed in this race")
    battery_c = min(request.state.battery_c + question.by_c, BATTERY_READINGS_C[1])
    keep = request.keep and request.keep._replace(q_mode=None)
    state = request.state._replace(battery_c=battery_c)
    plan = advice.planner.plan(replace(request, state=state, keep=keep))
    margin_c = min(advice.situation.settings.margin_c + question.by_c, MOST_SET_MARGIN_C)
    cost_s = plan.race_time_s - live.race_time_s
    return WhatIf(question, advice, plan, cost_s, {"margin_c": round(margin_c, 2)})


def _coming_lap(advice: Advice, lap: int | None) -> int:
    """A lap that is still to be run; the next one if none is given."""
    request = advice.plan.request
    lap = request.next_lap if lap is None else lap
    require_count("the lap", lap, request.next_lap, request.last_lap)
    return lap


def _if_legal(advice: Advice, plan: Plan, changes: Changes) -> Changes:
    """One key must not adopt a plan that breaks a rule which the live plan keeps."""
    return {} if plan.breaks_more_than(advice.plan) else changes
