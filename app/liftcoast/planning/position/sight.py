"""What the field actor sees: its own car, and what the timing screen shows of the cars around it.

It does not see a rival's energy or true pace, nor the simulator's figures. A change here needs
the field actors to be trained again.
"""

import numpy as np

from liftcoast.arrays import Array
from liftcoast.planning.position.seats import Seats
from liftcoast.simulation.field.drivers import steady_q_mode
from liftcoast.simulation.field.legality import attack_laps_owed, even_kwh
from liftcoast.simulation.field.road import tow_strength
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldState

SIGHT_WIDTH = 46
_NEIGHBOURS = (-2, -1, 1, 2)


def sight(simulator: Simulator, state: FieldState, seats: Seats, own: FieldState) -> Array:
    """`[seat, SIGHT_WIDTH]`, each figure of about unit size. `own` is `seats.own(state)`."""
    figures = [
        *_own_car(simulator, own),
        *_traffic(simulator, state, seats, own),
        *_neighbours(state, seats, own),
    ]
    return table(figures, len(seats.at))


def table(figures: list[Array], rows: int) -> Array:
    columns = np.empty((len(figures), rows), np.float32)
    for column, figure in zip(columns, figures, strict=True):
        column[:] = figure
    return np.ascontiguousarray(columns.T)


def net_position(simulator: Simulator, state: FieldState, seats: Seats) -> Array:
    """The place that each seat would have if every car made its stop now."""
    if not simulator.rules.pit_boost:
        return seats.of(state.road.position)
    time_s = state.cars.race_time_s + _stop_s(simulator) * state.cars.boost_due
    return 1 + _count(_behind_s(time_s, seats) < 0)


def _own_car(simulator: Simulator, own: FieldState) -> list[Array]:
    rules, cars = simulator.rules, own.cars
    laps = np.maximum(cars.laps_left, 1)
    spare_share = even_kwh(rules, own) / simulator.average_kwh - 1
    owed_laps = attack_laps_owed(rules, own)
    low_kwh, high_kwh = rules.pit_boost.window_kwh(rules.energy_kwh) if rules.pit_boost else (0, 1)
    in_window = np.clip(2 * (cars.energy_kwh - low_kwh) / (high_kwh - low_kwh) - 1, -2, 3)
    return [
        3 * laps / rules.laps - 1.5,
        3 / laps,
        np.minimum(laps, 9) / 3 - 2,
        cars.laps_done == 0,
        own.control.neutral,
        np.clip(10 * spare_share, -3, 4),
        np.clip(spare_share * laps, -3, 4),
        np.clip(steady_q_mode(simulator, own), -1, 3),
        cars.attacks_left - 1,
        np.minimum(cars.attack_laps_left, 1),
        cars.attack_laps_left / 2,
        owed_laps / 4 - 1,
        np.clip(2 - (laps - owed_laps) / 5, 0, 2) * (cars.attacks_left > 0),
        cars.boost_due,
        in_window * cars.boost_due,
    ]


def _traffic(simulator: Simulator, state: FieldState, seats: Seats, own: FieldState) -> list[Array]:
    cars, road, count = state.cars, own.road, state.running.shape[1]
    behind_s = _behind_s(cars.race_time_s, seats)
    ahead = road.position - 1
    within = [
        (_count(behind_s < s) - ahead - (s > 0)) / max(abs(s), 1) ** 0.7
        for s in (-6, -2, 0.8, 1.35, 2, 3.5, 8)
    ]
    in_traffic: Array = 0.0
    if simulator.rules.pit_boost:
        in_traffic = _count(abs(behind_s - (_stop_s(simulator) - 1)) < 1.5) * own.cars.boost_due
    running = np.maximum(state.running.sum(axis=1, keepdims=True), 1)
    shares = (
        seats.of((figure * state.running).sum(axis=1, keepdims=True) / running)
        for figure in (cars.attacks_left, np.minimum(cars.attack_laps_left, 1), cars.boost_due)
    )
    return [
        3 * road.position / count - 1.5,
        2 / road.position,
        3 * net_position(simulator, state, seats) / count - 1.5,
        2 * tow_strength(road.ahead_s) - 1,
        *(figure / 2 for figure in within),
        in_traffic / 2,
        *(2 * share for share in shares),
    ]


def _neighbours(state: FieldState, seats: Seats, own: FieldState) -> list[Array]:
    cars, figures = state.cars, []
    for places in _NEIGHBOURS:
        other = seats.neighbours(state.road, places)
        gap_s = abs(other.of(cars.race_time_s) - own.cars.race_time_s)
        near = (other.at != seats.at) / (1 + gap_s)
        figures += [
            4 * near - 1.5,
            other.of(cars.attacks_left) - own.cars.attacks_left,
            3 * near * np.minimum(other.of(cars.attack_laps_left), 1),
            other.of(cars.boost_due) - own.cars.boost_due,
        ]
    return figures


def _behind_s(time_s: Array, seats: Seats) -> Array:
    """`[car, seat]`: how long after the seat each car of its race crossed the line."""
    return time_s.T.take(seats.race, axis=1) - seats.of(time_s)


def _count(marks: Array) -> Array:
    return marks.view(np.uint8).sum(axis=0, dtype=np.uint8).astype(np.float32)


def _stop_s(simulator: Simulator) -> float:
    boost = simulator.rules.pit_boost
    return min(map(boost.loss_s, boost.options)) if boost else 0.0
