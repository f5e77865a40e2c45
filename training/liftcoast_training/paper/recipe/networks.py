"""The actor and the critic of the paper's figure 5 and appendix B."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from liftcoast.arrays import Array
from liftcoast.event.event import Event
from liftcoast.simulation.attack import legal_attack
from liftcoast.simulation.lap import RaceState
from liftcoast_training.paper.recipe.linear import WideLinear
from liftcoast_training.rl.agent import Actor

REWARD_SCALE = 100.0
"""The critic works in units of this much reward."""


def scaled_state(event: Event, state: RaceState) -> list[Array]:
    """The paper's seven inputs near unit size, with the race time last.

    The paper gives no scaling. Energy, temperature and time are measured from a straight line
    through the race, or the first layer would have to find the small differences that matter.
    """
    rules, grid_c = event.rules, event.grid.battery_c
    left = state.laps_left / rules.laps
    line_c = rules.battery_limit_c + left * (grid_c - rules.battery_limit_c)
    return [
        4 * left - 2,
        state.energy_kwh - left * rules.energy_kwh,
        0.4 * (state.battery_c - line_c),
        0.2 * (state.ambient_c - sum(event.ranges.ambient_c) / 2),
        state.attacks_left,
        state.attack_laps_left,
        0.2 * (state.race_time_s - (1 - left) * rules.laps * rules.typical_lap_s),
    ]


class Outputs(NamedTuple):
    """The two output layers before their sigmoids."""

    controls: Tensor
    attack: Tensor


def _last(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    for weights in layer.parameters():
        nn.init.uniform_(weights, -3e-3, 3e-3)
    return layer


class PaperActor(Actor):
    """The paper's actor.

    It is not shown the race time, which `actor.onnx` lacks and the best call does not need.
    """

    lowest: Tensor
    span: Tensor

    def __init__(self, event: Event) -> None:
        super().__init__()
        self._event, self.rules = event, event.rules
        self.shared = nn.Sequential(nn.Linear(6, 400), nn.ReLU())
        self.attack_head = nn.Sequential(WideLinear(400, 300), nn.ReLU(), _last(300, 2))
        self.control_head = nn.Sequential(
            WideLinear(402, 300), nn.ReLU(), WideLinear(300, 200), nn.ReLU(), _last(200, 2)
        )
        lowest, highest = torch.tensor([event.ranges.epl_kwh, event.ranges.q_mode]).T
        self.register_buffer("lowest", lowest.clone(), persistent=False)
        self.register_buffer("span", highest - lowest, persistent=False)

    def outputs(self, state: RaceState) -> Outputs:
        shared = self.shared(torch.stack(scaled_state(self._event, state)[:-1], dim=-1))
        attack = self.attack_head(shared)
        told = torch.cat([shared, attack.sigmoid().softmax(dim=-1)], dim=-1)
        return Outputs(self.control_head(told), attack)

    def controls(self, shares: Tensor) -> Tensor:
        return self.lowest + self.span * shares

    def shares(self, controls: Tensor) -> Tensor:
        """EPL and Q mode from 0 at the bottom of their ranges to 1 at the top."""
        return (controls - self.lowest) / self.span

    def act(self, state: RaceState) -> tuple[Tensor, Tensor]:
        controls, attack = self.outputs(state)
        legal = legal_attack(self._event.rules, state, attack[:, 1] > attack[:, 0])
        return self.controls(controls.sigmoid()), legal.float()


class PaperCritic(nn.Module):
    """The paper's critic, Q(s, a)."""

    def __init__(self, event: Event) -> None:
        super().__init__()
        self._event = event
        self.layers = nn.Sequential(
            nn.Linear(11, 500), nn.ReLU(), WideLinear(500, 400), nn.ReLU(), _last(400, 1)
        )

    def forward(self, state: RaceState, shares: Tensor, attack_scores: Tensor) -> Tensor:
        inputs = [*scaled_state(self._event, state), 4 * shares - 2, attack_scores]
        return self.layers(torch.column_stack(inputs)).squeeze(-1)  # type: ignore[no-any-return]
