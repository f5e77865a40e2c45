"""How many laps the race will run, on the leader's clock or by race control's additions."""

import math
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from liftcoast.errors import InputError
from liftcoast.event.rules import MAX_LAPS, Rules
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.neutralisation import Outlook
from liftcoast.pitwall.settings import Settings

_PACE_DOUBT = 0.007
"""How much quicker than lately the leader may turn out to be, as a share of a lap."""
_CLOCK_DOUBT_S = 1.0
_GAP_DOUBT = 0.015
"""How far the leader may draw ahead while only our own clock is known, as a share of that time."""
_GREEN_WITHIN = 1.08


class LapCount(NamedTuple):
    likeliest: int
    covered: int
    """Our car's laps in all: the likeliest number, and the most that the call must allow for."""
    margin_s: float | None
    margin_to: int | None
    """The number that the margin would tip the count to."""
    doubt: str | None
    """Why the count may change, other than by a new neutralisation."""


class _Crossing(NamedTuple):
    clock_s: float
    measured: bool
    green: bool


@dataclass(frozen=True)
class Clocks:
    """The leader's crossings of the line, on race time, and our gap to them."""

    crossings: tuple[_Crossing, ...] = (_Crossing(0.0, True, False),)
    gap_s: float = 0.0
    stopped_s: float = 0.0
    """Red-flag time found in the leader's clock, which the rules do not count."""
    laps_down: int | None = None

    @property
    def now_s(self) -> float:
        return self.crossings[-1].clock_s

    @property
    def measured(self) -> bool:
        return self.crossings[-1].measured

    @property
    def _unmeasured_s(self) -> float:
        return self.now_s - max(
            crossing.clock_s for crossing in self.crossings if crossing.measured
        )

    def after(self, rules: Rules, entry: Entry, expected_lap_s: float) -> "Clocks":
        lap_s, stopped_s = entry.lap_time or expected_lap_s, self.stopped_s
        slow_lap_s = rules.neutralisation.lap_s
        # A lap of many minutes was a stoppage, whether or not anyone entered the red flag.
        longest_s = max(
            lap_s, (entry.leader_clock or 0) - stopped_s - self.now_s - self._unmeasured_s
        )
        red = entry.flag == "red" or longest_s > 4 * slow_lap_s
        stops = red and rules.clock is not None and rules.clock.stops_under_red
        if stops and lap_s > 2 * slow_lap_s:
            lap_s = (
                max(lap_s - entry.neutral_time, rules.typical_lap_s)
                if entry.neutral_time
                else slow_lap_s
            )
        clock_s, gap_s = self.now_s + lap_s, self.gap_s
        crossings = self.crossings
        if entry.leader_clock is not None:
            reported_s = entry.leader_clock - stopped_s
            if reported_s <= (last_s := max(c.clock_s for c in crossings if c.measured)):
                raise InputError(
                    f"leader_clock is {entry.leader_clock:g}; allowed is a race time after "
                    f"the last one given, {last_s + stopped_s:g} s"
                )
            if stops and reported_s - self.now_s > max(2 * slow_lap_s, lap_s + slow_lap_s):
                stopped_s += reported_s - clock_s  # timing screens keep counting under a red flag
            else:
                crossings = _spread(crossings, reported_s - clock_s)
                own_known = entry.lap_time is not None and self.measured
                gap_s += (clock_s - reported_s) * own_known
                clock_s = reported_s
        crossing = _Crossing(clock_s, entry.leader_clock is not None, entry.all_green)
        laps_down = self.laps_down if entry.laps_down is None else entry.laps_down
        return Clocks((*crossings, crossing), 0.0 if red else gap_s, stopped_s, laps_down)

    def pace_s(self, rules: Rules) -> float:
        """The leader's recent green lap. Slow laps are left out even if no flag was entered."""
        pairs = list(zip(self.crossings, self.crossings[1:], strict=False))
        laps_s = [
            end.clock_s - start.clock_s for start, end in pairs[1:] if start.green and end.green
        ]
        laps_s = [lap_s for lap_s in laps_s if 0.8 < lap_s / rules.typical_lap_s < 1.4][-12:]
        if not laps_s:
            first_s = self.crossings[1].clock_s if pairs else math.inf
            return max(min(first_s, rules.typical_lap_s), 0.8 * rules.typical_lap_s)
        return median([lap_s for lap_s in laps_s if lap_s < _GREEN_WITHIN * min(laps_s)][-5:])


