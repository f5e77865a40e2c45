"""What `liftcoast live` takes from its user: facts on standard input, and a login's answers."""

import getpass
import os
import stat
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, Queue

from liftcoast.errors import InputError
from liftcoast.feeds.live.alkamel_link import AlKamelLink
from liftcoast.feeds.live.login import KEYRING_SERVICE, keyring_account, keyring_password

_CHUNK_BYTES = 65_536


class StandardInput:
    """Read on a thread of its own, because Windows cannot wait on a pipe and a feed at once."""

    def __init__(self, wake: Callable[[], object]) -> None:
        self._chunks: Queue[bytes] = Queue(maxsize=16)
        self._wake = wake
        self.ended = self.is_pipe = self.is_terminal = False
        try:
            descriptor = sys.stdin.fileno()
            mode = os.fstat(descriptor).st_mode
        except (AttributeError, OSError, ValueError):  # the program was started without one
            self.ended = True
            return
        self.is_pipe = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
        self.is_terminal = os.isatty(descriptor)
        threading.Thread(target=self._read, args=[descriptor], name="input", daemon=True).start()

    @property
    def waiting(self) -> bool:
        return not self._chunks.empty()

    def take(self) -> bytes:
        """The next bytes that have come. The end of the input ends its last line."""
        try:
            chunk = self._chunks.get_nowait()
        except Empty:
            return b""
        self.ended = not chunk
        return chunk or b"\n"

    def _read(self, descriptor: int) -> None:
        with suppress(OSError):
            while chunk := os.read(descriptor, _CHUNK_BYTES):
                self._chunks.put(chunk)
                self._wake()
        self._chunks.put(b"")
        self._wake()


def log_in(link: AlKamelLink) -> None:
    """Ask for all that the login needs now, before facts are read from the same terminal."""
    while not link.attempts and link.status.state == "down":
        time.sleep(0.02)
    if (status := link.status).needs == "fingerprint":
        if not (sys.stdin and sys.stdin.isatty()):
            raise InputError(f"{status.reason} To accept it, give it with --fingerprint")
        print(status.reason, "Accept it? [yes/no] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("the certificate was not accepted, so no login was sent")
        link.accept_certificate(status.fingerprint)
    if keyring_password(link.address):
        return
    account = keyring_account(link.address)
    if not sys.stderr.isatty():
        raise InputError(
            f"there is no terminal to ask for a password in; store it in the system's keyring, "
            f"for the service {KEYRING_SERVICE} and the user {account}"
        )
    try:
        link.give_password(getpass.getpass(f"Password for {account}: "))
    except EOFError:
        raise InputError("no password was given") from None
