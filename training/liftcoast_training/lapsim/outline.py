"""Reads a circuit's centre line from a map file or a table, and makes one closed lap of it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.errors import InputError, print_warnings
from liftcoast.feeds.table import Layout, TableFile, read_table
from liftcoast.feeds.values import parse_quantity
from liftcoast_training.lapsim.map_files import MAP_SUFFIXES, read_map_lines

LENGTHS_M = (500.0, 15_000.0)
DEFAULT_WIDTH_M = 5.0
"""To each side of the centre line, where the outline gives none."""
_EARTH_RADIUS_M = 6_371_000
CLOSED_WITHIN_M = 30.0
_MOST_LINES, _CHAINS_TRIED = 2000, 10
_LEAST_RECORDED_SHARE = 0.85
_TURN_M = 10.0
"""At a fork, a right-angled turn counts as a gap of this length."""
_CSV = Layout(
    "circuit outline",
    {
        "x_m": ("x", "east", "east_m", "easting"),
        "y_m": ("y", "north", "north_m", "northing"),
        "lon": ("lng", "long", "longitude", "lon_deg", "longitude_deg"),
        "lat": ("latitude", "lat_deg", "latitude_deg"),
        "right_m": ("w_tr_right_m", "width_right", "width_right_m"),
        "left_m": ("w_tr_left_m", "width_left", "width_left_m"),
        "width_m": ("width",),
    },
    required=[("x_m", "lon"), ("y_m", "lat")],
    most_rows=50_000,
    most_bytes=10_000_000,
)


class Outline(NamedTuple):
    """One lap of a circuit's centre line, with the track's width."""

    centre_m: Floats
    """East and north of each point of one lap; the last joins the first."""
    widths_m: Floats
    """To the right and to the left of each point."""


def distances_m(points: Floats) -> Floats:
    """Along a loop: to each point, and back to the first."""
    return np.append(0, np.linalg.norm(np.diff(points, axis=0, append=points[:1]), axis=1).cumsum())


def read_outline(path: Path) -> Outline:
    if path.suffix.lower() in MAP_SUFFIXES:
        return _circuit_among(path, read_map_lines(path, _CSV.most_bytes))
    table = read_table(path, _CSV)
    outline = _one_lap(path, *_table_points(table))
    print_warnings(table.warnings)
    return outline


def _circuit_among(path: Path, lines: list[Floats]) -> Outline:
    """The longest closed lap that a line makes by itself, or that lines make end to end."""
    if len(lines) > _MOST_LINES:
        raise InputError(f"{path} has {len(lines):,} lines; allowed is up to {_MOST_LINES:,}")

    def laps_of(candidates: Iterable[Floats]) -> Iterator[Outline]:
        for degrees in candidates:
            with suppress(InputError):
                yield _one_lap(path, to_metres(path, degrees))

    laps = [*laps_of(lines), *islice(laps_of(_chains(lines)), 1)]
    if not laps and _is_one_recording(path, lines):
        laps = list(laps_of([np.vstack(lines)]))
    if not laps:  # the longest line's fault is the one to tell
        return _one_lap(path, max((to_metres(path, line) for line in lines), key=_open_length_m))
    circuit = max(laps, key=lambda lap: distances_m(lap.centre_m)[-1])
    if len(lines) > 1:
        length_m = distances_m(circuit.centre_m)[-1]
        print_warnings([f"{path} has {len(lines)} lines; took its longest lap, {length_m:,.0f} m"])
    return circuit


def _is_one_recording(path: Path, lines: list[Floats]) -> bool:
    """Whether the lines follow one another, with only such gaps as a lost signal leaves."""
    lines_m = sum(_open_length_m(to_metres(path, line)) for line in lines)
    return lines_m > _LEAST_RECORDED_SHARE * _open_length_m(to_metres(path, np.vstack(lines)))


def _open_length_m(points: Floats) -> float:
    return float(distances_m(points)[-2])


def _chains(lines: list[Floats]) -> Iterator[Floats]:
    """Open lines joined end to end, from each of the first few. At a fork it goes straight on."""
    scale_m = np.radians(_EARTH_RADIUS_M) * np.array([np.cos(np.radians(lines[0][0, 1])), 1])
    pieces = [way for line in lines if (line[0] != line[-1]).any() for way in (line, line[::-1])]
    starts_m = np.array([piece[0] * scale_m for piece in pieces])
    headings = np.array([_heading(piece * scale_m) for piece in pieces])
    for first in range(0, len(pieces), 2)[:_CHAINS_TRIED]:
        chain, free = [first], np.ones(len(pieces), bool)
        while True:
            last = chain[-1]
            free[[last, last ^ 1]] = False  # a piece, and the same piece reversed
            free[first] = len(chain) > 1
            gaps_m = np.linalg.norm(starts_m - starts_m[last ^ 1], axis=1)
            if not (near := np.flatnonzero(free & (gaps_m < CLOSED_WITHIN_M))).size:
                break
            turns = 1 - np.cos(headings[near] - headings[last ^ 1] - np.pi)
            if (following := int(near[(gaps_m[near] + _TURN_M * turns).argmin()])) == first:
                break
            chain.append(following)
        if len(chain) > 1:
            yield np.vstack([pieces[index] for index in chain])


def _heading(points: Floats) -> float:
    """The direction in which a line sets off."""
    away = points[(points != points[0]).any(axis=1).argmax()] - points[0]
    return float(np.arctan2(away[1], away[0]))


def _table_points(table: TableFile) -> tuple[Floats, Floats | None]:
    def columns(*names: str) -> Floats:
        if lacking := [name for name in names if name not in table.columns]:
            raise InputError(f"{table.path} needs a column for {lacking[0]}")
        return np.column_stack([table.need(name, parse_quantity) for name in names])

    has, widths = table.columns.keys(), None
    if {"right_m", "left_m"} & has:
        widths = columns("right_m", "left_m")
    elif "width_m" in has:
        widths = columns("width_m", "width_m") / 2
    if widths is not None and not ((widths >= 0) & (widths <= 50)).all():
        raise InputError(
            f"{table.path} has widths from {widths.min():g} to {widths.max():g}; "
            "allowed is 0 to 50 m a side"
        )
    if {"x_m", "y_m"} <= has:
        return columns("x_m", "y_m"), widths
    return to_metres(table.path, columns("lon", "lat")), widths


def to_metres(path: Path, degrees: Floats) -> Floats:
    """East and north of their middle, for rows of longitude and latitude."""
    if not len(degrees):
        return degrees
    if not (abs(degrees) <= [180, 90]).all():
        raise InputError(f"{path} has positions that are not a longitude and a latitude in degrees")
    middle = degrees.mean(axis=0)
    return np.asarray(
        np.radians(degrees - middle) * _EARTH_RADIUS_M * [np.cos(np.radians(middle[1])), 1]
    )


def _one_lap(path: Path, points: Floats, widths: Floats | None = None) -> Outline:
    moved = np.append(True, np.diff(points, axis=0).any(axis=1))[: len(points)]
    widths = np.full_like(points, DEFAULT_WIDTH_M) if widths is None else widths
    outline = Outline(points := points[moved], widths[moved])
    if not 8 <= len(points) <= _CSV.most_rows:
        raise InputError(
            f"{path} has {len(points)} distinct points; allowed is 8 to {_CSV.most_rows:,}"
        )
    span_m = np.ptp(points, axis=0).max()
    if not LENGTHS_M[0] / 5 <= span_m <= LENGTHS_M[1] / 2:
        raise InputError(
            f"{path} spans {span_m:,.3g} m, which is no circuit; look for a stray point, "
            "and name columns in degrees lat and lon"
        )

    # A recorded trace may run on past its start: cut it where it first comes by in the same direction.
    from_start_m = np.linalg.norm(points - points[0], axis=1)
    away = points[(from_start_m > 20).argmax()] - points[0]
    along_m, across_m = (
        (points - points[0]) @ [[away[0], -away[1]], [away[1], away[0]]]
    ).T / np.hypot(*away)
    passes = (along_m[:-1] < -1e-6) & (along_m[1:] >= -1e-6) & (abs(across_m[1:]) < 10)
    passes &= np.maximum.accumulate(from_start_m)[1:] > span_m / 3
    if passes.any():
        return Outline(*(part[: passes.argmax() + 1] for part in outline))

    gap = points[0] - points[-1]
    steps = np.diff(points, axis=0)
    straight_on = all(
        gap @ step > 0.8 * np.hypot(*gap) * np.hypot(*step) for step in steps[[0, -1]]
    )
    if from_start_m[-1] > CLOSED_WITHIN_M and not (
        straight_on and from_start_m[-1] < 2 * np.hypot(*steps.T).max()
    ):
        raise InputError(f"{path} is open: it ends {from_start_m[-1]:.0f} m from where it starts")
    return outline
