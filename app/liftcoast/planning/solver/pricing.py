"""What every other attack schedule would cost, read off the prices of one refined plan.

With energy and heat priced, laps decouple: each has a cheapest way to be driven in each power
mode. Summing those bounds the race time of every schedule from below, without solving it.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from liftcoast.arrays import Floats
from liftcoast.planning.solver.refine import Refined
from liftcoast.planning.solver.schedules import AttackLength, Schedules
from liftcoast.planning.solver.stint import Path, Stint

_ACTIVATION = -1.0
_GRID = np.linspace(0, 1, 9)[:, None]
_REACH_STEPS = np.array([[8], [32]])
_SETTLED_S = 0.1
_OTHER_VALLEY_S = 0.25
_MOST_STEPS = 3


def _shares(length: AttackLength) -> list[float]:
    """The kind of each lap that an attack touches."""
    return [_ACTIVATION, *(min(length.laps_after - lap, 1.0) for lap in range(length.span - 1))]


class LapCosts:
    """The cheapest controls and their priced cost, for each kind of lap on each lap.

    A kind is a lap's share at attack power, or `_ACTIVATION`.
    """

    def __init__(self, refined: Refined, lengths: Iterable[AttackLength]) -> None:
        stint, running = refined.stint, refined.stint.start.attack_laps_left
        shares = {0.0, min(running, 1.0), running % 1}.union(*map(_shares, lengths))
        self._refined, self._kinds = refined, sorted({round(share, 9) for share in shares})
        kinds = np.array(self._kinds)[:, None, None]
        self._every_kind = stint._replace(
            before=stint.before._replace(attack_laps_left=np.maximum(kinds, 0)),
            fixed=stint.fixed._replace(attack=1.0 * (kinds < 0)),
        )
        self._planned = self._kind_indexes(stint)
        self._gains_s: dict[AttackLength, Floats] = {}

        counts = np.bincount(self._planned, minlength=len(self._kinds))
        self._controls = started = self._starting_controls(counts)
        points = started.swapaxes(0, 1)[:, :, None].repeat(2, axis=2)
        points[0, :, 1] = stint.lowest[0]
        self._cheapest_s, lowest_s = self._cost_s(points).swapaxes(0, 1)
        self.near_other_valley = bool(
            refined.prices.limit_s_per_c and (lowest_s - self._cheapest_s).min() < _OTHER_VALLEY_S
        )
        """Whether some lap would be about as well off at the lowest EPL, where heat falls away."""
        if self.near_other_valley or stint.wishes:  # a wish prices energy unevenly, lap by lap
            self._controls = self._scanned(started)
        elif counts.all():  # the plan itself shows how each kind of lap is best driven
            return
        for _ in range(_MOST_STEPS):
            self._controls, self._cheapest_s, gain_s = self._newton(self._controls)
            if gain_s < _SETTLED_S:
                break

    def _starting_controls(self, counts: NDArray[np.intp]) -> Floats:
        """The plan's controls for each kind of lap, shifted as that kind is where the plan has it."""
        stint, controls = self._refined.stint, self._refined.path.controls
        above_kwh = controls[0] - stint.lowest[0]
        totals_kwh = np.bincount(self._planned, above_kwh, len(counts))
        usual_kwh = (totals_kwh + 1e-9 * totals_kwh.sum() / stint.laps) / (counts + 1e-9)
        started = controls[None].repeat(len(counts), axis=0)
        started[:, 0] += usual_kwh[:, None] - usual_kwh[self._planned]
        return stint.within_bounds(started)

    def _cost_s(self, points: Floats) -> Floats:
        path = self._refined.path
        outcomes = self._every_kind.outcomes(points, path.energy_kwh[:-1], path.battery_c[:-1])
        return self._refined.prices.cost_s(outcomes)

    def _newton(self, controls: Floats) -> tuple[Floats, Floats, float]:
        """A step's end, its predicted cost, and the most that it gains on any lap."""
        stint = self._refined.stint
        points, shift = stint.stencil(controls, 6)
        values_s = self._cost_s(points)
        slope, curvature = stint.derivatives(values_s, shift)
        curvature, reach = stint.convex(curvature), _REACH_STEPS * stint.differences.step
        end = stint.within_bounds(
            controls - np.minimum(np.maximum(slope / curvature, -reach), reach)
        )
        move = end - controls
        change_s = (slope + curvature * move / 2) * move
        gain_s = -change_s[:, 0] - change_s[:, 1]
        return end, values_s[:, 5] - gain_s, gain_s.max()

    def _scanned(self, started: Floats) -> Floats:
        """The cheapest controls over a grid of EPL, since a Newton step stays in its own valley."""
        stint = self._refined.stint
        scan = started[:, :, None].repeat(len(_GRID) + 1, axis=2)
        top_kwh = np.minimum(stint.highest[0], started[:, 0].max() + 0.2)
        scan[:, 0, 1:] = stint.lowest[0] + _GRID * (top_kwh - stint.lowest[0])
        cheapest = self._cost_s(scan.swapaxes(0, 1)).argmin(axis=1)
        return np.take_along_axis(scan, cheapest[:, None, None], 2)[:, :, 0]

    def _kind_indexes(self, stint: Stint) -> NDArray[np.intp]:
        shares = np.minimum(stint.before.attack_laps_left, 1) - stint.fixed.attack
        return np.array(self._kinds).searchsorted(shares - 1e-8)  # type: ignore[no-any-return]

    def _attack_s(self, length: AttackLength) -> Floats:
        """What an attack of this length adds to the race time, by the lap of its activation."""
        if length not in self._gains_s:
            laps = self._refined.stint.laps
            gains_s = self._cheapest_s - self._cheapest_s[self._kinds.index(0.0)]
            total_s = self._gains_s[length] = np.zeros(laps)
            for lap, share in enumerate(_shares(length)[:laps]):
                total_s[: laps - lap] += gains_s[self._kinds.index(round(share, 9)), lap:]
        return self._gains_s[length]

    def times_s(self, schedules: Schedules) -> Floats:
        """An estimate for every schedule, which is exact for the refined one."""
        refined = self._refined
        own_s = sum(self._attack_s(length)[index] for index, length in refined.stint.attacks)
        totals_s = np.zeros(len(schedules.starts))
        if schedules.lengths:
            attack_s = np.array([self._attack_s(length) for length in schedules.lengths])
            for column_s in attack_s[schedules.length_indexes.T, schedules.starts.T]:
                totals_s += column_s
        return totals_s + float(refined.cost_s - own_s)

    def path_for(self, stint: Stint) -> Path:
        """A start for another stint from the same state.

        It has the cheapest controls where the kind of lap differs, and spreads a change in the
        stop's energy over all laps.
        """
        path, kinds = self._refined.path, self._kind_indexes(stint)
        cheapest = self._controls[kinds, :, np.arange(stint.laps)].T
        controls = np.where(kinds != self._planned, cheapest, path.controls)
        return with_stop_of(stint, self._refined, path.with_controls(controls))


def with_stop_of(stint: Stint, near: Refined, path: Path) -> Path:
    """A path that had the stop of `near`, with the change of energy spread over all laps."""
    if stint.pit == near.stint.pit:
        return path
    more_kwh, controls = stint.fixed.boost_kwh - near.stint.fixed.boost_kwh, path.controls.copy()
    controls[0] += more_kwh.sum() / stint.laps
    return path.with_controls(controls, more_kwh)
