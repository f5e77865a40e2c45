"""RMonitor's lines, which are quoted CSV, as typed records. Times are in milliseconds."""

import csv
import re
from typing import NamedTuple

from liftcoast.errors import InputError
from liftcoast.facts.fact import LONGEST_RACE_S, MOST_TIMED_LAPS
from liftcoast.facts.field import MOST_NAME_CHARACTERS
from liftcoast.feeds.live.adapter import printable
from liftcoast.feeds.live.scoreboard import car_number
from liftcoast.feeds.values import parse_seconds

_NO_TIME = ("00:00:00.000", "00:59:59.999")
_READ_COMMANDS = ("$F", "$A", "$COMP", "$B", "$I", "$G", "$J", "$COR")


class Heartbeat(NamedTuple):
    laps_to_go: int
    remaining_s: float
    time_of_day_s: float
    race_s: float
    flag: str
    """Empty between runs."""


class Competitor(NamedTuple):
    registration: str
    car: str
    name: str


class RunRecord(NamedTuple):
    number: str
    name: str


class Clear(NamedTuple):
    """The scoreboard is wiped: before another run, or before a refresh of this one."""


class ResultRecord(NamedTuple):
    registration: str
    position: int | None
    """None where it corrects a crossing's time."""
    laps: int
    total_ms: int


class Passing(NamedTuple):
    registration: str
    lap_ms: int
    total_ms: int


Record = Heartbeat | Competitor | RunRecord | Clear | ResultRecord | Passing


def parse_record(line: bytes) -> Record | None:
    """None for a record that says nothing about a race, such as a best lap or a class."""
    try:
        cells = [cell.strip() for cell in next(csv.reader([line.decode(errors="replace")]))]
    except csv.Error as error:
        raise InputError(f"a line is not CSV: {error}") from error
    match cells:
        case ["$F", laps, remaining, time_of_day, race, flag, *_]:
            to_go_s, day_s, race_s = (_ms(text) / 1000 for text in (remaining, time_of_day, race))
            return Heartbeat(_count(laps, 99_999), to_go_s, day_s, race_s, printable(flag, 40))
        case ["$A" | "$COMP", registration, number, _, first, last, *_]:
            name = printable(f"{first} {last}", MOST_NAME_CHARACTERS)
            return Competitor(car_number(registration), car_number(number or registration), name)
        case ["$B", number, name, *_]:
            return RunRecord(str(_count(number, 99_999)), printable(name, MOST_NAME_CHARACTERS))
        case ["$I", *_]:
            return Clear()
        case ["$G", position, registration, laps, total, *_]:
            done = _count(laps, MOST_TIMED_LAPS)
            total_ms = 0 if not done and total in _NO_TIME else _ms(total)
            return ResultRecord(car_number(registration), _count(position, 9999), done, total_ms)
        case ["$COR", registration, _, laps, total, *_]:
            return ResultRecord(
                car_number(registration), None, _count(laps, MOST_TIMED_LAPS), _ms(total)
            )
        case ["$J", registration, lap_time, total, *_]:
            return Passing(car_number(registration), _ms(lap_time), _ms(total))
        case [command, *_] if command not in _READ_COMMANDS and re.fullmatch(r"\$[A-Z]+", command):
            return None
    raise InputError(f"{line[:40]!r} is not an RMonitor record")


def _count(text: str, most: int) -> int:
    if not 0 <= (count := int(text[:20] or 0)) <= most:
        raise InputError(f"a count is {count}; allowed is 0 to {most}")
    return count


def _ms(text: str) -> int:
    if text.count(":") != 2 or (seconds := parse_seconds(text, "a time")) > LONGEST_RACE_S:
        raise InputError(f"a time is {text[:20]!r}; allowed is HH:MM:SS, within a day")
    return round(1000 * seconds)
