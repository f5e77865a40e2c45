"""The runs of the study, and their shares of the budget."""

from dataclasses import dataclass, replace
from typing import Any

from liftcoast_training.effort import FULL, QUICK, Effort
from liftcoast_training.paper.mdis.settings import SearchSettings
from liftcoast_training.paper.recipe.settings import PAPER_RECIPE
from liftcoast_training.rl.recipe import REWARDS, Recipe

PARTS = ("long", "paper", "ours", "mdis", "ablations", "scaling", "surrogates")
OPTIMUM = "optimum"
"""The part that always runs, since every loss is measured from it."""
AMBIENTS_C = (25.0, 30.0, 32.0)
"""Those of the paper's tables 6 to 9."""

LONG, PRIOR, ABLATION, SCALING = 6.0, 0.15, 0.04, 0.075
"""A run's budget, as a multiple of a main run's."""

_COARSE = SearchSettings(epl_levels=11, q_levels=4)
"""Steps of 0.1 kWh and whole Q modes on the paper's race, to show what the grid is worth."""

ABLATIONS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "even-split": {"agent": "from-scratch"},
    "model-critic": {"agent": "plain-critic"},
    "dense-cost": {"agent": "paid-at-the-flag"},
    "soft-penalty": {"reward": "sharp"},
    "energy-mask": {"agent": "uncapped"},
    "coolest-lap": {"agent": "one-valley"},
    "slope-loss": {"slope_weight": 0.0},
    "mid-race-starts": {"mid_race_share": 0.0},
    "priorities": {"priority_exponent": 0.0},
    "falling-rates": {"final_learning_rate_share": 1.0},
}
"""By what is taken away."""


@dataclass(frozen=True)
class Run:
    """One job of the study. Runs of one `method` differ only in seed or ambient temperature."""

    part: str
    method: str
    seed: int = 0

    @property
    def name(self) -> str:
        return f"{self.method}-seed{self.seed}"


@dataclass(frozen=True, kw_only=True)
class Training(Run):
    """Trains an actor."""

    recipe: Recipe
    raced: bool
    """Whether its actor becomes a bundle and is raced, or only its losses are kept."""


@dataclass(frozen=True, kw_only=True)
class PriorTraining(Run):
    """Trains the prior of MDIS."""

    settings: SearchSettings
    minutes: float


@dataclass(frozen=True, kw_only=True)
class SearchRun(Run):
    """Races MDIS with a trained prior."""

    prior: PriorTraining
    decision_s: float
    ambient_c: float | None
    """None for the whole sweep."""

    @property
    def name(self) -> str:
        return super().name + (f"-{self.ambient_c:g}c" if self.ambient_c else "")


@dataclass(frozen=True, kw_only=True)
class SurrogateFits(Run):
    """Fits both kinds of surrogate to one table of laps."""

    effort: Effort


def programme(minutes: float, seeds: int, decisions_s: list[float], quick: bool) -> list[Run]:
    """Longest first, so that runs side by side finish together."""

    def training(part: str, method: str, seed: int, share: float, base: Recipe) -> Training:
        recipe = replace(base, seed=seed, minutes=round(share * minutes, 6))
        raced = part not in ("ablations", "scaling")
        return Training(part, method, seed, recipe=recipe.quick() if quick else recipe, raced=raced)

    ours, paper = Recipe(), PAPER_RECIPE
    runs: list[Run] = [training("long", "smooth-long", 0, LONG, paper)]
    for seed in range(seeds):
        runs += [training("paper", r, seed, 1, replace(paper, reward=r)) for r in REWARDS]
        runs.append(training("ours", "ours", seed, 1, ours))
    runs += [
        SurrogateFits("surrogates", "surrogates", effort=QUICK if quick else FULL),
        Run(OPTIMUM, OPTIMUM),
    ]
    for seed in range(seeds):
        prior = PriorTraining(
            "mdis", "prior", seed, settings=SearchSettings(), minutes=PRIOR * minutes
        )
        runs += [prior, *_searches(prior, sorted(set(decisions_s)))]
    coarse = PriorTraining("mdis", "coarse-prior", settings=_COARSE, minutes=PRIOR * minutes / 3)
    runs.append(coarse)
    runs += [
        SearchRun("mdis", "mdis-coarse", prior=coarse, decision_s=min(decisions_s), ambient_c=c)
        for c in AMBIENTS_C
    ]
    for seed in range(min(seeds, 2)):
        runs.append(training("scaling", "base", seed, SCALING, paper))
        runs += [
            training("ablations", f"without-{name}", seed, ABLATION, replace(ours, **changes))
            for name, changes in ABLATIONS.items()
        ]
    runs += [training("scaling", name, 0, SCALING, r) for name, r in _scalings(paper).items()]
    return runs


def _searches(prior: PriorTraining, decisions_s: list[float]) -> list[SearchRun]:
    """The first seed alone takes the longest time a decision, and sweeps at the shortest."""
    searches = []
    for decision_s in decisions_s[: -1 if prior.seed and len(decisions_s) > 1 else None]:
        sweeps = not prior.seed and decision_s == decisions_s[0]
        searches += [
            SearchRun(
                "mdis",
                f"mdis-{decision_s:g}s",
                prior.seed,
                prior=prior,
                decision_s=decision_s,
                ambient_c=c,
            )
            for c in ((None,) if sweeps else AMBIENTS_C)
        ]
    return searches


def _scalings(base: Recipe) -> dict[str, Recipe]:
    """Appendix F. Each worker drives as much as in the base run, so more workers mean more laps."""
    recipes = {}
    for workers in (1, 4 * base.workers):
        samples = base.samples_per_insert * base.workers / workers
        recipes[f"workers-{workers}"] = replace(base, workers=workers, samples_per_insert=samples)
    for rows in (10_000, 2_000_000):
        recipes[f"replay-{rows}"] = replace(base, replay_rows=rows)
    for size in (base.batch_size // 4, 4 * base.batch_size):
        recipes[f"batch-{size}"] = replace(base, batch_size=size)
    return recipes
