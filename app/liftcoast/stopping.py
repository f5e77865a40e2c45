"""The requests to stop that a command answers: Ctrl+C, Windows' Ctrl+Break, and a polite kill."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGBREAK", "SIGTERM")]


@contextmanager
def on_stop(handler: Callable[[int, FrameType | None], object] | signal.Handlers) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
