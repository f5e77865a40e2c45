"""`api.Race`, as another program uses it."""

import json
import math
import time
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftcoast import api
from liftcoast.bundle.bundle import shipped_events
from liftcoast.errors import InputError
from liftcoast.planning.planner import Planner


def reading(lap, **fields):
    return {"kind": "reading", "lap": lap, "energy_kwh": round(52 - 1.51 * lap, 2)} | fields


def raced(bundle, laps, **options):
    race = api.Race(bundle, **options)
    for lap in range(1, laps + 1):
        for car in options.get("cars", [None]):
            race.tell(reading(lap, car=car, leader_clock=83.0 * lap))
    return race


@pytest.fixture
def marrakesh(bundles):
    return bundles("marrakesh-2020")


def test_the_grids_call_is_the_first_lap_of_the_plan(paper):
    call = api.Race(paper, ambient_c=30, battery_c=22).call()
    planned = api.plan(paper, ambient_c=30, battery_c=22).call
    assert (call["lap"], call["laps_to_go"], call["basis"]["ambient"]) == (0, 34, "measured")
    assert call["call"]["epl_kwh"] == pytest.approx(planned.epl_kwh, abs=0.01)
    assert call["options"][0].keys() >= {"name", "attack", "boost_kwh", "epl_kwh", "cost_s"}


def test_with_one_car_or_none_the_car_may_be_left_out(marrakesh):
    named, left_out = raced(marrakesh, 5, cars=["7"]), api.Race(marrakesh, ["7"])
    for lap in range(1, 6):
        left_out.tell(reading(lap, leader_clock=83.0 * lap))
    assert named.call("7") == named.call() == left_out.call("7") == raced(marrakesh, 5).call()


def test_two_cars_have_their_own_energy_and_share_the_flags(marrakesh):
    race = raced(marrakesh, 4, cars=["7", "007"])
    race.tell(reading(4, car="007", energy_kwh=45.66))
    seven, other = race.call("7"), race.call("007")
    assert seven == raced(marrakesh, 4).call()
    saved_kwh = seven["call"]["epl_kwh"] - other["call"]["epl_kwh"]
    assert saved_kwh == pytest.approx(0.3 / seven["laps_planned"], abs=0.004)
    race.tell({"kind": "flag", "flag": "sc", "at_s": 350})
    assert race.call("7")["flag"] == race.call("007")["flag"] == "sc"
    for car in (None, "07", 7):
        with pytest.raises(InputError, match="'7' or '007'"):
            race.call(car)


def test_rules_that_change_twice_reach_the_car_that_is_behind(marrakesh):
    race = api.Race(marrakesh, ["7", "8"])
    race.tell(reading(1, car="7", changes={"rules.attack.laps": 3}))
    race.tell(reading(2, car="7", changes={"rules.attack.splits_s": [[60, 60, 60]]}))
    assert race.call("8")["attacks_left"] == race.call("7")["attacks_left"] == 3


def test_a_rivals_reading_is_not_ours(marrakesh):
    race = raced(marrakesh, 4, cars=["7"])
    before = race.call()
    race.tell({"kind": "reading", "car": "007", "lap": 9, "energy_pct": 40})
    assert race.call() == before


@pytest.mark.parametrize(
    ("event", "facts", "expected"),
    [
        ("berlin-2024", [{"kind": "official", "laps": 41}], {"laps_to_go": 41}),
        ("marrakesh-2020", [{"kind": "official", "deduction_kwh": 2}], {"energy_deducted_kwh": 2}),
        ("marrakesh-2020", [{"kind": "official", "added_time_s": 90}], {"added_time_s": 90}),
        (
            "marrakesh-2020",  # 45 minutes at 81.7 s are 33.05 laps, so the 34th and one more
            [{"kind": "crossing", "lap": n, "at_s": 81.7 * n} for n in range(1, 21)],
            {"lap": 20, "laps_to_go": 15},
        ),
        (
            "marrakesh-2020",  # 100 s are left, so time runs out on the second lap from here
            [
                *({"kind": "crossing", "lap": n, "at_s": 82 * n} for n in range(1, 21)),
                {"kind": "clock", "remaining_s": 100, "at_s": 1640},
            ],
            {"laps_to_go": 3},
        ),
        (
            "marrakesh-2020",
            [
                *({"kind": "crossing", "lap": n, "at_s": 82 * n} for n in range(1, 6)),
                {"kind": "flag", "flag": "fcy", "at_s": 420},
                {"kind": "flag", "flag": "green", "at_s": 570},
                {"kind": "crossing", "lap": 6, "at_s": 590},
            ],
            {"flag": "green", "energy_deducted_kwh": 2},
        ),
        (
            "berlin-2024",
            [
                *({"kind": "reading", "lap": n, "attack": False} for n in range(1, 6)),
                {"kind": "attack", "lap": 4, "taken": True, "attack_s": 60},
            ],
            {"attacks_left": 1, "attacks": [{"lap": 4, "attack_s": 60, "basis": "measured"}]},
        ),
        (
            "monaco-gen4",
            [
                {"kind": "boost", "lap": 14, "taken": True, "boost_kwh": 3.2},
                {"kind": "reading", "lap": 14, "energy_kwh": 30.0},
            ],
            {"boost_due": False},
        ),
        (
            "monaco-gen4",
            [
                {"kind": "penalty", "car": "94", "lap": 3, "time_s": 5},
                {"kind": "retired", "car": "37", "lap": 1},
                {"kind": "official", "order": ["94", "7"]},
                {
                    "kind": "crossing",
                    "car": "94",
                    "lap": 1,
                    "at_s": 90,
                    "attack": True,
                    "pit": False,
                },
            ],
            {"lap": 0, "boost_due": True},
        ),
    ],
)
def test_each_kind_of_fact_has_its_effect(bundles, event, facts, expected):
    race = api.Race(bundles(event), ["7"])
    for fact in facts:
        race.tell(fact)
    call = race.call()
    assert {key: call[key] for key in expected} == expected


