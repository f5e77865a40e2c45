"""Races are simulated with one trouble each. The simulation's own clock says what that cost."""

import json
import shutil
from functools import partial
from itertools import product

import openpyxl
import pypdf
import pytest

from liftcoast import api
from liftcoast.errors import InputError
from liftcoast.facts.kinds import facts_from, grid_facts
from liftcoast.pitwall.opening import open_race
from liftcoast.planning.rounding import lap_action
from liftcoast.simulation.car import CarModel, CarOffsets
from liftcoast.simulation.lap import Action, RaceState, step

NO_MARGINS = {"reserve_kwh": 0, "margin_c": 0}


@pytest.fixture
def raced(bundles, tmp_path):
    """Drives a true car to the pit wall's calls. Returns the log and the race time."""

    def race(event, changes=NO_MARGINS, car=None, ambient_c=20, over_kwh=lambda lap: 0, **more):
        bundle, path = bundles(event), tmp_path / f"{len(list(tmp_path.iterdir()))}.sqlite"
        grid = grid_facts((), changes, ambient_c=ambient_c, battery_c=20)
        wall = open_race(bundle, (), path, grid)
        rules, safety_car = wall.rules, more.get("safety_car", ())
        true_car = CarModel(bundle, rules, car)
        state = RaceState(80, rules.energy_kwh, 20, ambient_c, rules.attack.count, boost_due=1)
        while (call := wall.issue().call) and call.lap <= more.get("until", 80):
            lap, neutral, action = call.lap, call.lap in safety_car, lap_action(rules, call)
            action = action._replace(epl_kwh=call.epl_kwh + over_kwh(lap))
            if neutral:
                action = Action(1.5, 0, 0, 0, action.boost_kwh, action.pit_loss_s)
            after = RaceState(*map(float, step(true_car, rules, state, action, float(neutral))))
            after = after._replace(
                race_time_s=after.race_time_s + more.get("held_s", {}).get(lap, 0)
            )
            row = {
                "energy_kwh": max(after.energy_kwh, 0),
                "battery_c": after.battery_c,
                "lap_time": after.race_time_s - state.race_time_s,
                "leader_clock": lap * more["leader_s"] if "leader_s" in more else None,
                "flag": "sc" if neutral else "green",
                "attack": bool(action.attack),
                "attack_s": call.attack_s if action.attack else None,
                "boost_kwh": action.boost_kwh,
                "target_kwh": call.epl_kwh,
            }
            if neutral and lap == safety_car[-1]:
                row["neutral_time"] = len(safety_car) * rules.neutralisation.lap_s
                row["official_laps"] = more.get("official_laps", rules.laps)
            wall.tell(*facts_from({"kind": "reading", "lap": lap, **row}))
            state = after
        wall.close()
        return path, state.race_time_s

    return race


def best_s(event, changes=None, ambient_c=20, **state):
    changes = NO_MARGINS | (changes or {})
    return api.plan(event, changes, ambient_c=ambient_c, battery_c=20, **state).race_time_s


def check(log, hindsight_s, race_s, cause=None, least_s=0.3, within_s=0.06):
    """The whole gap, as the simulation knows it, is put down to this cause and to no other."""
    found = api.debrief(log)
    assert found["race_time_s"] == pytest.approx(race_s, abs=1e-3 if found["finished"] else 0.06)
    assert found["hindsight_time_s"] == pytest.approx(hindsight_s, abs=within_s)
    assert sum(found["parts_s"].values()) == pytest.approx(found["gap_s"], abs=1e-3)
    expected = dict.fromkeys(found["parts_s"], 0) | ({cause: race_s - hindsight_s} if cause else {})
    assert found["parts_s"] == pytest.approx(expected, abs=within_s)
    assert not cause or race_s - hindsight_s > least_s
    return found


