"""A debrief's PDF: a summary, then every lap, then every change of place."""

from functools import partial

from liftcoast.analysis.debrief.debrief import Debrief
from liftcoast.reports import debrief as report
from liftcoast.reports.document import BOTTOM, MARGIN, WIDTH, DrawPage, header, pdf_document
from liftcoast.reports.page import Box, Page
from liftcoast.reports.page_plot import PlotLine, draw_plot
from liftcoast.reports.table import Table

_PASSES_A_PAGE = 55


def debrief_pdf(debrief: Debrief) -> bytes:
    passes = report.passes_table(debrief.places)
    pages: list[DrawPage] = [partial(_summary_page, debrief), partial(_laps_page, debrief)]
    pages += [partial(_passes_page, debrief, part) for part in passes.in_parts(_PASSES_A_PAGE)]
    return pdf_document(f"{report.title(debrief)}: {debrief.past.bundle.event.label}", pages)


def _summary_page(debrief: Debrief, page: Page) -> None:
    top = header(page, report.title(debrief), report.facts(debrief))
    parts = report.parts_table(debrief)
    for heading, table, shaded in (
        ("Where the time went", parts, [len(parts.rows) - 1]),
        ("How the car differed from the model", report.car_table(debrief), []),
    ):
        page.text(Box(MARGIN, top + 1, WIDTH, 6), heading, 4, bold=True)
        top = 2 + page.table(Box(MARGIN, top + 7, 140, 60), table, 4.8, shaded, bold=2)
    plots, neutral_laps = report.lap_plots(debrief), list(debrief.time.conditions.neutral_laps)
    height = min((BOTTOM - top) / len(plots), 60)
    for index, plot in enumerate(plots):
        lines = [PlotLine(range(1, len(y) + 1), y, name) for name, y in plot.lines.items()]
        title = plot.title + ", by lap" + ", with neutralised laps shaded" * bool(neutral_laps)
        box = Box(MARGIN, top + index * height, WIDTH, height)
        draw_plot(page, box, title, lines, plot.limit, neutral_laps, plot.downwards)


def _laps_page(debrief: Debrief, page: Page) -> None:
    key = "Over is the energy used less the energy called. Best is the best race in hindsight."
    top = header(page, "The calls against what was driven", [("Key", key)])
    table = report.laps_table(debrief).without_blank_columns()
    shaded = [lap.lap - 1 for lap in debrief.laps if lap.neutral]
    page.table(Box(MARGIN, top, WIDTH, BOTTOM - top), table, 5.4, shaded, bold=1)


def _passes_page(debrief: Debrief, table: Table, page: Page) -> None:
    top = header(page, "Where the places went", [("Places", report.places_line(debrief.places))])
    lost = [row for row, cell in enumerate(table.values("change")) if str(cell).startswith("lost")]
    page.table(Box(MARGIN, top, WIDTH, BOTTOM - top), table, 5.0, lost, bold=1)
