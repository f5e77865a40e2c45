"""A batch of races for one caller, run in this process or in one of its own.

As a program it reads a job on standard input and prints the outcomes. Release 0.2.0 always runs
that way, with its source tree first on the path, so this module imports no `liftcoast` itself.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from liftcoast_training.benchmarks.gauntlet.calls import Caller, RaceOutcome
from liftcoast_training.benchmarks.gauntlet.car import Car
from liftcoast_training.benchmarks.gauntlet.race import TrueRace
from liftcoast_training.benchmarks.gauntlet.rival import Margins, Rival
from liftcoast_training.benchmarks.gauntlet.troubles import Troubles, draw_troubles, noise_alone
from liftcoast_training.benchmarks.gauntlet.yardstick import yardstick_race
from liftcoast_training.processes import ChildDiedError

CallerName = Literal["product", "release", "rival", "yardstick"]

_STEADINESS_AMBIENTS_C = range(25, 36)


class Job(Struct, frozen=True):
    bundle_folder: str
    caller: CallerName
    seeds: tuple[int, ...] = ()
    release_tree: str | None = None
    margins: Margins = Margins()
    """The rival's."""
    races: Literal["gauntlet", "tuning", "steadiness"] = "gauntlet"
    """Only the first are run again by a yardstick that covers the same laps."""
    traced: bool = False


def run_here(job: Job) -> list[RaceOutcome]:
    car = _car(job.bundle_folder)
    on_the_grid = None if job.caller == "yardstick" else _caller(job, car)
    outcomes = []
    for seed in job.seeds:
        troubles = _troubles(job, car, seed)
        if not on_the_grid:
            outcomes.append(yardstick_race(car, troubles, seed, traced=job.traced))
            continue
        outcome = TrueRace(car, troubles, job.traced).run(on_the_grid(troubles.ambient_c), seed)
        if job.races == "gauntlet" and outcome.legal and outcome.covered_laps:
            covering = yardstick_race(car, troubles, seed, outcome.covered_laps)
            if covering.legal and covering.laps == outcome.laps:
                outcome = replace(outcome, covering_time_s=covering.racing_time_s)
        outcomes.append(replace(outcome, covered_laps=()))
    return outcomes


def run_apart(job: Job) -> list[RaceOutcome]:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    if job.caller == "release" and job.release_tree:
        paths = str(Path(job.release_tree) / "app"), environment.get("PYTHONPATH")
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    done = subprocess.run(
        [sys.executable, "-m", __name__],
        input=msgspec.json.encode(job),
        stdout=subprocess.PIPE,
        env=environment,
        check=False,
    )
    if done.returncode:
        raise ChildDiedError(f"the process that ran the {job.caller}'s races died")
    return msgspec.json.decode(done.stdout, type=list[RaceOutcome])


@cache
def _car(bundle_folder: str) -> Car:
    return Car(Path(bundle_folder))


def _troubles(job: Job, car: Car, seed: int) -> Troubles:
    if job.races == "steadiness":
        return noise_alone(_STEADINESS_AMBIENTS_C[seed % len(_STEADINESS_AMBIENTS_C)], seed)
    return draw_troubles(car.event, seed)


def _caller(job: Job, car: Car) -> Callable[[float], Caller]:
    if job.caller == "product":
        from liftcoast_training.benchmarks.gauntlet.product import Product

        return Product(Path(job.bundle_folder)).on_the_grid
    if job.caller == "release":
        from liftcoast_training.benchmarks.gauntlet.release import Release

        return Release(Path(job.bundle_folder)).on_the_grid
    return lambda ambient_c: Rival(car, ambient_c, job.margins)


if __name__ == "__main__":
    asked = msgspec.json.decode(sys.stdin.buffer.read(), type=Job)
    sys.stdout.buffer.write(msgspec.json.encode(run_here(asked)))
