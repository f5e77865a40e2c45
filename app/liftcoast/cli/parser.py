"""What both commands share: typed options, and bad input reported in one line with status 2."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from liftcoast.errors import InputError
from liftcoast.feeds.values import parse_count, parse_number


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def typed(parse: Callable[..., Any], *unit: str) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return parse(text, "the value", *unit)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return convert


number, count = typed(parse_number), typed(parse_count)


def run(parser: Parser, arguments: Sequence[str] | None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a legacy console cannot show every name
    try:
        options = parser.parse_args(arguments)
        return int(options.run(options) or 0)
    except InputError as error:
        print(f"{parser.prog}: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
