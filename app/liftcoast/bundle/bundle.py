"""A trained event: a folder of files that are checked against their manifest when opened."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import liftcoast_models

from liftcoast.bundle import manifest as files
from liftcoast.bundle.manifest import BUNDLE_FORMAT, Manifest, SampleLap, SampleLaps
from liftcoast.bundle.networks import Network, Surrogate, actor_network, field_actor_network
from liftcoast.errors import InputError
from liftcoast.event.circuit import LINE_FORMAT, RacingLine
from liftcoast.event.event import EVENT_FORMAT, Event, read_event
from liftcoast.event.schema import parse_document, read_bytes

T = TypeVar("T")

MAX_FILE_BYTES = 50_000_000
DEFAULT_EVENT = "marrakesh-paper"
_SHIPPED = Path(liftcoast_models.__file__).parent
EARLIER_BUNDLES = _SHIPPED / "earlier"
"""Shipped bundles that were since replaced, each under the last release that had it."""


def shipped_events() -> list[str]:
    return sorted(path.parent.name for path in _SHIPPED.glob(f"*/{files.MANIFEST_FILE}"))


def shipped_label(name: str) -> str:
    return read_event(_SHIPPED / name / files.EVENT_FILE).label


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Bundle:
    """An event with its trained networks, held in memory."""

    def __init__(self, event: str | Path, stored: Mapping[str, bytes] | None = None) -> None:
        """Open a shipped event by name, or a bundle by its folder.

        `stored` is a copy of the folder's files, which are then not looked for on the disk.
        """
        if not isinstance(event, str | Path):
            raise InputError(f"event is {event!r}; allowed is a shipped name or a bundle's folder")
        shipped = event in shipped_events()
        self.folder = _SHIPPED / event if shipped else Path(event).absolute()
        self.address = str(event if shipped else self.folder)
        """What reopens this bundle, wherever the program is installed."""
        if stored is None and not (self.folder / files.MANIFEST_FILE).is_file():
            raise InputError(
                f"event {str(event)!r} is not a bundle; allowed is a folder with a "
                f"{files.MANIFEST_FILE}, or one of {', '.join(shipped_events())}"
            )

        def read(name: str) -> bytes:
            if stored is None:
                return read_bytes(self.folder / name, MAX_FILE_BYTES)
            return stored.get(name, b"")

        self._manifest_file = read(files.MANIFEST_FILE)
        self.manifest = parse_document(
            self.folder / files.MANIFEST_FILE, self._manifest_file, Manifest, BUNDLE_FORMAT
        )
        self.files = {name: self._verified(name, read) for name in self.manifest.checksums}
        for name in (files.EVENT_FILE, files.SURROGATE_FILE):
            if name not in self.files:
                raise InputError(f"{self.folder / files.MANIFEST_FILE} does not list {name}")
        self.event = self._document(files.EVENT_FILE, Event, EVENT_FORMAT)
        self.surrogate = Surrogate(self.files[files.SURROGATE_FILE])

    def _verified(self, name: str, read: Callable[[str], bytes]) -> bytes:
        if Path(name).name != name:
            raise InputError(
                f"{self.folder / files.MANIFEST_FILE} lists {name}, outside the bundle"
            )
        data = read(name)
        if checksum(data) != self.manifest.checksums[name]:
            raise InputError(
                f"{self.folder / name} does not match {files.MANIFEST_FILE}: "
                "it is damaged, edited or from another bundle"
            )
        return data

    def _document(self, name: str, kind: type[T], newest_format: int) -> T:
        return parse_document(self.folder / name, self.files[name], kind, newest_format)

    def goes_by(self, event: str | Path) -> bool:
        """Whether this names the bundle, or the folder that it came from."""
        return str(event) in (self.address, self.manifest.name) or (
            Path(event).absolute() == self.folder
        )

    @property
    def whole(self) -> dict[str, bytes]:
        """Every file with the manifest, as `stored` takes them."""
        return {files.MANIFEST_FILE: self._manifest_file, **self.files}

    @property
    def has_actor(self) -> bool:
        """Calls need only the surrogates, so a bundle is in use before its actor is trained."""
        return files.ACTOR_FILE in self.files

    @cached_property
    def actor(self) -> Network:
        if not self.has_actor:
            raise InputError(f"{self.folder} has no actor yet; train it with liftcoast-train actor")
        return actor_network(self.files[files.ACTOR_FILE])

    @cached_property
    def field_actor(self) -> Network | None:
        graph = self.files.get(files.FIELD_ACTOR_FILE)
        return field_actor_network(graph) if graph else None

    @cached_property
    def identity(self) -> str:
        """The name and a short digest of the files, as printed on sheets and kept in logs."""
        digest = checksum("".join(sorted(self.manifest.checksums.values())).encode())
        return f"{self.manifest.name} {digest[:8]}"

    @cached_property
    def line(self) -> RacingLine | None:
        if files.LINE_FILE not in self.files:
            return None
        return self._document(files.LINE_FILE, RacingLine, LINE_FORMAT)

    @cached_property
    def sample_laps(self) -> tuple[SampleLap, ...]:
        if files.SAMPLES_FILE not in self.files:
            return ()
        return self._document(files.SAMPLES_FILE, SampleLaps, BUNDLE_FORMAT).laps


def bundle_as_raced(event: str, identity: str | None) -> Bundle:
    """The bundle that a file without its own copy was written on, where it is still to be had.

    A file that gives no identity is from 0.2.0 or before.
    """
    if event in shipped_events():
        for folder in sorted(EARLIER_BUNDLES.glob(f"{'*' if identity else '0.2.0'}/{event}")):
            earlier = Bundle(event, Bundle(folder).whole)
            if identity in (None, earlier.identity):
                return earlier
    return Bundle(event)
