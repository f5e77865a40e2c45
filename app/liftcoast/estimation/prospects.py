"""What a lap chart says about the rest of each car's race. The forecast is made from this."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array, Floats
from liftcoast.estimation.form import read_pace, spacing_s
from liftcoast.estimation.lap_chart import LapChart, middle
from liftcoast.estimation.stop_laps import Stops, read_stops
from liftcoast.event.field import FieldFigures

_USUAL_LAP_S = 75.0
_USUAL_SPACING_S, _USUAL_LAPS = ((0.4, 0.9), (1.0, 1.7)), 3.0
"""At two stages of a race, as in the median Gen1 race."""
_GONE_AFTER_LAPS = 3.0
_QUICK_LAPS, _LATELY_LAPS = 3, 4


class Prospects(NamedTuple):
    """An array has a value for each car. Pace is in seconds a lap over the field's."""

    race_laps: int
    lap_s: float
    neutral: bool
    spacing: float
    """The gap between neighbours on green laps, over what is usual by this stage of a race."""
    swapped: bool
    """Whether drivers swap cars at the stop, as they did in Gen1."""
    stop_s: float
    position: Array
    laps_left: Floats
    """The race's laps that it has not completed."""
    ended: Array
    """Whether it has taken the flag or is known to be out."""
    late_s: Floats
    """How long it is overdue at the line. NaN if the leader has done no more laps than it has."""
    gap_s: Floats
    """To the leader, once every car has made its stop."""
    place: Floats
    """By that gap, from 0."""
    first_place: Floats
    """After lap 1, from 0."""
    pace_s: Floats
    quick_pace_s: Floats
    """From its quickest few laps."""
    last_lap_lost_s: Floats
    lately_lost_s: Floats
    """To the field over the last few laps, without stops and safety cars."""
    stop_pending: Array
    in_pit: Array
    visiting_pit: Array
    stopped_later_laps: Floats
    """The laps by which it ran longer than the field before it swapped cars, and so need not save."""
    attack_laps: Floats
    """The laps that it has run in attack mode, over the field's."""


def read_prospects(
    chart: LapChart,
    race_laps: int,
    stops: int,
    retired: Collection[str] = (),
    neutral: bool = False,
    swapped: bool = True,
) -> Prospects:
    """`neutral` says that a flag is out, which the lap times may not show yet.

    A stop is taken for a swap of cars, unless `swapped` is False or the race has attack mode.
    """
    columns, prior = np.arange(len(chart.cars)), FieldFigures()
    lap_s = float(np.nan_to_num(chart.racing_lap_s, nan=_USUAL_LAP_S))
    stop = read_stops(chart, race_laps, stops > 0)
    chart = chart if stop.pit is chart.pit else replace(chart, pit=stop.pit)
    swapped = swapped and stops > 0 and not chart.attack.any()
    behind = chart.done < chart.lap
    next_lap_s = np.nan_to_num(chart.field_lap_s, nan=lap_s)[np.minimum(chart.done + 1, chart.lap)]
    late_s = np.where(behind, np.maximum(chart.last_s.max() - chart.last_s - next_lap_s, 0), np.nan)
    out = np.isin(chart.cars, list(retired)) | (
        (late_s > _GONE_AFTER_LAPS * lap_s) & (chart.lap - chart.done >= _GONE_AFTER_LAPS)
    )
    flag_s = np.nanmin(chart.at_s[race_laps]) if chart.lap >= race_laps else np.inf
    waited_s = np.nan_to_num(late_s) * chart.pit[chart.done, columns]
    gap_s = chart.reaches_s(chart.lap, lap_s) + np.maximum(stop.to_lose_s - waited_s, 0)
    gap_s = gap_s + 1e-3 * chart.position + 1e4 * out
    laps = np.arange(chart.lap + 1)[:, None]
    quick_s = np.sort(np.where(chart.raced & ~chart.attack, chart.lost_s, np.nan), axis=0)
    quick_s = middle(quick_s[:_QUICK_LAPS])
    quick_s = np.nan_to_num(quick_s - middle(quick_s[:, None]))
    clean = ~chart.in_or_out & ~chart.neutral[:, None] & (laps > 1)
    stage, green_laps = chart.lap / race_laps, int(chart.raced.any(axis=1).sum())
    spacing = np.clip(spacing_s(chart) / np.interp(stage, *_USUAL_SPACING_S), 0.2, 4.0)
    attack_laps = chart.attack.sum(axis=0)
    return Prospects(
        race_laps=race_laps,
        lap_s=lap_s,
        neutral=neutral or bool(chart.neutral[-1]),
        spacing=float(spacing * green_laps + _USUAL_LAPS) / (green_laps + _USUAL_LAPS),
        swapped=swapped,
        stop_s=stop.usual_s,
        position=chart.position,
        laps_left=np.maximum(race_laps - chart.done, 0.0),
        ended=out | (chart.last_s >= flag_s),
        late_s=late_s,
        gap_s=gap_s - gap_s.min(),
        place=_ranks(gap_s),
        first_place=_ranks(chart.at_s[1])
        if chart.lap and not np.isnan(chart.at_s[1]).all()
        else _ranks(gap_s),
        pace_s=read_pace(chart, prior.pace_spread_s, prior.scatter_s).seconds,
        quick_pace_s=np.clip(quick_s, -1.5, 1.5) * min(green_laps / (2 * _QUICK_LAPS), 1.0),
        last_lap_lost_s=np.nan_to_num(chart.lost_s * clean)[chart.done, columns],
        lately_lost_s=np.nansum((chart.lost_s * clean)[-_LATELY_LAPS:], axis=0),
        stop_pending=stop.pending,
        in_pit=chart.pit[chart.done, columns],
        visiting_pit=stop.visiting,
        stopped_later_laps=_later_laps(chart, stop, race_laps) * swapped,
        attack_laps=attack_laps - np.median(attack_laps),
    )


def _later_laps(chart: LapChart, stop: Stops, race_laps: int) -> Floats:
    """Until most cars have stopped, they are taken to do so at half distance or on the next lap."""
    lap = np.where(stop.lap > 0, stop.lap, np.maximum(chart.done + 1, race_laps / 2))
    counted = (stop.lap > 0) | (stop.pending & (chart.done >= chart.lap - 1))
    later = np.nan_to_num(lap - middle(np.where(counted, lap, np.nan)[:, None]))
    return np.asarray(np.clip(later, -8, 3) * counted)


def _ranks(values: Floats) -> Floats:
    return values.argsort(kind="stable").argsort().astype(float)
