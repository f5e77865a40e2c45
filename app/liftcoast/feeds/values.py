"""Parses numbers, times and yes or no as people type them, in any locale."""

import re
from contextlib import suppress

from liftcoast.errors import InputError

_SIMPLE = re.compile(r"-?\d{1,15}(\.\d{1,20})?")
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")
_GROUPED = re.compile(r"[+-]?\d{1,3}(?:([., '’])\d{3})(?:\1\d{3})*((?!\1)[.,]\d+)?")
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,3}):([0-5]?\d(?:[.,]\d*)?)")
_CAR = re.compile(r"[A-Za-z]{0,3}[0-9]{1,6}[A-Za-z]{0,3}")
_UNITS = {"kWh": "kwh", "°C": "°c|ºc|\ufffdc|c|°", "%": "%", "s": "s|sec", "m": "m"}
_YES, _NO = {"1", "1.0", "1,0", "true", "yes", "y", "x"}, {"0", "0.0", "0,0", "false", "no", "n"}
MOST_RANGE_VALUES = 500


def parse_number(text: str, name: str, unit: str = "") -> float:
    """A lone comma is a decimal comma. The figure may be followed by its own unit."""
    if _SIMPLE.fullmatch(text):
        return float(text)
    bare = " ".join(text.lower().replace("−", "-").removeprefix("'").split())
    if unit:
        bare = re.sub(rf" ?({_UNITS[unit]})$", "", bare)
    if len(bare) < 40 and not _PLAIN.fullmatch(bare) and (grouped := _GROUPED.fullmatch(bare)):
        bare = bare.replace(grouped[1], "")
    if len(bare) >= 40 or not _PLAIN.fullmatch(bare):
        example = f"a number of {unit}" if unit else "a number"
        raise InputError(f"{name} is {text[:40]!r}; allowed is {example}, such as 31.45 or 31,45")
    return float(bare.replace(",", "."))


def parse_quantity(text: str, name: str) -> float:
    """A figure in the unit that its name ends in, as `battery_c` and `lap_time` do."""
    last_word = name.rpartition("_")[2]
    if last_word in ("s", "time", "clock"):
        return parse_seconds(text, name)
    return parse_number(
        text, name, {"kwh": "kWh", "pct": "%", "c": "°C", "m": "m"}.get(last_word, "")
    )


def parse_count(text: str, name: str) -> int:
    value = parse_number(text, name)
    if value != int(value):
        raise InputError(f"{name} is {text!r}; allowed is a whole number")
    return int(value)


def parse_seconds(text: str, name: str) -> float:
    """Seconds, `m:ss.fff` or `h:mm:ss.fff`."""
    if ":" not in text:
        return parse_number(text, name, "s")
    if not (clock := _CLOCK.fullmatch(text.strip().removeprefix("'"))):
        raise InputError(f"{name} is {text[:40]!r}; allowed is seconds or a time such as 1:21.5")
    return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))


def parse_car(text: str, name: str = "car") -> str:
    """A car's number, which is text: 007 is not 7."""
    bare = text.strip().lstrip("'# ")
    if _CAR.fullmatch(bare):
        return bare
    with suppress(InputError):  # a spreadsheet may have made 7.0 of it
        if (number := parse_count(bare, name)) >= 0:
            return str(number)
    raise InputError(f"{name} is {text[:40]!r}; allowed is a car's number, such as 7 or 007")


def parse_yes_no(text: str, name: str) -> bool:
    word = text.strip().lower()
    if word not in _YES | _NO:
        raise InputError(f"{name} is {text[:40]!r}; allowed is 1 or 0, yes or no, true or false")
    return word in _YES


def parse_list(text: str, name: str) -> tuple[float, ...]:
    """Numbers apart by spaces, semicolons, or a comma and a space."""
    return tuple(
        parse_number(part, name) for part in re.split(r",\s+|[;\s]+", text.strip()) if part
    )


def parse_laps(text: str, name: str) -> tuple[int, ...]:
    return tuple(parse_count(part, name) for part in re.split(r"[,;\s]+", text.strip()) if part)


def parse_range(text: str, name: str) -> tuple[float, ...]:
    """`first:last:step`, with its end, or a list of values."""
    if ":" not in text:
        return parse_list(text, name)
    parts = [parse_number(part, name) for part in text.split(":")]
    first, last, step = (*parts, 1.0)[:3]
    if len(parts) > 3 or step <= 0 or last < first:
        raise InputError(f"{name} is {text!r}; allowed is first:last:step, rising, such as 20:35:1")
    count = int((last - first) / step + 1e-9) + 1
    if count > MOST_RANGE_VALUES:
        raise InputError(
            f"{name} {text!r} has {count} values; allowed is up to {MOST_RANGE_VALUES}"
        )
    return tuple(round(first + step * index, 9) for index in range(count))
