"""Entries: the facts that were told together, and are saved and undone together."""

from collections.abc import Iterator, Sequence

from liftcoast.facts.decisions import Call, Opening, Team, Undo
from liftcoast.facts.fact import Fact

Entry = tuple[Fact, ...]


def _undone(entries: Sequence[Entry]) -> set[int]:
    return {entry[0].entry for entry in entries if entry and isinstance(entry[0], Undo)}


def entries_in_force(entries: Sequence[Entry]) -> list[Entry]:
    """Those that have not been undone, without the undos themselves."""
    undone = _undone(entries)
    return [
        entry
        for number, entry in enumerate(entries)
        if entry and number not in undone and not isinstance(entry[0], Undo)
    ]


def in_force(entries: Sequence[Entry]) -> Iterator[Fact]:
    return (fact for entry in entries_in_force(entries) for fact in entry)


def last_undoable(entries: Sequence[Entry]) -> int | None:
    """The number of the last entry that the engineer made. A call or a feed's word is history."""
    undone = _undone(entries)
    for number in reversed(range(len(entries))):
        facts = entries[number]
        made = any(f.source != "feed" and not isinstance(f, Call | Team | Undo) for f in facts)
        if made and number not in undone and not any(isinstance(f, Opening) for f in facts):
            return number
    return None
