"""The shipped Berlin car beside the real race's later laps, which took no part in its fit."""

import runpy

import numpy as np
import pytest

from liftcoast.bundle.bundle import Bundle
from liftcoast_training.events import RESOURCES
from liftcoast_training.logged.car_fit import CarFit, Evidence
from liftcoast_training.logged.chosen_laps import race_laps
from liftcoast_training.logged.likeness import Likeness
from liftcoast_training.logged.traces import mean_trace

WINNER, POLE_S = 13, 61.819
FITTED_LAPS = {2, 3, 4, 5, 6, 7, 9, 10}
LATER_GREEN_LAPS = {*range(15, 25), *range(29, 42)}


def berlin_log(reference_data, car, folder):
    car_log = runpy.run_path(str(RESOURCES / "events/berlin_logs.py"))["car_log"]
    car_log(reference_data, car).round(6).to_csv(folder / f"{car}.csv", index=False)
    return folder / f"{car}.csv"


# The winner led most of these laps, and the model is 4 % too fast at its top speed.
@pytest.mark.parametrize(("car", "top_speed_share"), [(WINNER, 0.045), (37, 0.03), (22, 0.03)])
def test_later_laps(reference_data, tmp_path, car, top_speed_share):
    bundle = Bundle("berlin-2024")
    log = berlin_log(reference_data, car, tmp_path)
    laps = race_laps(log, bundle.event.car, LATER_GREEN_LAPS, None)
    fit = CarFit(bundle.event, bundle.line, Evidence([laps], pole_s=POLE_S))
    trace = mean_trace(fit.race_traces())
    lap = fit.race_lap(fit.values, trace)
    as_logged_kph = 3.6 * trace.speed_m_s / trace.speed_scale
    found = Likeness.of(3.6 * lap.speed_m_s, as_logged_kph, lap.lap_time_s, trace.lap_time_s)
    alone_s = bundle.surrogate(trace.energy_kwh, 1, 0, 20, 40, 22).lap_time_s
    alone_share = float(np.squeeze(alone_s)) / trace.lap_time_s - 1
    print(f"\nCar {car}: {found.sentence}")
    print(f"The bundle's lap, which has no tow, is off by {100 * alone_share:+.1f} %.")

    assert found.rms_kph < 5 and abs(found.top_speed_share) < top_speed_share
    assert len(found.corner_shares) == 6 and np.abs(found.corner_shares).max() < 0.07
    assert abs(found.lap_time_share) < 0.015 and abs(alone_share) < 0.015
    assert fit.qualifying_lap(fit.values).lap_time_s == pytest.approx(POLE_S, rel=0.015)
