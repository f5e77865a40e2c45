"""The rest of the race as a linear model about one set of targets.

All laps are evaluated in one batch, at the states that the last step predicted. A lap's time and
energy do not depend on the battery's state, and its temperature rise is linear in the temperature.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.planning.solver.stint import Path, Stint

_Q_RELUCTANCE_S = 5e-4  # Q mode's cost starts flat; this keeps it at exactly 0 when heat is free
_UNUSED_S_PER_KWH = 0.1  # above flat out nothing depends on the target; this tilts it back
_NUDGES = np.array([[0.2], [1.0]])
"""Of the energy and of the temperature, after the stencil's points and the lap itself."""
_ENERGY_NUDGES, _BATTERY_NUDGES = (_NUDGES * np.eye(2, 8, 6))[..., None]


class Linearised(NamedTuple):
    """The race about `controls`. The states are those after each lap."""

    controls: Floats
    time_s: float
    energy_kwh: Floats
    battery_c: Floats
    time_slope: Floats
    used_slope: Floats
    """`[control, lap]`, as is the time's."""
    curvatures: Floats
    """`[outcome, control, lap]`, of the time, the energy used and the temperature rise."""
    heat_of_rise: Floats
    heat_of_used: Floats
    """`[later lap, lap]`: what a lap's rise, and its energy, add to a later temperature."""
    heat_rows: Floats
    """What each control adds to the temperature after each lap."""
    drift_kwh: float
    """How far the energy lies from that at which the laps were evaluated."""

    def moved(self, controls: Floats, move: Floats, start: Path) -> Path:
        """Where a move of the controls is predicted to lead."""
        energy_kwh, battery_c = start.energy_kwh.copy(), start.battery_c.copy()
        used_kwh = self.used_slope * move
        energy_kwh[1:] = self.energy_kwh - (used_kwh[0] + used_kwh[1]).cumsum()
        battery_c[1:] = self.battery_c + self.heat_rows @ move.ravel()
        return Path(controls, energy_kwh, battery_c)


@cache
def _lower_triangle(laps: int) -> Floats:
    return np.tri(laps)


def linearise(stint: Stint, path: Path) -> Linearised:
    controls, start, laps = path.controls, stint.start, stint.laps
    energy_kwh, battery_c = path.energy_kwh[:-1], path.battery_c[:-1]
    points, shift = stint.stencil(controls, 8)
    values = stint.outcomes(points, energy_kwh + _ENERGY_NUDGES, battery_c + _BATTERY_NUDGES)
    time_s = values[0, 5].sum()
    values[0] += _UNUSED_S_PER_KWH * (points[0] - values[1])
    slopes, curvatures = stint.derivatives(values, shift)
    time_slope, used_slope, rise_slope = slopes
    time_slope[1] += _Q_RELUCTANCE_S
    used_kwh, rise_c = values[1, 5], values[2, 5]
    rise_per_kwh, rise_per_c = (values[2, 6:] - rise_c) / _NUDGES

    energy_after = start.energy_kwh - used_kwh.cumsum()
    drift_kwh = energy_after + used_kwh - energy_kwh
    kept = (1 + rise_per_c).cumprod()
    gained_c = rise_c + rise_per_kwh * drift_kwh - rise_per_c * battery_c
    via_charge = (rise_per_kwh / kept).cumsum()
    reach = _lower_triangle(laps) * kept[:, None]
    heat_of_rise, heat_of_used = reach / kept, reach * (via_charge - via_charge[:, None])
    heat_rows = heat_of_rise[:, None] * rise_slope + heat_of_used[:, None] * used_slope
    return Linearised(
        controls,
        time_s,
        energy_after,
        kept * start.battery_c + heat_of_rise @ gained_c,
        time_slope,
        used_slope,
        curvatures,
        heat_of_rise,
        heat_of_used,
        heat_rows.reshape(laps, -1),
        abs(drift_kwh).max(),
    )
