"""From an outline to calls and to a whole bundle, by the clock and as a user runs it.

Run with `pytest tests/benchmarks/test_training.py -s` on a quiet machine. It takes minutes.
"""

import subprocess
import sys
import time

import numpy as np
import pytest

from liftcoast.bundle.bundle import Bundle
from liftcoast_training.envs.states import TEST_STATES_SEED
from liftcoast_training.lapsim.battery import temperature_rise_c
from liftcoast_training.lapsim.optimal_lap import LapSolver
from liftcoast_training.rl.evaluator import Evaluator

TRAIN = [sys.executable, "-m", "liftcoast_training.cli"]


def surrogate_errors(bundle, laps=100):
    """The rms errors on fresh laps, each solved from cold as none of the table's were."""
    event, rng = bundle.event, np.random.default_rng(314)
    ranges, solver, errors = event.ranges, LapSolver(event, bundle.line), []
    for _ in range(laps):
        asked = rng.uniform(*ranges.epl_kwh), int(rng.integers(1, 4)), rng.uniform(*ranges.q_mode)
        spans = (0, event.rules.energy_kwh), ranges.battery_c, ranges.ambient_c
        conditions = [rng.uniform(*span, 20) for span in spans]
        lap = solver.solve(*asked)
        true = lap.energy_kwh, lap.lap_time_s, temperature_rise_c(event, lap, *conditions)
        errors.append(
            np.subtract(bundle.surrogate(*asked, *conditions), np.broadcast_arrays(*true))
        )
    return np.sqrt(np.square(errors).mean(axis=(0, 2)))


def train_and_report(event, out, began_s):
    usable_s = None
    with subprocess.Popen(
        [*TRAIN, "all", event, "--out", out], stdout=subprocess.PIPE, text=True, errors="replace"
    ) as run:
        for line in run.stdout:
            if "is ready for calls" in line:
                plan = [sys.executable, "-m", "liftcoast", "plan", "--event", out]
                subprocess.run(plan, check=True, capture_output=True)
                usable_s = time.perf_counter() - began_s
    whole_s = time.perf_counter() - began_s
    assert run.returncode == 0 and usable_s
    bundle = Bundle(out)
    held_out, actor = bundle.manifest.accuracy, bundle.manifest.made["actor"]
    losses = Evaluator(bundle, 300, TEST_STATES_SEED).losses_of(bundle.actor)
    errors = "{:.5f} kWh, {:.4f} s, {:.4f} °C rms".format
    print(
        f"\n{bundle.event.label}: a plan after {usable_s:.0f} s, the actor after {whole_s:.0f} s",
        "held-out laps: " + errors(held_out.energy_kwh, held_out.lap_time_s, held_out.temp_rise_c),
        "fresh laps: " + errors(*surrogate_errors(bundle)),
        f"{actor['updates']:,} updates, and then {actor['stopped_because']}",
        f"the actor loses at most {losses.grid_worst_s:.3f} s from the grid; from fresh mid-race "
        f"states {losses.mid_race_median_s:.3f} s at the median and {losses.mid_race_p90_s:.3f} s "
        "at the 90th percentile",
        sep="\n  ",
    )


@pytest.mark.parametrize(
    ("outline", "template"),
    [("berlin_2018.csv", "gen2"), ("marrakesh.json", "gen3"), ("monaco.geojson", "gen4")],
)
def test_from_an_outline(reference_data, tmp_path, outline, template):
    event, began_s = tmp_path / "race.toml", time.perf_counter()
    options = ["--template", template, "--outline", reference_data / "outlines" / outline]
    subprocess.run([*TRAIN, "new", event, *options, "--title", outline], check=True)
    train_and_report(event, tmp_path / "race", began_s)


def test_where_heat_binds(tmp_path):
    train_and_report("marrakesh-paper", tmp_path / "race", time.perf_counter())
