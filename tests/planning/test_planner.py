from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from liftcoast import api
from liftcoast.errors import InputError
from liftcoast.planning.attack_timing import attack_timing_costs_s
from liftcoast.planning.even_split import even_split
from liftcoast.planning.explain import explain
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import NO_MARGINS, Margins, Request
from liftcoast.planning.solver.schedules import legal_schedules
from liftcoast.simulation.lap import RaceState

EXACT = {"reserve_kwh": 0, "margin_c": 0}


def mid_race(bundle, laps_left, energy_kwh, battery_c, attacks_left=0, changes=None, **more):
    state = {"laps_left": laps_left, "energy_kwh": energy_kwh, "battery_c": battery_c}
    return api.plan(bundle, changes, **state, attacks_left=attacks_left, **more)


@pytest.mark.parametrize(("ambient_c", "paper_s"), [(25, 2711.34), (30, 2714.28), (32, 2717.67)])
def test_the_fitted_race_times_match_the_paper(paper, ambient_c, paper_s):
    assert api.plan(paper, EXACT, ambient_c=ambient_c).race_time_s == pytest.approx(
        paper_s, abs=1.5
    )


def test_heat_costs_what_the_paper_found(paper):
    cool_s, hot_s = (api.plan(paper, EXACT, ambient_c=c).race_time_s for c in (26, 34))
    assert hot_s - cool_s > 10


@pytest.mark.parametrize("ambient_c", [20, 30, 37])
def test_stepping_the_onnx_file_by_hand_gives_the_plan(paper, ambient_c):
    session = onnxruntime.InferenceSession(paper.folder / "surrogate.onnx")
    energy_kwh, battery_c = 52.0, 20.0
    for lap in api.plan(paper, EXACT, ambient_c=ambient_c).laps:
        row = [[lap.epl_kwh, lap.power_mode, lap.q_mode, energy_kwh, battery_c, ambient_c]]
        used, time, rise = (o.item() for o in session.run(None, {"lap": np.float32(row)}))
        energy_kwh, battery_c = energy_kwh - used, battery_c + rise
        assert (lap.energy_kwh, lap.lap_time_s, lap.battery_c) == pytest.approx(
            (energy_kwh, time, battery_c), abs=3e-5
        )
        assert energy_kwh >= 0 and battery_c <= 58


def test_default_margins_are_kept_and_no_more(paper):
    last = api.plan(paper, ambient_c=29).laps[-1]
    assert 0.05 <= last.energy_kwh < 0.051
    assert 57.79 < last.battery_c <= 57.8


def test_on_a_cool_day_attacks_come_first_and_q_mode_is_unused(paper):
    plan = api.plan(paper, ambient_c=18)
    assert plan.attack_laps == [3, 5]
    assert not plan.column("q_mode").any()


@pytest.mark.parametrize("ambient_c", [22, 28, 31, 34])
def test_following_a_plan_leaves_the_rest_of_it_as_it_was(paper, ambient_c):
    planner, whole = Planner(paper), api.plan(paper, ambient_c=ambient_c)
    assert api.plan(paper, ambient_c=ambient_c).laps == whole.laps
    for done, lap in enumerate(whole.laps[:-1], 1):
        owed = sum(number > done for number in whole.attack_laps)
        rest = planner.plan(
            Request(
                RaceState(
                    34 - done,
                    lap.energy_kwh,
                    lap.battery_c,
                    ambient_c,
                    owed,
                    lap.attack,
                    laps_done=done,
                )
            )
        )
        assert rest.attack_laps == [number for number in whole.attack_laps if number > done]
        assert rest.column("epl_kwh") == pytest.approx(whole.column("epl_kwh")[done:], abs=0.01)
        assert rest.race_time_s == pytest.approx(whole.column("lap_time_s")[done:].sum(), abs=0.003)


def test_a_tie_goes_to_the_earliest_schedule_and_a_real_gain_does_not(paper):
    schedules = legal_schedules(paper.event.rules, Request(RaceState(34, 52, 20, 30, 2)))
    assert len(schedules.starts) == 435
    for gain_s, chosen in ((0.009, 0), (0.011, 200)):
        assert schedules.choose(-gain_s * (np.arange(435) == 200)) == chosen


