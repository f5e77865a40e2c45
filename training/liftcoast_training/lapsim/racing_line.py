"""From a closed centre line to the line of least curvature that stays on the track."""

import casadi as ca
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from liftcoast.errors import InputError
from liftcoast.race.circuit import LINE_FORMAT, RacingLine
from liftcoast_training.lapsim.ipopt import ipopt

Points = NDArray[np.float64]

STEP_M = 5.0
HALF_WIDTH_M = 4.0
"""How far the car's centre may leave the centre line where an outline gives no widths."""
_SMOOTHING_M = 5.0
_NODE_SPACING_M = 3.0


def racing_line(centre_m: Points, name: str, credit: str) -> RacingLine:
    # Straights may be a single long segment, so subdivide before smoothing.
    fine = _resample(centre_m, 1.0)
    centre = _resample(gaussian_filter1d(fine, _SMOOTHING_M, axis=0, mode="wrap"), _NODE_SPACING_M)
    tangent = np.roll(centre, -1, axis=0) - np.roll(centre, 1, axis=0)
    left = tangent[:, ::-1] * [-1, 1] / np.linalg.norm(tangent, axis=1, keepdims=True)
    line = centre + _straightest_offsets_m(centre, left)[:, None] * left

    moves = np.roll(line, -1, axis=0) - line
    lengths_m = np.linalg.norm(moves, axis=1)
    heading = np.unwrap(np.arctan2(*np.vstack([moves, moves, moves]).T[::-1]))
    length_m = float(lengths_m.sum())
    middles_m = np.cumsum(np.tile(lengths_m, 3)) - np.tile(lengths_m, 3) / 2 - length_m
    steps = round(length_m / STEP_M)
    edges = np.interp((np.arange(steps + 1) - 0.5) * length_m / steps, middles_m, heading)
    return RacingLine(
        format=LINE_FORMAT,
        name=name,
        credit=credit,
        length_m=round(length_m, 1),
        start_heading_rad=round(float(edges[1] % (2 * np.pi)), 4),
        curvature_per_m=tuple((np.diff(edges) * steps / length_m).round(6).tolist()),
    )


def _resample(loop: Points, spacing_m: float) -> Points:
    closed = np.vstack([loop, loop[:1]])
    distance_m = np.append(0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum())
    even_m = np.linspace(0, distance_m[-1], round(distance_m[-1] / spacing_m), endpoint=False)
    return np.column_stack([np.interp(even_m, distance_m, axis) for axis in closed.T])


def _straightest_offsets_m(centre: Points, left: Points) -> Points:
    """The sideways offsets that minimise the integral of squared curvature."""
    count = len(centre)
    offset = ca.SX.sym("offset", count)
    x, y = (centre[:, axis] + offset * left[:, axis] for axis in range(2))
    ahead = np.roll(np.arange(count), -1).tolist()
    dx, dy = x[ahead] - x, y[ahead] - y
    turn = ca.atan2(dx * dy[ahead] - dy * dx[ahead], dx * dx[ahead] + dy * dy[ahead])
    length = ca.sqrt(dx**2 + dy**2)
    solver = ipopt({"x": offset, "f": 100 * ca.sum1(2 * turn**2 / (length + length[ahead]))})
    result = solver(x0=0, lbx=-HALF_WIDTH_M, ubx=HALF_WIDTH_M)
    if not solver.stats()["success"]:
        raise InputError(f"no racing line fits this outline ({solver.stats()['return_status']})")
    return np.array(result["x"]).ravel()
