"""Entries as text: the lap log's CSV, and the same fields as the window's boxes take them."""

import csv
import io
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from liftcoast.errors import InputError, require_count, require_readable
from liftcoast.event.rules import MAX_LAPS
from liftcoast.feeds.table import Layout, Row, read_table
from liftcoast.feeds.values import parse_count, parse_quantity, parse_seconds, parse_yes_no
from liftcoast.files import replace_file
from liftcoast.pitwall.entry import Entry, Flag

LAP_LOG_FORMAT = 1
_FLAGS: dict[str, Flag] = {
    **{flag: flag for flag in ("green", "sc", "fcy", "red")},
    "safety car": "sc",
    "full course yellow": "fcy",
    "red flag": "red",
    "green flag": "green",
}


def _parse_flag(text: str, name: str) -> Flag:
    words = " ".join(text.lower().replace("-", " ").replace("_", " ").split())
    if words not in _FLAGS:
        raise InputError(f"{name} is {text[:40]!r}; allowed is green, sc, fcy or red")
    return _FLAGS[words]


def _parse_changes(text: str, name: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise InputError(
            f'{name} is {text[:40]!r}; allowed is JSON such as {{"tow_pct": 3}}'
        ) from error


def _parser_for(name: str) -> Callable[[str, str], Any]:
    if name in ("lap", "official_laps", "laps_down", "attacks_left"):
        return parse_count
    if name in ("attack", "traffic", "confirmed"):
        return parse_yes_no
    if name.startswith("flag"):
        return _parse_flag
    if name.startswith("neutral"):
        return parse_seconds
    return _parse_changes if name == "changes" else parse_quantity


PARSERS = {name: _parser_for(name) for name in Entry.__struct_fields__}
_LAYOUT = Layout(
    "lap log",
    {
        **dict.fromkeys([*PARSERS, "event", "format"], ()),
        "lap_time": ("lap_time_s",),
        "leader_clock": ("leader_clock_s",),
        "neutral_time": ("neutral_time_s",),
    },
    required=[("lap",), ("energy_kwh", "energy_pct")],
    most_rows=2000,
    most_bytes=2_000_000,
)


def read_lap_log(path: Path) -> tuple[str, list[Entry]]:
    """The event that the log names, if any, and its entries."""
    rows = read_table(path, _LAYOUT).rows
    entries = [_entry(row) for row in rows]
    percents = [entry.energy_pct for entry in entries if entry.energy_pct is not None]
    if percents and max(percents) <= 1 and min(entry.lap for entry in entries) < 10:
        raise InputError(f"{path} has energy_pct as fractions; allowed is percent, such as 97.1")
    return rows[0].cells.get("event", "") if rows else "", entries


def _entry(row: Row) -> Entry:
    with row.located():
        require_readable("the lap log", row.get("format", parse_count) or 0, LAP_LOG_FORMAT)
        require_count("lap", row.need("lap", parse_count), 0, MAX_LAPS)
        values = {
            name: parse(row.cells[name], name)
            for name, parse in PARSERS.items()
            if row.cells.get(name, "") not in ("", "called")
        }
    # Where the file has the column, an empty cell means that it did not happen.
    for name, nothing in (("attack", bool(values.get("attack_s"))), ("boost_kwh", 0.0)):
        if row.cells.get(name) == "":
            values[name] = nothing
    return Entry(**values)


def write_lap_log(path: Path, entries: Iterable[Entry], event: str) -> None:
    rows = [msgspec.to_builtins(entry) | {"format": LAP_LOG_FORMAT} for entry in entries]
    rows[0]["event"] = event
    used = {"energy_kwh", *(name for row in rows for name in row)}
    text = io.StringIO()
    writer = csv.DictWriter(text, [name for name in _LAYOUT.columns if name in used])
    writer.writeheader()
    for row in rows:
        as_called = {name: "called" for name in ("attack", "boost_kwh") if name in used}
        cells = {
            name: int(value) if isinstance(value, bool) else value for name, value in row.items()
        }
        if "changes" in cells:
            cells["changes"] = msgspec.json.encode(cells["changes"]).decode()
        writer.writerow(as_called | cells)
    replace_file(path, text.getvalue().encode())
