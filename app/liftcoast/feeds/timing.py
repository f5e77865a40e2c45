"""Reads the timekeeper's files: Al Kamel lap analyses and weather reports."""

from collections import defaultdict
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from liftcoast.errors import InputError, require_between, require_count
from liftcoast.facts.timing import Crossing
from liftcoast.feeds.table import Layout, read_table
from liftcoast.feeds.values import parse_car, parse_count, parse_number, parse_seconds, parse_yes_no

_REQUIRED = ("number", "lap_number", "lap_time", "elapsed")
_LAPS = Layout(
    "lap analysis",
    dict.fromkeys((*_REQUIRED, "crossing_finish_line_in_pit", "attack_mode"), ()),
    required=[(name,) for name in _REQUIRED],
    most_rows=20_000,
    most_bytes=8_000_000,
    passed_over=(
        *(f"s{n}{part}" for n in "123" for part in ("", "_improvement", "_large", "_seconds")),
        *("driver_number", "driver_name", "class", "group", "team", "manufacturer", "hour"),
        *("lap_improvement", "kph", "top_speed", "pit_time", "power", "fanboost", "flag_at_fl"),
    ),
)
_WEATHER = Layout(
    "weather report",
    {"air_temp": ()},
    required=[("air_temp",)],
    most_rows=20_000,
    most_bytes=4_000_000,
    passed_over=(
        *("time_utc_seconds", "time_utc_str", "track_temp", "humidity", "pressure"),
        *("wind_speed", "wind_direction", "rain"),
    ),
)

_IMPOSSIBLE_SHARE, _DOUBTFUL_SHARE = 0.5, 0.9
"""Of the session's quick lap. In 28 real sessions no flying lap was under 0.96 of it."""
_ONE_LAP_WITHIN = 1.15
_AGREEING_WITHIN = 1.03


class TimedLap(NamedTuple):
    """One car's lap, as the timekeeper saw it."""

    lap: int
    lap_time_s: float | None
    elapsed_s: float | None
    ends_in_pit: bool
    in_attack: bool | None
    """None where the file does not record attack mode."""


