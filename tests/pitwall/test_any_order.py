"""The same facts give the same call, in any order and by any road."""

import csv
import itertools
import json
import random
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftcoast import api
from liftcoast.bundle.bundle import Bundle, shipped_events
from liftcoast.pitwall.past_race import read_past_race
from liftcoast.pitwall.race import Race
from liftcoast.pitwall.replay import Replay

REFERENCE_RACES = sorted((Path(__file__).parent.parent / "reference/races").glob("*.csv"))
bundle_of = cache(Bundle)


def race_facts(event, seed, cars, timed=True):
    """A race up to some lap, with a field, a safety car, and never two facts about one thing."""
    rules, rng = bundle_of(event).event.rules, random.Random(seed)
    laps, flagged, facts = rng.randint(8, 17), rng.randint(4, 15), []
    lap_s, slow_s = rules.typical_lap_s, rules.neutralisation.lap_s
    for place, car in enumerate(rng.sample([*cars, "94", "007", "37"], len(cars) + 3)):
        at_s, energy_kwh, attack_lap = 4.0 + place, rules.energy_kwh, rng.randint(3, 12)
        for lap in range(1, laps + 1 - (car == "8") * rng.randint(0, 1)):
            slow = flagged <= lap < flagged + 2
            at_s += (slow_s if slow else lap_s) + rng.uniform(-0.3, 0.3)
            energy_kwh -= 0.5 if slow else rules.energy_kwh / rules.laps + rng.uniform(-0.03, 0.03)
            own = {"car": car, "lap": lap}
            if timed:
                running = attack_lap <= lap < attack_lap + 2
                facts.append({"kind": "crossing", **own, "at_s": round(at_s, 3), "attack": running})
            elif car in cars and slow:
                facts.append({"kind": "reading", **own, "flag": "sc"})
            if rng.random() < (0.85 if car in cars else 0.1):
                facts.append({"kind": "reading", **own, "energy_kwh": round(energy_kwh, 2)})
            if car in cars and rng.random() < 0.5:
                facts.append({"kind": "reading", **own, "battery_c": round(25 + 0.7 * lap, 1)})
            if car in cars and lap == attack_lap:
                facts.append({"kind": "attack", **own, "taken": True})
            if car in cars and rules.pit_boost and lap == 14:
                energy_kwh += 3.2
                facts.append({"kind": "boost", **own, "taken": True, "boost_kwh": 3.2})
    out_s = (flagged - 1) * lap_s + 20
    if timed and flagged <= laps:
        facts.append({"kind": "flag", "flag": "sc", "at_s": out_s})
    if flagged + 2 <= laps:
        if timed:
            facts.append({"kind": "flag", "flag": "green", "at_s": out_s + 2 * slow_s - 30})
        if rng.random() < 0.7:
            ruled = {
                "energy": {"deduction_kwh": rng.choice([2, 3, 4])},
                "laps": {"laps": rules.laps + 2},
            }
            facts.append(
                {"kind": "official", **ruled.get(rules.neutralisation.remedy, {"order": ["94"]})}
            )
    if rules.clock and timed:
        facts.append({"kind": "clock", "remaining_s": 2500, "at_s": 203})
    changes = [{"reserve_kwh": 0.2}, {"tow_pct": 2}, {"rules.battery_limit_c": 66}]
    for change in changes:
        facts.append(
            {
                "kind": "reading",
                "car": rng.choice(cars),
                "lap": rng.randint(0, 6),
                "changes": change,
            }
        )
    return [
        *facts,
        {"kind": "penalty", "car": "94", "lap": 2, "time_s": 5},
        {"kind": "retired", "car": "37", "lap": laps},
    ]


def calls_after(event, cars, facts):
    race = api.Race(bundle_of(event), cars)
    for fact in facts:
        race.tell(fact)
    return [race.call(car) for car in cars]


RACES = {
    "seed": st.integers(0, 10_000),
    "cars": st.sampled_from([["7"], ["7", "8"]]),
    "timed": st.sampled_from([True, True, False]),
}


