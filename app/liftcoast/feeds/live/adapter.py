"""What every protocol shares: bytes are cut into lines, and a bad line is counted and skipped."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar

import msgspec

from liftcoast.facts.fact import Fact


class LinkLostError(Exception):
    """The connection is of no more use. The message says why."""


class LoginRefusedError(LinkLostError):
    """The server turned the login down."""


class Adapter:
    """Turns one protocol's bytes into facts. It opens no socket and reads no clock.

    `now_s` is always the caller's monotonic clock, in seconds.
    """

    protocol: ClassVar[str]
    most_line_bytes: ClassVar[int] = 64_000
    stale_after_s: ClassVar[float] = 3.0

    def __init__(self) -> None:
        self.bad_lines = 0
        self.last_complaint = ""
        self.heard_s: float | None = None
        """When the last good line came."""
        self.ignoring = ""
        """Why what the feed shows is being kept out of the race, if it is."""
        self.dead_after_s = 15.0
        self.overflowed = False
        """Whether the line in progress has passed the limit, and is being thrown away."""
        self._partial = bytearray()

    def connect(self, now_s: float) -> None:
        """A new connection begins. The line that the last one cut short is lost."""
        self._partial.clear()
        self.overflowed = False

    def receive(self, data: bytes, now_s: float = 0.0) -> list[Fact]:
        return self.read(self.split(data), now_s)

    def split(self, data: bytes) -> list[bytes]:
        """The lines that these bytes complete."""
        *ends, rest = data.split(b"\n")
        lines = []
        for end in ends:
            self._extend(end)
            lines.append(bytes(self._partial).strip())
            self._partial.clear()
            self.overflowed = False
        self._extend(rest)
        return list(filter(None, lines))

    def read(self, lines: Iterable[bytes], now_s: float) -> list[Fact]:
        """The facts that are news. With no lines, it gives those that were waiting for time."""
        for line in lines:
            with self._skipping_bad():
                self._read_line(line, now_s)
        with self._skipping_bad():
            self._settle(now_s)
        return self._take_news()

    def outgoing(self, now_s: float) -> bytes:
        """The protocol's own commands that are due."""
        return b""

    def recordable(self, line: bytes) -> bytes:
        """As much of the line as a recording may hold."""
        return line

    def _read_line(self, line: bytes, now_s: float) -> None:
        raise NotImplementedError

    def _settle(self, now_s: float) -> None:
        """Work out what rests on several lines together."""

    def _take_news(self) -> list[Fact]:
        raise NotImplementedError

    def _extend(self, data: bytes) -> None:
        if not self.overflowed:
            self._partial += data
        if len(self._partial) > self.most_line_bytes:
            self._partial.clear()
            self.overflowed = True
            self._complain(f"a line is longer than the limit of {self.most_line_bytes:,} bytes")

    @contextmanager
    def _skipping_bad(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError, msgspec.MsgspecError) as error:
            self._complain(str(error))

    def _complain(self, complaint: str) -> None:
        self.bad_lines += 1
        self.last_complaint = printable(complaint, 200)


def printable(text: str, most_characters: int) -> str:
    """Text from a feed as one short line, with nothing in it that a terminal would obey."""
    words = "".join(c if c.isprintable() else " " for c in text[: 4 * most_characters]).split()
    return " ".join(words)[:most_characters]
