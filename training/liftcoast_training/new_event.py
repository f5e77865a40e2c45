"""Writing and changing a commented event file, with figures worked out from the lap itself."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from liftcoast.bundle.manifest import EVENT_FILE, LINE_FILE, MANIFEST_FILE
from liftcoast.errors import InputError, print_warnings
from liftcoast.event.circuit import RacingLine, read_line
from liftcoast.event.editing import ATTACK_ZONE, LAPS, differences, edited_event, given_figures
from liftcoast.event.event import Circuit, Event, Source, read_event
from liftcoast.event.review import CircuitMap, Review
from liftcoast.files import replace_file
from liftcoast_training.event_checks import review_event
from liftcoast_training.event_edits import edit_event
from liftcoast_training.events import RESOURCES, find_circuit
from liftcoast_training.lapsim.outline import Outline, distances_m, read_outline
from liftcoast_training.lapsim.racing_line import clean_outline
from liftcoast_training.logged.line import line_from_log
from liftcoast_training.race_pace import RacePace

_SOURCED_TABLES = ("rules.", "car.", "battery.", "qualifying.")
_ENTERED = Source(basis="unverified", note="entered for this event")
_DERIVED = Source(basis="estimated", note="worked out from the simulated lap")


class CircuitFile(NamedTuple):
    """The file that a circuit is taken from: an outline, or a log with positions."""

    path: Path
    logged: bool = False

    def read(self) -> Outline | RacingLine:
        if not self.path.is_file():
            raise InputError(f"the {'log' if self.logged else 'outline'} {self.path} is not a file")
        if self.logged:
            return line_from_log(self.path, self.path.stem)
        if self.path.name.endswith(LINE_FILE):
            return read_line(self.path)
        return clean_outline(read_outline(self.path), Circuit(self.path.name))


def circuit_as_filed(path: Path) -> Outline | RacingLine:
    """An event's circuit, before its start line, direction and length are applied."""
    event = read_event(path)
    unplaced = msgspec.structs.replace(event, circuit=Circuit(event.circuit.file))
    line, outline = find_circuit(unplaced, path)
    return outline or line


def circuit_map(circuit: Outline | RacingLine) -> CircuitMap:
    if isinstance(circuit, Outline):
        points_m, length_m = circuit.centre_m, float(distances_m(circuit.centre_m)[-1])
    else:
        points_m, length_m = circuit.positions_m(), circuit.length_m
    points = tuple((east, north) for east, north in points_m.round(1).tolist())
    return CircuitMap(points, round(length_m, 1), isinstance(circuit, Outline))


def write_event(
    path: Path,
    changes: Mapping[str, Any],
    earlier: Path | None = None,
    template: str | None = None,
    circuit: CircuitFile | None = None,
) -> Review:
    """Write an event from a template, from an `earlier` event file, or from both.

    With both, the earlier event gives only its title and its circuit. The lap count is worked out
    for a timed race, for a template's, and where `changes` gives None for it. An event that makes
    no sense is written all the same, so that it can be put right or fitted.
    """
    from liftcoast_training.lapsim.preview import draw_preview  # a map alone needs no matplotlib

    _require_writable(path, earlier)
    start = RESOURCES / "templates" / f"{template}.toml" if template else earlier
    assert start
    as_written = read_event(start)
    placed, own_line = _on_its_circuit(as_written, path, earlier, circuit)
    given = given_figures(changes)
    event = edited_event(placed, given)
    entered = sorted(differences(placed, event).keys() | (given.keys() & {LAPS}))
    count_laps = LAPS not in given and bool(template or event.rules.clock or LAPS in changes)

    path.parent.mkdir(parents=True, exist_ok=True)
    with _saved_beside(path, own_line):
        line, outline = find_circuit(event, path)
        pace = RacePace(event, line)
        derived = {LAPS: pace.likely_laps()} if count_laps else {}
        derived |= pace.derived_figures(derived.get(LAPS, event.rules.laps))
        derived = {name: value for name, value in derived.items() if name not in given}
        event = edited_event(event, derived)
        sources = dict.fromkeys(entered, _ENTERED) | dict.fromkeys(derived, _DERIVED)
        sources = {name: its for name, its in sources.items() if name.startswith(_SOURCED_TABLES)}
        edit_event(path, differences(as_written, event), sources, start)
    if (picture := path.with_suffix(".png")).exists() or path != earlier:
        draw_preview(picture, event.title, line, outline, event.rules.attack.zone)
    return review_event(event, pace)


def derive_again(path: Path) -> None:
    """Bring the typical lap, the ranges and a timed race's count into line with a changed car."""
    review = write_event(path, {}, earlier=path)
    print(review.summary)
    print_warnings(finding.text for finding in review.findings)


def _require_writable(path: Path, earlier: Path | None) -> None:
    if path != earlier and (path.suffix != ".toml" or path.exists()):
        raise InputError(f"{path} must be a new file whose name ends in .toml")
    if earlier and earlier.name == EVENT_FILE and earlier.with_name(MANIFEST_FILE).is_file():
        raise InputError(
            f"{earlier} is a bundle's own copy; change the event file that it was trained from"
        )


def _on_its_circuit(
    event: Event, path: Path, earlier: Path | None, circuit: CircuitFile | None
) -> tuple[Event, RacingLine | None]:
    """The event as it is to be seen from `path`, and the racing line to save beside it, if any."""
    placement, kept, line = event.circuit, {}, None
    if earlier:
        old = read_event(earlier)
        placement, kept = old.circuit, {"title": old.title, ATTACK_ZONE: old.rules.attack.zone}
    if circuit:
        placement = Circuit(_seen_from(path.parent, circuit.path))
        line = found if isinstance(found := circuit.read(), RacingLine) else None
    elif earlier and earlier != path and (file := earlier.parent / placement.file).is_file():
        placement = msgspec.structs.replace(placement, file=_seen_from(path.parent, file))
        # A copy has a line of its own, or a fit to either event would change both.
        line = read_line(file) if file.name.endswith(LINE_FILE) else None
    if line:
        placement = msgspec.structs.replace(placement, file=_line_path(path).name)
    return edited_event(msgspec.structs.replace(event, circuit=placement), kept), line


def _line_path(path: Path) -> Path:
    return path.with_suffix(f".{LINE_FILE}")


@contextmanager
def _saved_beside(path: Path, line: RacingLine | None) -> Iterator[None]:
    """Save the line, and put back what was there if the event cannot be written after all."""
    if line is None:
        yield
        return
    file = _line_path(path)
    before = file.read_bytes() if file.is_file() else None
    replace_file(file, msgspec.json.encode(line) + b"\n")
    try:
        yield
    except BaseException:
        if before is None:
            file.unlink()
        else:
            replace_file(file, before)
        raise


def _seen_from(folder: Path, file: Path) -> str:
    """A relative path, so that the two can be moved together, unless they are on different drives."""
    try:
        return Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
    except ValueError:
        return file.resolve().as_posix()
