"""The leader's crossings of the line, our gap to them, and the time that the clock was stopped.

Race time keeps counting under a red flag, as timing screens do. Race control's clock may not.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from liftcoast.estimation.lap_report import LapReport
from liftcoast.event.rules import Rules

SLOW_LAP = 1.2
"""A lap this many times the leader's pace was not a racing lap."""
_GREEN_WITHIN = 1.08
_STOPPAGE_LAPS, _FLAGGED_STOPPAGE_LAPS = 4, 2
"""A lap as long as this many neutralised laps held a stoppage."""
_TYPING_DELAY_S = 15.0


class LeaderLap(NamedTuple):
    """The leader's crossing at the end of one lap."""

    at_s: float
    measured: bool
    green: bool
    red: bool = False
    stopped_s: float | None = None
    """How long the red flag was out, if that was told."""
    deficit_s: float | None = None
    """How much longer our own car took over the same lap."""


class ClockReading(NamedTuple):
    """Race control's clock as it was read, turned into the race time at which it runs out."""

    lap: int
    time_up_s: float
    error_s: float
    """How much later that may be."""
    added_s: float
    """The time that had been added to the race by then."""
    held_s: float | None = None
    """What it showed, if it was read while stopped."""


@dataclass(frozen=True)
class RaceClock:
    """The race's timing up to our car's last lap."""

    rules: Rules
    laps: tuple[LeaderLap, ...] = (LeaderLap(0.0, True, False),)
    gap_s: float = 0.0
    laps_down: int | None = None
    """As the engineer gave it."""
    own_timed: bool = True
    """Whether all of our laps since the leader's last measured crossing have a time."""
    reading: ClockReading | None = None
    _last: list[tuple[object, "RaceClock"]] = field(
        default_factory=list, init=False, repr=False, compare=False
    )

    @property
    def now_s(self) -> float:
        return self.laps[-1].at_s

    @property
    def measured(self) -> bool:
        return self.laps[-1].measured

    @cached_property
    def last_measured(self) -> int:
        return next(n for n in reversed(range(len(self.laps))) if self.laps[n].measured)

    @cached_property
    def lap_times_s(self) -> list[float]:
        """By lap number, so the first is 0."""
        return [0.0, *(end.at_s - start.at_s for start, end in pairwise(self.laps))]

    def runs_backwards(self, report: LapReport) -> bool:
        last_s = self.laps[self.last_measured].at_s
        return report.leader_clock is not None and report.leader_clock <= last_s

    def after(self, rules: Rules, report: LapReport, expected_lap_s: float) -> "RaceClock":
        """The last answer is kept, since an edit of a reading leaves every later clock as it was."""
        unread = replace(report, energy_kwh=None, energy_pct=None, battery_c=None)
        if not self._last or self._last[0][0] != (rules, unread, expected_lap_s):
            self._last[:] = [
                ((rules, unread, expected_lap_s), self._after(rules, unread, expected_lap_s))
            ]
        return self._last[0][1]

    def _after(self, rules: Rules, report: LapReport, expected_lap_s: float) -> "RaceClock":
        lap_s = report.lap_time or expected_lap_s + (report.stopped_s or 0.0)
        at_s, red = self.now_s + lap_s, report.flag == "red"
        if report.crossed_at_s is not None:
            at_s = max(report.crossed_at_s - self.gap_s, self.now_s + 1)
        told_s = report.stopped_s or (
            report.neutral_time if red and report.stopped_s is None else None
        )
        laps = (*self.laps, LeaderLap(at_s, False, report.all_green, red, told_s))
        gap_s, own_timed = self.gap_s, self.own_timed and report.lap_time is not None
        if report.leader_clock is not None and not self.runs_backwards(report):
            surprise_s = report.leader_clock - at_s
            laps = _corrected(rules, laps, self.last_measured, surprise_s)
            if self.measured and report.lap_time is not None:
                laps = (*laps[:-1], laps[-1]._replace(deficit_s=-surprise_s))
            if report.crossed_at_s is not None or own_timed:
                gap_s = self._gap_s(rules, laps, lap_s, max(gap_s - surprise_s, 0.0))
            own_timed = True
        if report.behind:
            gap_s = report.behind[0] * self.pace_s + min(report.behind[1], 0.9 * self.pace_s)
        laps_down = self.laps_down if report.laps_down is None else report.laps_down
        return RaceClock(rules, laps, gap_s, laps_down, own_timed, self.reading)

    def _gap_s(
        self, rules: Rules, laps: tuple[LeaderLap, ...], lap_s: float, gap_s: float
    ) -> float:
        """A long lap of ours is our own trouble only if the leader raced on meanwhile."""
        leader_s = laps[-1].at_s - laps[-2].at_s
        long = max(lap_s, leader_s) > _STOPPAGE_LAPS * rules.neutralisation.lap_s
        if any(lap.red for lap in laps[self.last_measured + 1 :]) or (
            long and leader_s > SLOW_LAP * self.pace_s
        ):
            return self.gap_s // self.pace_s * self.pace_s  # the field restarts nose to tail
        return gap_s

    def with_reading(self, report: LapReport, added_s: float) -> "RaceClock":
        """With the time remaining, if it was read on this lap or while the race stood before it."""
        lap, own_s, reading = len(self.laps) - 1, self.now_s + self.gap_s, self.reading
        stopped = (report.flag_now or report.flag) == "red" and report.flag != "red"
        if report.time_remaining is not None:
            held_s = report.time_remaining if stopped else None
            reading = ClockReading(
                lap, own_s + report.time_remaining, _TYPING_DELAY_S, added_s, held_s
            )
        elif report.time_up_s is not None:
            reading = ClockReading(lap, report.time_up_s, 0.0, added_s)
        elif reading and reading.held_s is not None:  # it ran again for some part of this lap
            half_lap_s = self.rules.neutralisation.lap_s / 2
            reading = ClockReading(
                lap, own_s + reading.held_s - half_lap_s, half_lap_s, reading.added_s
            )
        if reading is self.reading:
            return self
        return RaceClock(self.rules, self.laps, self.gap_s, self.laps_down, self.own_timed, reading)

    @cached_property
    def green_laps(self) -> list[int]:
        """The last five racing laps. Slow laps are left out even if no flag was entered."""
        times_s, quickest_s = self.lap_times_s, 0.5 * self.rules.typical_lap_s
        laps = [
            lap
            for lap in range(2, len(self.laps))
            if self.laps[lap].green
            and self.laps[lap - 1].green
            and quickest_s < times_s[lap] < 2 * self.rules.typical_lap_s
        ][-12:]
        # One lap alone may be a slip of the keys; the second quickest is borne out by the first.
        quick_s = sorted(times_s[lap] for lap in laps)[: 1 + (len(laps) > 3)]
        return [lap for lap in laps if times_s[lap] < _GREEN_WITHIN * quick_s[-1]][-5:]

    @cached_property
    def pace_s(self) -> float:
        """The leader's recent racing lap."""
        if self.green_laps:
            return median(self.lap_times_s[lap] for lap in self.green_laps)
        usual_s = self.rules.typical_lap_s
        return max(min(self.lap_times_s[1], usual_s), 0.5 * usual_s) if self.laps[1:] else usual_s

    @property
    def deficit_s(self) -> float:
        """How much we lose to the leader on a racing lap, once three laps show it."""
        known_s = [s for lap in self.green_laps if (s := self.laps[lap].deficit_s) is not None]
        return max(median(known_s), 0.0) if len(known_s) >= 3 else 0.0

    def is_stoppage(self, lap: int) -> bool:
        flagged = any(near.red for near in self.laps[max(lap - 1, 0) : lap + 2])
        laps = _FLAGGED_STOPPAGE_LAPS if flagged else _STOPPAGE_LAPS
        return self.laps[lap].red or self.lap_times_s[lap] > laps * self.rules.neutralisation.lap_s

    @cached_property
    def _stoppages(self) -> list[int]:
        return list(filter(self.is_stoppage, range(1, len(self.laps))))

    def stopped_s(self) -> tuple[float, float]:
        """The likeliest and the most time for which the clock has stood since it was last read.

        It may have stopped on any slow lap next to a stoppage, so at most such a lap counted
        for no more than a racing lap.
        """
        rules, times_s = self.rules, self.lap_times_s
        if rules.clock and not rules.clock.stops_under_red:
            return 0.0, 0.0
        first, slow_s = self.reading.lap + 1 if self.reading else 1, rules.neutralisation.lap_s
        likeliest_s, suspect = 0.0, set()
        for lap in (lap for lap in self._stoppages if lap >= first):
            if times_s[lap] > _FLAGGED_STOPPAGE_LAPS * slow_s:
                told_s = self.laps[lap].stopped_s or times_s[lap] - slow_s
                likeliest_s += min(told_s, times_s[lap] - self.pace_s)
            suspect.add(lap)
            for way in (-1, 1):
                near = lap + way
                while first <= near < len(times_s) and times_s[near] > _GREEN_WITHIN * self.pace_s:
                    suspect.add(near)
                    near += way
        most_s = sum(max(times_s[lap] - self.pace_s, 0.0) for lap in suspect)
        return likeliest_s, most_s


def _corrected(
    rules: Rules, laps: tuple[LeaderLap, ...], known: int, surprise_s: float
) -> tuple[LeaderLap, ...]:
    """Share what a reading of the leader's clock reveals among the laps since lap `known`.

    Where one of them was a stoppage, or must have been, that lap takes it all.
    """
    unknown, slow_s = range(known + 1, len(laps)), rules.neutralisation.lap_s
    stoppages = [
        n
        for n in unknown
        if laps[n].red or laps[n].at_s - laps[n - 1].at_s > _STOPPAGE_LAPS * slow_s
    ]
    if not stoppages and surprise_s > _STOPPAGE_LAPS * slow_s + 0.3 * (
        laps[-2].at_s - laps[known].at_s
    ):
        stoppages = [len(laps) - 1]
    shares = [n >= stoppages[-1] if stoppages else (n - known) / len(unknown) for n in unknown]
    moved = [
        laps[n]._replace(at_s=laps[n].at_s + share * surprise_s, measured=n == unknown[-1])
        for n, share in zip(unknown, shares, strict=True)
    ]
    return (*laps[: known + 1], *moved)
