"""The race as the learner and the workers see it: tensors of states, and a cost for each lap.

A state is a row of the first six fields of `RaceState`. Pit Boost is pooled: its energy and heat
are there from the grid, which is also how the pit wall presents a state to the actor.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from liftcoast.race.attack import attack_span
from liftcoast.race.transition import Action, Lap, RaceState, step
from liftcoast.strategy.actor import usual_boost
from liftcoast.strategy.bundle import Bundle
from liftcoast.strategy.manifest import SURROGATE_FILE
from liftcoast_training.apex.even_split import EvenSplit
from liftcoast_training.surrogates.network import TorchSurrogate

_RAMP_START_C, _RAMP_C = -0.015, 0.06
"""The overheating penalty reaches its full slope over this ramp, so its gradient has no jump."""


def unpack(states: Tensor) -> RaceState:
    return RaceState(*states.unbind(-1))


class Task(nn.Module):
    def __init__(self, bundle: Bundle, overheating_s_per_c: float) -> None:
        super().__init__()
        self.event, self.rules = bundle.event, bundle.event.rules
        self.surrogate = TorchSurrogate.from_onnx(bundle.files[SURROGATE_FILE])
        self.even_split = EvenSplit(bundle)
        self.overheating_s_per_c = overheating_s_per_c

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
        return self.surrogate(epl_kwh, mode, q_mode, energy_kwh, *temperatures)  # type: ignore[no-any-return]

    def drive(self, state: RaceState, controls: Tensor, attack: Tensor) -> tuple[RaceState, Tensor]:
        """The next state and the lap's cost: its time over `base_lap_s`, and any overheating."""
        epl_kwh, q_mode = controls.unbind(-1)
        action = Action(epl_kwh, q_mode, attack, self.rules.usual_attack_laps)
        after = step(self._lap, self.rules, state, action)
        ramp_start_c = state.battery_c.clip(min=self.rules.battery_limit_c + _RAMP_START_C)
        over_c = (after.battery_c - ramp_start_c).relu()
        over_c = smooth_l1_loss(over_c, torch.zeros_like(over_c), reduction="none", beta=_RAMP_C)
        cost_s = after.race_time_s - self.even_split.base_lap_s + self.overheating_s_per_c * over_c
        return after._replace(race_time_s=0.0), cost_s

    def grid_states(self, count: int) -> Tensor:
        rules, boost = self.rules, usual_boost(self.rules)
        boost_c = rules.pit_boost.heat_c_per_kwh * boost.kwh if rules.pit_boost else 0.0
        grid = [
            rules.laps,
            rules.energy_kwh + boost.kwh,
            self.event.grid.battery_c + boost_c,
            0,
            rules.attack.count,
            0,
        ]
        states = torch.tensor(grid, dtype=torch.float32).repeat(count, 1)
        states[:, 3].uniform_(*self.event.ranges.ambient_c)
        return states

    def jolted(self, states: Tensor) -> Tensor:
        """Mid-race starts: these states with energy, temperature and attacks knocked off plan."""
        rules, ranges, state = self.rules, self.event.ranges, unpack(states)
        energy, heat, attacks, size = torch.rand(4, len(states))
        size = (2 * size).clip(max=1)
        least_kwh = state.laps_left * max(ranges.epl_kwh[0], rules.min_lap_kwh)
        # Now and then a far larger knock, as after a deduction or laps behind the safety car.
        energy_kwh = state.energy_kwh * (
            1 + (2 * energy - 1) * torch.where(size < 0.2, 0.35, 0.13 * size)
        )
        battery_c = state.battery_c + 5 * size * (2 * heat - 1)
        room = (state.laps_left - state.attack_laps_left.ceil()) // attack_span(rules)
        most_owed = room.clip(min=0).minimum(
            rules.attack.count - (state.attack_laps_left > 0).float()
        )
        owed = (attacks * (most_owed + 1)).floor()
        jolted = torch.stack(
            [
                state.laps_left,
                energy_kwh.maximum(least_kwh).clip(max=rules.energy_kwh + usual_boost(rules).kwh),
                battery_c.clip(ranges.battery_c[0], rules.battery_limit_c),
                state.ambient_c,
                owed,
                state.attack_laps_left,
            ],
            dim=1,
        )
        # A race that is already lost teaches nothing, and its penalty would swamp the critic.
        hopeless_c = self.even_split(unpack(jolted)).overheating_c
        jolted[:, 2] -= hopeless_c * (1 + torch.rand(len(states)))
        return jolted
