"""The minimum-time flying lap, as an optimal control problem over distance.

The car is a point mass on the racing line. Each step has a speed and three forces: drive,
regeneration and friction braking. Nothing prescribes lifting and coasting; they appear because
they are the quickest way to meet the caps on energy and heat.
"""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from liftcoast.arrays import Floats
from liftcoast.bundle.lap_model import ACTIVATION_MODE, ATTACK_MODE
from liftcoast.event.circuit import RacingLine
from liftcoast.event.event import Event
from liftcoast_training.lapsim.ipopt import ipopt

Q_HEAT_RATIO = 0.95
"""Each step of Q mode caps the lap's Joule heat at this share of the step before."""

_GRAVITY = 9.81
_AIR_KG_M3 = 1.2
_OHMIC_SHARE = 0.5
"""The share of the powertrain's loss at rated power that grows with the square of the power."""
_SPEED_SCALE = 30.0
_TIE_BREAK_S_PER_KWH = 0.02  # flat out, regeneration and friction braking are equally quick
_ATTEMPTS = ((15.0, "adaptive"), (10.0, "monotone"), (25.0, "monotone"))


class LapSolveError(RuntimeError):
    """Every attempt at a lap failed to converge."""


@dataclass(frozen=True)
class OptimalLap:
    """The quickest lap under one energy target, power mode and Q mode."""

    epl_kwh: float
    power_mode: int
    q_mode: float
    lap_time_s: float
    energy_kwh: float
    step_s: Floats
    speed_m_s: Floats
    power_kw: Floats
    """At the battery's terminals, negative while regenerating."""
    counted_kwh: Floats
    """What each step takes from the allowance."""
    brake_kw: Floats

    @property
    def heat_kw2_s(self) -> float:
        """The integral of squared power, to which Joule heat is proportional."""
        return float(self.power_kw**2 @ self.step_s)


class LapSolver:
    """Finds the optimal laps of one car on one racing line."""

    def __init__(self, event: Event, line: RacingLine) -> None:
        car, self._steps = event.car, len(line.curvature_per_m)
        self._car = car
        self._past_zone = np.arange(self._steps) >= event.rules.attack.zone * self._steps
        self._heat_scale = car.race_power_kw**2 * event.rules.typical_lap_s

        unknowns = ca.SX.sym("unknowns", self._steps, 4)
        weight_n = car.mass_kg * _GRAVITY
        entry_speed = unknowns[:, 0] * _SPEED_SCALE
        drive_n, regen_n, brake_n = (unknowns[:, column] * weight_n for column in (1, 2, 3))
        exit_speed = ca.vertcat(entry_speed[1:], entry_speed[0])
        speed = (entry_speed + exit_speed) / 2
        step_s = line.step_m / speed

        pressure = _AIR_KG_M3 * speed**2 / 2
        load_n = weight_n + car.lift_area_m2 * pressure
        tyre_n = drive_n - regen_n - brake_n
        net_n = tyre_n - car.drag_area_m2 * pressure - car.rolling_resistance * load_n
        inertia_n = car.mass_kg * (exit_speed**2 - entry_speed**2) / (2 * line.step_m)

        grip_n = car.grip * load_n
        cornering = (car.mass_kg * speed**2 * np.array(line.curvature_per_m) / grip_n) ** 2
        axle_n = drive_n / car.drive_axle_load + regen_n / car.regen_axle_load

        def loss_factor(wheel_kw: ca.SX, rated_kw: float) -> ca.SX:
            ohmic = _OHMIC_SHARE * (wheel_kw / (rated_kw * car.efficiency) - 1)
            return 1 + (1 / car.efficiency - 1) * (1 + ohmic)

        drive_kw, regen_kw = drive_n * speed / 1000, regen_n * speed / 1000
        drive_kw *= loss_factor(drive_kw, car.race_power_kw)
        regen_kw /= loss_factor(regen_kw, car.regen_power_kw)
        counted_kwh = (drive_kw - car.regen_credit * regen_kw) * step_s / 3600
        # Squaring the two apart stops the solver hiding heat by driving against regeneration.
        heat = ca.sum1((drive_kw**2 + regen_kw**2) * step_s) / self._heat_scale

        problem = {
            "x": ca.vec(unknowns),
            "f": ca.sum1(step_s) + _TIE_BREAK_S_PER_KWH * ca.sum1(counted_kwh),
            "g": ca.vertcat(
                (inertia_n - net_n) / weight_n,
                (tyre_n / grip_n) ** 2 + cornering,
                (axle_n / grip_n) ** 2 + cornering,
                drive_kw / car.race_power_kw,
                regen_kw / car.regen_power_kw,
                ca.sum1(counted_kwh),
                heat,
            ),
        }
        self._solvers = {
            strategy: ipopt(problem, tol=1e-7, mu_strategy=strategy)
            for strategy in {strategy for _, strategy in _ATTEMPTS}
        }
        traces = [step_s, speed, drive_kw - regen_kw, counted_kwh, brake_n * speed / 1000]
        self._traces = ca.Function("traces", [problem["x"]], traces)

    def solve(self, epl_kwh: float, power_mode: int, q_mode: float = 0.0) -> OptimalLap:
        lap = self._solve(epl_kwh, power_mode, 0.0, np.inf)
        return self.cooled(lap, q_mode) if q_mode > 0 else lap

    def cooled(self, uncapped: OptimalLap, q_mode: float) -> OptimalLap:
        """The same lap as `uncapped`, which ran at Q mode 0, at another Q mode."""
        heat_cap = Q_HEAT_RATIO**q_mode * uncapped.heat_kw2_s / self._heat_scale
        return self._solve(uncapped.epl_kwh, uncapped.power_mode, q_mode, heat_cap)

    def _solve(self, epl_kwh: float, power_mode: int, q_mode: float, heat_cap: float) -> OptimalLap:
        steps, car = self._steps, self._car
        attacking = (power_mode == ATTACK_MODE) | (
            self._past_zone & (power_mode == ACTIVATION_MODE)
        )
        power_cap = np.where(attacking, car.attack_power_kw / car.race_power_kw, 1.0)
        upper = np.concatenate(
            [np.zeros(steps), np.ones(2 * steps), power_cap, np.ones(steps), [epl_kwh, heat_cap]]
        )
        lower = np.where(np.arange(len(upper)) < steps, 0.0, -np.inf)
        for guess_m_s, strategy in _ATTEMPTS:
            solver = self._solvers[strategy]
            result = solver(
                x0=np.repeat([guess_m_s / _SPEED_SCALE, 0.05, 0.01, 0.01], steps),
                lbx=np.repeat([3 / _SPEED_SCALE, 0, 0, 0], steps),
                lbg=lower,
                ubg=upper,
            )
            status = solver.stats()["return_status"]
            if status == "Solve_Succeeded":
                traces = [np.array(trace).ravel() for trace in self._traces(result["x"])]
                totals = float(traces[0].sum()), float(traces[3].sum())
                return OptimalLap(epl_kwh, power_mode, q_mode, *totals, *traces)
        raise LapSolveError(
            f"EPL {epl_kwh:.3f} kWh, power mode {power_mode}, Q mode {q_mode:.2f}: {status}"
        )
