"""The minimum-time flying lap, as an optimal control problem over distance.

The car is a point mass on the racing line. Each step has a speed and three forces: drive,
regeneration and friction braking. Nothing prescribes lifting and coasting; they appear because
they are the quickest way to meet the caps on energy and heat.
"""

from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

import casadi as ca
import numpy as np
from msgspec.structs import asdict

from liftcoast.arrays import Floats
from liftcoast.bundle.lap_model import ACTIVATION_MODE, ATTACK_MODE
from liftcoast.event.circuit import RacingLine
from liftcoast.event.event import Car, Event
from liftcoast_training.lapsim.car_model import GRAVITY, Forces, drive_steps
from liftcoast_training.lapsim.ipopt import ipopt

Q_HEAT_RATIO = 0.95
"""Each step of Q mode caps the lap's Joule heat at this share of the step before."""

_SPEED_SCALE = 30.0
_TIE_BREAK_S_PER_KWH = 0.02  # flat out, regeneration and friction braking are equally quick
_ATTEMPTS = ((15.0, "adaptive"), (10.0, "monotone"), (25.0, "monotone"))
_WARM_START: dict[str, float | str] = {
    "tol": 1e-6,
    "compl_inf_tol": 1e-8,  # at the edge of flat out, only the tie-break settles the energy
    "max_iter": 40,
    "mu_strategy": "adaptive",
    "warm_start_init_point": "yes",
    # A smaller push off the bounds makes it slower to change where the car lifts.
    "warm_start_bound_push": 1e-3,
    "warm_start_slack_bound_push": 1e-3,
    "warm_start_mult_bound_push": 1e-3,
    # The problem is well scaled, and a warm start that fails is followed by the cold ones.
    "fast_step_computation": "yes",
    "min_refinement_steps": 0,
    "mumps_permuting_scaling": 0,
    "mumps_scaling": 0,
    "mumps_pivot_order": 6,
    "mumps_mem_percent": 50,
}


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
    warm_start: dict[str, Any] | None = field(default=None, repr=False, kw_only=True)
    """The solver's unknowns and multipliers, from which a lap like this one is found sooner."""

    @property
    def heat_kw2_s(self) -> float:
        """The integral of squared power, to which Joule heat is proportional."""
        return float(self.power_kw**2 @ self.step_s)


