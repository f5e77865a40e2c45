"""The racing line that logged laps drove, from their positions.

A satellite fix is good across the track and poor along it, because it may be late or repeated. So
the line is a smooth closed curve that is held close to the fixes sideways and only loosely lengthways.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.errors import InputError, require_between
from liftcoast.event.circuit import RacingLine
from liftcoast_training.lapsim.outline import LENGTHS_M, distances_m
from liftcoast_training.lapsim.racing_line import line_through
from liftcoast_training.logged.lap import LoggedLap
from liftcoast_training.logged.reader import read_laps

_CUT_OFF_RAD_S = 2.6
"""Steering that is quicker than this is smoothed away. A hairpin turns at about 1 rad/s."""
_SIDEWAYS_M, _LENGTHWAYS_M = 1.0, 8.0
"""How far a fix usually lies from the line."""
_POINTS = 4000
_MOST_FIXES_A_LAP, _MOST_LAPS = 300, 12
_SEARCH_S = 2.5
_ROUNDS = 5
_MOST_SCATTER_M = 6.0
_GREEN_SPREAD = 0.06


def line_from_log(path: Path, name: str) -> RacingLine:
    """The line that a logger file's green laps drove, from its start line."""
    laps = green_laps(read_laps(path))
    if any(lap.position_m is None for lap in laps):
        raise InputError(
            f"{path} has no positions, so it cannot give the circuit; "
            "start from an outline, and then fit the car to this file"
        )
    return DrivenLine(laps).racing_line(name, path)


def green_laps(laps: list[LoggedLap]) -> list[LoggedLap]:
    """Leaves out standing starts, neutralised laps, spins, and laps into or out of the pits."""
    usual_s = np.percentile([lap.time_s[-1] for lap in laps], 25, method="lower")
    return [lap for lap in laps if abs(lap.time_s[-1] / usual_s - 1) <= _GREEN_SPREAD]


class DrivenLine:
    """A closed curve through the fixes of some laps, from their start line."""

    def __init__(self, laps: Sequence[LoggedLap]) -> None:
        laps = sorted(laps, key=lambda lap: lap.time_s[-1])[:_MOST_LAPS]
        self._lap_s = float(np.mean([lap.time_s[-1] for lap in laps]))
        # The curve runs evenly in the time of a mean lap, so it has most detail in slow corners.
        self._shares = np.linspace(0, 1, _POINTS)
        self._phases = np.mean([_phases(lap, self._shares) for lap in laps], axis=0)
        rows = [_thinned(lap) for lap in laps]
        fixes_m = np.vstack([_fixes_m(lap)[row] for lap, row in zip(laps, rows, strict=True)])
        expected = np.concatenate(
            [self._expected_phases(lap)[row] for lap, row in zip(laps, rows, strict=True)]
        )
        self._harmonics = np.arange(1, round(2 * _CUT_OFF_RAD_S * self._lap_s / (2 * np.pi)))
        phases, weights = expected, np.ones(len(expected))
        heading = np.tile([1.0, 0.0], (len(expected), 1))
        for round_ in range(_ROUNDS):
            lengthways = _SIDEWAYS_M / _LENGTHWAYS_M if round_ else 1.0
            self._fit(fixes_m, phases, heading, weights, lengthways)
            phases, heading, sideways_m = self._nearest(fixes_m, expected)
            weights = 1 / (1 + (sideways_m / (2 * _SIDEWAYS_M)) ** 2)
        self.length_m = float(self._along_m[-1])
        require_between("the logged lap's length", self.length_m, *LENGTHS_M, "m")
        if (scatter_m := np.median(abs(sideways_m))) > _MOST_SCATTER_M:
            raise InputError(
                f"the logged positions lie {scatter_m:.0f} m from any smooth line; "
                "they are too noisy, or the laps are not all of one circuit"
            )

    def racing_line(self, name: str, log: Path) -> RacingLine:
        return line_through(self._points_m, name, f"Computed from the positions in {log.name}")

    def along_m(self, lap: LoggedLap) -> Floats:
        """How far along the line each of a lap's fixes lies, below zero just before the start."""
        phases = self._nearest(_fixes_m(lap), self._expected_phases(lap))[0]
        laps, within = np.divmod(phases, 1)
        on_lap_m = np.interp(within, np.linspace(0, 1, _POINTS + 1), self._along_m)
        return np.asarray(laps * self.length_m + on_lap_m)

    def _expected_phases(self, lap: LoggedLap) -> Floats:
        return np.asarray(np.interp(_distance_shares(lap), self._shares, self._phases))

    def _waves(self, phases: Floats) -> Floats:
        angles = 2 * np.pi * np.outer(phases, self._harmonics)
        return np.column_stack([np.ones(len(phases)), np.cos(angles), np.sin(angles)])

    def _fit(
        self, fixes_m: Floats, phases: Floats, heading: Floats, weights: Floats, lengthways: float
    ) -> None:
        """Least squares on a Fourier series, with a price on the fourth derivative."""
        waves = self._waves(phases)
        directions = np.vstack([heading[:, ::-1] * [-1, 1], lengthways * heading])
        directions *= np.tile(np.sqrt(weights), 2)[:, None]
        design = np.hstack([directions[:, [axis]] * np.tile(waves, (2, 1)) for axis in range(2)])
        wanted = (directions * np.tile(fixes_m, (2, 1))).sum(axis=1)
        rates = 2 * np.pi * self._harmonics / self._lap_s / _CUT_OFF_RAD_S
        price = np.tile([0, *rates**8, *rates**8], 2) * weights.sum() / 4
        terms = np.linalg.solve(design.T @ design + np.diag(price), design.T @ wanted)
        self._points_m = self._waves(np.arange(_POINTS) / _POINTS) @ terms.reshape(2, -1).T
        self._along_m = distances_m(self._points_m)

    def _nearest(self, fixes_m: Floats, expected: Floats) -> tuple[Floats, Floats, Floats]:
        """The phase, heading and sideways miss of each fix, looking only near where it should be."""
        reach = round(_POINTS * _SEARCH_S / self._lap_s)
        near = (expected * _POINTS).round().astype(int)[:, None] + np.arange(-reach, reach + 1)
        squares = ((self._points_m[near % _POINTS] - fixes_m[:, None]) ** 2).sum(axis=2)
        best = near[np.arange(len(near)), squares.argmin(axis=1)]
        heading = self._points_m[(best + 1) % _POINTS] - self._points_m[(best - 1) % _POINTS]
        heading /= np.linalg.norm(heading, axis=1, keepdims=True)
        east, north = (fixes_m - self._points_m[best % _POINTS]).T
        return best / _POINTS, heading, north * heading[:, 0] - east * heading[:, 1]


def _fixes_m(lap: LoggedLap) -> Floats:
    assert lap.position_m is not None
    return lap.position_m


def _distance_shares(lap: LoggedLap) -> Floats:
    return lap.distance_m / float(lap.distance_m[-1])


def _phases(lap: LoggedLap, shares: Floats) -> Floats:
    """The share of the lap's time at each share of its distance."""
    return np.asarray(np.interp(shares, _distance_shares(lap), lap.time_s / lap.time_s[-1]))


def _thinned(lap: LoggedLap) -> slice:
    return slice(1, -1, -(-len(lap.time_s) // _MOST_FIXES_A_LAP))
