"""A race: facts go in, and calls come out for one or two team cars."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.estimation.crossings import Crossings
from liftcoast.estimation.situation import Situation
from liftcoast.estimation.timeline import Present, laps_done, timeline
from liftcoast.event.rules import Rules
from liftcoast.facts.decisions import Call, Change, Team, Undo
from liftcoast.facts.entries import Entry, in_force, last_undoable
from liftcoast.facts.fact import NEUTRAL_FLAGS, Fact
from liftcoast.facts.field import FollowedFeed
from liftcoast.facts.kinds import checked
from liftcoast.facts.laps import Energy
from liftcoast.facts.standing import StandingFacts
from liftcoast.facts.timing import MOST_CARS, Crossing, Retirement, Ruling
from liftcoast.pitwall.admission import RulesByLap, addressed, require_possible
from liftcoast.pitwall.advice import Advice, advise
from liftcoast.pitwall.car_history import CarHistory
from liftcoast.pitwall.charger import Claim, sharing_the_charger
from liftcoast.pitwall.log import RaceLog
from liftcoast.pitwall.ranking import RankingJob, Rankings, as_called, field_facts

MOST_FACTS = 500_000
_Followed = tuple[list[Situation], Call | None, Present]
_RULING_WITHIN_LAPS = 3


class Race:
    """The same facts always give the same calls. Use it from one thread at a time."""

    def __init__(
        self, bundle: Bundle, cars: Sequence[str] = (), log: RaceLog | None = None
    ) -> None:
        self.bundle, self.log = bundle, log
        self.entries: list[Entry] = log.read_on() if log else []
        """All that was ever told, in order, including what was later undone."""
        self._histories = CarHistory(bundle), CarHistory(bundle)
        self._rankings = Rankings()
        self.feed_is_silent: Callable[[], bool] | None = None
        """Whatever follows a feed for this race sets it."""
        self._take_stock()
        if cars and tuple(cars) != self.facts.team:
            self.tell(checked(Team, {"cars": list(cars)}))

    def _take_stock(self) -> None:
        told = list(in_force(self.entries))
        self.facts = StandingFacts(told)
        self.now_s = _latest_s(told, 0.0)
        """The latest race time that any fact carries."""
        self._count = sum(map(len, self.entries))
        self._cars = {fact.car for fact in self.facts.of(Crossing)}
        self._crossings: tuple[int, Crossings] | None = None
        self._rules: RulesByLap | None = None
        self._followed: dict[str, tuple[int, _Followed]] = {}
        self._advised: dict[str, tuple[_Followed, Advice]] = {}

    @property
    def watching(self) -> bool:
        """Whether another window is writing this race, so that this one can only show it."""
        return self.log is not None and not self.log.writing

    @property
    def rules(self) -> Rules:
        """With every change that has been told."""
        return self._rules_by_lap().after()

    def _rules_by_lap(self) -> RulesByLap:
        if not self._rules or self._rules.revision != self.facts.revision(Change):
            self._rules = RulesByLap(self.bundle, self.facts)
        return self._rules

    @property
    def crossings(self) -> Crossings:
        revision = self.facts.revision(Crossing)
        if not self._crossings or self._crossings[0] != revision:
            self._crossings = revision, Crossings(self.facts.of(Crossing))
        return self._crossings[1]

    def team_car(self, car: str | None) -> str:
        team = self.facts.team
        if car is None and len(team) == 1:
            return team[0]
        if not isinstance(car, str) or car not in team:
            allowed = " or ".join(map(repr, team)) if team[0] else "none, as no car was named"
            raise InputError(f"car is {car!r}; allowed is {allowed}")
        return car

    def laps_done(self, car: str | None = None) -> int:
        return laps_done(self.facts, self.team_car(car), self.crossings)

    def tell(self, *facts: Fact) -> bool:
        """Take these facts as one entry, or refuse them all. False if none of them was news."""
        self._require_writing()
        news = self._admitted(facts)
        if news:
            self._append(news)
        return bool(news)

    def retell(self, *facts: Fact) -> None:
        """As `tell`, for facts that a race has taken before, though its rules may since have changed."""
        self._require_writing()
        if news := self._admitted(facts, taken_before=True):
            self._append(news)

    @contextmanager
    def supposing(self, *facts: Fact) -> Iterator[None]:
        """Let these facts stand for a moment, without storing them."""
        with self.facts.supposing(self._admitted(facts)):
            yield

    def undo(self) -> None:
        """Take back the last entry that the engineer made."""
        self._require_writing()
        if (entry := last_undoable(self.entries)) is not None:
            self._append([Undo(entry=entry)])

    def history(self, car: str | None = None) -> list[Situation]:
        """A car's situation on the grid and after each lap."""
        return list(self._follow(self.team_car(car))[0])

    def advice(self, car: str | None = None) -> Advice:
        """The quickest call as it stands now, whatever the field. Asking for it leaves no trace."""
        car = self.team_car(car)
        advice = self._alone(car)
        for mate in self.facts.team:
            if mate != car and advice.plan.boost_lap and not self.facts.get(Retirement, mate):
                theirs = self._alone(mate)
                lap = min(advice.lap, theirs.lap)
                return sharing_the_charger(self._claim(advice, lap), self._claim(theirs, lap))
        return advice

    def as_called(self, car: str | None = None) -> Advice:
        """As `advice`, but keeping to a call that was issued for position."""
        advice = self.advice(car)
        return as_called(advice, self._for_position(advice))

    def ranking_job(self, car: str | None = None) -> RankingJob | None:
        """The ranking of this car's options against the field; None without a fresh field.

        It is the same job until its facts change. Once it is `done`, `issue` gives its call.
        """
        own = self.advice(car)
        if own.plan.problems or not own.plan.laps or len(self._cars) < 2 or self._is_stale():
            return None
        if (facts := field_facts(self.facts, self.crossings, own, self.now_s)) is None:
            return None
        mates = (self.advice(mate) for mate in self.facts.team if mate != own.car)
        return self._rankings.job((own, *mates), facts)

    def issue(self, car: str | None = None, read_out: bool = False, rank: bool = False) -> Advice:
        """The call as it stands now, which goes into the log as the one that the driver has.

        With a fresh field it is the best ranked option if that is ready, or if `rank` waits for it.
        """
        advice = self.advice(car)
        if job := self.ranking_job(car):
            if rank:
                job.run()
            advice = self._rankings.applied(
                advice, job, self._for_position(advice), self._box_taken(advice)
            )
        if not self.watching and (call := advice.as_issued(read_out)):
            last = self._issued(advice.car).get(call.lap, ())[-1:]
            if [replace(told, car=call.car, told_s=None) for told in last] != [call]:
                self._append([replace(call, told_s=self.now_s or None)])
        return advice

    def catch_up(self) -> bool:
        """Save what is unsaved, or read what another window has written. True if that was news."""
        if self.log is None:
            return False
        if self.log.writing:
            self.log.save()
            return False
        self.log.try_to_write()
        self._take_in(written := self.log.read_on())
        return bool(written) or self.log.writing

    def close(self) -> None:
        if self.log:
            self.log.close()

    def _is_stale(self) -> bool:
        """Whether the field comes from a feed that is silent, or that nobody follows any more."""
        if self.feed_is_silent:
            return self.feed_is_silent()
        return self.facts.get(FollowedFeed) is not None

    def _require_writing(self) -> None:
        if self.watching:
            self.catch_up()
        if self.log and self.log.closed:
            raise InputError(f"{self.log.path} was closed; open it again to add to it")
        if self.log and self.watching:
            raise InputError(
                f"{self.log.path} is open in another window, so this one can only watch"
            )

    def _issued(self, car: str) -> dict[int, tuple[Call, ...]]:
        issued: dict[int, tuple[Call, ...]] = defaultdict(tuple)
        for call in self.facts.of(Call):
            if call.car == car:
                issued[call.lap] += (call,)
        return issued

    def _for_position(self, advice: Advice) -> Call | None:
        """The call that stands for the coming lap under this flag, if the ranking chose it."""
        told = self._issued(advice.car)[advice.lap + 1]
        return next((c for c in told if c.for_position and c.flag == advice.outlook.flag), None)

    def _alone(self, car: str) -> Advice:
        """The quickest call if the team had no other car."""
        followed = self._follow(car)
        if car not in self._advised or self._advised[car][0] is not followed:
            self._advised[car] = followed, advise(self.bundle, *followed, car)
        return self._advised[car][1]

    def _claim(self, advice: Advice, lap: int) -> Claim:
        """`lap` is one that both of the team's cars have completed."""
        issued, team = self._issued(advice.car), self.facts.team
        crossed = [self.crossings.by_car.get(car, {}).get(lap) for car in team]
        index = team.index(advice.car)
        at_s = own.at_s if (own := crossed[index]) and all(crossed) else 0.0
        return Claim(advice, issued[max(issued)][-1] if issued else None, (at_s, index))

    def _box_taken(self, advice: Advice) -> bool:
        """Whether our other car's latest call for the coming lap is to pit."""
        mates = (self._issued(mate) for mate in self.facts.team if mate != advice.car)
        return any(call.boost_kwh for told in mates for call in told[advice.lap + 1][-1:])

    def _follow(self, car: str) -> _Followed:
        if car not in self._followed or self._followed[car][0] != self.facts.version:
            reports, present = timeline(self.facts, car, self.rules, self.crossings, self.now_s)
            history = self._histories[self.facts.team.index(car)]
            followed = *history.follow(reports, self._issued(car)), present
            self._followed[car] = self.facts.version, followed
        return self._followed[car][1]

    def _admitted(self, facts: Sequence[Fact], taken_before: bool = False) -> list[Fact]:
        """Those that are news, each with the time at which it was told."""
        if self._count + len(facts) > MOST_FACTS:
            raise InputError(f"this race has reached its limit of {MOST_FACTS:,} facts")
        if len(self._cars | {f.car for f in facts if isinstance(f, Crossing)}) > MOST_CARS:
            raise InputError(f"this race has reached its limit of {MOST_CARS} cars")
        facts = addressed(facts, self.facts.team)
        with self.facts.supposing(fact for fact in facts if isinstance(fact, Change)):
            rules = self._rules_by_lap()
        now_s, news, subjects = _latest_s(facts, self.now_s) or None, [], set()
        for fact in facts:
            try:
                if not taken_before:
                    require_possible(fact, rules)
            except InputError as error:
                raise InputError(f"{error}{self._hint(fact, facts)}") from error
            if isinstance(fact, Ruling):
                fact = self._with_neutralisations(fact)
            subject = type(fact), fact.subject
            if subject in subjects or self.facts.is_news(fact):
                subjects.add(subject)
                news.append(fact if fact.told_s or not now_s else replace(fact, told_s=now_s))
        return news

    def _hint(self, fact: Fact, told: Sequence[Fact]) -> str:
        """For an impossible energy, the figure that was expected, and what may have been meant."""
        if not isinstance(fact, Energy) or fact.car not in (None, *self.facts.team):
            return ""
        with self.facts.supposing(told):
            doubts = (now.doubts for now in self.history(fact.car) if now.lap == fact.lap)
            return "".join(f". {doubt}" for doubt in next(doubts, ())[:1])

    def _with_neutralisations(self, ruling: Ruling) -> Ruling:
        """A total holds for the neutralisations that had ended, and later ones add to it."""
        if ruling.order is not None or ruling.neutralisations is not None:
            return ruling
        history = self.history(max(self.facts.team, key=self.laps_done))
        outlook = history[-1].outlook()
        ended = len(outlook.expected.ended) - (
            bool(outlook.expected_s) and outlook.flag in NEUTRAL_FLAGS
        )
        # Soon after a restart, the same total is race control's answer to it. Else it is a repeat.
        restarted = len(history[-1 - _RULING_WITHIN_LAPS :][0].neutralisations.ended) < ended
        standing = self.facts.get(Ruling, *ruling.subject)
        if standing and (ruling.source == "feed" or not restarted):
            again = replace(ruling, neutralisations=standing.neutralisations)
            if not self.facts.is_news(again):
                return again
        return replace(ruling, neutralisations=ended)

    def _append(self, facts: Sequence[Fact]) -> None:
        self._take_in([tuple(facts)])
        if self.log:
            self.log.append(tuple(facts))

    def _take_in(self, entries: Sequence[Entry]) -> None:
        self.entries += entries
        facts = [fact for entry in entries for fact in entry]
        if any(isinstance(fact, Undo | Team) for fact in facts):
            self._take_stock()
            return
        for fact in facts:
            self.facts.add(fact)
        self.now_s = _latest_s(facts, self.now_s)
        self._count += len(facts)
        self._cars |= {fact.car for fact in facts if isinstance(fact, Crossing)}


def _latest_s(facts: Iterable[Fact], known_s: float) -> float:
    return max([known_s, *(getattr(fact, "at_s", 0.0) for fact in facts)])
