"""Why a lap that was typed, or read from a file, cannot have been driven as it stands."""

from liftcoast.estimation.lap_count import count_laps
from liftcoast.estimation.situation import Situation
from liftcoast.facts.settings import is_rule
from liftcoast.facts.timing import Ruling
from liftcoast.pitwall.race import Race


def lap_of_the_flag(race: Race, before: Situation, now: Situation) -> int | None:
    """The race's last lap, if it is certain that `now` came after it and nothing shows otherwise."""
    report = now.report
    timed = report.crossed_at_s is not None or (now.rules.clock and report.leader_clock)
    recounted = (
        report.official_laps or report.laps_down is not None or any(map(is_rule, report.changes))
    )
    if timed or recounted or report.confirmed:
        return None
    rulings = race.facts.of(Ruling)
    outlook = before.outlook(rulings)
    count = count_laps(before, outlook)
    return count.covered if now.lap > count.covered and not count.doubt else None
