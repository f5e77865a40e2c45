"""What a login rests on: the certificates that the user has accepted, and the password."""

import hashlib
import re
from pathlib import Path

import msgspec

from liftcoast.errors import InputError
from liftcoast.event.schema import Record, read_document
from liftcoast.feeds.live.address import ServerAddress
from liftcoast.files import replace_file

KEYRING_SERVICE = "liftcoast"
PINS_FORMAT = 1


class _PinsFile(Record, frozen=True):
    format: int
    sha256: dict[str, str]
    """By host and port."""


class Pins:
    """The fingerprint that was accepted for each server. A damaged file is refused, not emptied."""

    def __init__(self, data_folder: Path) -> None:
        self.path = data_folder / "certificates.json"
        self._pinned = self._read()

    def get(self, address: ServerAddress) -> str | None:
        return self._pinned.get(address.server)

    def pin(self, address: ServerAddress, fingerprint: str) -> None:
        pinned = self._read() | {address.server: parse_fingerprint(fingerprint)}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(self.path, msgspec.json.encode(_PinsFile(PINS_FORMAT, pinned)))
        self._pinned = pinned

    def _read(self) -> dict[str, str]:
        return read_document(self.path, _PinsFile, PINS_FORMAT).sha256 if self.path.exists() else {}


def fingerprint_of(certificate: bytes) -> str:
    return hashlib.sha256(certificate).digest().hex(":").upper()


def parse_fingerprint(text: str) -> str:
    digits = re.sub(r"[:\s]", "", text)
    if not re.fullmatch(r"[0-9a-fA-F]{64}", digits):
        raise InputError("the fingerprint cannot be read; allowed is a SHA-256 of 64 hex digits")
    return bytes.fromhex(digits).hex(":").upper()


def keyring_account(address: ServerAddress) -> str:
    return f"{address.user}@{address.host}"


def keyring_password(address: ServerAddress) -> str | None:
    """None where the system has no keyring, or it is locked, or it holds no such password."""
    import keyring  # slow to import, and only one protocol needs it

    try:
        return keyring.get_password(KEYRING_SERVICE, keyring_account(address))
    except Exception:  # each system's keyring fails in ways of its own
        return None
