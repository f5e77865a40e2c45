"""Saving so that a failed write leaves the earlier file whole."""

import os
import uuid
from pathlib import Path

from liftcoast.errors import InputError


def replace_file(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"could not write {path}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()
