"""One lap of a race: the only transition, shared by the planner and by training.

It uses nothing but arithmetic and `clip`, so it runs on numpy arrays and on torch tensors
alike, over any batch shape, and torch can differentiate through it.
"""

from typing import NamedTuple

from liftcoast.arrays import Array
from liftcoast.bundle.lap_model import RACE_MODE, Lap, LapModel
from liftcoast.event.rules import Rules


class RaceState(NamedTuple):
    laps_left: Array
    energy_kwh: Array
    battery_c: Array
    ambient_c: Array
    attacks_left: Array
    attack_laps_left: Array = 0.0
    """The laps, whole and part, still to run at attack power from an earlier activation."""
    race_time_s: Array = 0.0


class Action(NamedTuple):
    epl_kwh: Array
    q_mode: Array
    attack: Array
    """1 to activate attack mode on this lap, else 0."""
    attack_laps: Array
    """The laps that follow this one at attack power, if it is activated."""
    boost_kwh: Array = 0.0
    pit_loss_s: Array = 0.0


def power_mode(state: RaceState, action: Action) -> Array:
    """The highest power mode of the coming lap."""
    return RACE_MODE + action.attack + 2 * (state.attack_laps_left > 0)


def start_extra_kwh(rules: Rules, laps_left: Array) -> Array:
    return rules.start.extra_kwh * (laps_left == rules.laps)


def charged_minimum_kwh(rules: Rules, laps_left: Array) -> Array:
    """The least that the coming lap is charged. The first and the last lap are exempt."""
    return rules.min_lap_kwh * ((laps_left < rules.laps) & (laps_left > 1))


def step(model: LapModel, rules: Rules, state: RaceState, action: Action) -> RaceState:
    """Drive one green lap. Whether the action is legal is the caller's business."""
    epl_kwh = action.epl_kwh
    if rules.start.extra_kwh:
        epl_kwh = epl_kwh - start_extra_kwh(rules, state.laps_left)
    conditions = (action.q_mode, state.energy_kwh, state.battery_c, state.ambient_c)
    mode = power_mode(state, action)
    lap = model(epl_kwh, mode, *conditions)

    attack_share = state.attack_laps_left.clip(max=1.0)
    if rules.attack.splits_s:  # a timed attack ends part of the way round a lap
        plain = model(epl_kwh, mode * 0 + RACE_MODE, *conditions)
        share = attack_share + action.attack
        lap = Lap(*(low + share * (high - low) for low, high in zip(plain, lap, strict=True)))

    used_kwh, time_s, rise_c = lap
    if rules.min_lap_kwh:
        used_kwh = used_kwh + (charged_minimum_kwh(rules, state.laps_left) - used_kwh).clip(min=0)
    if rules.start.extra_s or rules.start.extra_kwh:
        used_kwh = used_kwh + start_extra_kwh(rules, state.laps_left)
        time_s = time_s + rules.start.extra_s * (state.laps_left == rules.laps)
    if rules.attack.detour_s:
        time_s = time_s + rules.attack.detour_s * action.attack
    if rules.pit_boost:
        used_kwh = used_kwh - action.boost_kwh
        time_s = time_s + action.pit_loss_s
        rise_c = rise_c + rules.pit_boost.heat_c_per_kwh * action.boost_kwh

    return RaceState(
        state.laps_left - 1,
        state.energy_kwh - used_kwh,
        state.battery_c + rise_c,
        state.ambient_c,
        state.attacks_left - action.attack,
        state.attack_laps_left - attack_share + action.attack * action.attack_laps,
        state.race_time_s + time_s,
    )
