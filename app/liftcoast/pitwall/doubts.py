"""Questions to ask of an entry that is possible but unlikely, before it is believed."""

from liftcoast.pitwall.entry import Entry
from liftcoast.race.rules import Rules

_BATTERY_JUMP_C = 3.0
_AMBIENT_JUMP_C = 6.0


def energy_doubt(rules: Rules, entry: Entry, expected_kwh: float, slack_kwh: float) -> str | None:
    """`expected_kwh` is what the dash should read, give or take `slack_kwh`."""
    reading_kwh = entry.reading_kwh(rules)
    if reading_kwh is None or abs(reading_kwh - expected_kwh) <= slack_kwh:
        return None
    in_pct = entry.energy_pct is not None
    kwh_each = rules.energy_kwh / 100 if in_pct else 1.0
    typed, (unit, other_unit) = reading_kwh / kwh_each, ("%", "kWh") if in_pct else ("kWh", "%")
    guesses = {
        f"{typed:g} {other_unit}": typed if in_pct else typed * rules.energy_kwh / 100,
        f"{typed / 10:g} {unit}": reading_kwh / 10,
        f"{typed * 10:g} {unit}": reading_kwh * 10,
    }
    guess = min(guesses, key=lambda text: abs(guesses[text] - expected_kwh))
    hint = f" Did you mean {guess}?" if abs(guesses[guess] - expected_kwh) <= slack_kwh else ""
    return f"Energy {typed:g} {unit} is far from the expected {expected_kwh / kwh_each:.1f} {unit}.{hint}"


def other_doubts(
    rules: Rules,
    entry: Entry,
    battery_c: float,
    unread_laps: int,
    ambient_c: float,
    leader_lap_s: float | None,
) -> list[str]:
    """Against the projected battery temperature, the last ambient, and the leader's implied lap."""
    doubts = []
    if (
        entry.battery_c is not None
        and abs(entry.battery_c - battery_c) > _BATTERY_JUMP_C + 0.3 * unread_laps
    ):
        doubts.append(
            f"Battery {entry.battery_c:g} °C is far from the expected {battery_c:.1f} °C."
        )
    if entry.ambient_c is not None and abs(entry.ambient_c - ambient_c) > _AMBIENT_JUMP_C:
        doubts.append(f"Ambient {entry.ambient_c:g} °C is far from the last {ambient_c:g} °C.")
    slowest = (
        1.5
        if entry.flag == "green" and not entry.neutral_time and not entry.boost_kwh
        else float("inf")
    )
    for name, lap_s in (("lap time", entry.lap_time), ("leader's lap", leader_lap_s)):
        if lap_s is not None and not 0.8 < lap_s / rules.typical_lap_s < slowest:
            doubts.append(
                f"A {name} of {lap_s:.1f} s is far from the usual {rules.typical_lap_s:g} s."
            )
    return doubts