@given(
    laps=st.integers(1, 45),
    done=st.floats(0, 0.99),
    kwh_a_lap=st.floats(0.9, 2.4),
    limit_c=st.floats(45, 60),
    headroom_c=st.floats(0, 1.6),
    ambient_c=st.floats(15, 40),
    attacks=st.integers(0, 3),
    span=st.integers(1, 4),
    margins=st.sampled_from([NO_MARGINS, Margins(), Margins(0.5, 1.5)]),
)
def test_a_feasible_plan_is_legal_under_any_rules(
    paper, laps, done, kwh_a_lap, limit_c, headroom_c, ambient_c, attacks, span, margins
):
    edits = {"laps": laps, "energy_kwh": max(laps * kwh_a_lap, 1), "battery_limit_c": limit_c}
    rules = paper.event.rules.edited(edits | {"attack.count": attacks, "attack.laps": span})
    left = laps - int(done * laps)
    start = RaceState(
        left,
        left * kwh_a_lap,
        max(limit_c - headroom_c * left, 20),
        ambient_c,
        attacks,
        laps_done=laps - left,
    )
    plan = Planner(paper, rules).plan(Request(start, margins))
    modes = "".join(str(lap.power_mode) for lap in plan.laps)
    legal = (
        plan.column("energy_kwh").min() >= 0
        and plan.column("battery_c").max() <= limit_c
        and modes.count("2" + "3" * (span - 1)) == attacks
        and plan.column("epl_kwh").min() >= 1.2 - 1e-6
    )
    assert [lap.lap for lap in plan.laps] == list(range(laps - left + 1, laps + 1))
    assert min(plan.attack_laps, default=3) >= 3
    assert plan.feasible == legal


def test_forced_and_barred_laps_are_honoured(paper):
    assert api.plan(paper, {"attack_on": [20], "no_attack_on": [3, 4]}).attack_laps == [5, 20]
    with pytest.raises(InputError, match="lap 2; allowed is between laps 3 and 33"):
        api.plan(paper, {"attack_on": [2]})


def test_q_mode_stays_on_the_wheels_positions(paper):
    free, stepped = api.plan(paper), api.plan(paper, {"q_positions": [0, 1, 2, 3]})
    assert stepped.feasible and set(stepped.column("q_mode")) == {1, 2, 3}
    assert stepped.column("battery_c").max() <= 57.8
    assert 0 <= stepped.race_time_s - free.race_time_s < 0.15


def test_too_little_energy_gives_the_target_that_reaches_the_flag(paper):
    plan = mid_race(paper, 2, 2.0, 50)
    assert plan.column("epl_kwh") == pytest.approx([0.975] * 2, abs=1e-4)
    assert "lap 34, 0.4 kWh short" in plan.problem and "outside the model" in plan.problem


def test_margins_give_way_before_the_rules(paper):
    lean = mid_race(paper, 2, 2.41, 50)
    assert lean.feasible and lean.laps[-1].energy_kwh == pytest.approx(0.01, abs=1e-4)
    assert "reserve gives way" in lean.warnings[0]
    coolest_c = paper.surrogate(1.2, 1, 3, 1.5, 57.2, 30).temp_rise_c
    hot = mid_race(paper, 1, 1.5, 57.9 - coolest_c)
    assert hot.feasible and "margin gives way" in hot.warnings[0]


def test_heat_that_the_lowest_target_cannot_hold_is_planned_below_the_range(paper):
    plan = mid_race(paper, 10, 15, 57, ambient_c=38)
    assert not (plan.feasible or plan.problems) and "below the model's range" in plan.problem
    assert plan.column("battery_c").max() == pytest.approx(57.8, abs=0.001)
    assert plan.column("epl_kwh").max() < 1.2 and plan.column("q_mode") == pytest.approx(3)


def test_unavoidable_overheating_is_named_and_kept_least(paper):
    plan = mid_race(
        paper, 10, 15, 57.9, changes={"heat_scale": 3, "cooling_scale": 0.3}, ambient_c=38
    )
    assert "58 °C limit on lap 25" in plan.problem
    assert plan.column("epl_kwh") == pytest.approx(0.35 * 1.2)


def test_attacks_that_no_longer_fit_get_a_plan_and_the_penalty(paper):
    plan = mid_race(paper, 3, 4.6, 45, attacks_left=2)
    assert len(plan.attack_laps) == 1
    assert (
        "1 attack no longer fits" in plan.problem
        and paper.event.rules.attack.penalty in plan.problem
    )


