"""The bundle's lap model, corrected towards the car that is actually racing."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from liftcoast.arrays import Array
from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.lap_model import RACE_MODE, Lap, LapModel
from liftcoast.event.event import Ranges
from liftcoast.event.rules import Rules

_EXTRA_SLOWING, _SLOWING_GROWTH = 0.015, 0.3
_HEATING_POWER = 1.8
LEAST_SHARE_OF_RANGE = 0.35
"""To keep the battery cool, a plan may go down to this share of the model's lowest target."""


@dataclass(frozen=True)
class CarOffsets:
    """How a car differs from the model. A field may be an array, with a value for each race."""

    pace_s: Array = 0.0
    heat_scale: Array = 1.0
    cooling_scale: Array = 1.0
    tow: Array = 0.0
    """The share of a lap's energy that slipstream saves at the same pace."""


@lru_cache(maxsize=16)
def cooling_per_lap(model: LapModel, ranges: Ranges) -> float:
    """The share of its excess over ambient that the battery sheds in an ordinary lap."""
    low_c, high_c = ranges.ambient_c
    epl_kwh, battery_c = np.mean(ranges.epl_kwh), np.mean(ranges.battery_c)
    rise_c = model(epl_kwh, RACE_MODE, 0.0, 15 * epl_kwh, battery_c, np.array([low_c, high_c]))[2]
    return float(rise_c[1] - rise_c[0]) / (high_c - low_c)


@lru_cache(maxsize=16)
def _low_end(bundle: Bundle) -> tuple[float, float]:
    """The model's cooling, and the power of energy that lap time falls with at its lowest target."""
    ranges = bundle.event.ranges
    epl_kwh = ranges.epl_kwh[0] * np.array([1.0, 1.05])
    times_s = bundle.surrogate(epl_kwh, RACE_MODE, 0.0, 15 * epl_kwh, *ranges.ambient_c).lap_time_s
    slowing = max(float(np.log(times_s[0] / times_s[1]) / np.log(1.05)), 0.0) + _EXTRA_SLOWING
    return cooling_per_lap(bundle.surrogate, ranges), slowing


class CarModel:
    """A lap model over any EPL.

    Below `epl_range_kwh` it extends the model cautiously. On every shipped circuit, time grows a
    little faster and heating falls more slowly than they do in the lap simulator.
    """

    def __init__(self, bundle: Bundle, rules: Rules, offsets: CarOffsets | None = None) -> None:
        self._surrogate, self.ranges = bundle.surrogate, bundle.event.ranges
        self.offsets = offsets or CarOffsets()
        self.cooling_per_lap, self._slowing = _low_end(bundle)
        self.cooling_share = self.offsets.cooling_scale * self.cooling_per_lap
        """As `cooling_per_lap`, for this car and not the model's."""
        self._untowed = 1 - self.offsets.tow
        self.epl_range_kwh = tuple(self._untowed * epl_kwh for epl_kwh in self.ranges.epl_kwh)
        # A larger allowance than the trained one still runs the pack from full to empty.
        self._charge_scale = min(1.0, bundle.event.rules.energy_kwh / rules.energy_kwh)
        self.in_range: LapModel = self._corrected
        """The same model without the care for targets outside its range, which is quicker."""
        if offsets is None and self._charge_scale == 1:
            self.in_range = bundle.surrogate

    def __call__(
        self,
        epl_kwh: Array,
        power_mode: Array,
        q_mode: Array,
        energy_kwh: Array,
        battery_c: Array,
        ambient_c: Array,
        /,
    ) -> Lap:
        low_kwh, high_kwh = self.epl_range_kwh
        modelled_kwh = np.minimum(np.maximum(epl_kwh, low_kwh), high_kwh)
        lap = self.in_range(modelled_kwh, power_mode, q_mode, energy_kwh, battery_c, ambient_c)
        share = np.minimum(np.maximum(epl_kwh / modelled_kwh, 0.0), 1.0)
        slowing = np.maximum(share, 0.05) ** -(self._slowing + _SLOWING_GROWTH * (1 - share))
        heating_c = np.maximum(lap.temp_rise_c + self.cooling_share * (battery_c - ambient_c), 0)
        return Lap(
            lap.energy_kwh * share,
            lap.lap_time_s * slowing,
            lap.temp_rise_c - (1 - share**_HEATING_POWER) * heating_c,
        )

    def _corrected(
        self,
        epl_kwh: Array,
        power_mode: Array,
        q_mode: Array,
        energy_kwh: Array,
        battery_c: Array,
        ambient_c: Array,
    ) -> Lap:
        offsets, charge_kwh = self.offsets, energy_kwh * self._charge_scale
        lap = self._surrogate(
            epl_kwh / self._untowed, power_mode, q_mode, charge_kwh, battery_c, ambient_c
        )
        cooling_c = self.cooling_per_lap * (battery_c - ambient_c)
        heating_c = (lap.temp_rise_c + cooling_c) * self._untowed
        return Lap(
            lap.energy_kwh * self._untowed,
            lap.lap_time_s + offsets.pace_s,
            offsets.heat_scale * heating_c - offsets.cooling_scale * cooling_c,
        )
