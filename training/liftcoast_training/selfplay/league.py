"""A mixed field: rule-driven cars, the single-car actor's policy, and field actors."""

from collections.abc import Sequence

import numpy as np

from liftcoast.arrays import Array
from liftcoast.planning.actor import ActorPolicy
from liftcoast.planning.position.seats import SeatDriver, Seats, with_seats
from liftcoast.simulation.field.drivers import RuleDrivers
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldAction, FieldState, Result

_LEAGUE_DRAWS = 1000
"""Keeps these random numbers apart from the simulator's own."""


def single_car_actor(simulator: Simulator, state: FieldState, seats: Seats) -> FieldAction:
    """The bundle's actor, which races the clock and sees no rivals."""
    rules, cars = simulator.rules, seats.own(state).cars
    action = ActorPolicy(simulator.bundle, rules)(cars._replace(laps_left=cars.laps_left.clip(1)))
    return FieldAction(*action[:3], rules.usual_attack_s or 0.0, action.boost_kwh)


def lots(luck: Luck, cars: int, number: int = 0) -> Array:
    """A number from 0 to 1 for each car, the same in every copy of a race."""
    drawn = np.random.default_rng((luck.seed, _LEAGUE_DRAWS + number)).random((luck.races, cars))
    return np.tile(drawn, (luck.copies, 1))


class League:
    """Each of the `others` drives its share of the cars, drawn by lot, and rules drive the rest."""

    def __init__(
        self,
        rules: RuleDrivers,
        others: Sequence[tuple[float, SeatDriver]],
        drawn: Array,
    ) -> None:
        self._rules, below = rules, 0.0
        self._others: list[tuple[Seats, SeatDriver]] = []
        for share, driver in others:
            seats = Seats.where((below <= drawn) & (drawn < below + share))
            self._others += [(seats, driver)] * bool(len(seats.at))
            below += share

    def action(
        self, simulator: Simulator, state: FieldState, ours: Seats, action: FieldAction
    ) -> FieldAction:
        """The whole field's action, given ours."""
        others = ((seats, driver(simulator, state, seats)) for seats, driver in self._others)
        return with_seats(state, self._rules(simulator, state), *others, (ours, action))

    def race(
        self, simulator: Simulator, state: FieldState, luck: Luck, ours: Seats, driver: SeatDriver
    ) -> Result:
        """How our seats finish with this driver."""

        def drivers(simulator: Simulator, state: FieldState) -> FieldAction:
            return self.action(simulator, state, ours, driver(simulator, state, ours))

        return Result(*map(ours.of, simulator.result(simulator.run(state, drivers, luck))))


def every_slot(luck: Luck, cars: int) -> Seats:
    """One seat in each race, going through the grid's slots in turn."""
    return Seats.one_a_race(luck.rows, np.arange(luck.rows) % luck.races % cars)
