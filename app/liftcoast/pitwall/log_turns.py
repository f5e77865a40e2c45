"""How a race log's writer and its watchers take turns at the file."""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BUSY_S = 1.0
"""How long anyone waits for a turn during a race."""
OPENING_S = 5.0
_LOOK_EVERY_S = 0.002
_PAUSE_S, _PAUSE_EVERY_S = 0.02, 0.4


def connect(path: Path) -> sqlite3.Connection:
    """It touches the file only in `read_turn` and `begin_writing`, which wait for their turn."""
    return sqlite3.connect(path, 0, isolation_level=None, check_same_thread=False)


def begin_writing(database: sqlite3.Connection) -> None:
    """The commit then returns only once it is on the disk."""
    database.execute(f"PRAGMA busy_timeout = {1000 * BUSY_S:.0f}")
    database.execute("PRAGMA synchronous = EXTRA")
    database.execute("BEGIN IMMEDIATE")


@contextmanager
def read_turn(database: sqlite3.Connection, within_s: float) -> Iterator[None]:
    """Hold the file still. The writer has to wait meanwhile, so do little inside.

    SQLite's own waiting looks ten times a second, and so misses every pause of a busy writer.
    """
    deadline_s = time.monotonic() + within_s
    database.execute("PRAGMA busy_timeout = 0")
    database.execute("BEGIN")
    try:
        while not _has_read_lock(database, deadline_s):
            time.sleep(_LOOK_EVERY_S)
        yield
    finally:
        database.rollback()


def _has_read_lock(database: sqlite3.Connection, deadline_s: float) -> bool:
    try:
        database.execute("PRAGMA user_version").fetchall()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline_s:
            raise
        return False
    return True


class WriterPauses:
    """Leaves the file free now and then, so that a run of writes cannot shut a watcher out."""

    def __init__(self) -> None:
        self._since_s = self._ended_s = -math.inf

    @contextmanager
    def write_turn(self) -> Iterator[None]:
        now_s = time.monotonic()
        owed_s = self._ended_s + _PAUSE_S - now_s
        if owed_s <= 0 or now_s - self._since_s > _PAUSE_EVERY_S:
            time.sleep(max(owed_s, 0))
            self._since_s = time.monotonic()
        try:
            yield
        finally:
            self._ended_s = time.monotonic()
