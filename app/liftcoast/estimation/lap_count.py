"""How many laps our car will run: the likeliest number, and the most that the call must cover."""

import math
from typing import Any, NamedTuple

import msgspec
import numpy as np

from liftcoast.arrays import Floats
from liftcoast.estimation.basis import Basis
from liftcoast.estimation.neutralisation import Outlook
from liftcoast.estimation.race_clock import SLOW_LAP, RaceClock
from liftcoast.estimation.situation import Situation
from liftcoast.event.rules import MAX_LAPS, Rules
from liftcoast.facts.settings import LapChoice
from liftcoast.simulation.length import crossings_ahead_s, first_lap_after, race_laps, time_limit_s

_PACE_DOUBT = 0.007
"""How much quicker than lately the leader may turn out to be, as a share of a lap."""
_CLOCK_DOUBT_S = 1.0
_GAP_DOUBT = 0.015
"""How far the leader may draw ahead while only our own clock is known, as a share of that time."""
_DEFICIT_DOUBT = 0.25
"""The share of our loss to the leader that may not go on."""


class LapCount(NamedTuple):
    """A number of laps in all, and how sure it is."""

    likeliest: int
    covered: int
    """The most that the call must allow for."""
    doubt: str | None = None
    """Why the count may change, other than by a new neutralisation."""
    margin_s: float | None = None
    """Between time running out and the leader's nearest crossing."""
    margin_to: int | None = None
    """The number that the margin would tip the count to."""
    basis: Basis = "inferred"
    chosen: int | None = None
    """What the engineer chose to drive to in place of the covered number."""

    @property
    def planned(self) -> int:
        return self.chosen or self.covered


def count_laps(
    situation: Situation, outlook: Outlook, last_lap: int | None = None, slower_s: float = 0.0
) -> LapCount:
    """`last_lap` is ours, once the leader has been seen to take the chequered flag.

    `slower_s` supposes that the leader's laps to come are that much slower than lately.
    """
    if last_lap is not None:
        return LapCount(
            max(last_lap, situation.lap), max(last_lap, situation.lap), basis="measured"
        )
    count, choice = _our_laps(situation, outlook, slower_s), situation.settings.lap_choice
    decided_on = choice and (choice.likeliest, choice.covered, choice.neutralisations)
    if choice and decided_on == (*count[:2], len(outlook.expected.ended)):
        # The likeliest lap may have been run with no flag shown, and the next one needs a call.
        return count._replace(chosen=choice.laps if choice.laps > situation.lap else None)
    return count


def choosing(count: LapCount, outlook: Outlook, laps: int) -> dict[str, Any]:
    """The change of settings that drives to `laps` for as long as this count stands."""
    if laps == count.covered:
        return {"lap_choice": None}
    choice = LapChoice(laps, count.likeliest, count.covered, len(outlook.expected.ended))
    return {"lap_choice": msgspec.to_builtins(choice)}


def without_lapsed_choice(before: Situation, now: Situation) -> Situation:
    """A choice of laps is gone for good once the count has changed, even if that changes back."""
    if not now.settings.lap_choice or "lap_choice" in now.report.changes:
        return now
    was, count = (_our_laps(each, each.outlook())[:2] for each in (before, now))
    if was == count:
        return now
    return now._replace(settings=msgspec.structs.replace(now.settings, lap_choice=None))


