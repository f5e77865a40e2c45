"""What today's laps say about each car's pace, and about how easy passing is."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from liftcoast.arrays import Floats
from liftcoast.estimation.lap_chart import LapChart, middle
from liftcoast.event.field import FieldFigures

_FOLLOWING_S = 1.0
_FOLLOWING_WEIGHT = 0.35
"""A lap that ends close behind another car says little: it was driven at that car's pace."""
_MEMORY = 0.95
"""The weight that a lap keeps with each lap that follows."""
_LAPS_ALIKE = 3.0
"""Neighbouring laps share their tactics, so this many count as one independent lap."""
_PLACE_SHOWS_PACE = 0.6
_FIGHT_S = 1.5
_MARGINS_S = np.linspace(0.0, 6.0, 121)
_FIGHTS_ALIKE = 4.0
_FIGHT_SCALE = 0.9
"""The scale of a fight's logistic odds, in units of how far two cars' laps differ."""


class Pace(NamedTuple):
    """Each car's lap time over the field's, and one standard error of it."""

    seconds: Floats
    error_s: Floats


def read_pace(chart: LapChart, spread_s: float, scatter_s: float) -> Pace:
    """A car's laps against the field's, weighed against what its place suggests."""
    weight = (chart.raced & ~chart.attack) * _MEMORY ** np.arange(chart.lap, -1, -1)[:, None]
    weight = weight * np.where(chart.ahead_s < _FOLLOWING_S, _FOLLOWING_WEIGHT, 1.0)
    lost_s = np.clip(np.nan_to_num(chart.lost_s), -1.5, 1.5)
    place = chart.position - chart.position.mean()
    prior_s = _PLACE_SHOWS_PACE * spread_s * place / max(place.std(), 1.0)
    prior_laps = _LAPS_ALIKE * max(scatter_s, 0.01) ** 2 / max(spread_s, 0.01) ** 2
    laps = prior_laps + weight.sum(axis=0)
    seconds = (prior_laps * prior_s + (weight * lost_s).sum(axis=0)) / laps
    return Pace(seconds, spread_s * np.sqrt((1 - _PLACE_SHOWS_PACE**2) * prior_laps / laps))


def fights(chart: LapChart) -> tuple[Floats, Floats]:
    """For neighbours that both raced a lap out of attack mode: their gap, and 1 for a pass."""
    order = np.argsort(chart.at_s[:-1], axis=1)
    began_s, ended_s, fair = (
        np.take_along_axis(figure, order, axis=1)
        for figure in (chart.at_s[:-1], chart.at_s[1:], (chart.raced & ~chart.attack)[1:])
    )
    gap_s = np.diff(began_s, axis=1)
    close = np.logical_and(fair[:, 1:], fair[:, :-1]) & (gap_s < _FIGHT_S)
    return gap_s[close], (np.diff(ended_s, axis=1) < 0)[close].astype(float)


def with_todays_passing(figures: FieldFigures, chart: LapChart) -> FieldFigures:
    """The figures with the passing margin, and its error, updated by the fights so far."""
    gap_s, passed = fights(chart)
    if not len(gap_s) or not figures.error.pass_margin_s:
        return figures
    scale_s = _FIGHT_SCALE * max(np.hypot(figures.scatter_s, figures.pace_spread_s), 0.05)
    against = (gap_s + _MARGINS_S[:, None]) / scale_s
    evidence = ((1 - passed) * against - np.logaddexp(0, against)).sum(axis=1) / _FIGHTS_ALIKE
    evidence -= 0.5 * ((_MARGINS_S - figures.pass_margin_s) / figures.error.pass_margin_s) ** 2
    chance = np.exp(evidence - evidence.max())
    margin_s = float(np.average(_MARGINS_S, weights=chance))
    error_s = float(np.average((_MARGINS_S - margin_s) ** 2, weights=chance)) ** 0.5
    return replace(
        figures, pass_margin_s=margin_s, error=replace(figures.error, pass_margin_s=error_s)
    )


def swaps_a_lap(chart: LapChart) -> tuple[float, int]:
    """The pairs that swap places on an average green lap, and the number of such laps.

    Cars that stopped or had trouble on a lap are left out of it.
    """
    counts = []
    for lap in np.flatnonzero(chart.raced.sum(axis=1) > 1):
        began_s, ended_s = chart.at_s[lap - 1 : lap + 1, chart.raced[lap]]
        counts.append(((began_s[:, None] < began_s) & (ended_s[:, None] > ended_s)).sum())
    return (float(np.mean(counts)) if counts else 0.0), len(counts)


def spacing_s(chart: LapChart) -> float:
    """The middle gap between neighbours, on an average green lap. 0 before there is one."""
    at_s = np.where(chart.raced, chart.at_s, np.nan)
    gaps_s = middle(np.diff(np.sort(at_s, axis=1), axis=1).T)
    gaps_s = gaps_s[(chart.raced.sum(axis=1) > len(chart.cars) / 2) & ~np.isnan(gaps_s)]
    return float(gaps_s.mean()) if len(gaps_s) else 0.0
