"""A live race as the start of simulated ones, with what is hidden about the rivals drawn anew."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from liftcoast.arrays import Array
from liftcoast.estimation.field import Field, FieldCar
from liftcoast.estimation.form import read_pace, with_todays_passing
from liftcoast.event.rules import Rules
from liftcoast.pitwall.advice import Advice
from liftcoast.simulation.field.figures import drawn_figures
from liftcoast.simulation.field.luck import Draw, Luck
from liftcoast.simulation.field.road import road_order
from liftcoast.simulation.field.simulator import GRID_SLOT_S, Simulator, retired_s
from liftcoast.simulation.field.state import Control, FieldState
from liftcoast.simulation.lap import RaceState

_SPENDS_AS_WE_DO = 0.7
"""The weight of our own energy, against an even split, as a guide to rivals whose is unknown."""
_ATTACKS_BY = 0.85
"""Where attacks are not shown, a rival is taken to spread them up to this share of the race."""


class FieldStart(NamedTuple):
    """Hand the state to the simulator with the luck that it was drawn with."""

    simulator: Simulator
    state: FieldState
    cars: tuple[str, ...]
    """The car of each column."""


def field_start(advices: Sequence[Advice], field: Field, luck: Luck) -> FieldStart | None:
    """The field as the first of these cars crossed the line. None if that car is not in it.

    Our cars start from the states that their calls were planned from. Each race has its own
    figures, with today's passing, and its own pace, energy and unseen attacks for each rival.
    """
    advice, cars = advices[0], field.cars
    numbers = tuple(car.car for car in cars)
    if advice.car not in numbers or len(cars) < 2:
        return None
    rules, chart, ours = advice.situation.rules, field.chart, advice.plan.request.state
    today = replace(with_todays_passing(rules.field, chart), cars=len(cars))
    simulator = Simulator(
        advice.planner.bundle, replace(rules, field=today), drawn_figures(today, luck)
    )
    rivals, taken_s = _rivals(simulator.rules, cars, advice, luck)
    for own in advices:
        if own.car in numbers and own.lap == advice.lap:
            at, request = numbers.index(own.car), own.plan.request
            for name in (
                "energy_kwh",
                "battery_c",
                "attacks_left",
                "attack_laps_left",
                "boost_due",
            ):
                getattr(rivals, name)[:, at] = getattr(request.state, name)
            taken_s[:, at] = sum(request.attacks_taken_s)

    shape = taken_s.shape
    running = np.array([car.running or not chart.lap or car.car == advice.car for car in cars])
    time_s = chart.reaches_s(advice.lap, rules.typical_lap_s)
    time_s = time_s + ~running * retired_s(chart.done)
    time_s = time_s + GRID_SLOT_S * np.arange(len(cars)) * (advice.lap == 0 or chart.lap == 0)
    pace = read_pace(chart, today.pace_spread_s, today.scatter_s)
    pace_s = pace.seconds + pace.error_s * luck.normal(Draw.PACE, 0, len(cars))
    column = np.zeros((luck.rows, 1), np.float32)
    laps = advice.count.likeliest + cars[numbers.index(advice.car)].laps_down
    crossed = rivals._replace(
        laps_left=column + max(laps - advice.lap, 0),
        ambient_c=column + np.float32(ours.ambient_c),
        race_time_s=_each(time_s, shape),
    )
    state = FieldState(
        cars=crossed,
        pace_s=_each(pace_s, shape),
        attack_taken_s=taken_s,
        penalty_s=_each([car.penalty_s for car in cars], shape),
        running=_each(running, shape) > 0,
        road=road_order(crossed.race_time_s),
        control=_control(advice, laps, float(time_s.min()), chart.racing_lap_s, column),
    )
    return FieldStart(simulator, state, numbers)


def _rivals(
    rules: Rules, cars: Sequence[FieldCar], advice: Advice, luck: Luck
) -> tuple[RaceState, Array]:
    """Every car as a rival, and the attack time that it has taken. All are as hot as our car."""
    ours, lap, shape = advice.plan.request.state, advice.lap, (luck.rows, len(cars))
    lap_kwh = rules.energy_kwh / rules.laps
    energy_kwh = np.array(
        [
            car.energy_kwh.value - lap_kwh * (lap - car.laps.done) if car.energy_kwh else np.nan
            for car in cars
        ]
    )
    energy_kwh -= advice.pending_kwh
    owed = [car.stop.owed.value if car.stop.owed else ours.boost_due for car in cars]
    boost_kwh = max(option.kwh for option in rules.pit_boost.options) if rules.pit_boost else 0.0
    unshown = np.array(
        [bool(c.running and c.energy_kwh and c.energy_kwh.basis == "assumed") for c in cars]
    )
    if unshown.any():
        over_ours_kwh = energy_kwh - ours.energy_kwh + boost_kwh * (np.array(owed) - ours.boost_due)
        energy_kwh -= _SPENDS_AS_WE_DO * np.median(over_ours_kwh[unshown]) * unshown
    error_kwh = np.array([car.energy_error_kwh for car in cars])
    energy_kwh = np.nan_to_num(energy_kwh, nan=ours.energy_kwh) + error_kwh * luck.normal(
        Draw.ENERGY, 0, len(cars)
    )
    gone = (lap + 1 - rules.attack.first_lap) / (_ATTACKS_BY * max(advice.count.likeliest, 1))
    left = np.array([car.attacks.left.value if car.attacks.left else np.nan for car in cars])
    unseen = sum(luck.uniform(Draw.GRID, n, len(cars)) > gone for n in range(rules.attack.count))
    attacks_left = _each(np.where(np.isnan(left), unseen, left), shape)
    taken_s = (rules.attack.count - attacks_left) * (rules.usual_attack_s or 0.0)
    known_s = np.array([car.attacks.taken_s if car.attacks.left else np.nan for car in cars])
    running = [max(car.attacks.laps_running - max(lap - car.laps.done, 0), 0) for car in cars]
    state = ours._replace(
        energy_kwh=_each(np.clip(energy_kwh, 0.0, rules.energy_kwh), shape),
        battery_c=_each(ours.battery_c, shape),
        attacks_left=attacks_left,
        attack_laps_left=_each(running, shape),
        laps_done=lap,
        boost_due=_each(owed, shape),
    )
    return state, _each(np.where(np.isnan(known_s), taken_s, known_s), shape)


def _control(advice: Advice, laps: int, leader_s: float, lap_s: float, column: Array) -> Control:
    """The lap count and the energy already allow for the safety car that is out."""
    rules, outlook = advice.situation.rules, advice.outlook
    rule, lap_s = rules.neutralisation, float(np.nan_to_num(lap_s, nan=rules.typical_lap_s))
    slow_laps = max(round(outlook.to_come_s / rule.lap_s), 1) * advice.plan.request.neutral
    added_s = 0.0
    if clock := rules.clock:  # time runs out halfway round the lap that the count has it on
        green_laps = laps - clock.extra_laps - advice.lap - slow_laps - 0.5
        added_s = leader_s + slow_laps * rule.lap_s + green_laps * lap_s - clock.duration_s
    return Control(
        neutral_laps_left=column + slow_laps,
        lasted_s=column,
        neutral_s=column + sum(period.lasted_s for period in outlook.expected.ended),
        added_s=column + added_s,
        laps=column + laps,
        green_lap_s=column + lap_s,
        allowed_for_laps=column + slow_laps,
    )


def _each(figure: Array, shape: tuple[int, ...]) -> Array:
    return np.array(np.broadcast_to(figure, shape), np.float32, order="F")
