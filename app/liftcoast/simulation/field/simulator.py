"""Races a field lap by lap: the one `step` for every car, and then what they do to each other."""

from typing import Protocol, TypeVar

import numpy as np

from liftcoast.arrays import Array
from liftcoast.bundle.bundle import Bundle
from liftcoast.event.rules import MAX_LAPS, Rules
from liftcoast.simulation.field import legality, race_control
from liftcoast.simulation.field.bounds import at_least, at_most
from liftcoast.simulation.field.figures import Figures, best_figures
from liftcoast.simulation.field.luck import Draw, Luck
from liftcoast.simulation.field.quick_car import CarsOnLap, quick_car
from liftcoast.simulation.field.road import bunched, held_up, road_order, tow_strength
from liftcoast.simulation.field.state import POINTS, Control, FieldAction, FieldState, Result
from liftcoast.simulation.lap import Action, RaceState, step, stop_cost_share

T = TypeVar("T", RaceState, Control)

_RETIRED_S = 2e4
PENALTY_S = 30.0
"""What a car that breaks a rule is given. It is an estimate: the stewards decide."""
GRID_SLOT_S = 0.3
_GRID_SHOWS_PACE = 0.8
"""The correlation of a car's race pace with its grid slot."""
_MISHAP_S = 12.0
"""A mishap costs up to this, and seldom under a quarter of it."""
_LOGISTIC_SCALE = 3**0.5 / np.pi
_MOST_REGAINED = 0.5
_MOST_SAVED_SHARE = 0.15
_KEPT_BYTES = 30_000_000
"""After freeing a block this large, glibc keeps the laps' arrays and does not map them anew."""
_TOLERANCE_KWH = 0.01


class Drivers(Protocol):
    """Whatever chooses the cars' actions."""

    def __call__(self, simulator: "Simulator", state: FieldState, /) -> FieldAction: ...


