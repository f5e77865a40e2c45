"""A stored race: it reopens as it was, has one writer, and survives faults of the disk."""

import multiprocessing
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from liftcoast import api
from liftcoast.errors import InputError
from liftcoast.facts.timing import Crossing
from liftcoast.pitwall import log_tables
from liftcoast.pitwall.log import RaceLog, earlier_copy

FORKS = sys.platform == "linux"


@pytest.fixture
def context(root, monkeypatch):
    monkeypatch.syspath_prepend(root)  # a process that is not forked imports this file
    return multiprocessing.get_context("fork" if FORKS else "spawn")


def reading(lap, **fields):
    energy_kwh = round(52 - 1.51 * lap, 2)
    return {
        "kind": "reading",
        "lap": lap,
        "energy_kwh": energy_kwh,
        "leader_clock": 83.0 * lap,
    } | fields


@pytest.fixture
def path(tmp_path):
    return tmp_path / "race.sqlite"


@pytest.fixture
def race(bundles, path):
    with api.Race(bundles("marrakesh-2020"), path=path) as race:
        for lap in range(1, 18):
            race.tell(reading(lap))
            race.call(options=False)
        yield race


@pytest.fixture
def old_log(root, tmp_path):
    """A copy of a log that 0.2.0 wrote, after lap 22."""
    original = root / "tests/released/0.2.0/marrakesh-2020.sqlite"
    return shutil.copyfile(original, tmp_path / "old.sqlite")


def unsaved(race):
    return any(warning.startswith("UNSAVED") for warning in race.call()["warnings"])


def test_a_closed_race_reopens_to_the_same_call_and_leaves_one_file(race, path):
    before = race.call()
    race.close()
    assert list(path.parent.iterdir()) == [path]
    with pytest.raises(InputError, match="was closed"):
        race.tell(reading(18))
    assert api.Race(path=path).call() == before == race.call()


def test_a_race_that_is_dropped_reopens_with_its_cars_and_its_grid(paper, path):
    race = api.Race(paper, ["8", "007"], ambient_c=33, changes={"reserve_kwh": 1}, path=path)
    race.tell(reading(1, car="007"))
    before = race.call("8"), race.call("007")
    del race
    with pytest.raises(InputError, match="car 8 and 007, and not of 8 and 7"):
        api.Race(cars=["8", "7"], path=path)
    with pytest.raises(InputError, match="not on berlin-2024"):
        api.Race("berlin-2024", path=path)
    race = api.Race("marrakesh-paper", ["007", "8"], path=path)
    assert not race.watching and (race.call("8"), race.call("007")) == before


@pytest.mark.parametrize("name", ["a b/100% #1 &é' ไทย.sqlite", "race.db", "race"])
def test_a_log_may_have_any_name(paper, tmp_path, name):
    with api.Race(paper, path=str(tmp_path / name)) as race:
        race.tell(reading(1))
        before = race.call()
    assert api.Race(path=tmp_path / name).call() == before == api.replay(tmp_path / name)[-1]


