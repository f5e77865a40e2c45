"""Which cars have made the race's one stop, and what it costs, from the timing alone."""

from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array, Floats
from liftcoast.estimation.lap_chart import LapChart

_EARLIEST, _LATEST = 0.25, 0.8
"""The part of the race in which a visit to the pits is taken for the stop, and not for repairs."""
_LEAST_STOP_S = 25.0
"""A visit that costs less under green was a drive-through."""
_UNMARKED_FROM, _UNMARKED_STOP_S = 0.4, 30.0
_STOPPAGE_LAPS = 4.0
_USUAL_STOP_S, _OTHER_VISIT_S = 55.0, 25.0


class Stops(NamedTuple):
    """Each car's stop, and the time that it has yet to lose in the pit lane."""

    lap: Array
    """The lap that ended in the pit lane for the stop; 0 if there has been none."""
    pending: Array
    """Whether the stop's cost has yet to show: it is still owed, or is being made now."""
    visiting: Array
    """Whether the car is in the pit lane for another reason."""
    to_lose_s: Floats
    usual_s: float
    pit: Array
    """`[lap, car]`: the laps that ended in the pit lane, as marked or else as inferred."""


def read_stops(chart: LapChart, race_laps: int, owed: bool) -> Stops:
    """`owed` says that every car has to stop once. Under a red flag all go in, which is no stop."""
    laps, columns = np.arange(chart.lap + 1)[:, None], np.arange(len(chart.cars))
    pit, lost_s = chart.pit, np.nan_to_num(chart.lost_s)
    if owed and not pit.any():
        pit, lost_s = _unmarked(chart, race_laps)
    marked = pit
    stoppage = np.append(chart.field_lap_s[1:] > _STOPPAGE_LAPS * chart.racing_lap_s, False)
    all_in = (pit.sum(axis=1) > 0.8 * (chart.done >= laps).sum(axis=1)) & (len(chart.cars) > 4)
    pit = pit & ~(stoppage | (all_in & (not owed)))[:, None]
    cost_s = lost_s + np.roll(lost_s * (laps > 0), -1, axis=0)
    slow = (chart.neutral | np.append(chart.neutral[1:], False))[:, None]
    inside = laps == chart.done
    stop = pit & owed & (laps >= _EARLIEST * race_laps) & (inside | slow | (cost_s > _LEAST_STOP_S))
    lap = stop.argmax(axis=0)
    made = (lap > 0) & (lap < chart.done)
    costs_s, green = cost_s[lap, columns], made & ~slow[lap, 0]
    known_s = costs_s[green if green.any() else made]
    usual_s = float(np.quantile(known_s, 0.4)) if len(known_s) else _USUAL_STOP_S
    usual_s = max(usual_s, _LEAST_STOP_S / 2)
    making, in_pit = (lap > 0) & ~made, pit[chart.done, columns]
    pending = making | (owed & (lap == 0) & (chart.done < _LATEST * race_laps))
    visiting, just_lost_s = in_pit & ~making, np.maximum(lost_s[chart.done, columns], 0)
    to_lose_s = np.maximum(pending * usual_s + visiting * _OTHER_VISIT_S - in_pit * just_lost_s, 0)
    return Stops(lap, pending, visiting, to_lose_s, usual_s, marked)


def _unmarked(chart: LapChart, race_laps: int) -> tuple[Array, Floats]:
    """Where the pit lane is not marked, a stop shows as a lap far slower than the quickest cars'."""
    quick_s = np.sort(chart.times_s, axis=1)[:, min(1, len(chart.cars) - 1)]
    lost_s = np.nan_to_num(chart.times_s - quick_s[:, None])
    out_lap = (lost_s > _UNMARKED_STOP_S) & ~(quick_s > 1.12 * chart.racing_lap_s)[:, None]
    out_lap[: max(round(_UNMARKED_FROM * race_laps), 1)] = False
    return np.roll(out_lap, -1, axis=0), lost_s
