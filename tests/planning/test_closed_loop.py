"""Whole races with a new plan before every lap, from noisy readings."""

from itertools import pairwise

import numpy as np
import pytest

from liftcoast.planning.planner import Planner
from liftcoast.planning.problems import BelowRangeForEnergy, BelowRangeForHeat, SolverFailed
from liftcoast.planning.request import Kept, Request, grid_request
from liftcoast.planning.solver.status import Status
from liftcoast.simulation.lap import RaceState


def jumps(driven):
    return sum(
        abs(one.q_mode - other.q_mode) > 0.5 and one.power_mode == other.power_mode
        for one, other in pairwise(driven.calls)
    )


def test_q_mode_is_steady_at_no_loss_of_time_or_legality(paper, race):
    steady, loose = (
        [race(paper, ambient_c, 1000 + ambient_c, keep) for ambient_c in range(25, 36)]
        for keep in (True, False)
    )
    assert np.median([*map(jumps, steady)]) <= 1 and max(map(jumps, steady)) <= 3
    assert sum(map(jumps, loose)) > sum(map(jumps, steady)) + 5
    assert max(driven.peak_c for driven in steady) <= 58
    lost_s = [
        a.states[-1].race_time_s - b.states[-1].race_time_s
        for a, b in zip(steady, loose, strict=True)
    ]
    assert np.mean(lost_s) < 0.02


def test_q_mode_is_exactly_zero_all_through_a_cool_race(bundles, race):
    assert {call.q_mode for call in race(bundles("monaco-gen4"), 15, 3).calls} == {0.0}


def test_q_mode_is_exactly_zero_once_heat_does_not_bind(paper):
    state = RaceState(10, 15.3, 38, 25, 0, laps_done=24)
    plan = Planner(paper).plan(Request(state, keep=Kept(q_mode=2.0), battery_error_c=0.05))
    assert not plan.column("q_mode").any()


@pytest.mark.parametrize(("event", "ambient_c"), [("marrakesh-paper", 35), ("monaco-gen4", 40)])
def test_a_car_that_heats_far_more_than_the_model_finishes_and_says_how(
    bundles, race, event, ambient_c
):
    bundle = bundles(event)
    limit = {"battery_limit_c": 58 if ambient_c == 35 else 44}
    driven = race(bundle, ambient_c, 7, heat_scale=1.25, known_after=6, changes=limit)
    assert driven.peak_c <= limit["battery_limit_c"] and driven.states[-1].energy_kwh >= 0
    assert not (driven.states[-1].attacks_left or driven.states[-1].boost_due)
    marked = [p for p in driven.plans if BelowRangeForHeat in map(type, p.cautions)]
    assert marked and not any(plan.feasible or plan.problems for plan in marked)


def test_with_readings_in_doubt_the_reserve_is_kept_below_the_range(paper):
    request = Request(RaceState(2, 2.41, 50, 30, 0, laps_done=32), energy_error_kwh=0.01)
    plan = Planner(paper).plan(request)
    assert plan.laps[-1].energy_kwh == pytest.approx(0.05, abs=1e-3)
    assert [type(caution) for caution in plan.cautions] == [BelowRangeForEnergy]


def test_a_safety_car_bars_the_attack_and_leaves_the_target_for_the_restart(paper):
    planner, state = Planner(paper), RaceState(20, 30.5, 35, 20, 1, laps_done=14)
    slow = planner.plan(Request(state, neutral=True))
    assert slow.laps == planner.plan(Request(state, no_attack_on=(15,))).laps
    assert slow.attack_laps == [16] and planner.plan(Request(state)).attack_laps == [15]


def test_a_failed_solve_is_logged_and_named_and_gives_careful_targets(paper, monkeypatch, caplog):
    monkeypatch.setattr("daqp.solve", lambda *_, **__: (None, None, -1, {}))
    plan = Planner(paper).plan(grid_request(paper.event, paper.event.rules, 25))
    assert plan.status is Status.FAILED and SolverFailed() in plan.cautions
    assert not plan.problems and "found no answer" in caplog.text
