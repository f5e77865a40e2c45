"""Attack mode in a live race: what is assumed, what is asked, and what timing shows."""

import pytest


def attacks(log):
    return [(attack["lap"], attack["basis"]) for attack in log.said["attacks"]]


def timing(log, attack_laps, laps, lap_s=86.4):
    for lap in range(1, laps + 1):
        log.tell("crossing", lap=lap, at_s=5 + lap_s * lap, attack=lap in attack_laps)
    return [(attack["lap"], attack["attack_s"]) for attack in log.said["attacks"]]


@pytest.mark.parametrize("lap_3", [{"flag": "fcy"}, {"flag": "sc"}, {"neutral_time": 30}])
@pytest.mark.parametrize("taken", [False, True])
def test_an_attack_that_a_flag_cut_across_is_asked_about(timed, lap_3, taken):
    log = timed().laps(2)
    assert log.said["call"]["attack"]
    assert not log.tell("reading", lap=2, flag_now="fcy").said["call"]["attack"]
    log.laps(1, 1.0, 110, **lap_3)
    assert log.said["questions"] == [{"about": "attack", "lap": 3}] and "lap 3" in log.warnings
    assert log.said["attacks_left"] == 2  # the side that cannot end in a penalty
    log.tell("attack", lap=3, taken=taken)
    assert (log.said["questions"], log.said["attacks_left"]) == ([], 2 - taken)


def test_timing_answers_that_question(timed):
    log = timed().laps(2)
    assert log.said["call"]["attack"]
    log.tell("crossing", lap=3, at_s=log.clock_s + 110, attack=True).laps(1, 1.0, 110, flag="fcy")
    assert attacks(log) == [(3, "inferred")] and not log.said["questions"]


@pytest.mark.parametrize("event", ["marrakesh-paper", "berlin-2024", "monaco-gen4"])
def test_an_unconfirmed_attack_is_assumed_and_asked_about_in_time(driver, event):
    log = driver(event, {"energy_only": True}).follow(lambda said: said["lap"] == 3)
    assert attacks(log) == [(3, "assumed")] and log.said["basis"]["attacks"] == "assumed"
    for question in log.follow(lambda said: said["questions"]).said["questions"]:
        log.tell("attack", lap=question["lap"], taken=False)
    assert log.said["attacks_left"] == 2 and log.said["feasible"]


def test_an_attack_that_is_seen_overturns_one_that_was_assumed(timed):
    log = timed().follow(lambda said: said["lap"] == 15).laps(attack=True)
    assert attacks(log) == [(3, "assumed"), (16, "measured")] and "allow no" not in log.warnings


def test_an_attack_told_during_its_lap_is_the_call_and_completes_no_lap(timed):
    log = timed({"attack_on": [20]}).laps(9).tell("attack", lap=10, taken=True)
    assert (log.said["lap"], log.said["call"]["attack"]) == (9, True)


def test_laps_that_tie_are_shown_as_a_range_and_any_of_them_can_be_picked(driver):
    log = driver("berlin-2024", {"energy_only": True}).laps(2, 1.2, 70)
    first, last = log.said["attack_laps"]
    assert first == 3 and first + 10 < last <= log.said["last_attack_lap"]
    for option in log.said["options"][1:]:
        picked = driver("berlin-2024", {"energy_only": True}).laps(2, 1.2, 70)
        call = picked.tell("reading", lap=2, changes=option["changes"]).said["call"]
        assert (call["attack"], call.get("attack_s")) == (option["attack"], option.get("attack_s"))


@pytest.mark.parametrize(
    ("attack_laps", "read"),
    [
        ([6, 7, 8, 20, 21, 22], [(6, 240), (20, 240)]),
        ([6, 7, *range(20, 25)], [(6, 120), (20, 360)]),
        ([*range(6, 11), 20, 21], [(6, 360), (20, 120)]),
        ([*range(3, 9)], [(3, 240), (6, 240)]),
        ([*range(3, 10)], None),
    ],
)
def test_the_split_and_attacks_back_to_back_are_read_from_timing(driver, attack_laps, read):
    found = timing(driver("monaco-gen4"), attack_laps, 26)
    assert sum(seconds for _, seconds in found) == 480 and found == (read or found)


@pytest.mark.parametrize("typed_s", [None, 240])
def test_no_third_attack_is_called_while_two_back_to_back_still_look_like_one(driver, typed_s):
    log = driver("monaco-gen4").tell("attack", lap=3, taken=True, attack_s=typed_s)
    for laps in (7, 8):
        found = timing(log, range(3, 9), laps)
        assert not log.said["call"]["attack"]
    assert sum(seconds for _, seconds in found) == 480 and found[0][1] == (typed_s or found[0][1])


def test_attacks_counted_in_laps_are_read_back_to_back(driver):
    assert timing(driver("marrakesh-paper"), [3, 4, 5, 6], 8, 80) == [(3, None), (5, None)]


def test_timing_overturns_an_assumed_attack_and_a_key_overrules_timing(timed):
    log = timed().follow(lambda said: said["lap"] == 3)
    assert timing(log, [], 3, 82.7) == []
    assert attacks(log.tell("attack", lap=3, taken=True)) == [(3, "measured")]
