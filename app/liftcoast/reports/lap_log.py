"""Writes one car's race as a lap log, which replays to the same call."""

import csv
import io
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from liftcoast.errors import InputError
from liftcoast.estimation.lap_report import LapReport
from liftcoast.estimation.situation import Situation
from liftcoast.estimation.timeline import from_the_car_ahead
from liftcoast.facts.decisions import Call
from liftcoast.facts.fact import Fact
from liftcoast.facts.kinds import AS_CALLED, FILE_COLUMNS
from liftcoast.facts.laps import Activation, Boost, Energy
from liftcoast.facts.timing import (
    AirTemperature,
    ClockShown,
    Crossing,
    FlagShown,
    Penalty,
    Retirement,
    Ruling,
)
from liftcoast.feeds.lap_log import LAP_LOG_FORMAT, MOST_LAP_LOG_BYTES
from liftcoast.files import replace_file
from liftcoast.pitwall.race import Race

_OF_A_CARS_LAP: tuple[type[Energy | Activation | Boost | Retirement | Penalty], ...] = (
    Energy,
    Activation,
    Boost,
    Retirement,
    Penalty,
)
_FACTS_A_CELL = 200
"""A spreadsheet's cell holds 32,767 characters."""


def write_lap_log(path: Path, race: Race, car: str | None = None) -> None:
    """The columns hold what was typed. The calls, and all that timing gave, go under `facts`."""
    car = race.team_car(car)
    history = race.history(car)
    rows = [_row(race, car, now) for now in history]
    for lap, fact in _other_facts(race, car, history):
        rows[min(lap, len(rows) - 1)].setdefault("facts", []).append(fact)
    rows[-1] |= from_the_car_ahead(race.facts, history[-1].lap, race.crossings)
    rows[0] |= {"event": race.bundle.address, "bundle": race.bundle.identity}

    used = {"energy_kwh", *(name for row in rows for name in row)}
    known = dict.fromkeys([*LapReport.__struct_fields__, *FILE_COLUMNS, "facts"])
    text = io.StringIO()
    writer = csv.DictWriter(text, [name for name in known if name in used])
    writer.writeheader()
    unreported = {name: AS_CALLED for name in ("attack", "boost_kwh") if name in used}
    for row in chain.from_iterable(map(_in_parts, rows)):
        writer.writerow(unreported | {name: _cell(value) for name, value in row.items()})
    if len(content := text.getvalue().encode()) > MOST_LAP_LOG_BYTES:
        raise InputError(
            f"this race has too many facts for a lap log of {MOST_LAP_LOG_BYTES / 1e6:g} MB; "
            "copy its race log instead"
        )
    replace_file(path, content)


def _in_parts(row: dict[str, Any]) -> list[dict[str, Any]]:
    """The row, repeated if its facts would overfill one cell."""
    facts = row.get("facts", [])
    starts = range(0, len(facts), _FACTS_A_CELL)
    return [row | {"facts": facts[start : start + _FACTS_A_CELL]} for start in starts] or [row]


def _row(race: Race, car: str, now: Situation) -> dict[str, Any]:
    report = now.report
    timed = {
        "lap_time": report.lap_time,
        "leader_clock": report.leader_clock,
        "changes": report.changes,
    }
    row: dict[str, Any] = {name: value for name, value in timed.items() if value}
    for whose in (None, car):
        row |= race.facts.rows(whose).get(now.lap, {})
    if "boost_kwh" in row or row.get("pit") is False:
        row.setdefault("boost_kwh", 0.0)
        del row["pit"]
    if now.report.flag != "green" and not (report.entered or report.stopped_s is not None):
        row["flag"] = report.flag
    if report.crossed_at_s is not None and not report.entered:
        row["entered"] = False
    return {"lap": now.lap, **row, "format": LAP_LOG_FORMAT}


def _other_facts(race: Race, car: str, history: list[Situation]) -> Iterator[tuple[int, Fact]]:
    """Each with the lap in whose row it goes. The car's own lose their number."""
    facts, ends_s = race.facts, [now.clock.now_s + now.clock.gap_s for now in history]
    for ruling in facts.of(Ruling):
        yield bisect_left(ends_s, ruling.told_s) if ruling.told_s else len(history), ruling
    timed: list[FlagShown | ClockShown | AirTemperature] = [
        *facts.of(FlagShown),
        *facts.of(ClockShown),
        *facts.of(AirTemperature),
    ]
    yield from ((bisect_left(ends_s, fact.at_s), fact) for fact in timed)
    for crossing in facts.of(Crossing):
        if crossing.car == car:
            yield crossing.lap, replace(crossing, car=None)
        else:
            yield bisect_left(ends_s, crossing.at_s), crossing
    for fact in (fact for kind in _OF_A_CARS_LAP for fact in facts.of(kind)):
        if fact.car != car:
            yield fact.lap, fact
        elif fact.lap >= len(history) or isinstance(fact, Retirement | Penalty):  # it has no cell
            yield fact.lap, replace(fact, car=None)
    for call in facts.of(Call):
        if call.car == car and call.lap < len(history):
            yield call.lap, replace(call, car=None)


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return msgspec.json.encode(value).decode()
    return int(value) if isinstance(value, bool) else value
