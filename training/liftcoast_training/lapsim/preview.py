"""Draws a circuit's outline, racing line, start and attack zone, for the user to check."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from liftcoast.event.circuit import RacingLine
from liftcoast.files import replace_file
from liftcoast_training.lapsim.outline import Outline

_MARK_EVERY_M = 250


def draw_preview(
    path: Path, title: str, line: RacingLine, outline: Outline | None, zone: float | None
) -> None:
    figure = Figure(figsize=(8, 7), layout="constrained")
    axes = figure.subplots()
    points = line.positions_m()
    if outline:
        centre = outline.centre_m + points.mean(axis=0) - outline.centre_m.mean(axis=0)
        axes.fill(
            *centre.T, fill=False, edgecolor="0.85", linewidth=9, joinstyle="round", label="track"
        )
    axes.fill(*points.T, fill=False, edgecolor="tab:blue", label="racing line")
    for distance_m in np.arange(_MARK_EVERY_M, line.length_m - 50, _MARK_EVERY_M):
        mark = points[int(distance_m / line.step_m)]
        axes.plot(*mark, "k.")
        axes.annotate(f"{distance_m:.0f} m", mark, (5, 5), textcoords="offset points", fontsize=8)
    axes.plot(*points[0], "ks", label="start line")
    axes.annotate(
        "",
        points[0] + 12 * (points[1] - points[0]),
        points[0],
        arrowprops={"width": 2, "color": "k"},
    )
    if zone is not None:
        axes.plot(*points[int(zone * (len(points) - 1))], "m^", markersize=10, label="attack zone")
    turning = "anticlockwise" if sum(line.curvature_per_m) > 0 else "clockwise"
    axes.set_title(f"{title}: {line.length_m:,.0f} m racing line, {turning}", parse_math=False)
    axes.set(xlabel="east (m)", ylabel="north (m)")
    axes.axis("equal")
    axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, dpi=100)
    replace_file(path, picture.getvalue())
