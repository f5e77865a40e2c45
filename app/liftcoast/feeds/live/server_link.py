"""A link to a timing server over TCP. It records what it hears, and reconnects by itself."""

import logging
import socket
import time
from contextlib import suppress

from liftcoast.feeds.live.adapter import Adapter, LinkLostError, LoginRefusedError
from liftcoast.feeds.live.address import ServerAddress
from liftcoast.feeds.live.link import Link, LinkStatus
from liftcoast.feeds.live.recording import Recorder

RETRY_S = (0.5, 1.0, 2.0, 3.0)
"""The waits before each try after a lost link. The last is repeated."""
RETRY_REFUSED_LOGIN_S = 60.0
CONNECT_WITHIN_S = 5.0
MOST_BYTES_PER_S = 4_000_000
MOST_WAITING_BATCHES = 10_000
_POLL_S = 0.1
_CHUNK_BYTES = 16_384


class ServerLink(Link):
    """It connects to its one address, and sends only what its adapter gives it."""

    def __init__(self, address: ServerAddress, adapter: Adapter, recorder: Recorder) -> None:
        super().__init__()
        self.address, self._adapter, self._recorder = address, adapter, recorder
        self._opened_s = time.monotonic()
        self._connected_s: float | None = None
        self._fault = f"Connecting to {address.server}."
        self.attempts = 0
        """How many connections have been tried and have ended."""

    @property
    def status(self) -> LinkStatus:
        adapter, connected_s = self._adapter, self._connected_s
        heard_s = adapter.heard_s
        silent_s = time.monotonic() - (self._opened_s if heard_s is None else heard_s)
        status = LinkStatus("live", silent_s, self._recorder.fault, adapter.bad_lines)
        if connected_s is None:
            return status._replace(state="down", reason=self._fault)
        if heard_s is None or heard_s < connected_s or silent_s > adapter.stale_after_s:
            return status._replace(state="stale", reason="Connected, but no timing is coming.")
        if adapter.ignoring:
            return status._replace(state="stale", reason=adapter.ignoring)
        return status

    def _run(self) -> None:
        failures = 0
        while not self._closed:
            heard_s = self._adapter.heard_s
            try:
                with self._connect() as connection:
                    self._listen(connection)
                continue
            except LoginRefusedError as error:
                self._fault, wait_s = f"{error}. Trying again in a minute.", RETRY_REFUSED_LOGIN_S
                self._refused()
            except (LinkLostError, OSError) as error:
                self._fault = self._worded(error)
                failures = 0 if self._adapter.heard_s != heard_s else failures + 1
                wait_s = RETRY_S[min(failures, len(RETRY_S) - 1)]
            except Exception:  # a fault of our own must not end the feed for the rest of the race
                logging.getLogger(__name__).exception("The feed could not be read")
                self._fault, wait_s = "The feed could not be read.", RETRY_S[-1]
            finally:
                self._connected_s = None
                self.attempts += 1
            with self._changed:
                self._changed.wait_for(lambda: self._closed, wait_s)
                self._changed.wait_for(lambda: self._closed or self._may_connect())
        self._recorder.close()

    def _connect(self) -> socket.socket:
        connection = socket.create_connection(self.address[1:3], CONNECT_WITHIN_S)
        self._adapter.connect(time.monotonic())
        return connection

    def _may_connect(self) -> bool:
        return True

    def _refused(self) -> None:
        """The server has turned the login down."""

    def _worded(self, error: Exception) -> str:
        if isinstance(error, OSError):
            return f"No link to {self.address.server}: {error.strerror or error}."
        return f"{error}."

    def _listen(self, connection: socket.socket) -> None:
        adapter = self._adapter
        self._connected_s = last_bytes_s = time.monotonic()
        self._recorder.connected(last_bytes_s)
        connection.settimeout(_POLL_S)
        while not self._closed:
            if commands := adapter.outgoing(time.monotonic()):
                connection.sendall(commands)
            data = None
            with suppress(TimeoutError):
                data = connection.recv(_CHUNK_BYTES)
            if data == b"":
                raise LinkLostError(f"{self.address.server} closed the connection")
            now_s = time.monotonic()
            if lines := adapter.split(data or b""):
                self._recorder.write(now_s, map(adapter.recordable, lines))
            self._hand_over(adapter.read(lines, now_s))
            if adapter.overflowed:
                raise LinkLostError(f"A line passed the limit of {adapter.most_line_bytes:,} bytes")
            if data:
                last_bytes_s = now_s
                self._slow_down(len(data))
            elif now_s - last_bytes_s > adapter.dead_after_s:
                raise LinkLostError(f"The feed was silent for {adapter.dead_after_s:g} s")

    def _slow_down(self, byte_count: int) -> None:
        """What is not read stays with the server, so a flood costs time and never memory."""
        backlog = len(self._batches) > MOST_WAITING_BATCHES
        time.sleep(1.0 if backlog else byte_count / MOST_BYTES_PER_S)
