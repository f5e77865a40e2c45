"""What each car may and must do on the coming lap, and the legal action nearest to its wish."""

from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array
from liftcoast.event.rules import MAX_LAPS, Rules
from liftcoast.simulation.attack import attack_span, may_attack
from liftcoast.simulation.field.bounds import at_least, at_most
from liftcoast.simulation.field.quick_car import QuickCar
from liftcoast.simulation.field.state import FieldAction, FieldState
from liftcoast.simulation.lap import Action, start_extra_kwh

_SPARE_LAPS = 2.0
"""An attack falls due this early, in case a safety car bars it."""
_LEAST_SHARE = 0.4
"""The share of an average lap's energy that is kept for every lap still to run."""
_HEAT_MARGIN_C = 0.1
_HEAT_REACH_C = 3.0
_TOWED_HEATING = 1.1
"""In a tow the same energy is spent at higher power, which heats up to this much more."""
_LEAST_KWH = 0.05


class Masks(NamedTuple):
    """The limits on the coming lap. A stop also depends on the lap's energy, here an even split."""

    may_attack: Array
    must_attack: Array
    may_stop: Array
    must_stop: Array
    even_kwh: Array
    """The energy left, with any stop still to come, shared evenly between the laps."""
    most_kwh: Array


def even_kwh(rules: Rules, state: FieldState) -> Array:
    cars = state.cars
    usable_kwh, extra_kwh = cars.energy_kwh, start_extra_kwh(rules, cars)
    if rules.pit_boost:
        usable_kwh = usable_kwh + cars.boost_due * min(o.kwh for o in rules.pit_boost.options)
    even = usable_kwh * (1 / np.maximum(cars.laps_left, 1))
    return even + extra_kwh * (1 - 1 / rules.laps) if extra_kwh else even


def masks(rules: Rules, state: FieldState) -> Masks:
    even = even_kwh(rules, state)
    stops = _stop_masks(rules, state, even)
    return Masks(*_attack_masks(rules, state), *stops, even, _most_kwh(rules, state))


def legal_action(
    rules: Rules, car: QuickCar, top_q: float, state: FieldState, wish: FieldAction
) -> tuple[Action, Array]:
    """The action for `step`, and the time of each activation that it makes."""
    shape = state.running.shape
    may, must = _attack_masks(rules, state)
    attack = may & (must | np.asarray(wish.attack, bool))
    attack_s = _attack_time_s(rules, state, attack, wish.attack_s)
    attack_laps: Array = rules.attack_laps(0.0)
    if rules.attack.splits_s:
        attack_laps = at_least(attack_s * (1 / rules.typical_lap_s) - (1 - rules.attack.zone), 0.0)
    epl_kwh = np.minimum(_full(wish.epl_kwh, shape), _most_kwh(rules, state))
    epl_kwh = at_least(epl_kwh, _LEAST_KWH + start_extra_kwh(rules, state.cars))
    q_mode = at_most(at_least(_full(wish.q_mode, shape), 0.0), top_q)
    if state.cars.battery_c.max() > rules.battery_limit_c - _HEAT_REACH_C:
        epl_kwh, q_mode = _cool_enough(rules, car, top_q, state, epl_kwh, q_mode)
    action = Action(epl_kwh, q_mode, attack.astype(np.float32), attack_laps)
    return _with_stop(rules, state, action, wish.boost_kwh), attack_s


def attack_laps_owed(rules: Rules, state: FieldState) -> Array:
    """The laps that each car's remaining attacks take up."""
    if not (splits := rules.attack.splits_s):
        return state.cars.attacks_left * attack_span(rules)
    owed_s = max(map(sum, splits)) - state.attack_taken_s
    return owed_s * (1 / rules.typical_lap_s) + state.cars.attacks_left * (1 + rules.attack.zone)


def _attack_masks(rules: Rules, state: FieldState) -> tuple[Array, Array]:
    # A late attack is better than none, so only a safety car leaves no room for one.
    may = may_attack(rules, state.cars._replace(laps_left=MAX_LAPS * ~state.control.neutral))
    spare_laps = _SPARE_LAPS + sum(lap > state.cars.laps_done for lap in rules.attack.barred_laps)
    spare_laps += _SPARE_LAPS * bool(rules.clock)  # a safety car also shortens a timed race
    return may, may & (attack_laps_owed(rules, state) >= state.cars.laps_left - spare_laps)


