"""The options that several subcommands share."""

import json
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

from liftcoast.bundle.bundle import DEFAULT_EVENT
from liftcoast.cli.parser import number
from liftcoast.errors import InputError, require_between
from liftcoast.facts.settings import MOST_SET_MARGIN_C, MOST_SET_RESERVE_KWH
from liftcoast.feeds.values import parse_number


def add_common(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--event",
        default=SUPPRESS,
        help=f"a shipped name or a bundle's folder (default {DEFAULT_EVENT})",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON object a line")
    parser.add_argument(
        "--reserve", type=number, metavar="KWH", help="energy kept at the flag (default 0.05)"
    )
    parser.add_argument(
        "--margin",
        type=number,
        metavar="DEGC",
        help="kept under the temperature limit (default 0.2)",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="edit a rule or a setting, such as rules.laps=35, attack_on=[7] or heat_scale=1.05",
    )


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """The values of `--set NAME=VALUE`, each a number, a word or JSON."""
    changes = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set is {assignment!r}; allowed is NAME=VALUE")
        try:
            changes[name.strip()] = json.loads(text)
        except ValueError:
            changes[name.strip()] = text if text.isalpha() else parse_number(text, name)
    return changes


def changes_from(options: Namespace) -> dict[str, Any]:
    changes = parse_assignments(options.set)
    for option, name, most, unit in (
        ("reserve", "reserve_kwh", MOST_SET_RESERVE_KWH, "kWh"),
        ("margin", "margin_c", MOST_SET_MARGIN_C, "°C"),
    ):
        if (value := getattr(options, option)) is not None:
            require_between(f"--{option}", value, 0, most, unit)
            changes[name] = value
    return changes


def print_json(objects: Iterable[dict[str, Any]]) -> None:
    for item in objects:
        print(json.dumps(item, allow_nan=False))
