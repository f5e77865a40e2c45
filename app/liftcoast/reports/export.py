"""Strategy sheets as files. A file is built whole in memory, so a failure spoils no earlier one."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from liftcoast.analysis.strategy import Progress, Strategy
from liftcoast.errors import InputError
from liftcoast.files import replace_file
from liftcoast.reports.problems import problem_text
from liftcoast.reports.strategies import LAP_COLUMNS, SHEET_FORMAT, strategy_table
from liftcoast.reports.table import Cell

SUFFIXES = (".pdf", ".xlsx", ".csv")
LONG_COLUMNS = (
    "scenario",
    "ambient_c",
    *(c.key for c in LAP_COLUMNS),
    "feasible",
    "problem",
    "event",
    "bundle",
)


def require_sheet_path(path: Path, suffixes: Sequence[str] = SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(
            f"cannot export to {path.name!r}; allowed is a name ending in {', '.join(suffixes)}"
        )


def export(
    path: Path, strategies: Sequence[Strategy], card: int = 0, progress: Progress = lambda _: None
) -> None:
    """`card` is the strategy that gets a safety-car table and a driver's card."""
    require_sheet_path(path)
    if not all(strategy.plan.laps for strategy in strategies):
        raise InputError("no lap is left, so there is no sheet to export")
    # Each writer's library is slow to import, and `liftcoast plan` needs neither.
    if path.suffix.lower() == ".pdf":
        from liftcoast.reports.pdf import pdf_bytes

        data = pdf_bytes(strategies, card, progress)
    elif path.suffix.lower() == ".xlsx":
        from liftcoast.reports.xlsx import xlsx_bytes

        data = xlsx_bytes(strategies, card, progress)
    else:
        text = io.StringIO()
        rows = ([SHEET_FORMAT, *map(_inert, row)] for row in long_rows(strategies, progress))
        csv.writer(text).writerows([["format", *LONG_COLUMNS], *rows])
        data = text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads São Paulo
    replace_file(path, data)


def long_rows(
    strategies: Sequence[Strategy], progress: Progress = lambda _: None
) -> list[list[Cell]]:
    """A row for each lap of each strategy, under `LONG_COLUMNS`."""
    rows: list[list[Cell]] = []
    for done, strategy in enumerate(strategies, 1):
        plan, bundle = strategy.printed, strategy.planner.bundle
        about = [plan.feasible, problem_text(plan), bundle.event.label, bundle.identity]
        rows += [
            [strategy.name, strategy.ambient_c, *lap, *about]
            for lap in strategy_table(strategy, power_mode=True).rows
        ]
        progress(done / len(strategies))
    return rows


def _inert(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    return (
        f"'{cell}"
        if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        else cell
    )
