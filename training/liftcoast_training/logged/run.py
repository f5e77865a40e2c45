"""A logger's channels on one clock, with whichever of time, distance and speed was missing."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline

from liftcoast.arrays import Floats
from liftcoast.errors import InputError
from liftcoast_training.logged.units import STEPS_S, is_traction_voltage, usual_step

_LONGEST_RUN_M = 2e6
_MOVING_M_S = 2.0
_SPEED_OVER_S = 0.5
"""A speed that comes from positions is the mean over this long, which quietens their noise."""
_STRAY_M, _STRAY_M_S = 30.0, 110.0
_MOST_POWER_KW, _ENERGY_RESOLUTION_KWH = 1000.0, 0.2


class Series(NamedTuple):
    """One channel, at the times at which it was logged."""

    time_s: Floats
    values: Floats

    def at(self, time_s: Floats) -> Floats:
        return np.asarray(np.interp(time_s, self.time_s, self.values))

    def longest_dropout_s(self, start_s: float, end_s: float) -> float:
        first, last = np.searchsorted(self.time_s, [start_s, end_s])
        return float(np.diff([start_s, *self.time_s[first:last], end_s]).max())


class Run(NamedTuple):
    """Everything that one file says about the car, before it is cut into laps."""

    time_s: Floats
    distance_m: Floats
    """From the first sample."""
    speed: Series
    position: Series | None
    path: CubicSpline | None
    """The position at any time."""
    others: dict[str, Series]
    """Any of `power`, `energy` (used so far), `gap`, `lap`, `lap time` and `lap distance`."""

    def distance_at(self, time_s: Floats) -> Floats:
        """Beyond either end of the file, the car keeps its speed."""
        beyond_s = time_s - time_s.clip(self.time_s[0], self.time_s[-1])
        within_m = np.interp(time_s, self.time_s, self.distance_m)
        return np.asarray(within_m + beyond_s * self.speed.at(time_s))

    def time_at(self, distance_m: Floats) -> Floats:
        beyond_m = distance_m - distance_m.clip(0, self.distance_m[-1])
        time_s = np.interp(distance_m, self.distance_m, self.time_s)
        return np.asarray(time_s + beyond_m / np.maximum(self.speed.at(time_s), _MOVING_M_S))


def build_run(path: Path, channels: dict[str, Floats]) -> Run:
    channels = dict(channels)
    row_time_s = _row_times_s(path, channels)
    series = {kind: _series(row_time_s, values) for kind, values in channels.items()}
    series = {kind: one for kind, one in series.items() if len(one.time_s) > 1 or kind == "gap"}
    speed = series.pop("speed", None)
    position = None
    if "x" in series and "y" in series:
        position = _fixes(row_time_s, np.column_stack([channels["x"], channels["y"]]), speed)
    spline = CubicSpline(*position) if position else None
    if not speed and position and spline:
        before_s, after_s = (
            (position.time_s + side * _SPEED_OVER_S / 2).clip(*position.time_s[[0, -1]])
            for side in (-1, 1)
        )
        chords_m = np.linalg.norm(spline(after_s) - spline(before_s), axis=1)
        speed = Series(position.time_s, chords_m / (after_s - before_s))
    if not speed:
        raise InputError(f"{path} has too few samples for a lap")
    if (step_s := usual_step(speed.time_s)) > STEPS_S[1]:
        raise InputError(f"{path} has a speed every {step_s:.3g} s; allowed is up to 2 s apart")
    speed = Series(speed.time_s, np.maximum(speed.values, 0))
    time_s = np.unique(row_time_s[np.isfinite(row_time_s)])
    time_s = time_s[(time_s >= speed.time_s[0] - step_s) & (time_s <= speed.time_s[-1] + step_s)]

    distance = series.get("distance") or series.get("lap distance")
    others = {kind: series[kind] for kind in series.keys() & {"gap", "lap", "lap time"}}
    if lap_distance := series.get("lap distance", distance):
        others["lap distance"] = _without_repeats(lap_distance, speed)
    if power := _power(series, speed):
        others["power"] = power
    if "energy" in series:
        others["energy"] = _energy_used(series["energy"], speed)
    distance_m = _distances_m(time_s, speed, distance)
    if distance_m[-1] > _LONGEST_RUN_M:
        raise InputError(
            f"{path} covers {distance_m[-1] / 1000:,.0f} km; allowed is up to "
            f"{_LONGEST_RUN_M / 1000:,.0f} km, so look for a stray time, distance or speed"
        )
    return Run(time_s, distance_m, speed, position, spline, others)


def resets(values: Floats) -> NDArray[np.bool]:
    """Whether a count that starts again on each lap does so at each step."""
    return np.asarray((np.diff(values) < -0.2 * np.ptp(values)) & (values[1:] < values[:-1] / 2))


def _row_times_s(path: Path, channels: dict[str, Floats]) -> Floats:
    """The time of each row, which is NaN for a row that cannot be placed."""
    axis = next(k for k in ("time", "lap time", "distance", "lap distance") if k in channels)
    placed = np.flatnonzero(np.isfinite(channels[axis]))
    values = channels[axis][placed]
    speed = channels.get("speed", channels.get("x", values))[placed]
    if len(placed) < 10 or not np.isfinite(speed).any():
        raise InputError(f"{path} has too few samples for a lap")
    steps, starts_again = np.diff(values), resets(values)
    if (falls := (steps < 0) & ~starts_again).any():
        before, after = values[falls.argmax() :][:2]
        raise InputError(f"{path}: its {axis} goes back from {before:.10g} to {after:.10g}")
    if ((steps == 0) & (abs(np.diff(speed)) > 0)).mean() > 0.2:
        raise InputError(
            f"{path} has several samples at the same {axis}; give one car, with more decimals"
        )
    is_repeat = (values[1:] == 0) & (np.diff(speed) == 0)  # the line, at the end of both laps
    steps[starts_again] = (np.maximum(usual_step(values), values[1:]) * ~is_repeat)[starts_again]
    row_time_s = np.full_like(channels[axis], np.nan)
    if axis.endswith("time"):
        row_time_s[placed] = values + np.append(0, (steps - np.diff(values)).cumsum())
        if starts_again.any():
            channels["lap time"] = channels[axis]
    elif "speed" in channels:
        speed = np.interp(placed, placed[np.isfinite(speed)], speed[np.isfinite(speed)])
        row_time_s[placed] = np.append(
            0, (2 * steps / np.maximum(speed[1:] + speed[:-1], 1)).cumsum()
        )
    else:
        raise InputError(f"{path} needs a speed or a time beside its distance")
    return row_time_s


def _series(time_s: Floats, values: Floats) -> Series:
    """The samples that were logged. Of several at one time, the last stands."""
    is_logged = np.isfinite(time_s) & np.isfinite(values).reshape(len(time_s), -1).all(axis=1)
    time_s, values = time_s[is_logged], values[is_logged]
    is_last = np.diff(time_s, append=np.inf) > 1e-6
    return Series(time_s[is_last], values[is_last])


def _without_repeats(series: Series, speed: Series | None) -> Series:
    """An export repeats a slow channel's value until the next, although the car moves on."""
    steps = np.diff(series.values, axis=0).reshape(len(series.time_s) - 1, -1)
    is_new = np.append(True, steps.any(axis=1))
    if speed:
        is_new |= speed.at(series.time_s) < _MOVING_M_S
    return Series(series.time_s[is_new], series.values[is_new])


