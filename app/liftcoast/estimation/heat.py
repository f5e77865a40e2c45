"""The battery's temperature, and how its heating and cooling differ from the model's."""

import math
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.estimation.coarse_readings import RECENT_READINGS, reading_step, within_step

_SENSOR_SIGMA_C = 0.1
_PRIOR = np.diag([_SENSOR_SIGMA_C, 0.1, 0.15]) ** 2  # °C, then shares of heat and of cooling
_DRIFT = np.diag([0.02, 0.002, 0.006]) ** 2  # a lap
_FINEST_STEP_C = 0.01
_MOST_SURPRISE_SIGMAS = 4.0
_HEAT_SCALES, _COOLING_SCALES = (0.3, 3.0), (0.1, 4.0)


class Thermometer(NamedTuple):
    """The recent readings of the battery's temperature."""

    readings_c: tuple[float, ...] = ()
    unread_laps: int = 0

    def after(self, reading_c: float | None) -> "Thermometer":
        if reading_c is None:
            return Thermometer(self.readings_c, self.unread_laps + 1)
        return Thermometer((*self.readings_c[1 - RECENT_READINGS :], reading_c))

    @property
    def just_read(self) -> bool:
        return bool(self.readings_c) and not self.unread_laps

    @property
    def step_c(self) -> float:
        return reading_step(self.readings_c, (1.0, 0.5, 0.1)) or _FINEST_STEP_C

    @property
    def coarse(self) -> bool:
        """Whether several readings have all been in half or whole degrees."""
        return len(self.readings_c) > 2 and self.step_c >= 0.5


class HeatFilter(NamedTuple):
    """A Kalman filter over the temperature and the scales of the model's heating and cooling."""

    battery_c: float
    heat_scale: float
    cooling_scale: float
    covariance: Floats = _PRIOR

    @property
    def sigma_c(self) -> float:
        return math.sqrt(self.covariance[0, 0])

    def driven(self, heating_c: float, cooling_per_lap: float, ambient_c: float) -> "HeatFilter":
        cooling_c = cooling_per_lap * (self.battery_c - ambient_c)
        by_state = (1 - self.cooling_scale * cooling_per_lap, heating_c, -cooling_c)
        change = np.array([by_state, (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)])
        return HeatFilter(
            self.battery_c + self.heat_scale * heating_c - self.cooling_scale * cooling_c,
            self.heat_scale,
            self.cooling_scale,
            change @ self.covariance @ change.T + _DRIFT,
        )

    def blurred(self, sigma_c: float) -> "HeatFilter":
        """After a lap on which the model may be out by this much."""
        covariance = self.covariance.copy()
        covariance[0, 0] += sigma_c**2
        return self._replace(covariance=covariance)

    def read(self, reading_c: float, step_c: float) -> "HeatFilter":
        """The sensor's value, with its noise, lay within half a step of the reading."""
        variance = self.covariance[0, 0] + _SENSOR_SIGMA_C**2
        sigma_c = math.sqrt(variance)
        most_c = step_c / 2 + _MOST_SURPRISE_SIGMAS * sigma_c
        believed_c = _between(reading_c, self.battery_c - most_c, self.battery_c + most_c)
        sensed_c, left_variance = within_step(self.battery_c, sigma_c, believed_c, step_c / 2)
        gain = self.covariance[0] / variance
        warmer_c, heat, cooling = (gain * (sensed_c - self.battery_c)).tolist()
        updated = HeatFilter(
            self.battery_c + warmer_c,
            _between(self.heat_scale + heat, *_HEAT_SCALES),
            _between(self.cooling_scale + cooling, *_COOLING_SCALES),
            self.covariance - (variance - left_variance) * gain[:, None] * gain,
        )
        return updated if believed_c == reading_c else updated.reset_to(reading_c, step_c)

    def reset_to(self, reading_c: float, step_c: float) -> "HeatFilter":
        """At a reading that nothing before it explains."""
        return self.restarted(reading_c, math.hypot(_SENSOR_SIGMA_C, step_c / math.sqrt(12)))

    def restarted(self, battery_c: float, sigma_c: float) -> "HeatFilter":
        """At a known temperature, with nothing concluded about how it came about."""
        covariance = self.covariance.copy()
        covariance[0] = covariance[:, 0] = sigma_c**2, 0, 0
        return HeatFilter(battery_c, self.heat_scale, self.cooling_scale, covariance)


def _between(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
