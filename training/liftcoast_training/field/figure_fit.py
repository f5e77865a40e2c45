"""Fits an event's field figures, so that simulated races measure as real ones did."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize

from liftcoast.arrays import Floats
from liftcoast.bundle.bundle import Bundle
from liftcoast.event.field import FieldFigures
from liftcoast.event.rules import Rules
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator
from liftcoast_training.field.measures import Measures, measured, simulated_charts
from liftcoast_training.field.past_races import SeenAttack, TimedRace

_MATCHED = ("pass_margin_s", "follow_gap_s", "scatter_s", "pace_spread_s", "attack_ease")
"""The figures that are moved until the measures match. The others are counted, or left."""
_LEAST, _MOST = 0.12, np.array([5.0, 2.0, 2.0, 2.0, 0.95])
_LOG_REACH = np.array([0.8, 0.8, 0.6, 0.8, 0.3])
_FIRST_STEP, _PROBE, _TRIES, _RACES = 0.6, 0.2, 150, 48
_LOG_NOISE = np.array(Measures(0.08, 0.08, 0.3, 0.4, 0.1))
"""How closely each measure is to be matched, as the logarithm of a ratio."""
_RACE_TO_RACE = 0.25
"""Another race at the same circuit is taken to differ by this share of a figure."""
_PRIOR_RACES = 4
_MISHAP_S = 3.0, 12.0
_OUT_LAPS = 3
_LEAST_DETOUR_ERROR_S = 0.15


class Fitted(NamedTuple):
    figures: FieldFigures
    names: tuple[str, ...]
    """The figures that were fitted."""


def real_measures(races: Sequence[TimedRace], figures: FieldFigures) -> Measures:
    return _mean([measured(race.chart, figures.detour_s) for race in races])


def simulated_measures(
    bundle: Bundle, rules: Rules, races: Sequence[TimedRace], count: int, seed: int
) -> Measures:
    """Each real race is run again `count` times in all, with its safety cars at the same stages."""
    found = []
    for race in races:
        stage = np.arange(rules.laps + 1) * race.chart.lap // rules.laps
        luck = Luck(seed, -(-count // len(races)))
        charts = simulated_charts(Simulator(bundle, rules), luck, race.chart.neutral[stage])
        found += [measured(chart, rules.field.detour_s) for chart in charts]
    return _mean(found)


def _mean(found: Sequence[Measures]) -> Measures:
    return Measures(*np.ma.masked_invalid(found).mean(axis=0).filled(np.nan).tolist())


def fit_figures(
    bundle: Bundle, rules: Rules, races: Sequence[TimedRace], attacks: Sequence[SeenAttack]
) -> Fitted:
    """The fit starts from the priors for a new circuit, and keeps the event's other figures."""
    values, errors = {}, {}
    for name, value, error in _counted(races, attacks):
        values[name], errors[name] = round(value, 2), round(error, 2)
    counted = replace(rules.field, **values)
    prior = np.array([getattr(FieldFigures(), name) for name in _MATCHED])
    real = np.array(real_measures(races, counted))

    def figures_at(moved: Floats) -> FieldFigures:
        matched = np.clip(prior * np.exp(moved), _LEAST, _MOST).round(2).tolist()
        return replace(counted, **dict(zip(_MATCHED, matched, strict=True)))

    def misfit(moved: Floats) -> Floats:
        simulated = np.array(
            simulated_measures(
                bundle, replace(rules, field=figures_at(moved)), races, _RACES, seed=0
            )
        )
        off = np.nan_to_num(np.log((simulated + 0.01) / (real + 0.01))) / _LOG_NOISE
        return np.concatenate([off, moved / _LOG_REACH])

    ways = np.eye(len(_MATCHED))
    search = {"initial_simplex": np.vstack([0 * ways[0], _FIRST_STEP * ways]), "maxfev": _TRIES}
    moved = minimize(
        lambda at: (misfit(at) ** 2).sum(), 0 * ways[0], method="Nelder-Mead", options=search
    ).x
    slopes = np.array([misfit(moved + _PROBE * way) - misfit(moved - _PROBE * way) for way in ways])
    covariance = np.linalg.inv(slopes @ slopes.T / (2 * _PROBE) ** 2)
    figures = figures_at(moved)
    for name, variance in zip(_MATCHED, covariance.diagonal(), strict=True):
        errors[name] = round(
            getattr(figures, name) * min(float(variance + _RACE_TO_RACE**2) ** 0.5, 0.5), 2
        )
    return Fitted(replace(figures, error=replace(figures.error, **errors)), tuple(errors))


def _counted(
    races: Sequence[TimedRace], attacks: Sequence[SeenAttack]
) -> Iterator[tuple[str, float, float]]:
    """Rare events say little in a race or two, so the prior counts as several races."""
    prior, charts = FieldFigures(), [race.chart for race in races]
    lost_s = [np.where(c.in_or_out | c.neutral[:, None], 0, c.lost_s)[2:] for c in charts]
    seen = {
        "retire_share": [(chart.done <= chart.lap - _OUT_LAPS).mean() for chart in charts],
        "neutralisations": [(np.diff(chart.neutral.astype(int)) > 0).sum() for chart in charts],
        "mishaps": [((s > _MISHAP_S[0]) & (s < _MISHAP_S[1])).sum() / s.shape[1] for s in lost_s],
    }
    weight = len(races) / (len(races) + _PRIOR_RACES)
    for name, counts in seen.items():
        value = (1 - weight) * getattr(prior, name) + weight * float(np.mean(counts))
        yield name, value, getattr(prior.error, name) * (1 - weight) ** 0.5
    if losses_s := [attack.loss_s for attack in attacks if attack.green]:
        error_s = float(np.std(losses_s)) / len(losses_s) ** 0.5
        yield "detour_s", float(np.median(losses_s)), max(error_s, _LEAST_DETOUR_ERROR_S)
