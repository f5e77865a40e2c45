"""The time of all the planning for one lap's call, and of full-race plans beside IPOPT."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from liftcoast.planning.explain import explain, with_other_length
from liftcoast.planning.options import options
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import NO_MARGINS, Request, grid_request
from liftcoast.planning.rounding import lap_action, rounded
from liftcoast.simulation.lap import RaceState, step
from liftcoast_training.baselines.local_search import local_search
from liftcoast_training.baselines.race_program import Start
from liftcoast_training.benchmarks.setting import BenchmarkSetup
from liftcoast_training.envs.states import TEST_STATES_SEED

_RACES = 11


def measure(setting: BenchmarkSetup) -> Iterator[str]:
    planner, event = setting.planner, setting.bundle.event
    yield _whole_calls(planner, min(setting.count or _RACES, _RACES))
    if planner.rules.pit_boost:
        yield "the peer does not place Pit Boost, so it is not timed on this event"
        return
    # In rising order, so that the peer always starts from the answer to a near-identical race.
    rng = np.random.default_rng(TEST_STATES_SEED)
    ambients_c = np.sort(rng.uniform(*event.ranges.ambient_c, setting.count or 500)).tolist()
    requests = [grid_request(event, planner.rules, c, margins=NO_MARGINS) for c in ambients_c]
    guess = None

    def peer(request: Request) -> float:
        nonlocal guess
        found = local_search(setting.reference, Start.of(request.state), guess)
        guess = found.race.point
        return found.race_time_s

    def ours(request: Request) -> float:
        plan = planner.plan(request)
        return plan.race_time_s if plan.feasible else np.nan

    for label, block in (("in turns of 25 plans", 25), ("in turns of one, so from cold caches", 1)):
        runs: list[list[tuple[float, float]]] = [[], []]
        for solve in (ours, peer, peer):  # the peer builds a cold and a warm solver
            solve(requests[0])
        for first in range(0, len(requests), block):
            for timings, solve in zip(runs, (ours, peer), strict=True):
                timings += [_timed(solve, request) for request in requests[first : first + block]]
        (ours_ms, ours_s), (peer_ms, peer_s) = np.transpose(runs, (0, 2, 1))
        yield f"{label}:"
        for name, times_ms in (("planner", ours_ms), ("IPOPT with local search", peer_ms)):
            median_ms, p99_ms = np.percentile(times_ms, [50, 99])
            yield f"  {name}: {median_ms:.2f} ms at the median, {p99_ms:.1f} ms at the 99th percentile"
        at_median, in_total = np.median(peer_ms) / np.median(ours_ms), peer_ms.sum() / ours_ms.sum()
        yield f"  the planner is {at_median:.1f} times faster at the median and {in_total:.1f} in total"
    behind_s = peer_s - ours_s
    least_s, most_s = np.nanpercentile(behind_s, [0, 100])
    yield f"the peer's race time is {least_s:+.3f} to {most_s:+.3f} s on the planner's"


def _whole_calls(planner: Planner, races: int) -> str:
    """Every lap of races across the ambient range, on default margins and a noisy thermometer."""
    event, rules, times_ms = planner.bundle.event, planner.rules, []
    planner.actor_call(grid_request(event, rules))  # opens the network, which is done only once
    for ambient_c in np.linspace(*event.ranges.ambient_c, races).tolist():
        request = replace(grid_request(event, rules, ambient_c), battery_error_c=0.05)
        while request.state.laps_left:
            began = time.perf_counter()
            plan = planner.plan(request)
            explain(planner, plan, options(planner, plan))
            for more_laps in (1, -1):
                with_other_length(planner, plan, more_laps)
            rounded(planner, plan)
            times_ms.append(1e3 * (time.perf_counter() - began))
            call = plan.laps[0]
            after = step(planner.car, rules, request.state, lap_action(rules, call))
            request = replace(
                request,
                state=RaceState(*map(float, after)),
                attacks_taken_s=(*request.attacks_taken_s, *filter(None, [call.attack_s])),
                keep=plan.kept(),
            )
    median_ms, p99_ms = np.percentile(times_ms, [50, 99])
    return (
        f"a call with its options, its explanation and a lap more and fewer, on {len(times_ms)} "
        f"laps: {median_ms:.1f} ms at the median, {p99_ms:.1f} ms at the 99th percentile"
    )


def _timed(solve: Callable[[Request], float], request: Request) -> tuple[float, float]:
    began = time.perf_counter()
    race_time_s = solve(request)
    return 1e3 * (time.perf_counter() - began), race_time_s
