"""The whole program is killed at random moments. The benchmarks do so a hundred times."""

import random
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from liftcoast.pitwall.data_folder import DataFolder
from liftcoast.pitwall.log import RaceLog, earlier_copy
from liftcoast.pitwall.race import Race

OLD_LOG = Path(__file__).parent.parent / "released/0.2.0/monaco-gen4.sqlite"


def run_until_killed(after_lines, wait_s, *options):
    """The readings that the window had shown as saved, by lap."""
    command = [sys.executable, Path(__file__).with_name("typist.py"), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as window:
        lines = [window.stdout.readline() for _ in range(after_lines)]
        time.sleep(wait_s)
        window.kill()
        lines += window.stdout
    assert all(lines), "the window ended by itself"
    saved = [line.split() for line in lines if line.startswith("saved") and line.endswith("\n")]
    return {int(lap): float(kwh) for _, lap, kwh in saved if kwh != "None"}


def stored_readings(path):
    with closing(RaceLog.open(path, write=False)) as log:
        return {now.lap: now.report.energy_kwh for now in Race(log.bundle, log=log).history()}


def kill_while_typing(kills, seed=0):
    """It returns how many confirmed laps were checked."""
    rng, confirmed, checked = random.Random(seed), {}, 0
    for _ in range(kills):
        if len(confirmed) > 25:
            confirmed = {}
        options = [] if confirmed else ["--event", "marrakesh-paper"]
        new = run_until_killed(rng.randint(1, 5), rng.uniform(0, 0.15), *options)
        checked += len(new.keys() - confirmed.keys())
        confirmed |= new
        assert confirmed.items() <= stored_readings(DataFolder().last_race()).items()
    return checked


def kill_while_migrating(kills, folder, seed=0):
    """It returns how many kills came before the new format was whole."""
    rng, raced, early = random.Random(seed), stored_readings(OLD_LOG), 0
    for kill in range(kills):
        path = Path(shutil.copy(OLD_LOG, folder / f"{kill}.sqlite"))
        confirmed = run_until_killed(1, 0.2 * rng.random() ** 4, "--race", path)
        assert (raced | confirmed).items() <= stored_readings(path).items()
        unchanged = path.read_bytes() == OLD_LOG.read_bytes()
        assert unchanged or stored_readings(earlier_copy(path)) == raced
        early += unchanged
    return early


def test_kills_while_typing_lose_no_confirmed_lap():
    assert kill_while_typing(3) > 0


def test_a_kill_during_a_migration_loses_no_lap(tmp_path):
    kill_while_migrating(2, tmp_path, seed=1)
