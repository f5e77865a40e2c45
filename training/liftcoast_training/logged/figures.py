"""The figures that a fit to logged laps may move, and how far each is trusted beforehand."""

from typing import NamedTuple

from msgspec.structs import replace

from liftcoast.event.event import Car, Event

GRIP, QUALIFYING_GRIP, TOW = "car.grip", "qualifying.grip", "rules.field.tow_share"
REGEN = "car.regen_power_kw"
LAP_ENERGY = "lap_kwh"
"""Not a figure of the event: the energy of laps whose log does not give it."""

QUALIFYING_OVER_RACE_GRIP = 1.11, 0.05
"""The usual ratio, fitted at Berlin in 2024, and an estimate of how it varies between events."""


class Prior(NamedTuple):
    """What is believed of a figure before any lap is seen."""

    words: str
    value: float
    spread: float
    """One standard deviation."""
    low: float
    high: float
    line_error: float = 0.0
    """What errors of about 5 % in each corner's curvature do to it, which no speed trace shows."""


def car_priors(car: Car) -> dict[str, Prior]:
    regen_kw = car.regen_power_kw
    return {
        GRIP: Prior("the race grip", car.grip, 0.3, 0.3, 3.0, 0.04),
        "car.braking_share": Prior("the braking share", car.braking_share, 0.3, 0.2, 1.0),
        REGEN: Prior("the regeneration", regen_kw, 0.5 * regen_kw, 0.1 * regen_kw, 1.5 * regen_kw),
        "car.drive_axle_load": Prior("the traction", car.drive_axle_load, 0.2, 0.2, 1.0),
        "car.drag_area_m2": Prior("the drag", car.drag_area_m2, 0.3, 0.1, 4.0),
        "car.lift_area_m2": Prior("the downforce", car.lift_area_m2, 0.6, 0.0, 8.0, 0.45),
        "car.efficiency": Prior("the efficiency", car.efficiency, 0.03, 0.5, 0.995),
    }


def qualifying_prior(event: Event) -> Prior:
    grip = event.qualifying.grip or QUALIFYING_OVER_RACE_GRIP[0] * event.car.grip
    return Prior("the qualifying grip", grip, 0.3, 0.3, 3.0, 0.04)


def tow_prior(event: Event) -> Prior:
    field = event.rules.field
    return Prior("the tow", field.tow_share, 0.04, 0.0, 0.2)


def energy_prior(event: Event) -> Prior:
    even_kwh = event.rules.energy_kwh / event.rules.laps
    return Prior("the laps' energy", even_kwh, 0.2 * even_kwh, 0.4 * even_kwh, 3 * even_kwh)


def race_car(event: Event, values: dict[str, float]) -> Car:
    figures = {
        name.removeprefix("car."): v for name, v in values.items() if name.startswith("car.")
    }
    return replace(event.car, **figures)


def qualifying_car(event: Event, values: dict[str, float]) -> Car:
    power_kw = event.qualifying.power_kw or event.car.attack_power_kw
    return replace(race_car(event, values), race_power_kw=power_kw, grip=values[QUALIFYING_GRIP])
