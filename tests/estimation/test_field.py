"""The field that the facts give."""

import random

import pytest

from liftcoast.estimation.field import read_field
from liftcoast.estimation.rejoin import after_attack, after_stop
from liftcoast.facts.laps import Activation, Boost, Energy
from liftcoast.facts.standing import StandingFacts
from liftcoast.facts.timing import Crossing, Retirement, Ruling
from liftcoast.feeds.live.cues import read_script
from liftcoast.feeds.live.opening import DEMO_EVENT, DEMO_FILE
from liftcoast.reports.field import field_json, field_table, gap_text

GAPS_S = {"1": 0.0, "7": 2.0, "3": 2.4, "4": 2.9, "5": 30.0, "6": 60.0}


@pytest.fixture(scope="module")
def rules(bundles):
    return bundles(DEMO_EVENT).event.rules


@pytest.fixture
def demo(tmp_path):
    return [fact for cue in read_script(DEMO_FILE, tmp_path).cues for fact in cue.facts]


def procession(laps, until_s=1e9, **seen):
    """Laps of 86 s, with the cars at the gaps above."""
    return [
        Crossing(car=car, lap=lap, at_s=86 * lap + gap_s, **seen)
        for lap in laps
        for car, gap_s in GAPS_S.items()
        if 86 * lap + gap_s <= until_s
    ]


def field_of(rules, *facts):
    return read_field(StandingFacts(facts), rules)


@pytest.mark.parametrize("until_s", [430, 432, 433, 500])
def test_gaps_hold_while_the_cars_cross_the_line_one_by_one(rules, until_s):
    field = field_of(rules, *procession(range(1, 6), until_s))
    assert {car.car: car.gap_s for car in field.cars} == pytest.approx(GAPS_S)
    assert {car.laps_down for car in field.cars} == {0}
    ours = field.car("7")
    assert (ours.ahead_s, ours.behind_s, ours.laps.pace_s) == pytest.approx((2.0, 0.4, 86))


def test_a_car_that_is_late_at_the_line_does_not_look_like_the_leader(rules):
    facts = [fact for fact in procession(range(1, 6), 460) if (fact.car, fact.lap) != ("1", 5)]
    late = field_of(rules, *facts).car("1")
    assert (late.position, late.late_s, late.ahead_s, gap_text(late)) == (5, 28, None, ">28")


def test_where_we_would_rejoin(rules):
    field = field_of(rules, *procession(range(1, 6), 432))
    assert after_attack(field, "7", rules) == pytest.approx((4, 3.35, "4", 0.45))
    assert after_stop(field, "7", rules) == pytest.approx((5, 51.0, "5", 21.0))
    assert after_attack(field, "1", rules) == (1, 1.35, None, None)
    assert after_attack(field._replace(stale=True), "7", rules) is None


def test_a_car_that_takes_the_detour_with_us_stays_behind(rules):
    facts = [*procession(range(1, 6), 432), Activation(car="3", lap=6, taken=True)]
    assert after_attack(field_of(rules, *facts), "7", rules) == pytest.approx((3, 3.35, "4", 0.45))


def test_a_stopped_car_is_nobody_to_rejoin_behind(rules):
    facts = [fact for fact in procession(range(1, 9)) if fact.car != "4" or fact.lap < 5]
    field = field_of(rules, *facts, Retirement(car="3", lap=8))
    assert (field.car("4").running, field.car("4").laps_down) == (False, 3)
    assert after_attack(field, "7", rules) == pytest.approx((2, 3.35, "1", 3.35))


def test_an_official_order_holds_until_the_leaders_next_lap(rules):
    told = [*procession([1, 2]), Ruling(order=("3", "1"), told_s=240)]
    assert [car.car for car in field_of(rules, *told).cars] == ["3", "1", "7", "4", "5", "6"]
    later = Crossing(car="1", lap=3, at_s=258, told_s=258)
    assert [car.car for car in field_of(rules, *told, later).cars] == list(GAPS_S)


