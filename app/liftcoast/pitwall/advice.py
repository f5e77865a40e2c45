"""The call for the coming lap, from the situation after the last one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.estimation.lap_count import LapCount, count_laps
from liftcoast.estimation.neutralisation import Outlook
from liftcoast.estimation.questions import Question, open_questions
from liftcoast.estimation.situation import Situation
from liftcoast.estimation.timeline import Present
from liftcoast.event.rules import Rules
from liftcoast.facts.decisions import Call
from liftcoast.pitwall.live_request import live_request, pending_kwh, plannable_offsets
from liftcoast.planning.options import Options, options
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.planner import Planner
from liftcoast.planning.problems import Overspent
from liftcoast.planning.request import Request
from liftcoast.planning.rounding import rounded, target_kwh
from liftcoast.simulation.car import CarOffsets


@dataclass(frozen=True)
class Planned:
    """A request's plan and options, which are kept so that the same request is never solved twice."""

    planner: Planner
    plan: Plan
    asked: Request
    ignored: str | None
    """Why a forced lap could not be kept to."""
    for_position: bool = False
    """Whether the plan was chosen against the field, and not by race time."""
    ranked: Options | None = None
    """The options as they were ranked against the field."""
    quickest: "Planned | None" = None
    """The plan by race time, where this one was chosen against the field."""

    @cached_property
    def options(self) -> Options:
        return self.ranked or options(self.planner, self.plan)


class ChargerTaken(NamedTuple):
    """The lap on which this car would have stopped, had the team's other car not needed it."""

    lap: int
    by_car: str
    cost_s: float


@dataclass(frozen=True)
class Advice:
    """The call for one car, and all that it rests on."""

    car: str
    history: tuple[Situation, ...]
    """The situation on the grid and after each lap."""
    present: Present
    outlook: Outlook
    count: LapCount
    planned: Planned
    charger_taken: ChargerTaken | None = None

    @property
    def situation(self) -> Situation:
        return self.history[-1]

    @property
    def lap(self) -> int:
        return self.situation.lap

    @property
    def planner(self) -> Planner:
        return self.planned.planner

    @property
    def quickest(self) -> "Advice":
        """The advice by race time alone, with none of the decisions that the ranking fixed."""
        return replace(self, planned=self.planned.quickest) if self.planned.quickest else self

    @property
    def deducted_kwh(self) -> float:
        return self.outlook.past.deducted_kwh(self.situation.rules.neutralisation)

    @property
    def pending_kwh(self) -> float:
        """The further deduction that the call allows for."""
        return pending_kwh(self.situation, self.outlook)

    @cached_property
    def plan(self) -> Plan:
        """In terms of the energy to be used; the call allows for the driver's bias."""
        plan, rule = self.planned.plan, self.situation.rules.neutralisation
        overspent_kwh = self.outlook.expected.deducted_kwh(rule) - self.situation.energy.left_kwh
        if overspent_kwh <= 0 or self.situation.energy.reading_kwh is None:
            return plan
        return replace(plan, problems=(Overspent(overspent_kwh), *plan.problems))

    def target_kwh(self, plan: Plan) -> float:
        """What to ask of this driver, so that the first lap of `plan` uses what it should."""
        return target_kwh(plan, plan.laps[0], self.situation.learned.bias_kwh)

    @property
    def call(self) -> PlannedLap | None:
        lap = self.plan.call
        return lap and lap._replace(epl_kwh=self.target_kwh(self.plan))

    @cached_property
    def printed(self) -> Plan:
        return rounded(self.planner, self.plan, self.situation.learned.bias_kwh)

    @property
    def options(self) -> Options:
        return self.planned.options

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        return open_questions(self.situation, self.count.likeliest - self.lap)

    def as_issued(self, read_out: bool) -> Call | None:
        """The call as a fact. One that is read out has the rounded figures of the screen."""
        if not (lap := self.printed.call if read_out else self.call):
            return None
        call = issued_call(self.plan, lap)
        return msgspec.structs.replace(
            call,
            car=self.car or None,
            flag=self.outlook.flag,
            read_out=read_out,
            for_position=self.planned.for_position,
        )


def issued_call(plan: Plan, lap: PlannedLap) -> Call:
    """A lap of a plan as a fact, with the plan's decisions from that lap on."""
    kept = plan.kept()
    return Call(
        lap=lap.lap,
        epl_kwh=lap.epl_kwh,
        q_mode=lap.q_mode,
        power_mode=lap.power_mode,
        lap_time_s=lap.lap_time_s,
        attacks=tuple(attack for attack in kept.attacks if attack[0] >= lap.lap),
        boost=kept.boost,
    )


def advise(
    bundle: Bundle,
    history: Sequence[Situation],
    last_call: Call | None = None,
    present: Present = Present(),  # noqa: B008  (a tuple)
    car: str = "",
) -> Advice:
    """`last_call` was in force on the last lap. Its decisions stay unless others gain enough."""
    now = history[-1]
    outlook = now.outlook(present.rulings)
    count = count_laps(now, outlook, present.last_lap)
    request = live_request(now, present, outlook, count, last_call)
    rules, offsets = now.settings.in_weather(now.rules), plannable_offsets(now)
    planned = _solve(bundle, rules, offsets, request)
    for waiting in _waits(now, present, request, planned.plan):
        later = _solve(bundle, rules, offsets, waiting)
        if _faults(later.plan) <= _faults(planned.plan):
            planned = later
    return Advice(car, tuple(history), present, outlook, count, planned)


def without_stop_on(advice: Advice, lap: int) -> Advice:
    """The quickest call whose stop is on any other lap."""
    planner, asked = advice.planner, advice.planned.asked
    request = replace(asked, no_boost_on=(*asked.no_boost_on, lap))
    return replace(
        advice, planned=_solve(planner.bundle, planner.rules, planner.car.offsets, request)
    )


def _waits(now: Situation, present: Present, request: Request, plan: Plan) -> Iterator[Request]:
    """Requests that put the call's stop or attack off, because it may have been taken already.

    The next reading or crossing will tell, so the call waits for it if that breaks no rule.
    """
    coming = now.lap + 1
    if plan.call and plan.call.boost_kwh and now.stop.in_question:
        yield replace(request, no_boost_on=(*request.no_boost_on, coming))
    if (
        plan.call
        and plan.call.attack_s
        and present.attack_may_run_on
        and coming not in request.attack_on
    ):
        yield replace(request, no_attack_on=(*request.no_attack_on, coming))


def _faults(plan: Plan) -> set[type]:
    return {type(found) for found in (*plan.problems, *plan.cautions)}


@lru_cache(maxsize=64)
def _solve(bundle: Bundle, rules: Rules, offsets: CarOffsets, request: Request) -> Planned:
    planner = Planner(bundle, rules, offsets)
    try:
        return Planned(planner, planner.plan(request), request, None)
    except InputError as error:
        free = replace(request, attack_on=(), attack_s=None, boost_on=None, boost_kwh=None)
        return Planned(planner, planner.plan(free), request, str(error))
