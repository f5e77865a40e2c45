"""The worlds that the paired races are run in: the event's own, and others unlike training's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from liftcoast.bundle.bundle import Bundle
from liftcoast.planning.position.field_actor import actor_driver
from liftcoast.planning.position.seats import SeatDriver, Seats
from liftcoast.simulation.field.drivers import RuleDrivers, mixed_drivers
from liftcoast.simulation.field.figures import drawn_figures
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldState, Result
from liftcoast_training.selfplay.league import League, every_slot, lots, single_car_actor

_BATCH_RACES = 1100
_SINGLE_CAR_SHARE, _FIELD_ACTOR_SHARE = 0.1, 0.15


class World(NamedTuple):
    """The event's tow and passing margin are multiplied by these, and the rivals' habits changed."""

    name: str
    tow: float = 1.0
    pass_margin: float = 1.0
    habits: Callable[[RuleDrivers], RuleDrivers] = lambda drivers: drivers


def _early_and_flat_out(drivers: RuleDrivers) -> RuleDrivers:
    first = drivers.first_attack / 4
    return drivers._replace(
        first_attack=first, last_attack=first + 0.2, early_saving=-0.01, stop_at=0.0
    )


def _late_and_saving(drivers: RuleDrivers) -> RuleDrivers:
    first = 0.5 + drivers.first_attack / 3
    return drivers._replace(
        first_attack=first,
        last_attack=first + 0.15,
        early_saving=drivers.early_saving + 0.05,
        clear_behind_s=1.5,
        patience=0.2,
        stop_at=0.9,
    )


EVENT = World("the event's figures")
UNLIKE_TRAINING = (
    World("no tow, passing 2.5 times as hard, rivals attack early", 0.0, 2.5, _early_and_flat_out),
    World("tow 2.5 times, passing twice as easy, rivals save and wait", 2.5, 0.5, _late_and_saving),
)


class Start(NamedTuple):
    """A batch of races on the grid. Our car has each slot in turn."""

    simulator: Simulator
    state: FieldState
    luck: Luck
    league: League
    ours: Seats

    @classmethod
    def of(cls, bundle: Bundle, world: World, luck: Luck) -> "Start":
        field = bundle.event.rules.field
        field = replace(
            field,
            tow_share=world.tow * field.tow_share,
            pass_margin_s=world.pass_margin * field.pass_margin_s,
        )
        simulator = Simulator(bundle, figures=drawn_figures(field, luck))
        others: list[tuple[float, SeatDriver]] = [(_SINGLE_CAR_SHARE, single_car_actor)]
        if actor := actor_driver(bundle):
            others.append((_FIELD_ACTOR_SHARE, actor))
        league = League(
            world.habits(mixed_drivers(simulator, luck)), others, lots(luck, field.cars)
        )
        return cls(simulator, simulator.grid(luck), luck, league, every_slot(luck, field.cars))

    def race(self, driver: SeatDriver) -> Result:
        return self.league.race(self.simulator, self.state, self.luck, self.ours, driver)


def raced(bundle: Bundle, world: World, driver: SeatDriver, seed: int, races: int) -> Result:
    """Our results in about this many races, which are the same races for every driver."""
    cars, batches = bundle.event.rules.field.cars, -(-races // _BATCH_RACES)
    size = cars * -(-races // (batches * cars))
    results = (Start.of(bundle, world, Luck(seed + n, size)).race(driver) for n in range(batches))
    return Result(*map(np.concatenate, zip(*results, strict=True)))
