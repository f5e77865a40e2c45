"""How well a fit gives back made-up cars, and how long it takes."""

import time
from operator import attrgetter

import numpy as np
import pytest
from msgspec.structs import replace
from tests.training.logged.made_up import made_up_car, made_up_log
from tests.training.logged.test_berlin import FITTED_LAPS, POLE_S, WINNER, berlin_log

from liftcoast.event.circuit import read_line
from liftcoast.event.event import Qualifying, read_event
from liftcoast.event.field import FieldFigures
from liftcoast_training.events import RESOURCES, open_event
from liftcoast_training.logged.car_fit import Evidence
from liftcoast_training.logged.chosen_laps import race_laps
from liftcoast_training.logged.stage import fit_laps, lines_to_try

UNFITTED = {
    "grip": 1.23,
    "braking_share": 1.0,
    "regen_power_kw": 600.0,
    "drive_axle_load": 0.65,
    "drag_area_m2": 0.85,
    "lift_area_m2": 1.3,
    "efficiency": 0.94,
}
"""The estimates that the fit of Berlin started from."""
CASES = [("gen2", "marrakesh", 1.4), ("gen3", "berlin-2024", 0.95), ("gen3", "monaco", 1.3)]
# The channels that are left out, and whether the event has the true line to offer.
LOGS = {
    "every channel, known line": ([], True),
    "speed alone, known line": (["power_kw", "x_m", "y_m"], True),
    "every channel, line from the positions": ([], False),
    "no power, line from the positions": (["power_kw"], False),
}


@pytest.mark.parametrize("kind", LOGS)
def test_made_up_cars(kind, tmp_path):
    (left_out, known_line), misses, took_s = LOGS[kind], [], []
    for seed, (template, circuit, epl_kwh) in enumerate(CASES, start=200):
        event = read_event(RESOURCES / f"templates/{template}.toml")
        line = read_line(RESOURCES / f"circuits/{circuit}.json")
        car = made_up_car(event.car, seed)
        log = made_up_log(replace(event, car=car), line, [epl_kwh] * 8, seed)
        log.drop(columns=["gap_s", *left_out]).to_csv(tmp_path / "log.csv", index=False)

        began_s, lap_kwh = time.process_time(), epl_kwh if left_out else None
        evidence = Evidence([race_laps(tmp_path / "log.csv", event.car, (), lap_kwh)])
        lines = lines_to_try(line, evidence)
        fit, _ = fit_laps(event, lines if known_line else lines[:1], evidence, lambda _: None)
        took_s.append(time.process_time() - began_s)
        found = {figure.name: figure.value for figure in fit.figures}
        misses.append([found[f"car.{n}"] / getattr(car, n) - 1 for n in ("grip", "drag_area_m2")])
    print(f"\n{kind}: grip and drag, % {np.round(100 * np.array(misses), 1).tolist()}")
    print(f"processor time {min(took_s):.0f} to {max(took_s):.0f} s")
    if (left_out or not known_line) and np.abs(misses).max() > 0.03:
        pytest.xfail("3 % is missed without power or a known line, as the manual says")
    assert np.abs(misses).max() < 0.03


def test_the_shipped_berlin_car_is_the_fit_of_ten_laps_and_the_pole(reference_data, tmp_path):
    event, line, _ = open_event("berlin-2024")
    unfitted = replace(event, car=replace(event.car, **UNFITTED), qualifying=Qualifying())
    unfitted = replace(unfitted, rules=replace(event.rules, field=FieldFigures()))
    log = berlin_log(reference_data, WINNER, tmp_path)
    began_s = time.process_time()
    evidence = Evidence([race_laps(log, event.car, FITTED_LAPS, None)], pole_s=POLE_S)
    fit, _ = fit_laps(unfitted, [line], evidence, lambda _: None)
    print(f"\n{time.process_time() - began_s:.0f} s of processor time", *fit.findings, sep="\n")
    for figure in fit.figures:
        print(figure)
        assert figure.value == pytest.approx(attrgetter(figure.name)(event), abs=figure.error)
    assert "cannot pin down the downforce" in fit.findings[-1]
