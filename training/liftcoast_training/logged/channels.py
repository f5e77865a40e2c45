"""The channels that are read from a logger: the names they go by, and the units they come in."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.feeds.table import heading_key


class Kind(NamedTuple):
    """A kind of channel."""

    names: str
    """The headings that it goes by, the most trusted first, with commas between."""
    units: Mapping[str, float]
    """What one of each unit is in s, m, m/s, degrees, kW, kWh, V or A."""
    usual_units: tuple[str, ...]
    """Those that it may be in where the file does not say."""


class Channel(NamedTuple):
    """One column of a logger's file, with NaN for an empty cell."""

    heading: str
    unit: str | None
    """One of its kind's units, if the file states it."""
    values: Floats


class Recording(NamedTuple):
    """What a logger's file holds, as it stands there."""

    channels: dict[str, Channel]
    """By the name of their kind."""
    beacons_s: tuple[float, ...] = ()
    """When the car passed the lap beacon."""


class Heading(NamedTuple):
    """What a column's heading says."""

    kind: str
    rank: int
    """The lowest is read where a file has several of a kind."""
    unit: str


def _battery(quantities: str) -> str:
    owners = ("battery", "batt", "bat", "pack", "hv battery", "hv", "ress", "bms", "dc", "")
    return ",".join(f"{owner} {name}" for owner in owners for name in quantities.split(","))


_TIME = {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e-3, "msec": 1e-3, "min": 60}
_LENGTH = {
    **dict.fromkeys(("m", "metres", "meters"), 1.0),
    **dict.fromkeys(("ft", "feet"), 0.3048),
    **dict.fromkeys(("mi", "mile", "miles"), 1609.344),
    **{"km": 1e3, "dm": 0.1, "cm": 0.01, "mm": 1e-3},
}
_SPEED = {
    **dict.fromkeys(("km/h", "kph", "kmph", "km/hr"), 1 / 3.6),
    **dict.fromkeys(("m/s", "mps"), 1.0),
    **dict.fromkeys(("kn", "kt", "knots"), 1852 / 3600),
    **{"mph": 0.44704, "ft/s": 0.3048},
}
_ANGLE = {"deg": 1, "degrees": 1, "dd": 1, "rad": 180 / np.pi}
KINDS = {
    "time": Kind(
        "time, t, elapsed time, elapsed, session time, log time, timestamp, utc time, date time",
        _TIME,
        ("s", "ms"),
    ),
    "lap time": Kind("running lap time, lap time running, current lap time, lap time", _TIME, ()),
    "distance": Kind(
        "distance, dist, corr dist, total distance, distance on gps speed, "
        "distance on vehicle speed, gps distance, s",
        _LENGTH,
        ("m", "km", "ft", "mi"),
    ),
    "lap distance": Kind("lap distance, lap dist, s lap", _LENGTH, ("m", "km", "ft", "mi")),
    "speed": Kind(
        "speed, corr speed, ground speed, vehicle speed, car speed, v car, gps speed, speed gps, "
        "velocity, drive speed, wheel speed, vx, v",
        _SPEED,
        ("km/h", "mph", "m/s"),
    ),
    "latitude": Kind("gps latitude, latitude, gps lat, lat", _ANGLE, ("deg",)),
    "longitude": Kind(
        "gps longitude, longitude, gps lon, gps long, lon, lng, long", _ANGLE, ("deg",)
    ),
    "x": Kind("x, pos x, position x, x position, east, easting", _LENGTH, ("m", "ft", "dm")),
    "y": Kind("y, pos y, position y, y position, north, northing", _LENGTH, ("m", "ft", "dm")),
    "power": Kind(_battery("power"), {"kW": 1, "W": 1e-3}, ("kW", "W")),
    "voltage": Kind(_battery("voltage,volts"), {"V": 1, "volts": 1, "kV": 1e3}, ("V",)),
    "current": Kind(_battery("current,amps"), {"A": 1, "amps": 1, "kA": 1e3}, ("A",)),
    "energy": Kind(
        "energy used, used energy, energy consumed, cumulative energy, energy remaining, "
        "remaining energy, energy left, lap energy," + _battery("energy"),
        {"kWh": 1, "Wh": 1e-3, "MJ": 1 / 3.6, "kJ": 1 / 3600, "J": 1 / 3.6e6},
        ("kWh", "Wh"),
    ),
    "gap": Kind("gap ahead, gap to car ahead, gap to ahead, gap, interval", _TIME, ("s",)),
    "lap": Kind("lap number, lap, lap no, lap num, lap count, n lap", {"no.": 1}, ("no.",)),
}
_HEADINGS = {
    heading_key(name + unit): Heading(kind_name, rank, unit)
    for kind_name, kind in KINDS.items()
    for rank, name in enumerate(kind.names.split(","))
    for unit in (*(kind.units if len(name.strip()) > 1 else kind.usual_units), "")
}
_UNIT_IN_BRACKETS = re.compile(r"(.+?)[(\[]([^)\]]*)[)\]]\s*")


def parse_heading(text: str) -> Heading | None:
    """The channel that a heading such as `speed_kmh` or `Ground Speed [mph]` stands for."""
    if bracketed := _UNIT_IN_BRACKETS.fullmatch(text[:100]):
        heading = _HEADINGS.get(heading_key(bracketed[1]))
        return heading and heading._replace(unit=heading.unit or bracketed[2])
    return _HEADINGS.get(heading_key(text))


def known_unit(kind: str, text: str) -> str | None:
    """The unit of this kind of channel that the text spells."""
    return next(
        (unit for unit in KINDS[kind].units if heading_key(unit) == heading_key(text)), None
    )
