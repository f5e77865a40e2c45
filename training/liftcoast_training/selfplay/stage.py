"""The field actor's stage: from a bundle to the same bundle with a field actor trained by self-play."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec
import torch

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.manifest import FIELD_ACTOR_FILE, work_folder
from liftcoast.planning.position.seats import SeatDriver
from liftcoast.simulation.field.drivers import mixed_drivers
from liftcoast.simulation.field.figures import drawn_figures
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator
from liftcoast_training.progress import Report, unreported
from liftcoast_training.publish import publish
from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.stage import how_it_ended, how_trained
from liftcoast_training.rl.task import LearningCurves, Patience, Task
from liftcoast_training.rl.trainer import Trainer
from liftcoast_training.selfplay.league import League, every_slot, lots
from liftcoast_training.selfplay.networks import FieldActor, FieldAgent
from liftcoast_training.selfplay.rewards import PLACE_POINTS
from liftcoast_training.selfplay.worker import SelfPlayWorker, torch_driver

_EVALUATION_SEED = 1


class MeanFinish(NamedTuple):
    """The actor's mean finish from all grid slots, against rule-driven cars."""

    position: float
    points: float
    legal_share: float
    score_error: float = 0.0
    """The standard error of `score`."""

    @property
    def summary(self) -> str:
        return f"P{self.position:.2f}, {self.points:.2f} points, {self.legal_share:.1%} legal"

    def score(self, recipe: Recipe) -> float:
        return PLACE_POINTS * self.position - self.points

    def least_gain(self, recipe: Recipe) -> float:
        return self.score_error

    @property
    def nothing_to_gain(self) -> bool:
        return False


def finishes(bundle: Bundle, driver: SeatDriver, races: int) -> MeanFinish:
    field, luck = bundle.event.rules.field, Luck(_EVALUATION_SEED, races)
    simulator = Simulator(bundle, figures=drawn_figures(field, luck))
    league = League(mixed_drivers(simulator, luck), (), lots(luck, field.cars))
    result = league.race(
        simulator, simulator.grid(luck), luck, every_slot(luck, field.cars), driver
    )
    error = (PLACE_POINTS * result.position - result.points).std() / races**0.5
    figures = (*(figure.mean() for figure in result), error)
    return MeanFinish(*(round(float(figure), 4) for figure in figures))


def _evaluator(bundle: Bundle, recipe: Recipe) -> Callable[[FieldActor], MeanFinish]:
    return lambda actor: finishes(bundle, torch_driver(actor), recipe.evaluation_states)


SELF_PLAY = Task(
    SelfPlayWorker,
    _evaluator,
    MeanFinish,
    LearningCurves("mean from all grid slots", {"position": "finishing place", "points": "points"}),
    Patience(after_gain=2, after_cut=1, cuts=1),
)


def field_work_folder(bundle_folder: Path) -> Path:
    return work_folder(bundle_folder) / "field"


def make_field_actor_bundle(
    bundle: Bundle,
    recipe: Recipe,
    device: torch.device,
    out: Path,
    resume: bool,
    report: Report = unreported,
    while_it_helps: bool = False,
) -> None:
    trainer = Trainer(bundle, SELF_PLAY, FieldAgent, recipe, device, field_work_folder(out))
    if resume:
        trainer.resume()
    trained = trainer.run(report, while_it_helps)
    made = {**how_trained(trained), **trained.result._asdict()}
    manifest = msgspec.structs.replace(
        bundle.manifest, made={**bundle.manifest.made, "field_actor": made}
    )
    publish(out, manifest, {**bundle.files, FIELD_ACTOR_FILE: trained.actor.to_onnx()})
    print(
        f"The field actor averages {trained.result.summary}. {how_it_ended(trained)}\nWrote {out}"
    )
