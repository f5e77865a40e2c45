"""The best EPL and Q mode for one attack schedule, by sequential quadratic programming.

Each iteration evaluates all laps in one batch at the states that the last one predicted, folds
the lap-to-lap dynamics into dense constraints, and solves a small QP. A lap's time and energy
do not depend on the battery's state, and its temperature rise is linear in the temperature.
"""

from functools import cache
from typing import NamedTuple

import daqp
import numpy as np

from liftcoast.strategy.stint import GUARD_KWH, Floats, Path, Stint

_MARGIN_S_PER_C = 100.0
_BREACH_S = 2000.0
"""Prices far above what heat or energy is ever worth: a margin gives way first, a rule last."""
_CONVERGED_S = 1e-4
_Q_RELUCTANCE_S = 5e-4  # Q mode's cost starts flat; this keeps it at exactly 0 when heat is free
_MOST_ITERATIONS = 40
_LEAST_CURVATURE = np.array([[1e-4], [3e-5]])  # seconds over a stencil step squared
_NUDGE_KWH, _NUDGE_C = 0.2, 1.0
_ENERGY_NUDGES = np.array([0.0] * 7 + [_NUDGE_KWH, 0.0])[:, None]
_BATTERY_NUDGES = np.array([0.0] * 8 + [_NUDGE_C])[:, None]
_UNBOUNDED = 1e30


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


def convex(stint: Stint, curvature: Floats, cross: Floats) -> tuple[Floats, Floats]:
    """Each lap's 2 × 2 Hessian, made positive definite."""
    least = (_LEAST_CURVATURE / stint.stencil_step**2).reshape(2, *[1] * cross.ndim)
    curvature = np.maximum(curvature, least)
    most = 0.8 * np.sqrt(curvature[0] * curvature[1])
    return curvature, np.minimum(np.maximum(cross, -most), most)


@cache
def _lower_triangle(laps: int) -> Floats:
    return np.tri(laps)


def refine(stint: Stint, path: Path, prices: Prices | None = None) -> Refined:
    laps, start = len(stint.laps_left), stint.start
    prices = prices or Prices(np.zeros(laps), np.zeros(laps))
    controls = np.clip(path.controls, stint.lowest, stint.highest)
    energy_kwh, battery_c = path.energy_kwh[:-1], path.battery_c[:-1]
    damping, last_move = np.ones((2, laps)), np.zeros((2, laps))
    points = np.empty((2, 9, laps))

    for _ in range(_MOST_ITERATIONS):
        points[:, :6], shift = stint.stencil(controls)
        points[:, 6:] = controls[:, None]
        values = stint.outcomes(points, energy_kwh + _ENERGY_NUDGES, battery_c + _BATTERY_NUDGES)
        slopes, curvatures, crosses = stint.derivatives(values.swapaxes(0, 1))
        slopes -= curvatures * shift[:, None] + crosses * shift[::-1, None]
        time_slope, used_slope, rise_slope = slopes.swapaxes(0, 1)
        time_slope[1] += _Q_RELUCTANCE_S
        time_s, used_kwh, rise_c = values[:, 6]
        rise_per_kwh = (values[2, 7] - rise_c) / _NUDGE_KWH
        rise_per_c = (values[2, 8] - rise_c) / _NUDGE_C

        # The states that these controls lead to, and how each control would move them.
        energy_after = start.energy_kwh - used_kwh.cumsum()
        rise_c = rise_c + rise_per_kwh * (energy_after + used_kwh - energy_kwh)
        kept = (1 + rise_per_c).cumprod()
        battery_after = kept * (start.battery_c + ((rise_c - rise_per_c * battery_c) / kept).cumsum())
        via_charge = (rise_per_kwh / kept).cumsum()
        reach = _lower_triangle(laps) * kept[:, None]
        heat_of_rise, heat_of_used = reach / kept, reach * (via_charge - via_charge[:, None])
        heat_rows = heat_of_rise[:, None] * rise_slope + heat_of_used[:, None] * used_slope

        curvature, cross = convex(stint, prices.cost_s(curvatures.swapaxes(0, 1)), prices.cost_s(crosses))
        step = _Step(stint, controls, curvature * damping, cross, time_slope)
        step.solve(heat_rows.reshape(laps, -1), battery_after, used_slope, energy_after)

        move = step.move
        prices = Prices(
            step.energy_price + step.heat_prices @ heat_of_used,
            step.heat_prices @ heat_of_rise,
            step.energy_price,
            float(step.heat_prices.sum()),
        )
        controls = np.clip(controls + move, stint.lowest, stint.highest)
        energy_after -= (used_slope * move).sum(axis=0).cumsum()
        battery_after += heat_rows.reshape(laps, -1) @ move.ravel()
        path = Path(controls, np.append(start.energy_kwh, energy_after), np.append(start.battery_c, battery_after))
        drift_kwh = abs(path.energy_kwh[:-1] - energy_kwh).max()
        energy_kwh, battery_c = path.energy_kwh[:-1], path.battery_c[:-1]
        if (curvature * damping * move**2).sum() < 2 * _CONVERGED_S and drift_kwh < 0.05:
            break
        # A control that overshoots sits where the curvature was underrated: stiffen it.
        overshot = move * last_move < -0.25 * last_move**2 - 1e-12
        damping = np.where(overshot, 3 * damping, np.maximum(0.8 * damping, 1))
        last_move = move
    cost_s = time_s.sum() + (time_slope * move).sum() + step.breach_s
    return Refined(stint, path, prices, float(cost_s))


