"""The actor stage: from a bundle to the same bundle with a newly trained actor."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import torch

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.manifest import ACTOR_FILE, work_folder
from liftcoast_training.progress import Report, unreported
from liftcoast_training.publish import publish
from liftcoast_training.rl.agent import AgentType
from liftcoast_training.rl.evaluator import SINGLE_CAR
from liftcoast_training.rl.metrics import Losses
from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.trainer import Trained, Trainer


def make_actor_bundle(
    bundle: Bundle,
    agent_type: AgentType,
    recipe: Recipe,
    device: torch.device,
    out: Path,
    resume: bool,
    report: Report = unreported,
    while_it_helps: bool = False,
) -> None:
    trainer = Trainer(bundle, SINGLE_CAR, agent_type, recipe, device, work_folder(out))
    if resume:
        trainer.resume()
    publish_actor(bundle, trainer.run(report, while_it_helps), out)


def how_trained(trained: Trained[Any]) -> dict[str, Any]:
    """A training run as the manifest records it."""
    agent, last = trained.agent, trained.history[-1]
    device = next(agent.parameters()).device
    run = {"device": device.type, "torch": str(torch.__version__), "seconds": last.seconds}
    spent = {name: getattr(last, name) for name in ("updates", "processor_s", "laps_driven")}
    return {**run, **asdict(agent.recipe), **spent, "stopped_because": trained.stop_reason}


def how_it_ended(trained: Trained[Any]) -> str:
    last = trained.history[-1]
    return f"After {last.updates:,} updates and {last.seconds:.0f} s, {trained.stop_reason}."


def publish_actor(bundle: Bundle, trained: Trained[Losses], out: Path) -> None:
    regret = trained.result.regret
    made = {**bundle.manifest.made, "actor": how_trained(trained)}
    manifest = msgspec.structs.replace(bundle.manifest, regret=regret, made=made)
    publish(out, manifest, {**bundle.files, ACTOR_FILE: trained.actor.to_onnx()})
    print(
        f"The actor loses at most {regret.grid_worst_s:.3f} s from the grid, "
        f"and {regret.mid_race_median_s:.3f} s "
        f"at the median from mid-race. {how_it_ended(trained)}\nWrote {out}"
    )