def _fixes(time_s: Floats, position_m: Floats, speed: Series | None) -> Series | None:
    """The positions to trust: not 0,0 for a lost fix, nor a jump away and back."""
    fixes = _series(time_s, position_m)
    if len(fixes.time_s) < 8:
        return None
    fixes = _without_repeats(fixes, speed)
    steps_m = np.linalg.norm(np.diff(fixes.values, axis=0), axis=1)
    jumps = np.pad(steps_m > _STRAY_M + _STRAY_M_S * np.diff(fixes.time_s), 1)
    is_stray = jumps[1:] & jumps[:-1]
    is_stray |= (jumps[1:] | jumps[:-1]) & ~fixes.values.any(axis=1)
    return Series(*(part[~is_stray] for part in fixes)) if (~is_stray).sum() >= 8 else None


def _distances_m(time_s: Floats, speed: Series, logged: Series | None) -> Floats:
    """What the distance channel says, and the sum of the speed wherever it says nothing."""
    summed = Series(time_s, cumulative_trapezoid(speed.at(time_s), time_s, initial=0))
    if not logged:
        return summed.values
    logged = _without_repeats(logged, speed)
    excess_m = np.diff(logged.values - summed.at(logged.time_s))
    excess_m[resets(logged.values)] = 0
    distance_m = summed.values + Series(logged.time_s, np.append(0, excess_m.cumsum())).at(time_s)
    return np.asarray(np.maximum.accumulate(distance_m))


def _power(series: dict[str, Series], speed: Series) -> Series | None:
    """With the sign that makes a moving car use energy."""
    power, voltage, current = (series.get(kind) for kind in ("power", "voltage", "current"))
    if not power and voltage and current and is_traction_voltage(voltage.values):
        power = Series(current.time_s, current.values * voltage.at(current.time_s) / 1000)
    if not power:
        return None
    used = power.values[speed.at(power.time_s) > _MOVING_M_S].sum()
    return Series(power.time_s, power.values if used >= 0 else -power.values)


def _energy_used(energy: Series, speed: Series) -> Series:
    """From a channel that counts up or down, perhaps from zero on each lap, less any Pit Boost."""
    steps = np.diff(energy.values)
    jumps = abs(steps) > _ENERGY_RESOLUTION_KWH + _MOST_POWER_KW * np.diff(energy.time_s) / 3600
    since_zero = energy.values[1:] * (abs(energy.values[1:]) < _ENERGY_RESOLUTION_KWH)
    steps[jumps] = (since_zero + np.append(0, steps[:-1] * ~jumps[:-1]) * (since_zero == 0))[jumps]
    is_standing = speed.at(energy.time_s) < _MOVING_M_S
    steps[is_standing[1:] & is_standing[:-1]] = 0
    return Series(energy.time_s, np.append(0, steps.cumsum()) * np.sign(steps.sum()))