@pytest.mark.parametrize("name", ["folder", "file/race.sqlite", "x" * 300, "a\0b"])
def test_a_path_that_can_never_hold_a_log_is_refused(paper, tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(InputError):
        api.Race(paper, path=tmp_path / name)


def test_the_second_to_open_a_race_watches_and_later_takes_over(race, path):
    second = api.Race(path=path)
    for change in (second.undo, lambda: second.tell(reading(18, energy_kwh=20))):
        with pytest.raises(InputError, match="can only watch"):
            change()
    race.tell(reading(18))
    race.tell(reading(19))
    race.undo()
    assert second.watching and second.call() == race.call()
    race.tell(reading(19))
    race.close()
    second.tell(reading(20))
    assert not second.watching
    assert [call["lap"] for call in api.replay(path)] == list(range(1, 21))


def test_another_program_can_only_watch(race, path):
    path.read_bytes()  # on POSIX, this drops any lock that the process has on the log itself
    code = "import sys; from liftcoast import api; race = api.Race(path=sys.argv[1]); "
    code += "print(race.watching, race.call()['lap'])"
    assert subprocess.check_output([sys.executable, "-c", code, path]).split() == [b"True", b"17"]


def watch_for_a_chance(path, ready, told, took_over):
    ready.wait()
    log = RaceLog.open(path)
    while not (log.writing or told.is_set()):
        log.try_to_write()
    took_over.value = log.writing


def test_a_watcher_cannot_slip_in_between_two_writes(paper, path, context):
    ready, told = context.Event(), context.Event()
    took_over = context.RawValue("i", -1)
    watcher = context.Process(
        target=watch_for_a_chance, args=(path, ready, told, took_over), daemon=True
    )
    watcher.start()
    with api.Race(paper, path=path) as race:
        ready.set()
        for lap in range(1, 200):
            race.tell({"kind": "crossing", "car": "94", "lap": lap, "at_s": 83 * lap})
        told.set()
        watcher.join()
        assert not (took_over.value or unsaved(race))


def test_a_watcher_opens_and_follows_a_log_that_is_written_without_pause(race, path, monkeypatch):
    add_entries, followed = log_tables.add_entries, threading.Event()

    def on_a_slow_disk(database, *entries):
        database.execute("COMMIT")
        database.execute("BEGIN EXCLUSIVE")
        add_entries(database, *entries)
        time.sleep(0.05)

    def write():
        for lap in range(1, 200):
            if not followed.is_set():
                race._race.log.append((Crossing(car="94", lap=lap, at_s=83.0 * lap),))

    monkeypatch.setattr(log_tables, "add_entries", on_a_slow_disk)
    writer = threading.Thread(target=write)
    writer.start()
    try:
        time.sleep(0.02)
        with closing(RaceLog.open(path)) as watcher:
            assert watcher.read_on()
            time.sleep(0.1)
            assert watcher.read_on() and writer.is_alive()
    finally:
        followed.set()
        writer.join()
    assert not unsaved(race)


def test_the_writer_is_not_held_up_while_a_watcher_checks_the_log(race, path, monkeypatch):
    monkeypatch.setattr(log_tables, "require_sound", lambda _: race.tell(reading(18)))
    with closing(RaceLog.open(path)) as watcher:
        assert race._race.log.problem is None
        assert watcher.read_on() == race._race.entries


def test_a_race_keeps_its_bundle_when_the_folder_is_retrained_or_gone(bundles, tmp_path, path):
    folder = shutil.copytree(bundles("marrakesh-2020").folder, tmp_path / "my-race")
    with api.Race(folder, path=path) as race:
        race.tell(reading(1))
        before = race.call()
    shutil.copytree(bundles("berlin-2024").folder, folder, dirs_exist_ok=True)
    for _ in ("retrained", "gone"):
        assert api.Race(folder, path=path).call() == api.Race(path=path).call() == before
        assert api.replay(path) == api.replay(path, str(folder)) == [before]
        shutil.rmtree(folder, ignore_errors=True)


def test_issued_calls_stay_when_an_old_lap_is_edited(bundles, path):
    """Had the edit been there from the start, no attack would have been called."""
    edit = reading(1, energy_kwh=50.9, changes={"no_attack_on": list(range(1, 20))})
    race, issued = api.Race(bundles("marrakesh-2020"), path=path), []
    for lap in range(1, 13):
        race.tell(reading(lap))
        issued.append(race.call())
    called_on = [call["lap"] + 1 for call in issued if call["call"]["attack"]]
    race.tell(edit)
    race.tell(reading(13))
    issued.append(race.call())
    assert called_on and [attack["lap"] for attack in issued[-1]["attacks"]] == called_on
    assert api.replay(path) == issued


@pytest.mark.parametrize("stage", ["racing", "starting", "migrating"])
def test_on_a_full_disk_calls_go_on_and_are_saved_later(bundles, path, old_log, stage, disk_full):
    bundle = bundles("marrakesh-2020")
    if stage == "racing":
        api.Race(bundle, path=path).tell(reading(1))
    path = old_log if stage == "migrating" else path
    before = path.read_bytes() if path.exists() else None
    with disk_full():
        race = api.Race(bundle, ambient_c=31, path=path)
        race.tell(reading(23))
        assert race.call()["lap"] == 23 and unsaved(race)
    assert (path.read_bytes() if path.exists() else None) == before
    assert not unsaved(race)
    assert api.Race(path=path).call() == race.call()


def test_closing_with_unsaved_facts_is_not_silent(paper, path, disk_full):
    race = api.Race(paper, path=path)
    with disk_full(), pytest.warns(RuntimeWarning, match="unsaved"):
        race.tell(reading(18))
        race.close()


def test_a_log_that_is_removed_during_the_race_is_written_again(race, path):
    with suppress(PermissionError):  # Windows does not let it happen
        path.unlink()
    race.tell(reading(18))
    assert api.Race(path=path).call() == race.call()


def test_ctrl_c_at_the_end_of_a_write_does_not_stop_later_ones(race, path, monkeypatch):
    def write_and_interrupt(log, write=RaceLog._write):
        write(log)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RaceLog, "_write", write_and_interrupt)
        race.tell(reading(18))
    race.tell(reading(19))
    assert not unsaved(race) and api.Race(path=path).call() == race.call()


