"""Points at which long work lets more urgent work go first. Python runs one thread at a time."""

from collections.abc import Callable
from contextvars import ContextVar

ON_GIVING_WAY: ContextVar[Callable[[], object]] = ContextVar("giving way", default=lambda: None)
"""A thread that works in the background sets it. It may wait, or raise to end the work."""


def give_way() -> None:
    ON_GIVING_WAY.get()()
