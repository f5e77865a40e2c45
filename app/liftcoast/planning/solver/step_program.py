"""The quadratic program of one refinement step, and how it gives way when it has no solution."""

from typing import NamedTuple

import daqp
import numpy as np

from liftcoast.arrays import Floats
from liftcoast.planning.solver.status import Status
from liftcoast.planning.solver.stint import GUARD_KWH, Stint

_MARGIN_S_PER_C = 100.0
_BREACH_S = 2000.0
"""Prices far above what heat or energy is ever worth: a margin gives way first, a rule last."""
_UNBOUNDED = 1e30


class Linearised(NamedTuple):
    """The race about `controls`. Slopes are `[2, laps]`; the states are those after each lap."""

    controls: Floats
    time_slope: Floats
    curvature: Floats
    heat_rows: Floats
    battery_c: Floats
    used_slope: Floats
    energy_kwh: Floats


class Step(NamedTuple):
    move: Floats
    heat_prices: Floats
    energy_price: float
    breach_s: float
    status: Status


class StepProgram:
    """Kept between iterations, so that each starts from the constraints that bound the last."""

    def __init__(self, stint: Stint) -> None:
        self._stint = stint
        self._multipliers: dict[int, Floats] = {}

    def solve(self, race: Linearised) -> Step:
        stint, laps = self._stint, len(race.battery_c)
        matrix, limits = self._constraints(race)
        slope, curvature = race.time_slope.ravel(), race.curvature.ravel()
        upper = (stint.highest - race.controls).ravel()
        lower = (stint.lowest - race.controls).ravel()
        found, multipliers = self._minimise(curvature, slope, matrix, limits, upper, lower)
        breach_s, status = 0.0, Status.SOLVED
        if found is None:
            # Slack for each lap's margin, then for the temperature limit and for the energy rows.
            slack = np.zeros((len(matrix), laps + 2))
            slack[:laps, :laps] = np.eye(laps)
            slack[:laps, laps] = slack[laps:, laps + 1] = 1
            slack_s = np.array([_MARGIN_S_PER_C] * laps + [_BREACH_S] * 2)
            found, multipliers = self._minimise(
                np.append(curvature, np.ones(laps + 2)),
                np.append(slope, slack_s),
                np.hstack([matrix, -slack]),
                limits,
                np.append(upper, [stint.margin_c] * laps + [_UNBOUNDED] * 2),
                np.append(lower, np.zeros(laps + 2)),
            )
            status = Status.FAILED if found is None else Status.GAVE_WAY
            if found is None:  # head for the coolest, most frugal laps
                found = np.concatenate([lower[:laps], upper[laps:], np.ones(laps + 2)])
            breach_s = float(slack_s @ found[2 * laps :])
        return Step(
            found[: 2 * laps].reshape(2, laps),
            multipliers[:laps],
            float(multipliers[laps]),
            breach_s,
            status,
        )

    def _constraints(self, race: Linearised) -> tuple[Floats, Floats]:
        """Each lap's temperature, the energy at the flag, and the two ends of the Pit Boost window."""
        stint = self._stint
        rows = [race.heat_rows, race.used_slope.reshape(1, -1)]
        room = [stint.ceiling_c - race.battery_c, race.energy_kwh[-1:] - stint.reserve_kwh]
        if stint.pit and stint.rules.pit_boost:
            index, option = stint.pit
            before_stop = (race.used_slope * (np.arange(len(race.battery_c)) <= index)).reshape(
                1, -1
            )
            low_kwh, high_kwh = stint.rules.pit_boost.window_kwh(stint.rules.energy_kwh)
            arriving_kwh = race.energy_kwh[index] - option.kwh
            inset_kwh = max(stint.reserve_kwh, GUARD_KWH)
            rows += [before_stop, -before_stop]
            room.append(np.array([arriving_kwh - low_kwh, high_kwh - arriving_kwh]) - inset_kwh)
        return np.concatenate(rows), np.minimum(np.concatenate(room), _UNBOUNDED)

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
        bounds = (
            np.concatenate([upper, limits]),
            np.concatenate([lower, np.full(len(limits), -_UNBOUNDED)]),
        )
        warm = self._multipliers.pop(size, None)
        found, _, status, info = daqp.solve(
            np.diag(curvature), slope, matrix, *bounds, dual_start=warm, primal_tol=1e-7
        )
        if status > 0:
            self._multipliers[size] = info["lam"]
            return found, info["lam"][size:]
        if warm is not None:  # a stale active set can fail where a cold start does not
            return self._minimise(curvature, slope, matrix, limits, upper, lower)
        return None, np.zeros(len(limits))
