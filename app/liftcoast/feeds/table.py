"""Reads a CSV or XLSX table as people save it: with any separator, title lines and blank rows."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from liftcoast.errors import InputError
from liftcoast.event.schema import read_bytes, read_text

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
_WHOLE_HOURS_AND_MINUTES = re.compile(r"0?([1-9]\d?):([0-5]\d):00")

NumberedRows = Iterator[tuple[int, list[str]]]


class Layout(NamedTuple):
    """What a kind of table holds: its columns, each with any other names that it goes by."""

    kind: str
    columns: Mapping[str, Sequence[str]]
    required: Sequence[Sequence[str]]
    """One column of each group must be there."""
    most_rows: int
    most_bytes: int
    passed_over: Sequence[str] = ()
    """Standard columns of this kind of file that are of no use here, and need no mention."""


class Row(NamedTuple):
    """One row of a table, and where it stands in its file."""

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


class TableFile(NamedTuple):
    """A table that was read: the text of its known columns, and the headings of the others."""

    path: Path
    lines: list[int]
    """Where each row stands in the file."""
    columns: dict[str, list[str]]
    unread: tuple[str, ...]

    @property
    def rows(self) -> list[Row]:
        return [self.row(index) for index in range(len(self.lines))]

    @property
    def warnings(self) -> tuple[str, ...]:
        """The sentence that names the unread columns to the user, if there are any."""
        names = ", ".join(repr(heading[:40]) for heading in self.unread)
        subject = "this column was" if len(self.unread) == 1 else "these columns were"
        return (f"{self.path}: {subject} not read: {names}",) if names else ()

    def row(self, index: int) -> Row:
        cells = {name: column[index] for name, column in self.columns.items()}
        return Row(self.path, self.lines[index], cells)

    def get(self, name: str, parse: Callable[[str, str], T]) -> list[T | None]:
        """A whole column, with None for an empty cell. Each distinct text is parsed once."""
        texts = self.columns.get(name, [""] * len(self.lines))
        values: dict[str, T | None] = dict.fromkeys(texts)
        try:
            for text in filter(None, values):
                values[text] = parse(text, name)
        except InputError:
            with self.row(texts.index(text)).located():
                raise
        return list(map(values.__getitem__, texts))

    def need(self, name: str, parse: Callable[[str, str], T]) -> list[T]:
        """A whole column, none of whose cells may be empty."""
        values = self.get(name, parse)
        if None in values:
            with self.row(values.index(None)).located():
                raise InputError(f"{name} is empty")
        return cast(list[T], values)


class FoundTable(NamedTuple):
    """A table whose header has been found, and whose rows are still to be read."""

    titles: list[list[str]]
    """The rows above the header."""
    header: list[str]
    names: list[str | None]
    """What each heading stands for, if it is known."""
    rows: NumberedRows
    """The rows that hold anything, each with a cell under every heading."""


def heading_key(heading: str) -> str:
    """A heading without its case, spacing and punctuation."""
    return re.sub(r"[^a-z0-9]+", "", heading.lower().replace("%", "pct"))


def read_table(path: Path, layout: Layout) -> TableFile:
    """The first table in the file whose header has the layout's required columns."""
    names = {
        heading_key(alias): name
        for name, aliases in layout.columns.items()
        for alias in (name, *aliases)
    }
    found = find_table(path, layout, lambda heading: names.get(heading_key(heading)))
    _check_header(path, found.header, found.names, layout)
    return _table(path, found.rows, found.header, found.names, layout)


def find_table(path: Path, layout: Layout, name_of: Callable[[str], str | None]) -> FoundTable:
    """The same table row by row, for a caller that has its own way to know a heading."""
    lacking = list(layout.required)
    with _bad_csv_refused(path):
        for rows in _readings(path, layout):
            titles: list[list[str]] = []
            for _, header in islice(rows, _HEADER_WITHIN_ROWS):
                found = list(map(name_of, header))
                absent = [group for group in layout.required if not set(group) & set(found)]
                if not absent:
                    return FoundTable(titles, header, found, _body(path, rows, header))
                lacking = min(lacking, absent, key=len)
                titles.append(header)
    wanted = ", ".join(" or ".join(group) for group in lacking)
    raise InputError(
        f"{path} has no header row with {wanted}; a {layout.kind} needs one, in CSV or XLSX"
    )


@contextmanager
def _bad_csv_refused(path: Path) -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table: {error}") from error


def too_many_rows(path: Path, layout: Layout) -> InputError:
    return InputError(
        f"{path} has more than the {layout.most_rows:,} rows that a {layout.kind} may have"
    )


