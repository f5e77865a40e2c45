"""What a finish is worth to the field actor: its points, with the place as the tie-break."""

import numpy as np

from liftcoast.arrays import Array
from liftcoast.planning.position.seats import Seats
from liftcoast.simulation.field.legality import attack_laps_owed, even_kwh
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldState, Result

PLACE_POINTS = 1.0
"""What one place is worth beside the points: the smallest step between them."""
_ILLEGAL_POINTS = 10.0
_SPREAD_S = 1.2
"""How unsure a gap at the flag is, for each square root of a lap to go."""


def reward(result: Result) -> Array:
    return result.points - PLACE_POINTS * result.position - _ILLEGAL_POINTS * ~result.legal


def projected_places(simulator: Simulator, state: FieldState, seats: Seats) -> tuple[Array, Array]:
    """Each seat's place if all cars raced the clock from here, and if they only held their gaps.

    Both count a rival by the chance of finishing behind it, so they move with every tenth.
    """
    rules, cars, car = simulator.rules, state.cars, simulator.car
    even = np.clip(even_kwh(rules, state), 0.3 * simulator.average_kwh, car.top_kwh)
    owed_s = simulator.figures.detour_s * cars.attacks_left
    if boost := rules.pit_boost:
        owed_s = owed_s + boost.loss_s(min(boost.options, key=lambda o: o.kwh)) * cars.boost_due
    attack_laps = attack_laps_owed(rules, state) - cars.attacks_left + cars.attack_laps_left
    owed_s = owed_s - car.attack_gain_s(simulator.average_kwh) * attack_laps
    held_s = cars.race_time_s + owed_s * (cars.laps_left > 0)
    clock_s = held_s + cars.laps_left * (car.time_s(even, 0.0) + state.pace_s)
    spread_s = seats.of(0.2 + _SPREAD_S * np.sqrt(cars.laps_left))

    def place(time_s: Array, spread_s: Array) -> Array:
        time_s = time_s.astype(np.float32)
        behind = np.tanh((seats.of(time_s) - time_s.T.take(seats.race, axis=1)) / spread_s)
        return (1 + len(behind) + behind.sum(axis=0)) / 2

    return place(clock_s, spread_s), place(held_s, spread_s / 3)


def place_reward(position: Array) -> Array:
    """About the reward of a finish in this place. The critic learns only the difference from it."""
    return 24 * np.exp((1 - position) / 4.5) - PLACE_POINTS * position


def place_worth(position: Array) -> Array:
    """About what a place is worth around this one. Dividing by it makes all cars teach alike."""
    return PLACE_POINTS + 4 * np.exp((1 - position) / 6)
