"""Simulated races from one moment of a live race, in which each option meets the same luck."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array
from liftcoast.giving_way import give_way
from liftcoast.planning.plan import Plan
from liftcoast.planning.position.plan_driver import PlanDriver
from liftcoast.planning.position.seats import SeatDriver, Seats, with_seats
from liftcoast.simulation.field.drivers import mixed_drivers
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldAction, FieldState

_LEAST_GAIN_POINTS = _LEAST_GAIN_PLACES = 0.05


class TrialResults(NamedTuple):
    """One option's result in each race."""

    position: Array
    points: Array
    """The team's."""

    def beats(self, other: "TrialResults") -> bool:
        """By more than twice the error: on points, or on places where the points are level."""
        gain, error = mean_and_error(self.points - other.points)
        if abs(gain) > max(2 * error, _LEAST_GAIN_POINTS):
            return gain > 0
        gain, error = mean_and_error(other.position - self.position)
        return gain > max(2 * error, _LEAST_GAIN_PLACES)

    @property
    def order(self) -> tuple[float, float]:
        """Sorts the best first."""
        return -round(float(self.points.mean()), 1), float(self.position.mean())


def mean_and_error(figures: Array) -> tuple[float, float]:
    return float(figures.mean()), float(figures.std() / np.sqrt(len(figures)))


class Trials:
    """`cars` are the team's columns, with the car whose options are tried first.

    Rules drive the rivals. The field actor, if there is one, drives the team's other car.
    """

    def __init__(
        self,
        simulator: Simulator,
        state: FieldState,
        luck: Luck,
        cars: tuple[int, ...],
        actor: SeatDriver | None,
    ) -> None:
        self.simulator, self.state, self.actor = simulator, state, actor
        self._luck, self._cars = luck, list(cars)
        self.seats, *self._mates = (Seats.one_a_race(luck.rows, car) for car in cars)
        self._rivals = mixed_drivers(simulator, luck, state.running.shape[1])

    def laps(
        self, first: SeatDriver, later: SeatDriver
    ) -> Iterator[tuple[FieldAction, FieldState]]:
        """Our action on each lap to the flag, and the state after it."""
        simulator, state, driver = self.simulator, self.state, first
        while not state.finished:
            give_way()
            ours = [(self.seats, driver(simulator, state, self.seats))]
            if self.actor:
                ours += [(mate, self.actor(simulator, state, mate)) for mate in self._mates]
            field = with_seats(state, self._rivals(simulator, state), *ours)
            state, driver = simulator.lap(state, field, self._luck), later
            yield ours[0][1], state

    def finishes(self, plan: Plan, later: SeatDriver | None = None) -> TrialResults:
        """The plan's coming lap, and then `later`, or else the rest of the plan."""
        driver = PlanDriver(plan, self.state)
        return self.driven(driver, later or driver)

    def driven(self, first: SeatDriver, later: SeatDriver) -> TrialResults:
        ((_, end),) = deque(self.laps(first, later), maxlen=1)
        result = self.simulator.result(end)
        return TrialResults(
            result.position[:, self._cars[0]], result.points[:, self._cars].sum(axis=1)
        )
