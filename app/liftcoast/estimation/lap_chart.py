"""A race's crossings as `[lap, car]` arrays, and which of its laps were raced."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from liftcoast.arrays import Array, Floats
from liftcoast.facts.timing import Crossing

_NEUTRAL_LAP = 1.12
"""A lap on which most cars are this much slower than usual was neutralised."""
_TROUBLE_S = 3.0
"""A car that loses more than this to the field on one lap has had trouble, or has stopped."""


@dataclass(frozen=True, eq=False)
class LapChart:
    """Row 0 is the start, and row n the end of lap n. What was not seen is NaN."""

    cars: tuple[str, ...]
    at_s: Floats
    pit: Array
    attack: Array

    @classmethod
    def of(cls, crossings: Iterable[Crossing], cars: Iterable[str] = ()) -> "LapChart":
        """`cars` come first and in that order, whether or not they were timed."""
        crossings = list(crossings)
        cars = tuple(dict.fromkeys((*cars, *sorted({c.car or "" for c in crossings}))))
        shape = 1 + max((crossing.lap for crossing in crossings), default=0), len(cars)
        chart = cls(cars, np.full(shape, np.nan), np.zeros(shape, bool), np.zeros(shape, bool))
        columns = {car: column for column, car in enumerate(cars)}
        for crossing in crossings:
            at = crossing.lap, columns[crossing.car or ""]
            chart.at_s[at], chart.pit[at] = crossing.at_s, bool(crossing.pit)
            chart.attack[at] = bool(crossing.attack)
        chart.at_s[0] = 0.0
        return chart

    def before(self, time_s: float) -> "LapChart":
        """The chart as it stood just before this race time, with the cars seen by then."""
        seen = self.at_s < time_s
        at = np.ix_(np.arange(np.flatnonzero(seen.any(axis=1))[-1] + 1), seen[1:].any(axis=0))
        return LapChart(
            tuple(self.cars[column] for column in at[1][0]),
            np.where(seen, self.at_s, np.nan)[at],
            (self.pit & seen)[at],
            (self.attack & seen)[at],
        )

    @property
    def lap(self) -> int:
        """The laps that the leader has completed."""
        return len(self.at_s) - 1

    @cached_property
    def done(self) -> Array:
        return self.lap - (~np.isnan(self.at_s))[::-1].argmax(axis=0)

    @cached_property
    def last_s(self) -> Floats:
        return self.at_s[self.done, np.arange(len(self.cars))]

    @cached_property
    def position(self) -> Array:
        """On the road: by laps completed, and then by who completed them first."""
        return np.lexsort((self.last_s, -self.done)).argsort() + 1

    @cached_property
    def times_s(self) -> Floats:
        return np.diff(self.at_s, axis=0, prepend=np.nan)

    @cached_property
    def in_or_out(self) -> Array:
        """The laps that ended or began in the pit lane."""
        return self.pit | np.roll(self.pit & (np.arange(self.lap + 1) < self.lap)[:, None], 1, 0)

    @cached_property
    def field_lap_s(self) -> Floats:
        """Each lap's middle time among the cars that stayed out, or among all if that is less."""
        stayed_out_s = middle(np.where(self.in_or_out, np.nan, self.times_s).T)
        return np.asarray(np.fmin(stayed_out_s, middle(self.times_s.T)))

    @cached_property
    def racing_lap_s(self) -> float:
        """A usual green lap. NaN until any lap has been timed."""
        for laps_s in (self.field_lap_s[2:], self.field_lap_s):
            if len(laps_s := laps_s[laps_s > 0]):
                return float(np.median(laps_s[laps_s < _NEUTRAL_LAP * laps_s.min()]))
        return np.nan

    @cached_property
    def neutral(self) -> Array:
        """For each lap, whether the field was slowed. The standing start does not count."""
        slow = self.field_lap_s > _NEUTRAL_LAP * self.racing_lap_s
        return slow & (np.arange(self.lap + 1) > 1)

    @cached_property
    def lost_s(self) -> Floats:
        """What each car lost to the field on each lap."""
        return self.times_s - self.field_lap_s[:, None]

    @cached_property
    def raced(self) -> Array:
        """The flying green laps on which a car had no stop and no trouble."""
        green = ~self.neutral & (np.arange(self.lap + 1) > 1)
        return green[:, None] & ~self.in_or_out & (abs(self.lost_s) < _TROUBLE_S)

    @cached_property
    def ahead_s(self) -> Floats:
        """The gap to the car that last completed the same lap. The first car's is infinite."""
        order, gaps_s = np.argsort(self.at_s, axis=1), np.empty_like(self.at_s)
        placed_s = np.diff(np.sort(self.at_s, axis=1), axis=1, prepend=-np.inf)
        np.put_along_axis(gaps_s, order, np.where(placed_s > 0, placed_s, np.inf), axis=1)
        return gaps_s

    def reaches_s(self, lap: int, lap_s: float) -> Floats:
        """When each car completed this lap, or will if it laps as the field does.

        `lap_s` is the time of laps that nobody has been timed on.
        """
        laps_s = np.full(max(lap, self.lap) + 1, lap_s)
        laps_s[: self.lap + 1] = np.nan_to_num(self.field_lap_s, nan=lap_s)
        field_s, seen = laps_s.cumsum(), ~np.isnan(self.at_s[: lap + 1])
        nearest = len(seen) - 1 - seen[::-1].argmax(axis=0)
        nearest = np.where((nearest == 0) & (lap > 0), self.done, nearest)
        from_s = self.at_s[nearest, np.arange(len(self.cars))]
        next_s = from_s + field_s[np.minimum(nearest + 1, lap)] - field_s[nearest]
        late_s = np.maximum(self.last_s.max() - next_s, 0) * (self.done < lap)
        return np.asarray(from_s + field_s[lap] - field_s[nearest] + late_s)


def middle(values: Floats) -> Floats:
    """The median of each column's known values. NaN where it has none."""
    if not len(values):
        return np.full(values.shape[1:], np.nan)
    ordered, count = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    halves = np.take_along_axis(ordered, np.array([np.maximum(count - 1, 0) // 2, count // 2]), 0)
    return np.asarray(halves.mean(axis=0))
