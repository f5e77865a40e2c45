from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from liftcoast.planning.planner import Planner
from liftcoast.planning.request import grid_request
from liftcoast.planning.rounding import lap_action
from liftcoast.simulation.car import CarModel, CarOffsets
from liftcoast.simulation.lap import RaceState, step

READING_C, LAP_C = 0.1, 0.028  # the filter settles at 0.05 °C


class Driven(NamedTuple):
    plans: list
    states: list

    @property
    def calls(self):
        return [plan.call for plan in self.plans]

    @property
    def peak_c(self):
        return max(state.battery_c for state in self.states)


def drive_race(bundle, ambient_c, seed, keep=True, heat_scale=1.0, known_after=0, changes=None):
    """A new plan before every lap, from a filtered thermometer and a wobbling estimate of the heat."""
    rng, rules = np.random.default_rng(seed), bundle.event.rules.edited(changes or {})
    car = CarModel(bundle, rules, CarOffsets(heat_scale=heat_scale))
    request = grid_request(bundle.event, rules, ambient_c)
    driven, believed_c, variance = Driven([], [request.state]), request.state.battery_c, 0.05**2
    while (state := driven.states[-1]).laps_left:
        believed = heat_scale if state.laps_done >= known_after else 1.0
        planner = Planner(bundle, rules, CarOffsets(heat_scale=believed * rng.normal(1, 0.005)))
        request = replace(
            request, state=state._replace(battery_c=believed_c), battery_error_c=variance**0.5
        )
        plan = planner.plan(request)
        after = RaceState(*map(float, step(car, rules, state, lap_action(rules, plan.call))))
        variance += LAP_C**2
        trust = variance / (variance + READING_C**2) if believed == heat_scale else 1.0
        reading_c = after.battery_c + READING_C * rng.standard_normal()
        believed_c = plan.call.battery_c + trust * (reading_c - plan.call.battery_c)
        variance = trust * READING_C**2
        taken_s = (*request.attacks_taken_s, *filter(None, [plan.call.attack_s]))
        request = replace(request, keep=plan.kept() if keep else None, attacks_taken_s=taken_s)
        driven.plans.append(plan)
        driven.states.append(after)
    return driven


@pytest.fixture
def race():
    return drive_race
