"""The chance of finishing, from thousands of seeded races under stated assumptions."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from liftcoast.analysis.callers import AdaptingActor, FixedSheet, LivePlanner
from liftcoast.analysis.risk_assumptions import Assumptions
from liftcoast.analysis.risk_races import Caller, Draws, Finishes, run_races
from liftcoast.analysis.scenario import Scenario
from liftcoast.analysis.strategy import Progress, Strategy, scenario_grid
from liftcoast.errors import require_count
from liftcoast.planning.rounding import plan_actions, rounded

MOST_LIVE_RACES = 2000
FIXED_SHEET = "Fixed sheet"
ACTOR = "Actor, adapting each lap"
LIVE = "Live planner, learning the car"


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
    """Races to the printed sheet, and the same races called by the actor if the bundle has one."""
    draws = assumptions.draw(assumptions.races, strategy.planner.rules.laps)
    sheet = FixedSheet(
        strategy.planner.rules, plan_actions(rounded(strategy.planner, strategy.opening))
    )
    if not strategy.planner.bundle.has_actor:
        return [_risk(FIXED_SHEET, strategy, draws, sheet, progress)]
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
