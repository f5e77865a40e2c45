"""A stored race: it reopens as it was, has one writer, and survives faults of the disk."""

import sqlite3
from contextlib import closing

import pytest

from liftcoast import api
from liftcoast.errors import InputError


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


def test_a_closed_race_reopens_to_the_same_call(race, path):
    before = race.call()
    race.close()
    assert api.Race(path=path).call() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:5000],
        lambda data: b"x" * 900,
        lambda data: data.replace(b"26.33", b"28.33"),
        lambda data: b"",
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
    with pytest.raises(InputError, match="upgrade"):
        api.Race(path=path)
