"""The best EPL and Q mode for one attack schedule and stop, by sequential quadratic programming."""

from typing import NamedTuple

import numpy as np

from liftcoast.planning.solver.linearise import linearise
from liftcoast.planning.solver.prices import Prices
from liftcoast.planning.solver.status import Status
from liftcoast.planning.solver.step_program import StepProgram
from liftcoast.planning.solver.stint import Path, Stint

_CONVERGED_S = 5e-4  # it grows once the steps only crawl
_CLOSING_S, _CLOSING_RATIO = 0.01, 0.02  # a step this small, and this much smaller than the last
_CLOSING_KWH = 0.03  # over a longer step, the heat's curvature changes too much to correct for
_ON_THE_BOUND = 1e-9
_SETTLED_KWH = 0.05
_MOST_ITERATIONS = 40


class Refined(NamedTuple):
    """The best targets for a stint, and the prices at which they are the best."""

    stint: Stint
    path: Path
    prices: Prices
    cost_s: float
    """Race time, plus the price of any margin or limit that gave way."""
    status: Status

    @property
    def overshoot_c(self) -> float:
        """How far the battery goes above the ceiling that the margin sets."""
        return float(self.path.battery_c[1:].max() - self.stint.ceiling_c)


def refine(
    stint: Stint, path: Path, prices: Prices | None = None, patience: int = _MOST_ITERATIONS
) -> Refined:
    """Take Newton steps from `path`, which starts at the stint's own state, until they gain nothing.

    After `patience` steps a plan that keeps its limits is returned as it is, unsettled.
    """
    path = Path(stint.within_bounds(path.controls), path.energy_kwh, path.battery_c)
    program, damping, last_move, last_gain_s = StepProgram(stint), None, None, 0.0
    if prices and not prices.limit_s_per_c:  # without heat, a small first step is as good as exact
        last_gain_s = np.inf
    for iteration in range(1, _MOST_ITERATIONS + 1):
        race = linearise(stint, path)
        priced = prices.cost_s(race.curvatures) if prices else race.curvatures[0]
        curvature = stint.convex(priced)
        if damping is not None:
            curvature *= damping
        step = program.solve(race, curvature)
        gain_s = np.vdot(curvature * step.move, step.move) / 2
        closing = gain_s < min(_CLOSING_S, _CLOSING_RATIO * last_gain_s)
        if step.prices.limit_s_per_c:
            closing &= abs(step.move[0]).max() < _CLOSING_KWH
        if closing and gain_s > _CONVERGED_S:
            # Another iteration would only correct for the heat's curvature, which is known already.
            bent_c = race.curvatures[2] * step.move * step.move
            step = program.solve_hotter(race, race.heat_of_rise @ (bent_c[0] + bent_c[1]) / 2)
        move, prices, status = step.move, step.prices, step.status
        path = race.moved(stint.within_bounds(path.controls + move), move, path)
        if (
            closing or gain_s < _CONVERGED_S * max(iteration / 4, 1)
        ) and race.drift_kwh < _SETTLED_KWH:
            break
        if iteration >= patience and status is Status.SOLVED:
            status = Status.UNSETTLED
            break
        if last_move is not None:
            # A control that overshoots sits where the curvature was underrated: stiffen it.
            overshot = (move + 0.25 * last_move) * last_move < -1e-12
            damping = np.ones_like(move) if damping is None else damping
            damping = np.where(overshot, 3 * damping, np.maximum(0.8 * damping, 1))
        last_move, last_gain_s = move, gain_s
    np.copyto(path.controls, stint.lowest, where=path.controls < stint.lowest + _ON_THE_BOUND)
    change_s = np.vdot(race.time_slope + race.curvatures[0] * move / 2, move)
    return Refined(stint, path, step.prices, float(race.time_s + change_s + step.breach_s), status)
