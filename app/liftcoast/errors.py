"""The one error that users are meant to see, and the checks that raise it."""

import math
import sys
from collections.abc import Iterable


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause."""


def print_warnings(warnings: Iterable[str]) -> None:
    """Tell a command's user, on standard error, of input that was only used in part."""
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def require_between(name: str, value: float, low: float, high: float, unit: str = "") -> None:
    if not low <= value <= high:  # NaN fails this too
        unit = f" {unit}" if unit else ""
        shown = "not a number" if math.isnan(value) else f"{value:g}"
        raise InputError(f"{name} is {shown}; allowed is {low:g} to {high:g}{unit}")


def require_count(name: str, value: float, low: int, high: int) -> None:
    require_between(name, value, low, high)
    if value != int(value):
        raise InputError(f"{name} is {value:g}; allowed is a whole number from {low} to {high}")


def require_readable(source: object, found_format: int, newest_format: int) -> None:
    if found_format > newest_format:
        raise InputError(
            f"{source} has format {found_format}, and this liftcoast reads up to {newest_format}; "
            "upgrade it"
        )
