"""Fitting the car so that its optimal laps look like the logged ones.

Each figure is drawn towards its value before the fit, as firmly as that value is trusted. So a
figure that the logs say little about stays where it was, and its error stays large.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from liftcoast.arrays import Floats
from liftcoast.bundle.lap_model import RACE_MODE
from liftcoast.errors import InputError
from liftcoast.event.circuit import RacingLine
from liftcoast.event.event import Event
from liftcoast_training.lapsim.car_model import drag_kwh
from liftcoast_training.lapsim.optimal_lap import LapSolveError, LapSolver, OptimalLap
from liftcoast_training.logged import figures
from liftcoast_training.logged.chosen_laps import ChosenLaps
from liftcoast_training.logged.figures import GRIP, LAP_ENERGY, QUALIFYING_GRIP, REGEN, TOW, Prior
from liftcoast_training.logged.force_balance import ForceBalance
from liftcoast_training.logged.lap import LoggedLap
from liftcoast_training.logged.traces import Trace, mean_trace

Values = dict[str, float]

_NO_CAP_KWH = 100.0
_ALIKE_M = 60.0
"""A driver's misses are alike over this distance, so its steps count as one measurement."""
_LAP_SCATTER_S, _POLE_SCATTER_S = 0.6, 0.1
_TOW_CONTRAST, _MOST_TOW = 0.2, 0.9
_LAPS_A_GROUP = 2
_LEAST_SCATTER_M_S, _ENERGY_SCATTER = 0.15, 0.02
_NUDGE = 0.02


@dataclass(frozen=True)
class Evidence:
    """What the car is fitted to."""

    race: Sequence[ChosenLaps] = ()
    qualifying: ChosenLaps | None = None
    pole_s: float | None = None

    @property
    def race_laps(self) -> list[LoggedLap]:
        return [lap for chosen in self.race for lap in chosen.laps]

    @property
    def summary(self) -> str:
        parts = [laps.summary for laps in (*self.race, self.qualifying) if laps]
        return " and ".join(parts + [f"a pole of {self.pole_s} s"] * bool(self.pole_s))


@dataclass
class _Target:
    """A mean of like laps, or just a lap time, for the model to match."""

    lap_time_s: float
    lap_scatter_s: float
    trace: Trace | None = None
    qualifying: bool = False
    balance: ForceBalance | None = None
    miss_m_s: float = 1.2
    """The rms miss of the speed, which sets how much the trace counts."""
    lap: OptimalLap | None = None
    """The latest try, from which the next one starts."""


