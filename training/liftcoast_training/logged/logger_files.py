"""Reads the channels of a logger's file: a MoTeC or AiM export, a plain table, or GPX."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.errors import InputError, print_warnings
from liftcoast.feeds.table import (
    FoundTable,
    Layout,
    NumberedRows,
    TableFile,
    find_table,
    heading_key,
    tidied,
    too_many_rows,
)
from liftcoast.feeds.values import parse_number, parse_seconds
from liftcoast_training.lapsim.map_files import read_gpx_track, timestamp_s
from liftcoast_training.logged.channels import (
    KINDS,
    Channel,
    Recording,
    known_unit,
    parse_heading,
)

_TABLE = Layout(
    "logger's table",
    {},
    required=[("time", "distance", "lap time", "lap distance"), ("speed", "latitude", "x")],
    most_rows=1_500_000,
    most_bytes=400_000_000,
)
_WORKBOOK = _TABLE._replace(kind="logger's workbook", most_rows=200_000, most_bytes=20_000_000)
_MOST_GPX_BYTES = 60_000_000
_ROWS_AT_ONCE = 500
_CLOCK_FORMAT = re.compile(r"[hms]+(:[hms]+)+([.,][sf0]+)?", re.IGNORECASE)


def read_recording(path: Path) -> Recording:
    suffix = path.suffix.lower()
    if suffix == ".gpx":
        return _read_gpx(path)
    if suffix in (".ld", ".ldx", ".xrk", ".drk"):
        raise InputError(f"{path} is in the logger's own format; export it as CSV")
    layout = _WORKBOOK if suffix in (".xlsx", ".xlsm") else _TABLE
    table = find_table(path, layout, lambda text: (head := parse_heading(text)) and head.kind)
    return Recording(_channels(path, table, layout), _beacons_s(path, table.titles))


def _read_gpx(path: Path) -> Recording:
    track = read_gpx_track(path, _MOST_GPX_BYTES)
    if np.isnan(track[:, 2]).all():
        raise InputError(f"{path} has no track points with times, so it gives no speed")
    units = {"longitude": "deg", "latitude": "deg", "time": "s", "speed": "m/s"}
    return Recording(
        {
            kind: Channel(kind, unit, values)
            for (kind, unit), values in zip(units.items(), track.T, strict=True)
            if np.nan_to_num(values).any()
        }
    )


def _beacons_s(path: Path, titles: list[list[str]]) -> tuple[float, ...]:
    markers = [row[1:] for row in titles if row and heading_key(row[0]) == "beaconmarkers"]
    # A comma parts two markers, unless it is a decimal comma.
    texts = re.sub(r",(?=\s|$)|(\.\d+),", r"\1 ", " ".join(chain(*markers))).split()
    return tuple(parse_seconds(text, f"{path}: a beacon marker") for text in texts)


def _channels(path: Path, table: FoundTable, layout: Layout) -> dict[str, Channel]:
    """The most trusted column of each kind that holds anything, in a unit that is known."""
    headings = {at: head for at, text in enumerate(table.header) if (head := parse_heading(text))}
    rows, units = table.rows, [""] * len(table.header)
    for first in islice(table.rows, 1):
        if any(re.match(r"\W*\d", first[1][at]) for at in headings):
            rows = chain([first], rows)
        else:
            units = tidied(first[1])

    wanted: dict[int, str | None] = {}
    unknown: dict[str, str] = {}
    for at, heading in sorted(headings.items(), key=lambda item: item[1].rank):
        stated = "" if heading.kind == "lap" else _CLOCK_FORMAT.sub("s", units[at])
        stated = stated if heading_key(stated) else heading.unit
        unit = known_unit(heading.kind, stated)
        if unit or not heading_key(stated) or heading.kind == "lap":
            wanted[at] = unit
        else:
            unknown[heading.kind] = (
                f"{path}: {table.header[at].strip()!r} is in {stated[:20]!r}; "
                f"allowed is {', '.join(KINDS[heading.kind].units)}"
            )

    channels: dict[str, Channel] = {}
    for at, values in _columns(path, rows, table, list(wanted), layout).items():
        kind = headings[at].kind
        if kind not in channels and (np.nan_to_num(values).any() or kind in ("gap", "lap")):
            channels[kind] = Channel(table.header[at].strip(), wanted[at], values)
    for group in layout.required:
        if not channels.keys() & set(group):
            reasons = [unknown[kind] for kind in group if kind in unknown]
            raise InputError(reasons[0] if reasons else f"{path} has no samples of {group[0]}")
    print_warnings(reason for kind, reason in unknown.items() if kind not in channels)
    return channels


def _columns(
    path: Path, rows: NumberedRows, table: FoundTable, wanted: list[int], layout: Layout
) -> dict[int, Floats]:
    """The wanted columns as numbers. Only a few rows are held as text at any time."""
    parts: dict[int, list[Floats]] = {at: [np.empty(0)] for at in wanted}
    count = 0
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        if (count := count + len(batch)) > layout.most_rows:
            raise too_many_rows(path, layout)
        for at in wanted:
            texts = [cells[at] for _, cells in batch]
            try:
                values = _plain_numbers(texts)
            except ValueError:
                name = table.header[at].strip()
                part = TableFile(path, [line for line, _ in batch], {name: tidied(texts)}, ())
                is_time = KINDS[table.names[at] or ""].units is KINDS["time"].units
                values = np.array(part.get(name, _seconds if is_time else _number), float)
            parts[at].append(np.where(abs(values) < 1e15, values, np.nan))
    return {at: np.concatenate(part) for at, part in parts.items()}


def _plain_numbers(texts: Sequence[str]) -> Floats:
    with suppress(ValueError):
        return np.array(texts, float)
    return np.array([text.replace(",", ".") or "nan" for text in texts], float)


def _number(text: str, name: str) -> float:
    return np.nan if text.lower() == "nan" else parse_number(text, name)


def _seconds(text: str, name: str) -> float:
    if re.match(r"\d{4}-", text):
        with suppress(ValueError):
            return timestamp_s(text)
    return np.nan if text.lower() == "nan" else parse_seconds(text, name)
