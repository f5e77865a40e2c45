"""The gauntlet's true car, race control and stewards against sums done apart, and its command."""

import subprocess
import sys
from copy import copy
from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace as edited

from liftcoast import api
from liftcoast.bundle.bundle import Bundle
from liftcoast_training.benchmarks.gauntlet import jobs, stewards
from liftcoast_training.benchmarks.gauntlet.calls import Call, RaceOutcome, RefusedError
from liftcoast_training.benchmarks.gauntlet.car import Car
from liftcoast_training.benchmarks.gauntlet.race import TrueRace
from liftcoast_training.benchmarks.gauntlet.runner import Runner
from liftcoast_training.benchmarks.gauntlet.scores import Score
from liftcoast_training.benchmarks.gauntlet.troubles import (
    MOST_LAPS,
    Incident,
    LapTroubles,
    Phase,
    Troubles,
    draw_troubles,
)
from liftcoast_training.benchmarks.gauntlet.yardstick import yardstick_race
from liftcoast_training.cli import main

EVENTS = "berlin-2024", "marrakesh-2020", "marrakesh-paper", "monaco-gen4"


@cache
def car_of(event):
    return Car(Bundle(event).folder)


def with_rules(event, **changes):
    car = copy(car_of(event))
    car.event = edited(car.event, rules=edited(car.event.rules, **changes))
    return car


def safety_car(event, from_laps, seconds, one_lap_more=False):
    to_laps = from_laps + seconds / car_of(event).event.rules.neutralisation.lap_s
    phases = Phase("sc", from_laps, seconds, 3.0), Phase("green", to_laps, 0.0, 5.0)
    return Incident(phases, 60.0, one_lap_more)


class Script:
    """Calls one target throughout, attacks and stops on the laps given, and keeps what it is told."""

    def __init__(self, epl_kwh, attacks=(3, 8), stops=(), questions=()):
        self.epl_kwh, self.attacks, self.stops, self.questions = epl_kwh, attacks, stops, questions
        self.facts = []

    def tell(self, fact, now_s):
        self.facts.append(fact)

    def told(self, kind):
        return [fact for fact in self.facts if fact["kind"] == kind]

    def call(self):
        lap = len(self.told("reading")) + 1
        boost_kwh = 4.05 if lap in self.stops else None
        return Call(self.epl_kwh, 0, lap in self.attacks, None, boost_kwh, 99, self.questions)


def run(event, script, car=None, **troubles):
    race = TrueRace(car or car_of(event), Troubles(22.0, **troubles))
    return race, race.run(script)


@pytest.mark.parametrize("event", EVENTS)
def test_the_true_car_drives_a_clean_race_as_the_planner_expects(event):
    plan = api.plan(event, ambient_c=22.0)

    class Sheet(Script):
        def call(self):
            lap = plan.laps[len(self.facts)]
            return Call(lap.epl_kwh, lap.q_mode, lap.attack, lap.attack_s, lap.boost_kwh)

    race, outcome = run(event, Sheet(0), leader_advantage=0.003)
    assert outcome.legal and outcome.laps == len(plan.laps)
    assert outcome.racing_time_s == pytest.approx(plan.race_time_s, abs=0.1)
    assert race.energy_kwh == pytest.approx(plan.laps[-1].energy_kwh, abs=0.005)
    assert race.battery_c == pytest.approx(plan.laps[-1].battery_c, abs=0.05)


@pytest.mark.parametrize(("event", "ambient_c"), [*((e, 22.0) for e in EVENTS), (EVENTS[2], 33.0)])
def test_the_yardstick_is_as_quick_as_the_planner_in_a_clean_race(event, ambient_c):
    outcome = yardstick_race(car_of(event), Troubles(ambient_c, leader_advantage=0.003))
    assert outcome.legal
    assert outcome.racing_time_s < api.plan(event, ambient_c=ambient_c).race_time_s + 0.15


@pytest.mark.parametrize("event", EVENTS)
def test_below_the_range_laps_are_slower_and_cooler_without_a_step(event):
    low_kwh = car_of(event).event.ranges.epl_kwh[0]
    epl_kwh = low_kwh * np.array([0.3, 0.6, 0.99, 1.0, 1.01])
    used_kwh, time_s, heating_c = car_of(event).lap(epl_kwh, 1, 0, 20, 40, 25)
    assert used_kwh == pytest.approx(epl_kwh, abs=0.002)
    assert (np.diff(time_s) < 0).all() and (np.diff(heating_c) > 0).all() and heating_c[0] > 0
    assert time_s[2] - time_s[3] == pytest.approx(time_s[3] - time_s[4], rel=0.1)


