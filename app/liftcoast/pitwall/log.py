"""The race log: one file that holds a race's bundle and its facts, and only ever grows."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.facts.entries import Entry
from liftcoast.files import replace_file
from liftcoast.pitwall import log_tables as tables
from liftcoast.pitwall import log_turns as turns
from liftcoast.pitwall.log_tables import LOG_FORMAT
from liftcoast.pitwall.migration import read_format_1
from liftcoast.pitwall.writer_lock import WriterLock

LOG_SUFFIX = ".sqlite"
_SQLITE_HEADER = b"SQLite format 3\0"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class RaceLog:
    """A race's file, as its one writer or one of its watchers has it.

    An entry that cannot be written waits in memory, and `problem` says why.
    """

    def __init__(self, path: Path, bundle: Bundle) -> None:
        """Use `create` or `open`."""
        self.path, self.bundle = path.absolute(), bundle
        self.writing = self.closed = False
        self.saves_at_once = True
        """If not, what is appended waits in memory until its owner calls `save`."""
        self.problem: str | None = None
        self.out_of_room = False
        """Whether the problem is that a new file does not fit on the disk."""
        self.notice: str | None = None
        """What the engineer should know about how the file was opened."""
        self._lock = WriterLock(self.path)
        self._pauses = turns.WriterPauses()
        self._database: sqlite3.Connection | None = None
        self._entries: list[Entry] = []
        self._saved = self._handed_over = 0
        self._format = 0
        """The file's own, or 0 while there is no file."""

    @classmethod
    def create(cls, path: Path, bundle: Bundle) -> "RaceLog":
        """The file appears with the first `append`, and so never without the grid's facts."""
        if "\0" in str(path):
            raise InputError(f"{str(path)!r} is not a file's name")
        if os.path.lexists(path):
            raise InputError(f"{path} could not be created: it exists already")
        log = cls(path, bundle)
        log.writing = True
        return log

    @classmethod
    def open(cls, path: Path, write: bool = True, event: str | None = None) -> "RaceLog":
        """A log of an earlier format is brought up to date on the disk only if it is to be written.

        Such a log holds no bundle, and `event` says where to look if its own has moved.
        """
        with _reading(path):
            if not path.is_file():
                raise InputError(f"{path} could not be opened: there is no such file")
            database = turns.connect(path.absolute())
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
        # A long log takes a while to check, so a copy is checked while the writer carries on.
        with closing(sqlite3.connect(":memory:")) as copy:
            with turns.read_turn(database, turns.OPENING_S):
                tables.require_race_log(database, path)
                database.backup(copy)
            tables.require_sound(copy)
            if (found := tables.format_of(copy)) == LOG_FORMAT:
                log = cls(path, tables.read_bundle(copy))
            else:
                bundle, entries, notice = read_format_1(copy, event)
                log = cls(path, bundle)
                log._entries, log.notice = entries, notice
            log._database, log._format = database, found
            log._read_entries(copy)
        return log

    def _read_entries(self, database: sqlite3.Connection | None) -> None:
        if database is None:
            return
        with turns.read_turn(database, turns.BUSY_S):
            if tables.format_of(database) == LOG_FORMAT:
                self._entries += tables.read_entries(database, len(self._entries))
                self._format, self._saved = LOG_FORMAT, len(self._entries)

    def read_on(self) -> list[Entry]:
        """The entries that have not been handed over yet."""
        if not self.writing:
            with _reading(self.path), suppress(sqlite3.OperationalError):  # busy: read them later
                self._read_entries(self._database)
        new, self._handed_over = self._entries[self._handed_over :], len(self._entries)
        return new

    def try_to_write(self) -> None:
        """Become the writer, unless another is."""
        if self.closed or self.writing:
            return
        with suppress(OSError, sqlite3.Error):  # nobody can write there, which `save` will report
            if not self._lock.acquire():
                return
        with _reading(self.path):
            self._read_entries(self._database)
        self.writing = True
        self.save()

    def append(self, *entries: Entry) -> None:
        """It returns once they are on the disk, or once that has failed."""
        self._entries += entries
        self._handed_over += len(entries)
        if self.saves_at_once:
            self.save()

    def save(self) -> None:
        if self._format == LOG_FORMAT and self._saved == len(self._entries):
            return
        try:
            with self._pauses.write_turn():
                self._write()
        except (OSError, sqlite3.Error, InputError) as error:
            cause = error.__cause__ or error
            self.problem = f"{self.path} could not be written ({getattr(cause, 'strerror', cause)})"
            self.out_of_room = getattr(cause, "errno", None) in _NO_ROOM
        else:
            self.problem, self.out_of_room = None, False
            self._format, self._saved = LOG_FORMAT, len(self._entries)

    def _write(self) -> None:
        gone = not self.path.exists()
        if gone:  # not made yet, or removed during the race
            self._disconnect()
            self._format = 0
            self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self._lock.acquire() or not (gone or self._format):
            raise InputError("another race is being stored there")
        if gone:
            replace_file(self.path.resolve(), tables.whole_file(self.bundle, self._entries))
            return
        database = self._database = self._database or turns.connect(self.path)
        try:
            turns.begin_writing(database)
            if tables.format_of(database) == 1:  # its tables stay, and the new ones join them
                replace_file(earlier_copy(self.path), database.serialize())
                tables.add_tables(database, self.bundle)
            tables.add_entries(database, self._entries, self._saved)
            database.execute("COMMIT")
        except BaseException:
            self._disconnect()  # a file that was opened read-only would stay so
            raise

    def _disconnect(self) -> None:
        """This also rolls back what was not committed."""
        if self._database:
            self._database.close()
        self._database = None

    def close(self) -> None:
        if self.writing:
            self.save()
        self._disconnect()
        self._lock.release()
        self.writing, self.closed = False, True


def is_race_log(path: Path) -> bool:
    """By its name, or by its first bytes if it was stored under another."""
    if path.suffix.lower() == LOG_SUFFIX:
        return True
    with suppress(OSError):
        if path.is_file():  # a pipe could be read only once
            with path.open("rb") as file:
                return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    return False


def earlier_copy(path: Path) -> Path:
    """Where a log is kept as it was before it was brought up to date."""
    return path.with_name(f"{path.name}.format1")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path} could not be opened ({error}); it is left as it was") from error
