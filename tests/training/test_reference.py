from itertools import combinations

import pytest

from liftcoast.planning.request import NO_MARGINS, Request
from liftcoast.simulation.lap import RaceState
from liftcoast_training.baselines.local_search import local_search
from liftcoast_training.baselines.race_program import Start
from liftcoast_training.baselines.reference import Placement
from liftcoast_training.benchmarks.setting import BenchmarkSetup
from liftcoast_training.cli import main
from liftcoast_training.envs.states import random_requests


@pytest.fixture(scope="module")
def setting(paper):
    return BenchmarkSetup(paper, 16, None)


def test_branch_and_bound_equals_trying_every_schedule(setting):
    reference, start = setting.reference, Start(8, 12.5, 47.9, 27, 2)
    schedules = [tuple(Placement(index, 1) for index in pair) for pair in combinations(range(8), 2)]
    times_s = [
        reference.for_schedule(start, s).cost_s for s in schedules if reference.allowed(start, s)
    ]
    assert len(times_s) == 15 and max(times_s) - min(times_s) > 0.03
    assert reference.optimum(start).race_time_s == pytest.approx(min(times_s), abs=0.002)
    assert local_search(reference, start, None).race_time_s == pytest.approx(min(times_s), abs=0.01)


HARD_STATES = [
    (30, 42.92, 24.62, 33.34, 1, 1),
    (7, 11.93, 51.3, 37.19, 0, 0),
    (11, 16.07, 47.21, 35.85, 1, 1),
    (17, 24.26, 42.37, 33.83, 2, 0),
    (3, 4.34, 47.24, 17.34, 0, 0),
    (4, 6.0, 57.0, 30, 0, 0),
]


def assert_optimal(setting, request, within_s):
    plan = setting.planner.plan(request)
    start = Start.of(request.state, request.energy_after)
    optimum = setting.reference.optimum(start, request.state.boost_due)
    assert plan.feasible == (optimum is not None)
    if optimum:
        assert plan.race_time_s == pytest.approx(optimum.race_time_s, abs=within_s)


def test_plans_match_the_reference(setting):
    for request in [
        *setting.states,
        *(Request(RaceState(*state, laps_done=34 - state[0]), NO_MARGINS) for state in HARD_STATES),
    ]:
        assert_optimal(setting, request, 0.02)


@pytest.mark.parametrize("event", ["marrakesh-2020", "berlin-2024", "monaco-gen4"])
def test_plans_match_the_reference_under_real_rules(bundles, event):
    setting = BenchmarkSetup(bundles(event), None, None)
    for request in random_requests(
        setting.planner, 1 if setting.planner.rules.pit_boost else 3, seed=4
    ):
        assert_optimal(setting, request, 0.05)


@pytest.mark.parametrize(
    ("state", "energy_after"),
    [
        ((6, 9.32, 43.85, 20.38, 2, 0), ((30, 6.31), (33, 1.85))),
        ((30, 45.43, 27.54, 15.89, 1, 0), ((17, 27.37), (18, 27.31))),
        ((4, 6.6, 44.84, 18.78, 1, 1), ((33, 2.09),)),
        ((19, 28.76, 35.38, 30.73, 1, 1), ((30, 8.21),)),
        ((11, 16.76, 46.52, 23.89, 0, 0), ((32, 5.05),)),
    ],
)
def test_plans_that_bank_energy_match_the_reference(setting, state, energy_after):
    state = RaceState(*state, laps_done=34 - state[0])
    request = Request(state, NO_MARGINS, energy_after=energy_after)
    assert setting.planner.plan(request).wishes_cost_s > 0.2
    assert_optimal(setting, request, 0.02)


def test_the_shipped_actor_is_close_to_the_optimum_from_the_grid(setting):
    for ambient_c in (20, 27, 31, 35):
        request = Request(RaceState(34, 52, 20, ambient_c, 2), NO_MARGINS)
        plan = setting.planner.actor_plan(request)
        over_c = max(plan.column("battery_c").max() - 58, 0)
        over_kwh = max(-plan.laps[-1].energy_kwh, 0)
        assert over_c <= 0.05 and over_kwh <= 0.01
        assert (
            plan.race_time_s + 10 * over_c + 30 * over_kwh - setting.optima_s([request])[0] <= 0.15
        )


def test_the_benchmark_prints_ours_beside_the_peer(capsys):
    assert main(["benchmark", "marrakesh-paper", "--only", "speed", "--count", "2"]) == 0
    assert "times faster" in capsys.readouterr().out