@pytest.mark.parametrize(
    ("event", "script", "failure"),
    [
        ("berlin-2024", Script(1.1), stewards.OUT_OF_ENERGY),
        ("marrakesh-paper", Script(1.5), stewards.OVERHEATED),
        ("berlin-2024", Script(0.9, attacks=(2, 8)), stewards.ATTACK_BARRED),
        ("berlin-2024", Script(0.9, attacks=(3, 4)), stewards.ATTACK_OWED),
        ("berlin-2024", Script(0.9, attacks=(3, 38)), stewards.ATTACK_OVERRUN),
        ("monaco-gen4", Script(1.5, stops=(13,)), stewards.STOP_OUTSIDE_WINDOW),
        ("monaco-gen4", Script(1.5, stops=(21,)), stewards.STOP_OUTSIDE_WINDOW),
        ("monaco-gen4", Script(1.5), stewards.STOP_OWED),
        ("monaco-gen4", Script(1.5, attacks=(3, 31), stops=(14,)), None),
    ],
)
def test_the_stewards_see_each_offence(event, script, failure):
    _, outcome = run(event, script, heat_scale=1.1)
    assert outcome.failures == ((failure,) if failure else ())


def test_a_lap_below_the_minimum_is_charged_it_unless_exempt():
    """The first lap, the last, the pit lap and the two under the safety car are exempt."""
    incidents = (safety_car("monaco-gen4", 5.0, 140.0), safety_car("monaco-gen4", 9.5, 14.0))
    race, outcome = run("monaco-gen4", Script(1.2, stops=(18,)), incidents=incidents)
    used_kwh = 3 * 1.2 + 0.7 + (0.9 * 1.2 + 0.1 * 0.7) + 26 * 1.3
    assert outcome.laps == 31
    assert race.energy_kwh == pytest.approx(51.25 + 4.05 - used_kwh, abs=0.01)


def test_a_stop_under_a_flag_is_cheaper_and_does_not_lengthen_the_flag():
    event, scripts = "monaco-gen4", [Script(1.5, stops=(lap,)) for lap in (15, 18)]
    incidents = (safety_car(event, 14.5, 210.0),)
    under, clear = (run(event, script, incidents=incidents)[1] for script in scripts)
    saved_s = 49 * (1 - car_of(event).event.rules.typical_lap_s / 140)
    assert clear.racing_time_s - under.racing_time_s == pytest.approx(saved_s, abs=0.01)
    assert scripts[0].told("flag") == scripts[1].told("flag")


@pytest.mark.parametrize(
    ("remedy", "official"),
    [("energy", {"deduction_kwh": 5.0}), ("time", {"added_time_s": 225.0}), ("none", None)],
)
def test_five_and_a_half_minutes_of_safety_car_in_a_timed_race(remedy, official):
    event, script = "marrakesh-2020", Script(1.2)
    rule = edited(car_of(event).event.rules.neutralisation, remedy=remedy)
    car, incidents = with_rules(event, neutralisation=rule), (safety_car(event, 14.4, 330.0),)
    _, outcome = run(event, script, car, incidents=incidents)
    assert script.told("official") == ([{"kind": "official", **official}] if official else [])
    out, back = (fact["at_s"] for fact in script.told("flag"))
    assert back - out == pytest.approx(332, abs=0.11)
    time_up_s, (clock,) = 2700 + 225 * (remedy == "time"), script.told("clock")
    assert clock["at_s"] + clock["remaining_s"] == pytest.approx(time_up_s, abs=0.6)
    *_, before_s, after_s = (fact["leader_clock"] for fact in script.told("reading"))
    assert outcome.legal and before_s < time_up_s <= after_s


def test_a_red_flag_stops_the_clock_but_not_the_timing():
    phases = Phase("red", 10.0, 900.0, 2.0), Phase("green", 10.0, 0.0, 2.0)
    script, incidents = Script(1.4), (Incident(phases, 60.0, False),)
    _, outcome = run("marrakesh-2020", script, incidents=incidents)
    assert outcome.laps == run("marrakesh-2020", Script(1.4))[1].laps
    assert script.told("reading")[10]["lap_time"] == pytest.approx(983, abs=2)
    (clock,) = script.told("clock")
    assert clock["at_s"] + clock["remaining_s"] == pytest.approx(3600, abs=0.6)


@pytest.mark.parametrize(
    ("from_laps", "one_more", "laps"), [(10.0, False, 40), (10.0, True, 41), (36.0, True, 38)]
)
def test_laps_are_added_unless_the_restart_comes_too_late(from_laps, one_more, laps):
    incidents = (safety_car("berlin-2024", from_laps, 300.0, one_more),)
    assert run("berlin-2024", Script(0.8), incidents=incidents)[1].laps == laps


def test_a_time_cap_ends_the_race():
    car = with_rules("berlin-2024", time_cap_s=2000.0)
    assert run("berlin-2024", Script(1.0), car)[1].laps == 31  # at 65.5 s, after a start of 7.8 s


@pytest.mark.parametrize(("frozen", "failures"), [(True, (stewards.ATTACK_OWED,)), (False, ())])
def test_an_attack_under_a_safety_car_runs_or_freezes(frozen, failures):
    event = "berlin-2024"
    car = with_rules(
        event, attack=edited(car_of(event).event.rules.attack, frozen_when_neutral=frozen)
    )
    script, incidents = Script(0.9, attacks=(3, 6)), (safety_car(event, 2.5, 200.0),)
    assert run(event, script, car, incidents=incidents)[1].failures == failures


