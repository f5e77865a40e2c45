"""What each evaluation records, as a CSV file and as a learning curve."""

from pathlib import Path
from typing import NamedTuple

from liftcoast.files import replace_file
from liftcoast.strategy.manifest import METRICS_FILE, Regret

CURVE_FILE = "learning_curve.png"


class Metrics(NamedTuple):
    updates: int
    seconds: float
    laps_driven: int
    td_error_s: float
    grid_worst_s: float
    mid_race_median_s: float
    mid_race_p90_s: float

    @classmethod
    def of(
        cls, updates: int, seconds: float, laps: int, td_error_s: float, regret: Regret
    ) -> "Metrics":
        losses_s = regret.grid_worst_s, regret.mid_race_median_s, regret.mid_race_p90_s
        return cls(updates, seconds, laps, round(td_error_s, 5), *losses_s)

    @property
    def regret(self) -> Regret:
        return Regret(**{name: getattr(self, name) for name in Regret.__struct_fields__})


def write_metrics(work: Path, history: list[Metrics]) -> None:
    lines = (",".join(map(str, row)) + "\n" for row in (Metrics._fields, *history))
    replace_file(work / METRICS_FILE, "".join(lines).encode())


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
        losses_s = [max(getattr(row, name), 1e-3) for row in history]
        axes.semilogy([row.updates for row in history], losses_s, label=label)
    axes.set(xlabel="learner updates", ylabel="actor's loss against the planner (s)")
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(work / CURVE_FILE, dpi=110)
