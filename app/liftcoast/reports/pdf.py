"""Writes the PDF: a page for each strategy, a comparison, and a card for the driver."""

import sys
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QBuffer, QMarginsF
from PySide6.QtGui import QPageLayout, QPageSize, QPainter, QPdfWriter
from PySide6.QtWidgets import QApplication

from liftcoast.analysis.strategy import Progress, Strategy
from liftcoast.errors import print_warnings
from liftcoast.reports.page import RIGHT, UNITS_A_MM, Box, Page
from liftcoast.reports.strategies import common_facts, facts, strategy_table, summary_table
from liftcoast.reports.table import Table
from liftcoast.reports.words import verdict

_LEFT, _WIDTH, _BOTTOM = 12.0, 186.0, 284.0
_NO_FONT = "? stands for letters that no font on this computer has"
_SUMMARY_ROWS_A_PAGE = 48
_CARD_ROWS_A_COLUMN = 27


def pdf_bytes(strategies: Sequence[Strategy], card: int, progress: Progress) -> bytes:
    if QApplication.instance() is None:  # fonts need an application, which needs no display
        QApplication(
            ["liftcoast", *(["-platform", "offscreen"] if sys.platform == "linux" else [])]
        )
    pages: list[Callable[[Page], None]] = [
        partial(_strategy_page, strategy) for strategy in strategies
    ]
    if len(strategies) > 1:
        summary = summary_table(strategies)
        firsts = range(0, len(strategies), _SUMMARY_ROWS_A_PAGE)
        pages += [partial(_comparison_page, strategies[0], summary, first) for first in firsts]
    pages.append(partial(_driver_card, strategies[card]))

    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(round(25.4 * UNITS_A_MM))
    writer.setPageLayout(
        QPageLayout(
            QPageSize(QPageSize.PageSizeId.A4), QPageLayout.Orientation.Portrait, QMarginsF()
        )
    )
    writer.setTitle(strategies[0].planner.bundle.event.label)
    with QPainter(writer) as painter:
        page = Page(painter)
        for number, draw in enumerate(pages, 1):
            if number > 1:
                writer.newPage()
            unprintable = len(page.unprintable)
            draw(page)
            if len(page.unprintable) > unprintable:
                page.text(Box(_LEFT, _BOTTOM + 2, _WIDTH, 4), f"Here {_NO_FONT}.", 2.3)
            page.text(
                Box(_LEFT, _BOTTOM + 2, _WIDTH, 4),
                f"liftcoast · page {number} of {len(pages)}",
                2.3,
                RIGHT,
            )
            progress(number / len(pages))
    print_warnings(f"in {text!r}, {_NO_FONT}" for text in page.unprintable[:1])
    return bytes(buffer.data().data())


def _header(page: Page, title: str, lines: Sequence[tuple[str, str]]) -> float:
    page.text(Box(_LEFT, 10, _WIDTH, 9), " ".join(title.split()), 6.5, bold=True)
    page.rule(_LEFT, 20, _WIDTH, 0.5)
    y = 21.5
    for label, text in lines:
        page.paragraph(Box(_LEFT, y, 20, 5), label, 2.9, bold=True)
        y += 0.4 + page.paragraph(
            Box(_LEFT + 20, y, _WIDTH - 20, 40), text, 2.9, text.startswith("NOT")
        )
    return y + 2


def _strategy_page(strategy: Strategy, page: Page) -> None:
    top, plan = _header(page, strategy.name, facts(strategy)), strategy.printed
    marked = [lap.power_mode > 1 or bool(lap.boost_kwh) for lap in plan.laps]
    widths = [0.8, 1.2, 1.1, 2.3, 1.4, 1.3, 1.15, 1.25, 1.2]
    page.table(
        Box(_LEFT, top, 122, _BOTTOM - top), strategy_table(strategy), widths, marked, 5.4, bold=4
    )
    laps = [lap.lap for lap in plan.laps]
    attack_laps = [lap.lap for lap in plan.laps if lap.power_mode > 1]
    plots = [
        ("EPL (kWh), attack shaded", "epl_kwh", None),
        ("Q mode", "q_mode", None),
        ("Energy left (kWh)", "energy_kwh", 0.0),
    ]
    if strategy.planner.bundle.manifest.thermal:
        plots.append(("Battery (°C), limit dashed", "battery_c", plan.rules.battery_limit_c))
    height = min((_BOTTOM - top) / len(plots), 52)
    for index, (title, name, limit) in enumerate(plots):
        page.plot(
            Box(_LEFT + 126, top + index * height, 60, height),
            title,
            laps,
            plan.column(name).tolist(),
            limit,
            attack_laps,
        )


def _comparison_page(first_strategy: Strategy, summary: Table, first: int, page: Page) -> None:
    about = common_facts(first_strategy)
    top = _header(page, "Comparison", [*about, ("Gaps", f"to {first_strategy.name}")])
    part = Table(summary.columns, summary.rows[first : first + _SUMMARY_ROWS_A_PAGE])
    ambients_c, times_s = (
        [float(cell or 0) for cell in part.values(key)] for key in ("ambient_c", "race_time_s")
    )
    title = "Race time (s) against ambient (°C)"
    page.plot(Box(_LEFT, top, _WIDTH, 55), title, ambients_c, times_s, joined=False)
    failed = [cell == "NOT FEASIBLE" for cell in part.values("limited_by")]
    widths = [3.2, 1.2, 0.8, 1.5, 1.4, 1, 1, 1, 1.5, 2.6]
    page.table(Box(_LEFT, top + 57, _WIDTH, _BOTTOM - top - 57), part, widths, failed, 5.0, bold=1)


def _driver_card(strategy: Strategy, page: Page) -> None:
    plan, table = strategy.printed, strategy_table(strategy)
    about = [
        ("Event", strategy.planner.bundle.event.label),
        *([] if plan.feasible else [("Verdict", verdict(plan))]),
    ]
    top = _header(page, f"Driver card: {strategy.name}", about)
    columns = -(-len(plan.laps) // _CARD_ROWS_A_COLUMN)
    rows = -(-len(plan.laps) // columns)
    for column in range(columns):
        part = slice(column * rows, (column + 1) * rows)
        cells = [[*row[:3], str(row[3]).replace("in attack", "")] for row in table.rows[part]]
        marked = [lap.power_mode > 1 or bool(lap.boost_kwh) for lap in plan.laps[part]]
        box = Box(
            _LEFT + column * (_WIDTH + 4) / columns, top, (_WIDTH + 4) / columns - 4, _BOTTOM - top
        )
        row_mm = min((box.height - 8) / rows, box.width / 7.6, 20)
        page.table(
            box, Table(table.columns[:4], cells), [1.1, 1.9, 1.9, 2.3], marked, row_mm, bold=4
        )
