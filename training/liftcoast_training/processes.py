"""Process pools whose children stop when their parent does."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing import resource_tracker
from multiprocessing.context import SpawnContext, SpawnProcess

_MOST_ON_WINDOWS = 61


class ChildDiedError(RuntimeError):
    """A child process ended before its work was done."""


def _hear_ctrl_c(hear: bool) -> None:
    """For this process, and for those that it starts meanwhile."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, not hear)
    else:
        resource_tracker.ensure_running()  # its first start would undo the next line
        signal.pthread_sigmask(signal.SIG_UNBLOCK if hear else signal.SIG_BLOCK, [signal.SIGINT])


class _Child(SpawnProcess):
    """It starts deaf to Ctrl+C, which would end the seconds of its imports with a traceback."""

    def start(self) -> None:
        _hear_ctrl_c(False)
        try:
            super().start()
        finally:
            _hear_ctrl_c(True)


class _Children(SpawnContext):
    Process = _Child


CHILDREN = _Children()
"""The multiprocessing context of every worker. Each must first call `follow_parent`."""


def follow_parent() -> None:
    """Leave it to the parent to answer Ctrl+C, and never outlive it."""
    if sys.platform == "win32":  # there a parent that waits for us sees Ctrl+C only once we end
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        _hear_ctrl_c(True)
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def process_pool(count: int, label: str) -> Iterator[ProcessPoolExecutor]:
    """A pool that stops its processes at once after an error or Ctrl+C, where a plain one waits."""
    others = set(multiprocessing.active_children())
    if sys.platform == "win32":
        count = min(count, _MOST_ON_WINDOWS)
    pool = ProcessPoolExecutor(count, CHILDREN, follow_parent)
    try:
        yield pool
    except BrokenProcessPool as error:
        raise ChildDiedError(f"{label} died") from error
    except BaseException:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
