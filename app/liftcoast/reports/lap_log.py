"""Writes one car's race as a lap log, which replays to the same call."""

import csv
import io
from bisect import bisect_left
from pathlib import Path
from typing import Any

import msgspec

from liftcoast.estimation.lap_report import LapReport
from liftcoast.estimation.situation import Situation
from liftcoast.facts.decisions import Call
from liftcoast.facts.fact import Fact
from liftcoast.facts.kinds import AS_CALLED, FILE_COLUMNS
from liftcoast.facts.timing import AirTemperature, ClockShown, Crossing, FlagShown, Ruling
from liftcoast.feeds.lap_log import LAP_LOG_FORMAT
from liftcoast.files import replace_file
from liftcoast.pitwall.race import Race


def write_lap_log(path: Path, race: Race, car: str | None = None) -> None:
    """The columns hold what was typed. The calls, and all that timing gave, go under `facts`."""
    car = race.team_car(car)
    history = race.history(car)
    rows = [_row(race, car, now) for now in history]
    for lap, fact in _other_facts(race, car, history):
        rows[min(lap, len(rows) - 1)].setdefault("facts", []).append(fact)
    rows[0] |= {"event": race.bundle.address, "bundle": race.bundle.identity}

    used = {"energy_kwh", *(name for row in rows for name in row)}
    known = (*LapReport.__struct_fields__, *FILE_COLUMNS, "facts")
    text = io.StringIO()
    writer = csv.DictWriter(text, [name for name in known if name in used])
    writer.writeheader()
    unreported = {name: AS_CALLED for name in ("attack", "boost_kwh") if name in used}
    writer.writerows(
        unreported | {name: _cell(value) for name, value in row.items()} for row in rows
    )
    replace_file(path, text.getvalue().encode())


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
    return {"lap": now.lap, **row, "format": LAP_LOG_FORMAT}


def _other_facts(race: Race, car: str, history: list[Situation]) -> list[tuple[int, Fact]]:
    """Each with the lap in whose row it goes. The car's own lose their number."""
    facts, ends_s = race.facts, [now.clock.now_s + now.clock.gap_s for now in history]
    found: list[tuple[int, Fact]] = [(len(history), ruling) for ruling in facts.of(Ruling)]
    timed: list[FlagShown | ClockShown | AirTemperature] = [
        *facts.of(FlagShown),
        *facts.of(ClockShown),
        *facts.of(AirTemperature),
    ]
    found += [(bisect_left(ends_s, fact.at_s), fact) for fact in timed]
    for crossing in facts.of(Crossing):
        if crossing.car == car:
            found.append((crossing.lap, msgspec.structs.replace(crossing, car=None)))
        else:
            found.append((bisect_left(ends_s, crossing.at_s), crossing))
    calls = (call for call in facts.of(Call) if call.car == car and call.lap < len(history))
    return found + [(call.lap, msgspec.structs.replace(call, car=None)) for call in calls]


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return msgspec.json.encode(value).decode()
    return int(value) if isinstance(value, bool) else value