@pytest.mark.parametrize("event", ["berlin-2024", "monaco-gen4"])
def test_a_race_without_trouble_loses_nothing(raced, event):
    log, race_s = raced(event)
    assert check(log, best_s(event), race_s)["finished"]


def test_a_large_reserve_is_put_down_to_the_margins(raced):
    log, race_s = raced("berlin-2024", {"reserve_kwh": 0.5})
    check(log, best_s("berlin-2024"), race_s, "margins")


def test_an_uneven_driver_is_blamed_and_the_calls_stand_beside_the_laps(raced):
    log, race_s = raced("berlin-2024", over_kwh=lambda lap: 0.12 * (-1) ** lap * (4 < lap < 25))
    found = check(log, best_s("berlin-2024"), race_s, "driver")
    assert [round(lap["over_kwh"], 2) for lap in found["laps"][3:6]] == [0, -0.12, 0.12]
    assert all(lap["unmeasured"] == {} for lap in found["laps"])


def test_a_wrong_idea_of_the_car_is_put_down_to_the_model(raced):
    """Where heat binds, the live call keeps some Q mode in hand even with no margin set."""
    true = {"heat_scale": 1.03, "pace_s": 0.4}
    race = partial(raced, "marrakesh-paper", car=CarOffsets(**true), ambient_c=28)
    _, knowing_s = race(NO_MARGINS | true | {"frozen": True})
    log, race_s = race(NO_MARGINS | {"heat_scale": 1.15, "frozen": True})
    found, hindsight_s = api.debrief(log), best_s("marrakesh-paper", true, 28)
    lost_s = {"margins": knowing_s - hindsight_s, "model": race_s - knowing_s}
    assert lost_s["model"] > 0.5
    assert found["parts_s"] == pytest.approx(dict.fromkeys(found["parts_s"], 0) | lost_s, abs=0.15)
    car = {name: figure["value"] for name, figure in list(found["differences"][0].items())[1:]}
    assert car == pytest.approx(true | {"cooling_scale": 1, "bias_kwh": 0}, abs=0.02)


def test_covering_a_lap_that_never_came_is_put_down_to_the_lap_count(raced):
    log, race_s = raced("marrakesh-2020", leader_s=81.85)
    assert check(log, best_s("marrakesh-2020"), race_s, "lap_count")["race_laps"] == 34


def test_a_late_safety_car_is_put_down_to_the_flags(raced, bundles):
    """Had it been foreseen, the energy that its laps saved would have gone into all the others."""
    rules = bundles("berlin-2024").event.rules
    log, race_s = raced("berlin-2024", safety_car=(28, 29))
    slow = rules.neutralisation
    green = {"rules.laps": rules.laps - 2}
    green_s = best_s("berlin-2024", green, energy_kwh=rules.energy_kwh - 2 * slow.lap_kwh)
    check(log, green_s + 2 * slow.lap_s, race_s, "flags")


def test_hindsight_uses_the_cooling_of_a_safety_car_and_stops_under_one(raced):
    log, race_s = raced("marrakesh-paper", ambient_c=34, safety_car=(24, 25, 26))
    slow_s, without_cooling = 3 * 130, {"rules.laps": 31}
    uncooled_s = best_s("marrakesh-paper", without_cooling, 34, energy_kwh=50.5) + slow_s
    found = api.debrief(log)
    assert found["hindsight_time_s"] < min(race_s, uncooled_s) - 0.3

    log, race_s = raced("monaco-gen4", safety_car=(17, 18))
    found = api.debrief(log)
    (driven,), (best,) = (
        [lap["lap"] for lap in found["laps"] if "PIT" in lap[key]]
        for key in ("driven_mode", "best_mode")
    )
    assert driven < 17 <= best <= 18
    assert found["parts_s"]["flags"] == pytest.approx(found["gap_s"], abs=0.5)
    assert found["gap_s"] > 10


