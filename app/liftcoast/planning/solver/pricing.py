"""What every other attack schedule would cost, read off the prices of one refined plan.

With energy and heat priced, laps decouple: each has a cheapest way to be driven in each power
mode. Summing those bounds the race time of every schedule from below, without solving it.
"""

import numpy as np
from numpy.typing import NDArray

from liftcoast.arrays import Floats
from liftcoast.planning.solver.refine import Refined
from liftcoast.planning.solver.schedules import Schedules
from liftcoast.planning.solver.stint import Path, Stint

_GRID = np.linspace(0, 1, 13)[:, None, None]
_REACH_STEPS = np.array([8, 32])[:, None, None]
_SETTLED_S = 0.1
_OTHER_VALLEY_S = 0.25


class LapCosts:
    """The cheapest controls and their priced cost, for each kind of lap on each lap."""

    def __init__(self, refined: Refined, schedules: Schedules) -> None:
        stint, path, prices, *_ = refined
        self._refined, self._schedules = refined, schedules
        runs = [stint.start.attack_laps_left, *(length.laps_after for length in schedules.lengths)]
        # A kind is a lap's share at attack power; the activation lap goes by -1.
        shares = {0.0, -1.0, *(min(run, 1.0) for run in runs), *(run % 1 for run in runs)}
        self._kinds = np.array(sorted(shares))
        kinds = self._kinds[:, None]
        every_kind = stint._replace(
            attack=(kinds < 0).astype(float), attack_laps_left=kinds.clip(min=0)
        )

        def cost_s(controls: Floats) -> Floats:
            return prices.cost_s(
                every_kind.outcomes(controls, path.energy_kwh[:-1], path.battery_c[:-1])
            )

        def newton(controls: Floats) -> tuple[Floats, Floats, Floats, Floats]:
            """A step's end and its predicted cost, the cost before it, and the cost at the lowest EPL."""
            points = np.empty((2, 7, *controls.shape[1:]))
            points[:, :5], shift = stint.stencil(controls)
            points[:, 5:], points[0, 6] = controls[:, None], stint.lowest[0]
            values_s = cost_s(points)
            slope, curvature = stint.derivatives(values_s, shift)
            curvature = stint.convex(curvature)
            wanted = controls + np.minimum(np.maximum(-slope / curvature, -reach), reach)
            move = (
                np.minimum(np.maximum(wanted, stint.lowest[:, None]), stint.highest[:, None])
                - controls
            )
            predicted_s = values_s[5] + ((slope + curvature * move / 2) * move).sum(axis=0)
            return controls + move, predicted_s, values_s[5], values_s[6]

        # Each kind of lap starts from the plan, shifted as that kind is where the plan has it.
        self._laps, self._planned_kinds = np.arange(len(stint.laps_left)), self._kind_indexes(stint)
        reach = _REACH_STEPS * stint.stencil_step[:, None]
        planned = (self._planned_kinds, self._laps)
        has_kind = self._planned_kinds == np.arange(len(kinds))[:, None]
        usual_kwh = (
            (path.controls[0] - stint.lowest[0]) @ has_kind.T
            + 1e-9 * (path.controls[0] - stint.lowest[0]).mean()
        ) / (has_kind.sum(axis=1) + 1e-9)
        controls = path.controls[:, None].repeat(len(kinds), axis=1)
        controls[0] = (controls[0] + usual_kwh[:, None] - usual_kwh[self._planned_kinds]).clip(
            stint.lowest[0], stint.highest[0]
        )
        self._controls, self._cheapest_s, started_s, lowest_s = newton(controls)
        self._planned_s = started_s[planned]
        if (started_s - self._cheapest_s).max() < _SETTLED_S and (
            lowest_s - self._cheapest_s
        ).min() > _OTHER_VALLEY_S:
            return

        # Heat falls away steeply at low EPL, so a hot lap can have two valleys: scan for the lower.
        scan = np.repeat(self._controls[:, None], len(_GRID) + 2, axis=1)
        scan[:, 1] = controls
        scan[0, 2:] = stint.lowest[0] + _GRID * (stint.highest[0] - stint.lowest[0])
        scanned_s = cost_s(scan)
        controls = np.take_along_axis(scan, scanned_s.argmin(axis=0)[None, None], 1)[:, 0]
        polished = newton(newton(controls)[0])[0]
        polished_s, scanned_s = cost_s(polished), scanned_s.min(axis=0)
        self._controls = np.where(polished_s < scanned_s, polished, controls)
        self._cheapest_s = np.minimum(polished_s, scanned_s)

    def _kind_indexes(self, stint: Stint) -> NDArray[np.intp]:
        shares = np.minimum(stint.attack_laps_left, 1) - stint.attack
        return self._kinds.searchsorted(shares - 1e-9)

    def times_s(self, row: int) -> Floats:
        """An estimate for every schedule, exact for the refined one, which is number `row`."""
        schedules, laps = self._schedules, len(self._laps)
        gains_s = self._cheapest_s - self._cheapest_s[self._kinds.searchsorted(0.0)]
        attack_s = np.zeros((len(schedules.lengths), laps))
        for total_s, length in zip(attack_s, schedules.lengths, strict=True):
            shares = [-1.0, *(min(length.laps_after - lap, 1) for lap in range(length.span - 1))]
            for lap, kind in enumerate(self._kinds.searchsorted(np.subtract(shares[:laps], 1e-9))):
                total_s[: laps - lap] += gains_s[kind, lap:]
        totals_s = attack_s[schedules.length_indexes, schedules.starts].sum(axis=1)
        return np.asarray(self._refined.cost_s + totals_s - totals_s[row])

    def missed_s(self) -> Floats:
        """What each lap of the refined plan might gain in another valley."""
        cheapest_s = self._cheapest_s[self._planned_kinds, self._laps]
        return np.asarray(self._planned_s - cheapest_s)

    def path_for(self, stint: Stint) -> Path:
        """The refined path, with the cheapest controls where the kind of lap differs."""
        old, kinds = self._refined, self._kind_indexes(stint)
        changed = kinds != self._planned_kinds
        controls = np.where(changed, self._controls[:, kinds, self._laps], old.path.controls)
        return old.path._replace(controls=controls)
