"""The safety cars and yellows so far, and the energy, time or laps that follow from them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from liftcoast.estimation.lap_report import LapReport
from liftcoast.event.rules import MAX_LAPS, Neutralisation, Rules
from liftcoast.facts.fact import NEUTRAL_FLAGS, FlagName
from liftcoast.facts.timing import Ruling
from liftcoast.simulation.remedies import added_laps, added_time_s, deduction_kwh

KEY_DELAY_S = 10.0
"""A flag key may be pressed this late, so a neutralisation may have lasted this much longer."""
_YELLOW_LASTS_ANOTHER_S = 30.0


class Period(NamedTuple):
    """One neutralisation."""

    lasted_s: float
    ended_at_s: float
    timed: bool = True
    """False if its length was estimated from the flagged laps."""
    error_s: float = KEY_DELAY_S


class OfficialTotal(NamedTuple):
    """Race control's running total, and how many neutralisations it covers."""

    value: float = 0.0
    covers: int = 0


@dataclass(frozen=True)
class Neutralisations:
    """The neutralisations up to the end of a lap, and what race control has made official."""

    ended: tuple[Period, ...] = ()
    running: Period | None = None
    deduction: OfficialTotal = OfficialTotal()  # noqa: RUF009  (a tuple)
    added_time: OfficialTotal = OfficialTotal()  # noqa: RUF009
    laps: OfficialTotal | None = None

    def after(
        self, before: LapReport, report: LapReport, lap_s: float, clock_s: float
    ) -> "Neutralisations":
        ended, running = self.ended, self.running
        so_far_s = running.lasted_s if running else 0.0
        if report.flag in NEUTRAL_FLAGS:
            running = Period(
                max(so_far_s + lap_s, before.neutral_so_far or 0), clock_s, timed=False
            )
        elif before.neutral_so_far:
            running = Period(before.neutral_so_far, clock_s, timed=before.flag_now == "green")
        if (
            running
            and report.neutral_so_far
            and report.flag_now != "green"
            and not report.neutral_time
        ):
            running = running._replace(lasted_s=report.neutral_so_far)

        ruled_on = (report.official_deduction_kwh or 0) > self.deduction.value
        # On a red lap with no neutralisation before it, the length given is the stoppage's.
        if report.neutral_time and (
            running or report.flag != "red" or report.stopped_s is not None
        ):
            error_s = 0.0 if report.flags_exact else KEY_DELAY_S
            ended, running = (*ended, Period(report.neutral_time, clock_s, True, error_s)), None
        elif running and (report.flag not in NEUTRAL_FLAGS or ruled_on):
            ended, running = (*ended, running), None

        def official(value: float | None) -> OfficialTotal | None:
            return None if value is None else OfficialTotal(value, len(ended))

        return Neutralisations(
            ended,
            running,
            official(report.official_deduction_kwh) or self.deduction,
            official(report.official_added_time) or self.added_time,
            official(report.official_laps) or self.laps,
        )

    def with_rulings(self, rules: Rules, rulings: Iterable[Ruling], over: int) -> "Neutralisations":
        """With totals that were told apart from any lap, once `over` neutralisations have ended."""
        found = self
        for ruling in rulings:
            covers = self._covered_by(rules, ruling, over)
            if ruling.laps is not None:
                found = replace(found, laps=_later(ruling, ruling.laps, covers, self.laps))
            if ruling.deduction_kwh is not None:
                found = replace(
                    found, deduction=_later(ruling, ruling.deduction_kwh, covers, self.deduction)
                )
            if ruling.added_time_s is not None:
                found = replace(
                    found, added_time=_later(ruling, ruling.added_time_s, covers, self.added_time)
                )
        return found

    def _covered_by(self, rules: Rules, ruling: Ruling, over: int) -> int:
        """How many neutralisations a ruling covers: those that had ended when it was told.

        A total that is too large for those was told ahead of the flags that it answers.
        """
        rule, told_after = rules.neutralisation, min(ruling.neutralisations or 0, over)
        for covers in range(told_after, over if ruling.source != "feed" else 0):
            known = Neutralisations(self.ended[:covers])
            most_laps = (
                (MAX_LAPS * bool(covers)) if rules.clock else rules.laps + known.added_laps(rule)[1]
            )
            if (
                (ruling.laps or 0) <= most_laps
                and (ruling.deduction_kwh or 0) <= known.deducted_kwh(rule, longest=True)
                and (ruling.added_time_s or 0) <= known.added_s(rule, longest=True)
            ):
                return covers
        return told_after if ruling.source == "feed" else over

    def deducted_kwh(self, rule: Neutralisation, longest: bool = False) -> float:
        """With `longest`, as if each length that is not yet ruled on were at the top of its error."""
        return self.deduction.value + sum(
            float(
                deduction_kwh(rule, period.lasted_s + longest * period.error_s, period.ended_at_s)
            )
            for period in self.ended[self.deduction.covers :]
        )

    def added_s(self, rule: Neutralisation, longest: bool = False) -> float:
        total_s = self.added_time.value
        for period in self.ended[self.added_time.covers :]:
            total_s += float(
                added_time_s(rule, period.lasted_s + longest * period.error_s, total_s)
            )
        return total_s

    def added_laps(self, rule: Neutralisation, unflagged_s: float = 0.0) -> tuple[int, int]:
        """The likeliest and the most laps that are added and not yet official.

        `unflagged_s` is the time of slow laps that may have been neutralised.
        """
        covers = self.laps.covers if self.laps else 0
        if covers == len(self.ended) and not unflagged_s:
            return 0, 0
        ruled_s, total_s = (
            sum(p.lasted_s for p in periods) for periods in (self.ended[:covers], self.ended)
        )
        ruled, likeliest, most = (
            int(added_laps(rule, seconds))
            for seconds in (ruled_s, total_s, total_s + unflagged_s + rule.reference_lap_s)
        )
        return likeliest - ruled, most - ruled


