"""The `liftcoast-train` command: its messages and exit statuses."""

import signal
import sys
from collections.abc import Sequence

from liftcoast.cli.parser import Parser, run
from liftcoast.stopping import on_stop
from liftcoast_training.commands import event, field, fit, measure, train
from liftcoast_training.processes import ChildDiedError


def _parser() -> Parser:
    parser = Parser(prog="liftcoast-train", description="From an event file to a trained bundle.")
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (event, fit, train, field, measure):
        group.add_commands(subcommands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        with on_stop(signal.default_int_handler):
            return run(_parser(), arguments)
    except KeyboardInterrupt:
        print(
            "liftcoast-train: stopped; --resume goes on from the last checkpoint, as study always does",
            file=sys.stderr,
        )
        return 130
    except ModuleNotFoundError as error:
        print(f"liftcoast-train: {error.name} is missing; install the train extra", file=sys.stderr)
        return 1
    except (ChildDiedError, OSError) as error:
        print(f"liftcoast-train: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
