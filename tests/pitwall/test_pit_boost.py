"""Pit Boost in a live race. The window of monaco-gen4 runs from 30.75 down to 20.5 kWh."""

import pytest

ON_ENERGY = {"energy_only": True}


@pytest.fixture
def monaco(driver):
    def after(laps, changes=None):
        log = driver("monaco-gen4", ON_ENERGY | (changes or {}))
        return log.laps(laps, 1.727, 86.4)

    return after


def pits(said):
    return said["call"].get("boost_kwh")


def test_no_stop_is_called_when_a_slow_lap_would_arrive_above_the_window(monaco):
    log = monaco(11).tell("reading", lap=11, flag_now="sc")  # 32.25 kWh
    assert not pits(log.said) and not any(o["boost_kwh"] for o in log.said["options"])


@pytest.mark.parametrize("flag", ["sc", "fcy"])
def test_inside_the_window_a_neutralised_lap_brings_the_stop_forward(monaco, flag):
    log = monaco(13)
    assert not pits(log.said) and pits(log.tell("reading", lap=13, flag_now=flag).said)


def test_the_stop_keeps_a_margin_and_the_window_is_shown(monaco):
    log = monaco(9).follow(pits)
    arrives_kwh = log.energy_kwh - log.said["call"]["epl_kwh"]
    assert log.energy_kwh - 0.5 < 30.75 and arrives_kwh > 20.5 + 1.7  # a spare lap
    assert log.said["pit_laps"][0] == log.lap + 1 < log.said["pit_laps"][1]
    assert {o["boost_kwh"] for o in log.said["options"]} == {0, 3.2, 4.05}


@pytest.mark.parametrize("really_taken", [False, True])
def test_a_stop_without_a_reading_counts_only_once_the_energy_shows_it(monaco, really_taken):
    log = monaco(11, {"boost_on": 13}).laps(1, 1.727, 86.4)
    boost_kwh = pits(log.said)
    log.laps(1, 1.727 - really_taken * boost_kwh, 86.4, energy_kwh=None)
    assert log.said["boost_due"] and log.said["questions"] == [{"about": "boost", "lap": 13}]
    assert not pits(log.said)  # the next reading can still tell in time
    log.laps(1, 1.727, 86.4)
    assert (log.said["boost_due"], log.said["questions"]) == (not really_taken, [])
    assert really_taken or (log.follow(pits).energy_kwh - 1.9 > 20.5 and log.said["feasible"])


def test_a_called_stop_that_the_reading_does_not_show_is_called_again(monaco):
    log = monaco(9).follow(pits).laps(1, 1.727, 86.4)
    assert pits(log.said) and log.said["feasible"]


def test_a_confirmed_stop_counts_without_a_reading(monaco):
    log = monaco(13).laps(energy_kwh=None).tell("boost", lap=14, taken=True, boost_kwh=4.05)
    assert not log.said["boost_due"] and log.said["basis"]["boost"] == "measured"
    assert log.advice.situation.left_kwh == pytest.approx(51.25 - 14 * 1.73 + 4.05, abs=0.15)


@pytest.mark.parametrize("laps", [18, 20, 25])
def test_once_the_window_is_missed_the_call_is_to_pit_now_and_reach_the_flag(monaco, laps):
    log = monaco(laps)
    assert pits(log.said) and log.said["call"]["epl_kwh"] > 1.7 and "penalty" in log.warnings
    assert log.advice.plan.laps[-1].energy_kwh >= 0


@pytest.mark.parametrize(("next_kwh", "due"), [(1.727 - 3.2, False), (1.727, True)])
def test_a_visit_to_the_pit_lane_is_the_stop_unless_the_energy_says_otherwise(
    monaco, next_kwh, due
):
    log = monaco(13)
    log.tell("crossing", lap=14, at_s=log.clock_s + 100, pit=True)
    assert not log.said["boost_due"] and log.said["basis"]["boost"] == "inferred"
    log.laps(1, 1.727, 100).laps(1, next_kwh, 115)  # the line lies before the garage
    assert log.said["boost_due"] == due


def test_the_pit_lane_under_a_red_flag_is_no_stop(monaco):
    log = monaco(13)
    assert (
        log.tell("crossing", lap=13, at_s=log.clock_s)
        .tell("crossing", lap=14, at_s=log.clock_s + 900, pit=True)
        .said["boost_due"]
    )


def test_a_wet_lap_is_not_charged_the_minimum(monaco):
    low = {"rules.min_lap_kwh": 1.9}
    assert not monaco(5, low).said["feasible"] and monaco(5, low | {"wet": True}).said["feasible"]