def _attack_time_s(rules: Rules, state: FieldState, attack: Array, wish_s: Array) -> Array:
    times_s = np.zeros(attack.shape, np.float32, order="F")
    if not rules.attack.splits_s or not attack.any():
        return times_s
    at = np.flatnonzero(attack.T)
    left, taken_s, wish_s = (
        _full(figure, attack.shape).T.ravel()[at]
        for figure in (state.cars.attacks_left, state.attack_taken_s, wish_s)
    )
    choices = _attack_choices(rules.attack.splits_s)
    misfit = (
        1e6 * abs(choices[0] - left) + 1e3 * abs(choices[1] - taken_s) + abs(choices[2] - wish_s)
    )
    times_s.T.ravel()[at] = choices[2, misfit.argmin(axis=0), 0]
    return times_s


@lru_cache(maxsize=16)
def _attack_choices(splits_s: tuple[tuple[float, ...], ...]) -> Array:
    """The attacks left, the time taken so far and the next time, for every allowed activation."""
    choices = {
        (len(order) - made, sum(order[:made]), order[made])
        for split in splits_s
        for order in permutations(split)
        for made in range(len(order))
    }
    return np.array(sorted(choices), np.float32).T[..., None]


def _most_kwh(rules: Rules, state: FieldState) -> Array:
    least_kwh = max(_LEAST_SHARE * rules.energy_kwh / rules.laps, rules.min_lap_kwh)
    least_kwh = max(least_kwh, rules.neutralisation.lap_kwh)
    later_laps = np.maximum(state.cars.laps_left - 1, 0)
    most_kwh = state.cars.energy_kwh - (later_laps * least_kwh + 1e-3)
    # A car that is already short shares out what it has.
    return np.maximum(most_kwh, state.cars.energy_kwh * (0.999 / (later_laps + 1)))


def _cool_enough(
    rules: Rules, car: QuickCar, top_q: float, state: FieldState, epl_kwh: Array, q_mode: Array
) -> tuple[Array, Array]:
    """Q mode rises until the lap ends under the limit, and if that is not enough EPL falls."""
    cars = state.cars
    room_c = rules.battery_limit_c - _HEAT_MARGIN_C - cars.battery_c
    room_c = room_c + car.cooling_per_lap * (cars.battery_c - cars.ambient_c)
    attacking = (cars.attacks_left + cars.attack_laps_left) > 0
    heating_c = car.heating_c(epl_kwh, cars.energy_kwh) + car.attack_heating_c(epl_kwh) * attacking
    heating_c = _TOWED_HEATING * heating_c
    relief_c = np.maximum(car.relief_c(epl_kwh), 1e-4)
    q_mode = np.minimum(np.maximum((heating_c - room_c) / relief_c, q_mode), top_q)
    share = room_c / np.maximum(heating_c - q_mode * relief_c, 1e-3)
    return epl_kwh * np.clip(share, 0.5, 1.0) ** 2, q_mode  # heat falls more slowly than energy


def _stop_masks(rules: Rules, state: FieldState, epl_kwh: Array) -> tuple[Array, Array]:
    if not rules.pit_boost:
        never = np.zeros_like(state.running)
        return never, never
    low_kwh, high_kwh = rules.pit_boost.window_kwh(rules.energy_kwh)
    lap_kwh = rules.energy_kwh / rules.laps
    slow = state.control.neutral.astype(np.float32)
    # A lap may use less than its target, so a stop at the window's top leaves a margin.
    used_kwh = at_most(epl_kwh, lap_kwh) * (1 - slow) + slow * rules.neutralisation.lap_kwh
    may = (state.cars.boost_due > 0) & (state.cars.energy_kwh - used_kwh <= high_kwh)
    return may, may & (state.cars.energy_kwh - epl_kwh < low_kwh + 1.5 * lap_kwh)


def _with_stop(rules: Rules, state: FieldState, action: Action, wish_kwh: Array) -> Action:
    if not (boost := rules.pit_boost):
        return action
    may, must = _stop_masks(rules, state, action.epl_kwh)
    wish_kwh = _full(wish_kwh, may.shape)
    stops = (must | (may & (wish_kwh > 0))).astype(np.float32)
    kwh = loss_s = 0 * stops
    if stops.any():
        below_kwh = below_s = 0.0
        for amount in sorted({option.kwh for option in boost.options}):
            nearer = stops * (wish_kwh > (below_kwh + amount) / 2) if below_kwh else stops
            amount_s = boost.loss_s(boost.option_for(amount))
            kwh, loss_s = (
                kwh + nearer * (amount - below_kwh),
                loss_s + nearer * (amount_s - below_s),
            )
            below_kwh, below_s = amount, amount_s
    return action._replace(boost_kwh=kwh, pit_loss_s=loss_s)


def _full(figure: Array, shape: tuple[int, ...]) -> Array:
    if np.shape(figure) != shape:
        figure = np.broadcast_to(figure, shape)
    return np.asfortranarray(figure, np.float32)