def _our_laps(situation: Situation, outlook: Outlook, slower_s: float = 0.0) -> LapCount:
    leader = _leaders_laps(situation, outlook, slower_s)
    done, clock = situation.report.lap, situation.clock
    lost, surely_lost = _laps_lost(situation, leader.likeliest)
    count = leader._replace(likeliest=leader.likeliest - lost)
    if lost:
        may_unlap = situation.settings.may_unlap and count.likeliest - done > (
            outlook.flag == "green"
        )
        restarting = done and (clock.is_stoppage(done) or clock.is_stoppage(done - 1))
        # Lapped cars may be sent round to the back of the field before a red flag's restart.
        surely_lost = 0 if may_unlap and restarting else min(surely_lost, lost - may_unlap)
        lapped = clock.gap_s >= clock.pace_s or clock.laps_down
        doubt = "lapped, and may unlap" if lapped else "may be lapped before the flag"
        count = count._replace(
            covered=leader.covered - surely_lost,
            doubt=leader.doubt or (doubt if surely_lost < lost else None),
            margin_to=leader.margin_to and leader.margin_to - lost,
            basis="inferred",
        )
    likeliest = min(max(count.likeliest, done), MAX_LAPS)
    return count._replace(likeliest=likeliest, covered=min(max(count.covered, likeliest), MAX_LAPS))


def _leaders_laps(situation: Situation, outlook: Outlook, slower_s: float) -> LapCount:
    rules, expected = situation.rules, outlook.expected
    official = expected.laps
    settled = official is not None and official.covers == len(expected.ended)
    added, most_added = expected.added_laps(rules.neutralisation, _unflagged_s(situation))
    laps = int(official.value) if official else rules.laps
    by_laps = LapCount(laps + added, laps + most_added)
    if most_added:
        unflagged = len(expected.ended) == (official.covers if official else 0)
        why = "slow laps with no flag entered" if unflagged else "added laps are unofficial"
        by_laps = by_laps._replace(doubt=why)
    elif settled or not expected.ended:
        by_laps = by_laps._replace(basis="measured")
    if time_limit_s(rules) is None or (rules.clock and settled):
        return by_laps
    by_time = _on_the_clock(situation, outlook, by_laps, slower_s)
    return by_time if rules.clock or by_time.likeliest < by_laps.likeliest else by_laps


def _unflagged_s(situation: Situation) -> float:
    """The time of the leader's slow laps with no flag on or beside them, since the last official count."""
    clock, total_s = situation.clock, 0.0
    if situation.rules.neutralisation.remedy != "laps" or situation.settings.wet:
        return 0.0
    slow = situation.slow_laps
    for lap in slow:
        lap_s = clock.lap_times_s[lap]
        flagged = not all(near.green for near in clock.laps[max(lap - 1, 1) : lap + 2])
        alone = lap - 1 not in slow and lap + 1 not in slow
        if not flagged and not (alone and lap_s < clock.pace_s + 1.3 * _stop_s(situation.rules)):
            total_s += situation.rules.neutralisation.lap_s if clock.is_stoppage(lap) else lap_s
    return total_s


def _on_the_clock(
    situation: Situation, outlook: Outlook, by_laps: LapCount, slower_s: float
) -> LapCount:
    rules, clock, done = situation.rules, situation.clock, situation.report.lap
    stop_s, sure_stop_s = _leaders_stop_s(rules, clock)
    time_up_s, latest_up_s = _time_up_s(rules, clock, outlook)
    pace_s = clock.pace_s + slower_s
    times_s = _leaders_crossings_s(rules, clock, pace_s, outlook.to_come_s, stop_s)
    lap = min(int(first_lap_after(times_s, time_up_s)), len(times_s) - 1)
    short_s, over_s = time_up_s - times_s[lap - 1], times_s[lap] - time_up_s

    # The longer race: a restart at once, a quicker leader, and any gap that we cannot see.
    known = next(n for n in range(min(lap, done), -1, -1) if clock.laps[n].measured)
    unseen_s = _GAP_DOUBT * (times_s[min(lap, done)] - times_s[known])
    doubt_s = unseen_s + _CLOCK_DOUBT_S * (lap > known)
    quickest_s = _leaders_crossings_s(rules, clock, pace_s * (1 - _PACE_DOUBT), 0, sure_stop_s)
    likeliest = int(race_laps(rules, times_s, time_up_s, by_laps.likeliest))
    covered = int(race_laps(rules, quickest_s, latest_up_s + doubt_s, by_laps.covered))

    doubt = None
    may_be_shorter = lap - 1 > done and short_s < doubt_s + _PACE_DOUBT * clock.pace_s * (
        lap - 1 - done
    )
    if clock.stopped_s()[1] and (covered > likeliest or lap > done):
        doubt = "the clock stopped under the red flag, so enter the time remaining"
    elif unseen_s or not done:
        doubt = "estimated without the leader's clock"
    elif covered > likeliest or may_be_shorter:
        doubt = "too close to call" if outlook.flag == "green" else "depends on the restart"
    tips_to = likeliest - 1 if short_s < over_s else likeliest + 1
    basis: Basis = "inferred" if known else "assumed"
    return LapCount(likeliest, covered, doubt, float(min(short_s, abs(over_s))), tips_to, basis)


