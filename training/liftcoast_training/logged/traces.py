"""Logged laps laid on the steps of a racing line, where they can be averaged and compared."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline
from scipy.ndimage import shift
from scipy.optimize import least_squares

from liftcoast.arrays import Floats
from liftcoast.event.circuit import RacingLine
from liftcoast.simulation.field.road import tow_strength
from liftcoast_training.logged.lap import LoggedLap

_FINE_S = 0.02
_FINE_A_STEP = 10
_LATE_FIX_M = 3.0
_SLOWEST_M_S = 0.5


class Trace(NamedTuple):
    """A lap, or the mean of several, with a value for each step of the line."""

    speed_m_s: Floats
    tow: Floats
    """The share of the full tow; zero where gaps were not logged."""
    lap_time_s: float
    energy_kwh: float | None
    speed_scale: float
    """What the logged speed was multiplied by, to cover the line in the time that it took."""

    def rolled(self, steps: float) -> "Trace":
        """The same lap, counted from a start line that lies `steps` earlier."""
        speed_m_s, tow = (shift(v, steps, mode="grid-wrap") for v in (self.speed_m_s, self.tow))
        return self._replace(speed_m_s=speed_m_s, tow=tow)


def lay_on_line(lap: LoggedLap, line: RacingLine, fixes_m: Floats | None = None) -> Trace:
    """The lap by how far along the line its fixes lie, or without them stretched evenly over it."""
    fine_s = np.linspace(0, lap.time_s[-1], round(lap.time_s[-1] / _FINE_S))
    speed = CubicSpline(lap.time_s, lap.speed_m_s)(fine_s).clip(min=_SLOWEST_M_S)
    driven_m = cumulative_trapezoid(speed, fine_s, initial=0)
    start_m, scale = 0.0, line.length_m / driven_m[-1]
    if fixes_m is not None:
        start_m, scale = _placing(lap, np.interp(lap.time_s, fine_s, driven_m), fixes_m)

    # A lap may begin a little off the line's start, so it is continued at its first and last speeds.
    steps, along_m = len(line.curvature_per_m), start_m + scale * driven_m
    edges_m = (np.arange(steps + 1) - 0.5) * line.step_m
    edges_s = np.interp(edges_m, along_m, fine_s)
    edges_s += (edges_m - along_m[0]).clip(max=0) / (scale * speed[0])
    edges_s += (edges_m - along_m[-1]).clip(min=0) / (scale * speed[-1])

    tow = np.zeros(steps)
    if lap.gap_s is not None:
        tow = np.interp(edges_s[1:], lap.time_s, tow_strength(lap.gap_s))
    return Trace(line.step_m / np.diff(edges_s), tow, lap.time_s[-1], lap.energy_kwh, scale)


def mean_trace(traces: Sequence[Trace]) -> Trace:
    """The energy is left out if some of the laps lack it."""
    channels: list[Any] = [
        None if any(value is None for value in values) else np.mean(values, axis=0)
        for values in zip(*traces, strict=True)
    ]
    return Trace(*channels)


def best_roll(values: Floats, wanted: Floats) -> tuple[float, float]:
    """The steps of `wanted` to roll `values` by for the closest match, and their correlation then."""
    count = _FINE_A_STEP * len(wanted)
    ours, theirs = (
        np.interp(np.arange(count) / count, np.arange(len(v)) / len(v), v - v.mean(), period=1)
        for v in (values, wanted)
    )
    match = np.fft.irfft(np.fft.rfft(theirs) * np.fft.rfft(ours).conj(), count)
    size = np.linalg.norm(ours) * np.linalg.norm(theirs)
    return float(match.argmax() / _FINE_A_STEP), float(match.max() / size) if size else 1.0


def _placing(lap: LoggedLap, driven_m: Floats, fixes_m: Floats) -> tuple[float, float]:
    """Where the lap starts, and the speed's scale. Fixes and speed may be logged out of step."""
    terms = np.column_stack([np.ones(len(driven_m)), driven_m, lap.speed_m_s])
    fit = least_squares(
        lambda x: terms @ x - fixes_m,
        [np.median(fixes_m - driven_m), 1, 0],
        lambda _: terms,
        loss="soft_l1",
        f_scale=_LATE_FIX_M,
        x_scale="jac",
    )
    return float(fit.x[0]), float(fit.x[1])
