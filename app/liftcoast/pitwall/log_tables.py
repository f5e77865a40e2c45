"""The tables of a race log's SQLite file: how they are made, checked, read and added to."""

import sqlite3
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError, require_readable
from liftcoast.facts.entries import Entry
from liftcoast.facts.kinds import ANY_FACT

LOG_FORMAT = 2
_APPLICATION_ID = 0x4C434F41
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {LOG_FORMAT}",
    "CREATE TABLE event (address TEXT NOT NULL)",
    "CREATE TABLE bundle (name TEXT PRIMARY KEY, content BLOB NOT NULL)",
    "CREATE TABLE entries (number INTEGER PRIMARY KEY, facts TEXT NOT NULL, crc32 INTEGER NOT NULL)",
)


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def require_race_log(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is not a race log")
    require_readable(path, format_of(database), LOG_FORMAT)


def require_sound(database: sqlite3.Connection) -> None:
    if (verdict := database.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(verdict.splitlines()[-1])


def read_bundle(database: sqlite3.Connection) -> Bundle:
    address = database.execute("SELECT CAST(address AS TEXT) FROM event").fetchone()
    files = dict(database.execute("SELECT name, CAST(content AS BLOB) FROM bundle"))
    try:
        return Bundle(address[0] if address else "", files)
    except InputError as error:
        raise sqlite3.DatabaseError(f"its bundle cannot be used: {error}") from error


def read_entries(database: sqlite3.Connection, first: int) -> list[Entry]:
    """The entries from this number on."""
    rows = database.execute(
        "SELECT number, CAST(facts AS BLOB), crc32 FROM entries WHERE number >= ? ORDER BY number",
        [first],
    ).fetchall()
    for expected, (number, facts, crc32) in enumerate(rows, first):
        if number != expected or zlib.crc32(facts or b"") != crc32:
            raise sqlite3.DatabaseError(f"entry {expected} is damaged")
    decoder = msgspec.json.Decoder(tuple[ANY_FACT, ...])
    return [decoder.decode(facts) for _, facts, _ in rows]


def add_tables(database: sqlite3.Connection, bundle: Bundle) -> None:
    for statement in _SCHEMA:
        database.execute(statement)
    database.execute("INSERT INTO event VALUES (?)", [bundle.address])
    database.executemany("INSERT INTO bundle VALUES (?, ?)", bundle.whole.items())


def add_entries(database: sqlite3.Connection, entries: Sequence[Entry], first: int) -> None:
    """The entries from this number on. A different one under the same number is an error.

    The same one may be there already, if Ctrl+C came just as its commit ended.
    """
    there = set(database.execute("SELECT * FROM entries WHERE number >= ?", [first]))
    encoded = enumerate(map(msgspec.json.encode, entries[first:]), first)
    rows = ((number, facts.decode(), zlib.crc32(facts)) for number, facts in encoded)
    database.executemany(
        "INSERT INTO entries VALUES (?, ?, ?)", (r for r in rows if r not in there)
    )


def whole_file(bundle: Bundle, entries: Sequence[Entry]) -> bytes:
    """A new log, built in memory so that a crash cannot leave half of one on the disk."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        add_tables(database, bundle)
        add_entries(database, entries, 0)
        return database.serialize()
