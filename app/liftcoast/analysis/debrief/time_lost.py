"""Where the time went, as the steps along a chain of races from the best one to the real one."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from liftcoast.analysis.debrief.conditions import Conditions, race_conditions
from liftcoast.analysis.debrief.hindsight import best_race
from liftcoast.analysis.debrief.laps import DrivenLap
from liftcoast.analysis.debrief.reruns import Reruns, as_driven, finished
from liftcoast.analysis.debrief.run import DrivenRace
from liftcoast.analysis.strategy import Progress
from liftcoast.pitwall.advice import Advice


class Parts(NamedTuple):
    """The seconds that each cause cost. A negative figure is a gain."""

    flags: float
    lap_count: float
    margins: float
    model: float
    driver: float
    lap_times: float
    """The timed laps less what the car's usual pace gives at the energy that they used."""


class TimeLost(NamedTuple):
    """A race that is unfinished is taken to run green and to the best plan from here on."""

    conditions: Conditions
    best: DrivenRace
    driven: DrivenRace
    """The real race on the lap model."""
    race_time_s: float
    """From the laps' own times, and from the model where a lap has none."""
    parts: Parts
    below_range: bool
    """Whether a race of the chain had to go below the lap model's lowest target."""

    @property
    def gap_s(self) -> float:
        return self.race_time_s - self.best.time_s


def time_lost(advices: Sequence[Advice], laps: Sequence[DrivenLap], progress: Progress) -> TimeLost:
    """`advices` are the pit wall's on the grid and after each of `laps`."""
    conditions = race_conditions(advices[-1], laps)
    so_far = as_driven(conditions, laps)
    reruns, chain = Reruns(conditions, advices, so_far), []
    steps = (
        reruns.flags_unforeseen,
        reruns.count_covered,
        reruns.margins_kept,
        reruns.car_as_believed,
    )
    for knowledge in steps:
        chain.append(reruns.race(knowledge))
        progress(len(chain) / (len(steps) + 1))
    best, driven = best_race(conditions, chain), finished(conditions, so_far)
    times_s = [run.time_s for run in (best, *chain, driven)]
    flags, lap_count, margins, model, driver = (b - a for a, b in pairwise(times_s))

    modelled_s = [driven.lap(lap).lap_time_s for lap in range(1, conditions.laps + 1)]
    timed_s = {lap.lap: time_s for lap in laps if (time_s := lap.after.report.lap_time)}
    race_time_s = sum(timed_s.get(lap, time_s) for lap, time_s in enumerate(modelled_s, 1))
    lap_times = sum(
        time_s - modelled_s[lap - 1]
        for lap, time_s in timed_s.items()
        if lap not in conditions.neutral_laps
    )
    parts = Parts(flags, lap_count, margins, model, driver, lap_times)
    below_range = any(run.goes_below_range(conditions) for run in (best, *chain, driven))
    return TimeLost(conditions, best, driven, race_time_s, parts, below_range)
