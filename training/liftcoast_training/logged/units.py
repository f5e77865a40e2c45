"""Brings channels to s, m, m/s, kW and kWh, and settles unstated units where the data can."""

from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.errors import InputError
from liftcoast_training.lapsim.outline import LENGTHS_M, to_metres
from liftcoast_training.logged.channels import KINDS, Channel

STEPS_S = (0.0021, 2.05)
"""From one sample to the next. It spans less than a thousandfold, which tells s from ms."""
_TOP_SPEEDS_M_S = (12.0, 100.0)
_PEAK_POWERS_KW = (2.0, 1500.0)
_ENERGY_SPANS_KWH = (0.15, 140.0)
_LEAST_TRACTION_VOLTAGE_V = 60.0
_STRAY_DEG = 0.2
_AGREE_TO_SETTLE, _AGREE_AS_STATED = 0.04, 0.12


def in_standard_units(path: Path, channels: dict[str, Channel]) -> dict[str, Floats]:
    """Each channel by kind, with `x` and `y` for any position and `power` for any power."""
    channels = _with_position_in_one_unit(path, channels)
    scales = _time_scales(path, channels)
    scales |= _motion_scales(path, channels, scales)
    if "power" in channels:
        peak = _peak(abs(channels["power"].values))
        scales["power"] = _scale(path, "power", channels, _within(peak, _PEAK_POWERS_KW))
    if "energy" in channels:
        span = float(np.ptp(_logged(channels["energy"].values)))
        scales["energy"] = _scale(path, "energy", channels, _within(span, _ENERGY_SPANS_KWH))
    return {
        kind: channel.values * (scales.get(kind) or _scale(path, kind, channels))
        for kind, channel in channels.items()
    }


def is_traction_voltage(voltage_v: Floats) -> bool:
    """A logger's "battery voltage" is often that of its own supply."""
    return _peak(voltage_v) > _LEAST_TRACTION_VOLTAGE_V


def usual_step(values: Floats) -> float:
    """How far a channel usually rises from one sample to the next."""
    steps = np.diff(_logged(values))
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def _logged(values: Floats) -> Floats:
    return values[np.isfinite(values)]


def _peak(values: Floats) -> float:
    return float(np.quantile(_logged(values), 0.99))


def _within(value: float, limits: tuple[float, float]) -> Callable[[float], bool]:
    return lambda scale: limits[0] <= scale * value <= limits[1]


def _choices(kind: str, channel: Channel) -> dict[str, float]:
    units = [channel.unit] if channel.unit else KINDS[kind].usual_units
    return {unit: KINDS[kind].units[unit] for unit in units}


def _in_doubt(path: Path, channel: Channel, units: list[str]) -> InputError:
    return InputError(
        f"{path} does not say whether {channel.heading!r} is in {' or '.join(units)}, and the data "
        f"does not settle it; put the unit in the heading, as in '{channel.heading} ({units[0]})'"
    )


def _scale(
    path: Path,
    kind: str,
    channels: dict[str, Channel],
    is_possible: Callable[[float], bool] = lambda _: True,
) -> float:
    choices = _choices(kind, channels[kind])
    possible = [unit for unit, scale in choices.items() if len(choices) == 1 or is_possible(scale)]
    if len(possible) != 1:
        raise _in_doubt(path, channels[kind], possible or list(choices))
    return choices[possible[0]]


def _with_position_in_one_unit(path: Path, channels: dict[str, Channel]) -> dict[str, Channel]:
    """Latitude and longitude become x and y. A lost fix and a stray one become empty cells."""
    others = dict(channels)
    east, north, x, y = (others.pop(kind, None) for kind in ("longitude", "latitude", "x", "y"))
    if not (east and north):
        if x and y:
            return others | {"x": x, "y": y._replace(unit=x.unit)}
        if "speed" not in others:
            raise InputError(f"{path} needs a speed, or both parts of a position")
        return others
    degrees = np.column_stack(
        [channels[kind].values * _scale(path, kind, channels) for kind in ("longitude", "latitude")]
    )
    has_fix = np.isfinite(degrees).all(axis=1) & degrees.any(axis=1)
    if has_fix.any():
        has_fix &= (abs(degrees - np.median(degrees[has_fix], axis=0)) < _STRAY_DEG).all(axis=1)
    if not has_fix.any():
        raise InputError(f"{path} has no latitudes and longitudes that lie on one circuit")
    metres = np.full_like(degrees, np.nan)
    metres[has_fix] = to_metres(path, degrees[has_fix])
    if speed := others.get("speed"):  # a receiver without a fix gives no speed either
        is_lost = ~degrees.any(axis=1) & (speed.values == 0)
        others["speed"] = speed._replace(values=np.where(is_lost, np.nan, speed.values))
    return others | {
        "x": Channel(east.heading, "m", metres[:, 0]),
        "y": Channel(north.heading, "m", metres[:, 1]),
    }


