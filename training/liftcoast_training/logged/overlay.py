"""Draws the logged and the modelled speed over each other."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from liftcoast.event.lap_fit import LapFit
from liftcoast.files import replace_file


def draw_overlay(path: Path, title: str, fit: LapFit) -> None:
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    speeds, misses = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    speeds.set_title(title, parse_math=False)
    if fit.logged_kph:
        speeds.plot(fit.distance_m, fit.logged_kph, color="0.2", linewidth=2.2, label="logged")
    models = {"model": (fit.model_kph, "C0-")}
    if fit.before_kph != fit.model_kph:
        models["before the fit"] = fit.before_kph, "C1:"
    for label, (kph, style) in models.items():
        speeds.plot(fit.distance_m, kph, style, label=label)
        if fit.logged_kph:
            misses.plot(fit.distance_m, np.subtract(kph, fit.logged_kph), style)
    speeds.set_ylabel("speed (km/h)")
    misses.set(xlabel="distance (m)", ylabel="over logged")
    speeds.legend(loc="lower right", ncols=3)
    for axes in (speeds, misses):
        axes.grid(alpha=0.3)
    figure.savefig(picture := io.BytesIO(), dpi=100)
    replace_file(path, picture.getvalue())
