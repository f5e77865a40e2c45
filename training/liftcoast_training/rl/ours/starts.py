"""Random mid-race states to train from, since live use begins anywhere and seldom on plan."""

import torch
from torch import Tensor

from liftcoast.planning.actor import usual_boost
from liftcoast.simulation.attack import attack_span
from liftcoast_training.envs.single_car import pack, unpack
from liftcoast_training.rl.ours.even_pacing import EvenPacing


def off_plan(even_pacing: EvenPacing, states: Tensor) -> Tensor:
    """These states with energy, temperature and attacks moved off plan at random."""
    rules, ranges, state = even_pacing.rules, even_pacing.ranges, unpack(states)
    energy, heat, attacks, size = torch.rand(4, len(states))
    size = (2 * size).clip(max=1)
    least_kwh = state.laps_left * max(ranges.epl_kwh[0], rules.min_lap_kwh)
    # Now and then a far larger change, as after a deduction or laps behind the safety car.
    energy_kwh = state.energy_kwh * (
        1 + (2 * energy - 1) * torch.where(size < 0.2, 0.35, 0.13 * size)
    )
    battery_c = state.battery_c + 5 * size * (2 * heat - 1)
    room = (state.laps_left - state.attack_laps_left.ceil()) // attack_span(rules)
    most_owed = room.clip(min=0).minimum(rules.attack.count - (state.attack_laps_left > 0).float())
    state = state._replace(
        energy_kwh=energy_kwh.maximum(least_kwh).clip(
            max=rules.energy_kwh + usual_boost(rules).kwh
        ),
        battery_c=battery_c.clip(ranges.battery_c[0], rules.battery_limit_c),
        attacks_left=(attacks * (most_owed + 1)).floor(),
    )
    # A race that is already lost teaches nothing, and its penalty would swamp the critic.
    cooler_c = even_pacing(state).overheating_c * (1 + torch.rand(len(states)))
    return pack(state._replace(battery_c=state.battery_c - cooler_c))