def _time_up_s(rules: Rules, clock: RaceClock, outlook: Outlook) -> tuple[float, float]:
    """The likeliest and the latest race time at which race control's clock runs out."""
    added_s, most_added_s = (
        outlook.expected.added_s(rules.neutralisation, longest) for longest in (False, True)
    )
    limit_s, error_s = time_limit_s(rules) or math.inf, 0.0
    if reading := clock.reading:
        # Added time may not have been on the clock yet when it was read.
        unannounced = reading.added_s and reading.time_up_s < limit_s + reading.added_s - 20
        limit_s, error_s = (
            limit_s if unannounced else reading.time_up_s - reading.added_s,
            reading.error_s,
        )
    stopped_s, most_stopped_s = clock.stopped_s()
    return limit_s + added_s + stopped_s, limit_s + most_added_s + most_stopped_s + error_s


def _leaders_crossings_s(
    rules: Rules, clock: RaceClock, lap_s: float, neutral_s: float, stop_s: float
) -> Floats:
    start_s = 0.0 if clock.laps[1:] else rules.start.extra_s
    ahead_s = crossings_ahead_s(rules, clock.now_s + start_s + stop_s, lap_s, neutral_s)
    return np.concatenate([[lap.at_s for lap in clock.laps], ahead_s])


def _stop_s(rules: Rules) -> float:
    """What the quickest Pit Boost stop loses."""
    boost = rules.pit_boost
    return min(map(boost.loss_s, boost.options)) if boost else 0.0


def _leaders_stop_s(rules: Rules, clock: RaceClock) -> tuple[float, float]:
    """The time of the stop that the leader is likely to owe, and that it surely owes.

    The stop shows as one long lap, unless it was made on a lap that was slow or not timed.
    """
    stop_s, times_s = _stop_s(rules), clock.lap_times_s
    if not rules.pit_boost or len(times_s) > (1.1 - rules.pit_boost.window[0]) * rules.laps + 1:
        return 0.0, 0.0
    window = range(max(int((0.9 - rules.pit_boost.window[1]) * rules.laps), 2), len(times_s))
    if any(
        times_s[lap] > min(clock.pace_s + stop_s / 2, SLOW_LAP * clock.pace_s) for lap in window
    ):
        return 0.0, 0.0
    return stop_s, stop_s * all(clock.laps[lap].measured for lap in window)


def _laps_lost(situation: Situation, leaders_laps: int) -> tuple[int, int]:
    """How many laps fewer than the leader we are likely to run, and surely will."""
    rules, clock = situation.rules, situation.clock
    if clock.laps_down is not None:
        return clock.laps_down, clock.laps_down
    to_go = leaders_laps - situation.report.lap
    stops_s = _stop_s(rules) * (not situation.stop.done) - _leaders_stop_s(rules, clock)[0]
    to_flag_s = to_go * clock.pace_s - clock.gap_s - stops_s

    def lost(deficit_s: float) -> int:
        """We finish at our first crossing after the leader has."""
        return max(to_go - math.ceil(to_flag_s / (clock.pace_s + deficit_s) - 1e-9), 0)

    return lost(clock.deficit_s), lost((1 - _DEFICIT_DOUBT) * clock.deficit_s)
