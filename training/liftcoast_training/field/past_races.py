"""Whole real races, read from lap analyses, and the moments at which they are cut for scoring."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array
from liftcoast.errors import InputError
from liftcoast.estimation.lap_chart import LapChart
from liftcoast.estimation.stop_laps import read_stops
from liftcoast.event.schema import read_text
from liftcoast.facts.timing import Crossing
from liftcoast.feeds.timing import read_timing

_PLAIN_HEADER = "car,lap,"
_LEAST_LAPS, _LEAST_CARS = 10, 5


class TimedRace(NamedTuple):
    name: str
    chart: LapChart

    @property
    def stops(self) -> int:
        """1 if most cars made a stop."""
        return int((read_stops(self.chart, self.chart.lap, owed=True).lap > 0).mean() > 0.5)


class Cut(NamedTuple):
    """A race as it stood at one moment, and how it ended for the cars seen by then."""

    race: TimedRace
    chart: LapChart
    finish: Array
    scored: Array
    """The cars on the lead lap."""

    @property
    def stage(self) -> float:
        return self.chart.lap / self.race.chart.lap


def read_races(paths: Iterable[Path]) -> list[TimedRace]:
    """A folder stands for the CSV files in it."""
    found = (sorted(path.glob("*.[cC][sS][vV]")) if path.is_dir() else [path] for path in paths)
    races = [read_race(file) for files in found for file in files]
    if not races:
        raise InputError("there is no CSV file in that folder")
    return races


def read_race(path: Path) -> TimedRace:
    """An Al Kamel lap analysis, or a plain table that begins `car,lap` and has `elapsed` seconds."""
    text = read_text(path, 8_000_000, "replace")
    if text.startswith(_PLAIN_HEADER):
        try:
            crossings = [
                Crossing(car=row["car"], lap=int(row["lap"]), at_s=float(row["elapsed"]))
                for row in csv.DictReader(text.splitlines())
            ]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} needs a car, a lap and elapsed seconds in each row"
            ) from error
        name = f"{path.parent.name}/{path.stem}"
    else:
        crossings, name = read_timing(path).crossings(), path.stem
    chart = LapChart.of(crossings)
    if chart.lap < _LEAST_LAPS or len(chart.cars) < _LEAST_CARS:
        raise InputError(
            f"{path} is too small; allowed is a race of {_LEAST_LAPS} laps and {_LEAST_CARS} cars or more"
        )
    return TimedRace(name, chart)


class SeenAttack(NamedTuple):
    """One pass through the attack zone, as the cars' positions show it."""

    car: str
    lap: int
    duration_s: float
    """0 if unknown."""
    loss_s: float
    before: int
    after: int
    """Its place on the road."""
    green: bool


def read_attacks(path: Path, race: TimedRace) -> list[SeenAttack]:
    try:
        attacks = [
            SeenAttack(
                row["car"],
                int(row["lap"]),
                float(row["duration_s"] or 0),
                float(row["loss_s"]),
                int(row["pos_before"]),
                int(row["pos_after"]),
                row["green"] == "True",
            )
            for row in csv.DictReader(read_text(path).splitlines())
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} needs car, lap, duration_s, loss_s, pos_before, pos_after and green in each row"
        ) from error
    for attack in attacks:
        if attack.car not in race.chart.cars or not 1 < attack.lap <= race.chart.lap:
            raise InputError(
                f"{path}: {race.name} has no flying lap {attack.lap} of car {attack.car}"
            )
    return attacks


def with_attacks(race: TimedRace, attacks: Iterable[SeenAttack]) -> TimedRace:
    """With attack mode marked, for timing that does not show it."""
    chart, marked = race.chart, race.chart.attack.copy()
    for attack in attacks:
        laps = 1 + round(attack.duration_s / chart.racing_lap_s)
        marked[attack.lap : attack.lap + laps, chart.cars.index(attack.car)] = True
    return race._replace(chart=replace(chart, attack=marked))


def tenths(race: TimedRace) -> Iterator[Cut]:
    """Just before the leader ends the lap that follows each tenth of the distance."""
    for tenth in range(1, 10):
        lap = round(race.chart.lap * tenth / 10) + 1
        yield cut(race, float(np.nanmin(race.chart.at_s[lap])))


def any_moments(race: TimedRace, count: int, seed: int = 0) -> Iterator[Cut]:
    """At random moments, spread over the race. Every car is scored, on the lead lap or not."""
    leader_s = np.fmin.reduce(race.chart.at_s, axis=1)
    shares = (
        np.arange(count) + np.random.default_rng((seed, int(leader_s[-1]))).random(count)
    ) / count
    for lap in 2 + shares * (race.chart.lap - 2):
        moment = cut(race, float(np.interp(lap, np.arange(len(leader_s)), leader_s)))
        yield moment._replace(scored=np.ones_like(moment.scored))


def cut(race: TimedRace, time_s: float) -> Cut:
    chart = race.chart.before(time_s)
    position = race.chart.position[[race.chart.cars.index(car) for car in chart.cars]]
    return Cut(race, chart, position.argsort().argsort() + 1, chart.done == chart.lap)
