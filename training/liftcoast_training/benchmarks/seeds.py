"""The actor trained again under three seeds."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from liftcoast.bundle.bundle import Bundle
from liftcoast_training.benchmarks.setting import BenchmarkSetup
from liftcoast_training.rl.ours.agent import OurAgent
from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.stage import make_actor_bundle
from liftcoast_training.rl.trainer import choose_device


def measure(setting: BenchmarkSetup) -> Iterator[str]:
    """The bundle's own actor is the first of the three."""
    first = setting.bundle.manifest.made["actor"]["seed"]
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(first, first + 3):
            bundle, folder = setting.bundle, Path(scratch, str(seed))
            if seed != first:
                make_actor_bundle(
                    bundle,
                    OurAgent,
                    Recipe(seed=seed),
                    choose_device("auto"),
                    folder,
                    resume=False,
                    while_it_helps=True,
                )
                bundle = Bundle(folder)
            yield f"seed {seed} trained for {bundle.manifest.made['actor']['seconds']:.0f} s"
            yield from setting.actor_lines(bundle)
