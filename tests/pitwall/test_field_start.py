"""Simulated races that start from a live one."""

import numpy as np
import pytest

from liftcoast.estimation.field import read_field
from liftcoast.feeds.live.cues import read_script
from liftcoast.feeds.live.opening import DEMO_EVENT, DEMO_FILE
from liftcoast.pitwall.field_start import field_start
from liftcoast.pitwall.race import Race
from liftcoast.simulation.field.drivers import mixed_drivers
from liftcoast.simulation.field.luck import Luck

LUCK = Luck(seed=3, races=200)


def demo_until(bundles, folder, lap):
    race = Race(bundles(DEMO_EVENT), ["7"])
    for cue in read_script(DEMO_FILE, folder).cues:
        if race.laps_done() >= lap:
            break
        race.tell(*cue.facts)
    return race.advice(), read_field(race.facts, race.rules)


@pytest.mark.parametrize("lap", [1, 9, 17, 30])
def test_the_start_is_the_race_as_it_stands_and_runs_to_a_legal_finish(bundles, tmp_path, lap):
    advice, field = demo_until(bundles, tmp_path, lap)
    simulator, state, cars = field_start([advice], field, LUCK)
    ours, rival = cars.index("7"), cars.index(next(car for car in cars if car != "7"))
    assert state.road.position[0, ours] == field.car("7").road_position
    assert state.cars.energy_kwh[:, ours] == pytest.approx(advice.plan.request.state.energy_kwh)
    assert state.cars.energy_kwh[:, rival].std() > 0
    assert state.cars.energy_kwh[:, rival].mean() == pytest.approx(
        advice.plan.request.state.energy_kwh, abs=4.5 if lap == 17 else 1.0
    )
    end = simulator.run(state, mixed_drivers(simulator, LUCK), LUCK)
    result = simulator.result(end)
    assert result.legal[:, ours].mean() > 0.98
    assert np.corrcoef(result.position.mean(axis=0), np.arange(len(cars)))[0, 1] > 0.4


def test_without_our_car_in_the_timing_there_is_no_start(bundles):
    race = Race(bundles(DEMO_EVENT), ["7"])
    assert field_start([race.advice()], read_field(race.facts, race.rules), LUCK) is None
