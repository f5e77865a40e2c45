"""Logger files of a made-up car, with the troubles of real ones."""

from functools import cache

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy.ndimage import gaussian_filter1d

from liftcoast_training.lapsim.optimal_lap import LapSolver


def made_up_car(car, seed):
    """Unlike the template in every figure that is fitted, and in rolling resistance, which is not."""
    rng = np.random.default_rng(seed)
    spans = {
        "grip": (1.05, 1.5),
        "drag_area_m2": (0.6, 1.05),
        "lift_area_m2": (0.8, 2.2),
        "efficiency": (0.86, 0.94),
        "braking_share": (0.6, 0.9),
        "drive_axle_load": (0.55, 0.75),
        "rolling_resistance": (0.014, 0.016),
    }
    return replace(car, **{name: float(rng.uniform(*span)) for name, span in spans.items()})


def made_up_log(event, line, epls_kwh, seed, hertz=10, tows=None):
    """Laps between two part laps. A tow is the share of the drag that a car 0.5 s ahead takes."""
    rng, solver = np.random.default_rng(seed), LapSolver(event, line)
    drive = cache(lambda epl_kwh, tow: solver.for_car(event.car, 1 - tow).solve(epl_kwh, 1))
    points_m, steps = line.positions_m(), []
    epls_kwh, tows = [epls_kwh[0], *epls_kwh, epls_kwh[-1]], [0, *(tows or [0] * len(epls_kwh)), 0]
    for number, (epl_kwh, tow) in enumerate(zip(epls_kwh, tows, strict=True)):
        lap = drive(epl_kwh, tow)
        columns = lap.step_s, lap.speed_m_s, lap.power_kw, *points_m.T, number, 0.5 if tow else 99
        steps.append(np.column_stack(np.broadcast_arrays(*columns)))
    step_s, speed, power_kw, east_m, north_m, number, gap_s = np.vstack(steps).T
    middles_s = step_s.cumsum() - step_s / 2
    time_s = np.arange(steps[0][:, 0].sum() - 5, middles_s[-len(points_m)] + 5, 1 / hertz)

    def logged(values, noise=0.0, late_s=0.0):
        return np.interp(time_s - late_s, middles_s, values) + rng.normal(0, noise, len(time_s))

    def fixes(values):
        drift = gaussian_filter1d(rng.normal(size=len(time_s)), 5 * hertz)
        return logged(values, 0.5, late_s=0.2) + drift / drift.std()

    return pd.DataFrame(
        {
            "time_s": time_s - time_s[0],
            "lap": logged(number).round().astype(int),
            "speed_kmh": 1.01 * logged(3.6 * speed, 1.0),
            "x_m": fixes(east_m),
            "y_m": fixes(north_m),
            "power_kw": logged(power_kw, 5.0),
            "gap_s": gap_s[middles_s.searchsorted(time_s)],
        }
    ).round(2)
