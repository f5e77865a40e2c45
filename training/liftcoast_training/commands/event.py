"""The subcommands that write an event file and draw its circuit."""

from argparse import Namespace
from pathlib import Path

from liftcoast.cli.parser import count, number
from liftcoast_training.commands.options import Subcommands, add_command

TEMPLATES = ("gen2", "gen3", "gen4", "gen4-sprint")


def add_commands(subcommands: Subcommands) -> None:
    new = add_command(subcommands, "new", _new, "write a commented event file for a circuit", "")
    new.add_argument("event", type=Path, help="the TOML file to write")
    new.add_argument("--template", choices=TEMPLATES, required=True)
    new.add_argument("--outline", type=Path, required=True, help="GeoJSON, GPX, KML, KMZ or CSV")
    new.add_argument("--title")
    new.add_argument("--start-m", type=number, help="the start line's distance along the outline")
    new.add_argument("--reverse", action="store_true", help="race against the order of the points")
    new.add_argument("--length-m", type=number, help="scale the outline to this official length")
    new.add_argument("--attack-zone", type=number, default=0.3, help="as a share of the lap")
    new.add_argument("--laps", type=count, help="worked out from the pace unless given")

    line = add_command(subcommands, "line", _line, "work out the racing line, and draw or save it")
    line.add_argument("--preview", type=Path, help="a PNG file to draw")
    line.add_argument("--out", type=Path, help="a file to save it in, ending in racing_line.json")


def _new(options: Namespace) -> None:
    from liftcoast_training.new_event import write_event

    placement = {
        "start_m": options.start_m,
        "reverse": options.reverse,
        "length_m": options.length_m,
    }
    circuit = {key: value for key, value in placement.items() if value}
    title = options.title or options.event.stem
    event = write_event(
        options.event,
        options.template,
        options.outline,
        title,
        circuit,
        options.attack_zone,
        options.laps,
    )
    low_kwh, high_kwh = event.ranges.epl_kwh
    print(
        f"{event.rules.laps} laps of about {event.rules.typical_lap_s} s, "
        f"EPL from {low_kwh} to {high_kwh} kWh.\n"
        f"Wrote {options.event}; check the circuit in {options.event.with_suffix('.png')}"
    )


def _line(options: Namespace) -> None:
    import msgspec

    from liftcoast.files import replace_file
    from liftcoast_training.events import open_event
    from liftcoast_training.lapsim.preview import draw_preview

    event, line, outline = open_event(options.event)
    if options.out:
        replace_file(options.out, msgspec.json.encode(line) + b"\n")
    if options.preview:
        draw_preview(options.preview, event, line, outline)
    print(f"The racing line is {line.length_m:,.0f} m long.")
