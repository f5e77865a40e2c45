"""Noise-free races with the current actor, measured against the planner's optimum."""

import numpy as np
import torch

from liftcoast.errors import InputError
from liftcoast.race.rollout import drive
from liftcoast.race.transition import Array
from liftcoast.strategy.actor import ActorPolicy
from liftcoast.strategy.bundle import Bundle
from liftcoast.strategy.manifest import Regret
from liftcoast.strategy.planner import Planner
from liftcoast_training.apex.networks import Actor
from liftcoast_training.states import grid_requests, loss_s, random_requests, stacked

_STATES_SEED = 1


class Evaluator:
    def __init__(self, bundle: Bundle, mid_race_states: int) -> None:
        self._planner = planner = Planner(bundle)
        grid, mid_race = (
            [plan for plan in map(planner.plan, requests) if plan.feasible]
            for requests in (
                grid_requests(planner),
                random_requests(planner, mid_race_states, _STATES_SEED),
            )
        )
        if not grid or not mid_race:
            problem = planner.plan(grid_requests(planner)[0]).problem
            raise InputError(f"this event cannot be finished even at its coolest: {problem}")
        self._grid_races = len(grid)
        self._requests = [plan.request for plan in grid + mid_race]
        self._optimum_s = np.array([plan.race_time_s for plan in grid + mid_race])

    @torch.no_grad()
    def regret(self, actor: Actor) -> Regret:
        device = next(actor.parameters()).device

        def network(*columns: Array) -> Array:
            states = torch.tensor(np.column_stack(columns), dtype=torch.float32, device=device)
            return torch.stack(actor(states)).cpu().double().numpy()

        planner = self._planner
        boost_due = np.array([request.boost_due for request in self._requests])
        policy = ActorPolicy(planner.bundle, planner.rules, boost_due, network=network)
        trace = drive(planner.car, planner.rules, stacked(self._requests), policy)
        grid_s, mid_race_s = np.split(
            loss_s(planner.rules, trace, self._optimum_s), [self._grid_races]
        )
        median_s, p90_s = np.percentile(mid_race_s, [50, 90]).round(4).tolist()
        return Regret(
            grid_worst_s=round(float(grid_s.max()), 4),
            mid_race_median_s=median_s,
            mid_race_p90_s=p90_s,
        )


def score_s(regret: Regret) -> float:
    """One figure that ranks checkpoints."""
    return regret.grid_worst_s + regret.mid_race_median_s + regret.mid_race_p90_s / 2
