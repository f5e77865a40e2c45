"""A workbook of tables, each on a sheet of its own with its facts and native charts beside it."""

import io
import math
import textwrap
from collections.abc import Sequence
from itertools import chain
from typing import Any

import xlsxwriter

from liftcoast.reports.table import Table

_A4 = 9
_ROWS_A_CHART = 11
_FACT_LETTERS = 74
_LINES = (("solid", "black"), ("dash", "#0072B2"), ("round_dot", "#D55E00"))


class Sheet:
    """A table that has been written, and the room for charts beside it."""

    def __init__(self, book: Any, sheet: Any, table: Table, free_row: int) -> None:
        self._book, self._sheet, self._table, self._free_row = book, sheet, table, free_row

    def chart(
        self,
        x_key: str,
        y_keys: Sequence[str],
        joined: bool = True,
        y_title: str = "",
        downwards: bool = False,
    ) -> None:
        """Up to three columns against another, under the charts that are there."""
        table, name = self._table, self._sheet.name
        keys = [column.key for column in table.columns]
        x = keys.index(x_key)
        figures = {
            keys.index(key): numbers
            for key in y_keys
            if (numbers := [cell for cell in table.values(key) if isinstance(cell, int | float)])
        }
        if not figures:
            return
        chart = self._book.add_chart(
            {"type": "scatter"} | ({"subtype": "straight"} if joined else {})
        )
        for y, (dashes, colour) in zip(figures, _LINES, strict=False):
            series = {
                "name": table.columns[y].heading,
                "categories": [name, 1, x, len(table.rows), x],
                "values": [name, 1, y, len(table.rows), y],
            }
            line = {"color": colour, "width": 1.5, "dash_type": dashes}
            chart.add_series(series | ({"line": line} if joined else {}))
        chart.set_title({"none": True})
        chart.set_x_axis(
            {"name": table.columns[x].title, "label_position": "high" if downwards else "low"}
        )
        chart.set_y_axis(
            {
                "name": y_title or table.columns[next(iter(figures))].title,
                "min": _axis_start(list(chain(*figures.values()))),
                "reverse": downwards,
                "crossing": "min",
                "major_gridlines": {"visible": True, "line": {"color": "#D9D9D9"}},
            }
        )
        chart.set_legend({"none": len(y_keys) == 1, "position": "top"})
        chart.set_size({"width": 470, "height": 215})
        self._sheet.insert_chart(self._free_row, len(keys) + 1, chart)
        self._free_row += _ROWS_A_CHART


def _axis_start(figures: Sequence[float]) -> float | None:
    """A round figure just under the least. From zero, a spreadsheet would flatten the line."""
    if not (span := max(figures) - min(figures)):
        return None
    step = 10.0 ** math.floor(math.log10(span))
    return round(step * math.floor(min(figures) / step), 9)


class Workbook:
    """It is built in memory. Its format's number is kept as a property of this name."""

    def __init__(self, format_name: str, format_number: int) -> None:
        self._output = io.BytesIO()
        self._book = xlsxwriter.Workbook(self._output, {"in_memory": True})
        self._book.set_custom_property(format_name, format_number)

    def sheet(self, name: str, table: Table, about: Sequence[tuple[str, str]] = ()) -> Sheet:
        book = self._book
        sheet, bold = book.add_worksheet(name), book.add_format({"bold": True, "valign": "top"})
        for index, column in enumerate(table.columns):
            cells, is_text = table.values(column.key), column.decimals is None
            number = {"num_format": f"{0:.{column.decimals or 0}f}"}
            side = {"align": "left", "indent": 1} if is_text else {"align": "right"}
            style = book.add_format(side | ({"num_format": "@"} if is_text else number))
            heading = book.add_format(side | {"bold": True, "bottom": 1, "text_wrap": True})
            longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
            width = min(max(longest, min(len(column.title), 14), 5) + 3, 50)
            is_blank = bool(cells) and all(cell in (None, "") for cell in cells)
            sheet.set_column(index, index, width, None, {"hidden": is_blank})
            sheet.write_string(0, index, column.title, heading)
            for row, cell in enumerate(cells, 1):
                if cell is not None:
                    write = sheet.write_string if isinstance(cell, str) else sheet.write_number
                    write(row, index, cell, style)
        beside = len(table.columns) + 1
        wrapped = book.add_format({"text_wrap": True, "font_size": 9, "valign": "top"})
        sheet.set_column(beside - 1, beside - 1, 2)
        sheet.set_column(beside, beside, max((len(label) + 3 for label, _ in about), default=10))
        sheet.set_column(beside + 1, beside + 1, 60)
        row = 0
        for label, text in about:
            # A long text takes several rows, since a taller one would stretch the table beside it.
            lines = max(len(textwrap.wrap(text, _FACT_LETTERS)), 1)
            if lines > 1:
                sheet.merge_range(row, beside + 1, row + lines - 1, beside + 1, "", wrapped)
            sheet.write_string(row, beside, label, bold)
            sheet.write_string(row, beside + 1, text, wrapped)
            row += lines
        sheet.set_margins(0.3, 0.3, 0.4, 0.4)
        sheet.freeze_panes(1, 1)
        sheet.set_paper(_A4)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 1 if len(table.rows) < 90 else 0)
        sheet.repeat_rows(0)
        return Sheet(book, sheet, table, row + 1)

    def closed(self) -> bytes:
        self._book.close()
        return self._output.getvalue()
