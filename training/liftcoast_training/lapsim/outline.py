"""Reading a circuit's centre line from a map file, and making one clean lap of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import msgspec
import numpy as np

from liftcoast.arrays import Floats
from liftcoast.errors import InputError
from liftcoast.event.schema import read_bytes, read_text
from liftcoast.feeds.table import Layout, read_table
from liftcoast.feeds.values import parse_quantity

LENGTHS_M = (500.0, 15_000.0)
DEFAULT_WIDTH_M = 5.0
"""To each side of the centre line, where the outline gives none."""
_EARTH_RADIUS_M = 6_371_000
_CLOSED_WITHIN_M = 30.0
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
    centre_m: Floats
    """East and north of each point of one lap; the last joins the first."""
    widths_m: Floats
    """To the right and to the left of each point."""


def distances_m(points: Floats) -> Floats:
    """Along a loop: to each point, and back to the first."""
    return np.append(0, np.linalg.norm(np.diff(points, axis=0, append=points[:1]), axis=1).cumsum())


def read_outline(path: Path) -> Outline:
    suffix, widths = path.suffix.lower(), None
    try:
        if suffix in (".json", ".geojson"):
            points = _metres(
                path,
                max(_json_lines(msgspec.json.decode(read_text(path, _CSV.most_bytes))), key=len),
            )
        elif suffix in (".gpx", ".kml"):
            points = _metres(
                path,
                max(_xml_lines(ElementTree.fromstring(read_bytes(path, _CSV.most_bytes))), key=len),
            )
        else:
            points, widths = _table_points(path)
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, RecursionError, ElementTree.ParseError) as error:
        raise InputError(f"{path} holds no line of points that can be read: {error}") from error
    if widths is None:
        widths = np.full_like(points, DEFAULT_WIDTH_M)
    moved = np.append(True, np.diff(points, axis=0).any(axis=1))[: len(points)]
    return _one_lap(path, Outline(points[moved], widths[moved]))


def _json_lines(node: Any) -> Iterator[list[list[float]]]:
    """Every run of positions: GeoJSON geometries, or lap-timer `pts` in 1e-7 degrees."""
    yield []
    if isinstance(node, dict) and "pts" in node:
        yield [[1e-7 * point["lon"], 1e-7 * point["lat"]] for point in node["pts"]]
    elif isinstance(node, dict):
        for key in ("features", "geometry", "geometries", "coordinates"):
            yield from _json_lines(node.get(key))
    elif isinstance(node, list) and node:
        if isinstance(node[0], list) and isinstance(node[0][0], int | float):
            yield [position[:2] for position in node]
        else:
            for child in node:
                yield from _json_lines(child)


def _xml_lines(root: ElementTree.Element) -> Iterator[list[list[float]]]:
    for tag in ("trkpt", "rtept"):
        yield [
            [float(p.attrib["lon"]), float(p.attrib["lat"])]
            for p in root.iterfind(f".//{{*}}{tag}")
        ]
    yield [list(map(float, (p.text or "").split()[:2])) for p in root.iterfind(".//{*}coord")]
    for element in root.iterfind(".//{*}coordinates"):
        positions = (element.text or "").replace(", ", ",").split()
        yield [list(map(float, position.split(",")[:2])) for position in positions]


def _table_points(path: Path) -> tuple[Floats, Floats | None]:
    rows = read_table(path, _CSV).rows
    has = rows[0].cells.keys() if rows else {"x_m", "y_m"}
    position = ["x_m", "y_m"] if {"x_m", "y_m"} <= has else ["lon", "lat"]
    sides = (
        ["right_m", "left_m"]
        if {"right_m", "left_m"} & has
        else ["width_m"] * 2 * ("width_m" in has)
    )
    values = np.empty((len(rows), 2 + len(sides)))
    for index, row in enumerate(rows):
        with row.located():
            values[index] = [row.need(name, parse_quantity) for name in position + sides]
    widths = values[:, 2:] / (2 if "width_m" in sides else 1) if sides else None
    if widths is not None and not (0 <= widths.min() <= widths.max() <= 50):
        raise InputError(
            f"{path} has widths from {widths.min():g} to {widths.max():g}; allowed is 0 to 50 m a side"
        )
    return (
        values[:, :2] if position[0] == "x_m" else _metres(path, values[:, :2].tolist())
    ), widths


def _metres(path: Path, lon_lat: list[list[float]]) -> Floats:
    degrees = np.array(lon_lat, float).reshape(-1, 2)
    if not len(degrees):
        return degrees
    if not (abs(degrees) <= [180, 90]).all():
        raise InputError(f"{path} has positions that are not a longitude and a latitude in degrees")
    middle = degrees.mean(axis=0)
    return np.asarray(
        np.radians(degrees - middle) * _EARTH_RADIUS_M * [np.cos(np.radians(middle[1])), 1]
    )


def _one_lap(path: Path, outline: Outline) -> Outline:
    points = outline.centre_m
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
    if from_start_m[-1] > _CLOSED_WITHIN_M and not (
        straight_on and from_start_m[-1] < 2 * np.hypot(*steps.T).max()
    ):
        raise InputError(f"{path} is open: it ends {from_start_m[-1]:.0f} m from where it starts")
    return outline