def _readings(path: Path, layout: Layout) -> Iterator[NumberedRows]:
    """The file's numbered rows, once for each separator or sheet that may hold the table."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        from liftcoast.feeds.workbook import read_sheets  # slow to import, and seldom needed

        for sheet in read_sheets(path, read_bytes(path, layout.most_bytes), layout.most_bytes):
            yield enumerate(sheet, 1)
        return
    text = read_text(path, layout.most_bytes, errors="replace")
    most_lines = layout.most_rows + _HEADER_WITHIN_ROWS
    if text.count("\n") > most_lines and len(re.findall(r"(\d)[^\n]*", text)) > most_lines:
        raise too_many_rows(path, layout)  # far sooner than parsing them would tell
    data = text.encode()  # a StringIO would take four bytes a letter
    del text
    for separator in _SEPARATORS:
        lines = io.TextIOWrapper(io.BytesIO(data), "utf-8")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        yield ((reader.line_num, cells) for cells in reader)


def _check_header(path: Path, cells: list[str], found: list[str | None], layout: Layout) -> None:
    unused = {heading_key(name): name for name in layout.columns if name not in found}
    for cell, name in zip(cells, found, strict=True):
        if name and found.count(name) > 1:
            raise InputError(f"{path} has two columns for {name}; keep one")
        near = [] if name else difflib.get_close_matches(heading_key(cell), unused, 1, 0.85)
        if near:
            raise InputError(
                f"{path} has a column {cell.strip()!r}; rename it, to {unused[near[0]]} if that is meant"
            )


def _is_units_row(cells: list[str], found: list[str | None]) -> bool:
    """Units under the headings, and the ones that the columns are read in."""
    units = [
        (name, heading_key(cell))
        for name, cell in zip(found, cells, strict=False)
        if name and heading_key(cell)
    ]
    return bool(units) and all(
        unit in _UNIT_WORDS.get(name.rpartition("_")[2], ()) for name, unit in units
    )


def _table(
    path: Path, rows: NumberedRows, header: list[str], found: list[str | None], layout: Layout
) -> TableFile:
    headings = _headings(header)
    # A column without a heading is kept too, to see whether anything stands in it.
    kept = [index for index, heading in enumerate(headings) if found[index] or not heading]
    lines: list[int] = []
    body: list[list[str]] = []
    for line, cells in rows:
        if not body and _is_units_row(cells, found):
            continue
        if len(body) == layout.most_rows:
            raise too_many_rows(path, layout)
        lines.append(line)
        body.append(cells)
    texts = {index: tidied(map(itemgetter(index), body)) for index in kept}

    expected = set(map(heading_key, layout.passed_over))
    unread = tuple(
        heading or f"column {index + 1}"
        for index, heading in enumerate(headings)
        if not found[index]
        and (heading_key(heading) not in expected if heading else any(texts[index]))
    )
    columns = {name: texts[index] for index in kept if (name := found[index])}
    table = TableFile(path, lines, columns, unread)
    for name, column in columns.items():
        if any(text.endswith(":00") or text.startswith("=") for text in set(column)):
            columns[name] = [text or "" for text in table.get(name, _as_it_was_typed)]
    return table


def _headings(header: list[str]) -> list[str]:
    headings = [cell.strip() for cell in header]
    while not headings[-1]:
        headings.pop()
    return headings


def _body(path: Path, rows: NumberedRows, header: list[str]) -> NumberedRows:
    width = len(_headings(header))
    with _bad_csv_refused(path):
        for line, cells in rows:
            is_blank = not any(map(str.strip, cells))
            if is_blank or cells[0].lstrip().startswith("# ") or cells == header:
                continue
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            elif len(cells) > width and "".join(cells[width:]).strip():
                raise InputError(
                    f"{path}, line {line}: more cells than the header has; "
                    "with decimal commas, separate by semicolons"
                )
            yield line, cells


def tidied(cells: Iterable[str]) -> list[str]:
    """Cells without the space around them, and empty where they say that there is no value."""
    texts = [unicodedata.normalize("NFKC", cell).strip() for cell in cells]
    return ["" if text.lower() in _MISSING else text for text in texts]


def _as_it_was_typed(text: str, name: str) -> str:
    """Undo, or refuse, what a spreadsheet may have made of a cell."""
    if text.startswith("="):
        raise InputError(
            f"{name} is a formula that was never calculated; open the file in a spreadsheet and save it"
        )
    if not (time := _WHOLE_HOURS_AND_MINUTES.fullmatch(text)):
        return text
    hours, minutes = int(time[1]), int(time[2])
    if hours < 24:
        raise InputError(
            f"{name} is {text!r}, which a spreadsheet may have made of {hours}:{minutes:02}; "
            f"write it in seconds, as {60 * hours + minutes} or {3600 * hours + 60 * minutes}"
        )
    return f"{hours}:{minutes:02}"  # no session lasts a day
