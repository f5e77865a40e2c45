"""A recording of a feed: its lines as they came, before they were parsed, with their times.

The file is JSON lines. Each run of the program adds a header, then an entry for each connection
and for each group of lines. A line's bytes are stored as Latin-1, which any bytes are.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Annotated

import msgspec
from msgspec import Meta

from liftcoast.errors import InputError, require_readable
from liftcoast.event.schema import read_bytes

RECORDING_FORMAT = 1
RECORDING_SUFFIX = ".feed"
MOST_RECORDING_BYTES = 200_000_000


class RecordingHeader(msgspec.Struct, tag="recording", tag_field="kind"):
    format: int
    protocol: str = ""


class Connection(msgspec.Struct, tag="connection", tag_field="kind"):
    after_s: Annotated[float, Meta(ge=0, le=1e7)]
    """The time since the entry before."""


class Lines(Connection, tag="lines"):
    lines: list[str]

    @property
    def raw(self) -> list[bytes]:
        return [line.encode("latin-1", "replace") for line in self.lines]


class Recorder:
    """A recording that fails stops and says why. The feed goes on without it."""

    def __init__(self, path: Path, protocol: str) -> None:
        self.path, self._protocol = path, protocol
        self.fault = ""
        self._file: IO[bytes] | None = None
        self._last_ms: int | None = None

    def connected(self, now_s: float) -> None:
        self._append(Connection(self._passed_s(now_s)))

    def write(self, now_s: float, lines: Iterable[bytes]) -> None:
        self._append(Lines(self._passed_s(now_s), [line.decode("latin-1") for line in lines]))

    def close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()

    def _passed_s(self, now_s: float) -> float:
        last_ms, self._last_ms = self._last_ms, round(1000 * now_s)
        return 0.0 if last_ms is None else (self._last_ms - last_ms) / 1000

    def _append(self, entry: Connection) -> None:
        if self.fault:
            return
        data = msgspec.json.encode(entry) + b"\n"
        try:
            if self._file is None:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self._file = self.path.open("ab")
                header = msgspec.json.encode(RecordingHeader(RECORDING_FORMAT, self._protocol))
                # A run that was killed may have left its last line unfinished.
                data = b"\n" * bool(self._file.tell()) + header + b"\n" + data
            if self._file.tell() + len(data) > MOST_RECORDING_BYTES:
                self.fault = f"The recording has stopped at {MOST_RECORDING_BYTES / 1e6:g} MB."
                return
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            self.fault = f"The recording has stopped: {error.strerror}."


def read_recording(path: Path) -> Iterator[RecordingHeader | Connection | Lines]:
    """Its entries, the first of them a header. One that was cut short is passed over."""
    decoder = msgspec.json.Decoder(RecordingHeader | Connection | Lines)
    begun = False
    for line in read_bytes(path, MOST_RECORDING_BYTES).split(b"\n"):
        try:
            entry = decoder.decode(line)
        except (ValueError, RecursionError, msgspec.MsgspecError):
            entry = None
        if isinstance(entry, RecordingHeader):
            require_readable(path, entry.format, RECORDING_FORMAT)
        elif not begun:
            raise InputError(f"{path} is not a recording of a feed")
        begun = True
        if entry:
            yield entry
