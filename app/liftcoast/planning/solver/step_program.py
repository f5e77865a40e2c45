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
_WISH_S_PER_KWH = 60.0
"""An energy wish gives way before all of those."""
_STILL_SHORT_S = 3.0
_UNBOUNDED = 1e30


class Step(NamedTuple):
    """A move of every lap's controls, and the price of whatever gave way to allow it."""

    move: Floats
    prices: Prices
    breach_s: float
    status: Status


class StepProgram:
    """Kept between iterations, so that each starts from the constraints that bound the last.

    Its rows are each lap's temperature, the energy at the flag, any energy wishes, and any bounds
    on the energy with which the car arrives for its stop.
    """

    def __init__(self, stint: Stint) -> None:
        self._stint, size = stint, 2 * stint.laps
        self._wished = len(stint.wishes.most_kwh) if stint.wishes else 0
        self._wish_rows = slice(stint.laps + 1, stint.laps + 1 + self._wished)
        rows = self._wish_rows.stop + (2 if stint.arrival_kwh else 0)
        self._matrix, self._hessian = np.zeros((rows, size)), np.zeros((size, size))
        self._upper, self._lower = np.zeros((2, size + rows))
        """The bounds on each control's move, then those on each row."""
        self._lower[size:] = -_UNBOUNDED
        self._wishes_give_way = False
        """Whether the last step left a wish well short, so that the next would fail to meet it."""
        self._multipliers: dict[int, Floats] = {}

    def solve(self, race: Linearised, curvature: Floats) -> Step:
        stint, laps, size = self._stint, self._stint.laps, len(self._hessian)
        self._hessian.ravel()[:: size + 1] = curvature.ravel()
        self._upper[:size] = (stint.highest - race.controls).ravel()
        self._lower[:size] = (stint.lowest - race.controls).ravel()
        matrix, room = self._matrix, self._upper[size:]
        matrix[:laps], matrix[laps] = race.heat_rows, race.used_slope.ravel()
        room[:laps] = min(stint.ceiling_c, _UNBOUNDED) - race.battery_c
        room[laps] = min(race.energy_kwh[-1] - stint.reserve_kwh, _UNBOUNDED)
        if stint.wishes:
            weights = stint.wishes.weights
            matrix[self._wish_rows] = (weights[:, None] * race.used_slope).reshape(-1, size)
            room[self._wish_rows] = stint.wishes.room_kwh(stint.start.energy_kwh, race.energy_kwh)
        if stint.pit and stint.arrival_kwh:
            (index, option), (least_kwh, most_kwh) = stint.pit, stint.arrival_kwh
            matrix[-2] = (race.used_slope * (np.arange(laps) <= index)).ravel()
            matrix[-1] = -matrix[-2]
            arriving_kwh = race.energy_kwh[index] - option.kwh
            room[-2:] = arriving_kwh - least_kwh, most_kwh - arriving_kwh
        return self._step(race)

    def solve_hotter(self, race: Linearised, more_c: Floats) -> Step:
        """The last step again, had the temperature after each lap been this much higher."""
        race.battery_c[:] += more_c
        self._upper[len(self._hessian) :][: len(more_c)] -= more_c
        return self._step(race)

    def _step(self, race: Linearised) -> Step:
        laps, slope = self._stint.laps, race.time_slope.ravel()
        move, breach_s, status = None, 0.0, Status.SOLVED
        if not self._wishes_give_way:
            move, multipliers = self._minimise(
                self._hessian, slope, self._matrix, self._upper, self._lower
            )
        if move is None:
            move, multipliers, breach_s, status = self._give_way(slope)
            self._wishes_give_way = status is Status.SOLVED and breach_s > _STILL_SHORT_S
        heat_prices = multipliers[:laps]
        energy_price: Floats | float = float(multipliers[laps])
        if wishes := self._stint.wishes:
            energy_price += multipliers[self._wish_rows] @ wishes.weights
        prices = Prices(
            energy_price + heat_prices @ race.heat_of_used,
            heat_prices @ race.heat_of_rise,
            energy_price,
            sum(heat_prices.tolist()),
        )
        return Step(move.reshape(2, laps), prices, breach_s, status)

    def _give_way(self, slope: Floats) -> tuple[Floats, Floats, float, Status]:
        """Buy slack for the wishes alone; failing that, for each lap's margin too, and then for
        the temperature limit, the energy and the stop."""
        laps, size, wished = self._stint.laps, len(slope), self._wished
        slack = np.zeros((len(self._matrix), wished + laps + 3))
        slack[self._wish_rows, :wished] = np.eye(wished)
        slack[:laps, wished:-3] = np.eye(laps)
        slack[:laps, -3] = slack[laps, -2] = slack[self._wish_rows.stop :, -1] = 1
        slack_s = np.array(
            [_WISH_S_PER_KWH] * wished
            + [_MARGIN_S_PER_C] * laps
            + [_BREACH_S, _BREACH_S, _BREACH_S / 4]
        )
        most = [_UNBOUNDED] * wished + [self._stint.margin_c] * laps + [_UNBOUNDED] * 3
        for count, status in ((wished, Status.SOLVED), (len(most), Status.GAVE_WAY))[not wished :]:
            found, multipliers = self._minimise(
                np.diag(np.append(self._hessian.diagonal(), np.ones(count))),
                np.append(slope, slack_s[:count]),
                np.hstack([self._matrix, -slack[:, :count]]),
                np.insert(self._upper, size, most[:count]),
                np.insert(self._lower, size, np.zeros(count)),
            )
            if found is not None:
                return found[:size], multipliers, float(slack_s[:count] @ found[size:]), status
        careful = np.concatenate([self._lower[:laps], self._upper[laps:size]])  # cool and frugal
        return careful, multipliers, float(slack_s.sum()), Status.FAILED

    def _minimise(
        self, hessian: Floats, slope: Floats, matrix: Floats, upper: Floats, lower: Floats
    ) -> tuple[Floats | None, Floats]:
        size = len(slope)
        warm = self._multipliers.pop(size, None)
        found, _, status, info = daqp.solve(
            hessian, slope, matrix, upper, lower, dual_start=warm, primal_tol=1e-7
        )
        if status > 0:
            self._multipliers[size] = info["lam"]
            return found, info["lam"][size:]
        if warm is not None:  # a stale active set can fail where a cold start does not
            return self._minimise(hessian, slope, matrix, upper, lower)
        return None, np.zeros(len(matrix))
