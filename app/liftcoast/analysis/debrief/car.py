"""How a car and its driver differed from the model over a whole race."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from liftcoast.estimation.basis import Basis
from liftcoast.estimation.situation import Situation

_SENSOR_SIGMA_C = 0.1
_PRIOR_SIGMAS = np.array([[0.1], [0.15]])
_SCALE_LIMITS = (0.3, 0.1), (3.0, 4.0)
"""The least heating and cooling that the settings allow, and then the most."""


class Difference(NamedTuple):
    """One figure, and the number of laps that it was learned from."""

    value: float
    laps: int

    @property
    def basis(self) -> Basis:
        """With no lap to learn from, it is the race's own setting."""
        return "inferred" if self.laps else "assumed"


class CarDifferences(NamedTuple):
    """The fields are named as the settings that start a race with them."""

    pace_s: Difference
    heat_scale: Difference
    cooling_scale: Difference
    bias_kwh: Difference


def car_differences(history: Sequence[Situation], wet: bool = False) -> CarDifferences:
    """In one kind of weather, from the whole race and whether or not learning was frozen."""
    learned = history[-1].dry_and_wet[wet]
    laps = [(before, now) for before, now in pairwise(history) if before.settings.wet == wet]
    clean = [now for _, now in laps if now.driven.clean and now.energy.basis != "assumed"]
    over_model_s = [
        now.report.lap_time - now.driven.model_lap_s for now in clean if now.report.lap_time
    ]
    told_laps = sum(now.driven.target_kwh is not None for now in clean) * learned.targets_known
    settings = history[-1].settings
    scales, heat_laps = _heat_scales(laps, settings.heat_scale, settings.cooling_scale)
    return CarDifferences(
        Difference(median(over_model_s) if over_model_s else settings.pace_s, len(over_model_s)),
        Difference(scales[0], heat_laps),
        Difference(scales[1], heat_laps),
        Difference(learned.bias_kwh, told_laps),
    )


def _heat_scales(
    laps: Sequence[tuple[Situation, Situation]], *usual: float
) -> tuple[list[float], int]:
    """Heating and cooling by least squares, held near `usual` where the readings say little.

    Each stretch of green laps starts from a temperature of its own.
    """
    rows, count = [np.column_stack([np.eye(2), usual]) / _PRIOR_SIGMAS], 0
    for usable, stretch in groupby(laps, key=lambda pair: pair[1].raced and not pair[1].doubts):
        read, heating_c, cooling_c, sigma_c = [], 0.0, 0.0, _SENSOR_SIGMA_C
        for before, now in stretch if usable else ():
            excess_c = (before.report.battery_c or before.battery_c) - now.ambient_c
            heating_c += now.driven.model_heating_c
            cooling_c += now.driven.cooling_per_lap * excess_c
            if now.thermometer.just_read:
                read.append((heating_c, -cooling_c, now.thermometer.readings_c[-1]))
                sigma_c = math.hypot(_SENSOR_SIGMA_C, now.thermometer.step_c / math.sqrt(12))
        if len(read) > 1:
            rows.append((read - np.mean(read, axis=0)) / sigma_c)
            count += len(read)
    table = np.vstack(rows)
    return np.linalg.lstsq(table[:, :2], table[:, 2])[0].clip(*_SCALE_LIMITS).tolist(), count
