"""The strategy PDF: a page for each strategy, a comparison, a safety-car page and a driver's card."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

from liftcoast.analysis.strategy import Progress, Strategy
from liftcoast.reports.document import BOTTOM, MARGIN, WIDTH, DrawPage, header, pdf_document
from liftcoast.reports.driver_card import card_facts, card_table
from liftcoast.reports.page import Box, Page
from liftcoast.reports.page_plot import MOST_LINES, PlotLine, draw_plot
from liftcoast.reports.safety_cars import safety_car_facts, safety_car_table
from liftcoast.reports.strategies import (
    ambient_sweeps,
    comparison_facts,
    comparison_table,
    facts,
    strategy_table,
    sweep_name,
)
from liftcoast.reports.table import Table

_SUMMARY_ROWS_A_PAGE = 48
_CARD_ROWS_IN_ONE_COLUMN = 42
_WORTH_PLOTTING_S = 0.05


def pdf_bytes(strategies: Sequence[Strategy], card: int, progress: Progress) -> bytes:
    chosen = strategies[card]
    pages: list[DrawPage] = [partial(_strategy_page, strategy) for strategy in strategies]
    if len(strategies) > 1:
        compared = cache(partial(comparison_table, strategies))  # its plans come with the pages
        firsts = range(0, len(strategies), _SUMMARY_ROWS_A_PAGE)
        pages += [partial(_comparison_page, strategies, compared, first) for first in firsts]
    if (safety_cars := safety_car_table(chosen)).rows:
        pages.append(partial(_safety_car_page, chosen, safety_cars))
    pages.append(partial(_driver_card, chosen))
    return pdf_document(chosen.planner.bundle.event.label, pages, progress)


def _marked_rows(strategy: Strategy) -> list[int]:
    laps = enumerate(strategy.printed.laps)
    return [row for row, lap in laps if lap.power_mode > 1 or lap.boost_kwh]


def _strategy_page(strategy: Strategy, page: Page) -> None:
    top, plan = header(page, strategy.name, facts(strategy)), strategy.printed
    box = Box(MARGIN, top, 122, BOTTOM - top)
    page.table(box, strategy_table(strategy), 5.4, _marked_rows(strategy), bold=4)
    laps = [lap.lap for lap in plan.laps]
    attack_laps = [lap.lap for lap in plan.laps if lap.power_mode > 1]
    plots = [
        ("EPL (kWh), attack shaded", "epl_kwh", None),
        *[("Q mode", "q_mode", None)] * any(lap.q_mode for lap in plan.laps),
        ("Energy left (kWh)", "energy_kwh", 0.0),
    ]
    if strategy.planner.bundle.manifest.thermal:
        plots.append(("Battery (°C), limit dashed", "battery_c", plan.rules.battery_limit_c))
    height = min((BOTTOM - top) / len(plots), 52)
    for index, (title, name, limit) in enumerate(plots):
        box = Box(MARGIN + 126, top + index * height, 60, height)
        draw_plot(
            page, box, title, [PlotLine(laps, plan.column(name).tolist())], limit, attack_laps
        )


def _comparison_page(
    strategies: Sequence[Strategy], compared: Callable[[], Table], first: int, page: Page
) -> None:
    top = header(page, "Comparison", comparison_facts(strategies))
    rows = slice(first, first + _SUMMARY_ROWS_A_PAGE)
    lines = []
    for sweep in ambient_sweeps(strategies[rows])[:MOST_LINES]:
        times_s = [strategy.plan.race_time_s for strategy in sweep]
        over_s = [time_s - min(times_s) for time_s in times_s]
        lines.append(
            PlotLine([strategy.ambient_c for strategy in sweep], over_s, sweep_name(sweep))
        )
    if any(max(line.y) > _WORTH_PLOTTING_S for line in lines):
        title = "Race time over the quickest of its line (s), against ambient (°C)"
        draw_plot(page, Box(MARGIN, top, WIDTH, 55), title, lines)
        top += 57
    table = Table(compared().columns, compared().rows[rows]).without_blank_columns()
    failed = [row for row, cell in enumerate(table.values("limited_by")) if cell == "NOT FEASIBLE"]
    page.table(Box(MARGIN, top, WIDTH, BOTTOM - top), table, 5.0, failed, bold=1)


def _safety_car_page(strategy: Strategy, table: Table, page: Page) -> None:
    top = header(page, f"After a safety car: {strategy.name}", safety_car_facts(strategy))
    failed = [row for row, cell in enumerate(table.values("trouble")) if cell]
    box = Box(MARGIN, top + 2, WIDTH, BOTTOM - top - 2)
    page.table(box, table.without_blank_columns(), 8.0, failed, bold=3, ruled_every=3)


def _driver_card(strategy: Strategy, page: Page) -> None:
    top = header(page, f"Driver card: {strategy.name}", card_facts(strategy), 4.0)
    table, marked = card_table(strategy), _marked_rows(strategy)
    columns = 1 + (len(table.rows) > _CARD_ROWS_IN_ONE_COLUMN)
    rows, widths = math.ceil(len(table.rows) / columns), page.column_widths(table, bold=3)
    width = (WIDTH + 4) / columns - 4
    row_mm = min((BOTTOM - top - 13) / rows, 13)
    for column, part in enumerate(table.in_parts(rows)):
        box = Box(MARGIN + column * (width + 4), top + 1, width, BOTTOM - top - 1)
        shaded = [row % rows for row in marked if row // rows == column]
        page.table(box, part, row_mm, shaded, bold=3, ruled_every=1, widths=widths)
