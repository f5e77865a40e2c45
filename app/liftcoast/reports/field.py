"""The field and the feed in words, as a table and as JSON."""

from typing import Any

from liftcoast.estimation.field import Field, FieldCar
from liftcoast.estimation.rejoin import Rejoin
from liftcoast.estimation.rivals import Figure
from liftcoast.event.rules import Rules
from liftcoast.feeds.live.adapter import printable
from liftcoast.feeds.live.link import LinkStatus
from liftcoast.reports.table import Cell, Column, Table
from liftcoast.reports.words import clock

UNKNOWN = "?"
BASIS_MARKS = {"measured": "", "inferred": "~", "assumed": "*"}
LEGEND = "~ inferred, * assumed, ? unknown"
NO_ATTACK_CHANNEL = "The feed does not show attack mode, so attacks are unknown unless typed."

FIELD_COLUMNS = (
    Column("position", "P", "", 0),
    Column("car", "Car"),
    Column("name", "Name"),
    Column("laps", "Laps", "", 0),
    Column("gap", "Gap", "s", 1),
    Column("ahead", "Ahead", "s", 1),
    Column("behind", "Behind", "s", 1),
    Column("pace", "Pace"),
    Column("attacks", "Attacks"),
    Column("stop", "Stop"),
    Column("energy", "Energy", "%", 1),
    Column("note", "Note"),
)


def field_table(field: Field, rules: Rules) -> Table:
    """Its cells may hold a feed's text, so a view has to show them as plain text."""
    return Table.of(FIELD_COLUMNS, [_row(car, rules) for car in field.cars])


def _row(car: FieldCar, rules: Rules) -> list[Cell]:
    return [
        car.position,
        printable(car.car, 8),
        printable(car.name, 24),
        car.laps.done,
        gap_text(car),
        car.ahead_s if car.running else None,
        car.behind_s if car.running else None,
        clock(car.laps.pace_s, 1) if car.laps.pace_s else "",
        attacks_text(car),
        stop_text(car) if rules.pit_boost else "",
        energy_text(car.energy_kwh, rules),
        note_text(car),
    ]


def gap_text(car: FieldCar) -> str:
    if car.laps_down:
        return f"{car.laps_down} L"
    if car.late_s:
        return f">{car.late_s:.0f}"
    return f"{car.gap_s:.1f}" if car.gap_s is not None else UNKNOWN * bool(car.laps.done)


def attacks_text(car: FieldCar) -> str:
    left = car.attacks.left
    text = f"{BASIS_MARKS[left.basis]}{left.value:g} left" if left else UNKNOWN
    return f"{text}, ON" if car.attacks.running and car.running else text


def stop_text(car: FieldCar) -> str:
    if not (owed := car.stop.owed):
        return UNKNOWN
    return BASIS_MARKS[owed.basis] + ("due" if owed.value else f"lap {car.stop.lap}")


def energy_text(energy_kwh: Figure | None, rules: Rules) -> str:
    """In percent of the allowance, as television shows it."""
    if energy_kwh is None:
        return ""
    return f"{BASIS_MARKS[energy_kwh.basis]}{100 * energy_kwh.value / rules.energy_kwh:.1f}"


def note_text(car: FieldCar) -> str:
    notes = ["retired"] if car.retired else [] if car.running else ["stopped"]
    if car.penalty_s:
        notes.append(f"+{car.penalty_s:g} s penalty")
    if car.position != car.road_position:
        notes.append(f"P{car.road_position} on the road")
    return ", ".join(notes)


def rejoin_text(rejoin: Rejoin | None) -> str:
    if rejoin is None:
        return "rejoin unknown"
    behind = f", behind {printable(rejoin.behind, 8)}" if rejoin.behind else ""
    return f"rejoin P{rejoin.position}{behind}"


def feed_text(status: LinkStatus) -> str:
    """Such as `feed STALE 12 s`. The reason is apart, in `status.reason`."""
    if status.state == "live":
        text = f"feed {status.silent_s:.1f} s"
    else:
        text = f"feed {status.state.upper()} {status.silent_s:.0f} s"
    plural = "s" * (status.bad_lines > 1)
    return f"{text}, {status.bad_lines} bad line{plural}" if status.bad_lines else text


def same_lap_text(cars: tuple[str, ...], lap: int) -> str:
    return f"Cars {' and '.join(cars)} would both pit on lap {lap}."


def feed_json(status: LinkStatus | None) -> dict[str, Any] | None:
    if status is None:
        return None
    return {
        "state": status.state,
        "silent_s": round(status.silent_s, 1),
        "reason": status.reason,
        "bad_lines": status.bad_lines,
    }


def rejoin_json(rejoin: Rejoin | None) -> dict[str, Any] | None:
    if rejoin is None:
        return None
    return rejoin._asdict() | {"gap_s": _ms(rejoin.gap_s), "behind_s": _ms(rejoin.behind_s)}


def field_json(field: Field) -> list[dict[str, Any]]:
    return [_car_json(car) for car in field.cars]


def _car_json(car: FieldCar) -> dict[str, Any]:
    counts = {"attacks_left": car.attacks.left, "stops_owed": car.stop.owed}
    figures = counts | {"energy_kwh": car.energy_kwh}
    return {
        "car": car.car,
        "position": car.position,
        "laps": car.laps.done,
        "gap_s": _ms(car.gap_s),
        "name": car.name,
        "road_position": car.road_position,
        "laps_down": car.laps_down,
        "late_s": _ms(car.late_s),
        "ahead_s": _ms(car.ahead_s),
        "behind_s": _ms(car.behind_s),
        "penalty_s": car.penalty_s,
        "classified_gap_s": _ms(car.classified_gap_s),
        "last_lap_s": _ms(car.laps.times_s.get(car.laps.done)),
        "pace_s": _ms(car.laps.pace_s),
        "running": car.running,
        "retired": car.retired,
        "attack_running": car.attacks.running,
        **{name: int(count.value) if count else None for name, count in counts.items()},
        "energy_kwh": round(car.energy_kwh.value, 2) if car.energy_kwh else None,
        "energy_error_kwh": round(car.energy_error_kwh, 2),
        "basis": {name: figure.basis for name, figure in figures.items() if figure},
    }


def _ms(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds, 3)
