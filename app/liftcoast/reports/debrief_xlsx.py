"""A debrief's workbook: a sheet for the time, the laps, the plots, the car and the places."""

import math

from liftcoast.analysis.debrief.debrief import Debrief
from liftcoast.reports import debrief as report
from liftcoast.reports.table import Column, Table
from liftcoast.reports.workbook import Workbook


def debrief_xlsx(debrief: Debrief) -> bytes:
    book = Workbook("liftcoast debrief format", report.DEBRIEF_FORMAT)
    about = [("Title", report.title(debrief)), *report.facts(debrief)]
    book.sheet("Time", report.parts_table(debrief), about)
    book.sheet("Laps", report.laps_table(debrief))
    _add_plots(book, debrief)
    book.sheet("Car", report.car_table(debrief))
    if debrief.places:
        book.sheet("Places", report.passes_table(debrief.places))
    return book.closed()


def _add_plots(book: Workbook, debrief: Debrief) -> None:
    """The window's plots, beside their own figures. The laps are too wide to leave room for them."""
    laps = [float(lap.lap) for lap in debrief.laps]
    figures, charts = {Column("lap", "Lap", "", 0): laps}, []
    for plot in report.lap_plots(debrief):
        limit = {} if plot.limit is None else {"limit": [plot.limit] * len(laps)}
        lines = {
            Column(plot.title + name, name.capitalize() or plot.title, *plot.shown_in): values
            for name, values in (plot.lines | limit).items()
        }
        figures |= lines
        charts.append((plot, [column.key for column in lines]))
    rows = [
        [None if math.isnan(value) else value for value in row]
        for row in zip(*figures.values(), strict=True)
    ]
    sheet = book.sheet("Plots", Table.of(list(figures), rows))
    for plot, keys in charts:
        sheet.chart("lap", keys, y_title=plot.title, downwards=plot.downwards)
