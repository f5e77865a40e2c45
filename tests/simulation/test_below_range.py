"""The extension below the model's range, against the lap simulator that the model came from."""

import numpy as np
import pytest

from liftcoast.simulation.car import CarModel
from liftcoast_training.lapsim.battery import temperature_rise_c
from liftcoast_training.lapsim.optimal_lap import LapSolver


@pytest.mark.parametrize("event", ["marrakesh-paper", "berlin-2024"])
def test_it_is_a_little_slower_and_hotter_than_the_simulated_lap(bundles, event):
    bundle = bundles(event)
    car, solver = CarModel(bundle, bundle.event.rules), LapSolver(bundle.event, bundle.line)
    for share in (0.9, 0.65):
        epl_kwh = share * bundle.event.ranges.epl_kwh[0]
        simulated, extended = solver.solve(epl_kwh, 1, 0), car(epl_kwh, 1, 0, 15.0, 40.0, 40.0)
        rise_c = temperature_rise_c(bundle.event, simulated, *np.array([[15.0], [40.0], [40.0]]))[0]
        assert 1 < extended.lap_time_s / simulated.lap_time_s < 1.03
        assert 1 < extended.temp_rise_c / rise_c < 1.45
