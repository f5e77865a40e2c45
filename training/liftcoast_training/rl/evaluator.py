"""Measures an actor: races it without noise, and compares its times with the planner's."""

from collections.abc import Callable

import numpy as np
import torch

from liftcoast.arrays import Array
from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.planning.actor import ActorPolicy
from liftcoast.planning.planner import Planner
from liftcoast.reports.problems import problem_text
from liftcoast.simulation.rollout import drive
from liftcoast_training.envs.states import grid_requests, loss_s, random_requests, stacked
from liftcoast_training.rl.agent import Actor
from liftcoast_training.rl.metrics import Losses
from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.task import LearningCurves, Patience, Task
from liftcoast_training.rl.worker import RolloutWorker

_STATES_SEED = 1


class Evaluator:
    """A fixed set of grid and mid-race states, with the planner's race time from each."""

    def __init__(self, bundle: Bundle, mid_race_states: int, seed: int = _STATES_SEED) -> None:
        self._planner = planner = Planner(bundle)
        grid, mid_race = (
            [plan for plan in map(planner.plan, requests) if plan.feasible]
            for requests in (
                grid_requests(planner),
                random_requests(planner, mid_race_states, seed),
            )
        )
        if not grid or not mid_race:
            problem = problem_text(planner.plan(grid_requests(planner)[0]))
            raise InputError(f"this event cannot be finished even at its coolest: {problem}")
        self._grid_races = len(grid)
        self._requests = [plan.request for plan in grid + mid_race]
        self._optimum_s = np.array([plan.race_time_s for plan in grid + mid_race])

    @torch.no_grad()
    def losses(self, actor: Actor) -> Losses:
        device = next(actor.parameters()).device

        def network(*columns: Array) -> Array:
            states = torch.tensor(np.column_stack(columns), dtype=torch.float32, device=device)
            return torch.stack(actor(states)).cpu().double().numpy()

        return self.losses_of(network)

    def losses_of(self, network: Callable[..., Array]) -> Losses:
        """For any function that is called as `actor.onnx` is."""
        planner = self._planner
        policy = ActorPolicy(planner.bundle, planner.rules, network=network)
        trace = drive(planner.car, planner.rules, stacked(self._requests), policy)
        grid_s, mid_race_s = np.split(
            loss_s(planner.rules, trace, self._optimum_s), [self._grid_races]
        )
        figures_s = [grid_s.mean(), grid_s.max(), *np.percentile(mid_race_s, [50, 90])]
        return Losses(*np.round(figures_s, 4).tolist())


def _evaluator(bundle: Bundle, recipe: Recipe) -> Callable[[Actor], Losses]:
    return Evaluator(bundle, recipe.evaluation_states).losses


_CURVES = LearningCurves(
    "actor's loss against the planner (s)",
    {
        "grid_worst_s": "from the grid, worst ambient",
        "mid_race_p90_s": "mid-race, 90th percentile",
        "mid_race_median_s": "mid-race, median",
    },
    logarithmic=True,
)
SINGLE_CAR = Task(
    RolloutWorker, _evaluator, Losses, _CURVES, Patience(after_gain=3, after_cut=3, cuts=2)
)
