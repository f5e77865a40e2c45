"""The timekeeper's files: Al Kamel lap analyses and weather reports."""

from pathlib import Path
from typing import NamedTuple

from liftcoast.errors import InputError, require_between, require_count
from liftcoast.feeds.table import Layout, read_table
from liftcoast.feeds.values import parse_count, parse_number, parse_seconds, parse_yes_no

_LAPS = Layout(
    "lap analysis",
    dict.fromkeys(
        (
            "number",
            "lap_number",
            "lap_time",
            "elapsed",
            "crossing_finish_line_in_pit",
            "attack_mode",
        ),
        (),
    ),
    required=[("number",), ("lap_number",), ("lap_time",), ("elapsed",)],
    most_rows=20_000,
    most_bytes=8_000_000,
)
_WEATHER = Layout(
    "weather report", {"air_temp": ()}, [("air_temp",)], most_rows=20_000, most_bytes=4_000_000
)


class TimedLap(NamedTuple):
    lap: int
    lap_time_s: float | None
    elapsed_s: float | None
    ends_in_pit: bool
    in_attack: bool | None
    """None where the file does not record attack mode."""


class Timing(NamedTuple):
    path: Path
    cars: dict[int, dict[int, TimedLap]]

    def laps_of(self, car: str | None) -> dict[int, TimedLap]:
        """One car's laps by number; with no car named, those of the first to the greatest distance."""
        if car is None:
            return max(
                self.cars.values(),
                key=lambda laps: (max(laps), -(laps[max(laps)].elapsed_s or 1e9)),
            )
        if (number := _car_number(car)) not in self.cars:
            raise InputError(
                f"car {car!r} is not in {self.path}; allowed is one of {', '.join(map(str, self.cars))}"
            )
        return self.cars[number]

    def leader_clock_s(self, lap: int) -> float | None:
        times_s = (laps[lap].elapsed_s for laps in self.cars.values() if lap in laps)
        return min(filter(None, times_s), default=None)


def _car_number(text: str, name: str = "car") -> int:
    return parse_count(text.strip().removeprefix("#"), name)


def read_timing(path: Path) -> Timing:
    cars: dict[int, dict[int, TimedLap]] = {}
    for row in read_table(path, _LAPS):
        with row.located():
            lap = TimedLap(
                row.need("lap_number", parse_count),
                row.get("lap_time", parse_seconds),
                row.get("elapsed", parse_seconds),
                bool(row.cells.get("crossing_finish_line_in_pit")),
                row.get("attack_mode", parse_yes_no),
            )
            require_count("lap_number", lap.lap, 0, 999)
            require_between("lap_time", lap.lap_time_s or 0, 0, 86_400, "s")
            car = row.need("number", _car_number)
            if cars.setdefault(car, {}).setdefault(lap.lap, lap) != lap:
                raise InputError(
                    f"car {car} has two different laps numbered {lap.lap}; keep one session a file"
                )
    if not cars:
        raise InputError(f"{path} has no laps")
    return Timing(path, cars)


def read_air_temperatures_c(path: Path) -> list[float]:
    readings_c = []
    for row in read_table(path, _WEATHER):
        with row.located():
            if (reading_c := row.get("air_temp", parse_number, "°C")) is not None:
                require_between("air_temp", reading_c, -10, 55, "°C")
                readings_c.append(reading_c)
    if not readings_c:
        raise InputError(f"{path} has no air temperatures")
    return readings_c
