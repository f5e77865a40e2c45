"""Optimal laps over the event's ranges, solved in a process pool and turned into table rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, product
from typing import NamedTuple

import msgspec
import numpy as np
from tqdm import tqdm

from liftcoast.arrays import Floats
from liftcoast.bundle.manifest import BUNDLE_FORMAT, SampleLap, SampleLaps
from liftcoast.errors import InputError
from liftcoast.event.circuit import RacingLine
from liftcoast.event.event import Event
from liftcoast.event.schema import Span
from liftcoast_training.lapsim.battery import temperature_rise_c
from liftcoast_training.lapsim.optimal_lap import LapSolveError, LapSolver, OptimalLap
from liftcoast_training.lapsim.table import LapTable, physics_digest
from liftcoast_training.processes import process_pool
from liftcoast_training.progress import Report, unreported

POWER_MODES = (1, 2, 3)
_Q_MODES_A_TARGET = 6
_CHARGES_A_SOLVE, _TEMPERATURES_A_CHARGE = 16, 7
"""The heat's integral over a lap is taken once for each charge, whatever the temperatures."""
_ROWS_A_SOLVE = _CHARGES_A_SOLVE * _TEMPERATURES_A_CHARGE
_FEWEST_JOBS, _MOST_FAMILIES_A_JOB = 12, 6
_HELD_OUT_EVERY = 7
_MOST_FAILED = 0.05


class Family(NamedTuple):
    """Laps that share a solve at Q mode 0, which sets their caps on heat."""

    epl_kwh: float
    power_mode: int
    q_modes: tuple[float, ...]


class Solved(NamedTuple):
    """The optimal laps of one family, and the solves that failed."""

    laps: list[OptimalLap]
    failures: list[str]


def solve_families(
    event: Event,
    line: RacingLine,
    families: Sequence[Family],
    workers: int,
    report: Report = unreported,
) -> list[Solved]:
    """Neighbours in `families` should be alike, since each starts from the one before it."""
    size = min(max(len(families) // _FEWEST_JOBS, 1), _MOST_FAMILIES_A_JOB)
    jobs = [families[first : first + size] for first in range(0, len(families), size)]
    solve, solved = partial(_solve_in_turn, msgspec.json.encode(event), line), []
    with process_pool(min(workers, len(jobs)), "a lap solver's process") as pool:
        coming = chain.from_iterable(pool.map(solve, jobs))
        for family in tqdm(coming, "optimal laps", len(families), leave=False, disable=None):
            solved.append(family)
            report(len(solved) / len(families))
    return solved


@cache
def _solver(event_json: bytes, line: RacingLine) -> LapSolver:
    return LapSolver(msgspec.json.decode(event_json, type=Event), line)


def _solve_in_turn(event_json: bytes, line: RacingLine, families: Sequence[Family]) -> list[Solved]:
    solver, solved = _solver(event_json, line), [Solved([], [])]
    for family in families:
        solved.append(_solve_family(solver, family, solved[-1].laps))
    return [
        Solved([replace(lap, warm_start=None) for lap in laps], failures)
        for laps, failures in solved[1:]
    ]


def _solve_family(solver: LapSolver, family: Family, before: list[OptimalLap]) -> Solved:
    """Each lap starts from the one nearest in Q mode, of this family or the one `before`."""
    before = [lap for lap in before if lap.power_mode == family.power_mode]
    try:
        uncapped = solver.solve(family.epl_kwh, family.power_mode, near=next(iter(before), None))
    except LapSolveError as error:
        return Solved([], [str(error)])
    solved = Solved([uncapped], [])
    for q_mode in filter(None, family.q_modes):
        near = min(solved.laps + before, key=lambda lap: abs(lap.q_mode - q_mode))
        try:
            solved.laps.append(solver.cooled(uncapped, q_mode, near))
        except LapSolveError as error:
            solved.failures.append(str(error))
    return solved


def simulate_table(
    event: Event,
    line: RacingLine,
    targets: int,
    workers: int,
    seed: int,
    report: Report = unreported,
) -> LapTable:
    """Solve `targets` energy targets in each power mode, each at several Q modes."""
    rng = np.random.default_rng(seed)
    ranges = event.ranges
    swept = [
        Family(epl_kwh, mode, tuple(_spread(rng, ranges.q_mode, _Q_MODES_A_TARGET + 1)))
        for mode in POWER_MODES
        for epl_kwh in _spread(rng, ranges.epl_kwh, targets)
    ]
    samples = [
        Family(epl_kwh, mode, (ranges.q_mode[1],))
        for mode, epl_kwh in product((1, 3), np.linspace(*ranges.epl_kwh, 6).tolist())
    ]
    solved = solve_families(event, line, swept + samples, workers, report)
    failures = tuple(failure for family in solved for failure in family.failures)
    if len(failures) > _MOST_FAILED * len(swept):
        raise InputError(
            f"{len(failures)} laps had no solution, such as {failures[0]}; "
            "check the car's figures and ranges.epl_kwh"
        )

    inputs, outputs, held_out = [], [], []
    shape = _CHARGES_A_SOLVE, _TEMPERATURES_A_CHARGE
    for index, family in enumerate(solved[: len(swept)]):
        for lap in family.laps:
            conditions = (
                rng.uniform(0, event.rules.energy_kwh, (_CHARGES_A_SOLVE, 1)),
                rng.uniform(*ranges.battery_c, shape),
                rng.uniform(*ranges.ambient_c, shape),
            )
            rise_c = temperature_rise_c(event, lap, *conditions)
            inputs.append(_columns(lap.epl_kwh, lap.power_mode, lap.q_mode, *conditions))
            outputs.append(_columns(lap.energy_kwh, lap.lap_time_s, rise_c))
            held_out += [index % targets % _HELD_OUT_EVERY == 3] * _ROWS_A_SOLVE
    traces = tuple(_sample(lap) for family in solved[len(swept) :] for lap in family.laps)
    return LapTable(
        np.vstack(inputs),
        np.vstack(outputs),
        np.array(held_out),
        physics_digest(event, line),
        msgspec.json.encode(SampleLaps(format=BUNDLE_FORMAT, laps=traces)),
        failures,
    )


def _spread(rng: np.random.Generator, span: Span, count: int) -> list[float]:
    """Both ends of the span, and one random value in each even slice between them."""
    inner = (np.arange(count - 2) + rng.random(count - 2)) / (count - 2)
    return np.interp([0, *inner, 1], [0, 1], span).tolist()  # type: ignore[no-any-return]


def _columns(*columns: float | Floats) -> Floats:
    return np.column_stack([column.ravel() for column in np.broadcast_arrays(*columns)])


def _sample(lap: OptimalLap) -> SampleLap:
    speed, power, brake = (
        tuple(trace.round().astype(int).tolist())
        for trace in (3.6 * lap.speed_m_s, lap.power_kw, lap.brake_kw)
    )
    return SampleLap(
        epl_kwh=round(lap.epl_kwh, 3),
        power_mode=lap.power_mode,
        q_mode=lap.q_mode,
        speed_kph=speed,
        power_kw=power,
        brake_kw=brake,
    )