def test_a_car_that_is_counted_twice_does_not_lead(rules):
    facts = [fact for fact in procession(range(1, 6)) if fact.car != "5" or fact.lap < 4]
    facts += [Crossing(car="5", lap=lap, at_s=s) for lap, s in ((4, 300), (5, 374), (6, 460))]
    field = field_of(rules, *facts)
    assert [(car.car, car.laps.done) for car in field.cars] == [(car, 5) for car in GAPS_S]


def test_attacks_are_unknown_without_a_channel_until_they_are_typed(rules):
    facts = [*procession(range(1, 7)), Activation(car="3", lap=5, taken=True, attack_s=240)]
    field = field_of(rules, *facts)
    assert not field.attack_channel and field.car("4").attacks == (None, None, (), 0, 0)
    assert field.car("3").attacks[:4] == ((1, "assumed"), True, (5,), 240)
    assert field_of(rules, *facts, *procession([7, 8])).car("3").attacks.running is False
    assert field_table(field, rules).values("attacks")[2:4] == ["*1 left, ON", "?"]


def test_attacks_and_stops_before_the_feed_was_joined_are_unknown(rules):
    seen = {"attack": False, "pit": False}
    late, whole = (field_of(rules, *procession(laps, **seen)) for laps in ([15, 16], range(1, 17)))
    assert (late.car("3").attacks.left, late.car("3").stop.owed) == (None, None)
    assert (whole.car("3").attacks.left.value, whole.car("3").stop.owed.value) == (2, 1)


def test_a_stop_is_read_from_lost_time_where_the_pit_lane_is_not_timed(rules):
    facts = procession(range(1, 18))
    facts += [Crossing(car="3", lap=lap, at_s=86 * lap + 2.4 + s) for lap, s in ((16, 8), (17, 44))]
    field = field_of(rules, *facts, Boost(car="5", lap=15, taken=True))
    assert field.car("3").stop == ((0, "inferred"), 16, 3.2)
    assert (field.car("4").stop.owed, field.car("5").stop.owed) == (
        (1, "inferred"),
        (0, "measured"),
    )


def test_the_shipped_race_is_read_as_it_was_made(rules, demo):
    field = field_of(rules, *demo)
    *finishers, stopped = field.cars
    assert (len(finishers), stopped.car, stopped.retired) == (21, "55", True)
    assert {(car.laps.done, car.attacks.left.value, car.stop.owed.value) for car in finishers} == {
        (32, 0, 0)
    }
    assert (field.car("7").stop.lap, field.car("8").stop.lap) == (16, 17)
    penalised = field.car("25")
    best_s = min(car.gap_s + car.penalty_s for car in finishers)
    assert penalised.classified_gap_s == pytest.approx(penalised.gap_s + 5 - best_s)


def test_the_order_in_which_facts_were_told_leaves_no_trace(rules, demo):
    shuffled = random.Random(1).sample(demo, len(demo))
    assert field_json(field_of(rules, *shuffled)) == field_json(field_of(rules, *demo))


def test_energy_is_carried_through_a_safety_car_and_a_stop(rules, demo):
    """Car 7's radio readings, withheld after lap 6, are the answer."""
    radioed = {f.lap: f.energy_kwh for f in demo if isinstance(f, Energy) and f.car == "7"}
    timing = [fact for fact in demo if isinstance(fact, Crossing | Ruling)]
    shown = Energy(car="7", lap=6, energy_pct=100 * radioed[6] / rules.energy_kwh)
    for lap, basis in ((6, "measured"), (12, "inferred"), (20, "inferred")):
        so_far = [fact for fact in timing if getattr(fact, "lap", 0) <= lap]
        energy = field_of(rules, shown, *so_far).car("7").energy_kwh
        assert energy == (pytest.approx(radioed[lap], abs=0.5), basis)
