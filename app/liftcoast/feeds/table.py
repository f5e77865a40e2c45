"""Tables as people save them: any separator, letter case, title lines and blank rows."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zipfile import ZipFile

from liftcoast.errors import InputError
from liftcoast.event.schema import read_bytes

T = TypeVar("T")

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 30
_MISSING = {"", "-", "–", "—", "n/a", "#n/a", "na", "null", "none"}
_SECONDS, _DEGREES = ("s", "sec", "mss", "mssfff"), ("c", "degc")
_UNIT_WORDS = {
    **{unit: (unit,) for unit in ("kwh", "pct", "m")},
    **dict.fromkeys(("s", "time", "clock", "elapsed"), _SECONDS),
    **dict.fromkeys(("c", "temp"), _DEGREES),
    **dict.fromkeys(("lat", "lon"), ("deg",)),
}
"""By the last word of a column's name."""
_MOST_XLSX_INFLATION = 12


class Layout(NamedTuple):
    """What a kind of table holds: its columns, each with any other names that it goes by."""

    kind: str
    columns: Mapping[str, Sequence[str]]
    required: Sequence[Sequence[str]]
    """One column of each group must be there."""
    most_rows: int
    most_bytes: int


class Row(NamedTuple):
    path: Path
    line: int
    cells: dict[str, str]
    """Every known column that the file has; an empty cell is an empty string."""

    def get(self, name: str, parse: Callable[..., T], *unit: str) -> T | None:
        text = self.cells.get(name)
        return parse(text, name, *unit) if text else None

    def need(self, name: str, parse: Callable[..., T], *unit: str) -> T:
        if not self.cells.get(name):
            raise InputError(f"{name} is empty")
        return parse(self.cells[name], name, *unit)

    @contextmanager
    def located(self) -> Iterator[None]:
        """Put this row's place in front of any complaint about it."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}, line {self.line}: {error}") from error


def _key(heading: str) -> str:
    return re.sub(r"[^a-z0-9]+", "", heading.lower().replace("%", "pct"))


def read_table(path: Path, layout: Layout) -> list[Row]:
    data = read_bytes(path, layout.most_bytes)
    names = {
        _key(alias): name for name, aliases in layout.columns.items() for alias in (name, *aliases)
    }
    lacking = list(layout.required)
    try:
        for rows in _readings(path, data, layout):
            for _, cells in islice(rows, _HEADER_WITHIN_ROWS):
                found = [names.get(_key(cell)) for cell in cells]
                absent = [group for group in layout.required if not set(group) & set(found)]
                if not absent:
                    _check_header(path, cells, found, layout)
                    return _body(path, rows, cells, found, layout)
                lacking = min(lacking, absent, key=len)
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table: {error}") from error
    wanted = ", ".join(" or ".join(group) for group in lacking)
    raise InputError(
        f"{path} has no header row with {wanted}; a {layout.kind} needs one, in UTF-8 CSV or XLSX"
    )


def _too_many_rows(path: Path, layout: Layout) -> InputError:
    return InputError(
        f"{path} has more than the {layout.most_rows:,} rows that a {layout.kind} may have"
    )


def _readings(path: Path, data: bytes, layout: Layout) -> Iterator[Iterator[tuple[int, list[str]]]]:
    """The file's numbered rows, once for each separator or sheet that may hold the table."""
    if path.suffix.lower() == ".xlsx":
        yield from _sheets(path, data, layout)
        return
    text = data.decode("utf-8-sig", errors="replace")
    most_lines = layout.most_rows + _HEADER_WITHIN_ROWS
    if text.count("\n") > most_lines and len(re.findall(r"(\d)[^\n]*", text)) > most_lines:
        raise _too_many_rows(path, layout)  # far sooner than parsing them would tell
    for separator in _SEPARATORS:
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        yield ((reader.line_num, cells) for cells in reader)


def _sheets(path: Path, data: bytes, layout: Layout) -> Iterator[Iterator[tuple[int, list[str]]]]:
    import openpyxl  # slow to import, and seldom needed

    def text(cell: Any) -> str:
        if isinstance(cell, timedelta):
            return str(cell.total_seconds())
        return "" if cell is None else cell.isoformat() if isinstance(cell, time) else str(cell)

    try:
        unpacked = sum(part.file_size for part in ZipFile(io.BytesIO(data)).infolist())
        if unpacked > _MOST_XLSX_INFLATION * layout.most_bytes:
            raise ValueError(f"it unpacks to {unpacked / 1e6:.0f} MB")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except Exception as error:  # a damaged workbook fails in many ways
        raise InputError(f"{path} is not a readable workbook: {error}") from error
    for sheet in book.worksheets:
        yield enumerate((list(map(text, row)) for row in sheet.iter_rows(values_only=True)), 1)


def _check_header(path: Path, cells: list[str], found: list[str | None], layout: Layout) -> None:
    unused = {_key(name): name for name in layout.columns if name not in found}
    for cell, name in zip(cells, found, strict=True):
        if name and found.count(name) > 1:
            raise InputError(f"{path} has two columns for {name}; keep one")
        near = [] if name else difflib.get_close_matches(_key(cell), unused, 1, 0.85)
        if near:
            raise InputError(
                f"{path} has a column {cell.strip()!r}; rename it, to {unused[near[0]]} if that is meant"
            )


def _is_units_row(cells: list[str], found: list[str | None]) -> bool:
    """Units under the headings, and the ones that the columns are read in."""
    units = [
        (name, _key(cell)) for name, cell in zip(found, cells, strict=False) if name and _key(cell)
    ]
    return bool(units) and all(
        unit in _UNIT_WORDS.get(name.rpartition("_")[2], ()) for name, unit in units
    )


def _body(
    path: Path,
    rows: Iterator[tuple[int, list[str]]],
    header: list[str],
    found: list[str | None],
    layout: Layout,
) -> list[Row]:
    width = max(index for index, cell in enumerate(header) if cell.strip()) + 1
    body: list[Row] = []
    for line, raw in rows:
        cells = [unicodedata.normalize("NFKC", cell).strip() for cell in raw] + [""] * (
            width - len(raw)
        )
        if not any(cells) or cells[0].startswith("# ") or raw == header:
            continue
        if not body and _is_units_row(cells, found):
            continue
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: more cells than the header has; "
                "with decimal commas, separate by semicolons"
            )
        if len(body) == layout.most_rows:
            raise _too_many_rows(path, layout)
        known = zip(found, cells, strict=False)
        body.append(
            Row(
                path,
                line,
                {name: "" if cell.lower() in _MISSING else cell for name, cell in known if name},
            )
        )
    return body