def test_it_never_extrapolates_silently(paper):
    assert "ambient temperature of 10.0 °C is outside" in api.plan(paper, ambient_c=10).problem


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("energy_kwh", float("nan")),
        ("energy_kwh", -1),
        ("battery_c", -5),
        ("attacks_left", 3),
        ("laps_left", 35),
        ("laps_left", 2.5),
        ("attack_laps_left", 1),
    ],
)
def test_impossible_input_is_refused_by_name(paper, name, value):
    with pytest.raises(InputError, match=name):
        api.plan(paper, **{name: value})


def test_the_explanation_agrees_with_planning_again(paper):
    planner = Planner(paper)
    plan = mid_race(paper, 20, 30.5, 37, attacks_left=1, ambient_c=28)
    found, state = explain(planner, plan), plan.request.state

    def saved_s(**changes):
        return plan.race_time_s - planner.plan(replace(plan.request, **changes)).race_time_s

    assert found.limited_by == "energy and heat" and found.last_attack_lap == 33
    assert found.s_per_tenth_kwh == pytest.approx(
        saved_s(state=state._replace(energy_kwh=30.6)), rel=0.1
    )
    assert found.s_per_c == pytest.approx(10 * saved_s(margins=Margins(0.05, 0.1)), rel=0.1)
    later = (plan.attack_laps[0] + 1,)
    assert found.attack_a_lap_later_costs_s == pytest.approx(-saved_s(attack_on=later), abs=0.002)
    assert 0 < found.gain_over_even_split_s < 1


def test_the_even_split_is_even(paper):
    actions, _ = even_split(Planner(paper), api.plan(paper, ambient_c=28))
    assert actions.epl_kwh == pytest.approx(51.95 / 34, abs=1e-5)
    assert np.ptp(actions.q_mode) == 0 < actions.q_mode[0]


def test_the_map_of_attack_timing_agrees_with_forced_plans(paper):
    best = api.plan(paper)
    costs_s = attack_timing_costs_s(Planner(paper), best)
    for first, second in ((3, 20), (10, 12), (29, 33)):
        lost_s = api.plan(paper, {"attack_on": [first, second]}).race_time_s - best.race_time_s
        assert costs_s[first - 1, second - 1] == pytest.approx(lost_s, abs=0.02, rel=0.05)


def test_pit_boost_is_taken_inside_its_window_and_outside_any_attack(bundles):
    monaco = bundles("monaco-gen4")
    best = api.plan(monaco)
    stop = best.boost_lap
    assert best.feasible and stop.power_mode == 1
    assert 0.4 * 51.25 <= stop.energy_kwh - stop.boost_kwh <= 0.6 * 51.25
    assert api.plan(monaco, {"boost_on": stop.lap + 2}).boost_lap.lap == stop.lap + 2
    assert api.plan(monaco, {"no_boost_on": [stop.lap]}).boost_lap.lap != stop.lap
    assert api.plan(monaco, {"rules.laps": 38}).boost_lap.boost_kwh > stop.boost_kwh
    assert "Pit Boost cannot" in mid_race(monaco, 10, 15, 50, boost_due=True).problem


def test_a_minimum_energy_a_lap_is_planned_for(bundles):
    plan = mid_race(bundles("monaco-gen4"), 6, 7.75, 50)
    assert plan.feasible
    assert plan.column("epl_kwh") == pytest.approx([1.3] * 5 + [1.2], abs=1e-3)


@given(st.floats(56.4, 56.85))
def test_a_hot_last_lap_takes_all_the_heat_that_is_left(paper, battery_c):
    targets_kwh = np.linspace(*paper.event.ranges.epl_kwh, 2001)
    laps = paper.surrogate(targets_kwh, 1, 3, 2.5, battery_c, 33)
    quickest_s = laps.lap_time_s[battery_c + laps.temp_rise_c <= 58].min()
    state = {"laps_left": 1, "energy_kwh": 2.5, "battery_c": battery_c, "attacks_left": 0}
    plan = api.plan("marrakesh-paper", EXACT, ambient_c=33, **state)
    assert plan.feasible and plan.race_time_s == pytest.approx(quickest_s, abs=0.015)
