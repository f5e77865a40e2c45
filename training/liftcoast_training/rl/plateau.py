"""Training for as long as it helps: cut the learning rates at a stall, and stop when cuts gain nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.task import Evaluation, Patience

_CUT = 1 / 3

NOTHING_TO_GAIN = "it had nothing left to gain"
STOPPED_IMPROVING = "it had stopped improving"
BUDGET_SPENT = "its budget was spent"


class Pace(NamedTuple):
    """How training should go on from its last evaluation."""

    rate_share: float = 1.0
    """The most that the learning rates may be, as a share of their first values."""
    stop_reason: str | None = None


def pace_after(evaluations: Sequence[Evaluation], recipe: Recipe, patience: Patience) -> Pace:
    """It follows from the evaluations alone, so a resumed run goes on as it would have."""
    share, to_beat, waits_left, cuts_left = 1.0, float("inf"), 0, 0
    for evaluation in evaluations:
        if evaluation.nothing_to_gain:
            return Pace(share, NOTHING_TO_GAIN)
        waits_left -= 1
        if evaluation.score(recipe) < to_beat:
            # Smaller gains add up until they pass this, so slow and steady progress counts.
            to_beat = evaluation.score(recipe) - evaluation.least_gain(recipe)
            waits_left, cuts_left = patience.after_gain, patience.cuts
        elif not waits_left:
            if not cuts_left or share * _CUT < recipe.final_learning_rate_share:
                return Pace(share, STOPPED_IMPROVING)
            share, waits_left, cuts_left = share * _CUT, patience.after_cut, cuts_left - 1
    return Pace(share)
