"""A trained event: a folder of files that are checked against their manifest when opened."""

import hashlib
from functools import cached_property
from pathlib import Path

import liftcoast_models

from liftcoast.bundle import manifest as files
from liftcoast.bundle.manifest import BUNDLE_FORMAT, Manifest, SampleLap, SampleLaps
from liftcoast.bundle.networks import Network, Surrogate, actor_network
from liftcoast.errors import InputError
from liftcoast.event.circuit import RacingLine, read_line
from liftcoast.event.event import read_event
from liftcoast.event.schema import read_bytes, read_document

MAX_FILE_BYTES = 50_000_000
DEFAULT_EVENT = "marrakesh-paper"
_SHIPPED = Path(liftcoast_models.__file__).parent


def shipped_events() -> list[str]:
    return sorted(path.parent.name for path in _SHIPPED.glob(f"*/{files.MANIFEST_FILE}"))


def shipped_label(name: str) -> str:
    return read_event(_SHIPPED / name / files.EVENT_FILE).label


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Bundle:
    def __init__(self, event: str | Path) -> None:
        """Open a shipped event by name, or a bundle by its folder."""
        shipped = event in shipped_events()
        self.folder = _SHIPPED / event if shipped else Path(event).absolute()
        self.address = str(event if shipped else self.folder)
        """What reopens this bundle, wherever the program is installed."""
        if not (self.folder / files.MANIFEST_FILE).is_file():
            raise InputError(
                f"event {str(event)!r} is not a bundle; allowed is a folder with a "
                f"{files.MANIFEST_FILE}, or one of {', '.join(shipped_events())}"
            )
        self.manifest = read_document(self.folder / files.MANIFEST_FILE, Manifest, BUNDLE_FORMAT)
        self.files = {name: self._verified(name) for name in self.manifest.checksums}
        for name in (files.EVENT_FILE, files.SURROGATE_FILE):
            if name not in self.files:
                raise InputError(f"{self.folder / files.MANIFEST_FILE} does not list {name}")
        self.event = read_event(self.folder / files.EVENT_FILE)
        self.surrogate = Surrogate(self.files[files.SURROGATE_FILE])

    def _verified(self, name: str) -> bytes:
        if Path(name).name != name:
            raise InputError(
                f"{self.folder / files.MANIFEST_FILE} lists {name}, outside the bundle"
            )
        data = read_bytes(self.folder / name, MAX_FILE_BYTES)
        if checksum(data) != self.manifest.checksums[name]:
            raise InputError(
                f"{self.folder / name} does not match {files.MANIFEST_FILE}: "
                "it is damaged, edited or from another bundle"
            )
        return data

    @cached_property
    def actor(self) -> Network:
        if files.ACTOR_FILE not in self.files:
            raise InputError(f"{self.folder} has no actor yet; train it with liftcoast-train actor")
        return actor_network(self.files[files.ACTOR_FILE])

    @cached_property
    def identity(self) -> str:
        """The name and a short digest of the files, as printed on sheets and kept in logs."""
        digest = checksum("".join(sorted(self.manifest.checksums.values())).encode())
        return f"{self.manifest.name} {digest[:8]}"

    @cached_property
    def line(self) -> RacingLine | None:
        return read_line(self.folder / files.LINE_FILE) if files.LINE_FILE in self.files else None

    @cached_property
    def sample_laps(self) -> tuple[SampleLap, ...]:
        if files.SAMPLES_FILE not in self.files:
            return ()
        return read_document(self.folder / files.SAMPLES_FILE, SampleLaps, BUNDLE_FORMAT).laps
