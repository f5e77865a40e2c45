"""Reads the whole laps of a data logger's file."""

from pathlib import Path

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.errors import InputError, print_warnings
from liftcoast_training.lapsim.outline import LENGTHS_M
from liftcoast_training.logged.crossings import whole_laps_s
from liftcoast_training.logged.lap import LoggedLap
from liftcoast_training.logged.logger_files import read_recording
from liftcoast_training.logged.run import Run, Series, build_run
from liftcoast_training.logged.units import STEPS_S, in_standard_units, usual_step

NOBODY_AHEAD_S = 99.0
"""The gap where the file gives none."""
_LONGEST_DROPOUT_S = 4.5
_SAME_TIME_S = 1e-3


def read_laps(path: Path) -> list[LoggedLap]:
    """The whole laps of a MoTeC or AiM export, a plain table or a GPX track, in their order."""
    recording = read_recording(path)
    run = build_run(path, in_standard_units(path, recording.channels))
    spans_s = whole_laps_s(path, run, recording.beacons_s)
    laps, left_out = [], []
    for number, (start_s, end_s) in zip(_numbers(run, spans_s), spans_s, strict=True):
        length_m = np.ptp(run.distance_at(np.array([start_s, end_s])))
        if (dropout_s := run.speed.longest_dropout_s(start_s, end_s)) > _LONGEST_DROPOUT_S:
            left_out.append(f"lap {number} has no speed for {dropout_s:.0f} s")
        elif not LENGTHS_M[0] <= length_m <= LENGTHS_M[1]:
            left_out.append(
                f"lap {number} is {length_m:,.0f} m long, where allowed is {LENGTHS_M[0]:,.0f} to "
                f"{LENGTHS_M[1]:,.0f} m; a file of several laps needs a lap number or positions"
            )
        else:
            laps.append(_lap(run, number, start_s, end_s))
    if not laps:
        raise InputError(": ".join([f"{path} holds no whole lap", *left_out[:1]]))
    print_warnings(f"{path}: left out, since {reason}" for reason in left_out)
    return laps


def _numbers(run: Run, spans_s: list[tuple[float, float]]) -> list[int]:
    """The file's own, unless it gives two laps the same."""
    if (lap := run.others.get("lap")) and spans_s:
        numbers = lap.at(np.mean(spans_s, axis=1)).round().astype(int).tolist()
        if len(set(numbers)) == len(numbers):
            return list(numbers)
    return list(range(1, len(spans_s) + 1))


def _lap(run: Run, number: int, start_s: float, end_s: float) -> LoggedLap:
    first, last = np.searchsorted(run.time_s, [start_s + _SAME_TIME_S, end_s - _SAME_TIME_S])
    time_s = np.concatenate([[start_s], run.time_s[first:last], [end_s]])
    distance_m = run.distance_at(time_s)

    def whole(series: Series | None) -> Series | None:
        has_dropout = not series or series.longest_dropout_s(start_s, end_s) > _LONGEST_DROPOUT_S
        return None if has_dropout else series

    power, energy, gap = (
        whole(run.others.get("power")),
        run.others.get("energy"),
        run.others.get("gap"),
    )
    return LoggedLap(
        number,
        time_s - start_s,
        distance_m - distance_m[0],
        np.maximum(_carried_on(run.speed, time_s), 0),
        position_m=run.path(time_s) if run.path and whole(run.position) else None,
        power_kw=power.at(time_s) if power else None,
        gap_s=_gaps_s(gap, time_s) if gap else None,
        energy_kwh=_energy_kwh(energy, start_s, end_s) if energy else None,
    )


def _carried_on(series: Series, time_s: Floats) -> Floats:
    """A channel at these times, which may reach a sample beyond either end of it."""
    slopes = (
        np.diff(series.values[[0, 1, -2, -1]])[::2] / np.diff(series.time_s[[0, 1, -2, -1]])[::2]
    )
    reach_s = np.diff(series.time_s[[0, 1, -2, -1]])[::2]
    early_s = (time_s - series.time_s[0]).clip(-reach_s[0], 0)
    late_s = (time_s - series.time_s[-1]).clip(0, reach_s[1])
    return np.asarray(series.at(time_s) + early_s * slopes[0] + late_s * slopes[1])


def _energy_kwh(used: Series, start_s: float, end_s: float) -> float | None:
    """It needs a reading near each end of the lap, and none between."""
    if any(abs(used.time_s - end).min() > STEPS_S[1] for end in (start_s, end_s)):
        return None
    return float(np.diff(_carried_on(used, np.array([start_s, end_s])))[0]) or None


def _gaps_s(gap: Series, time_s: Floats) -> Floats:
    """Empty cells are a slow channel's if a reading is near, and else mean that nobody is ahead."""
    if not len(gap.time_s):
        return np.full_like(time_s, NOBODY_AHEAD_S)
    nearest = np.interp(time_s, gap.time_s, np.arange(len(gap.time_s))).round().astype(int)
    is_near = abs(gap.time_s[nearest] - time_s) <= 0.99 * min(usual_step(gap.time_s), STEPS_S[1])
    return np.where(is_near, abs(gap.values[nearest]), NOBODY_AHEAD_S)
