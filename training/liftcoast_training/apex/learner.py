"""The learning update. It reads nothing back from the device, so CUDA can replay it as a graph."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from liftcoast.race.transition import RaceState
from liftcoast_training.apex.networks import Encoded, Networks, coolest
from liftcoast_training.apex.recipe import Recipe
from liftcoast_training.apex.task import Task, unpack

_HUBER_S = 0.3
_MOST_ADVANTAGE_S = 0.2
_PULL_BACK = 0.02
_NEIGHBOUR_KWH, _NEIGHBOUR_C = 0.06, 0.1

Update = Callable[[Tensor, Tensor], Tensor]


def _huber(errors_s: Tensor) -> Tensor:
    return smooth_l1_loss(errors_s, torch.zeros_like(errors_s), reduction="none", beta=_HUBER_S)


def _choice_loss(logit: Tensor, advantage_s: Tensor) -> Tensor:
    """A discrete head learns the sign of its advantage, and most where the most is at stake."""
    stake_s = advantage_s.abs().clip(max=_MOST_ADVANTAGE_S)
    return binary_cross_entropy_with_logits(logit, (advantage_s > 0).float(), stake_s)


class Learner:
    def __init__(self, task: Task, recipe: Recipe, device: torch.device) -> None:
        self.task, self.recipe = task.to(device), recipe
        self.networks = Networks(task, recipe.width).to(device)
        self._neighbourhood = torch.tensor(
            [0, _NEIGHBOUR_KWH, _NEIGHBOUR_C, 0, 0, 0], device=device
        )
        self._groups = [list(network.parameters()) for network in self.networks.online]
        self._targets: list[Tensor] = list(self.networks.target.parameters())
        self._first_rates = recipe.actor_learning_rate, recipe.critic_learning_rate
        self.optimiser = torch.optim.Adam(
            [{"params": group, "lr": torch.zeros((), device=device)} for group in self._groups],
            betas=(0.9, 0.99),
            fused=True,
            capturable=device.type == "cuda",
        )
        self.update: Update = _Captured(self._update) if device.type == "cuda" else self._update

    def set_progress(self, progress: float) -> None:
        """Learning rates warm up briefly, then fall in a straight line to their final share."""
        final = self.recipe.final_learning_rate_share
        share = min(0.05 + 50 * progress, final + (1 - final) * (1 - progress) ** 1.5)
        for group, first_rate in zip(self.optimiser.param_groups, self._first_rates, strict=True):
            group["lr"].fill_(first_rate * share)

    def _update(self, rows: Tensor, weights: Tensor) -> Tensor:
        """One step for the critic and one for the actor. Returns the TD errors."""
        task, actor, critic = self.task, self.networks.actor, self.networks.critic
        states, afters = rows.chunk(2, dim=1)

        # The actor acts on the critic's slopes, so each state is paired with a near neighbour.
        neighbours = afters + self._neighbourhood * torch.randn_like(afters)
        td_errors_s, beside_s = self.networks.td_error_s(
            task, unpack(torch.cat([afters, neighbours]))
        ).chunk(2)
        slope_errors_s = self.recipe.slope_weight * (beside_s - td_errors_s)
        critic_loss = (weights * (_huber(td_errors_s) + _huber(slope_errors_s))).mean()

        # Each state is tried holding and attacking, as far as the rules leave a choice, and each
        # of those with the actor's controls and as the coolest lap.
        encoded = actor.encode(unpack(states))
        both = RaceState(*states.T.repeat(1, 2))
        attack = actor.choose(both, torch.arange(2 * len(rows), device=rows.device) >= len(rows))
        wishes, coolest_logit = actor.wishes(
            both, Encoded(*(torch.cat([part, part]) for part in encoded)), attack
        )
        bounds = actor.bounds(both)
        controls = wishes.detach().clip(*bounds).requires_grad_()
        tried = (
            RaceState(*states.T.repeat(1, 4)),
            torch.cat([controls, coolest(*bounds)]),
            attack.repeat(2),
        )
        q_s = critic.q_s(task, *tried)
        (slope,) = torch.autograd.grad(q_s.sum(), controls)
        own_s, coolest_s = q_s.detach().chunk(2)

        # Equation 13. Past a bound, only a gradient that points back inside gets through.
        beyond = wishes - controls.detach()
        slope = slope * (slope * beyond.detach() >= 0)
        actor_loss = (slope * wishes + _PULL_BACK * beyond.square()).sum(dim=1).mean()
        actor_loss += _choice_loss(coolest_logit, own_s - coolest_s)
        hold_s, attack_s = torch.minimum(own_s, coolest_s).chunk(2)
        free = attack[len(rows) :] - attack[: len(rows)]
        actor_loss += _choice_loss(
            encoded.attack_logit, free * (hold_s - attack_s + self.recipe.attack_patience_s)
        )

        self.optimiser.zero_grad()
        (critic_loss + actor_loss).backward()
        for group in self._groups:
            nn.utils.clip_grad_norm_(group, 1.0)
        self.optimiser.step()
        with torch.no_grad():  # equation 14
            online: list[Tensor] = [*self._groups[0], *self._groups[1]]
            torch._foreach_lerp_(self._targets, online, self.recipe.target_tracking)
        return td_errors_s.detach()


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
                td_errors_s = self._update(rows, weights)
            torch.cuda.synchronize()
            return td_errors_s
        if self._graph is None:
            self._rows, self._weights = rows.clone(), weights.clone()
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._td_errors_s = self._update(self._rows, self._weights)
        self._rows.copy_(rows)
        self._weights.copy_(weights)
        self._graph.replay()
        return self._td_errors_s.clone()
