"""Readings that come in steps: how coarse they are, and what one of them says."""

import math
from functools import lru_cache

RECENT_READINGS = 8


@lru_cache(maxsize=1024)
def reading_step(readings: tuple[float, ...], steps: tuple[float, ...]) -> float:
    """The coarsest of `steps` that all these readings fall on, or 0."""
    for step in steps if readings else ():
        if all(abs(reading / step - round(reading / step)) < 1e-6 for reading in readings):
            return step
    return 0.0


def within_step(mean: float, sigma: float, middle: float, half_width: float) -> tuple[float, float]:
    """The mean and the variance of a normal distribution that is cut down to one step of a dash."""
    low, high = ((middle + side * half_width - mean) / sigma for side in (-1, 1))
    at_low, at_high = (math.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) for z in (low, high))
    mass = (math.erf(high / math.sqrt(2)) - math.erf(low / math.sqrt(2))) / 2
    shift = (at_low - at_high) / mass
    spread = 1 + (low * at_low - high * at_high) / mass - shift**2
    return mean + sigma * shift, sigma**2 * max(spread, 0.0)
