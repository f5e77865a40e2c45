"""`liftcoast`: the window, or a subcommand that needs no display."""

import atexit
import gc
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from liftcoast.cli.parser import Parser, number, run
from liftcoast.fault_log import report_fault, start_fault_log
from liftcoast.feeds.values import parse_car

_RUN_FROM_SCRIPTS = ("plan", "compare", "replay", "debrief", "practice", "forecast")
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _window(options: Namespace) -> int:
    from liftcoast.analysis.launch import Launch, rehearsal
    from liftcoast.gui.app import run_window  # Qt takes longer to import than a plan takes to make

    cars = tuple(map(parse_car, options.car))
    launch = Launch(options.event, options.race, cars, options.feed, options.speed)
    if options.demo:
        demo = rehearsal(options.speed)
        launch = demo._replace(event=launch.event or demo.event, cars=cars or demo.cars)
    return run_window(launch)


def _commands(first_word: str) -> list[ModuleType]:
    """The subcommands' modules, which take longer to import than most commands take to run."""
    if first_word in _RUN_FROM_SCRIPTS:
        return [import_module(f"{__name__}.{first_word}")]
    from liftcoast.cli import compare, debrief, forecast, live, plan, practice, replay

    return [plan, compare, live, replay, debrief, practice, forecast]


def main(arguments: Sequence[str] | None = None) -> int:
    first_word = next(iter(sys.argv[1:] if arguments is None else arguments), "")
    if arguments is None and first_word in _RUN_FROM_SCRIPTS:
        # The process is ours and will soon end, so searching its modules for garbage is a waste.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    from liftcoast.cli.options import add_common

    parser = Parser(
        prog="liftcoast",
        description="Energy, thermal and attack-mode calls. With no command, the window opens.",
    )
    parser.add_argument("--event", help="start a new race on this shipped event or bundle folder")
    parser.add_argument(
        "--race", type=Path, metavar="FILE", help="open this race log instead of the last one"
    )
    parser.add_argument("--car", action="append", default=[], help="a team car; twice for two")
    feeds = parser.add_mutually_exclusive_group()
    feeds.add_argument("--feed", help="follow this timing server, or rehearse this file")
    feeds.add_argument("--demo", action="store_true", help="start the made-up race of 22 cars")
    parser.add_argument("--speed", type=number, default=1.0, help="of a rehearsal (default 1)")
    parser.set_defaults(run=_window)
    commands = parser.add_subparsers(metavar="COMMAND")
    for module in _commands(first_word):
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        add_common(command)
        module.add_options(command)
        command.set_defaults(run=module.run)
    start_fault_log()
    try:
        return run(parser, arguments)
    except Exception as error:
        print(f"liftcoast: {report_fault(error)}", file=sys.stderr)
        return 1
