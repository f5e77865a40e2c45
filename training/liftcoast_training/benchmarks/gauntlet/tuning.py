"""The rival's margins: the least with which it finishes as often as the product has to."""

from msgspec.structs import replace

from liftcoast_training.benchmarks.gauntlet.rival import Margins
from liftcoast_training.benchmarks.gauntlet.runner import FIRST_SEEDS, Runner
from liftcoast_training.benchmarks.gauntlet.scores import Score
from liftcoast_training.benchmarks.gauntlet.stewards import OUT_OF_ENERGY, OVERHEATED

FINISHING_SHARE = 0.995
MOST_TUNING_RACES = 600
_RESERVES_KWH = 0.02, 0.035, 0.05, 0.07, 0.1, 0.15, 0.25, 0.4
_MARGINS_C = 0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5


def tuned_margins(runner: Runner) -> Margins:
    """Widen whichever margin fails more often. If none is enough, keep the best that was seen."""
    first = FIRST_SEEDS["tuning"]
    seeds = range(first, first + min(runner.count or MOST_TUNING_RACES, MOST_TUNING_RACES))
    yardstick = runner.outcomes(runner.job("yardstick"), seeds)
    ladders = {OUT_OF_ENERGY: list(_RESERVES_KWH), OVERHEATED: list(_MARGINS_C)}
    tried: list[tuple[Margins, Score]] = []
    while True:
        margins = Margins(ladders[OUT_OF_ENERGY][0], ladders[OVERHEATED][0])
        job = replace(runner.job("rival"), margins=margins, races="tuning")
        score = Score(runner.outcomes(job, seeds), yardstick)
        tried.append((margins, score))
        failures = {
            cause: sum(cause in outcome.failures for outcome in score.failed)
            for cause, ladder in ladders.items()
            if len(ladder) > 1
        }
        if score.finishing_share >= FINISHING_SHARE or not any(failures.values()):
            return max(tried, key=lambda pair: pair[1].finishing_share)[0]
        ladders[max(failures, key=failures.__getitem__)].pop(0)
