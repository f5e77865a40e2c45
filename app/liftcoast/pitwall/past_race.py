"""A past race as steps of facts, read from a lap log or a race log, with the timekeeper's if given."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from liftcoast.bundle.bundle import Bundle, bundle_as_raced
from liftcoast.errors import InputError
from liftcoast.facts.decisions import Call, Team
from liftcoast.facts.entries import Entry, entries_in_force
from liftcoast.facts.fact import Fact
from liftcoast.facts.kinds import grid_facts
from liftcoast.facts.laps import LapDone
from liftcoast.facts.standing import StandingFacts
from liftcoast.facts.timing import Crossing
from liftcoast.feeds.lap_log import LAP_LOG_FORMAT, LoggedLap, read_lap_log
from liftcoast.feeds.timing import Timing
from liftcoast.feeds.values import parse_car
from liftcoast.pitwall.log import RaceLog, is_race_log


class PastRace(NamedTuple):
    """A race as a series of steps. After each step that names a lap, there was a call."""

    bundle: Bundle
    steps: list[LoggedLap]
    cars: tuple[str, ...] = ()
    """The team's. The steps are those of the first."""
    from_race_log: bool = False
    """Whether it is a race log or the export of one, and so holds the calls that were issued."""
    warnings: tuple[str, ...] = ()

    def entries_until(self, calls: int) -> list[Entry]:
        """What was told before this many calls had followed the grid's."""
        grid = sum(not step.lap for step in self.steps)
        return [tuple(step.facts) for step in self.steps[: grid + calls]]

    def with_grid(self, changes: Mapping[str, Any], **readings: float | None) -> "PastRace":
        """With these settings and readings in place of the grid's own."""
        facts = [replace(f, source="official") for f in grid_facts(self.cars, changes, **readings)]
        first = next((n for n, step in enumerate(self.steps) if step.lap), len(self.steps))
        return self._replace(steps=[*self.steps[:first], LoggedLap(0, facts), *self.steps[first:]])

    def with_timing(self, timing: Timing, car: str | None) -> "PastRace":
        """With every car's crossings, each told before the first lap of ours that ended after it."""
        own = timing.laps_of(car) if car else {}
        number = parse_car(car) if car else None
        waiting = deque(timing.crossings())
        steps = []
        for lap, facts in self.steps:
            until_s = (own[lap].elapsed_s if lap in own else timing.leader_clock_s(lap)) or 0.0
            crossed: list[Fact] = []
            while lap and waiting and waiting[0].at_s <= until_s:
                crossing = waiting.popleft()
                ours = crossing.car == number and not self.cars
                crossed.append(replace(crossing, car=None) if ours else crossing)
            steps.append(LoggedLap(lap, [*crossed, *facts]))
        return self._replace(steps=steps, warnings=(*self.warnings, *timing.warnings))


def read_past_race(
    path: Path, event: str | None = None, default_event: str | None = None, car: str | None = None
) -> PastRace:
    """On the bundle that it was raced on, unless `event` names another."""
    if is_race_log(path):
        return _from_race_log(path, event, car)
    log = read_lap_log(path)
    if not (chosen := event or log.event or default_event):
        raise InputError(f"{path} does not name its event; give one with --event")
    as_raced = log.format and chosen == log.event
    bundle = bundle_as_raced(chosen, log.bundle_identity) if as_raced else Bundle(chosen)
    warnings = log.warnings
    if as_raced and log.bundle_identity not in (None, bundle.identity):
        warnings += (f"{path} was raced on bundle {log.bundle_identity}, which has changed since",)
    return PastRace(bundle, log.laps, (), log.format == LAP_LOG_FORMAT, warnings)


def _from_race_log(path: Path, event: str | None, car: str | None) -> PastRace:
    log = RaceLog.open(path, write=False, event=event)
    told = [fact for entry in entries_in_force(log.read_on()) for fact in entry]
    log.close()
    named = cars = next((fact.cars for fact in reversed(told) if isinstance(fact, Team)), ())
    if car and parse_car(car) in cars:
        cars = tuple(sorted(cars, key=lambda number: number != parse_car(car)))
    told = [fact for fact in told if not isinstance(fact, Team)]
    if cars[1:]:  # a fact from before the cars were named is about the first
        told = list(map(StandingFacts([Team(cars=named)]).with_car, told))
    bundle = Bundle(event) if event and not log.bundle.goes_by(event) else log.bundle
    steps = list(_laps_as_called(told, cars[0] if cars else None))
    return PastRace(bundle, steps, cars, True, tuple(filter(None, [log.notice])))


def _laps_as_called(told: Sequence[Fact], car: str | None) -> Iterator[LoggedLap]:
    """Each lap's facts up to its last call. What was told after that call belongs to the next."""
    lap, start, called = 0, 0, None
    for index, fact in enumerate(told):
        if isinstance(fact, Call) and fact.car in (None, car):
            called = index + 1
        elif isinstance(fact, LapDone | Crossing) and fact.car in (None, car) and fact.lap > lap:
            end = called or index
            yield LoggedLap(lap, list(told[start:end]))
            lap, start, called = fact.lap, end, None
    yield LoggedLap(lap, list(told[start:]))
