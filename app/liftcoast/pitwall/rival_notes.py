"""What the engineer sees of a rival on television, typed in a few keys, as facts."""

from liftcoast.errors import InputError
from liftcoast.facts.fact import Fact
from liftcoast.facts.kinds import facts_from
from liftcoast.facts.laps import LapDone
from liftcoast.feeds.values import parse_car, parse_number, parse_seconds
from liftcoast.pitwall.race import Race

EXAMPLES = "37 a, 37 a 4:00, 37 p, 37 out, or 37 61 for 61 % of energy"


def rival_facts(race: Race, note: str) -> list[Fact]:
    """An attack goes on the lap that the car is on, and its energy on the lap that it last ended."""
    number, *words = note.split() or [""]
    if not words:
        raise InputError(f"a note on a rival is its number and what it did, such as {EXAMPLES}")
    car = parse_car(number)
    if car in race.facts.team:
        raise InputError(f"car {car} is the team's own; enter its laps in the boxes")
    if not (laps := race.crossings.of(car)) and race.crossings.by_car:
        raise InputError(f"the timing has no car {car}")
    done = max(laps, default=0)
    match [word.lower() for word in words]:
        case ["a" | "attack", *time] if len(time) < 2:
            told = {"kind": "attack", "lap": done + 1, "taken": True}
            told["attack_s"] = parse_seconds(time[0], "the attack's time") if time else None
        case ["p" | "pit"]:  # the line may lie before the garage
            told = {"kind": "boost", "lap": done + (not (laps and laps[done].pit)), "taken": True}
        case ["out"]:
            told = {"kind": "retired", "lap": done}
        case [figure, *_] if figure[0].isdigit():
            text = " ".join(words)
            name, unit = ("kwh", "kWh") if text.lower().endswith("kwh") else ("pct", "%")
            energy = parse_number(text, "the rival's energy", unit)
            told = {"kind": "reading", "lap": done, f"energy_{name}": energy}
        case _:
            raise InputError(f"the note is {note[:40]!r}; allowed is such as {EXAMPLES}")
    return [fact for fact in facts_from(told | {"car": car}) if not isinstance(fact, LapDone)]
