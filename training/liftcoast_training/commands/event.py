"""The subcommands that write, change and check an event file, and draw its circuit."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from liftcoast.cli.options import parse_assignments
from liftcoast.cli.parser import count, number
from liftcoast.errors import InputError
from liftcoast.event.editing import ATTACK_ZONE, LAPS
from liftcoast.event.review import Review
from liftcoast.files import replace_file
from liftcoast_training.commands.options import Subcommands, add_command

if TYPE_CHECKING:
    from liftcoast_training.new_event import CircuitFile

TEMPLATES = ("gen2", "gen3", "gen4", "gen4-sprint")
_USUAL_ATTACK_ZONE = 0.3
_FIGURES = {
    "title": "title",
    "start_m": "circuit.start_m",
    "reverse": "circuit.reverse",
    "length_m": "circuit.length_m",
    "attack_zone": ATTACK_ZONE,
    "laps": LAPS,
}
"""The figure of the event that each option sets."""


def add_commands(subcommands: Subcommands) -> None:
    new = add_command(subcommands, "new", _new, "write a commented event file for a circuit", "")
    new.add_argument("event", type=Path, help="the TOML file to write")
    edit = add_command(
        subcommands, "edit", _edit, "change an event file, and work out its lap and ranges again"
    )
    edit.add_argument("--out", type=Path, help="a new TOML file, in place of changing this one")
    check = add_command(subcommands, "check", _check, "say whether an event makes sense")
    for sub in (new, edit):
        sub.add_argument("--template", choices=TEMPLATES, required=sub is new)
        _add_circuit_files(sub.add_mutually_exclusive_group(required=sub is new))
        sub.add_argument("--title")
        sub.add_argument("--start-m", type=number, help="the start line's distance along the file")
        sub.add_argument(
            "--reverse", action="store_const", const=True, help="race against the points' order"
        )
        sub.add_argument("--length-m", type=number, help="scale to this official length")
        sub.add_argument("--attack-zone", type=number, help="as a share of the lap")
        sub.add_argument("--laps", type=count, help="worked out from the pace unless given")
        sub.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="set a figure, such as rules.energy_kwh=38.5 or car.race_power_kw=300",
        )
    for sub in (new, edit, check):
        sub.add_argument("--json", action="store_true", help="print the findings as a JSON object")

    line = add_command(
        subcommands, "line", _line, "work out the racing line, and draw or save it", ""
    )
    sources = line.add_mutually_exclusive_group(required=True)
    sources.add_argument("event", nargs="?", help="a shipped name, or a TOML file")
    _add_circuit_files(sources)
    line.add_argument("--preview", type=Path, help="a PNG file to draw")
    line.add_argument("--out", type=Path, help="a file to save it in, ending in racing_line.json")
    line.add_argument(
        "--json", action="store_true", help="only print the circuit's points, as its file has them"
    )


def _add_circuit_files(group: Any) -> None:
    group.add_argument("--outline", type=Path, help="GeoJSON, GPX, KML, KMZ or CSV")
    group.add_argument("--logged-lap", type=Path, help="a logger's CSV or GPX, with positions")


def _circuit_file(options: Namespace) -> "CircuitFile | None":
    from liftcoast_training.new_event import CircuitFile

    path = options.outline or options.logged_lap
    return CircuitFile(path, logged=not options.outline) if path else None


def _changes(options: Namespace) -> dict[str, Any]:
    named = {figure: getattr(options, option) for option, figure in _FIGURES.items()}
    given = {figure: value for figure, value in named.items() if value is not None}
    return given | parse_assignments(options.set)


def _new(options: Namespace) -> None:
    from liftcoast_training.new_event import write_event

    changes = {"title": options.event.stem, ATTACK_ZONE: _USUAL_ATTACK_ZONE} | _changes(options)
    review = write_event(options.event, changes, None, options.template, _circuit_file(options))
    _tell(options, review, options.event, written=True)


def _edit(options: Namespace) -> None:
    from liftcoast_training.events import find_event
    from liftcoast_training.new_event import write_event

    earlier = find_event(options.event)
    if earlier != Path(options.event) and not options.out:
        raise InputError(
            f"{options.event} is a shipped event; name a file for your copy with --out"
        )
    path = options.out or earlier
    review = write_event(path, _changes(options), earlier, options.template, _circuit_file(options))
    _tell(options, review, path, written=True)


def _check(options: Namespace) -> None:
    from liftcoast_training.event_checks import review_event
    from liftcoast_training.events import open_event
    from liftcoast_training.race_pace import RacePace

    event, line, _ = open_event(options.event)
    _tell(options, review_event(event, RacePace(event, line)), Path(options.event), written=False)


def _tell(options: Namespace, review: Review, path: Path, written: bool) -> None:
    """With `--json` the findings are the answer, so a refusal among them is no failure."""
    from liftcoast_training.event_checks import enforce

    if options.json:
        print(msgspec.json.encode(review).decode())
        return
    print(review.summary)
    if written:
        picture = path.with_suffix(".png")
        print(f"Wrote {path}" + f"; check the circuit in {picture}" * picture.exists())
    enforce(review, path)


def _line(options: Namespace) -> None:
    from liftcoast_training.events import find_event, open_event
    from liftcoast_training.lapsim.outline import Outline
    from liftcoast_training.lapsim.racing_line import racing_line
    from liftcoast_training.new_event import circuit_as_filed, circuit_map

    file = _circuit_file(options)
    if options.json:
        if options.out or options.preview:
            raise InputError("--json goes with neither --out nor --preview")
        circuit = file.read() if file else circuit_as_filed(find_event(options.event))
        print(msgspec.json.encode(circuit_map(circuit)).decode())
        return
    if file is None:
        event, line, outline = open_event(options.event)
        title, zone = event.title, event.rules.attack.zone
    else:
        title, zone, circuit = file.path.stem, None, file.read()
        outline = circuit if isinstance(circuit, Outline) else None
        line = racing_line(circuit, title, "") if isinstance(circuit, Outline) else circuit
    if options.out:
        replace_file(options.out, msgspec.json.encode(line) + b"\n")
    if options.preview:
        from liftcoast_training.lapsim.preview import draw_preview

        draw_preview(options.preview, title, line, outline, zone)
    print(f"The racing line is {line.length_m:,.0f} m long.")
