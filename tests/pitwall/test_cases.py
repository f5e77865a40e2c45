"""The faults that cost real races, each with its right answer."""

import pytest

from liftcoast.errors import InputError

RULES_2018 = {"rules.neutralisation.remedy": "none", "rules.clock.stops_under_red": False}
RULES_2022 = {"rules.neutralisation.remedy": "time"}


@pytest.fixture
def papers(driver):
    """The paper's race of 34 laps."""
    return lambda *arguments: driver("marrakesh-paper", *arguments)


@pytest.mark.parametrize(("leader_s", "laps", "margin_s"), [(81.7, 35, 3.9), (81.9, 34, 2.7)])
@pytest.mark.parametrize("done", [1, 20, 32])
def test_the_count_follows_the_leaders_clock_not_ours(timed, leader_s, laps, margin_s, done):
    said = timed().laps(done, 1.47, leader_s, lap_time=82.0).said
    assert (said["laps_to_go"], said["lap_margin_s"]) == (laps - done, pytest.approx(margin_s))


def test_a_count_too_close_to_call_covers_the_longer_race(timed):
    close = timed().laps(20, leader_s=81.9)
    assert (close.said["laps_to_go"], close.said["laps_planned"]) == (14, 15)
    assert close.said["call"]["epl_kwh"] < close.energy_kwh / 15
    assert timed().laps(20, leader_s=83).said["laps_planned"] == 14


def test_a_leader_who_crosses_at_44_45_leaves_two_laps(timed):
    log = timed()
    log.tell("reading", lap=33, energy_kwh=3.0, leader_clock=44 * 60 + 45)
    assert (log.said["laps_to_go"], log.said["laps_planned"], log.said["lap_margin_s"]) == (
        2,
        2,
        15,
    )


def test_two_laps_on_two_kwh_get_a_target_outside_the_model(papers):
    log = papers({"rules.clock.duration_s": 2700})
    log.tell("reading", lap=33, energy_kwh=2.0, battery_c=50, leader_clock=44 * 60 + 45)
    assert 0.9 < log.said["call"]["epl_kwh"] < 1.0 and not log.said["feasible"]
    assert any("outside the model" in warning for warning in log.said["warnings"])


def test_safety_car_laps_teach_nothing(timed):
    log = timed().laps(5, 1.53, target_kwh=1.5, battery_c=None)
    learned = log.said["learned"]
    assert learned["bias_kwh"] > 0.01 and learned["pace_s"] != 0
    assert log.safety_car(3, target_kwh=1.5).said["learned"] == learned
    assert log.laps(1, 1.56, 90, target_kwh=1.5).said["learned"] == learned  # nor does the restart


@pytest.mark.parametrize(
    ("rules", "deducted_kwh", "added_s"), [(RULES_2018, 0, 0), ({}, 5, 0), (RULES_2022, 0, 225)]
)
def test_five_and_a_half_minutes_under_each_seasons_rules(timed, rules, deducted_kwh, added_s):
    log = timed(rules).laps(14).safety_car(3, neutral_time=330)
    assert (log.said["energy_deducted_kwh"], log.said["added_time_s"]) == (deducted_kwh, added_s)
    assert log.advice.plan.request.state.energy_kwh == pytest.approx(log.energy_kwh - deducted_kwh)
    assert log.said["laps_to_go"] == (18 if added_s else 15)


def test_nothing_is_deducted_after_minute_40_where_the_rules_say_so(timed):
    log = (
        timed({"rules.neutralisation.deduct_until_s": 2400})
        .laps(27)
        .safety_car(2, neutral_time=260)
    )
    assert log.said["energy_deducted_kwh"] == 2  # out from 37:13 to 41:33


