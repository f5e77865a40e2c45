"""The chance of finishing, from thousands of seeded races under stated assumptions."""

import itertools
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta

from liftcoast.analysis.callers import AdaptingActor, FixedSheet, LivePlanner
from liftcoast.analysis.risk_races import Caller, Draws, Finishes, run_races
from liftcoast.analysis.scenario import Scenario
from liftcoast.analysis.strategy import Progress, Strategy, scenario_grid
from liftcoast.errors import require_count
from liftcoast.event.schema import Record, Share
from liftcoast.planning.rounding import plan_actions, rounded

MOST_RACES = 200_000
MOST_LIVE_RACES = 2000
FIXED_SHEET = "Fixed sheet"
ACTOR = "Actor, adapting each lap"
LIVE = "Live planner, learning the car"

_Sigma = Annotated[float, Meta(ge=0, le=25)]


class Assumptions(Record, frozen=True):
    """Each spread is one standard deviation of a normal distribution. The defaults are estimates."""

    races: Annotated[int, Meta(ge=1, le=MOST_RACES)] = 10_000
    seed: Annotated[int, Meta(ge=0)] = 0
    ambient_sigma_c: Annotated[float, Meta(ge=0, le=10)] = 1.0
    heat_sigma_pct: _Sigma = 3.0
    cooling_sigma_pct: _Sigma = 6.0
    pace_sigma_s: Annotated[float, Meta(ge=0, le=3)] = 0.15
    driver_bias_sigma_kwh: Annotated[float, Meta(ge=0, le=0.1)] = 0.003
    driver_sigma_kwh: Annotated[float, Meta(ge=0, le=0.2)] = 0.015
    safety_car_chance: Share = 0.4
    safety_car_most_laps: Annotated[int, Meta(ge=1, le=10)] = 3

    def draw(self, races: int, laps: int) -> Draws:
        rng = np.random.default_rng(self.seed)
        ambient, heat, cooling, pace, bias = rng.standard_normal((races, 5)).clip(-3.5, 3.5).T
        first_lap = rng.integers(min(3, laps), max(laps - 2, 4), races)
        neutral_laps = np.minimum(
            rng.integers(1, self.safety_car_most_laps + 1, races), laps - first_lap
        ).clip(min=0)
        return Draws(
            ambient_c=self.ambient_sigma_c * ambient,
            drift_c=np.zeros(races),
            heat_scale=1 + self.heat_sigma_pct / 100 * heat,
            cooling_scale=1 + self.cooling_sigma_pct / 100 * cooling,
            pace_s=self.pace_sigma_s * pace,
            driver_bias_kwh=self.driver_bias_sigma_kwh * bias,
            driver_sigma_kwh=self.driver_sigma_kwh,
            safety_car_lap=first_lap,
            safety_car_laps=neutral_laps * (rng.random(races) < self.safety_car_chance),
            seed=self.seed + 1,
        )


class Risk(NamedTuple):
    caller: str
    finishes: Finishes
    green_times_s: tuple[float, ...] | None
    """The 5th, 50th and 95th percentile among finishers that met no safety car."""
    times_s: tuple[float, ...] | None
    """The same among all finishers."""

    def to_json(self) -> dict[str, Any]:
        shares = ("finished", "out_of_energy", "overheated", "penalised")
        return {
            "caller": self.caller,
            "races": len(self.finishes.race_time_s),
            **{name: float(getattr(self.finishes, name).mean()) for name in shares},
            "green_race_time_s": self.green_times_s,
            "race_time_s": self.times_s,
        }


def _risk(name: str, strategy: Strategy, draws: Draws, caller: Caller, progress: Progress) -> Risk:
    finishes = run_races(strategy, draws, caller, progress)
    groups = finishes.finished & (draws.safety_car_laps == 0), finishes.finished
    spreads = (
        tuple(np.percentile(finishes.race_time_s[g], [5, 50, 95]).tolist()) if g.any() else None
        for g in groups
    )
    return Risk(name, finishes, *spreads)


def batch_risk(
    strategy: Strategy, assumptions: Assumptions, progress: Progress = lambda _: None
) -> list[Risk]:
    """The same races twice: once to the printed sheet, and once with the actor calling each lap."""
    draws = assumptions.draw(assumptions.races, strategy.planner.rules.laps)
    sheet = FixedSheet(
        strategy.planner.rules, plan_actions(rounded(strategy.planner, strategy.opening))
    )
    return [
        _risk(FIXED_SHEET, strategy, draws, sheet, lambda share: progress(share / 2)),
        _risk(
            ACTOR, strategy, draws, AdaptingActor(strategy), lambda share: progress((1 + share) / 2)
        ),
    ]


def live_risk(
    strategy: Strategy,
    changes: dict[str, Any],
    assumptions: Assumptions,
    races: int,
    progress: Progress = lambda _: None,
) -> Risk:
    """Races called by the Live tab's own planner and learning, which takes a plan a lap."""
    require_count("the number of Live races", races, 1, MOST_LIVE_RACES)
    laps, plans = strategy.planner.rules.laps, itertools.count()
    grid = scenario_grid(strategy.scenario or Scenario(name=strategy.name), changes)
    caller = LivePlanner(
        strategy.planner.bundle,
        grid,
        races,
        lambda: progress(min(next(plans) / (races * laps), 1)),
    )
    return _risk(LIVE, strategy, assumptions.draw(races, laps), caller, lambda _: None)
