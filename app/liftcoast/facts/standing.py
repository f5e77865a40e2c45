"""Which facts stand: for each thing, the latest from the source that ranks highest."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import TypeVar, cast

from msgspec.structs import replace

from liftcoast.facts.decisions import Team
from liftcoast.facts.fact import SOURCE_RANKS, CarFact, Fact
from liftcoast.facts.laps import CarLapFact

F = TypeVar("F", bound=Fact)

UNNAMED_CAR = ""
"""The team's car, while nobody has said what its number is."""


class StandingFacts:
    """The order in which different things were told leaves no trace in it."""

    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        facts = list(facts)
        teams = [fact.cars for fact in facts if isinstance(fact, Team)]
        self.team: tuple[str, ...] = teams[-1] if teams else (UNNAMED_CAR,)
        self._by_rank: dict[tuple[type[Fact], Hashable], dict[int, Fact]] = defaultdict(dict)
        self._standing: dict[type[Fact], dict[Hashable, Fact]] = defaultdict(dict)
        self._revisions: dict[type[Fact], int] = defaultdict(int)
        for fact in facts:
            self.add(fact)

    def with_car(self, fact: Fact) -> Fact:
        """The fact with the team's first car filled in, if it concerns a car and names none."""
        unnamed = isinstance(fact, CarFact | CarLapFact) and fact.car is None
        return replace(fact, car=self.team[0]) if unnamed else fact

    def is_news(self, fact: Fact) -> bool:
        """False if its source has said just this already."""
        fact = self.with_car(fact)
        by_rank = self._by_rank.get((type(fact), fact.subject), {})
        if fact.blank:
            return any(_cleared_by(earlier, fact) for earlier in by_rank.values())
        earlier = by_rank.get(SOURCE_RANKS[fact.source])
        return earlier is None or replace(earlier, told_s=fact.told_s) != fact

    def add(self, fact: Fact) -> None:
        fact = self.with_car(fact)
        kind, subject, rank = type(fact), fact.subject, SOURCE_RANKS[fact.source]
        by_rank, standing = self._by_rank[kind, subject], self._standing[kind]
        if fact.blank:
            # Emptying a box also clears what a file gave, but it leaves the feed to speak.
            for said in [r for r, earlier in by_rank.items() if _cleared_by(earlier, fact)]:
                del by_rank[said]
        else:
            by_rank[rank] = fact
        standing.pop(subject, None)
        if by_rank:
            standing[subject] = by_rank[max(by_rank)]
        self._revisions[kind] += 1

    def of(self, kind: type[F]) -> Collection[F]:
        """The facts of one kind that stand, with the most recently told last."""
        return cast(Collection[F], self._standing[kind].values())

    def get(self, kind: type[F], *subject: Hashable) -> F | None:
        return cast(F | None, self._standing[kind].get(subject))

    def revision(self, *kinds: type[Fact]) -> int:
        """A number that grows whenever a fact of one of these kinds is added."""
        return sum(self._revisions[kind] for kind in kinds)


def _cleared_by(earlier: Fact, blank: Fact) -> bool:
    return earlier.source == blank.source or (earlier.source, blank.source) == ("file", "typed")
