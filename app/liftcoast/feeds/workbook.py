"""An XLSX workbook's sheets as rows of text, each cell written as the same table's CSV would be."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.datetime import to_excel

from liftcoast.errors import InputError

_MOST_INFLATION = 12
_FORMAT_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[\$[^]]*]')
"""The parts of a number format that are only printed, such as the sign in `0.0"%"`."""


def read_sheets(path: Path, data: bytes, most_bytes: int) -> Iterator[Iterator[list[str]]]:
    """Each sheet's rows. A formula gives its stored result, or `=` if it was never calculated."""
    with _damage_refused(path), ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        if unpacked > _MOST_INFLATION * most_bytes:
            raise ValueError(f"it unpacks to {unpacked / 1e6:.0f} MB")
        # Programs that write formulas without calculating them store a zero, and set this.
        uncalculated = any(
            b'fullCalcOnLoad="1"' in archive.read(name)
            for name in archive.namelist()
            if name.endswith("workbook.xml")
        )
        sheets = _open(data, results=False)

    @cache
    def results(sheet: int) -> list[tuple[Any, ...]]:
        return list(_open(data, results=True)[sheet].iter_rows())

    def text(sheet: int, cell: Any) -> str:
        if cell.data_type == "f":
            cell = results(sheet)[cell.row - 1][cell.column - 1]
            if cell.data_type != "str" and (
                cell.value is None or (uncalculated and not cell.value)
            ):
                return "="
        return _cell_text(cell)

    for index, sheet in enumerate(sheets):
        yield _rows(path, sheet, partial(text, index))


@contextmanager
def _damage_refused(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged workbook fails in many ways
        raise InputError(f"{path} is not a readable workbook: {error}") from error


def _open(data: bytes, results: bool) -> list[Any]:
    sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=results).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some writers state too small a size
    return list(sheets)


def _rows(path: Path, sheet: Any, text: Callable[[Any], str]) -> Iterator[list[str]]:
    with _damage_refused(path):
        for row in sheet.iter_rows():
            yield list(map(text, row))


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str | bool):
        return "" if value is None else str(value)
    shown = _FORMAT_LITERALS.sub("", cell.number_format or "").lower()
    if isinstance(value, time | timedelta) or (isinstance(value, datetime) and value.year <= 1900):
        return _time_text(round(86_400_000 * to_excel(value)), shows_seconds="s" in shown)
    if isinstance(value, int | float) and "%" in shown:
        return f"{100 * value:.12g}%"
    if isinstance(value, int) and set(shown) == {"0"}:
        return str(value).zfill(len(shown))  # car 007
    return str(value)


def _time_text(total_ms: int, shows_seconds: bool) -> str:
    """A spreadsheet stores a typed 3:25 as hours and minutes, and goes on showing 3:25."""
    minutes, milliseconds = divmod(total_ms, 60_000)
    shown = f"{minutes // 60}:{minutes % 60:02}"
    if milliseconds:
        return f"{shown}:{milliseconds / 1000:06.3f}"
    return f"{shown}:00" if shows_seconds else shown