def _time_scales(path: Path, channels: dict[str, Channel]) -> dict[str, float]:
    scales = {}
    for kind in channels.keys() & {"time", "lap time"}:
        step = usual_step(channels[kind].values)
        stated = channels[kind].unit
        scales[kind] = KINDS[kind].units[stated or ("s" if step <= STEPS_S[1] else "ms")]
    return scales


def _motion_scales(
    path: Path, channels: dict[str, Channel], time_scales: dict[str, float]
) -> dict[str, float]:
    """The one choice of units in which speed, distance and position tell the same story."""
    kinds: list[str] = [
        kind for kind in ("speed", "distance", "lap distance", "x") if kind in channels
    ]
    clock = next((kind for kind in ("time", "lap time") if kind in time_scales), None)
    rates = _rates(channels, kinds, channels[clock].values * time_scales[clock] if clock else None)
    is_stated = all(channels[kind].unit for kind in kinds)
    tolerance = _AGREE_AS_STATED if is_stated else _AGREE_TO_SETTLE

    def is_possible(scales: dict[str, float]) -> bool:
        scaled = [scales[kind] * rate for kind, rate in rates.items()]
        if scaled and max(scaled) > (1 + tolerance) * min(scaled):
            return False
        if "speed" in scales:
            top = scales["speed"] * _peak(channels["speed"].values)
            if not _TOP_SPEEDS_M_S[0] <= top <= _TOP_SPEEDS_M_S[1]:
                return False
        return is_stated or all(
            scales[kind] * np.ptp(_logged(channels[kind].values)) >= LENGTHS_M[0]
            for kind in scales.keys() & {"distance", "lap distance"}
        )

    choices = [_choices(kind, channels[kind]) for kind in kinds]
    possible = {
        units: scales
        for units in product(*choices)
        if is_possible(scales := {k: c[u] for k, c, u in zip(kinds, choices, units, strict=True)})
    }
    if not possible:
        named = ", ".join(
            f"{channels[kind].heading!r} in {' or '.join(units)}"
            for kind, units in zip(kinds, choices, strict=True)
        )
        low, high = (3.6 * speed for speed in _TOP_SPEEDS_M_S)
        raise InputError(
            f"{path} shows no lap with {named}; check the units, since speed, distance and "
            f"position must agree, with a top speed of {low:.0f} to {high:.0f} km/h"
        )
    for kind, units in zip(kinds, zip(*possible, strict=True), strict=True):
        if len(set(units)) > 1:
            raise _in_doubt(path, channels[kind], list(dict.fromkeys(units)))
    [scales] = possible.values()
    return scales | ({"y": scales["x"]} if "x" in scales else {})


def _rates(
    channels: dict[str, Channel], kinds: list[str], time_s: Floats | None
) -> dict[str, float]:
    """How fast each channel says that the car goes, in its own unit, relative to the first."""
    count = len(channels[kinds[0]].values)
    rows = np.arange(count)

    def filled(values: Floats) -> Floats:
        is_logged = np.isfinite(values)
        return np.asarray(np.interp(rows, rows[is_logged], values[is_logged]))

    # About a second at a time: over less the noise counts, and over more a corner is cut.
    if time_s is None:
        kinds, stride = [kind for kind in kinds if kind != "speed"], max(1, count // 5000)
    else:
        time_s = filled(time_s)
        rises = np.maximum(np.diff(time_s), 0).sum()
        stride = max(1, round(count / rises)) if rises else 1
    travelled = {}
    for kind in kinds:
        values = filled(channels[kind].values)
        if kind == "speed" and time_s is not None:
            values = np.append(0, (np.diff(time_s) * (values[1:] + values[:-1]) / 2).cumsum())
        travelled[kind] = np.diff(values[::stride])
        if kind == "x":
            north = np.diff(filled(channels["y"].values)[::stride])
            travelled[kind] = np.hypot(travelled[kind], north)
    steps = np.array(list(travelled.values()))
    steps = steps[:, (steps > 0).all(axis=0)]
    if not steps.size:
        return {}
    steps = steps[:, steps[0] >= _peak(steps[0]) / 4]  # a standing car's position wanders
    return dict(zip(travelled, np.median(steps / steps[0], axis=1).tolist(), strict=True))
