"""From a closed centre line to the line of least curvature that stays on the track."""

import casadi as ca
import numpy as np
from msgspec.structs import replace
from scipy.ndimage import gaussian_filter1d

from liftcoast.arrays import Floats
from liftcoast.errors import InputError, require_between
from liftcoast.event.circuit import LINE_FORMAT, OFFICIAL_SCALES, RacingLine
from liftcoast.event.event import Circuit
from liftcoast_training.lapsim.ipopt import ipopt
from liftcoast_training.lapsim.outline import LENGTHS_M, Outline, distances_m

STEP_M = 5.0
_HALF_CAR_M = 1.0
_SMOOTHING_M = (3.0, 4.0)
"""Two passes: noise lengthens a path, so the second runs along truer distances than the first."""
_NODE_SPACING_M = 3.0
_MOST_TURNING_RAD_PER_KM = 30  # a tight street circuit turns through about 12


def clean_outline(outline: Outline, circuit: Circuit) -> Outline:
    """Evenly spaced and smooth, from the start line, in the racing direction, at the official length."""
    table = np.hstack(outline)
    for smoothing_m in _SMOOTHING_M:  # a straight may be one long segment, so subdivide first
        table = gaussian_filter1d(_resample(table, 1.0), smoothing_m, axis=0, mode="wrap")
    along_m = distances_m(table[:, :2])
    length_m = along_m[-1]
    require_between("the outline's length", length_m, *LENGTHS_M, "m")
    start_m = _start_m(circuit, length_m)
    east, north = (table[:, :2] - table[:, :2].mean(axis=0)).T
    if abs(east @ np.roll(north, -1) - north @ np.roll(east, -1)) / 2 < 2 * length_m:
        raise InputError("the outline encloses no infield; it doubles back on itself")
    heading = np.unwrap(np.arctan2(*np.diff(table[::10, :2], axis=0).T))
    if abs(np.diff(heading)).sum() > _MOST_TURNING_RAD_PER_KM * length_m / 1000:
        raise InputError("the outline zigzags; its points are out of order")
    table = np.roll(table, -along_m.searchsorted(start_m), axis=0)
    if circuit.reverse:
        table = np.roll(table[::-1, [0, 1, 3, 2]], 1, axis=0)
    if circuit.length_m:
        table[:, :2] *= _scale(circuit.length_m, length_m)
    return Outline(*np.hsplit(_resample(table, _NODE_SPACING_M), 2))


def racing_line(outline: Outline, name: str, credit: str) -> RacingLine:
    """The line through a clean outline."""
    centre = outline.centre_m
    tangent = np.roll(centre, -1, axis=0) - np.roll(centre, 1, axis=0)
    left = tangent[:, ::-1] * [-1, 1] / np.linalg.norm(tangent, axis=1, keepdims=True)
    room_m = (outline.widths_m - _HALF_CAR_M).clip(min=0.1)
    offsets_m = _straightest_offsets_m(centre, left, room_m)
    return line_through(centre + offsets_m[:, None] * left, name, credit)


def line_through(line: Floats, name: str, credit: str) -> RacingLine:
    """The curvature, at even steps, of a smooth loop of points."""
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


def started_at(line: RacingLine, start_m: float) -> RacingLine:
    """The same line from a start that lies further round, to the nearest step."""
    curvature = np.array(line.curvature_per_m)
    steps = round(start_m / line.step_m) % len(curvature)
    heading_rad = line.start_heading_rad + line.step_m * curvature[1 : steps + 1].sum()
    return replace(
        line,
        start_heading_rad=round(float(heading_rad % (2 * np.pi)), 4),
        curvature_per_m=tuple(np.roll(curvature, -steps).tolist()),
    )


def placed_line(line: RacingLine, circuit: Circuit) -> RacingLine:
    """A stored racing line from the circuit's start line, at its official length."""
    if circuit.reverse:
        raise InputError("circuit.reverse needs an outline; a racing line has its own direction")
    line = started_at(line, _start_m(circuit, line.length_m))
    if not circuit.length_m:
        return line
    curvature = np.array(line.curvature_per_m) / _scale(circuit.length_m, line.length_m)
    return replace(
        line, length_m=circuit.length_m, curvature_per_m=tuple(curvature.round(6).tolist())
    )


def _start_m(circuit: Circuit, length_m: float) -> float:
    require_between("circuit.start_m", circuit.start_m, 0, round(length_m), "m")
    return circuit.start_m


def _scale(official_m: float, length_m: float) -> float:
    least_m, most_m = (round(scale * length_m) for scale in OFFICIAL_SCALES)
    require_between("circuit.length_m", official_m, least_m, most_m, "m for this outline")
    return official_m / length_m


def _resample(table: Floats, spacing_m: float) -> Floats:
    """Rows at even distances round the loop that the first two columns trace."""
    along_m = distances_m(table[:, :2])
    if along_m[-1] > 10 * LENGTHS_M[1]:
        raise InputError(
            f"the outline is {along_m[-1] / 1000:,.0f} km long; its points are out of order"
        )
    even_m = np.linspace(0, along_m[-1], round(along_m[-1] / spacing_m), endpoint=False)
    return np.column_stack([np.interp(even_m, along_m, np.append(c, c[0])) for c in table.T])


def _straightest_offsets_m(centre: Floats, left: Floats, room_m: Floats) -> Floats:
    """The sideways offsets that minimise the integral of squared curvature."""
    count = len(centre)
    offset = ca.SX.sym("offset", count)
    x, y = (centre[:, axis] + offset * left[:, axis] for axis in range(2))
    ahead = np.roll(np.arange(count), -1).tolist()
    dx, dy = x[ahead] - x, y[ahead] - y
    turn = ca.atan2(dx * dy[ahead] - dy * dx[ahead], dx * dx[ahead] + dy * dy[ahead])
    length = ca.sqrt(dx**2 + dy**2)
    solver = ipopt({"x": offset, "f": 100 * ca.sum1(2 * turn**2 / (length + length[ahead]))})
    result = solver(x0=0, lbx=-room_m[:, 0], ubx=room_m[:, 1])
    if not solver.stats()["success"]:
        raise InputError(f"no racing line fits this outline ({solver.stats()['return_status']})")
    return np.array(result["x"]).ravel()
