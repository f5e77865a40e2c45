"""The files of a bundle, and what `bundle.json` and `sample_laps.json` hold."""

from pathlib import Path
from typing import Any

from liftcoast.event.schema import Record, Span

BUNDLE_FORMAT = 1
QUICK_FIT_STEPS = 25
MANIFEST_FILE = "bundle.json"
EVENT_FILE = "event.toml"
SURROGATE_FILE = "surrogate.onnx"
ACTOR_FILE = "actor.onnx"
FIELD_ACTOR_FILE = "field_actor.onnx"
LINE_FILE = "racing_line.json"
SAMPLES_FILE = "sample_laps.json"
OPTIONAL_FILES = (ACTOR_FILE, FIELD_ACTOR_FILE, SAMPLES_FILE)
"""Trained files that a bundle may lack. Those of an earlier bundle are not left beside a new one."""
METRICS_FILE = "metrics.csv"
"""Not part of a bundle: training writes it to the work folder as it goes."""


def work_folder(bundle_folder: Path) -> Path:
    """Where training keeps the laps, checkpoint and metrics on their way to `bundle_folder`."""
    return Path(f"{bundle_folder.resolve()}.work")


class Accuracy(Record, frozen=True):
    """The surrogates' root-mean-square error on laps that they were not fitted to."""

    energy_kwh: float
    lap_time_s: float
    temp_rise_c: float
    fitted_rows: int
    held_out_rows: int


class Regret(Record, frozen=True):
    """The seconds that the actor loses to the planner, on the states that chose its checkpoint."""

    grid_worst_s: float
    mid_race_median_s: float
    mid_race_p90_s: float


class SourcedFigure(Record, frozen=True):
    """One figure of the car or the battery, and where it comes from."""

    value: Any
    basis: str
    note: str


class Manifest(Record, frozen=True):
    """`bundle.json`: a bundle's checksums, ranges and accuracy, and how it was made."""

    format: int
    name: str
    checksums: dict[str, str]
    ranges: dict[str, Span]
    accuracy: Accuracy
    regret: Regret | None
    made: dict[str, Any]
    figures: dict[str, SourcedFigure]
    thermal: bool = True
    """False if it was made from a table without temperatures."""

    @property
    def rough(self) -> bool:
        """Whether its surrogates had only the few fitting steps of a `--quick` run."""
        steps = self.made.get("surrogates", {}).get("steps")
        return steps is not None and steps <= QUICK_FIT_STEPS


class SampleLap(Record, frozen=True):
    """One optimal lap, a value for each step of the racing line."""

    epl_kwh: float
    power_mode: int
    q_mode: float
    speed_kph: tuple[int, ...]
    power_kw: tuple[int, ...]
    brake_kw: tuple[int, ...]


class SampleLaps(Record, frozen=True):
    """`sample_laps.json`: a few optimal laps, for the circuit map."""

    format: int
    laps: tuple[SampleLap, ...]
