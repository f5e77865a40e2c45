"""The forecast's model: each car's gap at the flag, drawn thousands of times and ranked."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec
import numpy as np

from liftcoast.arrays import Array, Floats
from liftcoast.estimation.prospects import Prospects
from liftcoast.event.schema import Record
from liftcoast.simulation.field.road import ranked

WEIGHTS_FILE = "forecast.json"
_BY_SPACING = 0.8
_TAIL = 0.4
_NEVER = 1e4


class Weights(Record, frozen=True):
    """The model's figures. The defaults are where a fit starts; those named `log_` are logarithms."""

    place_s: float = 0.7
    """What each place is worth over its gap, since passing is hard."""
    gap_fade: float = 0.2
    pace: float = 0.5
    quick_pace: float = 0.2
    first_place_s: float = 0.2
    last_lap: float = 0.5
    stopped_later_s: float = 4.0
    attack_lap_s: float = 0.7

    log_scatter_s: float = 2.0
    scatter_growth: float = 0.9
    scatter_by_place: float = 0.4
    scatter_by_pace: float = 0.3
    scatter_when_neutral: float = 0.2
    log_stop_scatter_s: float = 1.4
    log_stop_doubt: float = -2.5

    log_trouble: float = -1.8
    log_trouble_s: float = 3.3
    log_retirement: float = -2.7
    risk_growth: float = 0.7
    risk_by_place: float = 0.0
    risk_by_pace: float = 0.3
    risk_by_losses: float = 0.3
    risk_by_stop: float = 0.3
    risk_by_visit: float = 1.5
    risk_by_early_stop: float = 0.15

    log_safety_car: float = -1.2
    kept_when_neutral: float = 0.4
    """The share of its gap that a car keeps if the last lap was neutralised."""
    gone: float = -3.0
    gone_by_lateness: float = 1.0
    gone_from_pit: float = -1.5


@cache
def shipped_weights() -> Weights:
    data = files("liftcoast_resources").joinpath(WEIGHTS_FILE).read_bytes()
    return msgspec.json.decode(data, type=Weights)


class Chances(NamedTuple):
    """The random numbers of many finishes, as `[finish, car]` or `[finish, 1]`."""

    scatter: Array
    risk: Array
    severity: Array
    gone: Array
    safety_car: Array
    stop_cost: Array

    @classmethod
    def drawn(cls, finishes: int, cars: int, seed: int = 0) -> "Chances":
        random = np.random.default_rng(seed)

        def even(columns: int) -> Array:
            """Spread evenly over 0 to 1 in each column, which steadies the answer."""
            steps = (np.arange(finishes, dtype=np.float32) + 0.5) / finishes
            return random.permuted(np.tile(steps, (columns, 1)), axis=1).T

        def long_tailed(columns: int) -> Array:
            odds = 1 / even(columns) - 1
            return np.sinh(_TAIL * np.log(odds)) * (0.5 / _TAIL)

        return cls(long_tailed(cars), even(cars), even(cars), even(cars), even(1), long_tailed(1))


def place_chances(cars: Prospects, weights: Weights, chances: Chances) -> Floats:
    """`[car, place]`. Cars that do not go the distance rank by the laps that they complete."""
    count = len(cars.position)
    gap_s = _racing_gap_s(cars, weights, chances) + _misfortune_s(cars, weights, chances)
    # Whatever befalls a car, it keeps the laps that it has completed.
    stopped_s = (cars.laps_left + 0.9 + 0.09 * cars.position / count) * cars.lap_s
    stopped_s = np.where(cars.laps_left > 0, stopped_s, cars.position - 10 * cars.lap_s)
    gone = chances.gone < _single(np.where(cars.ended, 1.0, _chance_gone(cars, weights)))
    gap_s = np.minimum(gap_s + gone * np.float32(_NEVER * cars.lap_s), _single(stopped_s))
    placed = ranked(gap_s) + count * np.arange(count)[:, None]
    finishes = np.bincount(placed.ravel(), minlength=count * count).reshape(count, count)
    return finishes.T / len(gap_s)


