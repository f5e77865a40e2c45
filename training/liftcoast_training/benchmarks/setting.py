"""What the benchmarks share: the bundle, its planner, and the reference optimum with its cache."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from liftcoast.arrays import Floats
from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.manifest import EVENT_FILE, SURROGATE_FILE
from liftcoast.files import replace_file
from liftcoast.planning.actor import ActorPolicy
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import Request
from liftcoast.simulation.rollout import drive, overheating_c, overspend_kwh
from liftcoast_training.baselines.race_program import Start
from liftcoast_training.baselines.reference import Reference
from liftcoast_training.envs.states import (
    TEST_STATES_SEED,
    grid_requests,
    loss_s,
    random_requests,
    stacked,
)


class BenchmarkSetup:
    def __init__(self, bundle: Bundle, count: int | None, cache: Path | None) -> None:
        self.bundle, self.count, self._cache = bundle, count, cache
        self.planner = Planner(bundle)
        self.reference = Reference.of(bundle)
        self._known: dict[str, float | None] = (
            json.loads(cache.read_text()) if cache and cache.exists() else {}
        )

    @cached_property
    def states(self) -> list[Request]:
        return random_requests(self.planner, self.count or 500, TEST_STATES_SEED)

    def optima_s(self, requests: Sequence[Request]) -> Floats:
        """NaN where the reference finds no legal finish."""
        model = "".join(
            self.bundle.manifest.checksums[name][:12] for name in (SURROGATE_FILE, EVENT_FILE)
        )
        keys = [
            f"{model} {list(map(float, request.state))}{request.energy_after or ''}"
            for request in requests
        ]
        for key, request in zip(
            keys, tqdm(requests, "reference", leave=False, disable=None), strict=True
        ):
            if key not in self._known:
                optimum = self.reference.optimum(
                    Start.of(request.state, request.energy_after), bool(request.state.boost_due)
                )
                self._known[key] = optimum.race_time_s if optimum else None
                if self._cache:
                    replace_file(self._cache, json.dumps(self._known).encode())
        return np.array([self._known[key] for key in keys], float)

    def actor_lines(self, bundle: Bundle) -> list[str]:
        """How the actor of `bundle`, which shares this one's surrogate, does against the reference."""
        rules, found = self.planner.rules, []
        for requests in (grid_requests(self.planner), self.states):
            optima_s = self.optima_s(requests)
            policy = ActorPolicy(bundle, rules)
            trace = drive(self.planner.car, rules, stacked(requests), policy)
            figures = (
                loss_s(rules, trace, optima_s),
                overheating_c(rules, trace),
                overspend_kwh(trace),
            )
            found.append(np.array(figures)[:, ~np.isnan(optima_s)])
        (loss, over_c, over_kwh), mid_race_s = found[0].max(axis=1), found[1][0]
        return [
            f"actor from the grid, worst of {found[0].shape[1]} ambients: loses {loss:.3f} s, "
            f"overshoots {over_c:.3f} °C and {over_kwh:.4f} kWh",
            f"actor from {len(mid_race_s)} feasible states: loses {np.median(mid_race_s):.3f} s "
            f"at the median, {np.percentile(mid_race_s, 90):.3f} s at the 90th percentile",
        ]
