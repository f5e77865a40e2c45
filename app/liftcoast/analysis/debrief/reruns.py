"""A past race called again, each time by a pit wall that lacks one more piece of hindsight."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from liftcoast.analysis.debrief.conditions import Conditions, driven_action
from liftcoast.analysis.debrief.laps import DrivenLap
from liftcoast.analysis.debrief.run import DrivenRace
from liftcoast.pitwall.advice import Advice
from liftcoast.planning.explain import plan_keeping_choices
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import (
    BATTERY_READINGS_C,
    MOST_RESERVE_KWH,
    NO_MARGINS,
    Margins,
    Request,
)
from liftcoast.planning.rounding import lap_action
from liftcoast.simulation.lap import Action, RaceState

_ON_PLAN_KWH, _ON_PLAN_C = 5e-4, 2e-3


class Knowledge(NamedTuple):
    """What a rerun's pit wall goes by when it calls one lap."""

    planner: Planner
    last_lap: int
    terms: Request
    """The margins and the choices. Its state gives only the ambient temperature."""
    energy_error_kwh: float = 0.0
    """How much more it thinks there is than there is, as for the battery's temperature."""
    battery_error_c: float = 0.0


def as_driven(conditions: Conditions, laps: Sequence[DrivenLap]) -> DrivenRace:
    """The real laps on the lap model, each with the energy that it really used."""
    run, top_q = DrivenRace.on_the_grid(conditions), conditions.planner.car.ranges.q_mode[1]
    for lap in laps:
        action = driven_action(conditions.rules, lap)
        action = action._replace(q_mode=min(action.q_mode, top_q))
        left_kwh = run.states[-1].energy_kwh - lap.used_kwh + lap.boost_kwh
        if action.attack:  # a new activation takes the place of one that is running
            run.states[-1] = run.states[-1]._replace(attack_laps_left=0.0)
        run = run.after(conditions, action, lap.attack.seconds if lap.attack else None)
        left_kwh -= conditions.deducted_kwh[lap.lap]
        run.states[-1] = run.states[-1]._replace(energy_kwh=left_kwh)
    return run


class Reruns:
    """The knowledge of each rerun, by the number of laps done. `advices` are the real pit wall's."""

    def __init__(
        self, conditions: Conditions, advices: Sequence[Advice], driven: DrivenRace
    ) -> None:
        self._conditions, self._advices, self._driven = conditions, advices, driven

    def flags_unforeseen(self, done: int) -> Knowledge:
        """It plans for the laps that the race would have had, if no further flag had come."""
        conditions = self._conditions
        restart = done + 1
        while restart in conditions.neutral_laps:
            restart += 1
        coming = min((lap for lap in conditions.neutral_laps if lap > restart), default=None)
        if coming is None:
            return self._plain(done, conditions.laps)
        before = self._advices[:coming]
        green = [advice for advice in before if advice.outlook.flag == "green"] or before
        return self._plain(done, green[-1].count.likeliest)

    def count_covered(self, done: int) -> Knowledge:
        """It covers the laps that the real call covered."""
        count = self._advices[done].count
        return self._plain(done, count.planned, max(count.planned - count.likeliest, 0))

    def _plain(self, done: int, last_lap: int, spare_laps: int = 0) -> Knowledge:
        """It hears of a flag when the real pit wall did, which may be too late to stop under it."""
        neutral = self._advices[done].plan.request.neutral
        terms = Request(self._conditions.grid, NO_MARGINS, spare_laps=spare_laps, neutral=neutral)
        return Knowledge(self._conditions.planner, last_lap, terms)

    def margins_kept(self, done: int) -> Knowledge:
        """It also has the real call's margins and settings, and allows for the same deduction."""
        advice = self._advices[done]
        terms = advice.plan.request
        reserve_kwh = min(terms.margins.reserve_kwh + max(advice.pending_kwh, 0), MOST_RESERVE_KWH)
        margins = Margins(reserve_kwh, terms.margins.battery_c)
        terms = replace(terms, state=self._conditions.grid, margins=margins, keep=None)
        return Knowledge(self._conditions.planner, advice.count.planned, terms)

    def car_as_believed(self, done: int) -> Knowledge:
        """It also has the real call's idea of the car, the weather, the energy and the heat."""
        advice = self._advices[done]
        terms, true = advice.plan.request, self._driven.states[advice.lap]
        believed = terms.state
        return Knowledge(
            advice.planner,
            advice.count.planned,
            replace(terms, keep=None),
            believed.energy_kwh - max(true.energy_kwh, 0.0),
            believed.battery_c - true.battery_c,
        )

    def race(self, knowledge: Callable[[int], Knowledge]) -> DrivenRace:
        """With a driver who does just as told, up to the last lap that was really driven."""
        conditions, done = self._conditions, len(self._driven.actions)
        return finished(
            conditions, _called(conditions, DrivenRace.on_the_grid(conditions), knowledge, done)
        )


