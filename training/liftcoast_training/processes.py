"""Child processes that never outlive their work, or their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager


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
    """After an error or Ctrl-C it stops its processes at once, where an executor would wait."""
    others = set(multiprocessing.active_children())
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
