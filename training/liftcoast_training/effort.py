"""The size of a surrogate's training: full, or quick for a trial."""

from typing import NamedTuple

from liftcoast.bundle.manifest import QUICK_FIT_STEPS


class Effort(NamedTuple):
    """How many laps are simulated, and how long the networks are fitted."""

    targets: int
    """The energy targets that are simulated in each power mode."""
    fit_steps: int


FULL, QUICK = Effort(66, 150), Effort(5, QUICK_FIT_STEPS)
