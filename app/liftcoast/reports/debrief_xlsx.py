"""A debrief's workbook: a sheet for the time, the laps, the car and the places."""

from liftcoast.analysis.debrief.debrief import Debrief
from liftcoast.reports import debrief as report
from liftcoast.reports.workbook import Workbook


def debrief_xlsx(debrief: Debrief) -> bytes:
    book = Workbook("liftcoast debrief format", report.DEBRIEF_FORMAT)
    about = [("Title", report.title(debrief)), *report.facts(debrief)]
    book.sheet("Time", report.parts_table(debrief), about)
    laps = book.sheet("Laps", report.laps_table(debrief))
    laps.chart("lap", ["used_kwh", "called_kwh", "best_kwh"])
    laps.chart("lap", ["battery_c"])
    book.sheet("Car", report.car_table(debrief))
    if debrief.places:
        laps.chart("lap", ["position"])
        book.sheet("Places", report.passes_table(debrief.places))
    return book.closed()
