"""Process pools whose children stop when their parent does."""

import _thread
import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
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
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def _woken_by_ctrl_c(end_the_wait: Callable[[], object]) -> Iterator[None]:
    """On Windows, Python sees no Ctrl+C or Ctrl+Break for as long as it waits for a result."""
    with ExitStack() as stack:
        if sys.platform == "win32":

            def interrupt(_key: int) -> bool:
                _thread.interrupt_main()
                end_the_wait()
                return True

            handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(interrupt)
            ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
            stack.callback(ctypes.windll.kernel32.SetConsoleCtrlHandler, handler, False)
        yield


@contextmanager
def process_pool(count: int, label: str) -> Iterator[ProcessPoolExecutor]:
    """A pool that stops its processes at once after an error or Ctrl+C, where a plain one waits."""
    others = set(multiprocessing.active_children())

    def kill() -> None:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()

    if sys.platform == "win32":
        count = min(count, _MOST_ON_WINDOWS)
    pool = ProcessPoolExecutor(count, CHILDREN, follow_parent)
    try:
        with _woken_by_ctrl_c(kill):
            yield pool
    except BrokenProcessPool as error:
        raise ChildDiedError(f"{label} died") from error
    except BaseException:
        kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
