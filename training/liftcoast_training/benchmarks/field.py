"""The field simulator's rate and memory, with rule-driven cars, and how many of them finish legally."""

import time
import tracemalloc
from collections.abc import Iterator

from liftcoast.bundle.bundle import Bundle
from liftcoast.simulation.field.drivers import mixed_drivers
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator
from liftcoast_training.benchmarks.setting import BenchmarkSetup

_BATCH = 8192


def measure(setting: BenchmarkSetup) -> Iterator[str]:
    bundle, batches = setting.bundle, -(-(setting.count or 40_000) // _BATCH)
    tracemalloc.start()
    _legal_share(bundle, seed=0)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    began_s = time.process_time()
    legal = sum(_legal_share(bundle, seed) for seed in range(1, batches + 1)) / batches
    rate = batches * _BATCH / (time.process_time() - began_s)
    yield f"{rate:,.0f} whole races of {bundle.event.rules.field.cars} cars a second, on one core"
    yield f"{peak_mb:.0f} MB of arrays at the peak; {100 * legal:.2f} % of the cars keep every rule"


def _legal_share(bundle: Bundle, seed: int) -> float:
    simulator, luck = Simulator(bundle), Luck(seed, _BATCH)
    end = simulator.run(simulator.grid(luck), mixed_drivers(simulator, luck), luck)
    return float(simulator.result(end).legal.mean())
