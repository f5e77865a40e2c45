"""Writing a bundle so that its folder is always whole: the old one or the new one."""

import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from liftcoast.bundle.bundle import Bundle, checksum
from liftcoast.bundle.manifest import (
    BUNDLE_FORMAT,
    EVENT_FILE,
    MANIFEST_FILE,
    OPTIONAL_FILES,
    Accuracy,
    Manifest,
    SourcedFigure,
)
from liftcoast.errors import InputError
from liftcoast.event.event import Event, read_event
from liftcoast.event.schema import read_text
from liftcoast.files import replace_file


def new_manifest(name: str, event: Event, accuracy: Accuracy, made: dict[str, Any]) -> Manifest:
    figures = {}
    for table in ("car", "battery"):
        for key, value in msgspec.structs.asdict(getattr(event, table)).items():
            source = event.source_of(f"{table}.{key}")
            figures[f"{table}.{key}"] = SourcedFigure(
                value=value, basis=source.basis, note=source.note
            )
    return Manifest(
        format=BUNDLE_FORMAT,
        name=name,
        checksums={},
        ranges={**msgspec.structs.asdict(event.ranges), "energy_kwh": (0, event.rules.energy_kwh)},
        accuracy=accuracy,
        regret=None,
        made={"liftcoast": version("liftcoast"), **made},
        figures=figures,
    )


def require_replaceable(folder: Path) -> None:
    """Called before the long work too, so that a wrong folder costs no training time."""
    occupied = folder.is_file() or (folder.is_dir() and any(folder.iterdir()))
    if occupied and not (folder / MANIFEST_FILE).is_file():
        raise InputError(f"{folder} holds something other than a bundle; choose a new folder")


def publish(folder: Path, manifest: Manifest, files: dict[str, bytes]) -> None:
    require_replaceable(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    checksums = {name: checksum(data) for name, data in sorted(files.items())}
    encoded = msgspec.json.encode(msgspec.structs.replace(manifest, checksums=checksums))
    files = {**files, MANIFEST_FILE: msgspec.json.format(encoded) + b"\n"}
    outdated = [name for name in OPTIONAL_FILES if name not in files]
    if Path.cwd().is_relative_to(folder):  # a working directory cannot be swapped for another
        with _uninterrupted():
            for name, data in files.items():
                replace_file(folder / name, data)
            for name in outdated:
                (folder / name).unlink(missing_ok=True)
        return
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        folder.mkdir(exist_ok=True)
        shutil.copytree(folder, new)  # whatever else the user keeps there stays
        for name, data in files.items():
            (new / name).write_bytes(data)
        for name in outdated:
            (new / name).unlink(missing_ok=True)
        with _uninterrupted():
            folder.rename(old)
            try:
                new.rename(folder)
            except OSError:
                old.rename(folder)
                raise


def with_event(bundle: Bundle, path: Path, folder: Path) -> Bundle:
    """A copy of the bundle in `folder`, with an event file that differs only in its field figures."""
    trained = bundle.event
    new, replace = read_event(path), msgspec.structs.replace
    for table in ("circuit", "car", "battery", "ranges"):
        if getattr(new, table) != getattr(trained, table):
            raise InputError(f"{path} has another [{table}] than the bundle; train it with all")
    if replace(new.rules, field=trained.rules.field) != trained.rules:
        raise InputError(f"{path} has other rules than the bundle; only [rules.field] may differ")
    publish(folder, bundle.manifest, {**bundle.files, EVENT_FILE: read_text(path).encode()})
    return Bundle(folder)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    handlers = {s: signal.signal(s, signal.SIG_IGN) for s in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
