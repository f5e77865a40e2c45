"""Reads a race log of format 1, which 0.1.0 and 0.2.0 wrote, as facts.

That format kept a whole row of a lap log for each entry or edit, and only named its bundle.
"""

import sqlite3
import zlib
from typing import Any

import msgspec

from liftcoast.bundle.bundle import Bundle, bundle_as_raced
from liftcoast.errors import InputError
from liftcoast.facts.decisions import Opening, ReferencePlan
from liftcoast.facts.entries import Entry
from liftcoast.feeds.lap_log import facts_of_rows

_Object = dict[str, Any]


def read_format_1(
    database: sqlite3.Connection, event: str | None
) -> tuple[Bundle, list[Entry], str | None]:
    """The bundle, the entries, and a notice if the bundle is no longer the one that was raced on."""
    notes = dict(database.execute("SELECT name, value FROM notes"))
    if not (notes.get("event") and notes.get("bundle")):
        raise sqlite3.DatabaseError("it names no event")
    bundle = _bundle_of(notes["event"], notes["bundle"], event)

    rows = []
    revisions = "SELECT id, CAST(entry AS BLOB), crc32 FROM revisions WHERE NOT undone ORDER BY id"
    for number, text, crc32 in database.execute(revisions):
        if zlib.crc32(text or b"") != crc32:
            raise sqlite3.DatabaseError(f"revision {number} is damaged")
        rows.append(msgspec.json.decode(text, type=_Object))
    entries: list[Entry] = list(map(tuple, facts_of_rows(rows, "typed")))
    opening: Entry = (Opening(),)
    if reference := notes.get("reference scenario"):
        scenario, changes = msgspec.json.decode(reference, type=tuple[_Object, _Object])
        opening += (ReferencePlan(scenario=scenario, changes=changes),)
    entries[:1] = [(*opening, *(entries[0] if entries else ()))]

    retrained = bundle.identity != notes["bundle"]
    notice = "The bundle has changed since this race began, so its calls are recomputed."
    return bundle, entries, notice if retrained else None


def _bundle_of(named: str, identity: str, given: str | None) -> Bundle:
    """The one that was raced on, wherever it is now. Failing that, the first that still opens."""
    found, errors = [], []
    for event in filter(None, (named, given)):
        try:
            found.append(bundle_as_raced(event, identity))
        except InputError as error:
            errors.append(error)
    if not found:
        raise InputError(
            f"{errors[-1]}. This log is from before logs held their bundle: "
            "put it back, or name it with --event"
        )
    return min(found, key=lambda bundle: bundle.identity != identity)
