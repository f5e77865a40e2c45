"""The planner's and the actor's calls, driven lap by lap through the lap simulator itself."""

from collections.abc import Iterator

import numpy as np

from liftcoast.arrays import Array
from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.lap_model import Lap, LapModel
from liftcoast.planning.actor import ActorPolicy
from liftcoast.planning.request import grid_request
from liftcoast.simulation.rollout import drive
from liftcoast_training.baselines.replanning import replanning
from liftcoast_training.benchmarks.setting import BenchmarkSetup
from liftcoast_training.lapsim.battery import temperature_rise_c
from liftcoast_training.lapsim.optimal_lap import LapSolver


def simulated_laps(bundle: Bundle) -> LapModel:
    assert bundle.line
    solver = LapSolver(bundle.event, bundle.line)

    def model(epl_kwh: Array, power_mode: Array, q_mode: Array, *conditions: Array) -> Lap:
        lap = solver.solve(float(epl_kwh), int(power_mode), float(q_mode))
        rise_c = temperature_rise_c(
            bundle.event, lap, *(np.array([value], float) for value in conditions)
        )
        return Lap(lap.energy_kwh, lap.lap_time_s, rise_c[0])

    return model


def measure(setting: BenchmarkSetup) -> Iterator[str]:
    bundle, planner, rules = setting.bundle, setting.planner, setting.planner.rules
    if bundle.line is None:
        yield "this bundle was made from a lap table"
        return
    model = simulated_laps(bundle)
    for ambient_c in (25, 30, 35):
        request = grid_request(bundle.event, rules, ambient_c)
        actor = ActorPolicy(bundle, rules, request.margins)
        for name, policy in (("planner", replanning(planner, request)), ("actor", actor)):
            states = drive(model, rules, request.state, policy).states
            legal = (
                states.energy_kwh.min() >= 0
                and states.battery_c.max() <= rules.battery_limit_c
                and not states.attacks_left[-1]
            )
            yield (
                f"{name} at {ambient_c} °C: {'legal' if legal else 'ILLEGAL'}, "
                f"{states.race_time_s[-1]:.2f} s, "
                f"{states.energy_kwh[-1]:.3f} kWh left, peak {states.battery_c.max():.2f} °C"
            )
