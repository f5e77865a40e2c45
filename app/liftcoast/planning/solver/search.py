"""The search over attack schedules, around the refinement."""

import numpy as np

from liftcoast.planning.request import Request
from liftcoast.planning.solver.heat_sharing import reshared
from liftcoast.planning.solver.pricing import LapCosts
from liftcoast.planning.solver.refine import Prices, Refined, refine
from liftcoast.planning.solver.schedules import TIE_S, Schedules
from liftcoast.planning.solver.stint import Path, Stint

KEEP_UNLESS_GAIN_S = 0.1
_WORTH_TRYING_S = 0.002
_MOST_SCHEDULES = 12
_MOST_RESHARES = 4


def best_schedule(
    stint: Stint,
    schedules: Schedules,
    request: Request,
    path: Path,
    attack_laps: list[int],
    prices: Prices | None = None,
) -> Refined:
    """Refine one schedule, price all the others from it, and repeat while any looks better."""
    count = schedules.starts.shape[1]
    row = (
        int(abs(schedules.starts - attack_laps).sum(axis=1).argmin())
        if len(attack_laps) == count
        else 0
    )
    kept = _kept_row(stint, schedules, request)
    if kept is not None:
        row = kept
    solved: dict[int, Refined] = {}
    times_s = np.full(len(schedules.starts), -np.inf)
    candidate = stint.with_attacks(schedules.attacks(row))
    while True:
        refined = refine(candidate, path, prices)
        if not solved and row in (0, kept) and _timing_is_free(refined, schedules):
            return refined
        solved[row], costs = _lowest_valley(refined, schedules)
        times_s = np.maximum(times_s, costs.times_s(row))
        times_s[list(solved)] = [refined.cost_s for refined in solved.values()]
        best = min(solved, key=lambda row: solved[row].cost_s)
        if kept is not None and times_s[kept] < times_s.min() + KEEP_UNLESS_GAIN_S:
            return solved[kept]
        prices = solved[row].prices
        row = schedules.choose(times_s)
        if row in solved and times_s.min() < times_s[row] - TIE_S / 2:
            row = int(times_s.argmin())  # the tie rests on an estimate: make sure of it
            row = schedules.choose(times_s) if row in solved else row
        if row in solved or len(solved) == _MOST_SCHEDULES:
            return solved[row if row in solved else best]
        candidate = stint.with_attacks(schedules.attacks(row))
        path = costs.path_for(candidate)


def _timing_is_free(refined: Refined, schedules: Schedules) -> bool:
    """With heat not binding, every lap prices energy alike, and attacks of one length all tie."""
    stint = refined.stint
    return (
        refined.prices.limit_s_per_c == 0
        and len(schedules.lengths) < 2
        and stint.pit is None
        and stint.attacks_end_by_flag
    )


def _kept_row(stint: Stint, schedules: Schedules, request: Request) -> int | None:
    if request.keep is None:
        return None
    next_lap = request.next_lap
    kept = [(lap, seconds) for lap, seconds in request.keep.attacks if lap >= next_lap]
    if len(kept) != schedules.starts.shape[1]:
        return None
    same_laps = (schedules.starts == [lap - next_lap for lap, _ in kept]).all(axis=1)
    for row in np.flatnonzero(same_laps).tolist():
        if [length.seconds for _, length in schedules.attacks(row)] == [s for _, s in kept]:
            return int(row)
    return None


def _lowest_valley(refined: Refined, schedules: Schedules) -> tuple[Refined, LapCosts]:
    """While the prices say that some lap belongs in another valley, share the heat out again.

    A worse plan is followed too, for its prices may be truer than those of the one it came from.
    """
    seen = [(refined, LapCosts(refined, schedules))]
    while len(seen) <= _MOST_RESHARES and seen[-1][1].missed_s().max() > _WORTH_TRYING_S:
        last = seen[-1][0]
        tried = (refine(last.stint, path, last.prices) for path in reshared(last))
        fresh = [
            new
            for new in tried
            if all(abs(new.cost_s - old.cost_s) > _WORTH_TRYING_S / 2 for old, _ in seen)
        ]
        if not fresh:
            break
        moved = min(fresh, key=lambda other: other.cost_s)
        seen.append((moved, LapCosts(moved, schedules)))
    return min(seen, key=lambda pair: pair[0].cost_s)
