"""Full-race plans, timed side by side with IPOPT and a local search over schedules."""

import time
from collections.abc import Iterator

import numpy as np

from liftcoast.strategy.request import NO_MARGINS, grid_request
from liftcoast_training.baselines.local_search import local_search
from liftcoast_training.benchmarks.setting import STATES_SEED, Setting, start_of

_WARM_UPS = 3


def measure(setting: Setting) -> Iterator[str]:
    planner, event = setting.planner, setting.bundle.event
    if planner.rules.pit_boost:
        yield "the peer does not place Pit Boost, so it is not timed on this event"
        return
    # In rising order, so that the peer always starts from the answer to a near-identical race.
    ambients_c = np.sort(
        np.random.default_rng(STATES_SEED).uniform(
            *event.ranges.ambient_c, (setting.count or 500) + _WARM_UPS
        )
    )
    guess, runs = None, []
    for ambient_c in ambients_c.tolist():
        request = grid_request(event, planner.rules, ambient_c, margins=NO_MARGINS)
        began = time.perf_counter()
        plan = planner.plan(request)
        planned = time.perf_counter()
        peer = local_search(setting.reference, start_of(request), guess)
        runs.append(
            (
                planned - began,
                time.perf_counter() - planned,
                peer.race_time_s - plan.race_time_s if plan.feasible else 0,
            )
        )
        guess = peer.race.point
    ours_s, peer_s, behind_s = np.array(runs[_WARM_UPS:]).T
    for name, times_s in (("planner", ours_s), ("IPOPT with local search", peer_s)):
        median_ms, p99_ms = 1e3 * np.percentile(times_s, [50, 99])
        yield f"{name}: {median_ms:.2f} ms at the median, {p99_ms:.1f} ms at the 99th percentile"
    at_median, in_total = np.median(peer_s) / np.median(ours_s), peer_s.sum() / ours_s.sum()
    yield f"the planner is {at_median:.1f} times faster at the median and {in_total:.1f} in total"
    yield f"the peer's race time is {behind_s.min():+.3f} to {behind_s.max():+.3f} s on the planner's"
