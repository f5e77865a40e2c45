"""Long logs, timed. Run with `pytest tests/benchmarks/test_race_log.py -s` on a quiet machine.

These print figures; they assert only that the timed work was really done.
"""

import random
import subprocess
import sys
import time
import tracemalloc

import pytest

from liftcoast import api
from liftcoast.bundle.bundle import shipped_events
from liftcoast.facts.kinds import facts_from, grid_facts
from liftcoast.pitwall.log import RaceLog
from liftcoast.pitwall.opening import open_race, stored

FIRST_CALL = (
    "import sys; from liftcoast import api; print(api.Race(path=sys.argv[1]).call()['lap'])"
)


def whole_process(label, *arguments):
    times_s = []
    for _ in range(3):
        began = time.perf_counter()
        printed = subprocess.check_output([sys.executable, *map(str, arguments)], text=True)
        times_s.append(time.perf_counter() - began)
    print(f"\n{label}: {sorted(times_s)[1]:.2f} s", end="")
    return printed


def edited_laps(laps, edits, rng):
    """The lap of each of 340 rows."""
    rows = []
    for lap in range(1, laps + 1):
        rows.append(lap)
        while len(rows) < 340 * lap // laps and (edits == "as the race goes" or lap == laps):
            rows.append(lap if rng.random() < 0.5 and lap < laps else rng.randint(1, lap))
    return rows


@pytest.mark.parametrize("event", shipped_events())
@pytest.mark.parametrize("edits", ["as the race goes", "near the end"])
def test_a_lap_log_of_340_rows(bundles, write, event, edits):
    """Every edit changes both readings. During the race, half of them are of the latest lap."""
    rules, rng = bundles(event).event.rules, random.Random(0)
    lap_kwh = (rules.energy_kwh - 0.3) / rules.laps
    rows = [
        f"{lap},{rules.energy_kwh - lap_kwh * lap + rng.uniform(-0.04, 0.04):.2f},"
        f"{25 + 0.6 * lap + rng.uniform(-0.1, 0.1):.1f},{5 + rules.typical_lap_s * lap:.1f}\n"
        for lap in edited_laps(rules.laps - 2, edits, rng)
    ]
    log = write("lap,energy_kwh,battery_c,leader_clock\n" + "".join(rows))
    for options in ([], ["--json"]):
        label = " ".join(["replay", event, *options]) + f", edited {edits}"
        printed = whole_process(label, "-m", "liftcoast", "replay", log, "--event", event, *options)
        assert len(printed.splitlines()) >= 340


def long_race(bundle, clocks_a_lap=0):
    """79 of 80 laps of 24 cars, with our reading after each: 25 facts a lap, and the clock's."""
    lap_s, rng = bundle.event.rules.typical_lap_s, random.Random(0)
    crossed_s = {str(car): 0.4 * car for car in range(1, 25)}
    for lap in range(1, 80):
        for tick in range(clocks_a_lap):
            at_s = lap_s * (lap - tick / clocks_a_lap)
            yield {"kind": "clock", "remaining_s": 9000 - at_s, "at_s": at_s}
        for car in crossed_s:
            crossed_s[car] += lap_s + rng.uniform(-0.3, 0.3)
            yield {"kind": "crossing", "car": car, "lap": lap, "at_s": round(crossed_s[car], 3)}
        energy_kwh = round(long_allowance_kwh(bundle) * (1 - lap / 81), 2)
        yield {"kind": "reading", "lap": lap, "energy_kwh": energy_kwh, "battery_c": 25 + 0.3 * lap}


def long_allowance_kwh(bundle):
    return round(80 * bundle.event.rules.energy_kwh / bundle.event.rules.laps)


def told(bundle, facts, with_calls):
    """In memory, since a wait for the disk after each fact would hide all else."""
    changes = {"rules.laps": 80, "rules.energy_kwh": long_allowance_kwh(bundle)}
    changes |= {"rules.clock": None, "rules.time_cap_s": None}
    race = open_race(bundle, ["7"], grid=grid_facts(["7"], changes))
    for fact in facts:
        race.tell(*facts_from(fact))
        if with_calls and fact["kind"] == "reading":
            race.issue()
    return race


def saved(race, path):
    stored(race, RaceLog.create(path, race.bundle)).close()
    return path


@pytest.mark.parametrize("event", shipped_events())
@pytest.mark.parametrize("with_calls", [True, False])
def test_reopening_24_cars_and_80_laps(bundles, tmp_path, event, with_calls):
    log = saved(
        told(bundles(event), long_race(bundles(event)), with_calls), tmp_path / "race.sqlite"
    )
    label = f"{event} to its first call, {'with' if with_calls else 'without'} stored calls"
    assert whole_process(label, "-c", FIRST_CALL, log) == "79\n"


def test_ten_times_the_facts(bundles, tmp_path):
    bundle = bundles("berlin-2024")
    for clocks_a_lap in (0, 225):
        facts, began = list(long_race(bundle, clocks_a_lap)), time.process_time()
        told(bundle, facts, with_calls=False)
        telling_s = time.process_time() - began
        log = saved(told(bundle, facts, with_calls=True), tmp_path / f"{clocks_a_lap}.sqlite")
        began = time.process_time()
        assert api.Race(path=log).call()["lap"] == 79
        reopening_s = time.process_time() - began
        tracemalloc.start()
        api.Race(path=log).call()
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(
            f"\n{len(facts):,} facts: told one by one in {telling_s:.3f} s of processor time, "
            f"and reopened to a call in {reopening_s:.3f} s and {peak_mb:.1f} MB",
            end="",
        )
