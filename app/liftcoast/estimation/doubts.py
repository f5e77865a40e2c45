"""Questions to ask of a reading that is possible but unlikely, before it is believed."""

import math

from liftcoast.estimation.heat import Thermometer
from liftcoast.estimation.lap_report import LapReport
from liftcoast.event.rules import Rules

_BATTERY_JUMP_C = 3.0
_AMBIENT_JUMP_C = 6.0


def energy_doubt(
    rules: Rules, report: LapReport, expected_kwh: float, slack_kwh: float
) -> str | None:
    """`expected_kwh` is what the dash should read, give or take `slack_kwh`."""
    reading_kwh = report.reading_kwh(rules)
    if reading_kwh is None or abs(reading_kwh - expected_kwh) <= slack_kwh:
        return None
    in_pct = report.energy_pct is not None
    kwh_each = rules.energy_kwh / 100 if in_pct else 1.0
    typed, (unit, other_unit) = reading_kwh / kwh_each, ("%", "kWh") if in_pct else ("kWh", "%")
    guesses = {
        f"{typed:g} {other_unit}": typed if in_pct else typed * rules.energy_kwh / 100,
        f"{typed / 10:g} {unit}": reading_kwh / 10,
        f"{typed * 10:g} {unit}": reading_kwh * 10,
        f"{typed * 100:g} {unit}": reading_kwh * 100,
    }
    guess = min(guesses, key=lambda text: abs(guesses[text] - expected_kwh))
    hint = f" Did you mean {guess}?" if abs(guesses[guess] - expected_kwh) <= slack_kwh else ""
    return f"Energy {typed:g} {unit} is far from the expected {expected_kwh / kwh_each:.1f} {unit}.{hint}"


def battery_doubt(report: LapReport, projected_c: float, before: Thermometer) -> str | None:
    """A first reading is compared with nothing, since the grid's temperature was only assumed."""
    if report.battery_c is None or not before.readings_c:
        return None
    if abs(report.battery_c - projected_c) <= _BATTERY_JUMP_C + 0.3 * before.unread_laps:
        return None
    return f"Battery {report.battery_c:g} °C is far from the expected {projected_c:.1f} °C."


def ambient_doubt(report: LapReport, last_c: float) -> str | None:
    if report.ambient_c is None or abs(report.ambient_c - last_c) <= _AMBIENT_JUMP_C:
        return None
    return f"Ambient {report.ambient_c:g} °C is far from the last {last_c:g} °C."


def lap_time_doubts(rules: Rules, report: LapReport, leader_lap_s: float | None) -> list[str]:
    """Only typed times are questioned."""
    if report.crossed_at_s is not None:
        return []
    slowest = (2 if rules.pit_boost else 1.5) if report.all_green else math.inf
    return [
        f"A {name} of {lap_s:.1f} s is far from the usual {rules.typical_lap_s:g} s."
        for name, lap_s in (("lap time", report.lap_time), ("leader's lap", leader_lap_s))
        if lap_s is not None and not 0.8 < lap_s / rules.typical_lap_s < slowest
    ]