def test_a_safety_car_that_is_still_out_is_allowed_for(timed, driver):
    def still_out(log):
        return log.laps(10, log.energy_kwh / 37, log.race.bundle.event.rules.typical_lap_s).laps(
            2, 0.5, 120, flag="sc"
        )

    energy = still_out(timed())
    assert energy.said["pending_deduction_kwh"] >= 4
    assert energy.said["call"]["epl_kwh"] < (energy.energy_kwh - 4) / energy.said["laps_to_go"]
    assert (
        still_out(timed(RULES_2022)).said["laps_planned"]
        >= still_out(timed(RULES_2018)).said["laps_planned"] + 2
    )
    assert still_out(driver("berlin-2024")).said["laps_planned"] >= 38 - 12 + 2


def test_the_expected_end_can_be_edited(timed):
    assert timed().laps(10).safety_car(1, neutral_expected=500).said["pending_deduction_kwh"] == 8


@pytest.mark.parametrize("percent", [False, True])
@pytest.mark.parametrize("on_dash", [False, True])
def test_five_deductions_count_once_each(timed, percent, on_dash):
    log = timed({"rules.dash_includes_deductions": on_dash}, percent=percent)
    for _ in range(5):
        log.laps(3).laps(1, 0.5 + on_dash, 130, flag="sc", neutral_time=109)
    assert log.said["energy_deducted_kwh"] == 5
    assert log.advice.plan.request.state.energy_kwh == pytest.approx(52 - 15 * 1.513 - 2.5 - 5)
    assert not log.advice.situation.doubts


def test_official_figures_overrule_computed_ones(timed):
    log = (
        timed()
        .laps(10)
        .safety_car(2, neutral_time=250)
        .laps(official_deduction_kwh=3, official_laps=36)
    )
    assert (log.said["energy_deducted_kwh"], log.said["laps_to_go"]) == (3, 23)
    assert log.safety_car(1, neutral_time=61).said["energy_deducted_kwh"] == 4


def test_a_late_safety_car_that_leaves_no_room_for_an_attack(timed):
    said = timed(RULES_2018).laps(29, attack=False).safety_car(3, neutral_time=390).said
    assert said["call"] and not said["feasible"]
    assert any("no longer fit" in warning and "penalty" in warning for warning in said["warnings"])


@pytest.mark.parametrize(
    ("frozen", "laps_left"), [(True, 240 / 82.7 - 0.8), (False, 110 / 82.7 - 0.8)]
)
def test_an_attack_timer_runs_or_freezes_behind_the_safety_car(timed, frozen, laps_left):
    log = (
        timed({"rules.attack.frozen_when_neutral": frozen}).laps(2).laps(attack=True).safety_car(1)
    )
    assert log.advice.situation.attacks.laps_running == pytest.approx(laps_left)


def test_no_attack_is_called_before_the_restart(timed):
    assert timed().laps(2).said["call"]["attack"]
    assert not timed().laps(2).safety_car(1).said["call"]["attack"]
    assert timed().laps(2).safety_car(1, neutral_time=130).said["call"]["attack"]


def test_a_lap_down_is_a_lap_fewer_while_the_longer_race_is_covered(timed):
    said = timed().laps(20, leader_s=83, lap_time=88).said
    assert (said["laps_to_go"], said["laps_planned"]) == (13, 14)
    assert timed({"may_unlap": False}).laps(20, leader_s=83, laps_down=1).said["laps_planned"] == 13


@pytest.mark.parametrize("target_kwh", [1.35, 1.53])
def test_saving_on_purpose_is_not_a_more_efficient_car(timed, target_kwh):
    log = timed()
    lap_s = float(log.race.bundle.surrogate(1.35, 1, 0, 40, 30, 25).lap_time_s)
    learned = log.laps(11, 1.35, lap_s, target_kwh=target_kwh, attack=False).said["learned"]
    assert (learned["pace_s"], learned["bias_kwh"]) == pytest.approx((0, 0), abs=0.02)


@pytest.mark.parametrize("leader_s", [130, 28 * 60 + 10])
@pytest.mark.parametrize("flag", ["red", "green"])
def test_a_red_flag_lap_counts_and_stays_out_of_the_pace(timed, leader_s, flag):
    log = timed().laps(10)
    learned = log.said["learned"]
    said = log.laps(1, 0.6, leader_s, flag=flag, lap_time=28 * 60 + 10).laps(1).said
    assert (said["lap"], said["laps_to_go"], said["learned"]) == (12, 22, learned)