def test_a_missed_attack_goes_unsaid_until_the_engineer_is_asked():
    script = Script(0.9, questions=(("attack", 3), ("attack", 8)))
    silent = (LapTroubles(confirmed=False),) * MOST_LAPS
    _, outcome = run("berlin-2024", script, laps=silent, missed_attacks=(0,))
    assert outcome.failures == (stewards.ATTACK_OWED,)
    assert not any("attack" in fact for fact in script.told("reading"))
    assert script.told("attack") == [
        {"kind": "attack", "lap": 3, "taken": False},
        {"kind": "attack", "lap": 8, "taken": True, "attack_s": 120.0},
    ]


def test_a_refusal_is_counted_and_a_crash_is_a_failure():
    class Failing(Script):
        def tell(self, fact, now_s):
            super().tell(fact, now_s)
            if fact["lap"] == 20:
                raise self.error

    refusing, crashing = Failing(0.9), Failing(0.9)
    refusing.error, crashing.error = RefusedError(), KeyError()
    assert run("berlin-2024", refusing)[1].refusals == 1
    assert run("berlin-2024", crashing)[1].failures == (stewards.CALLER_CRASHED,)


def test_covering_a_lap_that_never_comes_costs_about_its_energy():
    car, troubles = car_of("berlin-2024"), Troubles(22.0)
    plain, covering = (yardstick_race(car, troubles, covered_laps=c) for c in ((), [39] * 38))
    one_lap_s = api.plan("berlin-2024").s_per_kwh * 38.5 / 39
    assert covering.racing_time_s - plain.racing_time_s == pytest.approx(one_lap_s, rel=0.15)


def test_the_troubles_are_seeded_and_span_what_the_manual_says():
    event = car_of("berlin-2024").event
    drawn = [draw_troubles(event, seed) for seed in range(200)]
    assert drawn[7] == draw_troubles(event, 7) != drawn[8]
    for name, low, high in (("heat_scale", 0.92, 1.25), ("driver_bias", -0.01, 0.03)):
        values = [getattr(troubles, name) for troubles in drawn]
        assert (min(values), max(values)) == pytest.approx((low, high), abs=(high - low) / 20)
    flags = {p.flag for troubles in drawn for each in troubles.incidents for p in each.phases}
    assert flags == {"green", "sc", "fcy", "red"}


def test_a_race_is_left_out_only_if_the_yardstick_fails_too():
    def outcomes(*races):
        return [RaceOutcome(seed, *race) for seed, race in enumerate(races)]

    failed = ("overheated",), 30, 90.0
    ours = outcomes(failed, failed, ((), 30, 99.0), ((), 30, 104.0), ((), 31, 190.0))
    best = outcomes(failed, ((), 30, 100.0), failed, ((), 30, 100.0), ((), 30, 100.0))
    ours[3] = edited(ours[3], covering_time_s=103.0)
    score = Score(ours, best)
    assert [outcome.seed for outcome in score.failed] == [1] and score.finishing_share == 0.75
    assert (list(score.loss_s), list(score.cover_s)) == ([1.0], [3.0])


def test_a_worker_gives_the_same_races_and_the_folder_keeps_them(tmp_path, monkeypatch):
    folder = Bundle("monaco-gen4").folder
    runner = Runner(folder, workers=2, results_folder=tmp_path)
    job = runner.job("rival")
    apart = runner.outcomes(job, range(2))
    assert apart == Runner(folder).outcomes(job, range(2)) and all(each.legal for each in apart)
    monkeypatch.setattr(jobs.subprocess, "run", None)
    assert runner.outcomes(job, range(2)) == apart


def test_the_command_scores_and_traces_without_the_training_stack():
    command = "benchmark berlin-2024 --only gauntlet --seed-set tuning --count 2 --callers rival"
    program = (
        "import sys; sys.modules.update(torch=None, casadi=None); "
        "from liftcoast_training.cli import main; "
        f"words = {command.split()}; sys.exit(main(words) or main([*words, '--trace', '1']))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert b"2 of 2 races that could finish" in done.stdout and b"TRUE   lap 38" in done.stdout


def test_the_release_needs_its_source_tree(tmp_path, capsys):
    assert main(["benchmark", "berlin-2024", "--only", "gauntlet", "--release", str(tmp_path)]) == 2
    assert "0.2.0" in capsys.readouterr().err


@pytest.mark.parametrize("event", EVENTS)
def test_the_product_takes_every_fact_and_finishes(event):
    runner = Runner(Bundle(event).folder)
    outcomes = runner.outcomes(runner.job("product"), range(2))
    assert [(outcome.failures, outcome.refusals) for outcome in outcomes] == [((), 0)] * 2
