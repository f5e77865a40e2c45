"""The gauntlet's two parts of `liftcoast-train benchmark`, each as lines of figures."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from liftcoast_training.benchmarks.gauntlet.jobs import CallerName, Job
from liftcoast_training.benchmarks.gauntlet.runner import Runner
from liftcoast_training.benchmarks.gauntlet.scores import Score, named, seeds_by_cause
from liftcoast_training.benchmarks.gauntlet.tuning import tuned_margins

_GAUNTLET_RACES, _STEADINESS_RACES = 1000, 110


def gauntlet(runner: Runner) -> Iterator[str]:
    if runner.traced_seed is not None:
        for caller in runner.chosen:
            yield from _traced(runner, _job(runner, caller))
        return
    seeds = runner.seeds(_GAUNTLET_RACES)
    yardstick = runner.outcomes(runner.job("yardstick"), seeds)
    yield f"yardstick: {sum(o.legal for o in yardstick)} of {len(seeds)} {runner.seed_set} races finish"
    for cause, failed in seeds_by_cause(yardstick).items():
        yield f"    {cause}: {named(failed)}"
    for caller in runner.chosen:
        if caller != "yardstick":
            job = _job(runner, caller)
            reserve_kwh, margin_c = job.margins
            tuned = f", tuned to keep {reserve_kwh} kWh and {margin_c} °C" * (caller == "rival")
            yield f"{caller}{tuned}:"
            yield from (
                f"  {line}" for line in Score(runner.outcomes(job, seeds), yardstick).lines()
            )


def steadiness(runner: Runner) -> Iterator[str]:
    """How often Q jumps when the car is the model's own and only the thermometer is noisy."""
    for caller in runner.chosen:
        job = replace(runner.job(caller), races="steadiness")
        if runner.traced_seed is not None:
            yield from _traced(runner, job)
        elif caller != "rival":
            outcomes = runner.outcomes(job, runner.seeds(_STEADINESS_RACES))
            jumps = np.array([outcome.q_jumps for outcome in outcomes])
            yield (
                f"{caller}: Q jumps by over 0.5 {np.median(jumps):g} times in the median race and "
                f"{jumps.max()} in the worst (seed {outcomes[jumps.argmax()].seed}); "
                f"failures: {named([o.seed for o in outcomes if not o.legal])} of {len(outcomes)}"
            )


def _job(runner: Runner, caller: CallerName) -> Job:
    job = runner.job(caller)
    return replace(job, margins=tuned_margins(runner)) if caller == "rival" else job


def _traced(runner: Runner, job: Job) -> Iterator[str]:
    (outcome,) = runner.run(replace(job, seeds=(runner.traced_seed,), traced=True))
    yield from outcome.trace
    yield (
        f"{job.caller}: {', '.join(outcome.failures) or 'legal'}, {outcome.laps} laps, "
        f"racing time {outcome.racing_time_s:.2f} s"
    )


PARTS = {"gauntlet": gauntlet, "steadiness": steadiness}
