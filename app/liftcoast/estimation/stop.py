"""Our car's Pit Boost stop. It counts once it is confirmed, or the energy or the timing shows it."""

from typing import NamedTuple

from liftcoast.estimation.basis import Basis
from liftcoast.estimation.lap_report import LapReport
from liftcoast.event.rules import PitBoost, Rules
from liftcoast.facts.decisions import Call


class Arrival(NamedTuple):
    """The end of a lap, as it would be without a stop."""

    expected_kwh: float
    reading_kwh: float | None
    error_kwh: float
    """How far the two may lie apart by chance."""


class Stop(NamedTuple):
    """The stop as it stands after a lap."""

    lap: int | None = None
    """The lap at whose end it was made, or may have been."""
    kwh: float = 0.0
    """The energy that is counted for it."""
    basis: Basis = "measured"
    arrived_kwh: float = 0.0
    unchecked: bool = False
    """Whether the next reading may still show otherwise."""

    @property
    def done(self) -> bool:
        return self.kwh > 0

    @property
    def in_question(self) -> bool:
        """Whether a stop was called or timed, and nothing has shown a charge yet."""
        return self.unchecked and not self.done

    def after(self, rules: Rules, report: LapReport, call: Call | None, arrival: Arrival) -> "Stop":
        if not (boost := rules.pit_boost):
            return self
        counted_kwh, reading_kwh = self.kwh * self.unchecked, arrival.reading_kwh
        arrived_kwh = arrival.expected_kwh - counted_kwh
        shown_kwh = _amount_shown(boost, arrival, counted_kwh)
        planned_kwh = call.boost[1] if call and call.boost else boost.options[0].kwh
        if report.pit:
            kwh = report.boost_kwh or shown_kwh or planned_kwh
            arrived_kwh = arrived_kwh if reading_kwh is None else reading_kwh - kwh
            return Stop(report.lap, self.kwh - counted_kwh + kwh, "measured", arrived_kwh)
        if self.done and not self.unchecked:
            return self
        if shown_kwh and self.unchecked:
            return self._replace(kwh=shown_kwh, basis="inferred", unchecked=False)
        if report.pit is None and reading_kwh is not None and shown_kwh:
            return Stop(report.lap, shown_kwh, "inferred", reading_kwh - shown_kwh)
        if report.pit is None and report.in_pit and _could_be_the_stop(rules, report, arrival):
            # The line may lie before the garage, so the charge may show only in the next reading.
            kwh = planned_kwh * (reading_kwh is None)
            return Stop(report.lap, kwh, "inferred", arrived_kwh, unchecked=True)
        if reading_kwh is not None:
            return Stop()
        if report.pit is None and call and call.boost_kwh and not self.unchecked:
            return Stop(report.lap, 0.0, "assumed", arrived_kwh, unchecked=True)
        return self

    def offence(self, rules: Rules, error_kwh: float) -> str | None:
        """What is wrong with the energy at which the car arrived, if anything is."""
        if not (boost := rules.pit_boost) or _in_window(rules, self.arrived_kwh, error_kwh):
            return None
        share = self.arrived_kwh / rules.energy_kwh
        return f"Pit Boost at {share:.1%} was outside its window: expect {boost.penalty}."


def _amount_shown(boost: PitBoost, arrival: Arrival, counted_kwh: float) -> float:
    """The amount by which the reading has risen over the expected, or 0."""
    if arrival.reading_kwh is None:
        return 0.0
    gained_kwh = arrival.reading_kwh - arrival.expected_kwh + counted_kwh
    nearest_kwh = min((option.kwh for option in boost.options), key=lambda k: abs(k - gained_kwh))
    near = abs(gained_kwh - nearest_kwh) < nearest_kwh / 3 + arrival.error_kwh
    return nearest_kwh if near and gained_kwh > nearest_kwh / 2 else 0.0


def _could_be_the_stop(rules: Rules, report: LapReport, arrival: Arrival) -> bool:
    """Cars also go down the pit lane for repairs, and all of them do under a red flag."""
    stood_still = report.flag == "red" or (report.lap_time or 0) > 2 * rules.neutralisation.lap_s
    return not stood_still and _in_window(rules, arrival.expected_kwh, arrival.error_kwh + 0.5)


def _in_window(rules: Rules, energy_kwh: float, error_kwh: float) -> bool:
    assert rules.pit_boost
    low_kwh, high_kwh = rules.pit_boost.window_kwh(rules.energy_kwh)
    return low_kwh - error_kwh <= energy_kwh <= high_kwh + error_kwh
