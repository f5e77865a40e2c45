"""What a race sees of any feed: batches of facts, and whether they can be trusted."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from liftcoast.facts.fact import Fact


class LinkStatus(NamedTuple):
    state: Literal["live", "stale", "down"]
    """Stale is connected, but with nothing fresh about this race."""
    silent_s: float
    """The age of the last good line, or of the link if there has been none."""
    reason: str = ""
    """A sentence for the screen. It may quote the feed, so it has to be shown as plain text."""
    bad_lines: int = 0
    needs: Literal["fingerprint", "password"] | None = None
    """What the user has to give before the link can go on."""
    fingerprint: str = ""
    """The certificate's SHA-256, while it waits to be accepted."""


class Link:
    """A feed that is read on a thread of its own. No method waits on the network.

    `wake` is called on that thread when a batch is ready, so it should only signal another.
    """

    def __init__(self) -> None:
        self._wake: Callable[[], object] = lambda: None
        self._batches: deque[Sequence[Fact]] = deque()
        self._changed = threading.Condition()
        self._closed = False

    def start(self, wake: Callable[[], object] = lambda: None) -> None:
        self._wake = wake
        threading.Thread(target=self._run, name="feed", daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    @property
    def status(self) -> LinkStatus:
        raise NotImplementedError

    @property
    def has_batch(self) -> bool:
        return bool(self._batches)

    def take_batch(self) -> Sequence[Fact]:
        """The oldest facts that came together; none if nothing is waiting."""
        return self._batches.popleft() if self._batches else ()

    def _hand_over(self, facts: Sequence[Fact]) -> None:
        if facts and not self._closed:
            self._batches.append(facts)
            self._wake()

    def _run(self) -> None:
        raise NotImplementedError