@pytest.mark.parametrize("event", shipped_events())
@settings(max_examples=4)
@given(**RACES)
def test_facts_may_come_in_any_order_and_twice(event, seed, cars, timed):
    facts, rng = race_facts(event, seed, cars, timed), random.Random(seed)
    expected = calls_after(event, cars, facts)
    repeated = facts + rng.choices(facts, k=len(facts) // 2)
    for order in (facts[::-1], rng.sample(repeated, len(repeated)), facts + facts):
        assert calls_after(event, cars, order) == expected


@pytest.mark.parametrize(
    ("seed", "event"), list(enumerate(shipped_events() + shipped_events()[::-1], 100))
)
def test_a_stored_race_and_its_export_replay_to_the_live_call(
    event, seed, tmp_path, command, monkeypatch
):
    monkeypatch.setattr(Race, "ranking_job", lambda *_: None)  # an export holds no rivals
    cars, rng = ["7", "8"][: 1 + seed % 2], random.Random(seed)
    log, export = tmp_path / "race.sqlite", tmp_path / "race.csv"
    facts = race_facts(event, seed, cars, timed=seed % 4 < 3)
    lap_s = bundle_of(event).event.rules.typical_lap_s
    facts.sort(key=lambda fact: fact.get("lap", fact.get("at_s", 1e9) / lap_s))
    with api.Race(bundle_of(event), cars, ambient_c=29, path=log) as race:
        for fact in facts:
            race.tell(fact | ({"source": "feed"} if "at_s" in fact else {}))
            if "energy_kwh" in fact and fact["car"] in cars and rng.random() < 0.8:
                race.call(fact["car"], options=False)
        race.tell({"kind": "reading", "car": "7", "lap": 3, "battery_c": 27.5, "traffic": True})
        race.tell({"kind": "reading", "car": "7", "lap": 30, "energy_kwh": 3})
        race.undo()
        live = {car: race.call(car) for car in cars}
    for car in cars:
        assert command.json("replay", log, "--car", car, "--export", export)[-1] == live[car]
        assert command.json("replay", export)[-1] == live[car]


def readings_in(path):
    """A lap log's rows as another program would tell them. A lap given again is replaced whole."""
    earlier = {}
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            told = {
                name: text if name.startswith("flag") else json.loads(text)
                for name, text in row.items()
                if text not in ("", "called")
            }
            told |= {
                name: bool(told[name])
                for name in ("attack", "traffic", "confirmed")
                if name in told
            }
            told |= {
                name: no
                for name, no in (("attack", False), ("boost_kwh", 0))
                if row.get(name) == ""
            }
            yield {"kind": "reading", **dict.fromkeys(earlier.get(told["lap"], ())), **told}
            earlier[told["lap"]] = told


@pytest.mark.parametrize("lap_log", REFERENCE_RACES, ids=lambda path: path.stem)
def test_every_road_gives_a_reference_races_calls(lap_log, tmp_path, command):
    event, log, live = lap_log.stem.partition("_")[0], tmp_path / "race.sqlite", []
    with api.Race(bundle_of(event), path=log) as race:
        for reading in readings_in(lap_log):
            race.tell(reading)
            live.append(race.call())
    live = [call for call in live if call["lap"]]
    exports = tmp_path / "of_lap_log.csv", tmp_path / "of_race_log.csv"
    assert command.json("replay", lap_log, "--event", event, "--export", exports[0]) == live
    stored = command.json("replay", log, "--export", exports[1])
    assert {said["lap"]: said["call"] for said in stored} == {
        said["lap"]: said["call"] for said in live
    }
    assert exports[0].read_text() == exports[1].read_text()
    assert api.replay(exports[1])[-1] == stored[-1] == live[-1]


def test_a_race_with_odd_facts_replays_from_its_log_and_its_export(paper, tmp_path, command):
    """The allowance is cut below an old reading, and the field races on long after our last lap."""
    log, export = tmp_path / "race.sqlite", tmp_path / "race.csv"
    with api.Race(paper, ["7"], path=log) as race:
        for lap in (1, 2, 3):
            race.tell({"kind": "reading", "lap": lap, "energy_kwh": 52 - 1.5 * lap})
        race.tell({"kind": "reading", "lap": 1, "changes": {"rules.energy_kwh": 45}})
        race.tell({"kind": "attack", "lap": 4, "taken": False})
        for lap, car in itertools.product(range(1, 31), range(10, 20)):
            race.tell({"kind": "crossing", "car": str(car), "lap": lap, "at_s": 80 * lap + car / 9})
        live = race.call()
    assert command.json("replay", log, "--export", export)[-1] == live == api.replay(export)[-1]
    with export.open(newline="") as file:
        assert max(len(cell) for row in csv.reader(file) for cell in row) < 32_767


@pytest.mark.parametrize("lap_log", REFERENCE_RACES[::5], ids=lambda path: path.stem)
def test_the_printed_table_has_the_calls_of_the_screen(lap_log, command):
    event = lap_log.stem.partition("_")[0]
    lines = command.text("replay", lap_log, "--event", event).splitlines()[4:]
    on_screen = [
        advice.printed.call for advice in Replay(read_past_race(lap_log, event)) if advice.lap
    ]
    for line, call in zip(lines, on_screen, strict=True):
        assert (f" {call.epl_kwh:.2f}  {call.q_mode:.2f}" if call else " flag") in line
