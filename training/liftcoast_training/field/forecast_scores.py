"""Scores the forecast on races that took no part in its fit, beside two baselines."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from liftcoast.analysis.forecast_model import Chances, place_chances
from liftcoast.arrays import Array, Floats
from liftcoast_training.field.forecast_fit import fit_weights, misses, prospects_at
from liftcoast_training.field.past_races import Cut, TimedRace, any_moments, tenths

OUTCOMES = {"win": 1, "podium": 3, "points": 10}
_LIKE_STAGE, _LIKE_PLACE = 0.06, 1.5
_FINISHES, _MOMENTS = 4000, 9
_BAND_EDGES = np.linspace(0, 1, 6)
ENOUGH_CASES = 100


class Scored(NamedTuple):
    """One cut's forecast, and its ranked probability score beside those of the baselines."""

    cut: Cut
    finish: Floats
    scores: tuple[float, float, float]
    """Ours, the history table's, and that of the order staying as it is."""


class Band(NamedTuple):
    """The forecasts whose chance of an outcome fell within one band."""

    forecast: float
    happened: float
    cases: int
    error: float
    """One standard error of their difference, with each race counted as one trial."""


class HistoryTable:
    """How far cars moved in other races, weighed by their likeness in stage and in place."""

    def __init__(self, races: Sequence[TimedRace]) -> None:
        cuts = [cut for race in races for cut in tenths(race)]
        self._stage = np.concatenate([np.full(cut.scored.sum(), cut.stage) for cut in cuts])
        self._place = np.concatenate([cut.chart.position[cut.scored] for cut in cuts])
        self._moved = np.concatenate([cut.finish[cut.scored] for cut in cuts]) - self._place

    def finish(self, cut: Cut) -> Floats:
        cars, rows = len(cut.finish), []
        unlike = ((self._stage - cut.stage) / _LIKE_STAGE) ** 2
        for place in cut.chart.position:
            weight = np.exp(-0.5 * (unlike + ((self._place - place) / _LIKE_PLACE) ** 2))
            rows.append(np.bincount(np.clip(place + self._moved, 1, cars) - 1, weight, cars))
        return np.asarray(rows / np.sum(rows, axis=1, keepdims=True))


def held_out(races: Sequence[TimedRace], folds: int) -> tuple[list[Scored], list[Scored]]:
    """Every race at its tenths and at random moments, by weights fitted without its fold.

    The history table is made from all the other races.
    """
    at_tenths: list[Scored] = []
    at_random: list[Scored] = []
    for fold in range(min(folds, len(races))):
        weights = fit_weights([race for index, race in enumerate(races) if index % folds != fold])
        for race in races[fold::folds]:
            table = HistoryTable([other for other in races if other is not race])
            moments = (
                cut._replace(scored=cut.chart.done >= cut.chart.lap - 1)
                for cut in any_moments(race, _MOMENTS, seed=1)
            )
            for scored, cuts in ((at_tenths, tenths(race)), (at_random, moments)):
                for cut in cuts:
                    chances = Chances.drawn(_FINISHES, len(cut.finish))
                    finish = place_chances(prospects_at(cut), weights, chances)
                    stays = np.eye(len(finish))[cut.chart.position - 1]
                    scores = (
                        _score(finish, cut),
                        _score(table.finish(cut), cut),
                        _score(stays, cut),
                    )
                    scored.append(Scored(cut, finish, scores))
    return at_tenths, at_random


def _score(finish: Floats, cut: Cut) -> float:
    return float((misses(finish, cut) ** 2).sum(axis=1).mean())


def calibration(scored: Sequence[Scored], places: int) -> list[Band]:
    """For the chance of finishing within the first `places`."""
    chance = np.concatenate([s.finish[s.cut.scored, :places].sum(axis=1) for s in scored])
    happened = np.concatenate([s.cut.finish[s.cut.scored] <= places for s in scored])
    names = np.concatenate([[s.cut.race.name] * s.cut.scored.sum() for s in scored])
    race, band = np.unique(names, return_inverse=True)[1], np.digitize(chance, _BAND_EDGES[1:-1])

    def summed(within: Array) -> Band:
        off = (happened - chance)[within]
        error = np.linalg.norm(np.bincount(race[within], off - off.mean())) / len(off)
        return Band(chance[within].mean(), happened[within].mean(), len(off), float(error))

    return [summed(band == index) for index in np.unique(band)]


def score_lines(title: str, scored: Sequence[Scored]) -> str:
    ours, table, stays = np.mean([s.scores for s in scored], axis=0)
    return (
        f"{title}: forecast {ours:.3f}, history table {table:.3f}, the order stays {stays:.3f}; "
        f"{100 * (1 - ours / table):+.1f} % on the table"
    )


def calibration_lines(scored: Sequence[Scored]) -> Iterator[str]:
    for outcome, places in OUTCOMES.items():
        for band in calibration(scored, places):
            few = "" if band.cases >= ENOUGH_CASES else " (too few)"
            yield (
                f"{outcome}: forecast {100 * band.forecast:.1f} %, happened "
                f"{100 * band.happened:.1f} ± {100 * band.error:.1f} % of {band.cases} cases{few}"
            )


def draw_calibration(path: Path, scored: Sequence[Scored]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, (outcome, places) in zip(
        figure.subplots(1, 3, sharey=True), OUTCOMES.items(), strict=True
    ):
        axes.fill_between([0, 100], [-5, 95], [5, 105], color="0.88", label="within 5 points")
        for band in calibration(scored, places):
            at = 100 * band.forecast, 100 * band.happened
            face = "C0" if band.cases >= ENOUGH_CASES else "white"
            axes.errorbar(*at, 100 * band.error, fmt="o", color="C0", markerfacecolor=face)
            axes.annotate(str(band.cases), at, xytext=(6, -4), textcoords="offset points", size=8)
        axes.set(
            title=outcome.capitalize(), xlabel="Forecast chance, %", xlim=(0, 108), ylim=(0, 100)
        )
    figure.axes[0].set_ylabel("How often it happened, %")
    figure.axes[0].legend(loc="upper left", frameon=False)
    figure.savefig(path, dpi=100)
