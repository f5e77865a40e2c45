"""The lap count through red flags, stops and laps lost. The right counts are worked by hand."""

import pytest

TIMED_GEN4 = {"rules.clock": {"duration_s": 2700, "extra_laps": 0}}


def stopped(timed, slow_laps_s=(), **red_lap):
    """18 laps of 82.7 s, any slow laps, and then a lap that holds a stoppage."""
    log = timed().laps(18)
    for lap_s in slow_laps_s:
        log.laps(1, 0.6, lap_s)
    return log.laps(1, 0.6, 1330, **red_lap)


@pytest.mark.parametrize("red_lap", [{"flag": "red"}, {}])
@pytest.mark.parametrize("slow_laps_s", [(), (120,), (110, 190)])
def test_after_a_stoppage_each_slow_lap_is_covered_as_a_racing_lap(timed, red_lap, slow_laps_s):
    log = stopped(timed, slow_laps_s, **red_lap)
    assert log.counts[1] == 34  # as if never stopped: 2700 s is 32.6 laps of 82.7 s
    assert "time remaining" in log.said["lap_count_doubt"]


def test_a_slow_lap_after_the_stoppage_is_covered_too(timed):
    assert stopped(timed, flag="red").laps(2, 0.6, 160).laps(3).counts[1] == 34


@pytest.mark.parametrize(("remaining_s", "laps"), [(1120, 34), (1040, 33), (600, 28)])
@pytest.mark.parametrize("as_a_fact", [False, True])
def test_the_time_remaining_settles_a_red_flag(timed, remaining_s, laps, as_a_fact):
    log = stopped(timed, flag="red")
    if as_a_fact:
        log.tell("clock", remaining_s=remaining_s - 10, at_s=log.clock_s + 10)
    else:
        log.tell("reading", lap=log.lap, time_remaining=remaining_s)
    log.laps(3)
    assert (log.counts, log.said["lap_count_doubt"]) == ((laps, laps), None)


def test_the_clock_is_read_while_the_race_stands_still(timed):
    log = timed().laps(18).tell("flag", flag="red", at_s=18 * 82.7 + 40)
    log.tell("clock", remaining_s=2700 - 18 * 82.7 - 40, at_s=2000)
    assert log.counts == (34, 34)
    log.tell("flag", flag="green", at_s=18 * 82.7 + 1240).laps(1, 1.2, 1200 + 82.7)
    assert log.counts == (34, 34)


def test_a_stopped_clock_typed_under_the_red_flag_is_not_counted_twice(timed):
    log = timed().laps(18).tell("reading", lap=18, flag_now="red", time_remaining=1140)
    assert log.laps(1, 1.2, 1300, flag="red").counts[1] == 34  # 13.8 laps, and then one more


def test_a_clock_that_does_not_stop_counts_the_stoppage(timed):
    log = timed({"rules.clock.stops_under_red": False}).laps(10).laps(1, 0.6, 900, flag="red")
    assert log.counts == (24, 24)  # 973 s are left after lap 11


@pytest.mark.parametrize(("repair_s", "laps"), [(602.7, 28), (300, 32), (1000, 23)])
def test_our_own_long_stop_costs_us_laps_and_is_no_red_flag(timed, repair_s, laps):
    log = timed().laps(9).laps(lap_time=repair_s).laps(4)
    assert log.counts == (laps, laps + 1) and "lapped" in log.said["lap_count_doubt"]


def test_a_repair_shows_once_the_leaders_clock_is_back(timed):
    log = timed().laps(9).laps(lap_time=602.7, leader_clock=None)
    assert log.counts[1] >= 34 and log.laps(2).counts[0] == 28


@pytest.mark.parametrize(("lap_s", "laps"), [(84.0, 34), (86.0, 33), (89.0, 32)])
def test_a_slow_car_is_expected_to_be_lapped_before_the_flag(timed, lap_s, laps):
    log = timed().laps(10, lap_time=lap_s)  # the leader finishes at 2812 s
    assert log.counts == (laps, min(laps + 1, 34))


def test_without_unlapping_the_longer_race_is_covered_only_while_it_is_close(timed):
    counts = [timed({"may_unlap": False}).laps(10, lap_time=s).counts for s in (85.4, 87.0)]
    assert counts == [(33, 34), (33, 33)]


def test_a_phantom_crossing_does_not_make_its_car_the_leader(timed):
    log = timed()
    for lap in range(1, 21):
        log.tell("crossing", lap=lap, at_s=5.5 + 82.7 * lap)
        log.tell("crossing", car="44", lap=lap, at_s=9 + 82.7 * lap - 70 * (lap >= 8))
    assert log.counts == (34, 34)


def test_the_leaders_stop_is_counted_until_it_has_been_made(driver):
    log = driver("monaco-gen4", TIMED_GEN4).laps(1, 1.9, 91).laps(7, 1.68, 86)
    assert log.counts[0] == 31  # lap 31 ends at 2671 s without the stop's 44 s
    assert log.laps(5, 1.68, 86).laps(1, 1.68, 130).laps(4, 1.68, 86).counts[0] == 31


