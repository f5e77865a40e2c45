"""How far a reading can be trusted, and what stands in for one that was missed."""

import math
from dataclasses import dataclass

DRIVER_SIGMA_KWH = 0.02
_UNSEEN_LAP_SIGMA_KWH = 0.03
_FINE_STEP_KWH = 0.02
_RECENT_READINGS = 8


def reading_step(readings: tuple[float, ...], steps: tuple[float, ...]) -> float:
    """The coarsest of `steps` that all the recent readings fall on, or 0."""
    recent = readings[-_RECENT_READINGS:]
    on_step = (
        step for step in steps if all(abs(r / step - round(r / step)) < 1e-6 for r in recent)
    )
    return next(on_step, 0.0) if recent else 0.0


@dataclass(frozen=True)
class EnergyGauge:
    """The energy left before any deduction: a Kalman filter between target and reading."""

    estimate_kwh: float
    sigma_kwh: float = 0.0
    reading_kwh: float | None = None
    step_kwh: float = 0.0

    def missed(self, expected_use_kwh: float, green: bool) -> "EnergyGauge":
        sigma_kwh = math.hypot(
            self.sigma_kwh, _UNSEEN_LAP_SIGMA_KWH if green else expected_use_kwh / 3
        )
        return EnergyGauge(self.estimate_kwh - expected_use_kwh, sigma_kwh, None, self.step_kwh)

    def read(
        self, expected_use_kwh: float, green: bool, reading_kwh: float, step_kwh: float
    ) -> "EnergyGauge":
        rounding_kwh = step_kwh / 12**0.5
        surprise_kwh = reading_kwh - (self.estimate_kwh - expected_use_kwh)
        prior_kwh = math.hypot(self.sigma_kwh, DRIVER_SIGMA_KWH)
        if (
            step_kwh <= _FINE_STEP_KWH
            or not green
            or abs(surprise_kwh) > step_kwh / 2 + 2 * prior_kwh
        ):
            return EnergyGauge(reading_kwh, rounding_kwh, reading_kwh, step_kwh)
        trust = prior_kwh**2 / (prior_kwh**2 + rounding_kwh**2)
        above_kwh = min(max((trust - 1) * surprise_kwh, -step_kwh / 2), step_kwh / 2)
        return EnergyGauge(
            reading_kwh + above_kwh, rounding_kwh * trust**0.5, reading_kwh, step_kwh
        )

    @property
    def left_kwh(self) -> float:
        """Never more than the driver reported."""
        return (
            self.estimate_kwh
            if self.reading_kwh is None
            else min(self.estimate_kwh, self.reading_kwh)
        )

    @property
    def extra_reserve_kwh(self) -> float:
        least_kwh = self.estimate_kwh - 3 * self.sigma_kwh
        if self.reading_kwh is not None:
            if self.step_kwh <= _FINE_STEP_KWH:
                return 0.0
            least_kwh = max(least_kwh, self.reading_kwh - self.step_kwh / 2)
        return max(self.left_kwh - least_kwh, 0.0)
