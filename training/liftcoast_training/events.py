"""Finding event files and their racing lines, shipped or the user's own."""

from pathlib import Path

import liftcoast_resources
import msgspec

from liftcoast.errors import InputError
from liftcoast.race.circuit import RacingLine, read_line
from liftcoast.race.event import Event
from liftcoast.strategy.bundle import checksum
from liftcoast.strategy.manifest import LINE_FILE

RESOURCES = Path(liftcoast_resources.__file__).parent


def find_event(name_or_path: str) -> Path:
    shipped = {path.stem: path for path in RESOURCES.glob("events/*.toml")}
    if name_or_path in shipped:
        return shipped[name_or_path]
    if not Path(name_or_path).is_file():
        raise InputError(
            f"event {name_or_path!r} not found; allowed is a TOML file or one of "
            + ", ".join(sorted(shipped))
        )
    return Path(name_or_path)


def find_line(event: Event, event_path: Path) -> RacingLine:
    """The event's circuit: a file beside it, a shipped name, or its own bundle's line."""
    shipped = {path.stem: path for path in RESOURCES.glob("circuits/*.json")}
    beside, bundled = event_path.parent / event.circuit, event_path.with_name(LINE_FILE)
    for path in (beside, shipped.get(event.circuit), bundled):
        if path is not None and path.is_file():
            return read_line(path)
    raise InputError(
        f"{event_path}: circuit {event.circuit!r} not found; allowed is a racing line file "
        f"beside the event or one of {', '.join(sorted(shipped))}"
    )


def physics_digest(event: Event, line: RacingLine) -> str:
    """Changes whenever laps simulated for this event would."""
    rules = event.rules
    parts = (event.car, event.battery, event.ranges, rules.energy_kwh, rules.attack.zone, line)
    return checksum(msgspec.json.encode(parts))
