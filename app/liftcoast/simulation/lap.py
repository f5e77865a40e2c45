"""One lap of a race, green or neutralised: the only transition in the program and in training.

It uses nothing but arithmetic, so it runs on plain numbers, numpy arrays and torch tensors
alike, over any batch shape, and torch can differentiate through it.
"""

from typing import NamedTuple

from liftcoast.arrays import Array
from liftcoast.bundle.lap_model import RACE_MODE, Lap, LapModel
from liftcoast.event.rules import Rules


class RaceState(NamedTuple):
    """A car as it crosses the line. The first six fields are the input of `actor.onnx`."""

    laps_left: Array
    energy_kwh: Array
    battery_c: Array
    ambient_c: Array
    attacks_left: Array
    attack_laps_left: Array = 0.0
    """The laps, whole and part, still to run at attack power from an earlier activation."""
    race_time_s: Array = 0.0
    laps_done: Array = 0.0
    """0 on the grid."""
    boost_due: Array = 0.0
    """1 while the Pit Boost stop is still to be made, else 0."""


class Action(NamedTuple):
    """What the driver is asked to do on one lap."""

    epl_kwh: Array
    q_mode: Array
    attack: Array
    """1 to activate attack mode on this lap, else 0."""
    attack_laps: Array
    """The laps that follow this one at attack power, if it is activated."""
    boost_kwh: Array = 0.0
    pit_loss_s: Array = 0.0
    """What the stop at the end of this lap costs under green."""


def on_schedule(rules: Rules, state: RaceState) -> RaceState:
    """The state with its laps done filled in, for a race that runs its scheduled length."""
    return state._replace(laps_done=rules.laps - state.laps_left)


def power_mode(state: RaceState, action: Action) -> Array:
    """The highest power mode of the coming lap."""
    running = state.attack_laps_left > 0
    return RACE_MODE + action.attack + running + running  # twice it would widen a float32 batch


def start_extra_kwh(rules: Rules, state: RaceState) -> Array:
    """What the standing start adds to the coming lap's energy."""
    return rules.start.extra_kwh * (state.laps_done == 0)


def charged_minimum_kwh(rules: Rules, state: RaceState, boost_kwh: Array = 0.0) -> Array:
    """The least that a green lap is charged. The first, the last and a pit-lane lap are exempt."""
    return rules.min_lap_kwh * ((state.laps_done > 0) & (state.laps_left > 1) & (boost_kwh <= 0))


def stop_cost_share(rules: Rules, neutral: Array) -> Array:
    """The share of its usual loss that a stop costs, since a neutralised field moves slowly."""
    return 1 + neutral * (min(rules.typical_lap_s / rules.neutralisation.lap_s, 1.0) - 1)


def step(
    model: LapModel, rules: Rules, state: RaceState, action: Action, neutral: Array = 0.0
) -> RaceState:
    """Drive one lap, of which the share `neutral` is under a safety car or a yellow.

    Whether the action is legal is the caller's business.
    """
    used_kwh, time_s, rise_c = _green_lap(model, rules, state, action)
    timer_laps, pit_loss_s = 1.0, action.pit_loss_s
    if rules.min_lap_kwh:
        minimum_kwh = charged_minimum_kwh(rules, state, action.boost_kwh) * (neutral <= 0)
        used_kwh = used_kwh + _positive(minimum_kwh - used_kwh)
    if not isinstance(neutral, float) or neutral:
        slow = _neutral_lap(model, rules, state)
        used_kwh, time_s, rise_c = _blend(Lap(used_kwh, time_s, rise_c), slow, neutral)
        timer_laps = 1 + neutral * (rules.neutral_attack_laps(slow.lap_time_s) - 1)
        pit_loss_s = pit_loss_s * stop_cost_share(rules, neutral)
    if rules.attack.detour_s:
        time_s = time_s + rules.attack.detour_s * action.attack

    boost_due = state.boost_due
    if rules.pit_boost:
        used_kwh = used_kwh - action.boost_kwh
        time_s = time_s + pit_loss_s
        rise_c = rise_c + rules.pit_boost.heat_c_per_kwh * action.boost_kwh
        boost_due = boost_due * (action.boost_kwh <= 0)

    return RaceState(
        laps_left=state.laps_left - 1,
        energy_kwh=state.energy_kwh - used_kwh,
        battery_c=state.battery_c + rise_c,
        ambient_c=state.ambient_c,
        attacks_left=state.attacks_left - action.attack,
        attack_laps_left=_positive(state.attack_laps_left - timer_laps)
        + action.attack * action.attack_laps,
        race_time_s=state.race_time_s + time_s,
        laps_done=state.laps_done + 1,
        boost_due=boost_due,
    )


def _green_lap(model: LapModel, rules: Rules, state: RaceState, action: Action) -> Lap:
    """A lap at racing speed. On lap 1 the standing start's energy is part of the target."""
    standing = rules.start.extra_s or rules.start.extra_kwh
    extra_kwh = start_extra_kwh(rules, state) if standing else 0.0
    epl_kwh = action.epl_kwh - extra_kwh if standing else action.epl_kwh
    conditions = (action.q_mode, state.energy_kwh, state.battery_c, state.ambient_c)
    mode = power_mode(state, action)
    lap = model(epl_kwh, mode, *conditions)
    if rules.attack.splits_s:  # a timed attack ends part of the way round a lap
        plain = model(epl_kwh, mode * 0 + RACE_MODE, *conditions)
        running = state.attack_laps_left
        lap = _blend(plain, lap, running - _positive(running - 1) + action.attack)
    if not standing:
        return lap
    extra_s = rules.start.extra_s * (state.laps_done == 0)
    return Lap(lap.energy_kwh + extra_kwh, lap.lap_time_s + extra_s, lap.temp_rise_c)


def _neutral_lap(model: LapModel, rules: Rules, state: RaceState) -> Lap:
    """A whole lap behind the safety car.

    It cools as any lap does, and heats as an average racing lap times the square of its share of
    that lap's energy, since heat goes with the square of the current.
    """
    rule, average_kwh = rules.neutralisation, rules.energy_kwh / rules.laps
    zero = 0 * state.battery_c
    racing = (zero + average_kwh, zero + RACE_MODE, zero, state.energy_kwh, state.battery_c)
    heating_c = model(*racing, state.battery_c).temp_rise_c
    cooling_c = heating_c - model(*racing, state.ambient_c).temp_rise_c
    heat_share = min(rule.lap_kwh / average_kwh, 1.0) ** 2
    return Lap(rule.lap_kwh, rule.lap_s, heat_share * heating_c - cooling_c)


def _blend(first: Lap, second: Lap, share: Array) -> Lap:
    return Lap(*(one + share * (other - one) for one, other in zip(first, second, strict=True)))


def _positive(value: Array) -> Array:
    return (value + abs(value)) / 2
