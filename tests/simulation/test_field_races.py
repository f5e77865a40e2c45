"""The field simulator, against the bundle's own lap model and against races worked by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec.structs import replace

from liftcoast.errors import InputError
from liftcoast.event.field import FieldFigures
from liftcoast.simulation.field.drivers import RuleDrivers, mixed_drivers
from liftcoast.simulation.field.figures import drawn_figures
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.road import held_up, road_order
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldAction
from liftcoast.simulation.lap import Action, RaceState, step

EVENTS = ["berlin-2024", "marrakesh-2020", "monaco-gen4"]
ONE = Luck(0, 1)
CALM = FieldFigures(
    cars=4, scatter_s=0, pace_spread_s=0, retire_share=0, mishaps=0, neutralisations=0, tow_share=0
)


def calm_race(bundle, gaps_s, lap=5, **figures):
    """Four equal cars with nothing left to chance, at these gaps after some laps."""
    simulator = Simulator(bundle, replace(bundle.event.rules, field=replace(CALM, **figures)))
    state = simulator.grid(ONE)
    for _ in range(lap):
        state = simulator.lap(state, FieldAction(simulator.masks(state).even_kwh), ONE)
    time_s = state.cars.race_time_s[:, :1] + np.float32([gaps_s])
    cars = state.cars._replace(race_time_s=time_s, energy_kwh=state.cars.energy_kwh[:, [0] * 4])
    return simulator, state._replace(cars=cars, road=road_order(time_s))


@settings(max_examples=30, derandomize=True, deadline=None)
@given(arrays(np.int32, (3, 40), elements=st.integers(0, 50_000), unique=True))
def test_the_order_and_gaps_are_those_of_a_plain_sort(hundredths):
    time_s = (hundredths / 50).astype(np.float32)
    road = road_order(time_s)
    assert (road.position == time_s.argsort().argsort() + 1).all()
    gaps_s = np.minimum(np.diff(np.sort(time_s), prepend=-1e3), 60)
    assert pytest.approx(gaps_s, abs=0.01) == road.by_place(road.ahead_s).T


@pytest.mark.parametrize(("free_s", "arrives_s"), [(70.9, 70.9), (69.7, 70.4), (69.3, 69.3)])
def test_a_car_passes_only_by_more_than_its_margin(free_s, arrives_s):
    road = road_order(np.float32([[0, 0.5]]))
    assert held_up(road, np.float32([[70, free_s]]), 0.6, 0.4)[0] == pytest.approx([70, arrives_s])


@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize("attack", [0, 1])
def test_a_car_alone_laps_as_the_bundles_model_has_it(bundles, event, attack):
    bundle = bundles(event)
    simulator, state = calm_race(bundle, [0, 30, 60, 90], detour_s=0)
    rules, kwh = simulator.rules, simulator.average_kwh
    after = simulator.lap(state, FieldAction(kwh, 1.0, attack, rules.usual_attack_s), ONE).cars
    alone = RaceState(*(float(np.ravel(figure)[0]) for figure in state.cars))
    true = step(bundle.surrogate, rules, alone, Action(kwh, 1.0, attack, rules.usual_attack_laps))
    for name, within in (
        ("race_time_s", 0.2),
        ("energy_kwh", 0.01),
        ("battery_c", 0.1),
        ("attack_laps_left", 1e-4),
    ):
        assert getattr(after, name)[0, 0] == pytest.approx(getattr(true, name), abs=within)


def test_the_detour_lets_by_the_cars_within_it(bundles):
    simulator, state = calm_race(bundles("berlin-2024"), [0, 0.5, 1.0, 1.6])
    after = simulator.lap(state, FieldAction(0.9, attack=np.array([[1, 0, 0, 0]])), ONE)
    assert after.road.position.tolist() == [[3, 1, 2, 4]]


def test_a_tow_is_worth_what_its_energy_would_buy(bundles):
    bundle = bundles("berlin-2024")
    simulator, state = calm_race(
        bundle, [0, 0.6, 30, 60], tow_share=0.04, pass_margin_s=0, follow_gap_s=0.05
    )
    laps_s = simulator.lap(state, FieldAction(0.8), ONE).cars.race_time_s - state.cars.race_time_s
    true_s = bundle.surrogate(np.array([0.8, 0.8 / 0.96]), 1, 0, 30, 30, 22).lap_time_s
    assert laps_s[0, 0] - laps_s[0, 1] == pytest.approx(true_s[0] - true_s[1], rel=0.15)
    assert laps_s[0, 2] == pytest.approx(laps_s[0, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("event", "laps", "deducted_kwh"), [("berlin-2024", 40, 0), ("marrakesh-2020", 32, 6)]
)
def test_a_safety_car_bunches_the_field_and_brings_its_remedy(bundles, event, laps, deducted_kwh):
    """300 s add two laps at Berlin. 390 s at Marrakesh cost 6 kWh, and take the time of 4.7 laps."""
    simulator, state = calm_race(bundles(event), [0, 10, 20, 45])
    before_kwh, control = state.cars.energy_kwh, state.control
    state = state._replace(
        control=control._replace(neutral_laps_left=control.neutral_laps_left + 3)
    )
    for _ in range(3):
        state = simulator.lap(state, FieldAction(1.0, attack=True), ONE)
    used_kwh = 3 * simulator.rules.neutralisation.lap_kwh + deducted_kwh
    assert before_kwh - state.cars.energy_kwh == pytest.approx(np.full((1, 4), used_kwh), abs=1e-3)
    assert (state.cars.attacks_left == 2).all() and (state.road.ahead_s[0, 1:] < 1).all()
    assert state.cars.laps_done + state.cars.laps_left.item() == laps


@pytest.mark.parametrize("event", [*EVENTS, "marrakesh-paper"])
def test_whatever_drivers_wish_they_finish_legally(bundles, event):
    rules, luck, random = bundles(event).event.rules, Luck(1, 16), np.random.default_rng(1)
    simulator = Simulator(bundles(event), replace(rules, field=FieldFigures(neutralisations=0)))

    def reckless(simulator, state):
        epl, attack, attack_s, boost = random.random((4, *state.running.shape))
        return FieldAction(
            simulator.average_kwh * (0.9 + 0.3 * epl),
            -1.0,
            attack < 0.02,
            400 * attack_s,
            5 * (boost < 0.1),
        )

    end = simulator.run(simulator.grid(luck, ambient_c=35), reckless, luck)
    result = simulator.result(end)
    assert result.legal.mean() > 0.995
    assert (np.sort(result.position) == np.arange(1, 23)).all()
    assert (result.points.sum(axis=1) == 101).all()
    if rules.attack.splits_s:
        assert (end.attack_taken_s[end.running] == sum(rules.attack.splits_s[0])).all()


def test_copies_meet_the_same_luck_and_retirements_come_as_often_as_the_event_says(bundles):
    bundle, luck = bundles("berlin-2024"), Luck(2, 150, copies=3)
    simulator = Simulator(bundle, figures=drawn_figures(FieldFigures(retire_share=0.2), luck))
    drivers = mixed_drivers(simulator, luck)
    drivers.first_attack[300:, 7] = 0.0
    end = simulator.run(simulator.grid(luck), drivers, luck)
    first, same, other = np.split(simulator.result(end).position, 3)
    assert (first == same).all() and (first != other).any()
    assert 1 - end.running.mean() == pytest.approx(0.2, abs=0.035)
    assert (first[~end.running[:150]] > end.running[:150].sum(axis=1).min()).all()


def test_the_stop_is_made_inside_its_window(bundles):
    simulator, state = calm_race(bundles("monaco-gen4"), [0, 10, 20, 30])
    drivers, arrivals = RuleDrivers(stop_at=np.float32([-1, 0.3, 0.9, 5])), []
    while not state.finished:
        before, state = state, simulator.lap(state, drivers(simulator, state), ONE)
        arrivals += list(state.cars.energy_kwh[state.cars.boost_due < before.cars.boost_due] - 4.05)
    assert len(arrivals) == 4 and all(0.4 <= kwh / 51.25 <= 0.6 for kwh in arrivals)


def test_the_figures_are_edited_like_other_rules_and_priors_are_marked_as_estimates(bundles):
    event = bundles("marrakesh-paper").event
    assert event.rules.edited({"field.tow_share": 0.05}).field == FieldFigures(tow_share=0.05)
    assert event.source_of("rules.field.tow_share").basis == "estimated"
    with pytest.raises(InputError, match=r"field\.pass_margin_s"):
        event.rules.edited({"field.pass_margin_s": -1})
