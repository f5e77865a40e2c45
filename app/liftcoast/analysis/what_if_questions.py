"""The what-ifs that can be asked during a race, and the short lines that stand for them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from liftcoast.errors import InputError, require_between, require_count
from liftcoast.event.rules import MAX_LAPS
from liftcoast.facts.settings import MOST_EXTRA_KWH, MOST_SET_MARGIN_C

MOST_LINE_CHARACTERS = 80
USUAL_EXTRA_KWH = 0.1
MOST_RAIN_S = 30.0


@dataclass(frozen=True)
class SafetyCar:
    """A safety car comes after `in_laps` more racing laps."""

    in_laps: int = 0
    for_laps: int = 2

    def __post_init__(self) -> None:
        require_count("the number of laps before the safety car", self.in_laps, 0, MAX_LAPS)
        require_count("the number of laps behind the safety car", self.for_laps, 1, 10)


@dataclass(frozen=True)
class MoreLaps:
    """The race is this many laps longer than the call is planned for; less than 0 is shorter."""

    laps: int = 1

    def __post_init__(self) -> None:
        require_count("the change in laps", self.laps, -10, 10)


@dataclass(frozen=True)
class Push:
    """Each of the next laps uses this much more than planned; less than 0 saves."""

    laps: int = 3
    extra_kwh: float = USUAL_EXTRA_KWH

    def __post_init__(self) -> None:
        require_count("the number of laps", self.laps, 1, MAX_LAPS)
        require_between("the energy a lap", abs(self.extra_kwh), 0, MOST_EXTRA_KWH, "kWh")


@dataclass(frozen=True)
class Bank:
    """At least `kwh` is left after `lap`."""

    kwh: float
    lap: int

    def __post_init__(self) -> None:
        require_between("the energy to bank", self.kwh, 0, 150, "kWh")
        require_count("the lap", self.lap, 1, MAX_LAPS)


@dataclass(frozen=True)
class AttackOn:
    """The next attack is on this lap; None is the coming one."""

    lap: int | None = None


@dataclass(frozen=True)
class PitOn:
    """The Pit Boost stop is at the end of this lap; None is the coming one."""

    lap: int | None = None
    kwh: float | None = None


@dataclass(frozen=True)
class Rain:
    """It is wet from now on, and every car is this much slower a lap; None is the usual amount."""

    slower_s: float | None = None

    def __post_init__(self) -> None:
        require_between("the time lost a lap", self.slower_s or 0, 0, MOST_RAIN_S, "s")


@dataclass(frozen=True)
class Hotter:
    """The battery is this much hotter than it is taken to be."""

    by_c: float = 2.0

    def __post_init__(self) -> None:
        require_between("the rise in temperature", self.by_c, 0, MOST_SET_MARGIN_C, "°C")


Question: TypeAlias = SafetyCar | MoreLaps | Push | Bank | AttackOn | PitOn | Rain | Hotter


class Phrase(NamedTuple):
    """One kind of line. Any beginning of its first word will do, if no other word begins so."""

    words: tuple[str, ...]
    example: str
    meaning: str
    most_numbers: int
    build: Callable[..., Question]


def _bank(kwh: float | None = None, lap: int | None = None) -> Bank:
    if kwh is None or lap is None:
        raise InputError("bank needs the energy and then the lap, as in 'bank 19.5 20'")
    return Bank(kwh, lap)


def _save(laps: int = 3, kwh: float = USUAL_EXTRA_KWH) -> Push:
    return Push(laps, -abs(kwh))


PHRASES = (
    Phrase(("sc", "safety"), "sc 5 2", "a safety car in 5 laps, for 2; now if bare", 2, SafetyCar),
    Phrase(("more",), "+1", "a lap more", 1, MoreLaps),
    Phrase(("fewer", "less"), "-1", "a lap fewer", 1, lambda laps=1: MoreLaps(-abs(laps))),
    Phrase(("push", "spend"), "push 3 0.1", "3 laps with 0.1 kWh more on each", 2, Push),
    Phrase(("save", "lift"), "save 3 0.1", "3 laps with 0.1 kWh less on each", 2, _save),
    Phrase(("bank",), "bank 19.5 20", "19.5 kWh left after lap 20", 2, _bank),
    Phrase(("attack", "am"), "attack 12", "the next attack on lap 12; now if bare", 1, AttackOn),
    Phrase(("pit", "box", "boost"), "pit 14", "Pit Boost after lap 14; now if bare", 2, PitOn),
    Phrase(("rain", "wet"), "rain 8", "rain, with laps 8 s slower", 1, Rain),
    Phrase(("hotter", "heat"), "hot 2", "a battery 2 °C hotter", 1, Hotter),
)
_FILLERS = frozenset(
    {"what", "if", "a", "the", "in", "on", "at", "by", "for", "after", "now", "lap", "laps"}
    | {"car", "mode", "battery", "left", "kwh", "s", "c", "l"}
)
_TOKEN = re.compile(r"(?P<number>[+-]?(?:\d+(?:[.,]\d+)?|\.\d+))|[^\W\d]+")


def parse_question(line: str) -> Question:
    """A line such as `sc 5`, `+1` or `push for 3 laps`. `PHRASES` lists the kinds."""
    if len(line) > MOST_LINE_CHARACTERS:
        raise InputError(f"a what-if has at most {MOST_LINE_CHARACTERS} characters")
    tokens = list(_TOKEN.finditer(line.lower().replace("−", "-")))
    typed = [token[0] for token in tokens]
    figures = [float(token[0].replace(",", ".")) for token in tokens if token["number"]]
    numbers = [int(figure) if figure.is_integer() else figure for figure in figures]
    words = [token[0] for token in tokens if not token["number"] and token[0] not in _FILLERS]
    if not words and len(numbers) == 1 and any(token[0] in "+-" for token in typed):
        words = ["more"]
    phrase = _phrase(words or [token for token in typed if token == "a"], line)
    if len(numbers) > phrase.most_numbers:
        raise InputError(f"{line.strip()!r} has too many numbers; try {phrase.example!r}")
    if phrase.build is SafetyCar and "for" in typed:
        before = sum(bool(token["number"]) for token in tokens[: typed.index("for")])
        numbers = numbers if before or not numbers else [*(numbers[1:] or [0]), numbers[0]]
    if phrase.build is SafetyCar and numbers and {"on", "at"} & set(typed):
        raise InputError("give the laps until the safety car, as in 'sc in 5'")
    if phrase.build is _bank and "kwh" in typed[-1:]:
        numbers.reverse()
    return phrase.build(*numbers)


def _phrase(words: list[str], line: str) -> Phrase:
    found = {
        phrase
        for word in words
        for phrase in PHRASES
        if any(known.startswith(word) for known in phrase.words)
    }
    known = all(any(w.startswith(word) for p in found for w in p.words) for word in words)
    if len(found) == 1 and known:
        return found.pop()
    examples = ", ".join(p.example for p in PHRASES if p in found or not (known and found))
    raise InputError(f"{line.strip()!r} is not a what-if; try {examples}")
