"""How long a what-if takes, on laps of races across the ambient range."""

import time
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from liftcoast.analysis.what_if import what_if
from liftcoast.errors import InputError
from liftcoast.facts.kinds import grid_facts, row_facts
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.race import Race
from liftcoast.reports.what_if import what_if_json
from liftcoast_training.benchmarks.setting import BenchmarkSetup

_USUAL_RACES = 6


def measure(setting: BenchmarkSetup) -> Iterator[str]:
    times_ms: dict[str, list[float]] = defaultdict(list)
    ambients_c = np.linspace(*setting.bundle.event.ranges.ambient_c, setting.count or _USUAL_RACES)
    for ambient_c in ambients_c.tolist():
        race = Race(setting.bundle)
        race.tell(*grid_facts((), {}, ambient_c=ambient_c))
        while call := (advice := race.issue()).plan.call:
            for line in _lines(advice):
                began = time.perf_counter()
                try:
                    what_if_json(what_if(advice, line))
                except InputError:
                    continue
                times_ms[line.split()[0]].append(1e3 * (time.perf_counter() - began))
            left_kwh, battery_c = round(max(call.energy_kwh, 0), 2), round(call.battery_c, 1)
            race.tell(*row_facts({"lap": call.lap, "energy_kwh": left_kwh, "battery_c": battery_c}))
    times_ms["all"] = [each for found in times_ms.values() for each in found]
    for kind, found in times_ms.items():
        median_ms, p99_ms, most_ms = np.percentile(found, [50, 99, 100])
        yield (
            f"{kind}, {len(found)} times: {median_ms:.1f} ms at the median, "
            f"{p99_ms:.1f} ms at the 99th percentile, {most_ms:.1f} ms at most"
        )


def _lines(advice: Advice) -> list[str]:
    """One of each kind, with wishes that can be met and wishes that cannot."""
    later = advice.plan.laps[:6][-1]
    banks = [f"bank {later.energy_kwh + kwh:.2f} {later.lap}" for kwh in (0.5, 5)]
    usual = ["sc", "sc 5", "+1", "-1", "push 3", "push 8 1", "save 3", "rain", "hot 2"]
    return [*usual, *banks, f"attack {later.lap}", f"pit {later.lap}"]