def _later(ruling: Ruling, value: float, covers: int, typed: OfficialTotal | None) -> OfficialTotal:
    """Of a ruling and a total that was entered with a lap, the one that covers more. Typed beats feed."""
    if typed and typed.value and typed.covers + (ruling.source == "feed") > covers:
        return typed
    return OfficialTotal(value, covers)


class Outlook(NamedTuple):
    """The neutralisations as they stand now, and as they will once the present one has ended."""

    past: Neutralisations
    expected: Neutralisations
    flag: FlagName
    expected_s: float = 0.0
    """The whole length of the neutralisation that is pending, if one is."""
    to_come_s: float = 0.0


def outlook_after(
    rules: Rules,
    past: Neutralisations,
    report: LapReport,
    clock_s: float,
    rulings: Iterable[Ruling],
) -> Outlook:
    rule = rules.neutralisation
    over = (
        report.flag == "green" or report.neutral_time or (report.flag != "red" and not past.running)
    )
    flag = report.flag_now or ("green" if over else report.flag)
    on_clock_s = past.running.lasted_s if past.running else 0.0
    total_s = so_far_s = on_clock_s if report.neutral_so_far is None else report.neutral_so_far
    to_come_s, expected = 0.0, past
    if flag in NEUTRAL_FLAGS:
        usual_s = so_far_s + (rule.lap_s if flag == "sc" else _YELLOW_LASTS_ANOTHER_S)
        total_s = (
            usual_s if report.neutral_expected is None else max(report.neutral_expected, so_far_s)
        )
        to_come_s = total_s - min(so_far_s, on_clock_s)
    if total_s:
        pending = Period(total_s, clock_s + max(total_s - on_clock_s, 0))
        expected = replace(past, ended=(*past.ended, pending), running=None)
    ended = len(expected.ended) - (bool(total_s) and flag in NEUTRAL_FLAGS)
    expected = expected.with_rulings(rules, rulings, ended)
    past = replace(
        expected, ended=expected.ended[: max(len(past.ended), expected.deduction.covers)]
    )
    return Outlook(past, expected, flag, total_s, to_come_s)
