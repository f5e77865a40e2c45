import numpy as np
import pytest

from liftcoast import api
from liftcoast.analysis.risk import LIVE, Assumptions, batch_risk, live_risk
from liftcoast.analysis.scenario import Scenario, ScenarioSet, read_scenarios
from liftcoast.analysis.wrong_weather import heat_binds_above_c, wrong_weather

CERTAIN = {name: 0 for name in Assumptions.__struct_fields__ if "sigma" in name or "chance" in name}
EVENTS = ["marrakesh-paper", "marrakesh-2020", "berlin-2024", "monaco-gen4"]


def one(bundle, **fields):
    return api.compare(bundle, scenarios=[Scenario(name="test", **fields)])[0]


def test_each_field_of_a_scenario_reaches_its_plan(paper):
    plan = one(
        paper,
        ambient_c=27,
        battery_c=24,
        laps=33,
        energy_kwh=50,
        reserve_kwh=0.3,
        margin_c=1,
        attack_laps=(8, 15),
    ).plan
    assert (len(plan.laps), plan.attack_laps, plan.request.state[1:4]) == (
        33,
        [8, 15],
        (50, 24, 27),
    )
    assert (plan.laps[-1].energy_kwh, plan.laps[-1].battery_c) == pytest.approx((0.3, 57), abs=1e-3)


def test_a_safety_car_is_unforeseen_and_then_paid_for(bundles):
    bundle = bundles("marrakesh-2020")
    green, slowed = one(bundle).plan, one(bundle, safety_car_lap=12).plan
    assert slowed.laps[:11] == green.laps[:11]
    assert [lap.lap for lap in slowed.laps if lap.flag] == [12, 13] and len(slowed.laps) == 33
    assert slowed.column("epl_kwh").sum() == pytest.approx(52 - 4 - 0.05, abs=1e-3)
    assert len(one(bundles("berlin-2024"), safety_car_lap=12, safety_car_laps=3).plan.laps) == 40


def test_a_set_saves_and_reopens(tmp_path):
    saved = ScenarioSet(
        ambients_c=(20.5,),
        scenarios=(Scenario(name="São Paulo 東京", attack_laps=(4,)),),
        changes={"tow_pct": 2},
    )
    saved.save(tmp_path / "set.json")
    assert read_scenarios(tmp_path / "set.json") == saved


def test_heat_binds_where_q_mode_begins(paper):
    binds_c = heat_binds_above_c(one(paper))
    assert (
        one(paper, ambient_c=binds_c - 0.1).plan.s_per_c
        == 0
        < one(paper, ambient_c=binds_c + 0.1).plan.s_per_c
    )


def test_a_plan_for_the_wrong_weather_is_slow_or_overheats(paper):
    cool, hot = sweep = api.compare(paper, [26, 33])
    wrong = wrong_weather(sweep)
    assert wrong.lost_s[1, 0] == pytest.approx(
        hot.plan.race_time_s - cool.plan.race_time_s, abs=1e-3
    )
    assert (wrong.overheats_on_lap > 0).tolist() == [[False, True], [False, False]]
    assert 28 <= wrong.overheats_on_lap[0, 1] <= 33


@pytest.mark.parametrize("event", EVENTS)
def test_with_nothing_uncertain_every_caller_finishes_on_the_plans_time(bundles, event):
    strategy, certain = one(bundles(event)), Assumptions(races=3, **CERTAIN)
    for risk in [*batch_risk(strategy, certain), live_risk(strategy, {}, certain, 1)]:
        assert risk.finishes.finished.all(), risk.caller
        within_s = 0.7 if risk.caller == LIVE else 0.2  # only Live has to go by rounded readings
        assert risk.times_s[1] == pytest.approx(strategy.plan.race_time_s, abs=within_s), (
            risk.caller
        )


def test_a_sheet_runs_out_as_often_as_the_drivers_scatter_says(paper):
    strategy = one(paper, ambient_c=20)
    sheet, actor = batch_risk(
        strategy, Assumptions(races=4000, **CERTAIN | {"driver_sigma_kwh": 0.015})
    )
    assert strategy.printed.laps[-1].energy_kwh == pytest.approx(0.06, abs=1e-3)
    assert sheet.finishes.out_of_energy.mean() == pytest.approx(
        0.246, abs=0.025
    )  # Φ(-0.06 / (0.015 √34))
    assert actor.finishes.out_of_energy.mean() < 0.005


def test_a_seed_repeats_its_races(paper):
    first, again, other = (
        batch_risk(one(paper), Assumptions(races=50, seed=seed))[1].finishes.race_time_s
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("event", EVENTS)
def test_the_live_planner_brings_unlike_cars_home_through_safety_cars(bundles, event):
    risk = live_risk(
        one(bundles(event), ambient_c=27), {}, Assumptions(safety_car_chance=0.7, seed=3), 6
    )
    assert risk.finishes.finished.all()
