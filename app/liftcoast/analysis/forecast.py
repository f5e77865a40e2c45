"""The chance of each finishing place for every car, from the timing of the race so far."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from liftcoast.analysis.forecast_model import Chances, place_chances, shipped_weights
from liftcoast.arrays import Floats
from liftcoast.estimation.field import Field
from liftcoast.estimation.lap_chart import LapChart
from liftcoast.estimation.prospects import read_prospects
from liftcoast.pitwall.advice import Advice

_FINISHES = 8000


class CarForecast(NamedTuple):
    """One car's place on the road now, and its chance of each place on the road at the flag."""

    car: str
    position: int
    finish: Floats

    def chance_of_top(self, places: int) -> float:
        return float(self.finish[:places].sum())

    @property
    def expected_position(self) -> float:
        return float(self.finish @ np.arange(1, len(self.finish) + 1))

    def likely_places(self, share: float = 0.8) -> tuple[int, int]:
        """The best and the worst place of the middle `share` of its finishes."""
        best, worst = np.searchsorted(self.finish.cumsum(), [(1 - share) / 2, (1 + share) / 2])
        return int(best) + 1, int(worst) + 1


class Forecast(NamedTuple):
    """Every car in its order on the road, after the leader's lap `lap`."""

    lap: int
    cars: tuple[CarForecast, ...]

    def car(self, number: str) -> CarForecast | None:
        return next((car for car in self.cars if car.car == number), None)


def forecast(
    chart: LapChart,
    race_laps: int,
    stops: int,
    retired: Collection[str] = (),
    neutral: bool = False,
    swapped: bool = True,
) -> Forecast:
    """`stops` is 1 if every car owes a stop over the race. The same input gives the same answer."""
    if not chart.cars:
        return Forecast(0, ())
    prospects = read_prospects(chart, max(race_laps, chart.lap), stops, retired, neutral, swapped)
    # Luck goes by place, so that the order in which the cars are listed changes nothing.
    drawn = Chances.drawn(_FINISHES, len(chart.cars))
    chances = Chances(*(row[:, chart.position - 1] if row.shape[1] > 1 else row for row in drawn))
    finish = place_chances(prospects, shipped_weights(), chances)
    cars = map(CarForecast, chart.cars, chart.position.tolist(), finish)
    return Forecast(chart.lap, tuple(sorted(cars, key=lambda car: car.position)))


def live_forecast(advice: Advice, field: Field) -> Forecast:
    """For a live race: its length and its flag are those that the call rests on."""
    ours = field.car(advice.car)
    return forecast(
        field.chart,
        advice.count.likeliest + (ours.laps_down if ours and ours.running else 0),
        int(advice.situation.rules.pit_boost is not None),
        [car.car for car in field.cars if car.retired],
        advice.outlook.flag in ("sc", "red"),
        swapped=False,
    )