def race_as_a_plain_user(path, said):
    if os.name == "posix" and os.geteuid() == 0:  # root may write anything
        os.setuid(65534)
    race = api.Race(path=path)
    race.tell(reading(23))
    said.put((race.call()["lap"], unsaved(race)))


@pytest.mark.wine_fault("it lets root write to a file that is marked read-only")
@pytest.mark.parametrize(
    ("file_mode", "folder_mode"),
    [(0o444, 0o777), (0o666, 0o555) if os.name == "posix" else (0o444, 0o555)],
)
def test_a_read_only_log_gives_calls_that_are_marked_unsaved(
    race, path, file_mode, folder_mode, context
):
    """Windows writes in a folder that is marked read-only, so there the file is marked too."""
    race.call()
    race.close()
    said = context.SimpleQueue()
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are closed to other users
        copy = shutil.copyfile(path, Path(folder, path.name))
        copy.chmod(file_mode)
        copy.parent.chmod(folder_mode)
        process = context.Process(target=race_as_a_plain_user, args=(copy, said))
        process.start()
        process.join()
        assert process.exitcode == 0 and said.get() == (23, True)
        assert copy.read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:5000],
        lambda data: b"x" * 900,
        lambda data: data.replace(b"26.33", b"28.33"),
        lambda data: b"",
        lambda data: data.replace(b"battery_limit_c", b"battery_limit_f"),
    ],
)
def test_a_damaged_log_is_reported_and_left_alone(race, path, damage):
    race.close()
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(InputError, match=path.name):
        api.Race(path=path)
    assert path.read_bytes() == damaged


def test_a_newer_log_asks_for_an_upgrade(race, path):
    race.close()
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    before = path.read_bytes()
    with pytest.raises(InputError, match="upgrade"):
        api.Race(path=path)
    assert path.read_bytes() == before


def record_until_killed(path, confirmed):
    log = RaceLog.open(path)
    while log.writing and not log.problem:
        log.append((Crossing(car="94", lap=1, at_s=confirmed.value + 1),))
        confirmed.value += not log.problem


def test_a_hundred_kills_lose_nothing_that_was_confirmed_even_in_a_migration(old_log, context):
    """Every other kill falls in a migration, once it has begun to write."""
    rng, original = random.Random(0), old_log.read_bytes()
    confirmed, lock = context.RawValue("i"), old_log.with_name("old.sqlite.lock")
    with closing(RaceLog.open(old_log, write=False)) as log:
        old_entries, outcomes = log.read_on(), set()
    for kill in range(100 if FORKS else 12):  # a process takes a second to start afresh
        if kill % 2 == 0:
            for file in old_log.parent.glob("old.*"):
                file.unlink()
            old_log.write_bytes(original)
            confirmed.value = 0
        started = confirmed.value
        process = context.Process(target=record_until_killed, args=(old_log, confirmed))
        process.start()
        while process.is_alive() and not (confirmed.value > started if kill % 2 else lock.exists()):
            time.sleep(0.0002)
        time.sleep(rng.uniform(0, 0.1) ** 2)
        process.kill()
        process.join()
        assert process.exitcode < 0

        with closing(RaceLog.open(old_log, write=False)) as log:
            entries = log.read_on()
        assert entries[: len(old_entries)] == old_entries
        saved = {fact.at_s for (fact,) in entries[len(old_entries) :]}
        assert saved >= set(range(1, confirmed.value + 1))
        outcomes.add(migrated := old_log.read_bytes() != original)
        assert (earlier_copy(old_log) if migrated else old_log).read_bytes() == original
    assert outcomes == {False, True}
