"""A workbook of tables, each on a sheet of its own with its facts and native charts beside it."""

import io
from collections.abc import Sequence
from typing import Any

import xlsxwriter

from liftcoast.reports.table import Table

_A4 = 9
_ROWS_A_CHART = 11
_DASHES = ("solid", "dash", "round_dot")


class Sheet:
    """A table that has been written, and the room for charts beside it."""

    def __init__(self, book: Any, sheet: Any, table: Table, free_row: int) -> None:
        self._book, self._sheet, self._table, self._free_row = book, sheet, table, free_row

    def chart(self, x_key: str, y_keys: Sequence[str], joined: bool = True) -> None:
        """Up to three columns against another, under the charts that are there."""
        table, name = self._table, self._sheet.name
        keys = [column.key for column in table.columns]
        x, ys = keys.index(x_key), [keys.index(key) for key in y_keys]
        chart = self._book.add_chart(
            {"type": "scatter"} | ({"subtype": "straight"} if joined else {})
        )
        for y, dashes in zip(ys, _DASHES, strict=False):
            series = {
                "name": table.columns[y].heading,
                "categories": [name, 1, x, len(table.rows), x],
                "values": [name, 1, y, len(table.rows), y],
            }
            line = {"color": "black", "width": 1.5, "dash_type": dashes}
            chart.add_series(series | ({"line": line} if joined else {}))
        first = table.columns[ys[0]]
        chart.set_title({"none": True})
        chart.set_x_axis({"name": table.columns[x].title})
        chart.set_y_axis({"name": first.unit if ys[1:] else first.title})
        chart.set_legend({"none": not ys[1:]})
        chart.set_size({"width": 470, "height": 215})
        self._sheet.insert_chart(self._free_row, len(keys) + 1, chart)
        self._free_row += _ROWS_A_CHART


class Workbook:
    """It is built in memory. Its format's number is kept as a property of this name."""

    def __init__(self, format_name: str, format_number: int) -> None:
        self._output = io.BytesIO()
        self._book = xlsxwriter.Workbook(self._output, {"in_memory": True})
        self._book.set_custom_property(format_name, format_number)

    def sheet(self, name: str, table: Table, about: Sequence[tuple[str, str]] = ()) -> Sheet:
        book = self._book
        sheet, bold = book.add_worksheet(name), book.add_format({"bold": True, "valign": "vcenter"})
        heading = book.add_format({"bold": True, "bottom": 1, "text_wrap": True, "align": "center"})
        for index, column in enumerate(table.columns):
            cells, is_text = table.values(column.key), column.decimals is None
            number = {"num_format": f"{0:.{column.decimals or 0}f}"}
            style = book.add_format({"num_format": "@", "indent": 1} if is_text else number)
            longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
            sheet.set_column(index, index, min(max(longest + 3, 16 if is_text else 8), 50))
            sheet.write_string(0, index, column.title, heading)
            for row, cell in enumerate(cells, 1):
                if cell is not None:
                    write = sheet.write_string if isinstance(cell, str) else sheet.write_number
                    write(row, index, cell, style)
        beside = len(table.columns) + 1
        wrapped = book.add_format({"text_wrap": True, "font_size": 8, "valign": "vcenter"})
        sheet.set_column(beside, beside, 10)
        sheet.set_column(beside + 1, beside + 1, 56)
        for row, (label, text) in enumerate(about):
            sheet.write_string(row, beside, label, bold)
            sheet.write_string(row, beside + 1, text, wrapped)
        sheet.set_margins(0.3, 0.3, 0.4, 0.4)
        sheet.freeze_panes(1, 1)
        sheet.set_paper(_A4)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 1 if len(table.rows) < 90 else 0)
        sheet.repeat_rows(0)
        return Sheet(book, sheet, table, len(about) + 1)

    def closed(self) -> bytes:
        self._book.close()
        return self._output.getvalue()