def finished(conditions: Conditions, run: DrivenRace) -> DrivenRace:
    """The run, with any laps that it has left driven to the best plan."""
    known = Knowledge(conditions.planner, conditions.laps, Request(conditions.grid, NO_MARGINS))
    return _called(conditions, run, lambda _: known, conditions.laps)


def _called(
    conditions: Conditions, run: DrivenRace, knowledge: Callable[[int], Knowledge], until: int
) -> DrivenRace:
    """A plan stands for as long as the knowledge is the same and the car is where it should be."""
    plan: Plan | None = None
    planned_with = last = None
    for done in range(len(run.actions), until):
        known, neutral = knowledge(done), done + 1 in conditions.neutral_laps
        if neutral and not run.states[-1].boost_due:
            run, planned_with = run.after(conditions, Action(0.0, 0.0, 0.0, 0.0)), None
            continue
        state = _seen_state(known, run.states[-1])
        stands = known == planned_with and not neutral and done < known.last_lap
        if not (plan and last and stands and _on_plan(state, last)):
            request = replace(known.terms, state=state, attacks_taken_s=run.attacks_s)
            if neutral:
                request = replace(request, no_attack_on=(*request.no_attack_on, done + 1))
            if plan and last and request.cautious:
                kept = plan.kept()._replace(q_mode=last.q_mode, power_mode=last.power_mode)
                request = replace(request, keep=kept)
            plan, planned_with = (
                plan_keeping_choices(known.planner, request),
                None if neutral else known,
            )
        last = plan.laps[done + 1 - plan.request.next_lap]
        run = run.after(conditions, lap_action(plan.rules, last), last.attack_s)
    return run


def _seen_state(known: Knowledge, true: RaceState) -> RaceState:
    """The state as that pit wall sees it, brought within what can be planned."""
    rules, (coldest_c, hottest_c) = known.planner.rules, BATTERY_READINGS_C
    owed = min(max(true.attacks_left, 0), rules.attack.count)
    running = true.attack_laps_left * (owed < rules.attack.count)
    return true._replace(
        laps_left=max(known.last_lap - true.laps_done, 1),
        energy_kwh=min(max(true.energy_kwh + known.energy_error_kwh, 0.0), rules.energy_kwh),
        battery_c=min(max(true.battery_c + known.battery_error_c, coldest_c), hottest_c),
        ambient_c=known.terms.state.ambient_c,
        attacks_left=owed,
        attack_laps_left=min(round(running), rules.attack.laps - 1)
        if rules.attack.laps
        else running,
        race_time_s=0.0,
        boost_due=true.boost_due * (rules.pit_boost is not None),
    )


def _on_plan(state: RaceState, lap: PlannedLap) -> bool:
    return bool(
        abs(state.energy_kwh - lap.energy_kwh) < _ON_PLAN_KWH
        and abs(state.battery_c - lap.battery_c) < _ON_PLAN_C
    )
