"""How coarse a driver's readings are, judged from the readings themselves."""

RECENT_READINGS = 8


def reading_step(readings: tuple[float, ...], steps: tuple[float, ...]) -> float:
    """The coarsest of `steps` that all these readings fall on, or 0."""
    for step in steps if readings else ():
        if all(abs(reading / step - round(reading / step)) < 1e-6 for reading in readings):
            return step
    return 0.0
