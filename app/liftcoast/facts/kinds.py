"""Every kind of fact, and how a JSON object becomes facts."""

import functools
import json
import operator
import re
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import msgspec.inspect

from liftcoast.errors import InputError
from liftcoast.facts import decisions, laps, timing
from liftcoast.facts import field as field_facts
from liftcoast.facts.decisions import Change
from liftcoast.facts.fact import Fact
from liftcoast.facts.laps import Activation, Boost, CarLapFact, LapDone, LapFact
from liftcoast.facts.timing import Ruling

KINDS: dict[str, type[Fact]] = {
    str(kind.__struct_config__.tag): kind
    for module in (laps, timing, decisions, field_facts)
    for kind in vars(module).values()
    if isinstance(kind, type)
    and issubclass(kind, Fact)
    and kind.__struct_config__.tag != kind.__name__
}
"""By the name that each is stored under, which is its class's `tag`."""
TOLD_KINDS = (
    *("reading", "crossing", "attack", "boost", "flag", "clock"),
    *("official", "retired", "penalty", "weather"),
)
"""The kinds that the manual offers. The others are parts of a reading, or the race's own."""

COLUMNS: dict[str, tuple[type[LapFact], str]] = {
    "attack": (Activation, "taken"),
    "pit": (Boost, "taken"),
    **{
        field: (kind, field)
        for kind in KINDS.values()
        if issubclass(kind, LapFact)
        for field in kind.__struct_fields__
        if field not in (*CarLapFact.__struct_fields__, "taken")
    },
}
"""Each column of a lap log, with the kind of fact and the field that hold it."""
FILE_COLUMNS = ("entered", "event", "bundle", "format")
"""The columns in which an exported lap log describes itself. They hold no fact."""
AS_CALLED = "called"
"""In a column where an empty cell means no, this stands for a lap that nobody reported on."""

ANY_FACT: Any = functools.reduce(operator.or_, KINDS.values())
"""The type that stored facts are decoded as."""


def facts_from(told: Mapping[str, Any]) -> list[Fact]:
    """The facts in an object of one of the `TOLD_KINDS`."""
    if not isinstance(told, Mapping):
        raise InputError(f"a fact is {_shown(told)}; allowed is an object with a kind")
    fields = dict(told)
    if not isinstance(name := fields.pop("kind", None), str) or name not in TOLD_KINDS:
        raise InputError(f"kind is {_shown(name)}; allowed is one of {', '.join(TOLD_KINDS)}")
    if name == "reading":
        return row_facts(fields)
    fact = checked(KINDS[name], fields)
    if fact.blank and "taken" not in fields:
        raise InputError(f"{name} needs taken, which is true or false")
    if not isinstance(fact, Ruling):
        return [fact]
    if not fact.subject:
        raise InputError("official needs any of laps, deduction_kwh, added_time_s and order")
    unsaid = dict.fromkeys(fact.subject)
    return [
        msgspec.structs.replace(fact, **unsaid | {figure: getattr(fact, figure)})
        for figure in fact.subject
    ]


def row_facts(row: Mapping[str, Any]) -> list[Fact]:
    """A lap log's row as the facts that it holds. It may also have a `car` and a `source`."""
    cells = dict(row)
    shared = {name: cells.pop(name) for name in ("lap", "source", "told_s") if name in cells}
    own = shared | {"car": cells.pop("car", None)}
    if (changes := cells.pop("changes", None)) is None:
        changes = {}
    if not isinstance(changes, Mapping):
        raise InputError(f"changes is {_shown(changes)}; allowed is an object of settings")
    parts: dict[type[LapFact], dict[str, Any]] = {LapDone: {}}
    for column, value in cells.items():
        if column in FILE_COLUMNS or (isinstance(value, str) and value == AS_CALLED):
            continue
        if column not in COLUMNS:
            raise InputError(
                f"a reading has no field {_shown(column)}; allowed are the columns of a lap log"
            )
        kind, field = COLUMNS[column]
        if field != column and not isinstance(_as_json_has_it(column, value), bool | None):
            raise InputError(f"{column} is {_shown(value)}; allowed is true or false")
        parts.setdefault(kind, {})[field] = value
    return [
        *(
            checked(kind, (own if issubclass(kind, CarLapFact) else shared) | fields)
            for kind, fields in parts.items()
        ),
        *(checked(Change, own | {"name": name, "value": v}) for name, v in changes.items()),
    ]


def grid_facts(
    cars: Sequence[str], changes: Mapping[str, Any] | None, **readings: float | None
) -> list[Fact]:
    """The facts that these cars start a race from. A reading that is None was not taken."""
    given = {name: value for name, value in readings.items() if value is not None}
    facts = row_facts({"lap": 0, "changes": changes})
    for car in cars if len(cars) > 1 else [None]:
        facts += row_facts({"lap": 0, "car": car, **given})
    return [fact for fact in facts if not isinstance(fact, LapDone)]


def checked(kind: type[Fact], fields: Mapping[str, Any]) -> Fact:
    """A fact of this kind, or an error that names the field at fault and what it allows."""
    plain = {str(name): _as_json_has_it(name, value) for name, value in fields.items()}
    try:
        return msgspec.convert(plain, kind)
    except msgspec.ValidationError as error:
        info = msgspec.inspect.type_info(kind)
        assert isinstance(info, msgspec.inspect.StructType)
        for field in info.fields:
            if field.name in plain and re.search(rf" - at `\$\.{field.name}\b", str(error)):
                shown, allowed = _shown(plain[field.name]), _allowed(field.type)
                raise InputError(f"{field.name} is {shown}; allowed is {allowed}") from error
        reason = str(error)[:200].replace("`", "").replace("Object missing", "the fact lacks the")
        raise InputError(reason.replace("Object contains", "the fact has the")) from error


def _as_json_has_it(name: str, value: Any) -> Any:
    """A copy that a log can store and read back. JSON does not tell 12.0 from 12."""
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 1e9 else value
    if value is None or type(value) is bool or (type(value) is str and value.isascii()):
        return value
    if type(value) is int and abs(value) < 1e9:
        return value
    try:
        plain = json.loads(json.dumps(value, default=_plain, ensure_ascii=False).encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} is not what JSON can hold: {error}") from error
    return _as_json_has_it(name, plain) if type(plain) is float else plain


def _plain(value: Any) -> Any:
    """numpy's and pandas' numbers, and any mapping, as Python's own."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, type) or not hasattr(value, "tolist"):
        raise TypeError(f"{type(value).__name__} is neither a number nor text")
    return value.tolist()


def _shown(value: Any) -> str:
    if isinstance(value, int) and abs(value) > 1e30:  # Python will not spell out the longest
        return "a huge number"
    return f"{value:g}" if isinstance(value, float) else reprlib.repr(value)


def _allowed(info: msgspec.inspect.Type) -> str:
    types = msgspec.inspect
    match info:
        case types.UnionType():
            return " or ".join(filter(None, map(_allowed, info.types)))
        case types.LiteralType():
            return ", ".join(map(str, info.values))
        case types.IntType(ge=low, le=high) if high:
            return f"a whole number from {low} to {high}"
        case types.FloatType(ge=low, le=high) if high:
            return f"{low:g} to {high:g}"
        case types.StrType(min_length=low, max_length=high):
            return f"text of {low or 0} to {high} characters"
        case types.IntType() | types.FloatType():
            return "a number"
        case types.BoolType():
            return "true or false"
        case types.VarTupleType():
            return f"a list of up to {info.max_length}, each {_allowed(info.item_type)}"
    return ""
