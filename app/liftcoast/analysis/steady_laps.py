"""Picks the laps of a session that show a car's pace: its race runs, or else its qualifying laps."""

from statistics import median, median_low
from typing import NamedTuple

from liftcoast.errors import InputError
from liftcoast.feeds.timing import TimedLap, Timing, driven_s
from liftcoast.feeds.values import parse_car

LONG_RUN_LAPS = 6
"""So many laps in runs are race pace, however quick or slow they are."""
_RUN_LAPS = 3
_SAME_RUN_WITHIN, _GREEN_WITHIN = 1.035, 1.07
_COOLING_DOWN_FROM = 1.15
"""Times the car's best lap."""
_STEADY_WITHIN = 0.02
_TIMING_ERROR_S = 1.5


class CarPace(NamedTuple):
    """A car's steady laps."""

    car: str
    laps_s: dict[int, float]
    run_laps: int
    """How many laps it ran three in a row at that pace, which a car in qualifying seldom does."""


def car_pace(timing: Timing, car: str) -> CarPace:
    if not (pace := _pace(parse_car(car), timing.laps_of(car))):
        raise InputError(f"{timing.path} has no flying lap for car {car}")
    return pace


def field_pace(timing: Timing) -> CarPace:
    """The middle car of those that made a race run; with none, as in qualifying, the quickest."""
    paces = [pace for car, laps in timing.cars.items() if (pace := _pace(car, laps))]
    if not paces:
        raise InputError(f"{timing.path} has no flying lap")
    paces.sort(key=lambda pace: median(pace.laps_s.values()))
    runs = [pace for pace in paces if pace.run_laps]
    return runs[(len(runs) - 1) // 2] if runs else paces[0]


def _pace(car: str, laps: dict[int, TimedLap]) -> CarPace | None:
    flying_s = _flying_laps_s(laps)
    plain_s = {number: s for number, s in flying_s.items() if not laps[number].in_attack}
    if not plain_s:
        return None

    def near(usual_s: float) -> dict[int, float]:
        return {number: s for number, s in plain_s.items() if abs(s / usual_s - 1) < _STEADY_WITHIN}

    best_s = min(plain_s.values())
    if run_s := [plain_s[number] for number in _race_run_laps(flying_s) if number in plain_s]:
        usual_s = median_low(run_s)
        if len(run_s) >= LONG_RUN_LAPS or usual_s < _COOLING_DOWN_FROM * best_s:
            return CarPace(car, near(usual_s), len(run_s))
    return CarPace(car, near(best_s), run_laps=0)


def _flying_laps_s(laps: dict[int, TimedLap]) -> dict[int, float]:
    """The laps without the first, in and out laps, and those whose time the crossings belie."""
    return {
        number: lap.lap_time_s
        for number, lap in laps.items()
        if lap.lap_time_s
        and number - 1 in laps
        and not (lap.ends_in_pit or laps[number - 1].ends_in_pit)
        and driven_s(laps, number) - lap.lap_time_s < _TIMING_ERROR_S
    }


def _race_run_laps(flying_s: dict[int, float]) -> set[int]:
    """The laps that were run three in a row at a like pace, other than behind a safety car."""
    runs = {}
    for first in flying_s:
        run = range(first, first + _RUN_LAPS)
        times_s = [flying_s.get(number, 0.0) for number in run]
        if max(times_s) < _SAME_RUN_WITHIN * min(times_s):
            runs[run] = median(times_s)
    slowest_s = _GREEN_WITHIN * min(runs.values(), default=0)
    return {number for run, run_s in runs.items() if run_s < slowest_s for number in run}
