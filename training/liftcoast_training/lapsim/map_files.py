"""Reads the lines of a map file (GeoJSON, a lap timer's JSON, GPX, KML or KMZ) in degrees."""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import msgspec
import numpy as np

from liftcoast.arrays import Floats
from liftcoast.errors import InputError
from liftcoast.event.schema import read_bytes, read_text

MAP_SUFFIXES = (".json", ".geojson", ".gpx", ".kml", ".kmz")
_DAMAGE = (
    *(ValueError, TypeError, LookupError, RuntimeError),
    *(ElementTree.ParseError, BadZipFile, zlib.error),
)

Positions = list[list[float]]


def read_map_lines(path: Path, most_bytes: int) -> list[Floats]:
    """Each line of the file, as rows of longitude and latitude."""
    suffix = path.suffix.lower()
    with _damage_refused(path):
        if suffix.endswith("json"):
            found = _json_lines(msgspec.json.decode(read_text(path, most_bytes)))
        else:
            data = read_bytes(path, most_bytes)
            xml = _unzipped_kml(data, most_bytes) if suffix == ".kmz" else data
            found = _xml_lines(ElementTree.fromstring(xml))
        lines = [np.array(line, float).reshape(len(line), 2) for line in found if len(line) > 1]
    if not lines:
        raise InputError(f"{path} holds no line of points")
    if not all(np.isfinite(line).all() for line in lines):
        raise InputError(f"{path} has a point without a longitude or a latitude")
    return lines


def read_gpx_track(path: Path, most_bytes: int) -> Floats:
    """Longitude, latitude, seconds and m/s at each point. A time or speed left out is NaN."""
    with _damage_refused(path):
        points = ElementTree.fromstring(read_bytes(path, most_bytes)).findall(".//{*}trkpt")
        rows = [[*_gpx_position(point), *_gpx_time_and_speed(point)] for point in points]
    return np.array(rows, float).reshape(len(rows), 4)


def timestamp_s(text: str) -> float:
    """An ISO date and time in seconds. Without a zone it is UTC, so that summer time moves nothing."""
    moment = datetime.fromisoformat(text.strip())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


@contextmanager
def _damage_refused(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} holds no line of points that can be read: {error}") from error


def _gpx_position(point: ElementTree.Element) -> list[float]:
    return [float(point.attrib["lon"]), float(point.attrib["lat"])]


def _gpx_time_and_speed(point: ElementTree.Element) -> list[float]:
    texts = {
        part.tag.rpartition("}")[2].lower(): (part.text or "").strip() for part in point.iter()
    }
    time = texts.get("time")
    return [timestamp_s(time) if time else np.nan, float(texts.get("speed") or "nan")]


def _unzipped_kml(data: bytes, most_bytes: int) -> bytes:
    with ZipFile(io.BytesIO(data)) as archive:
        parts = [part for part in archive.infolist() if part.filename.lower().endswith(".kml")]
        if not parts or parts[0].file_size > most_bytes:
            raise ValueError(f"it needs a KML file of at most {most_bytes / 1e6:g} MB inside")
        return archive.read(parts[0])


def _json_lines(node: Any) -> Iterator[Positions]:
    """Every run of positions: GeoJSON geometries, or a lap timer's `pts` in 1e-7 degrees."""
    if isinstance(node, dict) and "pts" in node:
        yield [[1e-7 * float(point["lon"]), 1e-7 * float(point["lat"])] for point in node["pts"]]
    elif isinstance(node, dict):
        for key in ("features", "geometry", "geometries", "coordinates"):
            yield from _json_lines(node.get(key))
    elif isinstance(node, list) and node:
        if isinstance(node[0], list) and node[0] and isinstance(node[0][0], int | float | str):
            yield [position[:2] for position in node]
        else:
            for child in node:
                yield from _json_lines(child)


def _xml_lines(root: ElementTree.Element) -> Iterator[Positions]:
    for element in root.iter():
        if element.tag.rpartition("}")[2] == "coordinates":
            yield _kml_positions(element.text or "")
        elif points := element.findall("{*}trkpt") or element.findall("{*}rtept"):
            yield list(map(_gpx_position, points))
        elif points := element.findall("{*}coord"):
            yield [_numbers(point.text or "")[:2] for point in points]


def _numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(r"[^\s,;]+", text)]


def _kml_positions(text: str) -> Positions:
    """KML has commas within a position and spaces between them, but not every writer keeps to it."""
    positions = [_numbers(part) for part in re.sub(r",\s+", ",", text).split()]
    if all(len(position) in (2, 3) for position in positions):
        return [position[:2] for position in positions]
    numbers = np.array(_numbers(text))
    for width in (3, 2):  # with heights, or without
        if not len(numbers) % width:
            degrees = numbers.reshape(-1, width)[:, :2]
            if np.ptp(degrees, axis=0).max() < 1:
                return list(degrees.tolist())
    raise ValueError("its coordinates are not longitude,latitude with spaces between")