class CarFit:
    """One event's car beside the evidence, on one racing line."""

    def __init__(self, event: Event, line: RacingLine, evidence: Evidence) -> None:
        self._event, self.line, self._evidence = event, line, evidence
        self._solver = LapSolver(event, line)
        self._targets: list[_Target] = []
        self.priors = _priors(event, evidence)
        self.values: Values = {name: prior.value for name, prior in self.priors.items()}
        self.errors: Values = {name: prior.spread for name, prior in self.priors.items()}

    def race_traces(self) -> list[Trace]:
        if not self._evidence.race:
            return []
        car = figures.race_car(self._event, self.values)
        energies = [lap.energy_kwh for lap in self._evidence.race_laps]
        epl_kwh = float(np.mean([kwh or self.values[LAP_ENERGY] for kwh in energies]))
        model_m_s = _solve(self._solver.for_car(car), epl_kwh).speed_m_s
        return [t for run in self._evidence.race for t in run.traces(self.line, model_m_s)]

    def race_lap(self, values: Values, trace: Trace, near: OptimalLap | None = None) -> OptimalLap:
        """The model's lap on the trace's energy and in its tow."""
        car, epl_kwh = figures.race_car(self._event, values), trace.energy_kwh or values[LAP_ENERGY]
        drag_share = 1 - self._tow_drag_share(values, trace) * trace.tow
        return _solve(self._solver.for_car(car, drag_share), epl_kwh, near)

    def qualifying_lap(self, values: Values, near: OptimalLap | None = None) -> OptimalLap:
        car = figures.qualifying_car(self._event, values)
        return _solve(self._solver.for_car(car), _NO_CAP_KWH, near)

    def improve(self) -> None:
        """One round: line the laps up anew, fit, and weigh each trace by how far it is missed."""
        if REGEN in self.values and not self._targets:  # a limit that is not reached has no slope
            self.values = self.values | {REGEN: self.values[REGEN] / 2}
        fresh = self._fresh_targets()
        for target, earlier in zip(fresh, self._targets, strict=False):
            target.miss_m_s, target.lap = earlier.miss_m_s, earlier.lap
        self._targets = fresh
        self._least_squares(fresh)
        for target in fresh:
            if target.trace:
                misses_m_s = self._lap(self.values, target).speed_m_s - target.trace.speed_m_s
                target.miss_m_s = float(np.sqrt(np.mean(misses_m_s**2)))

    @property
    def miss_m_s(self) -> float:
        """The rms miss of the speed after the last round, as a mean over the traces."""
        return float(np.mean([target.miss_m_s for target in self._targets if target.trace]))

    def _tow_drag_share(self, values: Values, trace: Trace) -> float:
        """The event gives the tow as a share of the lap's energy, which comes off the drag alone."""
        car, epl_kwh = figures.race_car(self._event, values), trace.energy_kwh or values[LAP_ENERGY]
        saved_kwh = values.get(TOW, 0.0) * epl_kwh
        return min(saved_kwh / drag_kwh(car, self.line, trace.speed_m_s), _MOST_TOW)

    def _fresh_targets(self) -> list[_Target]:
        evidence, targets = self._evidence, []
        traces, laps = self.race_traces(), evidence.race_laps
        for group in _groups(traces):
            trace = mean_trace([traces[index] for index in group])
            car = figures.race_car(self._event, self.values)
            balance = ForceBalance([laps[index] for index in group], trace.speed_scale, car)
            scatter_s = _LAP_SCATTER_S / np.sqrt(len(group))
            targets.append(_Target(trace.lap_time_s, scatter_s, trace, balance=balance))
        if evidence.qualifying:
            model_m_s = self.qualifying_lap(self.values).speed_m_s
            (trace,) = evidence.qualifying.traces(self.line, model_m_s)
            lap_time_s = evidence.pole_s or trace.lap_time_s
            targets.append(_Target(lap_time_s, _POLE_SCATTER_S, trace, True))
        elif evidence.pole_s:
            targets.append(_Target(evidence.pole_s, _POLE_SCATTER_S, None, True))
        return targets

    def _lap(self, values: Values, target: _Target) -> OptimalLap:
        if target.trace and not target.qualifying:
            target.lap = self.race_lap(values, target.trace, target.lap)
        else:
            target.lap = self.qualifying_lap(values, target.lap)
        return target.lap

    def _misses(self, values: Values, target: _Target) -> Floats:
        """In standard deviations."""
        lap, trace = self._lap(values, target), target.trace
        misses = [np.array([(lap.lap_time_s - target.lap_time_s) / target.lap_scatter_s])]
        weight = np.sqrt(self.line.step_m / _ALIKE_M)
        if trace:
            scatter_m_s = max(target.miss_m_s, _LEAST_SCATTER_M_S)
            misses.append(weight * (lap.speed_m_s - trace.speed_m_s) / scatter_m_s)
        if trace and trace.energy_kwh and not target.qualifying:  # flat out, it may use less
            misses.append(np.array([(lap.energy_kwh / trace.energy_kwh - 1) / _ENERGY_SCATTER]))
        if trace and target.balance:
            car = figures.race_car(self._event, values)
            misses.append(target.balance.misses(car, self._tow_drag_share(values, trace)))
        return np.concatenate(misses)

    def _least_squares(self, targets: list[_Target]) -> None:
        """The unknowns are the figures' moves from their priors, in standard deviations."""
        _, centre, spread, low, high, line_error = map(
            np.array, zip(*self.priors.values(), strict=True)
        )

        def values_at(moves: Floats) -> Values:
            return dict(zip(self.priors, (centre + spread * moves).tolist(), strict=True))

        def misses(moves: Floats) -> Floats:
            values = values_at(moves)
            traces = [self._misses(values, target) for target in targets]
            return np.concatenate([*traces, moves, _grip_ratio_miss(values)])

        bounds = (low - centre) / spread, (high - centre) / spread

        def slopes(moves: Floats) -> Floats:
            nudges = np.where(moves + _NUDGE > bounds[1], -_NUDGE, _NUDGE)
            here = misses(moves)
            return np.asarray(
                ([misses(moves + nudge) for nudge in np.diag(nudges)] - here).T / nudges
            )

        start = ((np.array(list(self.values.values())) - centre) / spread).clip(*bounds)
        result = least_squares(
            misses, start, slopes, bounds, method="dogbox", ftol=5e-3, max_nfev=12
        )
        self.values = values_at(result.x)
        errors = spread * np.sqrt(np.diag(np.linalg.inv(result.jac.T @ result.jac)))
        self.errors = dict(zip(self.priors, np.hypot(errors, line_error).tolist(), strict=True))


def _solve(solver: LapSolver, epl_kwh: float, near: OptimalLap | None = None) -> OptimalLap:
    try:
        return solver.solve(epl_kwh, RACE_MODE, near=near)
    except LapSolveError as error:
        raise InputError(
            f"the model finds no lap for this car ({error}); check the laps' energy and the car"
        ) from error


def _priors(event: Event, evidence: Evidence) -> dict[str, Prior]:
    """A pole time alone can only move the grip."""
    priors = figures.car_priors(event.car)
    if not (evidence.race or evidence.qualifying):
        priors = {GRIP: priors[GRIP]}
    if evidence.qualifying or evidence.pole_s:
        priors[QUALIFYING_GRIP] = figures.qualifying_prior(event)
    laps = evidence.race_laps
    if any(lap.gap_s is not None for lap in laps):
        priors[TOW] = figures.tow_prior(event)
    if any(lap.energy_kwh is None for lap in laps):
        priors[LAP_ENERGY] = figures.energy_prior(event)
    return priors


def _groups(traces: list[Trace]) -> list[list[int]]:
    """The laps in two halves, so that the fit sees what a tow saves, or else what a kWh buys."""
    if len(traces) < 2 * _LAPS_A_GROUP:
        return [list(range(len(traces)))] if traces else []
    tows = [trace.tow.mean() for trace in traces]
    by_tow = np.ptp(tows) > _TOW_CONTRAST
    order = np.argsort(
        tows if by_tow else [trace.energy_kwh or 0 for trace in traces], kind="stable"
    )
    return [half.tolist() for half in np.array_split(order, 2)]


def _grip_ratio_miss(values: Values) -> list[float]:
    if QUALIFYING_GRIP not in values:
        return []
    usual, spread = figures.QUALIFYING_OVER_RACE_GRIP
    return [(values[QUALIFYING_GRIP] / values[GRIP] - usual) / spread]
