"""Process pools whose children stop when their parent does."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

_MOST_ON_WINDOWS = 61


class ChildDiedError(RuntimeError):
    """A child process ended before its work was done."""


def follow_parent() -> None:
    """Leave Ctrl-C to the parent, which stops its children, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def process_pool(count: int, label: str) -> Iterator[ProcessPoolExecutor]:
    """A pool that stops its processes at once after an error or Ctrl-C, where a plain one waits."""
    others = set(multiprocessing.active_children())
    if sys.platform == "win32":
        count = min(count, _MOST_ON_WINDOWS)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), follow_parent)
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