def test_a_time_cap_ends_a_race_that_is_run_to_laps(driver):
    log = driver("berlin-2024", {"rules.time_cap_s": 2000}).laps(10, 1.0, 66.0)
    assert log.counts[0] == 31


def test_slow_laps_without_a_flag_cover_the_laps_that_they_may_add(driver):
    log = driver("berlin-2024").laps(10, 1.0, 66.5).laps(3, 0.45, 100).laps(2, 1.0, 66.5)
    assert log.counts == (38, 41) and not log.advice.situation.doubts
    assert log.laps(1, 1.0, 66.5, official_laps=40).counts == (40, 40)


def test_a_rivals_stop_is_not_a_safety_car(driver):
    log = driver("monaco-gen4").laps(13, 1.7, 86).laps(1, 1.7, 132).laps(2, 1.7, 86)
    assert log.counts == (31, 31)


@pytest.mark.parametrize("laps_under_it", [0, 1])
def test_out_so_far_is_used(timed, laps_under_it):
    log = timed().laps(10).laps(laps_under_it, 0.5, 130, flag="sc")
    log.tell("reading", lap=log.lap, flag_now="sc", neutral_so_far=400)
    assert log.said["pending_deduction_kwh"] == 9  # and one more lap of 130 s, keyed late
    assert log.laps(1, 0.5, 130, flag="sc").laps().said["energy_deducted_kwh"] >= 6


@pytest.mark.parametrize(("keyed_s", "covered_kwh"), [(178, 3), (171, 3), (168, 2), (181, 3)])
@pytest.mark.parametrize("by_race_time", [False, True])
def test_a_keyed_length_near_a_step_covers_it_until_it_is_official(
    timed, keyed_s, covered_kwh, by_race_time
):
    log = timed().laps(10)
    if by_race_time:
        log.tell("flag", flag="sc", at_s=850).tell("flag", flag="green", at_s=850 + keyed_s)
        log.laps(2, 0.7, 120)
    else:
        log.safety_car(2, neutral_time=keyed_s)

    def deducted_kwh():
        return log.energy_kwh - log.advice.plan.request.state.energy_kwh

    assert log.said["energy_deducted_kwh"] == keyed_s // 60
    assert deducted_kwh() == pytest.approx(covered_kwh, abs=1e-3)
    log.tell("official", deduction_kwh=2)
    assert deducted_kwh() == pytest.approx(2, abs=1e-3)


def test_the_timekeepers_own_length_needs_no_covering(timed):
    log = timed().laps(10)
    for flag, at_s in (("sc", 850), ("green", 1028)):
        log.tell("flag", flag=flag, at_s=at_s, source="feed")
    assert log.laps(2, 0.7, 120).said["pending_deduction_kwh"] == 0


def test_a_yellow_that_becomes_a_safety_car_is_one_neutralisation(timed):
    log = timed().laps(10)
    for flag, at_s in (("fcy", 850), ("sc", 895), ("green", 1000)):
        log.tell("flag", flag=flag, at_s=at_s)
    assert log.said["energy_deducted_kwh"] + log.said["pending_deduction_kwh"] == 2
    assert log.laps(2, 0.8, 110).said["energy_deducted_kwh"] == 2


def test_an_official_count_holds_until_the_next_safety_car(driver):
    log = driver("berlin-2024").laps(10, 1.0, 66.5).safety_car(2, neutral_time=200)
    assert log.counts == (39, 40) and log.tell("official", laps=40).counts == (40, 40)
    assert log.laps(5, 1.0, 66.5).safety_car(1, neutral_time=100).counts == (41, 42)


def test_an_unknown_flag_is_not_taken_for_green(timed):
    log = timed().laps(2)
    assert log.said["call"]["attack"]
    log.tell("flag", flag="unknown", spelled="CODE 60", at_s=170)
    assert log.said["flag"] == "CODE 60" and not log.said["call"]["attack"]


def test_the_chequered_flag_ends_our_race_at_our_next_crossing(timed):
    log = timed()
    for lap in range(1, 11):
        log.tell("crossing", car="1", lap=lap, at_s=82.0 * lap)
        if lap < 10:
            log.tell("crossing", lap=lap, at_s=83.0 * lap)
    assert log.tell("flag", flag="chequered", at_s=815).counts == (10, 10) and log.said["call"]
    assert log.tell("crossing", lap=10, at_s=830).said["call"] is None


@pytest.mark.parametrize(
    ("laps_later", "source", "covered"), [(1, "official", 40), (8, "official", 41), (1, "feed", 41)]
)
def test_the_same_total_after_a_restart_says_that_nothing_was_added(
    driver, laps_later, source, covered
):
    log = driver("berlin-2024").laps(5, 1.0, 66.5).safety_car(2, neutral_time=200)
    log.tell("official", laps=40, source=source).laps(5, 1.0, 66.5).laps(
        1, 0.8, 80, neutral_time=40
    )
    log.laps(laps_later, 1.0, 66.5).tell("official", laps=40, source=source)
    assert log.counts == (40, covered)
