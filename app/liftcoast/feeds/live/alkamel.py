"""Al Kamel V2, the protocol of Formula E's timekeeper: its login, its pings and its lines.

Its specification is not public. This follows what other clients' manuals say of it, and it has
never met the real server.
"""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from liftcoast.errors import InputError
from liftcoast.facts.fact import Fact
from liftcoast.feeds.live.adapter import Adapter, LoginRefusedError, printable
from liftcoast.feeds.live.alkamel_facts import PROTOCOL, TreeReader
from liftcoast.feeds.live.alkamel_mapping import AlKamelMapping
from liftcoast.feeds.live.alkamel_tree import CHANNELS, under
from liftcoast.feeds.live.scoreboard import Scoreboard

_Interval = Annotated[float, Meta(gt=0, le=3600)]
_SHORTEST_PING_S = 0.1


class _Welcome(msgspec.Struct, rename="camel"):
    ping_rate: _Interval = 20.0
    timeout: _Interval = 40.0


class AlKamel(Adapter):
    """After `log_in` it joins the channels and pings by itself, through `outgoing`."""

    protocol = PROTOCOL
    most_line_bytes = 16_000_000
    stale_after_s = 10.0

    def __init__(self, mapping: AlKamelMapping, known: Iterable[Fact] = ()) -> None:
        super().__init__()
        self._board = Scoreboard(known)
        self._reader = TreeReader(self._board, mapping, self._skipping_bad)
        self._channels = dict.fromkeys([*CHANNELS, *([a.channel] if (a := mapping.attack) else [])])
        self._password = ""
        self.connect(0.0)

    def connect(self, now_s: float) -> None:
        super().connect(now_s)
        self._reader.connect()
        self._requests, self._outgoing = 0, b""
        self._logging_in = self._has_data = False
        self._ping_every_s = self._ping_due_s = float("inf")

    def log_in(self, user: str, password: str) -> None:
        self._password, self._logging_in = password, True
        login = {
            "user": user,
            "password": password,
            "app": "liftcoast",
            "app_ver": version("liftcoast"),
            "protocol": "AKS V2 Protocol",
            "protocol_ver": "1.0.36",
        }
        self._request("LOGIN", data=msgspec.json.encode(login))

    def outgoing(self, now_s: float) -> bytes:
        if now_s >= self._ping_due_s:
            self._ping_due_s = now_s + self._ping_every_s
            self._request("PING")
        outgoing, self._outgoing = self._outgoing, b""
        return outgoing

    def recordable(self, line: bytes) -> bytes:
        """A reply might quote the login, so only the timing itself is recorded whole."""
        command = line.partition(b":")[0].strip()
        if command == b"JSON":
            return line
        return command + b":::" if command in (b"LOGIN", b"JOIN", b"ACK", b"ERROR") else b"?"

    def _request(self, command: str, channel: str = "", data: bytes = b"") -> None:
        self._requests += 1
        self._outgoing += f"{command}:{self._requests}:{channel}:".encode() + data + b"\r\n"

    def _read_line(self, line: bytes, now_s: float) -> None:
        command, _, channel, data = (*map(bytes.strip, line.split(b":", 3)), b"", b"", b"")[:4]
        if command == b"JSON":
            self._reader.apply(_difference(channel.decode(), data), now_s)
            self.ignoring, self._has_data = self._reader.ignoring, True
        elif command == b"LOGIN":
            self._welcome(data, now_s)
        elif command == b"ERROR":
            if self._logging_in:
                raise LoginRefusedError(f"The login was refused: {self._reason(data)}")
            raise InputError(f"the server reports: {self._reason(data)}")
        elif not (command.isalpha() and command.isupper() and line.count(b":") >= 3):
            raise InputError("a line is not COMMAND:id:channel:data")
        if self._has_data:
            self.heard_s = now_s

    def _welcome(self, data: bytes, now_s: float) -> None:
        if not self._logging_in:
            return
        self._logging_in = False
        for channel in self._channels:
            self._request("JOIN", channel)
        welcome = _Welcome()
        with self._skipping_bad():
            welcome = msgspec.json.decode(data or b"{}", type=_Welcome, strict=False)
        self._ping_every_s = max(welcome.ping_rate, _SHORTEST_PING_S)
        self._ping_due_s, self.dead_after_s = now_s + self._ping_every_s, welcome.timeout

    def _reason(self, data: bytes) -> str:
        try:
            error = msgspec.json.decode(data, type=dict[str, Any])
        except (ValueError, RecursionError, msgspec.MsgspecError):
            error = {}
        said = ". ".join(str(error[key]) for key in ("reason", "advice") if error.get(key))
        hidden = said.replace(self._password, "***") if self._password else said
        return printable(hidden, 200).rstrip(".") or "no reason was given"

    def _settle(self, now_s: float) -> None:
        self._reader.settle(now_s)

    def _take_news(self) -> list[Fact]:
        return self._board.take_news()


def _difference(channel: str, data: bytes) -> dict[str, Any]:
    """A line holds the tree from its root, or from the channel that it names."""
    value = msgspec.json.decode(data)
    if channel and not (isinstance(value, dict) and channel.partition(".")[0] in value):
        return under(channel[:200], value)
    if not isinstance(value, dict):
        raise InputError("a JSON line holds no object")
    return value
