"""The energy left and the driver's bias, estimated together from targets and readings.

It is a Kalman filter, except that a reading only says which step of the dash the energy lies in.
"""

import math
from typing import NamedTuple

from liftcoast.estimation.basis import Basis
from liftcoast.estimation.coarse_readings import RECENT_READINGS, reading_step, within_step
from liftcoast.event.rules import Rules

_DRIVER_SIGMA = 0.013
_FINE_STEP_KWH = 0.02
_BIAS_DRIFT_KWH = 0.001
_HONEST_MISS = (-0.04, 0.12)
"""A miss outside these shares of the target is a choice, such as saving, and not a bias."""
_SAFE_SIGMAS = 2.8


def driver_sigma_kwh(rules: Rules) -> float:
    """How far a driver misses a green lap's target by chance. It is an estimate."""
    return _DRIVER_SIGMA * rules.energy_kwh / rules.laps


class Bias(NamedTuple):
    """What the driver uses over the target on a green lap."""

    kwh: float = 0.0
    variance: float = 0.015**2


class EnergyGauge(NamedTuple):
    """The energy left before any deduction."""

    estimate_kwh: float
    reading_kwh: float | None
    """The last lap's, if there was one."""
    variance: float = 0.0
    with_bias: float = 0.0
    """The covariance of the estimate and the driver's bias."""
    step_kwh: float = 0.0
    typed: tuple[float, ...] = ()
    """The recent readings in the unit in which they were given."""

    @property
    def sigma_kwh(self) -> float:
        return math.sqrt(self.variance)

    @property
    def basis(self) -> Basis:
        if self.reading_kwh is None:
            return "assumed"
        return "measured" if self.step_kwh <= _FINE_STEP_KWH else "inferred"

    @property
    def left_kwh(self) -> float:
        """Never more than the driver reported."""
        if self.reading_kwh is None:
            return self.estimate_kwh
        return min(self.estimate_kwh, self.reading_kwh)

    @property
    def error_kwh(self) -> float:
        """How far the truth may lie from the estimate."""
        error_kwh = _SAFE_SIGMAS * self.sigma_kwh
        return error_kwh if self.reading_kwh is None else min(error_kwh, self.step_kwh)

    def widened_kwh(self, reserve_kwh: float) -> float:
        """What to keep of `left_kwh`, so that it covers the estimate's error as well as the driver's.

        The two errors are independent, so they add as squares.
        """
        if self.basis == "measured":
            return reserve_kwh
        least_kwh = self.estimate_kwh - math.hypot(reserve_kwh, _SAFE_SIGMAS * self.sigma_kwh)
        if self.reading_kwh is not None:
            least_kwh = max(least_kwh, self.reading_kwh - self.step_kwh / 2 - reserve_kwh)
        return max(self.left_kwh - least_kwh, reserve_kwh)

    def moved(self, kwh: float) -> "EnergyGauge":
        """With energy that no lap explains: a charge, or a change of the allowance."""
        return self._replace(estimate_kwh=self.estimate_kwh + kwh) if kwh else self

    def driven(self, used_kwh: float, sigma_kwh: float, bias: Bias, green: float) -> "EnergyGauge":
        """After a lap that was expected to use this much, and of which the share `green` was green."""
        variance = self.variance + green * (green * bias.variance - 2 * self.with_bias)
        return EnergyGauge(
            self.estimate_kwh - used_kwh,
            None,
            variance + sigma_kwh**2,
            self.with_bias - green * bias.variance,
            self.step_kwh,
            self.typed,
        )

    def with_typed(self, figure: float, kwh_a_percent: float | None) -> "EnergyGauge":
        """Having seen one more reading, from which the dash's step is judged."""
        typed = (*self.typed[1 - RECENT_READINGS :], figure)
        steps = (1.0, 0.5, 0.1) if kwh_a_percent else (1.0, 0.1) if len(typed) > 3 else (0.1,)
        step_kwh = reading_step(typed, steps) * (kwh_a_percent or 1)
        return self._replace(typed=typed, step_kwh=step_kwh)

    def read(
        self, reading_kwh: float, bias: Bias, target_kwh: float | None
    ) -> tuple["EnergyGauge", Bias]:
        """After a reading. Without the lap's `target_kwh`, it teaches nothing about the driver."""
        half_kwh, surprise_kwh = self.step_kwh / 2, reading_kwh - self.estimate_kwh
        fine = self.step_kwh <= _FINE_STEP_KWH
        if fine or abs(surprise_kwh) > half_kwh + 2.5 * self.sigma_kwh:
            estimate_kwh, variance = reading_kwh, half_kwh**2 / 3
            honest = target_kwh is not None and (
                _HONEST_MISS[0] * target_kwh - half_kwh
                <= bias.kwh - surprise_kwh
                <= _HONEST_MISS[1] * target_kwh + half_kwh
            )
            teaches = honest and self.step_kwh < 3 * self.sigma_kwh + _FINE_STEP_KWH
        else:
            estimate_kwh, variance = within_step(
                self.estimate_kwh, self.sigma_kwh, reading_kwh, half_kwh
            )
            teaches = target_kwh is not None
        if not teaches:
            return EnergyGauge(
                estimate_kwh, reading_kwh, variance, 0.0, self.step_kwh, self.typed
            ), bias
        gain = self.with_bias / self.variance
        learned = Bias(
            bias.kwh + gain * (estimate_kwh - self.estimate_kwh),
            bias.variance - gain**2 * (self.variance - variance) + _BIAS_DRIFT_KWH**2,
        )
        gauge = EnergyGauge(
            estimate_kwh, reading_kwh, variance, gain * variance, self.step_kwh, self.typed
        )
        return gauge, learned
