"""How far a reading can be trusted, and what stands in for one that was missed."""

import math
from dataclasses import dataclass, replace

DRIVER_SIGMA_KWH = 0.02
_UNSEEN_LAP_SIGMA_KWH = 0.03
_FINE_STEP_KWH = 0.02
_RECENT_READINGS = 8


def reading_step(readings: tuple[float, ...], steps: tuple[float, ...]) -> float:
    """The coarsest of `steps` that all the recent readings fall on, or 0."""
    recent = readings[-_RECENT_READINGS:]
    on_step = (s for s in steps if all(abs(r / s - round(r / s)) < 1e-6 for r in recent))
    return next(on_step, 0.0) if recent else 0.0


@dataclass(frozen=True)
class EnergyGauge:
    """The energy left before any deduction: a Kalman filter between target and reading."""

    estimate_kwh: float
    reading_kwh: float | None
    sigma_kwh: float = 0.0
    step_kwh: float = 0.0
    typed: tuple[float, ...] = ()
    """The readings as they were given, from which their coarseness is judged."""

    def with_typed(self, figure: float, kwh_a_percent: float | None) -> "EnergyGauge":
        typed = (*self.typed, figure)
        steps = (1.0, 0.5, 0.1) if kwh_a_percent else (1.0, 0.1) if len(typed) > 3 else (0.1,)
        step_kwh = reading_step(typed, steps) * (kwh_a_percent or 1)
        return replace(self, typed=typed, step_kwh=step_kwh)

    def after(self, expected_kwh: float, green: bool, reading_kwh: float | None) -> "EnergyGauge":
        """After a lap that was expected to use `expected_kwh`."""
        projected_kwh, rounding_kwh = self.estimate_kwh - expected_kwh, self.step_kwh / 12**0.5
        if reading_kwh is None:
            unseen_kwh = _UNSEEN_LAP_SIGMA_KWH if green else expected_kwh / 3
            sigma_kwh = math.hypot(self.sigma_kwh, unseen_kwh)
            return replace(self, estimate_kwh=projected_kwh, reading_kwh=None, sigma_kwh=sigma_kwh)
        prior_kwh, half_step_kwh = math.hypot(self.sigma_kwh, DRIVER_SIGMA_KWH), self.step_kwh / 2
        above_kwh, trust = projected_kwh - reading_kwh, 1.0
        if (
            green
            and self.step_kwh > _FINE_STEP_KWH
            and abs(above_kwh) < half_step_kwh + 2 * prior_kwh
        ):
            trust = prior_kwh**2 / (prior_kwh**2 + rounding_kwh**2)
        above_kwh = min(max((1 - trust) * above_kwh, -half_step_kwh), half_step_kwh)
        sigma_kwh = rounding_kwh * trust**0.5
        return EnergyGauge(
            reading_kwh + above_kwh, reading_kwh, sigma_kwh, self.step_kwh, self.typed
        )

    @property
    def left_kwh(self) -> float:
        """Never more than the driver reported."""
        return min(self.estimate_kwh, math.inf if self.reading_kwh is None else self.reading_kwh)

    @property
    def extra_reserve_kwh(self) -> float:
        least_kwh = self.estimate_kwh - 3 * self.sigma_kwh
        if self.reading_kwh is not None:
            if self.step_kwh <= _FINE_STEP_KWH:
                return 0.0
            least_kwh = max(least_kwh, self.reading_kwh - self.step_kwh / 2)
        return max(self.left_kwh - least_kwh, 0.0)


@dataclass(frozen=True)
class Thermometer:
    battery_c: float
    """The last lap's reading, or its projection if there was none."""
    unread_laps: int = 0
    readings_c: tuple[float, ...] = ()

    def after(self, projected_c: float, reading_c: float | None) -> "Thermometer":
        if reading_c is None:
            return Thermometer(projected_c, self.unread_laps + 1, self.readings_c)
        return Thermometer(reading_c, 0, (*self.readings_c, reading_c))

    @property
    def step_c(self) -> float:
        return reading_step(self.readings_c, (1.0, 0.5)) if len(self.readings_c) > 2 else 0.0
