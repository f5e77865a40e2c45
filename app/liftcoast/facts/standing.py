"""Which facts stand: for each thing, the latest from the source that ranks highest."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from liftcoast.facts.decisions import Team
from liftcoast.facts.fact import SOURCE_RANKS, CarFact, Fact
from liftcoast.facts.laps import CarLapFact, LapFact

F = TypeVar("F", bound=Fact)

UNNAMED_CAR = ""
"""The team's car, while nobody has said what its number is."""


class StandingFacts:
    """The order in which different things were told leaves no trace in it."""

    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        facts = list(facts)
        teams = [fact.cars for fact in facts if isinstance(fact, Team)]
        self.team: tuple[str, ...] = teams[-1] if teams else (UNNAMED_CAR,)
        self._by_rank: dict[tuple[type[Fact], Hashable], dict[int, Fact]] = {}
        self._standing: dict[type[Fact], dict[Hashable, Fact]] = defaultdict(dict)
        self._revisions: dict[type[Fact], int] = defaultdict(int)
        self.version = 0
        """It grows whenever any fact is added."""
        self._rows: dict[str | None, dict[int, dict[str, Any]]] = defaultdict(dict)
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
            return any(_clears(fact, earlier) for earlier in by_rank.values())
        earlier = by_rank.get(SOURCE_RANKS[fact.source])
        return earlier is None or replace(earlier, told_s=fact.told_s) != fact

    def add(self, fact: Fact) -> None:
        fact = self.with_car(fact)
        said = self._by_rank.get((type(fact), fact.subject), {})
        if fact.blank:
            said = {rank: earlier for rank, earlier in said.items() if not _clears(fact, earlier)}
        else:
            said = said | {SOURCE_RANKS[fact.source]: fact}
        self._settle(fact, said)

    @contextmanager
    def supposing(self, facts: Iterable[Fact]) -> Iterator[None]:
        """Let these facts stand for a moment, to see what would follow from them."""
        earlier = []
        try:
            for fact in map(self.with_car, facts):
                earlier.append((fact, self._by_rank.get((type(fact), fact.subject), {})))
                self.add(fact)
            yield
        finally:
            for fact, said in reversed(earlier):
                self._settle(fact, said)

    def _settle(self, fact: Fact, said: dict[int, Fact]) -> None:
        """`said` is now what each rank of source says about the subject of `fact`."""
        kind, subject = type(fact), fact.subject
        self._by_rank[kind, subject], standing = said, self._standing[kind]
        replaced = standing.pop(subject, None)
        if said:
            standing[subject] = said[max(said)]
        self._revisions[kind] += 1
        self.version += 1
        if isinstance(fact, LapFact):
            row = self._rows[getattr(fact, "car", None)].setdefault(fact.lap, {})
            for column in getattr(replaced, "columns", ()):
                del row[column]
            row.update(getattr(standing.get(subject), "columns", {}))

    def rows(self, car: str | None) -> Mapping[int, Mapping[str, Any]]:
        """The lap log's cells by lap: one car's own or, for None, those that all cars share."""
        return self._rows[car]

    def of(self, kind: type[F]) -> Collection[F]:
        """The facts of one kind that stand, with the most recently told last."""
        return cast(Collection[F], self._standing[kind].values())

    def get(self, kind: type[F], *subject: Hashable) -> F | None:
        return cast(F | None, self._standing[kind].get(subject))

    def revision(self, *kinds: type[Fact]) -> int:
        """A number that grows whenever a fact of one of these kinds is added."""
        return sum(self._revisions[kind] for kind in kinds)


def _clears(blank: Fact, earlier: Fact) -> bool:
    """Emptying a box also clears what a file gave, but it leaves the feed to speak."""
    return earlier.source == blank.source or (earlier.source, blank.source) == ("file", "typed")
