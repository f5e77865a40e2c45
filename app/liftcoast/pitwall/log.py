"""The race log: one SQLite file that holds a race's bundle and its facts, and only ever grows."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError, require_readable
from liftcoast.facts.entries import Entry
from liftcoast.facts.kinds import ANY_FACT
from liftcoast.files import replace_file
from liftcoast.pitwall.migration import read_format_1

LOG_FORMAT = 2
LOG_SUFFIX = ".sqlite"
_APPLICATION_ID = 0x4C434F41
_BUSY_S = 1.0
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {LOG_FORMAT}",
    "CREATE TABLE event (address TEXT NOT NULL)",
    "CREATE TABLE bundle (name TEXT PRIMARY KEY, content BLOB NOT NULL)",
    "CREATE TABLE entries (number INTEGER PRIMARY KEY, facts TEXT NOT NULL, crc32 INTEGER NOT NULL)",
)
_DECODER = msgspec.json.Decoder(tuple[ANY_FACT, ...])


class RaceLog:
    """A race's file. Its one writer holds SQLite's write lock from opening it to closing it.

    An entry that cannot be written waits in memory, and `problem` says why.
    """

    def __init__(self, path: Path, bundle: Bundle) -> None:
        """Use `create` or `open`."""
        self.path, self.bundle = path.absolute(), bundle
        self.writing = False
        self.problem: str | None = None
        self.notice: str | None = None
        """What the engineer should know about how the file was opened."""
        self._database: sqlite3.Connection | None = None
        self._entries: list[Entry] = []
        self._saved = self._handed_over = 0
        self._format = 0
        """The file's own, or 0 while there is no file."""

    @classmethod
    def create(cls, path: Path, bundle: Bundle) -> "RaceLog":
        if path.exists():
            raise InputError(f"{path} could not be created: it exists already")
        log = cls(path, bundle)
        log.writing = True
        log.save()
        return log

    @classmethod
    def open(cls, path: Path, write: bool = True, event: str | None = None) -> "RaceLog":
        """A log of an earlier format is brought up to date on the disk only if it is to be written.

        Such a log holds no bundle, and `event` names one in place of its own.
        """
        if not path.is_file():
            raise InputError(f"{path} could not be opened: there is no such file")
        with _reading(path):
            database = _connect(path)
            try:
                log = cls._read(path, database, event)
            except BaseException:
                database.close()
                raise
        if write:
            log.try_to_write()
        return log

    @classmethod
    def _read(cls, path: Path, database: sqlite3.Connection, event: str | None) -> "RaceLog":
        database.execute("BEGIN")
        if _pragma(database, "application_id") != _APPLICATION_ID:
            raise InputError(f"{path} is not a race log")
        require_readable(path, found := int(_pragma(database, "user_version")), LOG_FORMAT)
        if (verdict := str(_pragma(database, "quick_check"))) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        if found == LOG_FORMAT:
            (address,) = database.execute("SELECT address FROM event").fetchone()
            log = cls(path, Bundle(address, dict(database.execute("SELECT * FROM bundle"))))
        else:
            bundle, entries, notice = read_format_1(database, event)
            log = cls(path, bundle)
            log._entries, log.notice = entries, notice
        database.execute("COMMIT")
        log._database, log._format = database, found
        log._read_entries()
        return log

    def _read_entries(self) -> None:
        if self._database is None or _pragma(self._database, "user_version") != LOG_FORMAT:
            return
        rows = self._database.execute(
            "SELECT number, CAST(facts AS BLOB), crc32 FROM entries WHERE number >= ? ORDER BY number",
            [len(self._entries)],
        ).fetchall()
        for number, facts, crc32 in rows:
            if number != len(self._entries) or zlib.crc32(facts or b"") != crc32:
                raise sqlite3.DatabaseError(f"entry {len(self._entries)} is damaged")
            self._entries.append(_DECODER.decode(facts))
        self._format, self._saved = LOG_FORMAT, len(self._entries)

    def read_on(self) -> list[Entry]:
        """The entries that have not been handed over yet."""
        if not self.writing:
            with _reading(self.path):
                self._read_entries()
        new, self._handed_over = self._entries[self._handed_over :], len(self._entries)
        return new

    def try_to_write(self) -> None:
        """Become the writer, unless another has the file."""
        if self._database is None:
            return
        self._database.execute("PRAGMA busy_timeout = 0")
        with suppress(sqlite3.OperationalError):
            self._database.execute("BEGIN IMMEDIATE")
            self.writing = True
        self._database.execute(f"PRAGMA busy_timeout = {1000 * _BUSY_S:.0f}")
        if self.writing:
            with _reading(self.path):
                self._read_entries()
            self.save()

    def append(self, *entries: Entry) -> None:
        """It returns once they are on the disk, or once that has failed."""
        self._entries += entries
        self._handed_over += len(entries)
        self.save()

    def save(self) -> None:
        if self._format == LOG_FORMAT and self._saved == len(self._entries):
            return
        try:
            self._write()
        except (OSError, sqlite3.Error, InputError) as error:
            self.problem = f"{self.path} could not be written ({error})"
        else:
            self.problem, self._format, self._saved = None, LOG_FORMAT, len(self._entries)

    def _write(self) -> None:
        if self._database is None:
            self._database = self._new_file()
        database = self._database
        try:
            if not database.in_transaction:
                database.execute("BEGIN IMMEDIATE")
            if self._format == 1:  # the old tables stay, and one transaction adds the new ones
                replace_file(earlier_copy(self.path), database.serialize())
                self._lay_out(database)
            _insert(database, self._entries, self._saved)
            database.execute("COMMIT")
        finally:
            with suppress(sqlite3.Error):
                database.rollback()
                database.execute("BEGIN IMMEDIATE")

    def _new_file(self) -> sqlite3.Connection:
        """It is built in memory, so that a crash leaves no half-made log to reopen."""
        if self.path.exists():
            raise FileExistsError("it exists already")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
            self._lay_out(database)
            replace_file(self.path, database.serialize())
        self._format = LOG_FORMAT
        return _connect(self.path)

    def _lay_out(self, database: sqlite3.Connection) -> None:
        for statement in _SCHEMA:
            database.execute(statement)
        database.execute("INSERT INTO event VALUES (?)", [self.bundle.address])
        database.executemany("INSERT INTO bundle VALUES (?, ?)", self.bundle.whole.items())

    def close(self) -> None:
        if self.writing:
            self.save()
        if self._database:
            self._database.close()
        self._database, self.writing = None, False


def earlier_copy(path: Path) -> Path:
    """Where a log is kept as it was before it was brought up to date."""
    return path.with_name(f"{path.name}.format1")


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, _BUSY_S, isolation_level=None, check_same_thread=False)
    database.execute("PRAGMA synchronous = EXTRA")
    return database


def _pragma(database: sqlite3.Connection, name: str) -> int | str:
    value: int | str = database.execute(f"PRAGMA {name}").fetchone()[0]
    return value


def _insert(database: sqlite3.Connection, entries: Sequence[Entry], first: int) -> None:
    encoded = enumerate(map(msgspec.json.encode, entries[first:]), first)
    rows = ((number, facts.decode(), zlib.crc32(facts)) for number, facts in encoded)
    database.executemany("INSERT INTO entries VALUES (?, ?, ?)", rows)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path} could not be opened ({error}); it is left as it was") from error
