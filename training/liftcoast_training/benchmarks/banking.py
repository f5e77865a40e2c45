"""Plans that bank energy, against the reference optimum under the same constraint."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from liftcoast.planning.planner import Planner
from liftcoast.planning.request import Request
from liftcoast_training.benchmarks.setting import BenchmarkSetup
from liftcoast_training.envs.states import TEST_STATES_SEED, random_requests

_USUAL_COUNT = 100
_SAVED_SHARE = (0.01, 0.15)
"""Of the energy that the unshaped plan uses up to the lap."""


def banking_requests(planner: Planner, count: int, seed: int) -> list[Request]:
    """Feasible random states, each asking for more than its best plan leaves after one or two laps."""
    rng, found = np.random.default_rng(seed), []
    for request in random_requests(planner, 4 * count + 8, seed):
        plan = planner.plan(request)
        if len(plan.laps) < 4 or not plan.feasible:
            continue
        used_kwh, wishes = plan.column("epl_kwh").cumsum(), []
        for index in np.unique(rng.integers(0, len(plan.laps) - 1, rng.integers(1, 3))):
            lap = plan.laps[index]
            saved_kwh = used_kwh[index] * rng.uniform(*_SAVED_SHARE)
            wishes.append((lap.lap, round(float(lap.energy_kwh + saved_kwh), 2)))
        found.append(replace(request, energy_after=tuple(wishes)))
        if len(found) == count:
            break
    return found


def measure(setting: BenchmarkSetup) -> Iterator[str]:
    requests = banking_requests(setting.planner, setting.count or _USUAL_COUNT, TEST_STATES_SEED)
    plans, optima_s = list(map(setting.planner.plan, requests)), setting.optima_s(requests)
    met = np.array([plan.feasible and not plan.cautions for plan in plans])
    possible = ~np.isnan(optima_s)
    yield (
        f"{len(plans)} states with energy to bank, {possible.sum()} of which the reference can: "
        f"{(possible & ~met).sum()} wrongly said to fall short, "
        f"{(met & ~possible).sum()} met by the planner alone, "
        f"{sum(not plan.feasible for plan in plans)} made infeasible"
    )
    gaps_s = (np.array([plan.race_time_s for plan in plans]) - optima_s)[possible & met]
    if len(gaps_s):
        yield (
            f"planner over the reference: {np.median(gaps_s):+.4f} s at the median, "
            f"{gaps_s.max():+.4f} s at worst, {gaps_s.min():+.4f} s at best; "
            f"{(gaps_s > 0.05).sum()} over 0.05 s"
        )
    yield f"banking costs {np.median([plan.wishes_cost_s for plan in plans]):.2f} s at the median"
