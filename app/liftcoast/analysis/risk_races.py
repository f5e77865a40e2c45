"""The risk study's simulated races, stepped as one batch, each with its own car, driver and luck."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from liftcoast.analysis.safety_cars import remedy
from liftcoast.analysis.strategy import Progress, Strategy
from liftcoast.arrays import Floats
from liftcoast.simulation.car import CarModel
from liftcoast.simulation.lap import Action, RaceState, step

FAN_PERCENTILES = (5, 25, 50, 75, 95)
Mask = NDArray[np.bool_]


class Draws(NamedTuple):
    """What chance decides, with a value for each race."""

    ambient_c: Floats
    """Over the forecast, from the start."""
    drift_c: Floats
    """A further change, spread evenly over the race."""
    heat_scale: Floats
    cooling_scale: Floats
    pace_s: Floats
    driver_bias_kwh: Floats
    driver_sigma_kwh: float
    safety_car_lap: NDArray[np.int64]
    safety_car_laps: NDArray[np.int64]
    """0 for a race without one."""
    seed: int


class LastLap(NamedTuple):
    """The lap just driven, for a driver whose calls depend on it."""

    lap: int
    state: RaceState
    action: Action
    lap_time_s: Floats
    neutral: Mask
    neutral_time_s: Floats
    """The length of a neutralisation that ended on this lap, else 0."""
    deducted_kwh: Floats


class Caller(Protocol):
    """Whoever decides the coming lap of every race."""

    def __call__(
        self, lap: int, state: RaceState, neutral: Mask, last: LastLap | None
    ) -> Action: ...


class Finishes(NamedTuple):
    """How each race ended."""

    race_time_s: Floats
    out_of_energy: Mask
    overheated: Mask
    penalised: Mask
    """An attack or Pit Boost was not served."""
    energy_fan_kwh: Floats
    battery_fan_c: Floats
    """`[lap, percentile]`, from the grid on."""

    @property
    def finished(self) -> Mask:
        return ~(self.out_of_energy | self.overheated | self.penalised)


def _remedies(strategy: Strategy, draws: Draws) -> tuple[Floats, Floats]:
    """The energy that each race's safety car costs it, and the laps that it gains or loses."""
    cases, inverse = np.unique(
        [draws.safety_car_lap, draws.safety_car_laps], axis=1, return_inverse=True
    )
    ruled = [remedy(strategy.opening, *case) for case in cases.T.tolist()]
    laps, deducted_kwh = np.array(ruled)[inverse.ravel()].T
    return deducted_kwh, laps - strategy.planner.rules.laps


def _fans(state: RaceState) -> Floats:
    return np.percentile([state.energy_kwh, state.battery_c], FAN_PERCENTILES, axis=1)


def _true_cars(strategy: Strategy, draws: Draws, races: Mask | slice) -> CarModel:
    base = strategy.planner.car.offsets
    offsets = replace(
        base,
        pace_s=base.pace_s + draws.pace_s[races],
        heat_scale=base.heat_scale * draws.heat_scale[races],
        cooling_scale=base.cooling_scale * draws.cooling_scale[races],
    )
    return CarModel(strategy.planner.bundle, strategy.planner.rules, offsets)


def run_races(strategy: Strategy, draws: Draws, caller: Caller, progress: Progress) -> Finishes:
    rules = strategy.planner.rules
    rule = rules.neutralisation
    car = _true_cars(strategy, draws, slice(None))
    rng = np.random.default_rng(draws.seed)
    races = len(draws.pace_s)
    state = RaceState(*(np.full(races, value, float) for value in strategy.opening.request.state))
    ruled_kwh, lap_change = _remedies(strategy, draws)
    deducted_kwh = np.zeros(races)
    out_of_energy, overheated, boosted = np.zeros((3, races), bool)
    fans, last, lap = [_fans(state)], None, 0

    while (running := state.laps_left > 0).any():
        lap += 1
        since = lap - draws.safety_car_lap
        neutral = running & (since >= 0) & (since < draws.safety_car_laps)
        action = caller(lap, state, neutral, last)
        action = action._replace(attack=action.attack * ~neutral)
        miss_kwh = draws.driver_bias_kwh + draws.driver_sigma_kwh * rng.standard_normal(races)
        ambient_c = strategy.ambient_c + draws.ambient_c + draws.drift_c * min(lap / rules.laps, 1)
        true = state._replace(ambient_c=ambient_c)
        driven = action._replace(epl_kwh=action.epl_kwh + miss_kwh)
        stepped = np.array(step(car, rules, true, driven))
        if neutral.any():  # few races are, and a neutralised lap takes three times the work
            slow = np.array(np.broadcast_arrays(*true, *driven))[:, neutral]
            start, asked = RaceState(*slow[: len(true)]), Action(*slow[len(true) :])
            stepped[:, neutral] = step(
                _true_cars(strategy, draws, neutral), rules, start, asked, 1.0
            )
        after = RaceState(*stepped)
        ends = neutral & (since == draws.safety_car_laps - 1)
        deducted_kwh = deducted_kwh + ends * ruled_kwh
        after = after._replace(
            laps_left=np.maximum(after.laps_left + ends * lap_change, 0),
            energy_kwh=after.energy_kwh - ends * ruled_kwh,
            ambient_c=state.ambient_c,  # the pit wall goes on believing the forecast
        )
        after = RaceState(*np.where(running, after, state))
        if rules.pit_boost:
            arrived = (after.energy_kwh - action.boost_kwh + ends * ruled_kwh) / rules.energy_kwh
            low, high = rules.pit_boost.window
            boosted |= running & (action.boost_kwh > 0) & (low <= arrived) & (arrived <= high)
        out_of_energy |= after.energy_kwh < 0
        overheated |= after.battery_c > rules.battery_limit_c
        lap_time_s = after.race_time_s - state.race_time_s
        last = LastLap(
            lap,
            after,
            action,
            lap_time_s,
            neutral,
            ends * draws.safety_car_laps * rule.lap_s,
            deducted_kwh,
        )
        state = after
        fans.append(_fans(state))
        progress(min(lap / rules.laps, 1))

    unserved = (state.attacks_left > 0) | (
        (state.attack_laps_left > 0) & (not rules.attack.may_overrun_flag)
    )
    penalised = unserved | (~boosted & bool(rules.pit_boost))
    return Finishes(
        state.race_time_s, out_of_energy, overheated, penalised, *np.moveaxis(np.array(fans), 2, 0)
    )