class LapSolver:
    """Finds the optimal laps of one car on one racing line."""

    def __init__(self, event: Event, line: RacingLine) -> None:
        self._steps = len(line.curvature_per_m)
        self._car, self._figures = event.car, _figures(event.car, np.ones(self._steps))
        self._past_zone = np.arange(self._steps) >= event.rules.attack.zone * self._steps
        self._heat_scale = event.car.race_power_kw**2 * event.rules.typical_lap_s

        # The figures are the problem's parameters, so that a fit can change them without rebuilding it.
        symbols = {name: ca.SX.sym(name, np.size(value)) for name, value in self._figures.items()}
        car = Car(**symbols)
        unknowns = ca.SX.sym("unknowns", self._steps, 4)
        weight_n = car.mass_kg * GRAVITY
        entry_speed = unknowns[:, 0] * _SPEED_SCALE
        exit_speed = ca.vertcat(entry_speed[1:], entry_speed[0])
        forces = Forces(*(unknowns[:, column] * weight_n for column in (1, 2, 3)))
        steps = drive_steps(car, line, entry_speed, exit_speed, forces)
        step_s, counted_kwh = steps.time_s, steps.counted_kwh
        drive_kw, regen_kw = steps.drive_kw, steps.regen_kw
        # Squaring the two apart stops the solver hiding heat by driving against regeneration.
        heat = ca.sum1((drive_kw**2 + regen_kw**2) * step_s) / self._heat_scale

        problem = {
            "x": ca.vec(unknowns),
            "p": ca.vertcat(*symbols.values()),
            "f": ca.sum1(step_s) + _TIE_BREAK_S_PER_KWH * ca.sum1(counted_kwh),
            "g": ca.vertcat(
                steps.unbalanced_n / weight_n,
                steps.tyre_use,
                steps.axle_use,
                drive_kw / car.race_power_kw,
                regen_kw / car.regen_power_kw,
                ca.sum1(counted_kwh),
                heat,
            ),
        }
        self._warm_solver = ipopt(problem, **_WARM_START)
        self._solvers = {
            strategy: ipopt(problem, self._warm_solver, tol=1e-7, mu_strategy=strategy)
            for strategy in {strategy for _, strategy in _ATTEMPTS}
        }
        traces = [step_s, steps.speed_m_s, drive_kw - regen_kw, counted_kwh, steps.brake_kw]
        self._traces = ca.Function("traces", [problem["x"], problem["p"]], traces)

    def for_car(self, car: Car, drag_share: Floats | float = 1.0) -> Self:
        """This solver for another car. `drag_share` is what a tow leaves of the drag at each step."""
        other = copy(self)
        other._car, other._figures = car, _figures(car, drag_share * np.ones(self._steps))
        return other

    def solve(
        self, epl_kwh: float, power_mode: int, q_mode: float = 0.0, near: OptimalLap | None = None
    ) -> OptimalLap:
        """Starting from `near`, a similar lap on the same line, halves the work."""
        lap = self._solve(epl_kwh, power_mode, 0.0, np.inf, near)
        return self.cooled(lap, q_mode) if q_mode > 0 else lap

    def cooled(
        self, uncapped: OptimalLap, q_mode: float, near: OptimalLap | None = None
    ) -> OptimalLap:
        """The same lap as `uncapped`, which ran at Q mode 0, at another Q mode."""
        heat_cap = Q_HEAT_RATIO**q_mode * uncapped.heat_kw2_s / self._heat_scale
        return self._solve(
            uncapped.epl_kwh, uncapped.power_mode, q_mode, heat_cap, near or uncapped
        )

    def _solve(
        self,
        epl_kwh: float,
        power_mode: int,
        q_mode: float,
        heat_cap: float,
        near: OptimalLap | None,
    ) -> OptimalLap:
        steps, car = self._steps, self._car
        attacking = (power_mode == ATTACK_MODE) | (
            self._past_zone & (power_mode == ACTIVATION_MODE)
        )
        power_cap = np.where(attacking, car.attack_power_kw / car.race_power_kw, 1.0)
        upper = np.concatenate(
            [np.zeros(steps), np.ones(2 * steps), power_cap, np.ones(steps), [epl_kwh, heat_cap]]
        )
        lower = np.where(np.arange(len(upper)) < steps, 0.0, -np.inf)
        lowest = np.repeat([3 / _SPEED_SCALE, 0, 0, 0], steps)
        figures = np.hstack(list(self._figures.values()))
        attempts = [(self._warm_solver, near.warm_start)] if near and near.warm_start else []
        for guess_m_s, strategy in _ATTEMPTS:
            guess = np.repeat([guess_m_s / _SPEED_SCALE, 0.05, 0.01, 0.01], steps)
            attempts.append((self._solvers[strategy], {"x0": guess}))
        for solver, start in attempts:
            result = solver(**start, p=figures, lbx=lowest, lbg=lower, ubg=upper)
            status = solver.stats()["return_status"]
            if status == "Solve_Succeeded":
                traces = [np.array(trace).ravel() for trace in self._traces(result["x"], figures)]
                totals = float(traces[0].sum()), float(traces[3].sum())
                solution = {f"{name}0": result[name] for name in ("x", "lam_x", "lam_g")}
                return OptimalLap(
                    epl_kwh, power_mode, q_mode, *totals, *traces, warm_start=solution
                )
        raise LapSolveError(
            f"EPL {epl_kwh:.3f} kWh, power mode {power_mode}, Q mode {q_mode:.2f}: {status}"
        )


def _figures(car: Car, drag_share: Floats) -> dict[str, Any]:
    return asdict(car) | {"drag_area_m2": car.drag_area_m2 * drag_share}
