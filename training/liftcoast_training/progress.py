"""Tells the window how far a training run has come."""

from collections.abc import Callable
from pathlib import Path

from liftcoast.bundle.progress import Stage, TrainingProgress, write_progress

Report = Callable[[float], None]
"""Is told the share of some work that is done."""


def unreported(share: float) -> None:
    """The report for work that nobody watches."""


def part_of(report: Report, first: float, last: float) -> Report:
    """The report for a part of the work, which runs between these shares of the whole."""
    return lambda share: report(first + share * (last - first))


def begin_stage(bundle_folder: Path, stage: Stage, usable: bool) -> Report:
    """Writes that the stage has begun. Its report writes again at each further percent."""
    written = -1

    def report(share: float) -> None:
        nonlocal written
        if (percent := min(int(100 * share), 100)) > written:
            written = percent
            write_progress(bundle_folder, TrainingProgress(stage, percent / 100, usable))

    report(1 if stage == "done" else 0)
    return report
