"""What earlier releases wrote opens whole, and what their manual showed still runs.

Each folder holds files that one release wrote, with its own last call for each race.
"""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from liftcoast import api
from liftcoast.bundle.bundle import bundle_as_raced
from liftcoast.errors import InputError
from liftcoast.facts.decisions import ReferencePlan
from liftcoast.pitwall.log import earlier_copy
from liftcoast.pitwall.opening import open_race

HERE = Path(__file__).parent
RACES = pytest.mark.parametrize(
    "log", sorted(HERE.glob("*/*.sqlite")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
UNCHANGED = (
    *("lap", "laps_to_go", "laps_planned", "feasible"),
    *("energy_deducted_kwh", "pending_deduction_kwh", "added_time_s"),
)


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@RACES
def test_an_old_race_ends_on_the_call_that_it_had(log, tmp_path, command):
    then = json.loads(log.with_suffix(".json").read_text())["last_call"]
    copy = shutil.copyfile(log, tmp_path / log.name)
    calls = [command.json("replay", path)[-1] for path in (copy, log.with_suffix(".csv"))]
    assert copy.read_bytes() == log.read_bytes()  # replaying writes nothing
    for _ in ("migrated", "reopened"):
        with api.Race(log.stem, path=copy) as race:
            calls.append(race.call())
    calls.append(api.replay(copy)[-1])
    for now in calls:
        assert {key: now[key] for key in UNCHANGED} == {key: then[key] for key in UNCHANGED}
        assert now["call"] == pytest.approx(then["call"], abs=0.01)
        assert now.keys() >= then.keys() and now["learned"].keys() == then["learned"].keys()
    assert earlier_copy(copy).read_bytes() == log.read_bytes()


@RACES
def test_a_migrated_race_has_every_cell_that_its_release_exported(log, tmp_path, command):
    copy = shutil.copyfile(log, tmp_path / log.name)
    race = open_race(None, path=copy)
    assert race.bundle.identity == json.loads(log.with_suffix(".json").read_text())["bundle"]
    assert race.facts.get(ReferencePlan).scenario == {"name": "Hot", "ambient_c": 31.0}
    assert race.advice().situation.settings.reserve_kwh == 0.08 and race.log.notice is None
    race.close()

    def value(text):
        return json.loads(text) if text[:1] in tuple("{0123456789") else text

    command.text("replay", copy, "--export", tmp_path / "new.csv")
    for then, now in zip(
        rows_of(log.with_suffix(".csv")), rows_of(tmp_path / "new.csv"), strict=True
    ):
        del then["format"]
        assert {name: value(now[name]) for name in then} == {
            name: value(text) for name, text in then.items()
        }


def test_naming_the_wrong_event_cannot_put_another_bundle_into_an_old_log(tmp_path):
    copy = shutil.copyfile(HERE / "0.2.0/monaco-gen4.sqlite", tmp_path / "a.sqlite")
    with pytest.raises(InputError, match="not on berlin-2024"):
        api.Race("berlin-2024", path=copy)
    assert open_race(None, path=copy).bundle.identity == "monaco-gen4 bb18df97"


def test_an_old_log_whose_own_bundle_has_moved_asks_for_it(tmp_path, bundles):
    copy = shutil.copyfile(HERE / "0.2.0/marrakesh-2020.sqlite", tmp_path / "a.sqlite")
    with closing(sqlite3.connect(copy)) as database, database:
        database.execute("UPDATE notes SET value = ? WHERE name = 'event'", [str(tmp_path / "was")])
    before = copy.read_bytes()
    with pytest.raises(InputError, match="put it back"):
        api.Race(path=copy)
    assert copy.read_bytes() == before
    moved = shutil.copytree(bundles("marrakesh-2020").folder, tmp_path / "moved")
    api.Race(moved, path=copy).close()
    shutil.rmtree(moved)
    assert api.Race(path=copy).call()["lap"] == 22


def test_undo_goes_on_where_the_old_release_left_off(tmp_path):
    race = api.Race(path=shutil.copyfile(HERE / "0.2.0/monaco-gen4.sqlite", tmp_path / "a.sqlite"))
    race.undo()
    assert (race.call()["lap"], race.call()["flag"]) == (21, "sc")
    race.undo()
    assert (race.call()["lap"], race.call()["flag"]) == (21, "green")


@pytest.mark.parametrize(
    "identity",
    [
        "berlin-2024 26f46a9c",
        "marrakesh-2020 387613af",
        "marrakesh-paper 0772dda4",
        "monaco-gen4 bb18df97",
    ],
)
def test_every_bundle_that_was_released_can_still_be_found(identity):
    """Before retraining a shipped event, copy its folder to models/earlier/RELEASE."""
    event = identity.split()[0]
    for named in (identity, None):
        assert bundle_as_raced(event, named).identity == identity
    assert api.plan(bundle_as_raced(event, identity)).feasible


@pytest.mark.parametrize("path", sorted(HERE.glob("*/scenarios.json")), ids=lambda p: p.parent.name)
def test_an_old_scenario_set_is_planned(path, command):
    *sweep, safety_car = command.json("compare", "--scenarios", path)
    assert [plan["ambient_c"] for plan in sweep] == [20, 30]
    laps = {lap["lap"]: lap for lap in safety_car["laps"]}
    assert (laps[5]["power_mode"], laps[12]["flag"]) == (2, "sc")