def test_time_lost_in_traffic_is_nobodys_fault(raced):
    log, race_s = raced("berlin-2024", held_s={9: 2.0, 20: 1.5})
    check(log, best_s("berlin-2024"), race_s, "lap_times", 3.4)


def test_an_unfinished_race_counts_what_is_lost_already(raced):
    log, so_far_s = raced("berlin-2024", over_kwh=lambda lap: 0.1 * (lap > 4), until=14)
    found = api.debrief(log)
    assert not found["finished"] and len(found["laps"]) == 14
    left = {"laps_left": 24, "energy_kwh": found["laps"][-1]["energy_kwh"], "attacks_left": 0}
    check(log, best_s("berlin-2024"), so_far_s + best_s("berlin-2024", **left), "driver", 0.3, 0.1)


def test_what_was_not_measured_says_so(write):
    log = write("lap,energy_kwh\n1,50.31\n2,\n3,47.22\n4,45.63\n")
    found = api.debrief(log, "marrakesh-2020")
    assert [lap["unmeasured"].get("energy") for lap in found["laps"]] == [
        None,
        "inferred",
        "inferred",
        None,
    ]
    assert sum(lap["used_kwh"] for lap in found["laps"]) == pytest.approx(52 - 45.63)
    assert found["laps"][2]["unmeasured"].keys() == {"energy", "battery", "time", "attack"}
    assert {figure["basis"] for figure in list(found["differences"][0].values())[1:]} == {"assumed"}
    assert "holds no issued calls" in " ".join(found["notes"])


def test_a_mistyped_reading_is_not_blamed_on_the_driver(write):
    rows = "".join(f"{lap},{51.803 - 1.51 * lap - (lap == 5):.3f}\n" for lap in range(1, 10))
    found = api.debrief(write(f"lap,energy_kwh\n{rows}"), "marrakesh-2020")
    assert [lap["used_kwh"] for lap in found["laps"][4:6]] == pytest.approx([1.51] * 2, abs=0.1)


def test_a_race_that_outlasts_every_count_is_debriefed(write):
    rows = "".join(f"{lap},{52 - 1.403 * lap:.3f},{lap > 34}\n" for lap in range(1, 38))
    found = api.debrief(write(f"lap,energy_kwh,confirmed\n{rows}"), "marrakesh-paper")
    assert found["race_laps"] == 37 and found["parts_s"]["lap_count"] > 10
    assert "the parts are rough" in " ".join(found["notes"])


def test_each_change_of_place_has_its_cause(tmp_path):
    """We run at a steady pace. Each rival is ahead of us on the laps that are listed."""
    ahead = {
        "1": range(3, 13),  # passes on lap 3
        "2": range(5, 13),  # in attack mode
        "3": range(1, 7),  # stops
        "4": range(1, 9),  # retires
        "5": range(1, 11),  # drops back under the safety car
    }
    with api.Race("monaco-gen4", ["7"], path=tmp_path / "race.sqlite") as race:
        for lap in range(1, 13):
            at_s = 87.0 * lap
            for flag, after_s in {11: [("sc", 10), ("green", 80)]}.get(lap, []):
                race.tell({"kind": "flag", "flag": flag, "at_s": at_s - 87 + after_s})
            for car, laps in ahead.items():
                if (car != "4" or lap in laps) and (car, lap) != ("1", 6):  # one is missed
                    gap_s = int(car) * (-0.5 if lap in laps else 0.5)
                    seen = {"attack": car == "2" and lap in (5, 6), "pit": (car, lap) == ("3", 7)}
                    crossing = {"kind": "crossing", "car": car, "lap": lap, "at_s": at_s + gap_s}
                    race.tell(crossing | seen)
            race.tell({"kind": "crossing", "car": "7", "lap": lap, "at_s": at_s, "attack": False})
            race.call()
    found = api.debrief(tmp_path / "race.sqlite", export=tmp_path / "debrief.pdf")
    assert [tuple(change.values()) for change in found["passes"]] == [
        (3, "1", False, "on track"),
        (5, "2", False, "attack"),
        (7, "3", True, "stop"),
        (9, "4", True, "retirement"),
        (11, "5", True, "flag"),
    ]
    assert [lap["position"] for lap in found["laps"]] == [4, 4, 5, 5, 6, 6, 5, 5, 4, 4, 3, 3]
    assert "retirement" in pypdf.PdfReader(tmp_path / "debrief.pdf").pages[2].extract_text()


