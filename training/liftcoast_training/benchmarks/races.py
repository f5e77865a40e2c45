"""Whole races with a car unlike the model: the Live tab's calls beside simpler callers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from liftcoast.analysis.callers import AdaptingActor, FixedSheet, LivePlanner
from liftcoast.analysis.risk_races import Caller, Draws, LapReport, Mask, race_field
from liftcoast.analysis.scenario import Scenario
from liftcoast.analysis.strategy import Strategy, plan_scenario
from liftcoast.arrays import Floats
from liftcoast.pitwall.entry import Entry
from liftcoast.planning.even_split import even_split
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import NO_MARGINS
from liftcoast.planning.rounding import plan_actions
from liftcoast.simulation.car import CarOffsets
from liftcoast.simulation.lap import Action, RaceState
from liftcoast_training.benchmarks.setting import Setting
from liftcoast_training.envs.states import TEST_STATES_SEED

_AMBIENTS_C = np.linspace(25, 35, 20)
_PERCENT_STEPS = {"0.01 kWh": None, "0.1 %": 0.1, "1 %": 1.0}


def _draws(races: int, seed: int) -> Draws:
    drift, heat, cooling = np.random.default_rng(seed).uniform(-1, 1, (3, races))
    zeros, never = np.zeros(races), np.zeros(races, np.int64)
    return Draws(
        zeros,
        2 * drift,
        1 + 0.08 * heat,
        1 + 0.15 * cooling,
        zeros,
        zeros,
        0.015,
        never,
        never,
        seed + 1,
    )


def _true_car_times_s(strategy: Strategy, draws: Draws) -> Floats:
    """One plan from the grid, on default margins, that knows the car and the drift and has a perfect driver.

    NaN marks a race that could not be finished even without margins.
    """
    planner, request, times_s = strategy.planner, strategy.opening.request, []
    laps = np.arange(1, planner.rules.laps + 1)
    for drift_c, heat, cooling in zip(
        draws.drift_c, draws.heat_scale, draws.cooling_scale, strict=True
    ):
        true = Planner(planner.bundle, offsets=CarOffsets(0.0, heat, cooling))
        # The steady ambient that leaves the battery where the drifting one would.
        felt = np.average(
            laps / laps[-1], weights=(1 - cooling * true.car.cooling_per_lap) ** -laps
        )
        known = replace(
            request, state=request.state._replace(ambient_c=strategy.ambient_c + drift_c * felt)
        )
        plan = true.plan(known)
        times_s.append(
            plan.race_time_s
            if plan.feasible or true.plan(replace(known, margins=NO_MARGINS)).feasible
            else np.nan
        )
    return np.array(times_s)


def _from_readings(caller: Caller, allowance_kwh: float, percent_step: float | None) -> Caller:
    step_kwh = percent_step * allowance_kwh / 100 if percent_step else 0.01

    def call(lap: int, state: RaceState, neutral: Mask, last: LapReport | None) -> Action:
        read = state._replace(
            energy_kwh=step_kwh * (state.energy_kwh / step_kwh).round(),
            battery_c=state.battery_c.round(1),
        )
        return caller(lap, read, neutral, last)

    return call


def measure(setting: Setting) -> Iterator[str]:
    bundle, rules = setting.bundle, setting.planner.rules
    races = -(-(setting.count or 1000) // len(_AMBIENTS_C))
    outcomes: dict[str, list[Floats]] = {}
    for number, ambient_c in enumerate(_AMBIENTS_C.tolist()):
        strategy = plan_scenario(bundle, Scenario(name="benchmark", ambient_c=ambient_c), {})
        draws, grid = (
            _draws(races, TEST_STATES_SEED + 2 * number),
            Entry(lap=0, ambient_c=ambient_c),
        )
        best_s = _true_car_times_s(strategy, draws)
        callers: dict[str, Caller] = {
            "fixed sheet": FixedSheet(rules, plan_actions(strategy.printed)),
            "even split, fixed": FixedSheet(
                rules, even_split(strategy.planner, strategy.opening).actions
            ),
        }
        for name, step in _PERCENT_STEPS.items():
            callers[f"Live, readings of {name}"] = LivePlanner(
                bundle, grid, races, step, lambda: None
            )
            callers[f"actor alone, readings of {name}"] = _from_readings(
                AdaptingActor(strategy), rules.energy_kwh, step
            )
        for name, caller in callers.items():
            field = race_field(strategy, draws, caller, lambda _: None)
            outcomes.setdefault(name, []).append(
                np.array([field.finished, field.race_time_s - best_s])[:, ~np.isnan(best_s)]
            )
    for name, parts in sorted(outcomes.items()):
        finished, behind_s = np.hstack(parts)
        yield (
            f"{name}: {finished.sum():.0f} of {len(finished)} that could finish do ({finished.mean():.1%}), "
            f"{behind_s[finished > 0].mean():+.2f} s on the planner given the true car"
        )
