"""Which lap a typed reading belongs to, when the timing and the radio are out of step."""

from collections.abc import Mapping
from typing import Any

from liftcoast.estimation.lap_report import LapReport
from liftcoast.estimation.situation import Situation
from liftcoast.facts.laps import LapDone
from liftcoast.pitwall.race import Race

_MOST_LAPS_LATE = 2
_CLEARLY_NEARER = 2.0
"""The usual lap must miss a reading by this many times what another does, to lose it."""


def usual_lap(race: Race, car: str) -> int:
    """The last lap that the timing has seen if nothing is typed for it, and otherwise the next."""
    done = race.laps_done(car)
    return done + (done == _last_typed(race, car))


def lap_of_reading(race: Race, car: str, fields: Mapping[str, Any]) -> int:
    """The usual lap, unless the energy plainly fits another that has no reading.

    A reading may be radioed a lap late, or come before its crossing when the last one was missed.
    """
    usual, history = usual_lap(race, car), race.history(car)
    typed = LapReport(usual, fields.get("energy_kwh"), fields.get("energy_pct"))
    latest = history[-1]
    if usual > latest.lap or (reading_kwh := typed.reading_kwh(latest.rules)) is None:
        return usual
    with race.supposing(LapDone(car=car or None, lap=usual + 1)):
        history = race.history(car)
    first = max(_last_typed(race, car) + 1, usual - _MOST_LAPS_LATE)
    misses_kwh = {now.lap: abs(_on_dash_kwh(now) - reading_kwh) for now in history[first:]}
    nearest = min(misses_kwh, key=misses_kwh.__getitem__)
    gauge = history[nearest].energy
    fits = misses_kwh[nearest] <= gauge.error_kwh + gauge.step_kwh + _slack_kwh(latest)
    clear = misses_kwh[usual] > _CLEARLY_NEARER * max(misses_kwh[nearest], gauge.sigma_kwh)
    return nearest if fits and clear else usual


def _last_typed(race: Race, car: str) -> int:
    entered = race.facts.of(LapDone)
    return max((f.lap for f in entered if f.car == car and f.source != "feed"), default=0)


def _on_dash_kwh(now: Situation) -> float:
    return now.energy.estimate_kwh - now.deducted_kwh * now.rules.dash_includes_deductions


def _slack_kwh(now: Situation) -> float:
    """A quarter of a lap, for a driver who saves or spends on purpose."""
    return now.rules.energy_kwh / now.rules.laps / 4
