"""The subcommand that fits an event to real laps."""

from argparse import Namespace

from liftcoast.errors import require_count
from liftcoast_training.commands.options import Subcommands, add_command, add_workers


def add_commands(subcommands: Subcommands) -> None:
    fit = add_command(
        subcommands, "fit", _fit, "fit the figures named under [fit] to its race and lap times"
    )
    fit.add_argument("--write", action="store_true", help="put the result into the event file")
    add_workers(fit)


def _fit(options: Namespace) -> None:
    from liftcoast_training.calibration import fit_event, write_figures
    from liftcoast_training.events import find_event, open_event

    event, line, _ = open_event(options.event)
    require_count("--workers", options.workers, 1, 256)
    values = fit_event(event, line, options.workers, print)
    print("Fitted:", ", ".join(f"{name} = {value}" for name, value in values.items()))
    if options.write:
        write_figures(find_event(options.event), values)
