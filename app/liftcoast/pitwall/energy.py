"""Taking in a lap's energy reading: what the lap used, whether it had a boost, and any doubt."""

from dataclasses import replace
from typing import NamedTuple

from liftcoast.errors import InputError
from liftcoast.event.rules import PitBoost, Rules
from liftcoast.pitwall.doubts import energy_doubt
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.gauges import EnergyGauge

_GREEN_SLACK, _NEUTRAL_SLACK = 0.45, 0.9
"""How far from the expected a lap may be unquestioned, as shares of an even split."""


class Expected(NamedTuple):
    used_kwh: float
    on_dash_kwh: float
    """Deductions that the reading already has taken off."""
    boost_kwh: float | None
    """What the call was to take, which may be 0; None once Pit Boost is over."""


class EnergyLap(NamedTuple):
    gauge: EnergyGauge
    used_kwh: float = 0.0
    boost_kwh: float = 0.0
    doubt: str | None = None
    notes: tuple[str, ...] = ()


def read_energy(rules: Rules, entry: Entry, before: EnergyLap, expected: Expected) -> EnergyLap:
    gauge, reading_kwh, notes = before.gauge, entry.reading_kwh(rules), []
    reading_kwh = None if reading_kwh is None else reading_kwh + expected.on_dash_kwh
    boost_kwh = entry.boost_kwh or 0.0
    if entry.boost_kwh is None and rules.pit_boost and expected.boost_kwh is not None:
        boost_kwh = _unreported_boost_kwh(rules.pit_boost, gauge, reading_kwh, expected)
    start_kwh, blur_kwh = gauge.estimate_kwh + boost_kwh, gauge.step_kwh + 4 * gauge.sigma_kwh

    slack = _GREEN_SLACK if entry.all_green else _NEUTRAL_SLACK
    dash_kwh = start_kwh - expected.used_kwh - expected.on_dash_kwh
    doubt = energy_doubt(rules, entry, dash_kwh, slack * rules.energy_kwh / rules.laps + blur_kwh)
    try:
        entry.check_energy(rules)
    except InputError as error:
        raise InputError(f"{error}. {doubt}" if doubt else str(error)) from error
    # After a reading that was itself in doubt, a rise may well be the correction.
    rose = reading_kwh is not None and reading_kwh > start_kwh + blur_kwh
    if rose and doubt and not entry.confirmed and not before.doubt:
        reading_kwh = None
        notes.append("The energy cannot have risen, so this reading is set aside.")
    elif entry.energy_pct is not None:
        gauge = gauge.with_typed(entry.energy_pct, rules.energy_kwh / 100)
    elif entry.energy_kwh is not None:
        gauge = gauge.with_typed(entry.energy_kwh, None)
    gauge = replace(gauge, estimate_kwh=start_kwh).after(
        expected.used_kwh, entry.all_green, reading_kwh
    )

    arrived = (gauge.estimate_kwh - boost_kwh) / rules.energy_kwh
    if (
        boost_kwh
        and (boost := rules.pit_boost)
        and not boost.window[0] <= arrived <= boost.window[1]
    ):
        notes.append(f"Pit Boost at {arrived:.1%} was outside its window: expect {boost.penalty}.")
    # A reading that is in doubt, or that ends a gap, says little about this one lap.
    unclear = doubt or before.gauge.reading_kwh is None
    used_kwh = expected.used_kwh if unclear else start_kwh - gauge.estimate_kwh
    return EnergyLap(gauge, used_kwh, boost_kwh, doubt, tuple(notes))


def _unreported_boost_kwh(
    boost: PitBoost, gauge: EnergyGauge, reading_kwh: float | None, expected: Expected
) -> float:
    """With no reading the call is taken to have been followed; with one, a rise shows the stop."""
    if reading_kwh is None:
        return expected.boost_kwh or 0.0
    gained_kwh = reading_kwh - gauge.estimate_kwh + expected.used_kwh
    nearest_kwh = min(
        (option.kwh for option in boost.options), key=lambda kwh: abs(kwh - gained_kwh)
    )
    return nearest_kwh if abs(gained_kwh - nearest_kwh) < nearest_kwh / 3 + gauge.step_kwh else 0.0
