"""The learning update. It reads nothing back from the device, so CUDA can replay it as a graph."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from liftcoast_training.rl.task import Networks

Update = Callable[[Tensor, Tensor], Tensor]


class Learner:
    """Holds the optimiser, and updates an agent's networks on one batch at a time."""

    def __init__(self, agent: Networks[Any, Any], device: torch.device) -> None:
        self.agent, recipe = agent.to(device), agent.recipe
        self._groups = [list(network.parameters()) for network in (agent.actor, agent.critic)]
        self._targets = [*agent.target_actor.parameters(), *agent.target_critic.parameters()]
        self._track = get_ema_multi_avg_fn(1 - recipe.target_tracking)
        self._first_rates = recipe.actor_learning_rate, recipe.critic_learning_rate
        self.optimiser = torch.optim.Adam(
            [{"params": group, "lr": torch.zeros((), device=device)} for group in self._groups],
            betas=(0.9, 0.99),
            fused=True,
            capturable=device.type == "cuda",
        )
        self.update: Update = _Captured(self._update) if device.type == "cuda" else self._update

    def set_progress(self, progress: float, most_share: float = 1.0) -> None:
        """Learning rates warm up briefly, then fall to their final share."""
        final = self.agent.recipe.final_learning_rate_share
        share = min(0.05 + 50 * progress, final + (1 - final) * (1 - progress) ** 1.5, most_share)
        for group, first_rate in zip(self.optimiser.param_groups, self._first_rates, strict=True):
            group["lr"].fill_(first_rate * share)

    def _update(self, rows: Tensor, weights: Tensor) -> Tensor:
        """One step for the critic and one for the actor. Returns the TD errors."""
        loss, td_errors = self.agent.row_losses(rows, weights)
        self.optimiser.zero_grad()
        loss.backward()
        for group in self._groups:
            nn.utils.clip_grad_norm_(group, 1.0)
        self.optimiser.step()
        self._track(self._targets, [*self._groups[0], *self._groups[1]], None)  # equation 14
        return td_errors.detach()


class _Captured:
    """Runs an update eagerly a few times, as CUDA requires, then as one captured graph."""

    def __init__(self, update: Update) -> None:
        self._update, self._warm_ups_left = update, 3
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, rows: Tensor, weights: Tensor) -> Tensor:
        if self._warm_ups_left:
            self._warm_ups_left -= 1
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                td_errors = self._update(rows, weights)
            torch.cuda.synchronize()
            return td_errors
        if self._graph is None:
            self._rows, self._weights = rows.clone(), weights.clone()
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._td_errors = self._update(self._rows, self._weights)
        self._rows.copy_(rows)
        self._weights.copy_(weights)
        self._graph.replay()
        return self._td_errors.clone()
