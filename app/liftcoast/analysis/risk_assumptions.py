"""How much a race is taken to vary from its plan."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from liftcoast.analysis.risk_races import Draws
from liftcoast.event.schema import Record, Share

MOST_RACES = 200_000

_Sigma = Annotated[float, Meta(ge=0, le=25)]


class Assumptions(Record, frozen=True):
    """Each spread is one standard deviation of a normal distribution. The defaults are estimates."""

    races: Annotated[int, Meta(ge=1, le=MOST_RACES)] = 10_000
    seed: Annotated[int, Meta(ge=0)] = 0
    ambient_sigma_c: Annotated[float, Meta(ge=0, le=10)] = 1.0
    heat_sigma_pct: _Sigma = 3.0
    cooling_sigma_pct: _Sigma = 6.0
    pace_sigma_s: Annotated[float, Meta(ge=0, le=3)] = 0.15
    driver_bias_sigma_kwh: Annotated[float, Meta(ge=0, le=0.1)] = 0.003
    driver_sigma_kwh: Annotated[float, Meta(ge=0, le=0.2)] = 0.015
    safety_car_chance: Share = 0.4
    safety_car_most_laps: Annotated[int, Meta(ge=1, le=10)] = 3

    def draw(self, races: int, laps: int) -> Draws:
        rng = np.random.default_rng(self.seed)
        ambient, heat, cooling, pace, bias = rng.standard_normal((races, 5)).clip(-3.5, 3.5).T
        first_lap = rng.integers(min(3, laps), max(laps - 2, 4), races)
        neutral_laps = np.minimum(
            rng.integers(1, self.safety_car_most_laps + 1, races), laps - first_lap
        ).clip(min=0)
        return Draws(
            ambient_c=self.ambient_sigma_c * ambient,
            drift_c=np.zeros(races),
            heat_scale=1 + self.heat_sigma_pct / 100 * heat,
            cooling_scale=1 + self.cooling_sigma_pct / 100 * cooling,
            pace_s=self.pace_sigma_s * pace,
            driver_bias_kwh=self.driver_bias_sigma_kwh * bias,
            driver_sigma_kwh=self.driver_sigma_kwh,
            safety_car_lap=first_lap,
            safety_car_laps=neutral_laps * (rng.random(races) < self.safety_car_chance),
            seed=self.seed + 1,
        )
