"""Race control: the flags, the leader, the clock, and what follows a neutralisation."""

import math
from typing import Any, NamedTuple

from liftcoast_training.benchmarks.gauntlet.car import Car
from liftcoast_training.benchmarks.gauntlet.troubles import MOST_LAPS, Flag, Troubles

Fact = dict[str, Any]


class Period(NamedTuple):
    """A flag other than green, in race time, which runs on through a stoppage."""

    flag: Flag
    start_s: float
    end_s: float


class RaceControl:
    """Flags come at the same distance for every caller, and last the same time."""

    def __init__(self, car: Car, troubles: Troubles) -> None:
        self._rules, self._troubles = car.event.rules, troubles
        self._leader_lap_s = (car.even_lap_s + troubles.pace_s) * (1 - troubles.leader_advantage)
        self._to_come = [(p, incident) for incident in troubles.incidents for p in incident.phases]
        self._periods: list[Period] = []
        self._one_lap_more = False
        self._crossed_s: list[float] = []
        self._leader_s = self._leader_crossings_s()
        self.flag: Flag = "green"
        self.deducted_kwh = self.announced_kwh = self.added_s = 0.0
        self.added_laps = 0
        self.laps = self._count_laps()
        """The race's true length, unless another flag comes."""

    @property
    def next_flag_laps(self) -> float:
        return self._to_come[0][0].from_laps if self._to_come else math.inf

    @property
    def flag_ends_s(self) -> float:
        return self._periods[-1].end_s

    def change_flag(self, now_s: float) -> tuple[float, float | None]:
        """Show the next flag. Returns when it is keyed and, for a restart, when it is ruled on."""
        phase, incident = self._to_come.pop(0)
        shown_s = now_s if self.flag == "green" else self.flag_ends_s
        keyed_s, ruled_s, self.flag = shown_s + phase.keyed_after_s, None, phase.flag
        if phase.flag != "green":
            self._periods.append(Period(phase.flag, shown_s, shown_s + phase.duration_s))
            self._leader_s = self._leader_crossings_s()
        elif (spare_laps := self.laps - 1 - phase.from_laps) >= 0:
            self._one_lap_more |= incident.one_lap_more
            self._apply_remedy()
            last_lap_s = shown_s + spare_laps * self._leader_lap_s
            ruled_s = max(min(shown_s + incident.ruled_after_s, last_lap_s), keyed_s)
        self.laps = self._count_laps()
        return keyed_s, ruled_s

    def ruling(self, now_s: float) -> list[Fact]:
        """The race's totals so far, and the time remaining."""
        rules, self.announced_kwh = self._rules, self.deducted_kwh
        totals: dict[str, Fact] = {
            "laps": {"laps": rules.laps + self.added_laps},
            "energy": {"deduction_kwh": self.deducted_kwh},
            "time": {"added_time_s": self.added_s},
        }
        remedy = rules.neutralisation.remedy
        facts = [{"kind": "official", **totals[remedy]}] if remedy in totals else []
        if rules.clock:
            remaining_s = round(rules.clock.duration_s + self.added_s - self._clock_s(now_s))
            if remaining_s > 0:
                facts.append({"kind": "clock", "remaining_s": remaining_s, "at_s": round(now_s, 1)})
        return facts

    def cross_line(self, now_s: float) -> float:
        """Our car completes a lap. Returns when the leader, who may be us, completed it."""
        leader_s = min(self._leader_s[len(self._crossed_s)], now_s)
        if not self._rules.clock:  # our car is never lapped
            leader_s = max(leader_s, now_s - self._rules.typical_lap_s / 2)
        self._crossed_s.append(leader_s)
        self.laps = self._count_laps()
        return leader_s

    def _apply_remedy(self) -> None:
        rule = self._rules.neutralisation
        spans_s = [
            (self._clock_s(period.start_s), self._clock_s(period.end_s))
            for period in self._periods
            if period.flag != "red"
        ]
        if rule.remedy == "energy":
            until_s = rule.deduct_until_s or math.inf
            minutes = sum(_whole(min(end, until_s) - start, 60) for start, end in spans_s)
            self.deducted_kwh = rule.kwh_per_minute * minutes
        elif rule.remedy == "time":
            minutes = sum(_whole(end - start, 60) for start, end in spans_s)
            self.added_s = min(rule.seconds_per_minute * minutes, rule.most_added_s)
        elif rule.remedy == "laps":
            laps = _whole(sum(end - start for start, end in spans_s), rule.reference_lap_s)
            self.added_laps = min(laps + self._one_lap_more, rule.most_added_laps)

    def _clock_s(self, race_time_s: float) -> float:
        """The time on race control's clock, which a red flag stops."""
        if self._rules.clock and not self._rules.clock.stops_under_red:
            return race_time_s
        return race_time_s - sum(
            min(race_time_s, period.end_s) - period.start_s
            for period in self._periods
            if period.flag == "red" and period.start_s < race_time_s
        )

    def _count_laps(self) -> int:
        rules = self._rules
        if rules.clock:
            return (
                self._first_lap_after(rules.clock.duration_s + self.added_s)
                + rules.clock.extra_laps
            )
        capped = self._first_lap_after(rules.time_cap_s) if rules.time_cap_s else MOST_LAPS
        return min(rules.laps + self.added_laps, capped)

    def _first_lap_after(self, clock_s: float) -> int:
        crossings_s = self._crossed_s + self._leader_s[len(self._crossed_s) :]
        return next(
            (
                lap
                for lap, at_s in enumerate(crossings_s, 1)
                if at_s >= clock_s and self._clock_s(at_s) >= clock_s
            ),
            MOST_LAPS,
        )

    def _leader_crossings_s(self) -> list[float]:
        """The leader keeps its own pace, slows for the flags shown so far, and stops half way."""
        rules, periods = self._rules, list(self._periods)
        now_s, crossings_s = rules.start.extra_s, []
        for lap, troubles in enumerate(self._troubles.laps, 1):
            to_go = 1.0
            while to_go > 1e-9:
                while periods and periods[0].end_s <= now_s + 1e-9:
                    periods.pop(0)
                lap_s = self._leader_lap_s + troubles.leader_noise_s
                until_s = periods[0].start_s if periods else math.inf
                if until_s <= now_s + 1e-9:
                    lap_s, until_s = rules.neutralisation.lap_s, periods[0].end_s
                    if periods[0].flag == "red":
                        now_s = until_s
                        continue
                driven = min(to_go, (until_s - now_s) / lap_s)
                now_s, to_go = now_s + driven * lap_s, to_go - driven
            if rules.pit_boost and lap == rules.laps // 2:
                now_s += rules.stop_loss_s(rules.pit_boost.options[0], neutralised=False)
            crossings_s.append(now_s)
        return crossings_s


def _whole(seconds: float, unit_s: float) -> int:
    return max(int((seconds + 1e-6) // unit_s), 0)
