"""How much work goes into a bundle's surrogates."""

from typing import NamedTuple


class Effort(NamedTuple):
    targets: int
    """The energy targets that are simulated in each power mode."""
    fit_steps: int


FULL, QUICK = Effort(66, 150), Effort(5, 25)
