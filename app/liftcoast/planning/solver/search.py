"""The search over attack schedules, around the refinement."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.planning.request import Request
from liftcoast.planning.solver.heat_sharing import in_best_valleys
from liftcoast.planning.solver.pricing import LapCosts, with_stop_of
from liftcoast.planning.solver.refine import Refined, refine
from liftcoast.planning.solver.risks import attack_risks_s
from liftcoast.planning.solver.schedules import TIE_S, Schedules, attack_orders
from liftcoast.planning.solver.status import Status
from liftcoast.planning.solver.stint import Path, Stint

KEEP_UNLESS_GAIN_S = 0.1
_MOST_SCHEDULES, _MOST_FRUITLESS = 8, 2
PATIENCE = 6
"""Steps that take longer are sliding into a valley, which sharing out the heat finds sooner."""
_HOPELESS_C = 0.3
"""No schedule saves a plan that overshoots its ceiling by this much."""


@dataclass
class Solution:
    """A refined plan, with the prices of its alternatives, which are worked out when first needed."""

    refined: Refined
    request: Request

    @cached_property
    def costs(self) -> LapCosts:
        orders = attack_orders(self.refined.stint.rules, self.request)
        return LapCosts(self.refined, {length for order in orders for length in order})


def best_schedule(
    stint: Stint, schedules: Schedules, request: Request, start: Path | Solution
) -> Solution:
    """Refine one schedule, price all the others from it, and repeat while any looks better.

    `start` is a guess of the targets, or one of these schedules that has been refined already.
    """
    kept, risks_s = kept_row(schedules, request), attack_risks_s(stint.rules, request, schedules)
    if isinstance(start, Solution):
        row, found = schedules.row_of(start.refined.stint.attacks), start
    else:
        row = kept or 0
        candidate = stint.with_attacks(schedules.attacks(row))
        found = Solution(refine(candidate, start, None, PATIENCE), request)
        if _needs_no_search(found, schedules, row, risks_s):
            return found
    solved: dict[int, Solution] = {}
    costs: LapCosts | None = None
    times_s = risks_s  # until the first prices are known
    while True:
        if (
            costs
            and found.refined.status is Status.SOLVED
            and (abs(found.refined.cost_s + risks_s[row] - times_s[row]) < TIE_S / 4)
        ):
            found.costs = costs  # they foretold this plan, so they are as good as its own
            return found
        found = solved[row] = _in_best_valleys(found)
        if len(risks_s) == 1:
            return found
        costs = found.costs
        priced_s = costs.times_s(schedules) + risks_s
        if len(solved) == 1 and chosen_row(schedules, priced_s, kept) == row:
            return found
        times_s = np.maximum(times_s, priced_s) if len(solved) > 1 else priced_s
        for known, solution in solved.items():
            times_s[known] = solution.refined.cost_s + risks_s[known]
        row = chosen_row(schedules, times_s, kept)
        if row in solved and row != kept and times_s.min() < times_s[row] - TIE_S / 2:
            doubted = int(times_s.argmin())  # the tie rests on an estimate: make sure of it
            row = row if doubted in solved else doubted
        best = min(solved, key=times_s.__getitem__)
        if row not in solved and len(solved) - list(solved).index(best) > _MOST_FRUITLESS:
            # The prices keep promising what no schedule gives, so choose among those known.
            known_s = np.full(len(times_s), np.inf)
            known_s[list(solved)] = times_s[list(solved)]
            row = chosen_row(schedules, known_s, kept)
        if row in solved or len(solved) == _MOST_SCHEDULES:
            return solved[row if row in solved else best]
        candidate = stint.with_attacks(schedules.attacks(row))
        refined = refine(candidate, costs.path_for(candidate), found.refined.prices, PATIENCE)
        found = Solution(refined, request)


def priced_schedule(
    stint: Stint, schedules: Schedules, request: Request, near: Solution
) -> Solution:
    """The schedule that the prices of a plan from the same state favour, refined once from it."""
    row = 0
    if len(schedules.starts) > 1:
        times_s = near.costs.times_s(schedules) + attack_risks_s(stint.rules, request, schedules)
        row = chosen_row(schedules, times_s, kept_row(schedules, request))
    stint = stint.with_attacks(schedules.attacks(row))
    if stint.attacks == near.refined.stint.attacks:
        path = with_stop_of(stint, near.refined, near.refined.path)
    else:
        path = near.costs.path_for(stint)
    return Solution(refine(stint, path, near.refined.prices, PATIENCE), request)


def chosen_row(schedules: Schedules, times_s: Floats, kept: int | None) -> int:
    """The schedule of the last call unless another gains enough; else the earliest of the best."""
    if kept is not None and times_s[kept] < times_s.min() + KEEP_UNLESS_GAIN_S:
        return kept
    return schedules.choose(times_s)


def kept_row(schedules: Schedules, request: Request) -> int | None:
    """The schedule of the last call, if it is still among these."""
    if request.keep is None:
        return None
    next_lap = request.next_lap
    kept = [(lap - next_lap, seconds) for lap, seconds in request.keep.attacks if lap >= next_lap]
    if len(kept) != schedules.starts.shape[1]:
        return None
    for row in schedules.rows_on([index for index, _ in kept]):
        if [(index, length.seconds) for index, length in schedules.attacks(row)] == kept:
            return int(row)
    return None


def _needs_no_search(found: Solution, schedules: Schedules, row: int, risks_s: Floats) -> bool:
    """Whether the first schedule refined is known to be as good as any.

    With heat not binding, every lap prices energy alike, and attacks of one length all tie. While
    Q mode has room on most laps, heat is too cheap for the lowest EPL to pay, and is cheapest
    early, when it has longest to leave: so the earliest schedule is the best.
    """
    stint, path, prices, _, status = found.refined
    if status is not Status.SOLVED:
        unsettled = status is Status.UNSETTLED
        return not unsettled and found.refined.overshoot_c > stint.margin_c + _HOPELESS_C
    if len(schedules.lengths) > 1 or stint.wishes or not stint.attacks_end_by_flag:
        return False
    if not prices.limit_s_per_c:
        return bool(risks_s[row] < risks_s[0] + KEEP_UNLESS_GAIN_S)
    q_has_room = path.controls[1, stint.laps // 2] < stint.highest[1, stint.laps // 2] - 0.01
    binds_only_at_the_flag = prices.s_per_c[-1] > 0.999 * prices.limit_s_per_c
    return bool(row == 0 and stint.pit is None and q_has_room and binds_only_at_the_flag)


def _in_best_valleys(found: Solution) -> Solution:
    refined = found.refined
    on_the_floor = (refined.path.controls[0] - refined.stint.lowest[0]).min() <= 0
    if refined.status is not Status.UNSETTLED and not (
        refined.prices.limit_s_per_c and (on_the_floor or found.costs.near_other_valley)
    ):
        return found
    best = in_best_valleys(refined)
    return found if best is refined else Solution(best, found.request)
