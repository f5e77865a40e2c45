"""The race log: one SQLite file a race. Entries are only ever appended, so nothing is overwritten."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from liftcoast.errors import InputError, require_readable
from liftcoast.pitwall.entry import Entry

LOG_FORMAT = 1
LOG_SUFFIX = ".sqlite"
_APPLICATION_ID = 0x4C434F41
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {LOG_FORMAT};
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE revisions (
    id INTEGER PRIMARY KEY,
    entry TEXT NOT NULL,
    crc32 INTEGER NOT NULL,
    saved_utc TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    undone INTEGER NOT NULL DEFAULT 0
);
"""
_INSERT = "INSERT INTO revisions (entry, crc32) VALUES (?, ?)"
_NOTE = "INSERT OR REPLACE INTO notes VALUES (?, ?)"


class RaceLog:
    """Every method that writes returns only once the change is on the disk."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        with self._transaction("opened") as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise InputError(f"{path} is not a race log")
            require_readable(
                path, database.execute("PRAGMA user_version").fetchone()[0], LOG_FORMAT
            )
            if (verdict := database.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        self.revisions()

    @classmethod
    def create(cls, path: Path, event: str, bundle_identity: str, grid: Entry) -> "RaceLog":
        partial = path.with_suffix(".partial")  # so that a crash leaves no half-made log to reopen
        try:
            if path.exists():
                raise FileExistsError(0, "it exists already")
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.unlink(missing_ok=True)
            with closing(sqlite3.connect(partial)) as database, database:
                database.executescript(_SCHEMA)
                database.executemany(_NOTE, [("event", event), ("bundle", bundle_identity)])
                database.execute(_INSERT, _encoded(grid))
            partial.rename(path)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{path} could not be created: {error}") from error
        return cls(path)

    @contextmanager
    def _transaction(self, verb: str) -> Iterator[sqlite3.Connection]:
        try:
            with (
                closing(
                    sqlite3.connect(f"{self.path.as_uri()}?mode=rw", uri=True, timeout=1)
                ) as database,
                database,
            ):
                database.execute("PRAGMA synchronous = EXTRA")
                yield database
        except (sqlite3.Error, msgspec.DecodeError, UnicodeError) as error:
            raise InputError(
                f"{self.path} could not be {verb} ({error}); it is left as it was"
            ) from error

    def revisions(self) -> list[Entry]:
        """Every entry that stands, in the order made."""
        with self._transaction("read") as database:
            rows = database.execute(
                "SELECT id, CAST(entry AS BLOB), crc32 FROM revisions WHERE NOT undone ORDER BY id"
            ).fetchall()
            for number, text, crc32 in rows:
                if zlib.crc32(text or b"") != crc32:
                    raise sqlite3.DatabaseError(f"revision {number} is damaged")
            return [msgspec.json.decode(text, type=Entry) for _, text, _ in rows]

    def record(self, entry: Entry) -> None:
        with self._transaction("written") as database:
            database.execute(_INSERT, _encoded(entry))

    def undo(self) -> None:
        """Take back the last entry or edit. The grid's first entry always stands."""
        with self._transaction("written") as database:
            database.execute(
                "UPDATE revisions SET undone = 1 WHERE id > 1 "
                "AND id = (SELECT max(id) FROM revisions WHERE NOT undone)"
            )

    def note(self, name: str) -> str:
        with self._transaction("read") as database:
            row = database.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else ""

    def set_note(self, name: str, value: str) -> None:
        with self._transaction("written") as database:
            database.execute(_NOTE, (name, value))


def _encoded(entry: Entry) -> tuple[str, int]:
    text = msgspec.json.encode(entry)
    return text.decode(), zlib.crc32(text)
