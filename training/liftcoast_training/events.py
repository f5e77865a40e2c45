"""Finding event files and their racing lines, shipped or the user's own."""

from pathlib import Path

import liftcoast_resources

from liftcoast.bundle.manifest import EVENT_FILE, LINE_FILE
from liftcoast.errors import InputError
from liftcoast.event.circuit import RacingLine, read_line
from liftcoast.event.event import Event, read_event
from liftcoast_training.lapsim.outline import Outline, read_outline
from liftcoast_training.lapsim.racing_line import clean_outline, placed_line, racing_line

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


def find_circuit(event: Event, event_path: Path) -> tuple[RacingLine, Outline | None]:
    """The racing line, and the outline that it was worked out from if the event names one."""
    circuit = event.circuit
    shipped = {path.stem: path for path in RESOURCES.glob("circuits/*.json")}
    path = event_path.parent / circuit.file
    if path.is_file() and not path.name.endswith(LINE_FILE):
        outline = clean_outline(read_outline(path), circuit)
        return racing_line(outline, event.title, circuit.credit), outline
    if (bundled := event_path.with_name(LINE_FILE)).is_file() and event_path.name == EVENT_FILE:
        return read_line(bundled), None
    if not path.is_file() and circuit.file not in shipped:
        raise InputError(
            f"{event_path}: circuit.file {circuit.file!r} not found; allowed is an outline "
            f"beside the event or one of {', '.join(sorted(shipped))}"
        )
    return placed_line(read_line(path if path.is_file() else shipped[circuit.file]), circuit), None


def open_event(name_or_path: str) -> tuple[Event, RacingLine, Outline | None]:
    path = find_event(name_or_path)
    event = read_event(path)
    return event, *find_circuit(event, path)
