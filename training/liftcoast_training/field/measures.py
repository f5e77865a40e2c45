"""Measures of how a field raced, taken in the same way from real and from simulated races."""

from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array
from liftcoast.estimation.form import fights, spacing_s, swaps_a_lap
from liftcoast.estimation.lap_chart import LapChart
from liftcoast.simulation.field.drivers import mixed_drivers
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator

_FIGHT_S = 1.0


class Measures(NamedTuple):
    """All are taken on green laps."""

    swaps: float
    """Pairs of cars that swap places on a lap."""
    spread_s: float
    """The middle gap between neighbours, times the number of gaps: a spread that stragglers do not move."""
    scatter_s: float
    """The standard deviation of a car's laps against the field's."""
    close_passes: float
    """The share of laps begun within a second of the car ahead on which that car is passed."""
    detour_places: float
    """The cars that an activation lets by: those within the detour's time that do not take it too.

    NaN where the timing does not show attack mode.
    """


def activations(chart: LapChart) -> Array:
    """`[lap, car]`: the green laps on which attack mode came on."""
    return chart.attack & ~np.roll(chart.attack, 1, axis=0) & ~chart.neutral[:, None]


def measured(chart: LapChart, detour_s: float) -> Measures:
    taken = activations(chart)
    lap, car = np.nonzero(taken)
    behind_s = chart.at_s[lap - 1] - chart.at_s[lap - 1, car, None]
    let_by = ((behind_s > 0) & (behind_s < detour_s) & ~taken[lap]).sum(axis=1)
    lost_s = np.where(chart.raced, chart.lost_s, np.nan)[:, chart.raced.any(axis=0)]
    gap_s, passed = fights(chart)
    return Measures(
        swaps=swaps_a_lap(chart)[0],
        spread_s=spacing_s(chart) * (len(chart.cars) - 1),
        scatter_s=float(np.nanstd(lost_s - np.nanmean(lost_s, axis=0))),
        close_passes=float(passed[gap_s < _FIGHT_S].sum() / max((gap_s < _FIGHT_S).sum(), 1)),
        detour_places=float(let_by.mean()) if len(lap) else np.nan,
    )


def simulated_charts(simulator: Simulator, luck: Luck, neutral: Array) -> list[LapChart]:
    """Races of rule-driven cars, with the safety car out on the laps that `neutral` marks."""
    drivers, state = mixed_drivers(simulator, luck), simulator.grid(luck)
    rows = [(np.zeros(state.running.shape), ~state.running, ~state.running)]
    while not state.finished:
        lap = state.cars.laps_done + 1
        out = np.full((luck.rows, 1), lap < len(neutral) and neutral[lap], np.float32)
        before = state._replace(control=state.control._replace(neutral_laps_left=out))
        state = simulator.lap(before, drivers(simulator, before), luck)
        seen = state.running & (before.cars.laps_left > 0)
        attack = (state.cars.attack_laps_left > 0) | (before.cars.attack_laps_left > 0)
        pit = state.cars.boost_due < before.cars.boost_due
        rows.append((np.where(seen, state.cars.race_time_s, np.nan), pit, attack))
    cars = tuple(map(str, range(state.running.shape[1])))
    at_s, pit, attack = (np.stack(figure, axis=1) for figure in zip(*rows, strict=True))
    return [LapChart(cars, *race).before(np.inf) for race in zip(at_s, pit, attack, strict=True)]
