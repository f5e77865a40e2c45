"""Reads a lap log, a table with a row for each lap, as facts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from liftcoast.errors import InputError, require_count, require_readable
from liftcoast.event.rules import MAX_LAPS
from liftcoast.facts.decisions import Change
from liftcoast.facts.fact import Fact, FlagName, Source
from liftcoast.facts.kinds import ANY_FACT, AS_CALLED, COLUMNS, FILE_COLUMNS, row_facts
from liftcoast.facts.laps import LapDone
from liftcoast.feeds.table import Layout, Row, read_table
from liftcoast.feeds.values import parse_count, parse_quantity, parse_seconds, parse_yes_no

LAP_LOG_FORMAT = 2
MOST_LAP_LOG_BYTES = 2_000_000
_FLAGS: dict[str, FlagName] = {
    **{flag: flag for flag in ("green", "sc", "fcy", "red")},
    "safety car": "sc",
    "full course yellow": "fcy",
    "red flag": "red",
    "green flag": "green",
}


def _parse_flag(text: str, name: str) -> FlagName:
    words = " ".join(text.lower().replace("-", " ").replace("_", " ").split())
    if words not in _FLAGS:
        raise InputError(f"{name} is {text[:40]!r}; allowed is green, sc, fcy or red")
    return _FLAGS[words]


def _json_parser(kind: Any, example: str) -> Callable[[str, str], Any]:
    def parse(text: str, name: str) -> Any:
        try:
            return msgspec.json.decode(text, type=kind)
        except msgspec.DecodeError as error:
            raise InputError(f"{name} is {text[:40]!r}; allowed is {example}") from error

    return parse


def _parser_for(name: str) -> Callable[[str, str], Any]:
    if name in ("lap", "official_laps", "laps_down", "attacks_left"):
        return parse_count
    if name in ("attack", "pit", "traffic", "confirmed"):
        return parse_yes_no
    if name.startswith("flag"):
        return _parse_flag
    return parse_seconds if name.startswith(("neutral", "time_")) else parse_quantity


PARSERS = {
    **{name: _parser_for(name) for name in ("lap", *COLUMNS)},
    "changes": _json_parser(dict[str, Any], 'JSON such as {"tow_pct": 3}'),
}
"""For each column, what turns its text into a value. The window's boxes use them too."""
_parse_facts = _json_parser(list[ANY_FACT], "the list of facts that an export wrote")
_LAYOUT = Layout(
    "lap log",
    {
        **dict.fromkeys([*PARSERS, "facts", *FILE_COLUMNS], ()),
        "lap_time": ("lap_time_s",),
        "leader_clock": ("leader_clock_s",),
        "time_remaining": ("time_remaining_s", "time_left"),
        "flag": ("track_status", "track_flag", "flag_status"),
        "neutral_time": ("neutral_time_s", "sc_time", "sc_time_s", "fcy_time", "safety_car_time"),
    },
    required=[("lap",), ("energy_kwh", "energy_pct")],
    most_rows=2000,
    most_bytes=MOST_LAP_LOG_BYTES,
)


class LoggedLap(NamedTuple):
    """One row of a lap log."""

    lap: int
    facts: list[Fact]


class LapLog(NamedTuple):
    """A lap log that was read. The grid's rows come first."""

    laps: list[LoggedLap]
    event: str
    bundle_identity: str | None
    format: int
    """That of the export that wrote it, or 0 if none did."""
    warnings: tuple[str, ...]


def read_lap_log(path: Path) -> LapLog:
    table = read_table(path, _LAYOUT)
    rows = table.rows
    cells = [_cells(row) for row in rows]
    percents = [found["energy_pct"] for found in cells if "energy_pct" in found]
    if percents and max(percents) <= 1 and min(found["lap"] for found in cells) < 10:
        raise InputError(f"{path} has energy_pct as fractions; allowed is percent, such as 97.1")
    laps, facts_by_row = [], facts_of_rows(cells, "file")
    for row, found in zip(rows, cells, strict=True):
        with row.located():
            facts = next(facts_by_row)
            if row.get("entered", parse_yes_no) is False:
                facts = [fact for fact in facts if not isinstance(fact, LapDone)]
            laps.append(LoggedLap(found["lap"], facts + (row.get("facts", _parse_facts) or [])))
    first = rows[0].cells if rows else {}
    return LapLog(
        sorted(laps, key=lambda logged: logged.lap > 0),
        first.get("event", ""),
        first.get("bundle") or None,
        parse_count(first.get("format") or "0", "format"),
        table.warnings if rows else (f"{path} has no laps", *table.warnings),
    )


def _cells(row: Row) -> dict[str, Any]:
    with row.located():
        require_readable("the lap log", row.get("format", parse_count) or 0, LAP_LOG_FORMAT)
        require_count("lap", row.need("lap", parse_count), 0, MAX_LAPS)
        values = {
            name: PARSERS[name](text, name)
            for name, text in row.cells.items()
            if name in PARSERS and text not in ("", AS_CALLED)
        }
    # Where the file has the column, an empty cell means that it did not happen.
    if row.cells.get("attack") == "":
        values["attack"] = bool(values.get("attack_s"))
    if row.cells.get("boost_kwh") == "" and not values.get("pit"):
        values["boost_kwh"] = 0.0
    return values


def facts_of_rows(rows: Iterable[Mapping[str, Any]], source: Source) -> Iterator[list[Fact]]:
    """Each row's facts. A row for a lap that was given before replaces the earlier row whole."""
    given: dict[int, Mapping[str, Any]] = {}
    for row in rows:
        earlier, given[row["lap"]] = given.get(row["lap"], {}), row
        dropped = earlier.get("changes", {}).keys() - row.get("changes", {}).keys()
        yield [
            *(Change(lap=row["lap"], name=name, source=source) for name in sorted(dropped)),
            *row_facts({**dict.fromkeys(earlier), **row, "source": source}),
        ]
