"""What each evaluation records, as a CSV file and as a learning curve."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, NamedTuple

from liftcoast.bundle.manifest import METRICS_FILE, Regret
from liftcoast.errors import InputError, print_warnings
from liftcoast.files import replace_file
from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.task import LearningCurves, R

CURVE_FILE = "learning_curve.png"
_TIE_S = 0.01
"""The planner itself is only this close to the best race."""
_LEAST_GAIN_SHARE = 0.03


class Losses(NamedTuple):
    """The seconds that the actor loses to the planner."""

    grid_mean_s: float
    grid_worst_s: float
    mid_race_median_s: float
    mid_race_p90_s: float

    @property
    def regret(self) -> Regret:
        return Regret(**{name: getattr(self, name) for name in Regret.__struct_fields__})

    @property
    def summary(self) -> str:
        return f"loss {self.grid_worst_s:.2f} s from the grid"

    def score(self, recipe: Recipe) -> float:
        """One figure that ranks checkpoints, on the kind of start that the recipe trains for."""
        if not recipe.mid_race_share:
            return self.grid_mean_s
        return self.grid_worst_s + self.mid_race_median_s + self.mid_race_p90_s / 2

    def least_gain(self, recipe: Recipe) -> float:
        return _LEAST_GAIN_SHARE * self.score(recipe)

    @property
    def nothing_to_gain(self) -> bool:
        return max(self) < _TIE_S


class Metrics(NamedTuple, Generic[R]):
    """The state of training at one evaluation."""

    updates: int
    seconds: float
    processor_s: float
    laps_driven: int
    td_error: float
    losses: R

    @property
    def row(self) -> tuple[float, ...]:
        return (*self[:-1], *self.losses)

    @classmethod
    def of(cls, row: Sequence[float], result: Callable[..., R]) -> "Metrics[R]":
        own = len(cls._fields) - 1
        return cls._make([*row[:own], result(*row[own:])])


def write_metrics(work: Path, history: list[Metrics[R]]) -> None:
    rows = (
        (*Metrics._fields[:-1], *history[0].losses._fields),
        *(metrics.row for metrics in history),
    )
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    _write_if_free(work / METRICS_FILE, text.encode())


def _write_if_free(path: Path, data: bytes) -> None:
    try:
        replace_file(path, data)
    except InputError as error:  # Windows will not replace a file that a spreadsheet has open
        print_warnings([f"{error}; training goes on"])


def plot_learning_curve(work: Path, history: list[Metrics[R]], curves: LearningCurves) -> None:
    from matplotlib.figure import Figure  # workers import this module, and never plot

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, label in curves.labels.items():
        figures = [getattr(row.losses, name) for row in history]
        if curves.logarithmic:
            figures = [max(figure, 1e-3) for figure in figures]
        axes.plot([row.updates for row in history], figures, label=label)
    scale = "log" if curves.logarithmic else "linear"
    axes.set(xlabel="learner updates", ylabel=curves.axis, yscale=scale)
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(picture := io.BytesIO(), dpi=110)
    _write_if_free(work / CURVE_FILE, picture.getvalue())
