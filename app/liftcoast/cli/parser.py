"""What both commands share: typed options, and bad input reported in one line with status 2."""

import argparse
import errno
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from liftcoast.errors import InputError
from liftcoast.feeds.values import parse_count, parse_number

_PIPE_CLOSED = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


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
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write a file or a pipe in a code page, which lacks most letters and "−".
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        options = parser.parse_args(arguments)
        status = int(options.run(options) or 0)
        print(end="", flush=True)  # a closed pipe shows here, and not as Python exits
        return status
    except InputError as error:
        print(f"{parser.prog}: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except OSError as error:
        if error.errno not in _PIPE_CLOSED or error.filename:
            raise
        # The reader, such as head, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
