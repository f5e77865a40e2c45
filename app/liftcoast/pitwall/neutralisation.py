"""Safety cars and full-course yellows, and the energy, time or laps that follow from them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from liftcoast.event.rules import Neutralisation
from liftcoast.pitwall.entry import Entry, Flag

NEUTRAL_FLAGS = ("sc", "fcy")
_FCY_LASTS_ANOTHER_S = 30.0


class Period(NamedTuple):
    duration_s: float
    end_clock_s: float
    timed: bool = True
    """False if its length was estimated from the flagged laps."""


class Official(NamedTuple):
    """Race control's running total, and how many neutralisations it covers."""

    value: float = 0.0
    covers: int = 0


@dataclass(frozen=True)
class Neutralisations:
    ended: tuple[Period, ...] = ()
    running: Period | None = None
    deduction: Official = Official()  # noqa: RUF009  (a tuple)
    added_time: Official = Official()  # noqa: RUF009
    laps: Official | None = None

    def after(self, entry: Entry, lap_s: float, clock_s: float) -> "Neutralisations":
        ended, running = self.ended, self.running
        if entry.flag in NEUTRAL_FLAGS:
            running = Period((running.duration_s if running else 0) + lap_s, clock_s, timed=False)
        ruled_on = (entry.official_deduction_kwh or 0) > self.deduction.value
        if entry.neutral_time and (running or entry.flag != "red"):
            ended, running = (*ended, Period(entry.neutral_time, clock_s)), None
        elif running and (entry.flag not in NEUTRAL_FLAGS or ruled_on):
            ended, running = (*ended, running), None

        def official(value: float | None) -> Official | None:
            return None if value is None else Official(value, len(ended))

        return Neutralisations(
            ended,
            running,
            official(entry.official_deduction_kwh) or self.deduction,
            official(entry.official_added_time) or self.added_time,
            official(entry.official_laps) or self.laps,
        )

    def outlook(self, rule: Neutralisation, entry: Entry, clock_s: float) -> "Outlook":
        """As things will stand once a neutralisation that is still out has ended."""
        over = (
            entry.flag == "green"
            or bool(entry.neutral_time)
            or (entry.flag != "red" and not self.running)
        )
        flag = entry.flag_now or ("green" if over else entry.flag)
        on_clock_s = self.running.duration_s if self.running else 0.0
        so_far_s = on_clock_s if entry.neutral_so_far is None else entry.neutral_so_far
        total_s = so_far_s
        if flag in NEUTRAL_FLAGS:
            usual_s = so_far_s + (rule.lap_s if flag == "sc" else _FCY_LASTS_ANOTHER_S)
            total_s = (
                usual_s if entry.neutral_expected is None else max(entry.neutral_expected, so_far_s)
            )
        if not total_s:
            return Outlook(self, flag, 0.0, 0.0)
        pending = Period(total_s, clock_s + max(total_s - on_clock_s, 0))
        to_come_s = total_s - min(so_far_s, on_clock_s) if flag in NEUTRAL_FLAGS else 0.0
        return Outlook(
            replace(self, ended=(*self.ended, pending), running=None), flag, total_s, to_come_s
        )

    def deducted_kwh(self, rule: Neutralisation) -> float:
        total_kwh = self.deduction.value
        for duration_s, end_s, _ in (
            self.ended[self.deduction.covers :] if rule.remedy == "energy" else ()
        ):
            too_late_s = min(max(end_s - (rule.deduct_until_s or end_s), 0), duration_s)
            total_kwh += rule.kwh_per_minute * _whole(duration_s - too_late_s, 60)
        return total_kwh

    def added_s(self, rule: Neutralisation) -> float:
        if rule.remedy != "time":
            return self.added_time.value
        minutes = sum(
            _whole(period.duration_s, 60) for period in self.ended[self.added_time.covers :]
        )
        return max(
            min(self.added_time.value + rule.seconds_per_minute * minutes, rule.most_added_s),
            self.added_time.value,
        )

    def added_laps(self, rule: Neutralisation) -> tuple[int, int]:
        """The likeliest and the most laps that are added and not yet official."""
        covered = self.laps.covers if self.laps else 0
        if rule.remedy != "laps" or covered == len(self.ended):
            return 0, 0
        before, now = (
            _whole(sum(period.duration_s for period in periods), rule.reference_lap_s)
            for periods in (self.ended[:covered], self.ended)
        )
        likeliest, most = (
            max(min(laps, rule.most_added_laps) - before, 0) for laps in (now, now + 1)
        )
        return likeliest, most


class Outlook(NamedTuple):
    expected: Neutralisations
    flag: Flag
    expected_s: float
    """The whole length of the neutralisation that is pending, if one is."""
    to_come_s: float


def _whole(seconds: float, unit_s: float) -> int:
    return int((seconds + 1e-6) // unit_s)
