"""A caller's races beside the yardstick's, as figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from liftcoast_training.benchmarks.gauntlet.calls import RaceOutcome
from liftcoast_training.benchmarks.gauntlet.stewards import STOP_OUTSIDE_WINDOW

_MOST_SEEDS_NAMED = 25
_WORST_NAMED = 5


class Score:
    def __init__(self, outcomes: Sequence[RaceOutcome], yardstick: Sequence[RaceOutcome]) -> None:
        self._outcomes = outcomes
        pairs = list(zip(outcomes, yardstick, strict=True))
        self.finishable = [ours for ours, best in pairs if ours.legal or best.legal]
        self.failed = [ours for ours in self.finishable if not ours.legal]
        both = [(ours, best) for ours, best in pairs if ours.legal and best.legal]
        self._compared = [(ours, best) for ours, best in both if ours.laps == best.laps]
        self._unequal = len(both) - len(self._compared)
        times_s = [
            (ours.racing_time_s, ours.covering_time_s or best.racing_time_s, best.racing_time_s)
            for ours, best in self._compared
        ]
        ours_s, covering_s, best_s = np.reshape(times_s, (-1, 3)).T
        self.loss_s = ours_s - covering_s
        """To a yardstick that covers the same laps."""
        self.cover_s = covering_s - best_s

    @property
    def finishing_share(self) -> float:
        return 1 - len(self.failed) / max(len(self.finishable), 1)

    def lines(self) -> Iterator[str]:
        yield (
            f"{len(self.finishable) - len(self.failed)} of {len(self.finishable)} races that could "
            f"finish do so legally ({self.finishing_share:.1%})"
        )
        for cause, seeds in seeds_by_cause(self.failed).items():
            yield f"  {cause}: {named(seeds)}"
        outside = [each.seed for each in self._outcomes if STOP_OUTSIDE_WINDOW in each.failures]
        yield f"stops outside the window, in all races: {named(outside)}"
        if refused := [each.seed for each in self._outcomes if each.refusals]:
            yield f"races with a fact or a call refused: {named(refused)}"
        if len(self.loss_s) > 1:
            yield (
                f"loss to the yardstick {_mean(self.loss_s)} (median {np.median(self.loss_s):+.2f}), "
                f"and {_mean(self.cover_s)} more for covering laps that were not run; "
                f"{_mean(self.loss_s + self.cover_s)} in all"
            )
            worst = np.argsort(-self.loss_s)[:_WORST_NAMED]
            losses = (f"{self._compared[i][0].seed} ({self.loss_s[i]:+.1f} s)" for i in worst)
            yield (
                f"  over {len(self.loss_s)} races, with {self._unequal} of unequal length left out; "
                f"the worst are seeds {', '.join(losses)}"
            )


def seeds_by_cause(outcomes: Sequence[RaceOutcome]) -> dict[str, list[int]]:
    """A race counts under the first rule that it broke."""
    seeds = defaultdict(list)
    for outcome in outcomes:
        if outcome.failures:
            seeds[outcome.failures[0]].append(outcome.seed)
    return dict(sorted(seeds.items(), key=lambda item: -len(item[1])))


def named(seeds: Sequence[int]) -> str:
    listed = " ".join(map(str, seeds[:_MOST_SEEDS_NAMED])) + " …" * (len(seeds) > _MOST_SEEDS_NAMED)
    return f"{len(seeds)} (seeds {listed})" if seeds else "none"


def _mean(values_s: np.ndarray) -> str:
    return f"{values_s.mean():+.2f} ± {values_s.std(ddof=1) / len(values_s) ** 0.5:.2f} s"
