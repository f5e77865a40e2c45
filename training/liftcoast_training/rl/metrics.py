"""What each evaluation records, as a CSV file and as a learning curve."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from liftcoast.bundle.manifest import METRICS_FILE, Regret
from liftcoast.errors import InputError, print_warnings
from liftcoast.files import replace_file
from liftcoast_training.rl.recipe import Recipe

CURVE_FILE = "learning_curve.png"


class Losses(NamedTuple):
    """The seconds that the actor loses to the planner."""

    grid_mean_s: float
    grid_worst_s: float
    mid_race_median_s: float
    mid_race_p90_s: float

    @property
    def regret(self) -> Regret:
        return Regret(**{name: getattr(self, name) for name in Regret.__struct_fields__})

    def score_s(self, recipe: Recipe) -> float:
        """One figure that ranks checkpoints, on the kind of start that the recipe trains for."""
        if not recipe.mid_race_share:
            return self.grid_mean_s
        return self.grid_worst_s + self.mid_race_median_s + self.mid_race_p90_s / 2


class Metrics(NamedTuple):
    """The state of training at one evaluation."""

    updates: int
    seconds: float
    processor_s: float
    laps_driven: int
    td_error: float
    losses: Losses

    @property
    def row(self) -> tuple[float, ...]:
        return (*self[:-1], *self.losses)

    @classmethod
    def of(cls, row: Sequence[float]) -> "Metrics":
        own = len(cls._fields) - 1
        return cls._make([*row[:own], Losses(*row[own:])])


def write_metrics(work: Path, history: list[Metrics]) -> None:
    rows = (*Metrics._fields[:-1], *Losses._fields), *(metrics.row for metrics in history)
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    try:
        replace_file(work / METRICS_FILE, text.encode())
    except InputError as error:  # Windows will not replace a file that a spreadsheet has open
        print_warnings([f"{error}; training goes on"])


def plot_learning_curve(work: Path, history: list[Metrics]) -> None:
    from matplotlib.figure import Figure  # workers import this module, and never plot

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    labels = {
        "grid_worst_s": "from the grid, worst ambient",
        "mid_race_p90_s": "mid-race, 90th percentile",
        "mid_race_median_s": "mid-race, median",
    }
    for name, label in labels.items():
        losses_s = [max(getattr(row.losses, name), 1e-3) for row in history]
        axes.semilogy([row.updates for row in history], losses_s, label=label)
    axes.set(xlabel="learner updates", ylabel="actor's loss against the planner (s)")
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(work / CURVE_FILE, dpi=110)
