"""`liftcoast`: the window, or a subcommand that needs no display."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from liftcoast.cli.parser import Parser, run
from liftcoast.fault_log import report_fault, start_fault_log


def _window(options: Namespace) -> int:
    from liftcoast.gui.app import run_window  # Qt takes longer to import than a plan takes to make

    return run_window(options.event, options.race)


def main(arguments: Sequence[str] | None = None) -> int:
    from liftcoast.cli import (  # training shares only the parser
        compare,
        live,
        plan,
        practice,
        replay,
    )
    from liftcoast.cli.options import add_common

    parser = Parser(
        prog="liftcoast",
        description="Energy, thermal and attack-mode calls. With no command, the window opens.",
    )
    parser.add_argument("--event", help="start a new race on this shipped event or bundle folder")
    parser.add_argument(
        "--race", type=Path, metavar="FILE", help="open this race log instead of the last one"
    )
    parser.set_defaults(run=_window)
    commands = parser.add_subparsers(metavar="COMMAND")
    for module in (plan, compare, live, replay, practice):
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
