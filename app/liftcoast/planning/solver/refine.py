"""The best EPL and Q mode for one attack schedule, by sequential quadratic programming.

Each iteration evaluates all laps in one batch at the states that the last one predicted, folds
the lap-to-lap dynamics into dense constraints, and solves a small QP. A lap's time and energy
do not depend on the battery's state, and its temperature rise is linear in the temperature.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.planning.solver.status import Status
from liftcoast.planning.solver.step_program import Linearised, StepProgram
from liftcoast.planning.solver.stint import Path, Stint

_CONVERGED_S = 2e-4
_CLOSING_S, _CLOSING_RATIO = 0.01, 0.02  # a step this small, and this much smaller than the last
_Q_RELUCTANCE_S = 5e-4  # Q mode's cost starts flat; this keeps it at exactly 0 when heat is free
_UNUSED_S_PER_KWH = 0.1  # above flat out nothing depends on the target; this tilts it back
_MOST_ITERATIONS = 40
_NUDGES = np.array([[0.2], [1.0]])
"""Of the energy and of the temperature, after the stencil's points."""
_ENERGY_NUDGES, _BATTERY_NUDGES = (_NUDGES * np.eye(2, 8, 6))[..., None]


class Prices(NamedTuple):
    """What one more kWh used, or one more °C gained, on each lap would cost the race."""

    s_per_kwh: Floats
    s_per_c: Floats
    allowance_s_per_kwh: float = 0.0
    limit_s_per_c: float = 0.0

    def cost_s(self, outcomes: Floats) -> Floats:
        return np.asarray(outcomes[0] + self.s_per_kwh * outcomes[1] + self.s_per_c * outcomes[2])


class Refined(NamedTuple):
    stint: Stint
    path: Path
    prices: Prices
    cost_s: float
    """Race time, plus the price of any margin or limit that gave way."""
    status: Status


@cache
def _lower_triangle(laps: int) -> Floats:
    return np.tri(laps)


def refine(stint: Stint, path: Path, prices: Prices | None = None) -> Refined:
    laps, start = len(stint.laps_left), stint.start
    prices = prices or Prices(np.zeros(laps), np.zeros(laps))
    controls = np.minimum(np.maximum(path.controls, stint.lowest), stint.highest)
    states = np.array([path.energy_kwh, path.battery_c])
    states[:, 0] = start.energy_kwh, start.battery_c
    energy_kwh, battery_c = states[:, :-1]
    damping, last_move, last_gain_s = np.ones((2, laps)), np.zeros((2, laps)), 0.0
    points, program = np.empty((2, 8, laps)), StepProgram(stint)

    for _ in range(_MOST_ITERATIONS):
        points[:, :5], shift = stint.stencil(controls)
        points[:, 5:] = controls[:, None]
        values = stint.outcomes(points, energy_kwh + _ENERGY_NUDGES, battery_c + _BATTERY_NUDGES)
        time_s = values[0, 5].sum()
        values[0] += _UNUSED_S_PER_KWH * (points[0] - values[1])
        slopes, curvatures = stint.derivatives(values.swapaxes(0, 1), shift[:, None])
        time_slope, used_slope, rise_slope = slopes.swapaxes(0, 1)
        time_slope[1] += _Q_RELUCTANCE_S
        used_kwh, rise_c = values[1:, 5]
        rise_per_kwh, rise_per_c = (values[2, 6:] - rise_c) / _NUDGES

        # The states that these controls lead to, and how each control would move them.
        energy_after = start.energy_kwh - used_kwh.cumsum()
        drift_kwh = energy_after + used_kwh - energy_kwh
        kept = (1 + rise_per_c).cumprod()
        gained_c = rise_c + rise_per_kwh * drift_kwh - rise_per_c * battery_c
        battery_after = kept * (start.battery_c + (gained_c / kept).cumsum())
        via_charge = (rise_per_kwh / kept).cumsum()
        reach = _lower_triangle(laps) * kept[:, None]
        heat_of_rise, heat_of_used = reach / kept, reach * (via_charge - via_charge[:, None])
        heat_rows = (
            heat_of_rise[:, None] * rise_slope + heat_of_used[:, None] * used_slope
        ).reshape(laps, -1)

        curvature = damping * stint.convex(prices.cost_s(curvatures.swapaxes(0, 1)))
        linear = Linearised(
            controls, time_slope, curvature, heat_rows, battery_after, used_slope, energy_after
        )
        move, heat_prices, energy_price, breach_s, status = program.solve(linear)
        gain_s = np.vdot(curvature * move, move) / 2
        closing = gain_s < min(_CLOSING_S, _CLOSING_RATIO * last_gain_s)
        if closing and gain_s > _CONVERGED_S:
            # Another iteration would only correct for the heat's curvature, which is known already.
            battery_after += heat_of_rise @ (curvatures[:, 2] * move**2).sum(axis=0) / 2
            move, heat_prices, energy_price, breach_s, status = program.solve(linear)
        s_per_kwh = energy_price + heat_prices @ heat_of_used
        prices = Prices(
            s_per_kwh, heat_prices @ heat_of_rise, energy_price, float(heat_prices.sum())
        )

        controls = np.minimum(np.maximum(controls + move, stint.lowest), stint.highest)
        states[0, 1:] = energy_after - (used_slope * move).sum(axis=0).cumsum()
        states[1, 1:] = battery_after + heat_rows @ move.ravel()
        if (closing or gain_s < _CONVERGED_S) and abs(drift_kwh).max() < 0.05:
            break
        # A control that overshoots sits where the curvature was underrated: stiffen it.
        overshot = (move + 0.25 * last_move) * last_move < -1e-12
        damping = np.where(overshot, 3 * damping, np.maximum(0.8 * damping, 1))
        last_move, last_gain_s = move, gain_s
    else:
        status = status if status is Status.FAILED else Status.UNSETTLED
    cost_s = (
        time_s + np.vdot(time_slope, move) + np.vdot(curvatures[:, 0] * move, move) / 2 + breach_s
    )
    return Refined(stint, Path(controls, *states), prices, float(cost_s), status)
