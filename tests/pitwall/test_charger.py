"""A team's two cars share one charger. The window of monaco-gen4 runs from 30.75 down to 20.5 kWh."""

import pytest

from liftcoast import api


@pytest.fixture
def team(bundles):
    def after(laps, kwh=(1.727, 1.727)):
        race = api.Race(bundles("monaco-gen4"), cars=["7", "8"], changes={"energy_only": True})
        for lap in range(1, laps + 1):
            for car, used_kwh in zip("78", kwh, strict=True):
                read(race, car, lap, 51.25 - lap * used_kwh)
        return race

    return after


def read(race, car, lap, energy_kwh, **fields):
    race.tell({"kind": "reading", "car": car, "lap": lap, "energy_kwh": energy_kwh, **fields})


def safety_car(race):
    race.tell({"kind": "flag", "flag": "sc", "at_s": 5000})
    return race


def stop_laps(race, order="78"):
    return {car: race.call(car, options=False)["boost_lap"] for car in order}


def test_the_plans_from_the_grid_stop_on_different_laps(team):
    assert len(set(stop_laps(team(0)).values()) - {None}) == 2


@pytest.mark.parametrize("order", ["78", "87"])
def test_under_a_safety_car_one_car_is_called_in_whichever_is_asked_first(team, order):
    race = safety_car(team(13))
    laps = stop_laps(race, order)
    assert laps["7"] == 14 < laps["8"] and stop_laps(race, order) == laps
    waiting = race.call("8")
    assert waiting["feasible"] and any(option["boost_kwh"] for option in waiting["options"])
    assert any("Car 7 has the charger on lap 14" in text for text in waiting["warnings"])


def test_the_car_that_is_ahead_has_the_charger(team):
    race = team(13)
    for lap in range(1, 14):
        for car, behind_s in (("8", 0), ("7", 2)):
            race.tell({"kind": "crossing", "car": car, "lap": lap, "at_s": 86.4 * lap + behind_s})
    race.tell({"kind": "flag", "flag": "sc", "at_s": 1130})
    laps = stop_laps(race)
    assert laps["8"] == 14 < laps["7"]


def test_the_car_whose_window_is_closing_has_the_charger(team):
    race = team(15, kwh=(1.6, 1.92))  # 27.25 and 22.45 kWh are left
    race.tell({"kind": "reading", "car": "7", "lap": 15, "changes": {"no_boost_on": [17, 18]}})
    assert stop_laps(race) == {"7": 19, "8": 16}


def test_a_forced_stop_moves_the_other_car(team):
    race = safety_car(team(13))
    assert stop_laps(race)["7"] == 14
    race.tell({"kind": "reading", "car": "8", "lap": 13, "changes": {"boost_on": 14}})
    laps = stop_laps(race)
    assert laps["8"] == 14 < laps["7"]


def test_the_lap_stays_taken_once_the_first_car_has_made_its_stop(team):
    race = safety_car(team(13))
    assert stop_laps(race)["7"] == 14
    read(race, "7", 14, 28.8 - 0.6 + 3.2, boost_kwh=3.2)
    assert stop_laps(race)["8"] > 14


def test_a_retired_car_needs_no_charger(team):
    race = team(13)
    race.tell({"kind": "retired", "car": "7", "lap": 13})
    assert safety_car(race).call("8")["boost_lap"] == 14