def _spread(crossings: tuple[_Crossing, ...], surprise_s: float) -> tuple[_Crossing, ...]:
    """Share what a new reading of the clock reveals among the laps that had none."""
    known = max(lap for lap, crossing in enumerate(crossings) if crossing.measured)
    each_s = surprise_s / (len(crossings) - known)
    return tuple(
        c._replace(clock_s=c.clock_s + each_s * max(lap - known, 0))
        for lap, c in enumerate(crossings)
    )


def count_laps(rules: Rules, settings: Settings, clocks: Clocks, outlook: Outlook) -> LapCount:
    done, rule, expected = len(clocks.crossings) - 1, rules.neutralisation, outlook.expected
    official = expected.laps
    margin_s = margin_to = doubt = None
    if rules.clock and not (official and official.covers == len(expected.ended)):
        likeliest, covered, margin_s, margin_to, doubt = _timed(rules, clocks, outlook)
    else:
        added, most_added = expected.added_laps(rule)
        scheduled = int(official.value) if official else rules.laps
        likeliest, covered = scheduled + added, scheduled + most_added
        doubt = "added laps are unofficial" if most_added else None

    laps_down = clocks.laps_down
    if laps_down is None:
        laps_down = max(int(clocks.gap_s // clocks.pace_s(rules)), 0)
    if laps_down:
        likeliest, margin_to = likeliest - laps_down, margin_to and margin_to - laps_down
        can_unlap = settings.may_unlap and likeliest - done > (outlook.flag == "green")
        covered -= laps_down - can_unlap
        doubt = doubt or ("lapped, and may unlap" if can_unlap else None)
    likeliest, covered = (
        min(max(laps, done), MAX_LAPS) for laps in (likeliest, max(covered, likeliest))
    )
    return LapCount(likeliest, covered, margin_s, margin_to, doubt)


def _timed(rules: Rules, clocks: Clocks, outlook: Outlook) -> LapCount:
    assert rules.clock
    rule, extra_laps, pace_s = rules.neutralisation, rules.clock.extra_laps, clocks.pace_s(rules)
    time_up_s = rules.clock.duration_s + outlook.expected.added_s(rule)
    done = len(clocks.crossings) - 1
    past_s = [crossing.clock_s for crossing in clocks.crossings]

    def crossings_s(green_lap_s: float, neutral_s: float) -> list[float]:
        start_s = rules.start.extra_s if done == 0 else 0.0
        slow_laps = neutral_s / rule.lap_s
        return past_s + [
            clocks.now_s
            + start_s
            + min(laps, slow_laps) * rule.lap_s
            + max(laps - slow_laps, 0) * green_lap_s
            for laps in range(1, MAX_LAPS + 1)
        ]

    def last_lap(times_s: list[float], limit_s: float) -> int:
        return next(
            (lap for lap, clock_s in enumerate(times_s) if clock_s >= limit_s), len(times_s) - 1
        )

    times_s = crossings_s(pace_s, outlook.to_come_s)
    lap = last_lap(times_s, time_up_s)
    short_s, over_s = time_up_s - times_s[lap - 1], times_s[lap] - time_up_s

    # The longer race: a restart at once, a quicker leader, and any gap that we cannot see.
    known = max(number for number, c in enumerate(clocks.crossings[: lap + 1]) if c.measured)
    unseen_s = _GAP_DOUBT * (past_s[min(lap, done)] - past_s[known])
    doubt_s = unseen_s + _CLOCK_DOUBT_S * (lap > known)
    longest = last_lap(crossings_s(pace_s * (1 - _PACE_DOUBT), 0.0), time_up_s + doubt_s)
    doubt = None
    if unseen_s or not done:
        doubt = "estimated without the leader's clock"
    elif longest > lap or (
        lap > done
        and short_s < doubt_s + _PACE_DOUBT * pace_s * (lap - 1 - done)
        and lap - 1 > done
    ):
        doubt = "too close to call" if outlook.flag == "green" else "depends on the restart"
    tips_to = lap - 1 if short_s < over_s else lap + 1
    return LapCount(
        lap + extra_laps,
        longest + extra_laps,
        min(short_s, abs(over_s)),
        tips_to + extra_laps,
        doubt,
    )