class Simulator:
    """An event's rules, car and field figures, ready to race batches of fields."""

    def __init__(
        self, bundle: Bundle, rules: Rules | None = None, figures: Figures | None = None
    ) -> None:
        self.bundle, self.rules = bundle, rules or bundle.event.rules
        self.figures = figures or best_figures(self.rules.field)
        self.car = quick_car(bundle)
        self.top_q = bundle.event.ranges.q_mode[1]
        self.average_kwh = self.rules.energy_kwh / self.rules.laps
        self.price_s_per_kwh = self.car.price_s_per_kwh(self.average_kwh)

    def grid(
        self,
        luck: Luck,
        pace_s: Array = None,
        battery_c: Array = None,
        ambient_c: Array = None,
    ) -> FieldState:
        """The start. Car 0 is on pole. A pace that is not given, or is NaN, is drawn."""
        rules, grid = self.rules, self.bundle.event.grid
        count = rules.field.cars
        np.empty(_KEPT_BYTES, np.uint8)
        zeros = np.zeros((luck.rows, count), np.float32, order="F")
        column, slots = zeros[:, :1], np.arange(count, dtype=np.float32)
        by_slot = _GRID_SHOWS_PACE * (slots - slots.mean()) / slots.std()
        by_chance = (1 - _GRID_SHOWS_PACE**2) ** 0.5 * luck.normal(Draw.PACE, 0, count)
        drawn_s = self.figures.pace_spread_s * (by_slot + by_chance)
        if pace_s is not None:
            drawn_s = np.where(np.isnan(pace_s), drawn_s, pace_s)
        cars = RaceState(
            laps_left=column + rules.laps,
            energy_kwh=zeros + rules.energy_kwh,
            battery_c=zeros + np.float32(grid.battery_c if battery_c is None else battery_c),
            ambient_c=column + np.float32(grid.ambient_c if ambient_c is None else ambient_c),
            attacks_left=zeros + rules.attack.count,
            attack_laps_left=zeros,
            race_time_s=zeros + GRID_SLOT_S * slots,
            laps_done=0,
            boost_due=zeros + bool(rules.pit_boost),
        )
        return FieldState(
            cars=cars,
            pace_s=np.asfortranarray(drawn_s, np.float32),
            attack_taken_s=zeros,
            penalty_s=zeros,
            running=zeros == 0,
            road=road_order(cars.race_time_s),
            control=Control(
                column,
                column,
                column,
                column,
                column + rules.laps,
                column + rules.typical_lap_s,
                column,
            ),
        )

    def masks(self, state: FieldState) -> legality.Masks:
        return legality.masks(self.rules, state)

    def lap(self, state: FieldState, wish: FieldAction, luck: Luck) -> FieldState:
        """One lap of every race that has not ended."""
        action, attack_s = legality.legal_action(self.rules, self.car, self.top_q, state, wish)
        scatter, trouble, flags = luck.of_lap(state.cars.laps_done, state.running.shape[1])
        free = self._driven_in_the_tow(state, action, scatter)
        cars = self._passed_or_held_up(state, free)
        cars = self._rejoined(state, action, cars, free.race_time_s)
        cars, running = self._after_trouble(state, cars, trouble)
        cars, control = self._under_race_control(state, cars, flags)
        taken_s = state.attack_taken_s + attack_s
        if not (racing := state.cars.laps_left > 0).all():
            cars, control = _where(racing, cars, state.cars), _where(racing, control, state.control)
            running = np.where(racing, running, state.running)
        road = road_order(cars.race_time_s)
        return FieldState(cars, state.pace_s, taken_s, state.penalty_s, running, road, control)

    def run(self, state: FieldState, drivers: Drivers, luck: Luck) -> FieldState:
        """Every lap to the flag."""
        while not state.finished:
            state = self.lap(state, drivers(self, state), luck)
        return state

    def result(self, state: FieldState) -> Result:
        rules, cars = self.rules, state.cars
        broken = (cars.attacks_left > 0) | (cars.boost_due > 0)
        broken |= (cars.energy_kwh < -_TOLERANCE_KWH) | (cars.battery_c > rules.battery_limit_c)
        if not rules.attack.may_overrun_flag:
            broken |= cars.attack_laps_left > 0
        legal = ~(broken & state.running)
        position = road_order(cars.race_time_s + state.penalty_s + PENALTY_S * ~legal).position
        points = np.array([0, *POINTS, 0], np.float32).take(position.astype(np.intp), mode="clip")
        return Result(position, points * state.running, legal)

    def _driven_in_the_tow(self, state: FieldState, action: Action, chance: Array) -> RaceState:
        """Each car's lap as if nobody were in its way, and without its detour or its stop."""
        figures, cars = self.figures, state.cars
        scatter_s = np.log(chance / (1 - chance)) * (figures.scatter_s * _LOGISTIC_SCALE)
        pace_s = state.pace_s + scatter_s - self.rules.attack.detour_s * action.attack
        model = CarsOnLap(self.car, pace_s, figures.tow_share * tow_strength(state.road.ahead_s))
        neutral = state.control.neutral
        share = neutral.astype(np.float32) if neutral.any() else 0.0
        after = step(model, self.rules, cars, action._replace(pit_loss_s=0.0), share)
        return after._replace(energy_kwh=after.energy_kwh.astype(np.float32, copy=False))

    def _passed_or_held_up(self, state: FieldState, cars: RaceState) -> RaceState:
        """A car that is held up lifts, and so saves energy. Behind a safety car all close up."""
        rules, figures, neutral = self.rules, self.figures, state.control.neutral
        attacking = at_most(state.cars.attack_laps_left, 1.0)
        margin_s = figures.pass_margin_s - figures.pass_margin_s * figures.attack_ease * attacking
        time_s = held_up(state.road, cars.race_time_s, margin_s, figures.follow_gap_s)
        saved_kwh = (time_s - cars.race_time_s) * (
            ~neutral * np.float32(figures.held_saving / self.price_s_per_kwh)
        )
        saved_kwh = at_most(saved_kwh, _MOST_SAVED_SHARE * self.average_kwh)
        if neutral.any():
            laps_s = rules.neutralisation.lap_s, rules.typical_lap_s
            time_s = np.where(neutral, bunched(state.road, state.cars.race_time_s, *laps_s), time_s)
        return cars._replace(race_time_s=time_s, energy_kwh=cars.energy_kwh + saved_kwh)

    def _rejoined(
        self, state: FieldState, action: Action, cars: RaceState, free_s: Array
    ) -> RaceState:
        """A car on its detour or in the pit lane holds nobody up, and comes out where it may.

        After the detour it has clear road, on which it can use the pace that was held back.
        """
        detour_s = at_least(self.figures.detour_s + 0 * cars.laps_left, self.rules.attack.detour_s)
        regained_s = np.minimum(cars.race_time_s - free_s, _MOST_REGAINED * detour_s)
        time_s = cars.race_time_s + (detour_s - regained_s) * action.attack
        if self.rules.pit_boost:
            share = stop_cost_share(self.rules, state.control.neutral.astype(np.float32))
            time_s += action.pit_loss_s * share
        return cars._replace(race_time_s=time_s)

    def _after_trouble(
        self, state: FieldState, cars: RaceState, chance: Array
    ) -> tuple[RaceState, Array]:
        """On a green lap a car may lose some seconds, or retire."""
        figures, lap = self.figures, state.cars.laps_done
        green = ~state.control.neutral * np.float32(1 / self.rules.laps)
        retires = (
            chance >= 1 + np.log1p(-np.float32(figures.retire_share)) * green
        ) & state.running
        mishap = at_least(1 - chance * (1 / (figures.mishaps * green + 1e-9)), 0.0)
        lost_s = _MISHAP_S * np.sqrt(mishap) + retires * np.float32(retired_s(lap))
        return cars._replace(race_time_s=cars.race_time_s + lost_s), state.running ^ retires

    def _under_race_control(
        self, state: FieldState, cars: RaceState, chance: Array
    ) -> tuple[RaceState, Control]:
        rules, leader_s = self.rules, cars.race_time_s.min(axis=1, keepdims=True)
        control, deducted_kwh = race_control.remedied(rules, state.control, leader_s)
        before_s = state.cars.race_time_s.min(axis=1, keepdims=True)
        if cars.laps_done > 1:
            control = race_control.with_leaders_lap(control, leader_s - before_s)
        left = np.maximum(race_control.laps_left(rules, control, cars, leader_s, before_s), 0)
        left = np.minimum(left, MAX_LAPS - cars.laps_done)
        rate = self.figures.neutralisations / rules.laps
        control = race_control.with_safety_cars(control, rate, left, chance)
        energy_kwh = cars.energy_kwh - deducted_kwh if deducted_kwh.any() else cars.energy_kwh
        return cars._replace(laps_left=left, energy_kwh=energy_kwh), control


def retired_s(laps_done: Array) -> Array:
    """What is added to a retired car's race time, so that it ranks by the laps that it completed."""
    return _RETIRED_S * (MAX_LAPS + 1 - np.minimum(laps_done, MAX_LAPS))


def _where(racing: Array, after: T, before: T) -> T:
    """The new figures for the races that are still running, and the old for the rest."""
    pairs = zip(after, before, strict=True)
    return type(after)(*(np.where(racing, new, old) if np.ndim(new) else new for new, old in pairs))
