"""What every other attack schedule would cost, read off the prices of one refined plan.

With energy and heat priced, laps decouple: each has a cheapest way to be driven in each power
mode. Summing those bounds the race time of every schedule from below, without solving it.
"""

from dataclasses import replace

import numpy as np

from liftcoast.strategy.refine import Refined, convex
from liftcoast.strategy.schedules import Schedules
from liftcoast.strategy.stint import Floats, Path, Stint

_GRID = np.linspace(0, 1, 13)[:, None, None]
_NEWTON_STEPS = 2


class LapCosts:
    """The cheapest controls and their priced cost, for each kind of lap on each lap."""

    def __init__(self, refined: Refined, schedules: Schedules) -> None:
        stint, path, prices, _ = refined
        self._refined, self._schedules = refined, schedules
        runs = [stint.start.attack_laps_left, *(length.laps_after for length in schedules.lengths)]
        # A kind is a lap's share at attack power; the activation lap goes by -1.
        shares = {0.0, -1.0, *(min(run, 1.0) for run in runs), *(run % 1 for run in runs)}
        self._kinds = np.array(sorted(shares))
        kinds = self._kinds[:, None]
        every_kind = replace(stint, attack=1.0 * (kinds < 0), attack_laps_left=kinds.clip(min=0))

        def cost_s(controls: Floats) -> Floats:
            return prices.cost_s(every_kind.outcomes(controls, path.energy_kwh[:-1], path.battery_c[:-1]))

        # Heat falls away steeply at low EPL, so a hot lap can have two valleys: scan for the lower.
        controls = np.empty((2, len(_GRID) + 1, len(kinds), len(stint.laps_left)))
        controls[:] = path.controls[:, None, None]
        controls[0, 1:] = stint.lowest[0] + _GRID * (stint.highest[0] - stint.lowest[0])
        scanned_s = cost_s(controls)
        self._laps = np.arange(len(stint.laps_left))
        self._planned_s = scanned_s[0, self._kind_indexes(stint), self._laps]
        controls = np.take_along_axis(controls, scanned_s.argmin(axis=0)[None, None], 1)[:, 0]
        self._cheapest_s, self._controls = scanned_s.min(axis=0), controls

        reach = 8 * stint.stencil_step[:, None] * [[[1]], [[4]]]
        for _ in range(_NEWTON_STEPS):
            points, shift = stint.stencil(controls)
            slope, curvature, cross = stint.derivatives(cost_s(points))
            slope -= curvature * shift + cross * shift[::-1]
            move = (-slope / convex(stint, curvature, cross)[0]).clip(-reach, reach)
            controls = (controls + move).clip(stint.lowest[:, None], stint.highest[:, None])
        polished_s = cost_s(controls)
        self._controls = np.where(polished_s < self._cheapest_s, controls, self._controls)
        self._cheapest_s = np.minimum(polished_s, self._cheapest_s)

    def _kind_indexes(self, stint: Stint) -> Floats:
        shares = np.minimum(stint.attack_laps_left, 1) - stint.attack
        return self._kinds.searchsorted(shares - 1e-9)  # type: ignore[return-value]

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
        cheapest_s = self._cheapest_s[self._kind_indexes(self._refined.stint), self._laps]
        return np.asarray(self._planned_s - cheapest_s)

    def path_for(self, stint: Stint, laps: Floats | None = None) -> Path:
        """The refined path, with the cheapest controls on `laps` or where the kind of lap differs."""
        old, kinds = self._refined, self._kind_indexes(stint)
        changed = kinds != self._kind_indexes(old.stint) if laps is None else laps
        controls = np.where(changed, self._controls[:, kinds, self._laps], old.path.controls)
        return old.path._replace(controls=controls)
