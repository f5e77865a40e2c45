"""Finds when the car crossed the line, and which stretches of a run are whole laps."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.errors import InputError, print_warnings
from liftcoast_training.lapsim.outline import CLOSED_WITHIN_M, LENGTHS_M
from liftcoast_training.logged.run import Run, resets
from liftcoast_training.logged.units import usual_step

_LINE_REACH_M = 15.0
"""How far to either side of a point the line through it reaches."""
_SAME_LENGTH = 0.005
"""Two laps of one car measure the same to within this share."""
_ODD_LENGTH = 0.1
_TRY_A_LINE_EVERY_M, _LINES_TRIED = 100.0, 30
_ON_THE_LINE_M = 3.0
_MOST_LAPS = 1000


def whole_laps_s(path: Path, run: Run, beacons_s: tuple[float, ...]) -> list[tuple[float, float]]:
    """When each whole lap starts and ends."""
    crossings_s = next((found for found in _candidates(run, beacons_s) if len(found)), None)
    if crossings_s is None:
        return [_only_lap_s(path, run)]
    if len(crossings_s) > _MOST_LAPS:
        raise InputError(f"{path} marks {len(crossings_s):,} laps; allowed is up to {_MOST_LAPS:,}")
    times_s = _with_ends_on_the_line(run, crossings_s)
    if len(times_s) < 2:
        raise InputError(f"{path} crosses the line only once, so it holds no whole lap")
    lengths_m = np.diff(run.distance_at(times_s))
    is_whole = abs(lengths_m / _usual_length_m(lengths_m) - 1) <= _ODD_LENGTH
    laps = list(pairwise(times_s.tolist()))
    print_warnings(
        f"{path}: left out the {lengths_m[at]:,.0f} m from {laps[at][0] - run.time_s[0]:.1f} s "
        "into the file, which is not the length of a lap"
        for at in np.flatnonzero(~is_whole)
        if 0 < at < len(laps) - 1
    )
    return [lap for lap, whole in zip(laps, is_whole, strict=True) if whole]


def _candidates(run: Run, beacons_s: tuple[float, ...]) -> Iterator[Floats]:
    """The crossings by each thing that may tell of them, the most exact first."""
    markers_s, step_s = np.unique(beacons_s), usual_step(run.time_s)
    start_s, end_s = run.time_s[[0, -1]]
    # AiM closes its list with the length of the session in whole seconds.
    is_the_end = (markers_s > end_s - 1) & (markers_s % 1 == 0)
    yield markers_s[(markers_s > start_s - step_s) & (markers_s < end_s + step_s) & ~is_the_end]
    if clock := run.others.get("lap time"):
        # A channel of the same name may hold the last lap's time, which never starts from zero.
        after = np.flatnonzero(resets(clock.values) & (clock.values[1:] < 5)) + 1
        yield np.unique(clock.time_s[after] - clock.values[after])
    if along := run.others.get("lap distance"):
        after = np.flatnonzero(resets(along.values)) + 1
        yield np.unique(run.time_at(run.distance_at(along.time_s[after]) - along.values[after]))
    if lap := run.others.get("lap"):
        changes = np.flatnonzero(np.diff(lap.values))
        yield _between(run, lap.time_s[changes], lap.time_s[changes + 1])
    yield _returns_to_the_start(run)


def _between(run: Run, before_s: Floats, after_s: Floats) -> Floats:
    """Crossings known only to lie between two samples. Together they narrow down the line."""
    middle_s = (before_s + after_s) / 2
    if len(middle_s) < 2:
        return middle_s
    before_m, after_m = run.distance_at(before_s), run.distance_at(after_s)
    if run.path:
        points = run.path(middle_s)
        usual = np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()
        past_m = _past_m(run, middle_s, middle_s[usual])
        is_known = abs(past_m) < 2 * np.median(after_m - before_m) + _ON_THE_LINE_M
        marks_m = run.distance_at(middle_s) - past_m
    else:
        laps = np.arange(len(middle_s))
        lap_m, first_m = np.polyfit(laps, (before_m + after_m) / 2, 1)
        marks_m = first_m + lap_m * laps
        is_known = np.full(len(laps), (abs(marks_m - after_m) < 2 * (after_m - before_m)).all())
    if not is_known.any():
        return middle_s
    line_m = ((before_m - marks_m)[is_known].max() + (after_m - marks_m)[is_known].min()) / 2
    found_s = run.time_at(marks_m + line_m)
    if not run.path:
        found_s = found_s.clip(before_s, after_s)
    return np.unique(np.where(is_known, found_s, middle_s))


def _past_m(run: Run, times_s: Floats, line_s: float) -> Floats:
    """How far the car is past where it was at `line_s`. NaN if it is elsewhere, or has no fix."""
    assert run.path and run.position
    fixes_s = run.position.time_s
    at_s = np.append(line_s, times_s).clip(fixes_s[0], fixes_s[-1])
    points, at_m = run.path(at_s), run.distance_at(at_s)
    ahead, behind = (
        run.path(run.time_at(at_m + side * 5).clip(fixes_s[0], fixes_s[-1])) for side in (1, -1)
    )
    headings = (ahead - behind) @ [1, 1j]
    headings /= np.maximum(abs(headings), 1e-9)
    turned = headings + headings[0]  # an arc's chord points halfway between its ends' headings
    offsets = ((points - points[0]) @ [1, 1j]) * turned.conj() / np.maximum(abs(turned), 1e-9)
    following = np.searchsorted(fixes_s, at_s).clip(1, len(fixes_s) - 1)
    has_fix = np.diff(fixes_s)[following - 1] < 3.5
    is_near = (abs(offsets.imag) < _LINE_REACH_M) & (abs(turned) > 1) & has_fix & has_fix[0]
    unfixed_m = run.distance_at(np.append(line_s, times_s)) - at_m
    return np.where(is_near, offsets.real + unfixed_m - unfixed_m[0], np.nan)[1:]


def _returns_to_the_start(run: Run) -> Floats:
    """Passes of the first point that the car comes back to, which a pit garage may not be."""
    if not run.path:
        return np.empty(0)
    times_s = run.time_at(np.arange(0, run.distance_m[-1] + 5, 5).clip(0, run.distance_m[-1]))
    for line_s in run.time_at(_TRY_A_LINE_EVERY_M * np.arange(_LINES_TRIED, dtype=float)):
        if run.time_s[-1] <= line_s:
            break
        past_m = _past_m(run, times_s, line_s)
        at = np.flatnonzero((past_m[:-1] < 0) & (past_m[1:] >= 0) & (np.diff(past_m) < 20))
        passes_s = times_s[at] - past_m[at] * np.diff(times_s)[at] / np.diff(past_m)[at]
        passes_s = np.append(line_s, passes_s[passes_s > line_s])
        is_a_lap_on = np.diff(run.distance_at(passes_s), prepend=-np.inf) >= LENGTHS_M[0]
        if is_a_lap_on.sum() > 1:
            return passes_s[is_a_lap_on]
    return np.empty(0)


def _usual_length_m(lengths_m: Floats) -> float:
    """The length of the stretches that cover most of the run."""
    alike = abs(lengths_m[:, None] - lengths_m) <= _ODD_LENGTH / 2 * abs(lengths_m[:, None])
    covered_m = alike @ lengths_m
    usual = alike[covered_m.argmax()]
    return max(float(np.median(lengths_m[usual])), 1.0)


def _with_ends_on_the_line(run: Run, crossings_s: Floats) -> Floats:
    """A file that starts or ends within a sample of the line has a crossing there too."""
    ends_s = run.time_s[[0, -1]]
    ends_m, crossings_m = run.distance_at(ends_s), run.distance_at(crossings_s)
    outer_m = abs(ends_m - crossings_m[[0, -1]])
    reach_m = usual_step(run.speed.time_s) * run.speed.at(ends_s) * 1.05
    past_m = np.full(2, np.nan)
    if (along := run.others.get("lap distance")) and resets(along.values).any():
        past_m[0] = along.values[0]
    if run.path:
        by_position_m = _past_m(run, ends_s, crossings_s[len(crossings_s) // 2])
        past_m = np.where(np.isnan(past_m), np.nan_to_num(by_position_m, nan=np.inf), past_m)
    if (clock := run.others.get("lap time")) and resets(clock.values).any():
        past_m[0] = clock.values[0] * run.speed.values[0]
    slack_m = np.full(2, _ON_THE_LINE_M)
    if (is_unknown := np.isnan(past_m)).any():
        if len(crossings_s) > 1:
            lap_m = _usual_length_m(np.diff(crossings_m))
        elif not is_unknown[0]:
            lap_m = outer_m[0] + past_m[0]
        elif outer_m.min() < 0.02 * outer_m.max() or np.ptp(outer_m) < reach_m.sum():
            lap_m = outer_m.max()  # one lap and a few samples of its neighbour, or two laps
        else:
            lap_m = np.inf
        short_m = lap_m - outer_m
        slack_m[is_unknown] = _SAME_LENGTH * min(lap_m, LENGTHS_M[1])
        past_m[is_unknown] = (short_m * [1, -1])[is_unknown]
    is_on_line = (abs(past_m) <= reach_m + slack_m) & (outer_m >= LENGTHS_M[0] / 2)
    outwards_m = (np.where(is_on_line, past_m, 0) * [1, -1]).clip(-slack_m, reach_m + slack_m)
    first_s, last_s = run.time_at(ends_m + outwards_m * [-1, 1])
    return np.concatenate(
        [[first_s][: int(is_on_line[0])], crossings_s, [last_s][: int(is_on_line[1])]]
    )


def _only_lap_s(path: Path, run: Run) -> tuple[float, float]:
    """The whole file, carried on to where it started if it has positions."""
    start_s, end_s = run.time_s[[0, -1]]
    if not run.position:
        return start_s, end_s
    open_m = float(np.linalg.norm(np.diff(run.position.values[[0, -1]], axis=0)))
    unfixed_m = run.distance_m[-1] - np.ptp(run.distance_at(run.position.time_s[[0, -1]]))
    reach_m = usual_step(run.position.time_s) * run.speed.values[-1]
    if open_m > CLOSED_WITHIN_M + reach_m + unfixed_m:
        raise InputError(f"{path} holds no whole lap: it ends {open_m:.0f} m from where it starts")
    short_m = -np.nan_to_num(_past_m(run, np.array([end_s]), start_s))
    return start_s, float(run.time_at(run.distance_m[-1] + short_m)[0])
