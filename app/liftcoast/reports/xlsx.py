"""The workbook: a comparison, and a sheet with native charts for each strategy."""

import io
import re
from collections.abc import Sequence
from typing import Any

import xlsxwriter

from liftcoast.analysis.strategy import Progress, Strategy
from liftcoast.reports.strategies import (
    SHEET_FORMAT,
    common_facts,
    facts,
    strategy_table,
    summary_table,
)
from liftcoast.reports.table import Table

_A4 = 9


def xlsx_bytes(strategies: Sequence[Strategy], progress: Progress) -> bytes:
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        book.set_custom_property("liftcoast sheet format", SHEET_FORMAT)
        summary = summary_table(strategies)
        about = common_facts(strategies[0])
        sheet = _sheet(book, "Comparison", summary, about)
        _chart(book, sheet, summary, "ambient_c", "race_time_s", len(about) + 1, joined=False)
        for number, strategy in enumerate(strategies, 1):
            name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "_", f"{number} {strategy.name}")[:24].strip()
            table = strategy_table(strategy, power_mode=True)
            about = [("Scenario", strategy.name), *facts(strategy)]
            sheet = _sheet(book, name, table, about)
            for index, key in enumerate(("epl_kwh", "energy_kwh", "battery_c")):
                _chart(book, sheet, table, "lap", key, len(about) + 1 + 11 * index, joined=True)
            progress(number / len(strategies))
    return output.getvalue()


def _sheet(book: Any, name: str, table: Table, about: list[tuple[str, str]]) -> Any:
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    heading = book.add_format({"bold": True, "bottom": 1, "text_wrap": True, "align": "center"})
    for index, column in enumerate(table.columns):
        number = {"num_format": f"{0:.{column.decimals or 0}f}"}
        style = book.add_format(
            {"num_format": "@", "indent": 1} if column.decimals is None else number
        )
        sheet.set_column(index, index, 16 if column.decimals is None else 8)
        sheet.write_string(0, index, column.title, heading)
        for row, cell in enumerate(table.values(column.key), 1):
            if cell is not None:
                (sheet.write_string if isinstance(cell, str) else sheet.write_number)(
                    row, index, cell, style
                )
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
    return sheet


def _chart(
    book: Any, sheet: Any, table: Table, x_key: str, y_key: str, row: int, joined: bool
) -> None:
    keys = [column.key for column in table.columns]
    x, y = keys.index(x_key), keys.index(y_key)
    chart = book.add_chart({"type": "scatter", **({"subtype": "straight"} if joined else {})})
    cells = {
        part: [sheet.name, 1, c, len(table.rows), c]
        for part, c in (("categories", x), ("values", y))
    }
    chart.add_series(cells | ({"line": {"color": "black", "width": 1.5}} if joined else {}))
    chart.set_x_axis({"name": table.columns[x].title})
    chart.set_y_axis({"name": table.columns[y].title})
    chart.set_legend({"none": True})
    chart.set_size({"width": 470, "height": 215})
    sheet.insert_chart(row, len(keys) + 1, chart)
