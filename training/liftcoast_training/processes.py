"""What every child process of a training run does first."""

import multiprocessing
import os
import signal
import threading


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
