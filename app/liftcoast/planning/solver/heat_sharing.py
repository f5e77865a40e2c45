"""Choosing which laps of a hot race drop to the lowest EPL.

Heat falls away steeply there, so when heat is dear each lap has two valleys and Newton steps
stay in whichever they start in. Sharing out the heat is then a knapsack problem, which dynamic
programming solves on a grid; the refinement polishes its answer.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from liftcoast.planning.solver.refine import Refined, refine
from liftcoast.planning.solver.status import Status
from liftcoast.planning.solver.stint import Path

_TARGETS = np.linspace(0, 1, 25)[:, None]
_HEADROOM = 0.1  # of the EPL range, above the plan's highest target
_BINS_EACH_SIDE = 160
_BIN_C = 0.005
_END_BINS = np.arange(-8, 9, 1)
_OFF_LIMIT_S = 1e-4  # a bin squared: what it costs to make up the difference
_MOST_PATHS = 3
_PROMISING_S = 0.002
_MOST_RESHARES = 4


def in_best_valleys(refined: Refined) -> Refined:
    """Share the heat out again for as long as some lap belongs in another valley.

    A worse plan is followed too, for its prices may be truer than those of the one it came from.
    """
    last, settled = refined, [refined] * (refined.status is not Status.UNSETTLED)
    for _ in range(_MOST_RESHARES):
        tried = (refine(last.stint, path, last.prices) for path in _reshared(last))
        fresh = [
            new
            for new in tried
            if all(abs(new.cost_s - old.cost_s) > _PROMISING_S / 2 for old in settled)
        ]
        if not (fresh or settled):
            fresh = [refine(last.stint, last.path, last.prices)]
        if not fresh:
            break
        last = min(fresh, key=lambda other: other.cost_s)
        settled.append(last)
    return min(settled, key=lambda found: found.cost_s)


def _reshared(refined: Refined) -> list[Path]:
    """Other targets that promise to spend about the same heat better."""
    stint, path, prices, *_ = refined
    if not prices.limit_s_per_c:
        return []
    (low_kwh, _), (high_kwh, _) = stint.lowest, stint.highest
    headroom_kwh = _HEADROOM * (high_kwh - low_kwh)
    top_kwh = np.minimum(
        high_kwh, np.maximum(path.controls[0].max(), low_kwh + 2 * headroom_kwh) + headroom_kwh
    )
    options = path.controls[:, None].repeat(len(_TARGETS) + 1, axis=1)
    options[0, 1:] = low_kwh + _TARGETS * (top_kwh - low_kwh)
    changes = stint.outcomes(options, path.energy_kwh[:-1], path.battery_c[:-1])
    changes -= changes[:, :1]
    costs_s = prices.cost_s(changes)
    if costs_s.min() > -_PROMISING_S:
        return []
    # What each option adds to the temperature where the limit binds, through the charge as well.
    heat_s = costs_s - changes[0] - prices.allowance_s_per_kwh * changes[1]
    bins = (
        np.rint(heat_s / prices.limit_s_per_c / _BIN_C)
        .astype(int)
        .clip(-_BINS_EACH_SIDE, _BINS_EACH_SIDE)
    )

    width, laps = 2 * _BINS_EACH_SIDE + 1, len(low_kwh)
    least_s = np.full((laps + 1, width + 2 * _BINS_EACH_SIDE), np.inf)
    least_s[0, 2 * _BINS_EACH_SIDE] = 0
    shifted = sliding_window_view(least_s, width, axis=1)
    for lap in range(laps):
        reached_s = shifted[lap, _BINS_EACH_SIDE - bins[:, lap]] + costs_s[:, lap, None]
        least_s[lap + 1, _BINS_EACH_SIDE:-_BINS_EACH_SIDE] = reached_s.min(axis=0)

    # Walk back from the best ends near the plan's own heat, all at once.
    ends = 2 * _BINS_EACH_SIDE + _END_BINS
    promised_s = least_s[laps, ends] + _OFF_LIMIT_S * _END_BINS**2
    ends = ends[promised_s.argsort()[: min(_MOST_PATHS, (promised_s < -_PROMISING_S).sum())]]
    chosen = np.empty((len(ends), laps), int)
    for lap in reversed(range(laps if len(ends) else 0)):
        chosen[:, lap] = (least_s[lap, ends[:, None] - bins[:, lap]] + costs_s[:, lap]).argmin(
            axis=1
        )
        ends = ends - bins[chosen[:, lap], lap]
    # Those that put the same laps in the lower valley would be refined to the same plan.
    found = [options[:, each, np.arange(laps)] for each in reversed(chosen)]
    distinct = {
        (controls[0] < low_kwh + headroom_kwh / 2).tobytes(): controls for controls in found
    }
    return [path._replace(controls=controls) for controls in distinct.values()]
