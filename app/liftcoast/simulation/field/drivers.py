"""Rule-driven drivers, whose few habits can be tuned or drawn at random."""

from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array
from liftcoast.simulation.attack import may_attack
from liftcoast.simulation.field.bounds import at_least, at_most
from liftcoast.simulation.field.legality import even_kwh
from liftcoast.simulation.field.luck import Draw, Luck
from liftcoast.simulation.field.road import tow_strength
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldAction, FieldState

_HEAT_MARGIN_C = 1.0


class RuleDrivers(NamedTuple):
    """Each habit is a number, or a float32 array that broadcasts to `[race, car]`.

    With the last three at 0, a driver sees no rivals.
    """

    first_attack: Array = 0.3
    """The share of the distance from which it wants its first attack."""
    last_attack: Array = 0.6
    attack_s: Array = 0.0
    """The time that it wants for its first attack."""
    attack_push: Array = 0.08
    """The extra share of an even split that it spends in attack mode."""
    early_saving: Array = 0.0
    """How far below an even split it starts. The saving fades to nothing at the flag."""
    stop_at: Array = 0.5
    """How far through the window it stops: 0 at the first chance, 1 at the last."""
    boost_kwh: Array = 100.0
    clear_behind_s: Array = 0.0
    """It puts off an attack while a car is closer behind than this."""
    patience: Array = 0.0
    """For at most this share of the distance."""
    tow_saving: Array = 0.0
    """The share that it saves in a full tow early on. Late in the race it spends that share."""

    def __call__(self, simulator: Simulator, state: FieldState) -> FieldAction:
        rules, cars = simulator.rules, state.cars
        to_go = cars.laps_left / np.maximum(cars.laps_left + cars.laps_done, 1)
        later = (rules.attack.count - cars.attacks_left) * (1 / max(rules.attack.count - 1, 1))
        overdue = (1 - to_go) - self.first_attack - later * (self.last_attack - self.first_attack)
        blocked = state.road.behind_s < self.clear_behind_s
        attack = (overdue >= 0) & (~blocked | (overdue >= self.patience))

        saving = self.early_saving * to_go
        saving = saving + self.tow_saving * (2 * to_go - 1) * tow_strength(state.road.ahead_s)
        push = self.attack_push * at_most(
            cars.attack_laps_left + (attack & may_attack(rules, cars)), 1.0
        )
        epl_kwh = even_kwh(rules, state) * (1 + push - saving * (cars.laps_left > 1))
        boost_kwh = 0.0
        if rules.pit_boost:
            low_kwh, high_kwh = rules.pit_boost.window_kwh(rules.energy_kwh)
            stops = cars.energy_kwh - epl_kwh <= high_kwh - self.stop_at * (high_kwh - low_kwh)
            boost_kwh = stops.astype(np.float32) * self.boost_kwh
        if rules.min_lap_kwh:
            epl_kwh = at_least(epl_kwh, rules.min_lap_kwh)
        return FieldAction(
            epl_kwh, steady_q_mode(simulator, state), attack, self.attack_s, boost_kwh
        )


def steady_q_mode(simulator: Simulator, state: FieldState) -> Array:
    """The constant Q mode with which average laps end the race just under the temperature limit."""
    car, cars, kwh = simulator.car, state.cars, simulator.average_kwh
    kept = (1 - car.cooling_per_lap) ** np.maximum(cars.laps_left, 1)
    laps = (1 - kept) / car.cooling_per_lap
    relief_c = laps * max(car.relief_c(kwh), 1e-4)
    heating_c = laps * car.heating_c(kwh, kwh * cars.laps_left / 2)
    room_c = simulator.rules.battery_limit_c - _HEAT_MARGIN_C - cars.ambient_c * (1 - kept)
    return cars.battery_c * (kept / relief_c) + (heating_c - room_c) / relief_c


def mixed_drivers(simulator: Simulator, luck: Luck, cars: int | None = None) -> RuleDrivers:
    """A field of drivers with habits of their own, as varied as those of real races."""
    rules = simulator.rules
    cars = cars or rules.field.cars

    def between(habit: int, low: float, high: float, skew: float = 1.0) -> Array:
        return low + (high - low) * luck.uniform(Draw.DRIVERS, habit, cars) ** skew

    first = between(0, 0.0, 0.65, skew=1.5)
    times_s = [time_s for split in rules.attack.splits_s for time_s in split] or [0.0]
    return RuleDrivers(
        first_attack=first,
        last_attack=first + (0.8 - first) * between(1, 0.1, 1.0),
        attack_s=between(2, min(times_s), max(times_s)),
        attack_push=between(3, 0.03, 0.13),
        early_saving=simulator.figures.early_saving + between(4, -0.015, 0.015),
        stop_at=between(5, 0.0, 1.0),
        boost_kwh=between(6, 0.8, 1.1) * (_most_boost_kwh(simulator)),
        clear_behind_s=between(7, 0.3, 1.8),
        patience=between(8, 0.0, 0.2),
        tow_saving=between(9, 0.0, 0.02),
    )


def _most_boost_kwh(simulator: Simulator) -> float:
    boost = simulator.rules.pit_boost
    return max(option.kwh for option in boost.options) if boost else 0.0
