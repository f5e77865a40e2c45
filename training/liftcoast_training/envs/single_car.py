"""The race as the learner and the workers see it. A state is a row of `RaceState`'s fields.

Pit Boost is pooled: its energy and heat are there from the grid, which is also how the pit wall
presents a state to the actor.
"""

import torch
from torch import Tensor, nn

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.lap_model import Lap
from liftcoast.bundle.manifest import SURROGATE_FILE
from liftcoast.event.schema import Span
from liftcoast.planning.actor import usual_boost
from liftcoast.simulation.lap import Action, RaceState, step
from liftcoast_training.surrogates.network import TorchSurrogate


def unpack(states: Tensor) -> RaceState:
    return RaceState(*states.unbind(-1))


def pack(state: RaceState) -> Tensor:
    return torch.stack(state, dim=-1)


class RaceEnvironment(nn.Module):
    def __init__(self, bundle: Bundle, ambient_c: Span) -> None:
        super().__init__()
        self.event, self.rules = bundle.event, bundle.event.rules
        self._ambient_c = ambient_c
        self.surrogate = TorchSurrogate.from_onnx(bundle.files[SURROGATE_FILE])

    def _lap(
        self,
        epl_kwh: Tensor,
        mode: Tensor,
        q_mode: Tensor,
        energy_kwh: Tensor,
        *temperatures: Tensor,
    ) -> Lap:
        if self.rules.pit_boost:
            energy_kwh = energy_kwh.clip(max=self.rules.energy_kwh)
        return self.surrogate.lap(epl_kwh, mode, q_mode, energy_kwh, *temperatures)

    def step(self, state: RaceState, controls: Tensor, attack: Tensor) -> RaceState:
        epl_kwh, q_mode = controls.unbind(-1)
        action = Action(epl_kwh, q_mode, attack, self.rules.usual_attack_laps)
        return step(self._lap, self.rules, state, action)

    def grid_states(self, count: int) -> Tensor:
        rules, boost = self.rules, usual_boost(self.rules)
        boost_c = rules.pit_boost.heat_c_per_kwh * boost.kwh if rules.pit_boost else 0.0
        grid = RaceState(
            laps_left=rules.laps,
            energy_kwh=rules.energy_kwh + boost.kwh,
            battery_c=self.event.grid.battery_c + boost_c,
            ambient_c=0.0,
            attacks_left=rules.attack.count,
        )
        states = torch.tensor(grid, dtype=torch.float32).repeat(count, 1)
        unpack(states).ambient_c.uniform_(*self._ambient_c)
        return states
