"""Writing a bundle so that its folder is always whole: the old one or the new one."""

import shutil
import signal
import uuid
from contextlib import ExitStack, suppress
from functools import partial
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
from liftcoast.files import rename, replace_file
from liftcoast.stopping import on_stop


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
    folder.mkdir(exist_ok=True)
    if Path.cwd().is_relative_to(folder) or not _swap_folder(folder, files):
        _replace_each(folder, files)
    for outdated in set(OPTIONAL_FILES) - set(files):
        with suppress(OSError):  # it does no harm, since the manifest does not list it
            (folder / outdated).unlink()


def _swap_folder(folder: Path, files: dict[str, bytes]) -> bool:
    """False if the folder is in use: Windows moves none that holds an open file or a terminal."""
    # A temporary folder would not do: on Windows its contents stay closed to other users.
    scratch = folder.with_name(f".{folder.name}-{uuid.uuid4().hex[:8]}")
    new, old = scratch / "new", scratch / "old"
    try:
        shutil.copytree(folder, new)  # whatever else the user keeps there stays
        for name, data in files.items():
            (new / name).write_bytes(data)
        with on_stop(signal.SIG_IGN):
            rename(folder, old)
            try:
                rename(new, folder)
            except OSError:
                rename(old, folder)
                raise
    except (PermissionError, shutil.Error):
        return False
    finally:
        if folder.exists():
            shutil.rmtree(scratch, ignore_errors=True)
    return True


def _replace_each(folder: Path, files: dict[str, bytes]) -> None:
    """Only the files that differ. If one cannot be replaced, the others are put back."""
    with on_stop(signal.SIG_IGN), ExitStack() as undo:
        for name, data in files.items():
            path = folder / name
            before = path.read_bytes() if path.exists() else None
            if data != before:
                replace_file(path, data)
                undo.callback(
                    path.unlink if before is None else partial(replace_file, path, before)
                )
        undo.pop_all()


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
