"""The car as a point mass on the racing line: its forces, grip and power over each step."""

from typing import Any, NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.event.circuit import RacingLine
from liftcoast.event.event import Car

GRAVITY = 9.81
_AIR_KG_M3 = 1.2
_OHMIC_SHARE = 0.5
"""The share of the powertrain's loss at rated power that grows with the square of the power."""

Column = Any
"""A value for each step of the line, as a numpy array or a casadi expression."""


class Forces(NamedTuple):
    """What the driver asks of the tyres along the line. None is negative."""

    drive_n: Column
    regen_n: Column
    brake_n: Column


class Steps(NamedTuple):
    """What follows from the speeds and forces over each step."""

    speed_m_s: Column
    time_s: Column
    unbalanced_n: Column
    """Zero where the forces give the change of speed."""
    tyre_use: Column
    """The square of the share of all four tyres' grip that is in use."""
    axle_use: Column
    """The same for the tyres that drive or regenerate."""
    drive_kw: Column
    """At the battery's terminals, as is `regen_kw`."""
    regen_kw: Column
    brake_kw: Column
    counted_kwh: Column
    """What the step takes from the allowance."""


def drive_steps(
    car: Car, line: RacingLine, entry_m_s: Column, exit_m_s: Column, forces: Forces
) -> Steps:
    speed = (entry_m_s + exit_m_s) / 2
    time_s = line.step_m / speed

    tyre_n = forces.drive_n - forces.regen_n - forces.brake_n
    net_n = tyre_n - resistance_n(car, speed)
    inertia_n = car.mass_kg * (exit_m_s**2 - entry_m_s**2) / (2 * line.step_m)

    grip_n = car.grip * _load_n(car, speed)
    cornering = (car.mass_kg * speed**2 * np.array(line.curvature_per_m) / grip_n) ** 2
    lengthways_n = forces.drive_n - (forces.regen_n + forces.brake_n) / car.braking_share
    axle_n = forces.drive_n / car.drive_axle_load + forces.regen_n / car.regen_axle_load

    drive_kw, regen_kw = forces.drive_n * speed / 1000, forces.regen_n * speed / 1000
    drive_kw = drive_kw * _loss_factor(car, drive_kw, car.race_power_kw)
    regen_kw = regen_kw / _loss_factor(car, regen_kw, car.regen_power_kw)
    return Steps(
        speed_m_s=speed,
        time_s=time_s,
        unbalanced_n=inertia_n - net_n,
        tyre_use=(lengthways_n / grip_n) ** 2 + cornering,
        axle_use=(axle_n / grip_n) ** 2 + cornering,
        drive_kw=drive_kw,
        regen_kw=regen_kw,
        brake_kw=forces.brake_n * speed / 1000,
        counted_kwh=(drive_kw - car.regen_credit * regen_kw) * time_s / 3600,
    )


def resistance_n(car: Car, speed_m_s: Column, drag_share: Column = 1.0) -> Column:
    """The drag and the rolling resistance, which are all that slow a coasting car."""
    drag_n = drag_share * car.drag_area_m2 * _pressure_pa(speed_m_s)
    return drag_n + car.rolling_resistance * _load_n(car, speed_m_s)


def wheel_kw(car: Car, battery_kw: Floats) -> Floats:
    """What reaches the road of this drive power."""
    fixed = _loss_factor(car, 0.0, car.race_power_kw)
    ohmic = _loss_factor(car, 1.0, car.race_power_kw) - fixed
    return np.asarray(
        2 * battery_kw / (fixed + np.sqrt((fixed**2 + 4 * ohmic * battery_kw).clip(0)))
    )


def drag_kwh(car: Car, line: RacingLine, speed_m_s: Floats) -> float:
    """What the air takes from the battery over a lap at these speeds."""
    drag_n = car.drag_area_m2 * _pressure_pa(speed_m_s)
    return float(drag_n.sum() * line.step_m / car.efficiency / 3.6e6)


def _pressure_pa(speed_m_s: Column) -> Column:
    return _AIR_KG_M3 * speed_m_s**2 / 2


def _load_n(car: Car, speed_m_s: Column) -> Column:
    return car.mass_kg * GRAVITY + car.lift_area_m2 * _pressure_pa(speed_m_s)


def _loss_factor(car: Car, road_kw: Column, rated_kw: float) -> Column:
    ohmic = _OHMIC_SHARE * (road_kw / (rated_kw * car.efficiency) - 1)
    return 1 + (1 / car.efficiency - 1) * (1 + ohmic)
