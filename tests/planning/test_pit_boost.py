"""Pit Boost as a decision. The rules are set here, so the bundle's own figures may change."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from liftcoast import api
from liftcoast.errors import InputError
from liftcoast.planning.explain import with_other_length
from liftcoast.planning.options import options
from liftcoast.planning.planner import Planner
from liftcoast.planning.problems import BoostAssumed, BoostOutsideWindow, BoostWindowInDoubt
from liftcoast.planning.request import Kept, Request
from liftcoast.simulation.lap import RaceState

LOW_KWH, HIGH_KWH = 20.5, 30.75
RULES = {
    "laps": 31,
    "energy_kwh": 51.25,
    "typical_lap_s": 86,
    "neutralisation.lap_s": 140,
    "neutralisation.lap_kwh": 0.7,
    "pit_boost.window": [0.4, 0.6],
    "pit_boost.pit_lane_s": 19,
    "pit_boost.options": [{"kwh": 3.2, "stop_s": 25}, {"kwh": 4.05, "stop_s": 30}],
}
CHANGES = {f"rules.{name}": value for name, value in RULES.items()}


@pytest.fixture(scope="module")
def planner(bundles):
    monaco = bundles("monaco-gen4")
    return Planner(monaco, monaco.event.rules.edited(RULES))


def due(energy_kwh, laps_left=None, running=0.0, **more):
    laps_left = laps_left or round((energy_kwh + 3.2) / 1.72)
    state = RaceState(laps_left, energy_kwh, 38, 22, 0, running, laps_done=12, boost_due=1.0)
    return Request(state, **more)


@given(
    energy_kwh=st.floats(22.8, 34),
    neutral=st.booleans(),
    error_kwh=st.sampled_from([0, 0.26]),
    kept=st.booleans(),
)
def test_a_called_stop_is_inside_the_window_whatever_the_lap_brings(
    planner, energy_kwh, neutral, error_kwh, kept
):
    keep = Kept(boost=(13, 3.2)) if kept else None
    plan = planner.plan(due(energy_kwh, neutral=neutral, energy_error_kwh=error_kwh, keep=keep))
    assert plan.feasible and plan.boost_lap and not plan.cautions
    if plan.call.boost_kwh:
        assert energy_kwh + error_kwh - 0.7 * 0.7 <= HIGH_KWH
        assert energy_kwh - error_kwh - 1.03 * plan.call.epl_kwh - 0.06 >= LOW_KWH
    else:
        assert energy_kwh - plan.call.epl_kwh > LOW_KWH + 1.5


def test_it_waits_for_a_safety_car_but_leaves_a_spare_lap(planner):
    plan = planner.plan(due(29.6))
    assert options(planner, plan).pit_laps == (13, 17) and plan.boost_lap.lap == 16


def test_a_safety_car_inside_the_window_is_used_and_the_stop_costs_less(planner):
    green, slow = (planner.plan(due(29.6, neutral=n, boost_kwh=3.2)) for n in (False, True))
    assert slow.call.boost_kwh and slow.call.epl_kwh == pytest.approx(green.call.epl_kwh, abs=1e-3)
    assert green.race_time_s - slow.race_time_s == pytest.approx(44 * (1 - 86 / 140), abs=0.01)


def test_a_slow_lap_that_would_end_above_the_window_is_no_lap_to_stop_on(planner):
    plan = planner.plan(due(31.8, neutral=True))
    assert not any(option.boost_kwh for option in options(planner, plan).ranked)


def test_a_missed_window_gives_the_stop_now_its_penalty_and_a_target_that_finishes(planner):
    plan = planner.plan(due(19.0, laps_left=13))
    assert plan.call.boost_kwh and [type(p) for p in plan.problems] == [BoostOutsideWindow]
    assert plan.call.epl_kwh == pytest.approx((19 + plan.call.boost_kwh - 0.05) / 13, abs=0.01)


def test_the_last_chance_is_driven_slowly_enough_to_stay_inside(planner):
    plan = planner.plan(due(22.1))
    assert plan.call.boost_kwh and plan.feasible and not plan.cautions
    assert 22.1 - 1.03 * plan.call.epl_kwh - 0.06 >= LOW_KWH


def test_where_no_lap_is_sure_the_likeliest_is_chosen_and_marked(planner):
    narrow = Planner(planner.bundle, planner.rules.edited({"pit_boost.window": [0.49, 0.51]}))
    plan = narrow.plan(due(29.1))  # the window is 25.1 to 26.1 kWh, and two laps use 3.4
    assert plan.boost_lap.lap == 14 and plan.feasible
    assert [type(caution) for caution in plan.cautions] == [BoostWindowInDoubt]


def test_the_stop_waits_for_a_running_attack_unless_the_window_closes(planner):
    assert planner.plan(due(24.6, running=0.9)).boost_lap.lap == 14
    assert planner.plan(due(24.6, running=3.5)).feasible


def test_a_stop_moves_only_for_more_than_a_laps_waiting(planner):
    laps = [planner.plan(due(29.6, keep=Kept(boost=(lap, 3.2)))).boost_lap.lap for lap in (15, 13)]
    assert laps == [15, 16]


@pytest.mark.parametrize(
    ("laps_left", "energy_kwh", "is_due"),
    [(21, 33.2, True), (16, 24.9, True), (16, 28.1, False), (10, 17.0, False)],
)
def test_untold_the_stop_is_judged_from_the_energy_and_the_plan_says_so(
    planner, laps_left, energy_kwh, is_due
):
    state = {"laps_left": laps_left, "energy_kwh": energy_kwh, "battery_c": 34, "attacks_left": 0}
    plan = api.plan(planner.bundle, CHANGES, **state)
    assert plan.feasible and bool(plan.boost_lap) == is_due
    assert plan.cautions == (BoostAssumed(is_due),) and "taken to be" in plan.warnings[0]
    assert not api.plan(planner.bundle, CHANGES, boost_due=is_due, **state).cautions


def test_a_sheets_longer_race_keeps_the_sheets_amount(planner):
    plan = planner.plan(due(29.6))
    assert with_other_length(planner, plan, 2).boost_lap.boost_kwh > plan.boost_lap.boost_kwh
    assert with_other_length(planner, plan, 2, same_boost=True).boost_lap.boost_kwh == 3.2


def test_an_amount_that_is_not_on_the_menu_is_refused(planner):
    with pytest.raises(InputError, match=r"boost_kwh is 3; allowed is one of 3.2, 4.05"):
        planner.plan(replace(due(29.6), boost_kwh=3))
