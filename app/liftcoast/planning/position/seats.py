"""A choice of cars from a batch of races, so that a driver works out only the cars that it drives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import Control, FieldAction, FieldState, Road
from liftcoast.simulation.lap import RaceState


class Seats(NamedTuple):
    """Each seat is one car of one race. A figure of the seats has one axis."""

    race: Array
    at: Array
    """Where each seat is found in the `.T.ravel()` of a `[race, car]` array."""

    @classmethod
    def where(cls, chosen: Array) -> "Seats":
        at = np.flatnonzero(chosen.T)
        return cls(at % len(chosen), at)

    @classmethod
    def one_a_race(cls, races: int, car: Array) -> "Seats":
        race = np.arange(races)
        return cls(race, car * races + race)

    def of(self, figure: Array) -> Array:
        """The seats' values of a number, a `[race, 1]` array or a `[race, car]` array."""
        if not np.ndim(figure):
            return figure
        return figure.T.ravel().take(self.race if figure.shape[1] == 1 else self.at)

    def own(self, state: FieldState) -> FieldState:
        """The seats' own part of the state, which is enough to say what each may do."""
        road = Road(*map(self.of, state.road[:3]), None)  # type: ignore[call-arg]
        return FieldState(
            cars=RaceState(*map(self.of, state.cars)),
            pace_s=self.of(state.pace_s),
            attack_taken_s=self.of(state.attack_taken_s),
            penalty_s=self.of(state.penalty_s),
            running=self.of(state.running),
            road=road,
            control=Control(*map(self.of, state.control)),
        )

    def neighbours(self, road: Road, places: int) -> "Seats":
        """The cars that many places behind, or the first or last car if there is none."""
        cars, races = road.order.shape
        place = np.clip(self.of(road.position).astype(np.intp) + (places - 1), 0, cars - 1)
        return Seats(self.race, road.order.ravel().take(place * races + self.race))


SeatDriver = Callable[[Simulator, FieldState, Seats], FieldAction]


def with_seats(
    state: FieldState, field: FieldAction, *own: tuple[Seats, FieldAction]
) -> FieldAction:
    """The field's action, with that of some seats replaced."""
    figures = []
    for index, usual in enumerate(field):
        figure = np.empty(state.running.shape, np.float32, order="F")
        figure[:] = usual
        for seats, action in own:
            figure.T.ravel()[seats.at] = action[index]
        figures.append(figure)
    return FieldAction(*figures)
