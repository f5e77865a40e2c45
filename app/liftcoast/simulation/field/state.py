"""The state of a batch of races at the line, the drivers' actions, and the result."""

from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array
from liftcoast.simulation.lap import RaceState

CLEAR_ROAD_S = 60.0
"""The gap ahead of the leader and behind the last car, and the most that any gap shows."""
POINTS = (25, 18, 15, 12, 10, 8, 6, 4, 2, 1)


class Road(NamedTuple):
    """The order on the road. Retired cars come last, by the laps that they completed."""

    position: Array
    """1 for the leader."""
    ahead_s: Array
    behind_s: Array
    order: Array
    """`[place, race]`: where the car in that place is found in an array's `.T.ravel()`."""

    def by_place(self, figure: Array) -> Array:
        """A `[race, car]` figure as `[place, race]`, the leader first."""
        return np.asfortranarray(figure).T.ravel().take(self.order, mode="clip")

    def by_car(self, figure: Array) -> Array:
        """The reverse of `by_place`."""
        cars = np.empty(self.order.size, figure.dtype)
        cars[self.order.ravel()] = figure.ravel()
        return cars.reshape(self.order.shape).T


class Control(NamedTuple):
    """What race control has done. Each figure is `[race, 1]`."""

    neutral_laps_left: Array
    """Laps still to run behind the safety car, the coming one included. Drivers do not know it."""
    lasted_s: Array
    """How long the safety car that is out has been out."""
    neutral_s: Array
    """All the neutralised time so far."""
    added_s: Array
    laps: Array
    """The distance of a race that is run to laps, with those added."""
    green_lap_s: Array
    """The leader's recent pace, by which a timed race's laps are counted."""
    allowed_for_laps: Array
    """The coming neutralised laps whose remedy is already in these figures."""

    @property
    def neutral(self) -> Array:
        return self.neutral_laps_left > 0


class FieldState(NamedTuple):
    """Every car of every race as it crosses the line."""

    cars: RaceState
    """`laps_done` is one whole number, and `laps_left` and `ambient_c` are `[race, 1]`."""
    pace_s: Array
    """Each car's lap time over the model's, at equal energy."""
    attack_taken_s: Array
    """The time of the activations made so far."""
    penalty_s: Array
    running: Array
    road: Road
    control: Control

    @property
    def finished(self) -> bool:
        return not self.cars.laps_left.any()


class FieldAction(NamedTuple):
    """What each driver wants to do on the coming lap. Each figure broadcasts to `[race, car]`."""

    epl_kwh: Array
    q_mode: Array = 0.0
    attack: Array = False
    attack_s: Array = 0.0
    """The activation lasts the allowed time that is nearest to this."""
    boost_kwh: Array = 0.0
    """Above 0 to stop at the end of the lap, for the amount that is nearest."""

    def for_cars(self, cars: Array, other: "FieldAction") -> "FieldAction":
        """The other action for the cars of a boolean mask, and this one for the rest."""
        return FieldAction(
            *(np.where(cars, theirs, ours) for ours, theirs in zip(self, other, strict=True))
        )


class Result(NamedTuple):
    """The classification, with time penalties."""

    position: Array
    points: Array
    legal: Array
    """Whether the car kept every rule. A retired car counts as legal."""
