"""The actor and the critic of our recipe. Each learns its difference from even pacing."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from liftcoast.event.rules import Rules
from liftcoast.simulation.attack import legal_attack
from liftcoast.simulation.lap import RaceState, charged_minimum_kwh, start_extra_kwh
from liftcoast_training.rl.agent import Actor
from liftcoast_training.rl.ours.even_pacing import EvenPacing, Pacing

_WIDTH = 64
_FEATURES = 16
_EPL_SCALE = 0.3  # of half the EPL range


def features(rules: Rules, state: RaceState, pacing: Pacing, *extra: Tensor) -> Tensor:
    laps = state.laps_left.clip(min=1)
    return torch.stack(
        [
            2.5 * pacing.energy_level.clip(-1.5, 1.5),
            3 * pacing.level,
            2 * pacing.coolest_share,
            (0.5 * laps * (1 - pacing.coolest_share)).clip(max=2.0) - 2,
            0.3 * pacing.q_needed.clip(-5, 10),
            0.7 * pacing.q_mode - 1,
            (6 * (pacing.energy_level - pacing.level)).tanh(),
            (3 / rules.laps) * laps - 1.5,
            3 / laps,
            (3 / rules.energy_kwh) * state.energy_kwh - 1.5,
            (0.25 * (rules.battery_limit_c - state.battery_c)).tanh(),
            0.1 * (state.ambient_c - rules.battery_limit_c) + 3,
            state.attacks_left,
            state.attack_laps_left.clip(max=1),
            pacing.attack_share * laps / (rules.usual_attack_laps + 1),
            3 * pacing.attack_share,
            *extra,
        ],
        dim=-1,
    )


class Encoded(NamedTuple):
    """What the actor has worked out before it knows its attack choice."""

    hidden: Tensor
    attack_logit: Tensor
    level: Tensor
    q_mode: Tensor


def _head(inputs: int, width: int, outputs: int) -> nn.Sequential:
    last = nn.Linear(width, outputs)
    nn.init.zeros_(last.bias)
    last.weight.data *= 0.1
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), last)


class OurActor(Actor):
    """A shared trunk, an attack head, and an EPL and Q head that is told the attack choice."""

    def __init__(self, even_pacing: EvenPacing) -> None:
        super().__init__()
        self.even_pacing, self.rules = even_pacing, even_pacing.rules
        self.trunk = nn.Sequential(nn.Linear(_FEATURES + 1, _WIDTH), nn.SiLU())
        self.attack_head = _head(_WIDTH, _WIDTH // 4, 1)
        self.control_head = _head(_WIDTH + 1, _WIDTH, 3)

    def encode(self, state: RaceState) -> Encoded:
        pacing = self.even_pacing(state)
        q_mode = self.even_pacing.q_mode_now(state, pacing)
        hidden = self.trunk(features(self.even_pacing.rules, state, pacing, 0.7 * q_mode - 1))
        return Encoded(hidden, self.attack_head(hidden).squeeze(-1), pacing.level_now, q_mode)

    def choose(self, state: RaceState, wanted: Tensor) -> Tensor:
        return legal_attack(self.even_pacing.rules, state, wanted).float()  # type: ignore[no-any-return]

    def unbounded(
        self, state: RaceState, encoded: Encoded, attack: Tensor, noise: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """EPL and Q mode before their bounds apply, and the logit of the coolest lap instead."""
        even = self.even_pacing
        output = self.control_head(torch.cat([encoded.hidden, attack.unsqueeze(-1)], dim=-1))
        offset, q_offset, coolest_logit = (output if noise is None else output + noise).unbind(-1)
        epl_kwh = even.middle_kwh + even.half_range_kwh * (encoded.level + _EPL_SCALE * offset)
        if even.rules.start.extra_kwh:
            epl_kwh = epl_kwh + start_extra_kwh(even.rules, state)
        return torch.stack(
            [epl_kwh, encoded.q_mode + even.ranges.q_mode[1] / 2 * q_offset], dim=-1
        ), coolest_logit - 1

    def spare_kwh(self, state: RaceState) -> Tensor:
        """The most that this lap may use, if the flag is to stay within reach."""
        rules, ranges = self.even_pacing.rules, self.even_pacing.ranges
        to_keep_kwh = (state.laps_left - 1) * max(ranges.epl_kwh[0], rules.min_lap_kwh) + 1e-5
        return state.energy_kwh - to_keep_kwh  # type: ignore[no-any-return]

    def bounds(self, state: RaceState) -> tuple[Tensor, Tensor]:
        rules, ranges = self.even_pacing.rules, self.even_pacing.ranges
        zeros = torch.zeros_like(state.laps_left)
        extra_kwh = start_extra_kwh(rules, state) if rules.start.extra_kwh else zeros
        lowest = extra_kwh + ranges.epl_kwh[0]
        if rules.min_lap_kwh:
            lowest = lowest.maximum(charged_minimum_kwh(rules, state))
        highest = self.spare_kwh(state).minimum(extra_kwh + ranges.epl_kwh[1]).maximum(lowest)
        return (
            torch.stack([lowest, zeros + ranges.q_mode[0]], dim=-1),
            torch.stack([highest, zeros + ranges.q_mode[1]], dim=-1),
        )

    def coolest(self, own: Tensor, lowest: Tensor, highest: Tensor) -> Tensor:
        """The lowest EPL at the highest Q mode: a second local optimum, which no gradient leads to."""
        return torch.stack([lowest[:, 0], highest[:, 1]], dim=-1)

    def controls(
        self, state: RaceState, encoded: Encoded, attack: Tensor, noise: Tensor | None = None
    ) -> Tensor:
        unbounded, coolest_logit = self.unbounded(state, encoded, attack, noise)
        bounds = self.bounds(state)
        own = unbounded.clip(*bounds)
        return torch.where(coolest_logit.unsqueeze(-1) > 0, self.coolest(own, *bounds), own)

    def act(self, state: RaceState) -> tuple[Tensor, Tensor]:
        encoded = self.encode(state)
        attack = self.choose(state, encoded.attack_logit > 0)
        return self.controls(state, encoded, attack), attack


class OurCritic(nn.Module):
    """The cost to go from a state, as the even pacing's and a learned remainder."""

    extra_inputs = 0

    def __init__(self, even_pacing: EvenPacing, overheating_s_per_c: float) -> None:
        super().__init__()
        self.even_pacing, self._overheating_s_per_c = even_pacing, overheating_s_per_c
        first = nn.Linear(_FEATURES + self.extra_inputs, _WIDTH)
        self.layers = nn.Sequential(first, nn.SiLU(), *_head(_WIDTH, _WIDTH, 2))

    def forward(self, state: RaceState, *extra: Tensor) -> Tensor:
        even, laps = self.even_pacing, state.laps_left
        pacing = even(state)
        once_s, each_lap_s = self.layers(features(even.rules, state, pacing, *extra)).unbind(-1)
        once_s = once_s + self._overheating_s_per_c * pacing.overheating_c
        return laps.clip(max=1) * once_s + laps * (even.lap_time_s(pacing) + 0.1 * each_lap_s)  # type: ignore[no-any-return]
