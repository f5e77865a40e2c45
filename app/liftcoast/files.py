"""Saving so that a failed write leaves the earlier file whole."""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path

from liftcoast.errors import InputError

_PAUSES_S = (0.01, 0.03, 0.1, 0.3)


def replace_file(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    advice = ""
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        advice = "; if another program has it open, close it there"
        rename(partial, path)
    except OSError as error:
        advice = advice if isinstance(error, PermissionError) else ""
        raise InputError(f"could not write {path}: {error.strerror}{advice}") from error
    finally:
        if partial.exists():
            partial.unlink()


def rename(old: Path, new: Path) -> None:
    """Windows refuses while any program has either open, as a virus scanner has for a moment."""
    for pause_s in _PAUSES_S:
        with suppress(PermissionError):
            old.replace(new)
            return
        time.sleep(pause_s)
    old.replace(new)
