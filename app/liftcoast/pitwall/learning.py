"""Learning how the real car and driver differ from the model, from clean green laps."""

from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.pitwall.settings import Settings
from liftcoast.simulation.car import CarOffsets

_PACE_LAPS = 7
_BIAS_LAPS, _BIAS_PRIOR_LAPS = 12, 3
_HONEST_MISS = (-0.04, 0.12)
"""A miss outside these shares of the target is a choice, such as saving, and not a bias."""
_PRIOR_SIGMA = np.array([0.1, 0.07, 0.15])  # °C, then shares of heat and of cooling
_DRIFT_SIGMA = np.array([0.015, 0.002, 0.008])  # a lap
_MOST_SURPRISE_SIGMAS = 4.0
_SCALES = np.array([[0.3, 0.1], [3.0, 4.0]])


@dataclass(frozen=True)
class Thermal:
    """A Kalman filter over the battery's temperature and the scales of its heating and cooling."""

    mean: Floats
    covariance: Floats = field(default_factory=lambda: np.diag(_PRIOR_SIGMA**2))

    def driven(self, heating_c: float, cooling_per_lap: float, ambient_c: float) -> "Thermal":
        battery_c, heat_scale, cooling_scale = self.mean
        cooling_c = cooling_per_lap * (battery_c - ambient_c)
        change = np.eye(3)
        change[0] = 1 - cooling_scale * cooling_per_lap, heating_c, -cooling_c
        battery_c += heat_scale * heating_c - cooling_scale * cooling_c
        covariance = change @ self.covariance @ change.T + np.diag(_DRIFT_SIGMA**2)
        return Thermal(np.array([battery_c, heat_scale, cooling_scale]), covariance)

    def measured(self, battery_c: float, sigma_c: float) -> "Thermal":
        variance = self.covariance[0, 0] + sigma_c**2
        surprise_c = battery_c - self.mean[0]
        most_c = _MOST_SURPRISE_SIGMAS * variance**0.5
        gain = self.covariance[0] / variance
        mean = self.mean + gain * np.clip(surprise_c, -most_c, most_c)
        mean[1:] = mean[1:].clip(*_SCALES)
        updated = Thermal(mean, self.covariance - np.outer(gain, self.covariance[0]))
        return updated.restarted(battery_c, sigma_c) if abs(surprise_c) > most_c else updated

    def restarted(self, battery_c: float, sigma_c: float) -> "Thermal":
        """At a known temperature, with nothing concluded about how it came about."""
        covariance = self.covariance.copy()
        covariance[0] = covariance[:, 0] = sigma_c**2, 0, 0
        return Thermal(np.append(battery_c, self.mean[1:]), covariance)


@dataclass(frozen=True)
class Learned:
    thermal: Thermal
    first_pace_s: float
    first_bias_kwh: float
    pace_misses_s: tuple[float, ...] = ()
    energy_misses_kwh: tuple[float, ...] = ()

    @classmethod
    def afresh(cls, settings: Settings, battery_c: float) -> "Learned":
        thermal = Thermal(np.array([battery_c, settings.heat_scale, settings.cooling_scale]))
        return cls(thermal, settings.pace_s, settings.bias_kwh)

    @property
    def pace_s(self) -> float:
        """A median, so that a lap in traffic that nobody marked does not move it."""
        return median(self.pace_misses_s[-_PACE_LAPS:]) if self.pace_misses_s else self.first_pace_s

    @property
    def bias_kwh(self) -> float:
        """What the driver uses over the target."""
        misses = self.energy_misses_kwh[-_BIAS_LAPS:]
        return (sum(misses) + _BIAS_PRIOR_LAPS * self.first_bias_kwh) / (
            len(misses) + _BIAS_PRIOR_LAPS
        )

    def offsets(self, tow_pct: float) -> CarOffsets:
        _, heat_scale, cooling_scale = self.thermal.mean.tolist()
        return CarOffsets(self.pace_s, heat_scale, cooling_scale, tow_pct / 100)

    def with_pace(self, over_model_s: float) -> "Learned":
        return replace(self, pace_misses_s=(*self.pace_misses_s, over_model_s))

    def with_consumption(self, used_kwh: float, target_kwh: float) -> "Learned":
        miss_kwh = used_kwh - target_kwh
        if not _HONEST_MISS[0] * target_kwh <= miss_kwh <= _HONEST_MISS[1] * target_kwh:
            return self
        return replace(self, energy_misses_kwh=(*self.energy_misses_kwh, miss_kwh))
