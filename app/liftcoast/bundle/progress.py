"""How far a training run has come, in a small file that training writes and the window reads."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from liftcoast.bundle.manifest import work_folder
from liftcoast.errors import InputError
from liftcoast.event.schema import Record, Share, read_document
from liftcoast.files import replace_file

PROGRESS_FORMAT = 1
PROGRESS_FILE = "progress.json"

Stage = Literal["laps", "surrogates", "actor", "field actor", "done"]


class TrainingProgress(Record, frozen=True):
    """`progress.json` in the work folder. A run that is stopped leaves its last one behind."""

    stage: Stage
    share: Share
    """Of this stage. It never falls, and it jumps ahead when an actor stops improving."""
    usable: bool
    """Whether this run's bundle is in its folder and gives calls."""
    format: int = PROGRESS_FORMAT


def read_progress(bundle_folder: Path) -> TrainingProgress | None:
    """None if no run has written any, or if it cannot be read just now."""
    try:
        path = work_folder(bundle_folder) / PROGRESS_FILE
        return read_document(path, TrainingProgress, PROGRESS_FORMAT)
    except InputError:
        return None


def write_progress(bundle_folder: Path, progress: TrainingProgress) -> None:
    with suppress(InputError):  # Windows will not replace a file that is being read
        replace_file(work_folder(bundle_folder) / PROGRESS_FILE, msgspec.json.encode(progress))


def clear_progress(bundle_folder: Path) -> None:
    """For whoever starts a run, so that an earlier run's progress does not pass for the new one's."""
    with suppress(OSError):
        (work_folder(bundle_folder) / PROGRESS_FILE).unlink()