def test_each_cars_lessons_start_the_next_race(tmp_path, command):
    first, second = tmp_path / "first.sqlite", tmp_path / "second.sqlite"
    slower_s = {"7": 0.0, "8": 0.6}
    with api.Race("berlin-2024", ["7", "8"], path=first) as race:
        for lap, (car, pace_s) in product(range(1, 9), slower_s.items()):
            race.call(car)
            reading = {"kind": "reading", "car": car, "lap": lap, "energy_kwh": 38.413 - 1.01 * lap}
            race.tell(reading | {"lap_time": 65 + pace_s, "attack": False})
    assert "Debrief of car 8" in command.text("debrief", first, "--car", "8", "--next-race", second)
    learned_s = [car["pace_s"]["value"] for car in api.debrief(first)["differences"]]
    assert learned_s[1] - learned_s[0] == pytest.approx(0.6, abs=0.01)
    race = open_race(None, path=second)
    race.close()
    assert race.facts.team == ("7", "8") and race.laps_done("7") == 0
    for car, pace_s in zip(slower_s, learned_s, strict=True):
        assert race.advice(car).planner.car.offsets.pace_s == pytest.approx(pace_s, abs=0.006)
    assert "exists already" in command.refusal("debrief", first, "--next-race", second)
    assert "no lap has been driven" in command.refusal("debrief", second)
    with pytest.raises(InputError, match="'9'"):
        api.debrief(first, car="9")


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_the_logs_of_earlier_releases_are_debriefed_and_left_alone(
    root, tmp_path, command, release
):
    folder = shutil.copytree(root / "tests/released" / release, tmp_path / release)
    for log in folder.glob("*.sqlite"):
        stored = log.read_bytes()
        (found,), (exported,) = (command.json("debrief", p) for p in (log, log.with_suffix(".csv")))
        assert found["parts_s"] == pytest.approx(exported["parts_s"], abs=0.1)
        assert sum(found["parts_s"].values()) == pytest.approx(found["gap_s"], abs=0.05)
        assert len(found["laps"]) >= 20 and log.read_bytes() == stored


def test_the_files_hold_the_figures(root, tmp_path, command, qapp):
    log = (
        "debrief",
        root / "tests/reference/races/monaco-gen4_safety-car.csv",
        "--event=monaco-gen4",
    )
    found = json.loads(command.text(*log, "--json", "--export", tmp_path / "d.xlsx"))
    book = openpyxl.load_workbook(tmp_path / "d.xlsx")
    lost_s = [round(figure, 2) for figure in (*found["parts_s"].values(), found["gap_s"])]
    assert [cell.value for cell in book["Time"]["B"][1:8]] == lost_s
    assert [cell.value for cell in book["Laps"]["D"][1:]] == [
        round(lap["used_kwh"], 2) for lap in found["laps"]
    ]
    plots = book["Plots"]
    assert [chart.y_axis.scaling.min > 1 for chart in plots._charts] == [True, True]
    assert [cell.value for cell in plots["B"][:2]] == ["Used (kWh)", book["Laps"]["D2"].value]
    command.text(*log, "--export", tmp_path / "d.pdf")
    summary, laps = (page.extract_text() for page in pypdf.PdfReader(tmp_path / "d.pdf").pages)
    assert f"{found['gap_s']:.2f}" in summary and "PIT" in laps
    assert ".pdf, .xlsx" in command.refusal(*log, "--export", tmp_path / "d.csv")
