"""The cost of being wrong about the weather."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from liftcoast.analysis.strategy import Progress, Strategy
from liftcoast.arrays import Floats
from liftcoast.planning.plan import Plan
from liftcoast.planning.planner import Planner
from liftcoast.planning.rounding import plan_actions
from liftcoast.simulation.lap import RaceState
from liftcoast.simulation.rollout import drive, replaying

_MOST_TEMPERATURES = 26


class WrongWeather(NamedTuple):
    """A row for the temperature planned for, and a column for the one met."""

    ambients_c: list[float]
    lost_s: Floats
    """Against the right plan. It is negative where the margin pays for the mistake."""
    overheats_on_lap: Floats
    """0 where the battery stays within its limit."""


def _driven_at(planner: Planner, plan: Plan, ambients_c: Floats) -> RaceState:
    start = plan.request.state._replace(ambient_c=ambients_c)
    return drive(planner.car, planner.rules, start, replaying(plan_actions(plan))).states


def wrong_weather(sweep: list[Strategy], progress: Progress = lambda _: None) -> WrongWeather:
    """For strategies that differ only in ambient temperature. A long sweep is thinned."""
    sweep = sweep[:: -(-len(sweep) // _MOST_TEMPERATURES)]
    ambients_c = [strategy.ambient_c for strategy in sweep]
    best_s = np.array([strategy.opening.race_time_s for strategy in sweep])
    lost_s, overheats = np.empty((2, len(sweep), len(sweep)))
    for row, strategy in enumerate(sweep):
        states = _driven_at(strategy.planner, strategy.opening, np.array(ambients_c))
        lost_s[row] = states.race_time_s[-1] - best_s
        overheats[row] = (states.battery_c > strategy.planner.rules.battery_limit_c).argmax(axis=0)
        progress((row + 1) / len(sweep))
    return WrongWeather(ambients_c, lost_s, overheats)


def heat_binds_above_c(strategy: Strategy) -> float | None:
    """The ambient temperature at which a plan made on energy alone just touches the margin."""
    planner, request = strategy.planner, strategy.opening.request
    ambients_c = np.linspace(*planner.car.ranges.ambient_c, 101)
    plan = planner.plan(replace(request, energy_only=True))
    peaks_c = _driven_at(planner, plan, ambients_c).battery_c.max(axis=0)
    ceiling_c = planner.rules.battery_limit_c - request.margins.battery_c
    return (
        float(np.interp(ceiling_c, peaks_c, ambients_c))
        if peaks_c[0] <= ceiling_c <= peaks_c[-1]
        else None
    )
