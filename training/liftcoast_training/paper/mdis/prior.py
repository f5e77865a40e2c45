"""The discrete actions, and the policy network that says which are worth trying."""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from liftcoast.event.event import Event
from liftcoast.simulation.attack import attack_is_due, legal_attack, may_attack
from liftcoast.simulation.lap import Action, RaceState
from liftcoast_training.paper.mdis.settings import SearchSettings
from liftcoast_training.paper.recipe.networks import scaled_state

Moves = NDArray[np.int16]
"""Discrete actions. The last axis holds the EPL level, the Q level, and 1 to attack."""

_WIDTH = 64
_BARRED = 1e4
_NEVER = 40.0  # torch is slow to work out the exponential of much less than minus this


class Prior(nn.Module):
    """The policy network. It gives a bell curve over each control's levels, as near ones are alike."""

    def __init__(self, event: Event, settings: SearchSettings) -> None:
        super().__init__()
        self._event, rules = event, event.rules
        self._epl_kwh = np.linspace(*event.ranges.epl_kwh, settings.epl_levels)
        self._q_modes = np.linspace(*event.ranges.q_mode, settings.q_levels)
        even_kwh, span_kwh = rules.energy_kwh / rules.laps, np.ptp(self._epl_kwh)
        self._epl_axis = torch.tensor(10 * (self._epl_kwh - even_kwh) / span_kwh).float()
        self._q_axis = torch.linspace(-2, 2, settings.q_levels)
        last = nn.Linear(_WIDTH, 5)
        last.weight.data *= 0.1
        self.layers = nn.Sequential(
            nn.Linear(6, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), last
        )

    def forward(self, state: RaceState) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of the EPL levels, the Q levels and the attack choice, each `[levels, races]`."""
        rules = self._event.rules
        inputs = torch.from_numpy(np.array(scaled_state(self._event, state)[:-1], np.float32))
        epl, q_mode, epl_sharpness, q_sharpness, attack = self.layers(inputs.T).T.contiguous()

        spare_kwh = state.energy_kwh - (state.laps_left - 1) * self._epl_kwh[0]
        too_dear = torch.from_numpy(self._epl_kwh[:, None] > spare_kwh.clip(min=self._epl_kwh[0]))
        may = may_attack(rules, state)
        barred = torch.from_numpy(np.array([may & attack_is_due(rules, state), ~may]))
        return (
            _bell(self._epl_axis, epl, epl_sharpness).masked_fill(too_dear, -_BARRED),
            _bell(self._q_axis, q_mode, q_sharpness),
            torch.stack([-attack, attack]).masked_fill(barred, -_BARRED),
        )

    @torch.inference_mode()
    def sample(self, state: RaceState, temperature: NDArray[np.float32]) -> Moves:
        cooling, levels = torch.from_numpy(1 / temperature), []
        for logits, draw in zip(self(state), torch.rand(3, len(cooling)), strict=True):
            odds = ((logits - logits.amax(dim=0)) * cooling).clip(min=-_NEVER).exp()
            running = _running_sum(len(odds)) @ odds
            levels.append((running[:-1] < draw * running[-1]).float().sum(dim=0))
        return torch.stack(levels, dim=-1).short().numpy()

    @torch.inference_mode()
    def sample_distinct(self, state: RaceState, first: Moves, count: int) -> Moves:
        """`[races, count]` moves: each race's `first`, then others drawn without replacement."""
        epl, q_mode, attack = (logits.T for logits in self(state))
        joint = epl[:, :, None, None] + q_mode[:, None, :, None] + attack[:, None, None, :]
        joint -= (-torch.rand_like(joint).log()).log()  # Gumbel noise
        joint[torch.arange(len(first)), *torch.from_numpy(first).long().T] = torch.inf
        drawn = joint.flatten(1).topk(count).indices.numpy()
        return np.stack(np.unravel_index(drawn, joint.shape[1:]), axis=-1).astype(np.int16)

    def action(self, state: RaceState, moves: Moves) -> Action:
        rules = self._event.rules
        attack = 1.0 * legal_attack(rules, state, moves[..., 2] > 0)
        epl_kwh, q_mode = self._epl_kwh[moves[..., 0]], self._q_modes[moves[..., 1]]
        return Action(epl_kwh, q_mode, attack, rules.usual_attack_laps)


@cache
def _running_sum(count: int) -> Tensor:
    """A product with this is several times quicker than `cumsum` down the columns."""
    return torch.ones(count, count).tril()


def _bell(axis: Tensor, centre: Tensor, sharpness: Tensor) -> Tensor:
    return (axis[:, None] - centre).square() * -sharpness.clip(max=4).exp()