class Timing(NamedTuple):
    """A lap analysis: every car's laps of one session, by car number and lap number."""

    path: Path
    cars: dict[str, dict[int, TimedLap]]
    warnings: tuple[str, ...] = ()
    """The columns that were not read, and the false crossings that were taken out."""

    def laps_of(self, car: str) -> dict[int, TimedLap]:
        if (number := parse_car(car)) not in self.cars:
            raise InputError(
                f"car {car!r} is not in {self.path}; allowed is one of {', '.join(self.cars)}"
            )
        return self.cars[number]

    def leader_clock_s(self, lap: int) -> float | None:
        """The race time at which the first car completed this lap."""
        times_s = (laps[lap].elapsed_s for laps in self.cars.values() if lap in laps)
        return min(filter(None, times_s), default=None)

    def crossings(self) -> list[Crossing]:
        """Every lap that has a race time as a fact, in the order in which they were completed."""
        found = (
            Crossing(
                car=car,
                lap=lap.lap,
                at_s=lap.elapsed_s,
                attack=lap.in_attack,
                pit=lap.ends_in_pit,
                source="file",
            )
            for car, laps in self.cars.items()
            for lap in laps.values()
            if lap.lap and lap.elapsed_s
        )
        return sorted(found, key=lambda crossing: (crossing.at_s, crossing.car))

    @property
    def quick_lap_s(self) -> float | None:
        """The quickest time that several laps agree on, which a few false laps cannot move."""
        times_s = sorted(
            lap.lap_time_s
            for laps in self.cars.values()
            for lap in laps.values()
            if lap.lap and lap.lap_time_s
        )
        pairs = zip(times_s, times_s[max(2, len(times_s) // 50) :], strict=False)
        return next((quick for quick, later in pairs if later < _AGREEING_WITHIN * quick), None)


class Weather(NamedTuple):
    """A weather report's readings."""

    air_c: list[float]
    warnings: tuple[str, ...] = ()


def read_timing(path: Path) -> Timing:
    table = read_table(path, _LAPS)
    laps = map(
        TimedLap,
        table.need("lap_number", _parse_lap_number),
        table.get("lap_time", _parse_duration),
        table.get("elapsed", _parse_duration),
        map(bool, table.get("crossing_finish_line_in_pit", _parse_pit_mark)),
        table.get("attack_mode", parse_yes_no),
    )
    cars: dict[str, dict[int, TimedLap]] = defaultdict(dict)
    for index, (car, lap) in enumerate(zip(table.need("number", parse_car), laps, strict=True)):
        if cars[car].setdefault(lap.lap, lap) != lap:
            with table.row(index).located():
                raise InputError(
                    f"car {car} has two different laps numbered {lap.lap}; keep one session a file"
                )
    if not cars:
        raise InputError(f"{path} has no laps")
    return _without_false_crossings(Timing(path, dict(cars), table.warnings))


def read_weather(path: Path) -> Weather:
    table = read_table(path, _WEATHER)
    air_c = [c for c in table.get("air_temp", _parse_air_c) if c is not None]
    if not air_c:
        raise InputError(f"{path} has no air temperatures")
    return Weather(air_c, table.warnings)


def _parse_lap_number(text: str, name: str) -> int:
    require_count(name, lap := parse_count(text, name), 0, 999)
    return lap


def _parse_duration(text: str, name: str) -> float:
    require_between(name, seconds := parse_seconds(text, name), 0, 86_400, "s")
    return seconds


def _parse_pit_mark(text: str, name: str) -> bool:
    return text.upper() in ("B", "P", "PIT") or parse_yes_no(text, name)


def _parse_air_c(text: str, name: str) -> float:
    require_between(name, air_c := parse_number(text, name, "°C"), -10, 55, "°C")
    return air_c


def _without_false_crossings(timing: Timing) -> Timing:
    """A transponder that is seen twice on one lap splits it in two, and gains its car a lap."""
    if (quick_s := timing.quick_lap_s) is None:
        return timing
    cars, warnings = dict(timing.cars), list(timing.warnings)
    for car, laps in timing.cars.items():
        doubtful_s = _DOUBTFUL_SHARE * quick_s
        short = [n for n, lap in laps.items() if n and 0 < (lap.lap_time_s or 0) < doubtful_s]
        removed = 0
        for number in sorted(short):
            if false := _false_crossing(timing, cars[car], number - removed, quick_s):
                cars[car] = _joined(cars[car], false)
                warnings.append(
                    f"{timing.path}: car {car} cannot have completed lap {false + removed} so soon; "
                    "that crossing was left out"
                )
                removed += 1
    return Timing(timing.path, cars, tuple(warnings))


def _false_crossing(
    timing: Timing, laps: dict[int, TimedLap], number: int, quick_s: float
) -> int | None:
    """The lap that a false crossing ends, if one made lap `number` short: that or the one before."""
    lap_s = driven_s(laps, number)
    if not 0 < lap_s < _DOUBTFUL_SHARE * quick_s:
        return None
    over_usual = {}
    for first in (number, number - 1):
        if first and driven_s(laps, first) and driven_s(laps, first + 1):
            field_s = [s for others in timing.cars.values() if (s := driven_s(others, first))]
            usual_s = max(quick_s, median_high(field_s or [0]))
            over_usual[first] = (driven_s(laps, first) + driven_s(laps, first + 1)) / usual_s
    if fitting := [first for first, ratio in over_usual.items() if ratio < _ONE_LAP_WITHIN]:
        return min(fitting, key=lambda first: abs(over_usual[first] - 1))
    return number if lap_s < _IMPOSSIBLE_SHARE * quick_s else None


def driven_s(laps: dict[int, TimedLap], number: int) -> float:
    """A lap's stated time, or the time between its crossings if that is longer; 0 if unknown."""
    if (lap := laps.get(number)) is None:
        return 0.0
    began_s = laps[number - 1].elapsed_s if number - 1 in laps else None
    return max(lap.lap_time_s or 0, lap.elapsed_s - began_s if lap.elapsed_s and began_s else 0)


def _joined(laps: dict[int, TimedLap], false: int) -> dict[int, TimedLap]:
    """The laps with lap `false` made part of the next one, and the later ones numbered down."""
    kept = {number: lap for number, lap in laps.items() if number < false}
    kept |= {n - 1: lap._replace(lap=n - 1) for n, lap in laps.items() if n > false}
    if false in kept:
        lap_s = round(driven_s(laps, false) + driven_s(laps, false + 1), 3)
        kept[false] = kept[false]._replace(lap_time_s=lap_s)
    return kept
