"""What-ifs, judged by the call that the race itself makes once the thing has happened."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liftcoast import api
from liftcoast.analysis import what_if_questions as asks
from liftcoast.analysis.what_if import standing_answers, what_if
from liftcoast.analysis.what_if_lap_count import count_choice
from liftcoast.errors import InputError
from liftcoast.pitwall.keys import Keys
from liftcoast.planning.problems import Overspent
from liftcoast.reports import what_if as words


def after_lap(car, lap):
    return car.follow(lambda said: said["lap"] == lap)


@pytest.mark.parametrize(
    ("line", "question"),
    [
        ("sc", asks.SafetyCar(0, 2)),
        (" SC5 ", asks.SafetyCar(5, 2)),
        ("safety car in 5 laps for 3", asks.SafetyCar(5, 3)),
        ("sc for 3", asks.SafetyCar(0, 3)),
        ("sc for 3 in 5", asks.SafetyCar(5, 3)),
        ("+1", asks.MoreLaps(1)),
        ("−2 laps", asks.MoreLaps(-2)),
        ("a lap fewer", asks.MoreLaps(-1)),
        ("push 3", asks.Push(3, 0.1)),
        ("save 4 0,05", asks.Push(4, -0.05)),
        ("bank 19.5 20", asks.Bank(19.5, 20)),
        ("bank by lap 20 19.5 kWh", asks.Bank(19.5, 20)),
        ("attack", asks.AttackOn()),
        ("a 12", asks.AttackOn(12)),
        ("box on lap 14 4.05", asks.PitOn(14, 4.05)),
        ("rain", asks.Rain()),
        ("hot 2°C", asks.Hotter(2)),
    ],
)
def test_a_line_is_understood(line, question):
    assert asks.parse_question(line) == question


@pytest.mark.parametrize(
    "line",
    ["", "3", "p 3", "snow", "sc 1.5", "sc on 12", "sc 1 2 3", "bank 19", "push 3 9", "rain sc"],
)
def test_a_line_in_doubt_is_refused(line):
    with pytest.raises(InputError):
        asks.parse_question(line)


@pytest.mark.parametrize("event", ["marrakesh-2020", "berlin-2024", "monaco-gen4"])
@pytest.mark.parametrize(("in_laps", "for_laps"), [(0, 1), (0, 3), (2, 2)])
def test_a_safety_car_gives_the_restart_of_a_real_one(driver, event, in_laps, for_laps):
    car = after_lap(driver(event), 21)
    answer, rule = what_if(car.advice, f"sc {in_laps} {for_laps}"), car.race.rules.neutralisation
    after_lap(car, 21 + in_laps).laps(for_laps - 1, rule.lap_kwh, rule.lap_s, flag="sc")
    car.laps(1, rule.lap_kwh, rule.lap_s, flag="sc", neutral_time=for_laps * rule.lap_s)
    real = car.advice
    assert real.count.likeliest == answer.plan.laps[-1].lap
    assert real.deducted_kwh == answer.neutralised.deduction_kwh
    car.tell("official", laps=real.count.likeliest, deduction_kwh=real.deducted_kwh)
    assert answer.restart.epl_kwh == pytest.approx(car.advice.call.epl_kwh, abs=0.01)


def test_a_safety_car_in_the_window_makes_the_stop_cheap(driver):
    car = after_lap(driver("monaco-gen4"), 13)
    rules, answer = car.race.rules, standing_answers(car.advice).safety_car_now
    boost, slow_s = rules.pit_boost, rules.neutralisation.lap_s
    loss_s = boost.loss_s(boost.option_for(answer.call.boost_kwh))
    assert answer.call.lap_time_s == pytest.approx(slow_s + loss_s * rules.typical_lap_s / slow_s)
    assert answer.plan.feasible and answer.cost_s < -10 and not answer.changes
    assert words.summary(answer).startswith("SC PIT +")
    early = what_if(after_lap(driver("monaco-gen4"), 9).advice, "sc")
    assert not early.plan.boost_lap.flag and early.plan.feasible


def test_getting_ready_for_a_safety_car_enters_no_flag(driver):
    car = after_lap(driver("berlin-2024"), 1)
    lap = car.advice.plan.attack_laps[0]
    answer = what_if(car.advice, asks.SafetyCar(lap - 2))
    Keys(car.race).change(answer.changes)
    assert car.said["flag"] == "green" and car.advice.plan.attack_laps[0] >= lap + 2


def test_a_late_deduction_that_empties_the_car_is_not_shown_as_a_plan(timed):
    answer = what_if(after_lap(timed(), 32).advice, "sc")
    assert isinstance(answer.plan.problems[0], Overspent)


def test_laps_that_are_added_and_spent_in_the_queue_cost_nothing(driver):
    answer = what_if(after_lap(driver("monaco-gen4"), 29).advice, "sc 1 4")
    assert answer.more_laps > 1 and abs(answer.cost_s) < 1


def test_a_safety_car_that_is_out_stays_out(timed):
    car = timed().laps(10).safety_car(1)
    allowed_kwh = car.advice.pending_kwh
    assert allowed_kwh + what_if(car.advice, "sc 0 3").neutralised.deduction_kwh == 4 * 130 // 60


@pytest.mark.parametrize(
    "line", ["+1", "push 3", "save 2 0.2", "bank 36.5 9", "attack 7", "pit 14", "pit 15 4.05"]
)
def test_adopting_makes_it_the_call(driver, line):
    car = after_lap(driver("monaco-gen4"), 1)
    before, entries = car.advice, len(car.race.entries)
    answer = what_if(before, line)
    assert len(car.race.entries) == entries and answer.plan.laps != before.plan.laps
    Keys(car.race).change(answer.changes)
    assert car.advice.plan.laps == answer.plan.laps


def test_a_lap_more_costs_only_the_slower_pace(driver):
    advice = after_lap(driver("berlin-2024"), 20).advice
    answer = standing_answers(advice).one_lap_more
    slower_s = answer.plan.laps[5].lap_time_s - advice.plan.laps[5].lap_time_s
    assert answer.cost_s == pytest.approx(18 * slower_s, abs=0.05)
    assert answer.call.epl_kwh == pytest.approx(advice.call.epl_kwh * 18 / 19, abs=0.002)


@pytest.mark.parametrize("line", ["-1", "pit 28"])
def test_what_would_lose_the_race_cannot_be_adopted(driver, line):
    answer = what_if(driver("monaco-gen4").advice, line)
    assert not answer.changes and "cannot be adopted" in words.adopting(answer)


def test_rain_shortens_a_timed_race(timed):
    answer = what_if(timed().laps(10).advice, "rain 10")
    assert answer.plan.laps[-1].lap == 10 + -(-(2700 - 827) // 92.7) + 1
    assert answer.cost_s < 0 and answer.changes == {"wet": True}


def test_a_hotter_battery_is_the_plan_from_a_hotter_grid(bundles):
    bundle = bundles("marrakesh-paper")
    cool, hot = (api.Race(bundle, ambient_c=31, battery_c=c) for c in (20, 23))
    answer = cool.what_if("hot 3")
    assert answer["laps"] == hot.what_if("+0")["laps"]
    assert answer["cost_s"] > 0.2 and answer["changes"] == {"margin_c": 3.2}


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    event=st.sampled_from(["marrakesh-paper", "marrakesh-2020", "berlin-2024", "monaco-gen4"]),
    lap=st.sampled_from([0, 3, 14, 29, 30, 33, 34]),
    share=st.sampled_from([0.0, 0.7, 1.0, 1.2]),
    flag=st.sampled_from(["green", "sc", "red"]),
    numbers=st.lists(st.sampled_from([0, 1, 2, 5, 15, 31, -1, 0.3]), max_size=2),
)
def test_any_question_in_any_race_is_answered_or_refused(bundles, event, lap, share, flag, numbers):
    race, rules = api.Race(bundles(event)), bundles(event).event.rules
    left_kwh = min(max(share * (1 - lap / rules.laps), 0), 1) * rules.energy_kwh
    race.tell({"kind": "reading", "lap": lap, "energy_kwh": left_kwh, "flag_now": flag})
    for phrase in asks.PHRASES:
        try:
            answer = race.what_if(" ".join(map(str, (phrase.words[0], *numbers))))
        except InputError:
            continue
        json.dumps(answer, allow_nan=False)
        assert [each["lap"] for each in answer["laps"]][:1] == [lap + 1]
        race.tell({"kind": "reading", "lap": lap, "changes": answer["changes"]})
    json.dumps(race.call(), allow_nan=False)


@pytest.fixture
def in_doubt(driver):
    """Lap 22 of Berlin, after a safety car whose added laps are not yet official."""
    car = after_lap(driver("berlin-2024"), 20)
    slow_s = car.race.rules.neutralisation.lap_s
    return car.laps(1, 0.4, slow_s, flag="sc").laps(1, 0.4, slow_s, flag="sc", neutral_time=200)


def test_the_engineer_may_drive_to_the_likeliest_count(in_doubt):
    choice, keys = count_choice(in_doubt.advice), Keys(in_doubt.race)
    assert choice.covering and choice.covered == choice.likeliest + 1
    assert in_doubt.said["call"]["epl_kwh"] == choice.covered_kwh < choice.likeliest_kwh
    assert choice.covering_costs_s > 5
    keys.change(in_doubt.said["lap_count_choice"]["to_likeliest"])
    said = in_doubt.said
    assert said["call"]["epl_kwh"] == choice.likeliest_kwh
    assert said["laps_planned"] == said["laps_to_go"] and not said["lap_count_choice"]["covering"]
    keys.change(choice.to_covered)
    assert in_doubt.said["call"]["epl_kwh"] == choice.covered_kwh


@pytest.mark.parametrize("laps_late", [0, 1])
def test_the_last_lap_to_save_the_longer_race_is_the_last(in_doubt, laps_late):
    choice = count_choice(in_doubt.advice)
    Keys(in_doubt.race).change(choice.to_likeliest)
    assert "saved" not in in_doubt.warnings
    after_lap(in_doubt, choice.last_lap_to_save - 3)
    assert f"Lap {choice.last_lap_to_save} is the last" in in_doubt.warnings
    after_lap(in_doubt, choice.last_lap_to_save - 1 + laps_late)
    assert ("LAST CHANCE", "out of")[laps_late] in in_doubt.warnings
    in_doubt.tell("official", laps=choice.covered)
    assert in_doubt.said["feasible"] == (not laps_late)
    assert in_doubt.said["laps_planned"] == choice.covered - in_doubt.lap
    assert in_doubt.said["lap_count_choice"] is None


def test_the_choice_does_not_outlive_its_doubt(in_doubt):
    Keys(in_doubt.race).change(count_choice(in_doubt.advice).to_likeliest)
    counts = in_doubt.counts
    in_doubt.laps(1, 0.9, 70, neutral_time=5)
    assert in_doubt.counts == counts and count_choice(in_doubt.advice).covering


def test_a_lapsed_choice_does_not_come_back_with_its_count(timed):
    car = timed().laps(20, leader_s=81.9)
    counts = car.counts
    Keys(car.race).change(count_choice(car.advice).to_likeliest)
    assert not count_choice(car.laps(1, leader_s=81.9).advice).covering
    assert car.laps(1, leader_s=95).counts != counts
    assert car.laps(1, leader_s=68.8).counts == counts and count_choice(car.advice).covering
