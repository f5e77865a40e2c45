"""When a call is ranked against the field, on which facts, and what stands until the ranking is ready."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from liftcoast.estimation.crossings import Crossings
from liftcoast.estimation.field import Field, read_field
from liftcoast.estimation.rejoin import Rejoin, after_attack, after_stop
from liftcoast.facts.decisions import Call, Team
from liftcoast.facts.fact import Fact
from liftcoast.facts.laps import Activation, Boost, Energy
from liftcoast.facts.standing import StandingFacts
from liftcoast.facts.timing import Crossing, Penalty, Retirement
from liftcoast.pitwall.advice import Advice, Planned
from liftcoast.pitwall.field_start import field_start
from liftcoast.planning.options import Options
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.position.candidates import Intent, plan_for
from liftcoast.planning.position.field_actor import actor_driver
from liftcoast.planning.position.ranking import Ranking, rank
from liftcoast.planning.position.trials import Trials
from liftcoast.planning.request import Kept
from liftcoast.simulation.field.luck import Luck

LEAST_RIVALS = 3
CAR_LAPS = 2_500_000
"""What is simulated for the whole team at each ranking."""
_CLOSE_BEHIND_S = 3.0
_STALE_AFTER_LAPS = 2.0
_NOTES = (Team, Penalty, Retirement, Activation, Boost, Energy)


def field_facts(
    facts: StandingFacts, crossings: Crossings, advice: Advice, now_s: float
) -> list[Fact] | None:
    """What the ranking of this lap's options rests on; None unless the field is known and fresh.

    So that it does not start again for every car, it sees the timing at three moments: as our car
    crosses the line, once the cars close behind have crossed, and once all have.
    """
    lap, by_car = advice.lap, crossings.by_car
    ours = by_car.get(advice.car, {}).get(lap)
    if (
        not ours
        or now_s - ours.at_s > _STALE_AFTER_LAPS * advice.situation.rules.neutralisation.lap_s
    ):
        return None
    rivals = [
        laps for car, laps in by_car.items() if car != advice.car and not facts.get(Retirement, car)
    ]
    all_crossed = all(lap in laps or lap - 1 not in laps for laps in rivals)
    until_s = ours.at_s + _CLOSE_BEHIND_S * (now_s > ours.at_s + _CLOSE_BEHIND_S)
    seen = [c for c in facts.of(Crossing) if c.at_s <= until_s or (all_crossed and c.lap <= lap)]
    since_s = ours.at_s - _lap_s(advice, by_car[advice.car])
    fresh = {c.car for c in seen if c.at_s > since_s} - {advice.car}
    # On lap 1 nothing says how many cars are still to come.
    least = max(LEAST_RIVALS, (len(rivals) if lap > 1 else advice.situation.rules.field.cars) / 2)
    if len(fresh) < least:
        return None
    return [*(fact for kind in _NOTES for fact in facts.of(kind)), *seen]


def _lap_s(advice: Advice, laps: Mapping[int, Crossing]) -> float:
    """A little over our last lap: a rival that has not been timed for so long is not followed."""
    before = laps.get(advice.lap - 1)
    last_s = laps[advice.lap].at_s - before.at_s if before else 0.0
    return 1.3 * max(last_s, advice.situation.rules.typical_lap_s)


@dataclass(frozen=True)
class RankingJob:
    """One car's options, to be ranked. It holds all that it needs, so `run` may be called on any thread."""

    advices: tuple[Advice, ...] = field(compare=False)
    """The quick calls of the team's cars, with this car's first."""
    facts: list[Fact]
    rests_on: object

    @classmethod
    def of(cls, advices: Sequence[Advice], facts: list[Fact]) -> "RankingJob":
        own = advices[0]
        requests = [(a.car, a.plan.request) for a in advices if a.lap == own.lap]
        car = own.planner.rules, own.planner.car.offsets
        return cls(tuple(advices), facts, (requests, car, own.count.likeliest, own.pending_kwh))

    @property
    def car(self) -> str:
        return self.advices[0].car

    def run(self) -> None:
        """It takes a few tenths of a second. The race then finds the result here."""
        _ = self.ranking

    @property
    def done(self) -> bool:
        return "ranking" in self.__dict__

    @cached_property
    def ranking(self) -> Ranking:
        own = self.advices[0]
        rules, cars = own.situation.rules, self._field

        def rejoin_of(lap: PlannedLap) -> Rejoin | None:
            if lap.boost_kwh:
                return after_stop(cars, own.car, rules, lap.boost_kwh)
            return after_attack(cars, own.car, rules) if lap.attack else None

        race_laps = CAR_LAPS // (max(len(cars.cars), rules.field.cars) * len(self.advices))
        return rank(own.planner, own.plan, self.trials, rejoin_of, race_laps)

    @cached_property
    def _field(self) -> Field:
        own = self.advices[0]
        return read_field(StandingFacts(self.facts), own.situation.rules, own.count.likeliest)

    def trials(self, races: int) -> Trials:
        own = self.advices[0]
        luck = Luck(own.lap, races)
        start = field_start(self.advices, self._field, luck)
        assert start is not None  # the field is known
        team = tuple(start.cars.index(a.car) for a in self.advices if a.car in start.cars)
        start.state.cars.energy_kwh[:, team[0]] -= own.plan.request.margins.reserve_kwh
        return Trials(start.simulator, start.state, luck, team, actor_driver(own.planner.bundle))


