"""Where the time of a round of actor training goes."""

import time
from collections.abc import Callable, Iterator

import torch

from liftcoast_training.benchmarks.setting import BenchmarkSetup
from liftcoast_training.rl.learner import Learner
from liftcoast_training.rl.ours.agent import OurAgent
from liftcoast_training.rl.pool import WorkerPool
from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.replay import ReplayMemory
from liftcoast_training.rl.trainer import choose_device
from liftcoast_training.rl.worker import RolloutWorker


def _seconds(work: Callable[[], object], repeats: int) -> float:
    for _ in range(5):
        work()
    began = time.perf_counter()
    for _ in range(repeats):
        work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return (time.perf_counter() - began) / repeats


def measure(setting: BenchmarkSetup) -> Iterator[str]:
    torch.set_num_threads(1)
    recipe, device, bundle = Recipe(), choose_device("auto"), setting.bundle
    learner, worker = (
        Learner(OurAgent(bundle, recipe), device),
        RolloutWorker(OurAgent(bundle, recipe)),
    )
    rows, errors_s = worker.collect()
    collect_s = _seconds(worker.collect, 20)
    yield f"a worker drives {len(rows) / collect_s:,.0f} laps a second, priorities included"

    replay = ReplayMemory(recipe.replay_rows, recipe.priority_exponent, recipe.priority_floor).to(
        device
    )
    while replay.inserted < recipe.replay_rows:
        replay.add(rows, errors_s)
    sample = replay.sample(recipe.updates_a_round, recipe.batch_size, 0.5)
    sample_s = _seconds(lambda: replay.sample(recipe.updates_a_round, recipe.batch_size, 0.5), 20)
    batch_ms = 1e3 * sample_s / recipe.updates_a_round
    yield f"a full replay gives a batch in {batch_ms:.3f} ms; {recipe.samples_per_insert:g} samples an insert"
    update_s = _seconds(lambda: learner.update(sample.rows[0], sample.weights[0]), 200)
    yield f"the learner makes {1 / update_s:,.0f} updates a second on {device.type}"

    with WorkerPool(bundle.folder, learner.agent, 0) as pool:
        waits_s = []
        for _ in range(6):
            began = time.perf_counter()
            pool.start_round()
            sending_s = time.perf_counter() - began
            time.sleep(4 * collect_s)  # stands in for the learner's round
            began = time.perf_counter()
            replay.add(*pool.finish_round())
            waits_s.append(sending_s + time.perf_counter() - began)
    round_ms = 1e3 * update_s * recipe.updates_a_round
    yield f"weights out and laps in take {1e3 * min(waits_s):.2f} ms of a {round_ms:.0f} ms round"
    if made := bundle.manifest.made.get("actor"):
        yield f"this bundle's actor trained for {made['seconds']:.0f} s on {made['device']}"
