"""Changing an event's figures by their dotted names, such as `rules.attack.count`."""

from collections.abc import Mapping
from typing import Any

import msgspec

from liftcoast.errors import InputError
from liftcoast.event.event import Event
from liftcoast.event.schema import validated

ATTACK_ZONE, LAPS = "rules.attack.zone", "rules.laps"


def given_figures(changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes without a lap count of None, which asks for the count to be worked out."""
    return {name: value for name, value in changes.items() if (name, value) != (LAPS, None)}


def edited_event(event: Event, changes: Mapping[str, Any]) -> Event:
    """A copy with these values, checked anew. None takes away a figure or a whole rule."""
    of_rules = [name for name in changes if name.startswith("rules.") and name != ATTACK_ZONE]
    rules = event.rules.edited({name.removeprefix("rules."): changes[name] for name in of_rules})
    data = msgspec.to_builtins(msgspec.structs.replace(event, rules=rules))
    for name in changes.keys() - of_rules:
        *parents, key = name.split(".")
        table = data
        for parent in parents:
            if not isinstance(table := table.get(parent), dict):
                raise InputError(f"{name} is not a figure of an event")
        table[key] = changes[name]
    return validated(data, Event, "event")


def differences(before: Event, after: Event) -> dict[str, Any]:
    """The changes that make one event of the other. Their sources are not compared."""
    return _differences(
        *(msgspec.to_builtins(event) | {"sources": {}} for event in (before, after))
    )


def _differences(before: dict[str, Any], after: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in after.items():
        if isinstance(value, dict) and isinstance(before[key], dict):
            found |= _differences(before[key], value, f"{prefix}{key}.")
        elif value != before[key]:
            found[prefix + key] = value
    return found