BAD_FACTS = [
    (None, "an object with a kind"),
    ('{"kind": "flag"}', "an object with a kind"),
    ({"lap": 3}, "kind is None"),
    ({"kind": "call", "lap": 3}, "kind is 'call'"),
    ({"kind": ["reading"]}, "kind is"),
    ({"kind": "reading", "car": "7", "energy_kwh": 40}, "lacks the required field lap"),
    ({"kind": "reading", "lap": 4, "energy_kwh": 40}, "car is missing"),
    ({"kind": "reading", "lap": 4}, "car is missing"),
    ({"kind": "crossing", "lap": 4, "at_s": 300}, "car is missing"),
    (reading(4, car=7), "car is 7; allowed is text"),
    (reading(4, car=""), "car is ''"),
    (reading(4, car=b"7"), "car is not what JSON can hold"),
    (reading(4, car="\ud800"), "car is not what JSON can hold"),
    (reading(-1, car="7"), "lap is -1"),
    (reading(3.5, car="7"), "lap is 3.5"),
    (reading(True, car="7"), "lap is True"),
    (reading(4, car="7") | {"lap": 10**5000}, "lap is"),
    (reading(4, car="7", energy_kwh="45.9"), "energy_kwh is '45.9'"),
    (reading(4, car="7", energy_kwh=True), "energy_kwh is True"),
    (reading(4, car="7", energy_kwh=math.nan), "energy_kwh is nan"),
    (reading(4, car="7", energy_kwh=math.inf), "energy_kwh is inf"),
    (reading(4, car="7", energy_kwh=10**400), "energy_kwh is"),
    (reading(4, car="7", energy_kwh=459.6), "energy_kwh is 459.6; allowed is 0 to 52"),
    (reading(4, car="7", energy_pct=88), "both given"),
    (reading(4, car="7", attack=1), "attack is 1; allowed is true or false"),
    (reading(4, car="7", flag="purple"), "flag is 'purple'"),
    (reading(4, car="7", enrgy=3), "no field 'enrgy'"),
    (reading(4, car="7", changes=[]), "changes is"),
    (reading(4, car="7", changes={"tow": 3}), "tow"),
    (reading(4, car="7", changes={"tow_pct": math.nan}), "tow_pct"),
    (reading(4, car="7", changes={"q_positions": [math.nan]}), "q_positions"),
    (reading(4, car="7", changes={"q_positions": [0, 99]}), "Q position is 99"),
    (reading(4, car="7", changes={"rules.laps": 0}), "laps"),
    (reading(4, car="7", changes={"rules.race_power_kw": 220}), "retrain"),
    (reading(4, car="94", changes={"tow_pct": 3}), "not the team's"),
    ({"kind": "crossing", "car": "7", "lap": 4, "at_s": 1e18}, "at_s is 1e"),
    ({"kind": "crossing", "car": "7", "lap": 4, "at_s": 330, "sector": 2}, "unknown field sector"),
    ({"kind": "attack", "car": "7", "lap": 3}, "needs taken"),
    ({"kind": "boost", "car": "7", "lap": 3, "taken": True}, "no Pit Boost"),
    ({"kind": "flag", "flag": "sc"}, "at_s"),
    ({"kind": "clock", "remaining_s": -1, "at_s": 3}, "remaining_s is -1"),
    ({"kind": "official"}, "needs any of"),
    ({"kind": "official", "laps": 33, "deduction_kwh": 99}, "deduction_kwh is 99"),
    ({"kind": "official", "order": "7"}, "order is '7'"),
    ({"kind": "official", "order": ["7", "7"]}, "twice"),
    ({"kind": "penalty", "car": "7", "lap": 3}, "time_s"),
    ({"kind": "retired", "car": "7", "lap": 3, "source": "rumour"}, "source is 'rumour'"),
]


