"""Fits the forecast's weights to past races, by least squares on the ranked probability score."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np

from liftcoast.analysis.forecast_model import Chances, Weights, place_chances
from liftcoast.arrays import Floats
from liftcoast.estimation.prospects import Prospects, read_prospects
from liftcoast_training.field.past_races import Cut, TimedRace, any_moments, tenths

_FINISHES, _MOMENTS, _ROUNDS = 1000, 2, 2
_PULL = 0.012
"""What a weight's moving by its reach costs, in the mean score. It keeps the fit from chasing noise."""
_PROBE = 1.0
_START = np.array(msgspec.structs.astuple(Weights()))
_REACH = np.array(
    [
        0.7 if name.startswith(("log_", "gone", "risk_by_visit")) else max(0.6 * abs(start), 0.25)
        for name, start in zip(Weights.__struct_fields__, _START, strict=True)
    ]
)


class _Case(NamedTuple):
    cut: Cut
    prospects: Prospects
    chances: Chances


def misses(finish: Floats, cut: Cut) -> Floats:
    """`[scored car, place]`: the chance of that place or better, less whether it happened."""
    happened = cut.finish[:, None] <= np.arange(1, len(finish) + 1)
    return np.asarray((finish.cumsum(axis=1) - happened)[cut.scored])


def prospects_at(cut: Cut) -> Prospects:
    return read_prospects(cut.chart, cut.race.chart.lap, cut.race.stops)


def fit_weights(races: Sequence[TimedRace]) -> Weights:
    """Gauss-Newton steps from the defaults, with a pull back towards them."""
    cuts = [cut for race in races for cut in (*tenths(race), *any_moments(race, _MOMENTS))]
    cases = [
        _Case(cut, prospects_at(cut), _chances(len(cut.finish), index % 37))
        for index, cut in enumerate(cuts)
    ]
    moved = np.zeros(len(_START))
    for turn in range(_ROUNDS):
        missed, probe = _missed(cases, moved), _PROBE * (-1) ** turn
        slopes = (
            np.array([_missed(cases, moved + probe * way) - missed for way in np.eye(len(moved))])
            / probe
        )
        curvature = slopes @ slopes.T + _PULL * np.eye(len(moved))
        step = np.linalg.solve(curvature, slopes @ missed + _PULL * moved)
        moved = moved - step / (turn + 1)
    return _weights(moved)


@cache
def _chances(cars: int, seed: int) -> Chances:
    return Chances.drawn(_FINISHES, cars, seed)


def _weights(moved: Floats) -> Weights:
    return Weights(*(_START + _REACH * moved).round(3).tolist())


def _missed(cases: Sequence[_Case], moved: Floats) -> Floats:
    """Scaled so that their squares add up to the mean score."""
    weights = _weights(moved)
    found = (
        misses(place_chances(case.prospects, weights, case.chances), case.cut) for case in cases
    )
    return np.concatenate([miss.ravel() / (len(miss) * len(cases)) ** 0.5 for miss in found])