def test_a_leaders_clock_that_runs_backwards_is_set_aside_or_refused_in_a_file(
    timed, command, write
):
    log = timed().laps(10).laps(leader_clock=91)
    assert "leader_clock is 91" in log.warnings and log.counts[0] == 34
    path = write("lap,energy_kwh,leader_clock\n1,50.3,88\n2,48.8,80\n")
    assert "lap 2: leader_clock is 80" in command.refusal(
        "replay", path, "--event", "marrakesh-2020"
    )


def test_a_battery_reading_with_a_slipped_point_is_set_aside(papers):
    log = papers().laps(battery_c=21.4).laps(battery_c=2.27)
    assert (
        log.advice.plan.request.state.battery_c > 22 and "Battery 2.27" in log.said["warnings"][0]
    )


def test_a_lap_entered_twice_is_an_edit_and_one_after_the_flag_is_refused(papers, command, write):
    log, clean = papers().laps(20), papers().laps(20)
    right = {"lap": 14, "energy_kwh": round(52 - 14 * 1.513, 6), "flag": "green"}
    log.tell("reading", lap=14, energy_kwh=30.0, flag="sc").tell("reading", **right)
    assert log.said == clean.said
    rows = "".join(f"{lap},{52 - 1.4 * lap:.2f}\n" for lap in range(1, 36))
    said = command.refusal("replay", write("lap,energy_kwh\n" + rows), "--event", "marrakesh-paper")
    assert "lap 35: the flag fell after lap 34" in said


def test_an_estimated_count_accepts_further_laps(timed):
    log = timed().laps(33, 1.4, 83, leader_clock=None)
    assert (
        "estimated" in log.said["lap_count_doubt"]
        and log.said["laps_planned"] > log.said["laps_to_go"]
    )
    assert log.laps(3, 1.4, leader_clock=None).said["lap"] == 36


def test_a_slipped_decimal_point_or_unit_is_caught(papers):
    with pytest.raises(InputError, match=r"Did you mean 31\.45 kWh"):
        papers().laps(13).laps(energy_kwh=314.5)
    said = papers().laps(16).laps(energy_kwh=50).said
    assert "Did you mean 50 %" in said["warnings"][0]
    assert said["call"]["epl_kwh"] < 1.6


def test_the_grid_and_the_flag_raise_no_alarm(papers):
    grid, flag = papers().said, papers().laps(34, 1.52, 80, battery_c=None, q_mode=3).said
    assert grid["feasible"] and not grid["warnings"]
    assert flag["feasible"] and not flag["warnings"] and flag["call"] is None


def test_coarse_and_missed_readings_widen_the_reserve(papers):
    def reserve_kwh(log):
        return log.advice.plan.request.margins.reserve_kwh

    coarse = papers()
    for lap in range(1, 11):
        coarse.tell("reading", lap=lap, energy_pct=round(100 - 2.93 * lap))
    missed = [reserve_kwh(papers().laps(9).laps(count, energy_kwh=None)) for count in (0, 1, 3)]
    assert missed[0] == 0.05 < missed[1] < missed[2] and reserve_kwh(coarse) > 0.08


def test_without_temperatures_the_margin_widens_and_energy_alone_is_on_offer(papers):
    log = papers().laps(5)
    assert log.advice.plan.request.margins.battery_c > 1
    assert any("unmeasured" in warning for warning in log.said["warnings"])
    assert (
        log.said["call"]["q_mode"]
        > 0
        == log.laps(changes={"energy_only": True}).said["call"]["q_mode"]
    )


def test_an_attack_schedule_stays_unless_another_gains_a_tenth(papers):
    def released(lap):
        log = papers({"attack_on": [4, lap]})
        return log.laps(1, battery_c=21.4, changes={"attack_on": []}).advice.plan.attack_laps

    assert (released(7), released(33)) == ([4, 7], [3, 5])
