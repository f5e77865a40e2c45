"""Fitting an event's few free figures to the race and lap times that its file lists."""

from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import casadi as ca
import msgspec
import numpy as np
from scipy.optimize import least_squares

from liftcoast.errors import InputError
from liftcoast.event.circuit import RacingLine
from liftcoast.event.event import Car, Event, Source
from liftcoast_training.baselines.lap_function import LapFunction
from liftcoast_training.baselines.race_program import Start
from liftcoast_training.baselines.reference import Reference
from liftcoast_training.event_edits import edit_event
from liftcoast_training.lapsim.battery import temperature_rise_c
from liftcoast_training.lapsim.optimal_lap import LapSolver, OptimalLap
from liftcoast_training.lapsim.sweep import POWER_MODES, Family, solve_families

_EPL_NODES, _Q_NODES, _ENERGY_NODES = 7, 4, 12
_NUDGE = 2e-3


def fit_event(
    event: Event, line: RacingLine, workers: int, report: Callable[[str], None]
) -> dict[str, float]:
    """The values of `event.fit.figures` that best match its targets."""
    fit = event.fit
    if not 0 < len(fit.figures) <= len(fit.races) + len(fit.laps):
        raise InputError("[fit] needs at least one figure, and a race or a lap for each figure")
    initial = np.array([_figure(event, name) for name in fit.figures])

    @cache
    def laps_of(car: Car) -> list[OptimalLap]:
        q_modes = tuple(np.linspace(*event.ranges.q_mode, _Q_NODES))
        targets = np.linspace(*event.ranges.epl_kwh, _EPL_NODES)
        families = [Family(epl, mode, q_modes) for mode, epl in product(POWER_MODES, targets)]
        solved = solve_families(msgspec.structs.replace(event, car=car), line, families, workers)
        if failures := [failure for family in solved for failure in family.failures]:
            raise InputError(f"a lap of the fit had no solution: {failures[0]}")
        return [lap for family in solved for lap in family.laps]

    @cache
    def misses_s(log_ratios: tuple[float, ...]) -> list[float]:
        values = dict(zip(fit.figures, (initial * np.exp(log_ratios)).tolist(), strict=True))
        trial = _with_figures(event, values)
        misses = [
            LapSolver(trial, line).solve(lap.epl_kwh, power_mode=1).lap_time_s - lap.time_s
            for lap in fit.laps
        ]
        if fit.races:
            reference = Reference(
                _spline_laps(trial, laps_of(trial.car)), trial.rules, trial.ranges
            )
            misses += [_race_s(trial, reference, r.ambient_c) - r.time_s for r in fit.races]
        figures = ", ".join(f"{name} {value:.5g}" for name, value in values.items())
        report(f"{figures}: off by {', '.join(f'{miss:+.2f}' for miss in misses)} s")
        return misses

    def residual(log_ratios: Any) -> Any:
        return np.array(misses_s(tuple(log_ratios)))

    def jacobian(log_ratios: Any) -> Any:
        nudged = [residual(log_ratios + nudge) for nudge in _NUDGE * np.eye(len(initial))]
        return (nudged - residual(log_ratios)).T / _NUDGE

    zeros = np.zeros(len(initial))
    result = least_squares(residual, zeros, jacobian, x_scale=0.1, xtol=0.02, ftol=0.02)
    fitted = initial * np.exp(result.x)
    return {name: float(f"{value:.5g}") for name, value in zip(fit.figures, fitted, strict=True)}


def write_figures(path: Path, event: Event, values: dict[str, float]) -> None:
    """A figure that is marked as fitted already keeps its note."""
    source = Source(basis="fitted", note="to the times under [fit]")
    unmarked = [n for n in values if n not in event.sources or event.sources[n].basis != "fitted"]
    edit_event(path, values, dict.fromkeys(unmarked, source))


def _figure(event: Event, name: str) -> float:
    table, _, key = name.partition(".")
    value = getattr(getattr(event, table), key, None) if table in ("car", "battery") else None
    if not isinstance(value, float):
        raise InputError(f"fit.figures names {name}; allowed is a number of [car] or [battery]")
    return value


def _with_figures(event: Event, values: dict[str, float]) -> Event:
    for name, value in values.items():
        table, key = name.split(".")
        changed = msgspec.structs.replace(getattr(event, table), **{key: value})
        event = msgspec.structs.replace(event, **{table: changed})
    return event


def _race_s(event: Event, reference: Reference, ambient_c: float) -> float:
    """The best race with the attacks run first, which is where the heat costs least."""
    rules = event.rules
    start = Start(rules.laps, rules.energy_kwh, event.grid.battery_c, ambient_c, rules.attack.count)
    return reference.for_schedule(start, reference.earliest_schedule(start)).cost_s


def _spline_laps(event: Event, laps: list[OptimalLap]) -> LapFunction:
    """Splines through a grid of laps: unlike a fitted network, smooth in the event's figures."""
    energies_kwh = np.linspace(0, event.rules.energy_kwh, _ENERGY_NODES)
    ones = np.ones(_ENERGY_NODES)
    values = []
    for lap in laps:
        heat, warm_pack, warm_air = (
            temperature_rise_c(event, lap, energies_kwh, battery * ones, ambient * ones)
            for battery, ambient in ((0, 0), (1, 0), (0, 1))
        )
        totals = lap.energy_kwh * ones, lap.lap_time_s * ones
        values.append(np.column_stack([*totals, heat, warm_pack - heat, warm_air - heat]))
    grid = [
        energies_kwh,
        np.linspace(*event.ranges.q_mode, _Q_NODES),
        np.linspace(*event.ranges.epl_kwh, _EPL_NODES),
    ]
    x = ca.MX.sym("lap", 6)
    where = ca.vertcat(ca.fmin(ca.fmax(x[3], 0), energies_kwh[-1]), x[2], x[0])
    terms: Any = sum(
        (x[1] == mode) * ca.interpolant("laps", "bspline", grid, table)(where)
        for mode, table in zip(POWER_MODES, np.reshape(values, (len(POWER_MODES), -1)), strict=True)
    )
    one_lap = ca.Function("lap", [x], [ca.vertcat(terms[:2], terms[2] + ca.dot(terms[3:], x[4:]))])
    return lambda columns: one_lap.map(columns.shape[1])(columns)