def test_a_bad_fact_is_refused_by_its_cause_and_changes_nothing(marrakesh, tmp_path):
    path = tmp_path / "race.sqlite"
    race = raced(marrakesh, 3, cars=["7", "8"], path=path)
    before = race.call("7"), race.call("8"), path.read_bytes()
    for fact, cause in BAD_FACTS:
        with pytest.raises(InputError, match=cause):
            race.tell(fact)
    assert (race.call("7"), race.call("8"), path.read_bytes()) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cars": "78"}, "cars is '78'"),
        ({"cars": 7}, "cars is 7"),
        ({"cars": [7]}, "cars is"),
        ({"cars": ["7", "7"]}, "twice"),
        ({"cars": ["1", "2", "3"]}, "up to 2"),
        ({"ambient_c": math.nan}, "ambient_c"),
        ({"battery_c": "hot"}, "battery_c"),
        ({"changes": {"rules.nonsense": 1}}, "nonsense"),
        ({"event": "nowhere"}, "not a bundle"),
        ({"event": 7}, "event is 7"),
        ({"event": None}, "needs an event"),
    ],
)
def test_a_race_that_cannot_start_leaves_no_file(paper, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        api.Race(**{"event": paper, "path": tmp_path / "race.sqlite"} | options)
    assert list(tmp_path.iterdir()) == []


def test_numbers_are_taken_as_numpy_and_json_have_them(marrakesh):
    race = api.Race(marrakesh)
    race.tell(reading(np.int64(1), energy_kwh=np.float64(50.49), leader_clock=83))
    race.tell(reading(2.0, leader_clock=np.float32(166), battery_c=None, attack="called"))
    assert race.call() == raced(marrakesh, 2).call()


@pytest.mark.parametrize(
    "fact",
    [
        reading(30),
        reading(80, energy_kwh=0),
        reading(2, energy_kwh=52),
        reading(6, leader_clock=10),
        {"kind": "attack", "lap": 1, "taken": True},
        {"kind": "attack", "lap": 60, "taken": True},
        {"kind": "crossing", "lap": 200, "at_s": 5},
        {"kind": "flag", "flag": "green", "at_s": 80_000},
        {"kind": "official", "laps": 2},
        {"kind": "official", "deduction_kwh": 50},
        {"kind": "retired", "lap": 2},
    ],
)
def test_an_early_late_or_surprising_fact_is_taken_and_can_be_undone(marrakesh, fact):
    race = raced(marrakesh, 5)
    race.tell(fact)
    json.dumps(race.call(), allow_nan=False)
    race.undo()
    assert race.call() == raced(marrakesh, 5).call()


def test_an_old_lap_is_checked_against_the_allowance_of_its_time(marrakesh):
    race = raced(marrakesh, 9)
    race.tell({"kind": "reading", "lap": 9, "changes": {"rules.energy_kwh": 45}})
    race.tell(reading(1, energy_kwh=50.5))
    with pytest.raises(InputError, match="0 to 45"):
        race.tell(reading(10, energy_kwh=46))


def test_undo_takes_back_one_fact_at_a_time_and_never_the_grid(marrakesh):
    race = api.Race(marrakesh, ambient_c=35, changes={"reserve_kwh": 1})
    calls = []
    for fact in (
        reading(1),
        reading(2),
        reading(2, energy_kwh=48.7),
        {"kind": "official", "laps": 30},
    ):
        calls.append(race.call())
        race.tell(fact)
    for earlier in (*reversed(calls), calls[0]):
        race.undo()
        assert race.call() == earlier


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_official_beats_typed_and_typed_beats_the_feed(marrakesh, order):
    def call(*told):
        race = raced(marrakesh, 3)
        for source, energy_kwh in told:
            race.tell(reading(4, energy_kwh=energy_kwh, source=source))
        return race.call()

    said = [("feed", 45.7), ("typed", 45.9), ("official", 46.1)]
    assert call(*(said[n] for n in order)) == call(("typed", 46.1)) != call(("typed", 45.9))
    assert call(*(said[n] for n in order if n < 2)) == call(("typed", 45.9))


def test_race_time_never_comes_from_the_wall_clock(marrakesh, monkeypatch):
    race = raced(marrakesh, 5)
    race.tell({"kind": "flag", "flag": "sc", "at_s": 430})
    before, real = race.call(), time.time
    monkeypatch.setattr(time, "time", lambda: real() + 8 * 3600)
    assert race.call() == before
    race.tell({"kind": "flag", "flag": "green", "at_s": 560})
    call = race.call()
    assert call["energy_deducted_kwh"] + call["pending_deduction_kwh"] == 2


def test_a_fact_costs_one_plan_and_not_one_for_each_lap(marrakesh, tmp_path):
    race = api.Race(marrakesh, path=tmp_path / "race.sqlite", ambient_c=21.7)
    for lap in range(1, 21):
        race.call(options=False)
        race.tell(reading(lap))
    with mock.patch.object(Planner, "plan", autospec=True, side_effect=Planner.plan) as plan:
        for fact in (reading(2, energy_kwh=48.9), reading(21), reading(1, battery_c=27)):
            race.tell(fact)
            assert plan.call_count == 0
            race.call(options=False)
            assert plan.call_count <= 1
            plan.reset_mock()
        race.close()
        api.Race(path=tmp_path / "race.sqlite").call(options=False)
        assert plan.call_count <= 1


def _fact(kind, optional=None, **required):
    return st.fixed_dictionaries({"kind": st.just(kind), **required}, optional=optional)


_LAP = st.integers(0, 12) | st.integers(0, 80)
_TIME = st.floats(0, 1200) | st.floats(0, 86_400)
_CAR, _FLAG = st.sampled_from(["7", "7", "8", "94"]), st.sampled_from(["green", "sc", "fcy", "red"])
_CHANGES = st.fixed_dictionaries(
    {},
    optional={
        "rules.laps": st.integers(1, 80),
        "rules.energy_kwh": st.floats(1, 150),
        "rules.attack.count": st.integers(0, 3),
        "rules.battery_limit_c": st.floats(-20, 120),
        "attack_on": st.lists(st.integers(1, 14), max_size=4),
        "attack_s": st.floats(1, 500),
        "boost_on": st.integers(1, 14),
        "boost_kwh": st.floats(0.1, 9),
        "reserve_kwh": st.floats(0, 5),
        "q_positions": st.lists(st.floats(0, 3), max_size=3),
        "tow_pct": st.floats(0, 20),
        "pace_s": st.floats(-30, 60),
        "heat_scale": st.floats(0.3, 3),
        "wet": st.booleans(),
    },
)
_CELLS = {
    "energy_pct": st.floats(0, 100),
    "battery_c": st.floats(0, 100),
    "ambient_c": st.floats(-10, 60),
    "lap_time": st.floats(10, 21_600),
    **dict.fromkeys(("flag", "flag_now"), _FLAG),
    **dict.fromkeys(("attack", "pit", "traffic", "confirmed"), st.booleans()),
    **dict.fromkeys(("leader_clock", "time_remaining", "official_added_time"), _TIME),
    **dict.fromkeys(("neutral_time", "neutral_so_far", "neutral_expected"), _TIME),
    **dict.fromkeys(("target_kwh", "q_mode", "attack_laps_left"), st.floats(0, 10)),
    **dict.fromkeys(("laps_down", "attacks_left"), st.integers(0, 2)),
    "official_laps": st.integers(1, 80),
    "official_deduction_kwh": st.floats(0, 38),
    "changes": _CHANGES,
}
_ANY_FACT = st.one_of(
    _fact("reading", _CELLS, car=_CAR, lap=_LAP),
    _fact("reading", car=_CAR, lap=_LAP, energy_kwh=st.floats(0, 38)),
    _fact(
        "crossing", {"attack": st.booleans(), "pit": st.booleans()}, car=_CAR, lap=_LAP, at_s=_TIME
    ),
    _fact("attack", {"attack_s": st.floats(0, 1800)}, car=_CAR, lap=_LAP, taken=st.booleans()),
    _fact("boost", {"boost_kwh": st.floats(0, 20)}, car=_CAR, lap=_LAP, taken=st.booleans()),
    _fact("flag", flag=_FLAG | st.just("chequered"), at_s=_TIME),
    _fact("clock", remaining_s=_TIME, at_s=_TIME),
    _fact(
        "official",
        {"laps": st.integers(1, 80), "deduction_kwh": st.floats(0, 38), "added_time_s": _TIME},
    ),
)


@pytest.mark.parametrize("event", shipped_events())
@settings(max_examples=15)
@given(facts=st.lists(_ANY_FACT, min_size=1, max_size=8))
def test_whatever_is_told_there_is_a_call_in_strict_json(bundles, event, facts):
    race = api.Race(bundles(event), ["7", "8"])
    with mock.patch("liftcoast.pitwall.car_history.report_fault") as report_fault:
        for fact in facts:
            try:
                race.tell(fact)
            except InputError:
                continue
            for call in map(race.call, "78"):
                assert json.loads(json.dumps(call, allow_nan=False)) == call
                assert 0 <= call["laps_to_go"] <= call["laps_planned"]
                assert (call["call"] is None) == (call["laps_planned"] == 0)
    report_fault.assert_not_called()