def _racing_gap_s(cars: Prospects, w: Weights, chances: Chances) -> Array:
    """The gap at the flag of a car that has no misfortune."""
    share, back = _halves_left(cars), _back(cars)
    lapped_s = cars.gap_s // cars.lap_s * cars.lap_s
    # A safety car closes the gaps on the road, but gives back neither a lap nor a stop.
    queue_s = lapped_s + np.minimum(cars.gap_s - lapped_s, cars.place)
    mixed = 0.25 < cars.stop_pending.mean() < 0.9
    kept = w.kept_when_neutral if cars.neutral and not mixed else 1.0
    open_s = (cars.gap_s - queue_s) * kept * np.exp(-w.gap_fade * share)
    pace_s = w.pace * cars.pace_s + w.quick_pace * cars.quick_pace_s
    to_come_s = cars.laps_left * pace_s + share * w.first_place_s * cars.first_place
    to_come_s += w.last_lap * np.clip(cars.last_lap_lost_s - 1, 0, 20) * np.minimum(share * 4, 1)
    second_stint = np.minimum(share, 1.0)
    to_come_s += w.attack_lap_s * cars.attack_laps * np.minimum(share * 4, 1)
    to_come_s -= w.stopped_later_s * cars.stopped_later_laps * second_stint
    log_scatter = (
        w.log_scatter_s
        + w.scatter_by_place * back
        + w.scatter_when_neutral * cars.neutral
        + w.scatter_by_pace * cars.quick_pace_s
    )
    scatter_s = np.exp(log_scatter) * _scale(cars)
    scatter_s = np.hypot(
        scatter_s * share**w.scatter_growth, np.exp(w.log_stop_scatter_s) * cars.stop_pending
    )
    bunched = chances.safety_car < 1 - np.exp(-np.exp(w.log_safety_car) * share.min())
    stop_doubt_s = np.exp(w.log_stop_doubt) * cars.stop_s * (1 + cars.neutral) * cars.stop_pending
    return (
        _single(queue_s + w.place_s * cars.place + to_come_s)
        + ~bunched * _single(open_s)
        + chances.scatter * _single(scatter_s)
        + chances.stop_cost * _single(stop_doubt_s)
    )


def _misfortune_s(cars: Prospects, w: Weights, chances: Chances) -> Array:
    """The time lost to trouble, or the time of the laps that a retirement leaves undone."""
    log_risk = (
        w.risk_by_place * _back(cars)
        + w.risk_by_pace * np.maximum(cars.quick_pace_s, 0)
        + w.risk_by_losses * np.log1p(np.clip(cars.lately_lost_s - 1, 0, 30))
        + w.risk_by_stop * cars.stop_pending
        + w.risk_by_visit * cars.visiting_pit
        + w.risk_by_early_stop * np.maximum(-cars.stopped_later_laps, 0)
    )
    risk = np.exp(log_risk) * _halves_left(cars) ** w.risk_growth
    retires = chances.risk < _single(1 - np.exp(-np.exp(w.log_retirement) * risk))
    troubled = chances.risk > _single(np.exp(-np.exp(w.log_trouble) * risk))
    undone_s = chances.severity * _single(cars.laps_left * cars.lap_s) + np.float32(cars.lap_s)
    return retires * undone_s - troubled * np.log(chances.severity) * _single(
        np.exp(w.log_trouble_s) * _scale(cars)
    )


def _chance_gone(cars: Prospects, w: Weights) -> Floats:
    """That a car which has yet to complete the leader's lap never will."""
    odds = np.exp(
        w.gone + w.gone_by_lateness * np.log1p(cars.late_s) + w.gone_from_pit * cars.in_pit
    )
    return np.asarray(np.nan_to_num(odds / (1 + odds)))


def _scale(cars: Prospects) -> float:
    """A field that runs close has cars that are alike, so its times scatter less. Not so in Gen1."""
    return 1.0 if cars.swapped else float(min(cars.spacing, 1.0) ** _BY_SPACING)


def _halves_left(cars: Prospects) -> Floats:
    """The distance left, in halves of the race. Every rate is for half a race."""
    return 2 * cars.laps_left / cars.race_laps


def _back(cars: Prospects) -> Floats:
    """How far down the order each car is: about -1.5 for the leader, 0 in the middle."""
    return np.asarray(np.log((cars.place + 2) / (len(cars.place) / 2)))


def _single(values: Array) -> Array:
    return np.asarray(values, np.float32)
