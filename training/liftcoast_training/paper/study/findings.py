"""The study's results so far, by method, with the races of the methods that need no run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from liftcoast.bundle.bundle import Bundle
from liftcoast.planning.actor import ActorPolicy
from liftcoast.planning.even_split import even_split
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import Request
from liftcoast.simulation.rollout import Policy, replaying
from liftcoast_training.baselines.replanning import replanning
from liftcoast_training.paper.study.folder import RaceResult, RunResult, StudyFolder
from liftcoast_training.paper.study.programme import OPTIMUM, Run, Training
from liftcoast_training.paper.study.racing import race_from_the_grid

"""Enough for the even split to land on the temperature limit."""
_LABELS = {
    OPTIMUM: "Optimum",
    "planner": "Our planner",
    "ours": "Our actor",
    "smooth-long": "SMOOTH, long run",
    "smooth": "SMOOTH",
    "sharp": "SHARP",
    "even-split": "Even split",
    "mdis-coarse": "MDIS, coarse grid",
}


def label(method: str) -> str:
    return _LABELS.get(method, method.replace("mdis-", "MDIS, ").replace("s", " s"))


class Findings:
    """Every finished run's result, and every method's races, for the tables and plots."""

    def __init__(self, runs: list[Run], bundle: Bundle, folder: Path) -> None:
        study, planner = StudyFolder(bundle, folder), Planner(bundle)
        self.results = {run: result for run in runs if (result := study.load(run))}
        self._races: dict[str, list[RaceResult]] = {method: [] for method in _LABELS}

        def split(request: Request) -> Policy:
            return replaying(even_split(planner, planner.plan(request), zooms=3).actions)

        def actor(trained: Bundle) -> Callable[[Request], Policy]:
            return lambda _: ActorPolicy(trained, planner.rules)

        self._races["planner"] += race_from_the_grid(planner, partial(replanning, planner))
        self._races["even-split"] += race_from_the_grid(planner, split)
        for run, result in self.results.items():
            races = result.races
            if isinstance(run, Training) and run.raced:
                races = race_from_the_grid(planner, actor(Bundle(study.path(run))))
            self._races.setdefault(run.method, []).extend(races)
        self.methods = [method for method, races in self._races.items() if races]
        self._optimum_s = {r.ambient_c: r.race_time_s for r in self._races[OPTIMUM]}

    def of(self, method: str) -> list[RunResult]:
        return [result for run, result in self.results.items() if run.method == method]

    def in_part(self, part: str) -> list[str]:
        return list(dict.fromkeys(run.method for run in self.results if run.part == part))

    def races(self, method: str, ambient_c: float) -> list[RaceResult]:
        """One for each seed, best first."""
        races = (race for race in self._races[method] if race.ambient_c == ambient_c)
        return sorted(races, key=self.loss_s)

    def typical(self, method: str, ambient_c: float) -> RaceResult | None:
        """The middle seed's."""
        races = self.races(method, ambient_c)
        return races[len(races) // 2] if races else None

    def sweep(self, method: str) -> list[RaceResult]:
        ambients_c = sorted({race.ambient_c for race in self._races[method]})
        return [race for c in ambients_c if (race := self.typical(method, c))]

    def decision_s(self, method: str) -> float:
        return float(np.median([race.decision_s for race in self._races[method]]))

    def loss_s(self, race: RaceResult) -> float:
        return max(race.race_time_s + race.penalty_s - self._optimum_s[race.ambient_c], 0.0)
