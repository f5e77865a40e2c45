"""The quadratic program of one refinement step, and how it gives way when it has no solution."""

from typing import NamedTuple

import daqp
import numpy as np

from liftcoast.arrays import Floats
from liftcoast.planning.solver.linearise import Linearised
from liftcoast.planning.solver.prices import Prices
from liftcoast.planning.solver.status import Status
from liftcoast.planning.solver.stint import Stint

_MARGIN_S_PER_C = 100.0
_BREACH_S = 2000.0
"""Prices far above what heat or energy is ever worth: a margin gives way first, a rule last."""
_UNBOUNDED = 1e30


class Step(NamedTuple):
    """A move of every lap's controls, and the price of whatever gave way to allow it."""

    move: Floats
    prices: Prices
    breach_s: float
    status: Status


class StepProgram:
    """Kept between iterations, so that each starts from the constraints that bound the last.

    Its rows are each lap's temperature, the energy at the flag, and any bounds on the energy with
    which the car arrives for its stop.
    """

    def __init__(self, stint: Stint) -> None:
        self._stint = stint
        self._multipliers: dict[int, Floats] = {}

    def solve(self, race: Linearised, curvature: Floats) -> Step:
        stint, laps = self._stint, self._stint.laps
        rows = [race.heat_rows, race.used_slope.reshape(1, -1)]
        room = [stint.ceiling_c - race.battery_c, race.energy_kwh[-1:] - stint.reserve_kwh]
        if stint.pit and stint.arrival_kwh:
            index, option = stint.pit
            before_stop = (race.used_slope * (np.arange(laps) <= index)).reshape(1, -1)
            arriving_kwh = race.energy_kwh[index] - option.kwh
            rows += [before_stop, -before_stop]
            room.append(np.array([1, -1]) * (arriving_kwh - stint.arrival_kwh))
        matrix, limits = np.concatenate(rows), np.minimum(np.concatenate(room), _UNBOUNDED)
        slope, curvature = race.time_slope.ravel(), curvature.ravel()
        upper = (stint.highest - race.controls).ravel()
        lower = (stint.lowest - race.controls).ravel()
        found, multipliers = self._minimise(curvature, slope, matrix, limits, upper, lower)
        breach_s, status = 0.0, Status.SOLVED
        if found is None:
            # Slack for each lap's margin, then for the temperature limit, the energy and the stop.
            slack = np.zeros((len(matrix), laps + 3))
            slack[:laps, :laps] = np.eye(laps)
            slack[:laps, laps] = slack[laps, laps + 1] = slack[laps + 1 :, laps + 2] = 1
            slack_s = np.array([_MARGIN_S_PER_C] * laps + [_BREACH_S] * 2 + [_BREACH_S / 4])
            found, multipliers = self._minimise(
                np.append(curvature, np.ones(laps + 3)),
                np.append(slope, slack_s),
                np.hstack([matrix, -slack]),
                limits,
                np.append(upper, [stint.margin_c] * laps + [_UNBOUNDED] * 3),
                np.append(lower, np.zeros(laps + 3)),
            )
            status = Status.FAILED if found is None else Status.GAVE_WAY
            if found is None:  # head for the coolest, most frugal laps
                found = np.concatenate([lower[:laps], upper[laps:], np.ones(laps + 3)])
            breach_s = float(slack_s @ found[2 * laps :])
        heat_prices, energy_price = multipliers[:laps], float(multipliers[laps])
        prices = Prices(
            energy_price + heat_prices @ race.heat_of_used,
            heat_prices @ race.heat_of_rise,
            energy_price,
            float(heat_prices.sum()),
        )
        return Step(found[: 2 * laps].reshape(2, laps), prices, breach_s, status)

    def _minimise(
        self,
        curvature: Floats,
        slope: Floats,
        matrix: Floats,
        limits: Floats,
        upper: Floats,
        lower: Floats,
    ) -> tuple[Floats | None, Floats]:
        size = len(slope)
        hessian = np.zeros((size, size))
        hessian.ravel()[:: size + 1] = curvature
        bounds = np.concatenate([upper, limits]), np.concatenate([lower, limits - 2 * _UNBOUNDED])
        warm = self._multipliers.pop(size, None)
        found, _, status, info = daqp.solve(
            hessian, slope, matrix, *bounds, dual_start=warm, primal_tol=1e-7
        )
        if status > 0:
            self._multipliers[size] = info["lam"]
            return found, info["lam"][size:]
        if warm is not None:  # a stale active set can fail where a cold start does not
            return self._minimise(curvature, slope, matrix, limits, upper, lower)
        return None, np.zeros(len(limits))
