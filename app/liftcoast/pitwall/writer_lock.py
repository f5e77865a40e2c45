"""The lock that gives a race log one writer, among all the windows and programs that open it."""

import os
import sqlite3
import weakref
from contextlib import suppress
from pathlib import Path

_TRIES = 3


class WriterLock:
    """SQLite's lock on an empty file beside the log, which the system frees if its program dies.

    The log's own lock would not do, since it has to be let go for a moment after each write.
    """

    def __init__(self, log: Path) -> None:
        real = log.resolve()
        self._path = real.with_name(f"{real.name}.lock")
        self._release: weakref.finalize[..., WriterLock] | None = None

    def acquire(self) -> bool:
        """False if another has it. In a folder that cannot be written, it raises."""
        if self._release:
            return True
        for _ in range(_TRIES):  # the file is new, or its last holder has just removed it
            before = self._file_number()
            database = sqlite3.connect(self._path, 0, isolation_level=None, check_same_thread=False)
            try:
                database.execute("PRAGMA journal_mode = OFF")
                database.execute("BEGIN IMMEDIATE")
            except sqlite3.Error as error:
                database.close()
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    return False
                raise
            if before is not None and before == self._file_number():
                self._release = weakref.finalize(self, _let_go, self._path, database, os.getpid())
                return True
            database.close()
        return False

    def release(self) -> None:
        if self._release:
            self._release()
        self._release = None

    def _file_number(self) -> int | None:
        with suppress(FileNotFoundError):
            return self._path.stat().st_ino
        return None


def _let_go(path: Path, database: sqlite3.Connection, holder: int) -> None:
    if os.getpid() != holder:  # a forked process has the object, but never had the lock
        return
    if os.name == "nt":  # Windows removes no open file, so there it cannot be the next writer's
        database.close()
    with suppress(OSError):
        path.unlink()
    database.close()