class _Made(NamedTuple):
    rests_on: object
    planned: Planned


class Rankings:
    """Each car's latest ranking, kept until the facts that it rests on change."""

    def __init__(self) -> None:
        self._jobs: dict[str, RankingJob] = {}
        self._made: dict[str, _Made] = {}

    def job(self, advices: Sequence[Advice], facts: list[Fact]) -> RankingJob:
        job = RankingJob.of(advices, facts)
        if self._jobs.get(job.car) != job:
            self._jobs[job.car] = job
        return self._jobs[job.car]

    def applied(
        self, quick: Advice, job: RankingJob, issued: Call | None, box_taken: bool
    ) -> Advice:
        """The ranked call. Until the job is done, a ranked call already `issued` for this lap holds."""
        made, rests_on = self._made.get(quick.car), (job, job.done, box_taken)
        if made is None or made.rests_on != rests_on:
            made = self._made[quick.car] = _Made(rests_on, _planned(quick, job, issued, box_taken))
        return replace(quick, planned=made.planned)


def as_called(quick: Advice, issued: Call | None) -> Advice:
    """With the decisions of a call that was `issued` for position, but not ranked again."""
    if issued is None:
        return quick
    plan = plan_for(quick.planner, quick.plan, _intent(quick, issued))
    return replace(quick, planned=_for_position(quick, plan, None))


def _planned(quick: Advice, job: RankingJob, issued: Call | None, box_taken: bool) -> Planned:
    if not job.done:
        return as_called(quick, issued).planned
    ranking = job.ranking.leaving_the_box() if box_taken else job.ranking
    ranked = ranking.options(_intent(quick, issued) if issued else None)
    return _for_position(quick, ranked.ranked[0].plan, ranked)


def _intent(quick: Advice, issued: Call) -> Intent:
    epl_kwh = issued.epl_kwh + quick.situation.learned.bias_kwh
    return Intent.of(Kept(issued.attacks, issued.boost), issued.lap, epl_kwh)


def _for_position(quick: Advice, plan: Plan, ranked: Options | None) -> Planned:
    # Its decisions were chosen and not forced, so a what-if or another lap count is free of them.
    plan = replace(plan, request=quick.plan.request)
    return replace(
        quick.planned, plan=plan, ranked=ranked, for_position=True, quickest=quick.planned
    )
