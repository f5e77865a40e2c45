"""Writing and changing event files, and catching those that make no sense."""

import json
import shutil

import msgspec
import numpy as np
import pytest

from liftcoast.event.editing import edited_event
from liftcoast.event.event import read_event
from liftcoast_training.cli import main
from liftcoast_training.event_checks import review_event
from liftcoast_training.race_pace import RacePace

BOOST = {"options": [{"kwh": 4.0, "stop_s": 30.0}]}


def coarse(line):
    """A quarter of the steps, for quick laps."""
    curvature = np.array(line.curvature_per_m)
    steps = curvature[: len(curvature) // 4 * 4].reshape(-1, 4).mean(axis=1)
    return msgspec.structs.replace(line, curvature_per_m=tuple(steps.tolist()))


def findings_of(bundle, changes):
    event = edited_event(bundle.event, changes)
    return review_event(event, RacePace(event, coarse(bundle.line))).findings


@pytest.mark.parametrize(
    "name", ["berlin-2024", "marrakesh-2020", "marrakesh-paper", "monaco-gen4"]
)
def test_the_shipped_events_make_sense(bundles, name):
    assert findings_of(bundles(name), {}) == ()


@pytest.mark.parametrize(
    ("changes", "said", "refused"),
    [
        ({"rules.laps": 22, "ranges.epl_kwh": [1.2, 2.5]}, "needs no saving", False),
        ({"rules.laps": 26}, "next to no saving", False),
        ({"rules.energy_kwh": 22, "ranges.epl_kwh": [0.4, 1.2]}, "very heavy saving", False),
        ({"rules.energy_kwh": 10, "ranges.epl_kwh": [0.2, 0.5]}, "absurd saving", True),
        ({"rules.energy_kwh": 2}, "too little to get round", True),
        ({"rules.min_lap_kwh": 1.7}, "charged at least 1.7 kWh", True),
        ({"rules.attack.first_lap": 32}, "they need 35 laps, and it has 34", True),
        ({"rules.attack.first_lap": 31, "rules.attack.barred_laps": [33]}, "need 35 laps", True),
        ({"car.attack_power_kw": 200}, "gains nothing", False),
        ({"rules.pit_boost": BOOST | {"window": [0.99, 1.0]}}, "closed by the end", True),
        ({"rules.pit_boost": BOOST | {"window": [0.5, 0.52]}}, "no lap ends inside", False),
        ({"rules.pit_boost": BOOST, "rules.laps": 9}, "more than that until the last lap", True),
        ({"rules.energy_kwh": 38.5}, "does not cover the 1.13 kWh", True),
        ({"rules.energy_kwh": 43}, "little room to save", False),
        ({"car.grip": 1.0}, "typical lap is given as 1:20.0", False),
        ({"rules.clock": {"duration_s": 3000}}, "the clock gives 39", False),
        ({"rules.clock": {"duration_s": 9000}}, "more than 80 laps", True),
        ({"rules.time_cap_s": 1800}, "time cap of 30 minutes", False),
        ({"rules.battery_limit_c": 30}, "overheats whatever is done", True),
        ({"rules.battery_limit_c": 90}, "below its limit of 90", False),
        ({"rules.neutralisation.lap_s": 60}, "quicker than a racing lap", False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_event_that_makes_no_sense_is_refused_or_warned_of(paper, changes, said, refused):
    assert [f.refused for f in findings_of(paper, changes) if said in f.text] == [refused]


def test_attacks_that_end_on_the_last_lap_fit(paper):
    assert findings_of(paper, {"rules.attack.first_lap": 31}) == ()


@pytest.fixture
def line_file(paper, write):
    return write(msgspec.json.encode(coarse(paper.line)), "circuit.racing_line.json")


def test_an_edit_keeps_the_comments_and_works_the_figures_out_again(line_file, tmp_path, capsys):
    path = tmp_path / "events/race.toml"
    assert main(["new", str(path), "--template=gen2", f"--outline={line_file}"]) == 0
    path.write_text(path.read_text("utf-8") + "# ask about the kerbs\n", "utf-8")
    before = read_event(path)
    changes = ["rules.clock.duration_s=1800", "rules.energy_kwh=30", "car.race_power_kw=220"]
    assert main(["edit", str(path), "--json", *(f"--set={change}" for change in changes)]) == 0
    after, text = read_event(path), path.read_text("utf-8")
    rules = after.rules
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["findings"] == []
    assert (
        (rules.laps - 2) * rules.typical_lap_s < 1800 - 5.5 < (rules.laps - 1) * rules.typical_lap_s
    )
    assert after.ranges.epl_kwh[0] == pytest.approx(0.6 * 29.8 / rules.laps, abs=0.01)
    assert rules.typical_lap_s > before.rules.typical_lap_s
    assert "# ask about the kerbs" in text and "energy_kwh = 30.0  # the allowance" in text
    assert before.source_of("car.race_power_kw").basis == "published"
    assert after.source_of("car.race_power_kw").basis == "unverified"

    copy = tmp_path / "elsewhere/copy.toml"
    boost = f"--set=rules.pit_boost={json.dumps(BOOST)}"
    assert main(["edit", str(path), f"--out={copy}", "--set=rules.clock=null", boost]) == 0
    copied = read_event(copy)
    assert (copied.rules.clock, copied.rules.laps) == (None, rules.laps)
    assert copied.rules.pit_boost.options[0].kwh == 4 and path.read_text("utf-8") == text
    assert (copy.parent / copied.circuit.file).name == "copy.racing_line.json"


def test_a_refused_event_is_written_for_mending_but_never_trained(line_file, tmp_path, capsys):
    path, out = tmp_path / "race.toml", tmp_path / "race"
    assert main(["new", str(path), "--template=gen3", f"--outline={line_file}", "--laps=5"]) == 2
    assert "needs no saving" in capsys.readouterr().err and read_event(path).rules.laps == 5
    for table in ([], ["--table=laps.csv"]):
        assert main(["all", str(path), f"--out={out}", *table]) == 2
        assert "attacks do not fit" in capsys.readouterr().err
    assert not list(tmp_path.glob("race.work"))


@pytest.mark.parametrize("change", ["car.wings=2", "wings.size=2", "rules.laps=0", "title.x=1"])
def test_a_bad_figure_leaves_no_file(line_file, tmp_path, change, capsys):
    path = tmp_path / "race.toml"
    arguments = ["new", str(path), "--template=gen3", f"--outline={line_file}", f"--set={change}"]
    assert main(arguments) == 2 and not list(tmp_path.glob("race*"))
    assert change.partition("=")[0].rpartition(".")[2] in capsys.readouterr().err


def test_neither_a_shipped_event_nor_a_bundles_copy_is_changed(paper, tmp_path, capsys):
    copy = shutil.copytree(paper.folder, tmp_path / "bundle") / "event.toml"
    assert main(["edit", "marrakesh-paper", "--laps=30"]) == 2
    assert main(["edit", str(copy), "--laps=30"]) == 2
    assert "bundle's own copy" in capsys.readouterr().err and read_event(copy) == paper.event
