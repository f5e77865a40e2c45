"""A bundle gives calls as soon as it has its surrogates, and the same ones as with its actor."""

import json
import shutil

import pytest

from liftcoast import api
from liftcoast.analysis.risk import FIXED_SHEET
from liftcoast.bundle.manifest import ACTOR_FILE, FIELD_ACTOR_FILE, MANIFEST_FILE


@pytest.fixture
def actorless(bundles, tmp_path):
    def copy(name):
        folder = shutil.copytree(bundles(name).folder, tmp_path / name)
        manifest = json.loads((folder / MANIFEST_FILE).read_bytes()) | {"regret": None}
        for file in (ACTOR_FILE, FIELD_ACTOR_FILE):
            manifest["checksums"].pop(file, None)
            (folder / file).unlink(missing_ok=True)
        (folder / MANIFEST_FILE).write_text(json.dumps(manifest))
        return folder

    return copy


@pytest.mark.parametrize("name", ["marrakesh-paper", "monaco-gen4"])
@pytest.mark.parametrize("ambient_c", [20, 38])
def test_plans_are_the_same(actorless, command, name, ambient_c):
    (bare,), (whole,) = (
        command.json("plan", "--event", event, "--ambient", ambient_c, "--explain")
        for event in (actorless(name), name)
    )
    assert bare["laps"] == whole["laps"]
    assert bare["explanation"] == whole["explanation"] | {"actor_call": None}


def test_only_asking_for_the_actor_is_refused(actorless, command, root, tmp_path):
    event, log = ("--event", actorless("marrakesh-2020")), root / "docs/examples/lap_log.csv"
    assert "has no actor yet" in command.refusal("plan", *event, "--actor-only")
    assert "actor's own" not in command.text("plan", *event)
    risk = command.text("compare", *event, "--ambient", 25, "--risk", 50, "--live-risk", 1)
    assert FIXED_SHEET in risk and "Live planner" in risk and "Actor" not in risk
    calls = [
        [lap["call"] for lap in command.json("replay", log, *named)]
        for named in (event, ("--event", "marrakesh-2020"))
    ]
    assert calls[0] == calls[1]
    command.text("debrief", log, *event, "--export", tmp_path / "debrief.pdf")
    assert (tmp_path / "debrief.pdf").read_bytes().startswith(b"%PDF")


def test_options_are_ranked_and_the_race_outlives_the_bundle(actorless, tmp_path):
    folder, path = actorless("marrakesh-2020"), tmp_path / "race.sqlite"
    with api.Race(folder, cars=["2"], path=path) as race:
        for lap in (1, 2):
            for car in range(5):
                race.tell({"kind": "crossing", "car": str(car), "lap": lap, "at_s": 83 * lap + car})
        said = race.call()
    assert all(1 <= option["position"] <= 5 for option in said["options"])
    shutil.rmtree(folder)
    with api.Race(folder, path=path) as reopened:
        assert reopened.call()["call"] == said["call"]