class _Step:
    """One quadratic program: the move of every control, and the prices of the limits."""

    def __init__(
        self, stint: Stint, controls: Floats, curvature: Floats, cross: Floats, slope: Floats
    ) -> None:
        self._stint, self._slope = stint, slope.ravel()
        self._bounds = (stint.highest - controls).ravel(), (stint.lowest - controls).ravel()
        epl = np.arange(len(cross))
        self._hessian = np.diag(curvature.ravel())
        self._hessian[epl, epl + len(cross)] = self._hessian[epl + len(cross), epl] = cross

    def solve(self, heat_rows: Floats, battery_c: Floats, used_slope: Floats, energy_kwh: Floats) -> None:
        stint, laps = self._stint, len(battery_c)
        rows = [heat_rows, used_slope.ravel()]
        room = [stint.ceiling_c - battery_c, [energy_kwh[-1] - stint.reserve_kwh]]
        if stint.pit and stint.rules.pit_boost:
            index, option = stint.pit
            before_stop = (used_slope * (np.arange(laps) <= index)).ravel()
            low_kwh, high_kwh = (share * stint.rules.energy_kwh for share in stint.rules.pit_boost.window)
            arriving_kwh = energy_kwh[index] - option.kwh
            inset_kwh = max(stint.reserve_kwh, GUARD_KWH)
            rows += [before_stop, -before_stop]
            room += [[arriving_kwh - low_kwh - inset_kwh, high_kwh - inset_kwh - arriving_kwh]]
        matrix, limits = np.vstack(rows), np.minimum(np.concatenate(room), _UNBOUNDED)

        size, self.breach_s = len(self._slope), 0.0
        found, multipliers = _quadratic_program(self._hessian, self._slope, matrix, limits, *self._bounds)
        if found is None:
            # Slack for each lap's margin, then for the temperature limit and the energy rows.
            slack = np.zeros((len(matrix), laps + 2))
            slack[:laps, :laps] = np.eye(laps)
            slack[:laps, laps] = slack[laps:, laps + 1] = 1
            slack_s = np.array([_MARGIN_S_PER_C] * laps + [_BREACH_S] * 2)
            hessian = np.eye(size + laps + 2)
            hessian[:size, :size] = self._hessian
            found, multipliers = _quadratic_program(
                hessian,
                np.append(self._slope, slack_s),
                np.hstack([matrix, -slack]),
                limits,
                np.append(self._bounds[0], [stint.margin_c] * laps + [_UNBOUNDED] * 2),
                np.append(self._bounds[1], 0 * slack_s),
            )
            if found is None:  # the solver gave up: head for the coolest, most frugal laps
                found = np.concatenate([self._bounds[1][:laps], self._bounds[0][laps:], 1 + 0 * slack_s])
            self.breach_s = float(slack_s @ found[size:])
        self.move = found[:size].reshape(2, laps)
        self.heat_prices, self.energy_price = multipliers[:laps], float(multipliers[laps])


def _quadratic_program(
    hessian: Floats, slope: Floats, matrix: Floats, limits: Floats, upper: Floats, lower: Floats
) -> tuple[Floats | None, Floats]:
    no_floor = np.full(len(limits), -_UNBOUNDED)
    bounds = np.concatenate([upper, limits]), np.concatenate([lower, no_floor])
    found, _, status, info = daqp.solve(hessian, slope, matrix, *bounds, primal_tol=1e-7)
    return (found, info["lam"][len(slope) :]) if status > 0 else (None, np.zeros(len(limits)))
