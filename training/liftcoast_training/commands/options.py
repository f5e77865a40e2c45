"""What several subcommands have in common."""

import os
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from liftcoast.cli.parser import Parser, count

Subcommands = Any
"""What `add_subparsers` returns, for which argparse has no public type."""

MINUTES = 0.001, 10_000
"""The least and the most processor time that a run may be given."""


def add_command(
    subcommands: Subcommands,
    name: str,
    action: Callable[[Namespace], None],
    summary: str,
    source: str = "event",
) -> Parser:
    """A subcommand whose first argument is an event, a bundle, or neither if `source` is empty."""
    sub: Parser = subcommands.add_parser(name, help=summary, description=summary)
    sub.set_defaults(run=action)
    if source:
        kind = "a TOML file" if source == "event" else "a folder"
        sub.add_argument(source, help=f"a shipped name, or {kind}")
    return sub


def add_workers(sub: Parser) -> None:
    sub.add_argument("--workers", type=count, default=max(2, min(os.cpu_count() or 2, 8)))
    sub.add_argument("--seed", type=count, default=0)
    sub.add_argument(
        "--quick", action="store_true", help="a rough run of seconds, to try the chain"
    )
