import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from liftcoast.bundle.lap_model import Lap
from liftcoast.event.rules import Attack, Rules
from liftcoast.simulation.attack import legal_attack
from liftcoast.simulation.lap import Action, RaceState, step
from liftcoast.simulation.rollout import drive, drive_fixed, replaying

RULES = Rules(10, 20.0, 60.0, 80.0, Attack(count=2, laps=2, first_lap=3))
TIMED = RULES.edited({"attack.splits_s": [[100, 100]], "attack.detour_s": 1.0})


def toy(epl, mode, q, energy, battery, ambient):
    return Lap(epl, 90 - 4 * epl - mode, 1 - 0.1 * q - 0.02 * (battery - ambient))


def state(laps_left=8, running=0.0, array=np.array):
    return RaceState(
        *array([laps_left, 16.0, 40.0, 30.0, 1.0, running, 100.0, 10 - laps_left, 1.0])
    )


def test_an_activation_lap_worked_by_hand():
    after = step(toy, RULES, state(), Action(2.0, 1.0, 1.0, 1.0))
    assert after == pytest.approx((7, 14, 40.7, 30, 0, 1, 180, 3, 1))


def test_a_part_lap_blends_race_and_attack_power():
    after = step(toy, TIMED, state(running=0.25), Action(2.0, 0.0, 0.0, 0.0))
    assert after.race_time_s == pytest.approx(100 + 0.75 * 81 + 0.25 * 79)
    assert after.attack_laps_left == 0


def test_a_timed_attack_runs_on_from_the_zone_and_pays_the_detour():
    assert TIMED.attack_laps(100) == pytest.approx(0.75)  # 40 s on this lap, 60 s on the next
    assert step(toy, TIMED, state(), Action(2.0, 0.0, 1.0, 0.75)).race_time_s == 181


@pytest.mark.parametrize(("laps_left", "charged_kwh"), [(10, 1.0), (5, 1.5), (1, 1.0)])
def test_the_minimum_is_charged_except_on_the_first_and_last_lap(laps_left, charged_kwh):
    after = step(toy, RULES.edited({"min_lap_kwh": 1.5}), state(laps_left), Action(1.0, 0, 0, 0))
    assert after.energy_kwh == 16 - charged_kwh


def test_the_standing_start_is_part_of_the_first_target():
    rules = RULES.edited({"start.extra_s": 5, "start.extra_kwh": 0.5})
    after = step(toy, rules, state(10), Action(2.5, 0, 0, 0))
    assert (after.energy_kwh, after.race_time_s) == (13.5, 100 + 81 + 5)


def test_pit_boost_adds_energy_time_and_heat():
    rules = RULES.edited(
        {"pit_boost": {"options": [{"kwh": 4, "stop_s": 30}], "heat_c_per_kwh": 0.5}}
    )
    after = step(toy, rules, state(), Action(2.0, 0, 0, 0, 4.0, 50.0))
    assert (after.energy_kwh, after.battery_c, after.race_time_s) == pytest.approx((18, 42.8, 231))


SLOW = TIMED.edited(
    {
        "neutralisation": {"lap_s": 120, "lap_kwh": 0.5},
        "min_lap_kwh": 1.5,
        "pit_boost": {"options": [{"kwh": 4, "stop_s": 30}]},
    }
)


@pytest.mark.parametrize("array", [list, np.array, torch.tensor])
def test_a_neutralised_lap_with_a_stop_worked_by_hand(array):
    after = step(toy, SLOW, state(running=2.0, array=array), Action(2.0, 0, 0, 0, 4.0, 60.0), 1.0)
    # A quarter of an average lap's energy makes a sixteenth of its heat; the stop costs 80 / 120.
    assert after._asdict() == pytest.approx(
        state(7)
        ._replace(
            energy_kwh=19.5,
            battery_c=40 + 1 / 16 - 0.2,
            attack_laps_left=0.5,
            race_time_s=100 + 120 + 40,
            boost_due=0,
        )
        ._asdict()
    )


def test_a_lap_is_neutralised_by_its_share_and_a_frozen_timer_waits():
    rules = SLOW.edited({"attack.frozen_when_neutral": True})
    after = step(toy, rules, state(running=2.0), Action(1.0, 0, 0, 0), np.array([0, 0.5, 1]))
    assert 16 - after.energy_kwh == pytest.approx([1.5, 0.75, 0.5])  # only green has a minimum
    assert after.attack_laps_left == pytest.approx([1, 1.5, 2])
    assert after.race_time_s == pytest.approx([183, 201.5, 220])


def test_a_pit_lane_lap_is_exempt_from_the_minimum():
    assert step(toy, SLOW, state(), Action(1.0, 0, 0, 0, 4.0, 60.0)).energy_kwh == 19


def test_torch_gives_the_same_lap_and_its_gradient():
    epl = torch.tensor(2.0, requires_grad=True)
    after = step(toy, TIMED, state(running=0.25, array=torch.tensor), Action(epl, 0.0, 0.0, 0.0))
    after.race_time_s.backward()
    assert (after.race_time_s.item(), epl.grad.item()) == (180.5, -4)


@given(st.lists(st.booleans(), min_size=10, max_size=10), st.sets(st.integers(3, 9), max_size=1))
def test_whatever_a_policy_wants_the_masks_leave_a_legal_race(wishes, barred):
    rules, wanted = RULES.edited({"attack.barred_laps": list(barred)}), iter(wishes)
    states, actions = drive(
        toy,
        rules,
        RaceState(10, 20, 20, 30, 2),
        lambda now: Action(1.5, 0, 1.0 * legal_attack(rules, now, next(wanted)), 1),
    )
    first, second = np.flatnonzero(actions.attack) + 1
    assert 3 <= first <= second - 2 <= 7
    assert not {first, second} & barred
    assert states.attack_laps_left[-1] == 0


def test_stepping_all_laps_at_once_equals_lap_by_lap_even_from_a_bad_guess():
    actions = Action(np.linspace(1, 2, 8), np.linspace(0, 3, 8), np.eye(8)[2], np.full(8, 1.4))
    slow = drive(toy, TIMED, state(running=0.6), replaying(actions)).states
    quick = drive_fixed(toy, TIMED, state(running=0.6), actions, np.zeros((2, 9))).states
    assert np.array(quick) == pytest.approx(np.array(slow), abs=1e-5)
