import multiprocessing
import random
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from liftcoast.errors import InputError
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.lap_csv import write_lap_log
from liftcoast.pitwall.log import RaceLog
from liftcoast.pitwall.shelf import Shelf


@pytest.fixture
def desk(bundles):
    desk = Shelf().new_race(bundles("marrakesh-2020"), [Entry(lap=0)])
    for lap in range(1, 18):
        assert not desk.enter(
            lap, {"energy_kwh": round(52 - 1.51 * lap, 2), "leader_clock": 83.0 * lap}
        )
    return desk


def calls(desk):
    return [advice.to_json() for advice in desk.history]


def test_the_race_reopens_where_it_was_even_if_the_preferences_are_cut_short(desk, home):
    (home / "preferences.json").write_text((home / "preferences.json").read_text()[:15])
    shelf = Shelf()
    assert calls(shelf.open_race(shelf.last_race())) == calls(desk)


def test_an_export_replays_to_the_same_calls_overrides_included(desk, tmp_path, command):
    desk.change({"rules.energy_kwh": 51.0, "tow_pct": 2.0, "q_positions": [0, 1.5, 3]})
    desk.show_flag("sc")
    desk.amend(neutral_expected=400.0, official_laps=33, attacks_left=1)
    desk.enter(18, {"energy_pct": 49.3, "battery_c": 44.0})
    desk.enter(4, {"attack": False, "traffic": True})
    write_lap_log(
        tmp_path / "log.csv",
        [advice.situation.entry for advice in desk.history],
        desk.bundle.address,
    )
    assert (
        command.json("replay", tmp_path / "log.csv")
        == calls(desk)[1:]
        == command.json("replay", desk.log.path)
    )


def test_a_safety_car_that_ends_in_a_red_flag_is_still_deducted(desk):
    desk._clock = lambda: 1e9
    desk.show_flag("sc")
    desk._clock = lambda: 1e9 + 150
    desk.show_flag("red")
    desk.show_flag("green")
    assert not desk.enter(18, {"energy_kwh": 25.6, "lap_time": 900.0})
    assert (desk.latest.flag, desk.history[-1].situation.deducted_kwh) == ("red", 2)


def test_undo_takes_back_one_thing_at_a_time(desk):
    before = calls(desk)
    desk.enter(18, {"energy_kwh": 24.8})
    desk.enter(17, {"energy_kwh": 26.2})
    desk.undo()
    assert calls(desk)[:-1] == before
    desk.undo()
    assert calls(desk) == before


def test_a_refused_or_questioned_entry_is_not_saved(desk):
    saved = desk.log.revisions()
    assert "Did you mean 48 %" in desk.enter(18, {"energy_kwh": 48.0})[0]
    with pytest.raises(InputError, match="retrain"):
        desk.change({"rules.race_power_kw": 220})
    assert desk.log.revisions() == saved


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
def test_a_full_disk_is_reported_and_destroys_nothing(desk):
    import resource

    before, limits = calls(desk), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (600, limits[1]))
    try:
        with pytest.raises(InputError, match="could not be written"):
            desk.enter(18, {"energy_kwh": 24.8})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert calls(desk) == calls(Shelf().open_race(desk.log.path)) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:5000],
        lambda data: b"x" * 900,
        lambda data: data.replace(b"26.33", b"28.33"),
        lambda data: b"",
    ],
)
def test_a_damaged_log_is_reported_and_left_alone(desk, damage):
    path = desk.log.path
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(InputError, match=path.name):
        RaceLog(path)
    assert path.read_bytes() == damaged


def test_a_newer_log_asks_for_an_upgrade(desk):
    with closing(sqlite3.connect(desk.log.path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="upgrade"):
        RaceLog(desk.log.path)


def record_until_killed(path, confirmed):
    log = RaceLog(path)
    while True:
        log.record(Entry(lap=1, lap_time=confirmed.value + 1))
        confirmed.value += 1


@pytest.mark.skipif(sys.platform != "linux", reason="it forks, to be quick")
def test_a_hundred_kills_lose_no_confirmed_entry(tmp_path):
    context, rng = multiprocessing.get_context("fork"), random.Random(0)
    log = RaceLog.create(tmp_path / "race.sqlite", "event", "bundle", Entry(lap=0))
    confirmed = context.RawValue("i", 0)
    for _ in range(100):
        process = context.Process(target=record_until_killed, args=(log.path, confirmed))
        started = confirmed.value
        process.start()
        while confirmed.value == started and process.is_alive():
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
        process.join()
        assert {entry.lap_time for entry in RaceLog(log.path).revisions()} >= set(
            range(1, confirmed.value + 1)
        )
    assert confirmed.value >= 100
