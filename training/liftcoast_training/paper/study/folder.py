"""The study's folder, which holds each run's result. A run is done once its result is there."""

from pathlib import Path
from typing import Any

import msgspec

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.manifest import EVENT_FILE, SURROGATE_FILE, Accuracy
from liftcoast.errors import InputError
from liftcoast.event.schema import Record, read_document
from liftcoast.files import replace_file
from liftcoast_training.paper.study.programme import Run
from liftcoast_training.rl.metrics import Losses, Metrics

RESULT_FORMAT = 1


class RaceResult(Record, frozen=True):
    """One race from the grid, driven on the bundle's surrogate."""

    ambient_c: float
    race_time_s: float
    penalty_s: float
    """For any overheating and overspending."""
    energy_left_kwh: float
    peak_c: float
    decision_s: float
    """The mean processor time of a lap's decision."""
    epl_kwh: tuple[float, ...]
    q_mode: tuple[float, ...]
    power_mode: tuple[int, ...]


class CriticMap(Record, frozen=True):
    """The last lap's reward for each Q mode and EPL, as the critic has it and as it is."""

    epl_kwh: list[float]
    q_mode: list[float]
    predicted: list[list[float]]
    actual: list[list[float]]


class RunResult(Record, frozen=True):
    """What one run measured. Each kind of run fills in its own fields."""

    training_s: float = 0.0
    races: tuple[RaceResult, ...] = ()
    history: tuple[Metrics[Losses], ...] = ()
    losses: Losses | None = None
    """Of the chosen checkpoint, on other mid-race states than those that chose it."""
    critic_map: CriticMap | None = None
    accuracy: dict[str, Accuracy] | None = None


class _Saved(Record, frozen=True):
    format: int
    made_with: dict[str, Any]
    result: RunResult


class StudyFolder:
    """Saves and loads the results of one bundle's study."""

    def __init__(self, bundle: Bundle, folder: Path) -> None:
        self._folder = folder / "runs"
        self._model = {
            name: bundle.manifest.checksums[name] for name in (EVENT_FILE, SURROGATE_FILE)
        }
        self._folder.mkdir(parents=True, exist_ok=True)

    def path(self, run: Run, suffix: str = "") -> Path:
        return self._folder / f"{run.name}{suffix}"

    def _made_with(self, run: Run) -> dict[str, Any]:
        return {**msgspec.json.decode(msgspec.json.encode(run)), **self._model}

    def save(self, run: Run, result: RunResult) -> None:
        saved = _Saved(RESULT_FORMAT, self._made_with(run), result)
        replace_file(self.path(run, ".json"), msgspec.json.encode(saved))

    def load(self, run: Run) -> RunResult | None:
        if not (path := self.path(run, ".json")).exists():
            return None
        saved = read_document(path, _Saved, RESULT_FORMAT)
        for name, value in self._made_with(run).items():
            if saved.made_with.get(name) != value:
                raise InputError(
                    f"{path} was made with another {name}; "
                    "repeat the study's own bundle and options, or choose a new folder"
                )
        return saved.result
