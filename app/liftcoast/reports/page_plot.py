"""A line plot on a printed page. Lines differ in their dashes, never in colour."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from PySide6.QtCore import Qt

from liftcoast.reports.page import CENTRE, DASHED, RIGHT, SOLID, Box, Page

_STYLES = (
    *((0.45, style) for style in (SOLID, DASHED, Qt.PenStyle.DotLine, Qt.PenStyle.DashDotLine)),
    (0.15, SOLID),
    (0.9, SOLID),
)
MOST_LINES = len(_STYLES)
_KEY_MM, _SAMPLE_MM = 2.6, 8.0


class PlotLine(NamedTuple):
    """It is broken where a value is NaN."""

    x: Sequence[float]
    y: Sequence[float]
    name: str = ""


def draw_plot(
    page: Page,
    box: Box,
    title: str,
    lines: Sequence[PlotLine],
    limit: float | None = None,
    shaded_laps: Sequence[int] = (),
    downwards: bool = False,
) -> None:
    """A thin dashed rule marks `limit`. With `downwards`, the least value is at the top."""
    page.text(Box(box.x, box.y, box.width, 4), title, 2.8, bold=True)
    top = _draw_key(page, box, lines)
    area = Box(box.x + 10, top, box.width - 11, box.y + box.height - 6 - top)
    values = [y for line in lines for y in line.y if not math.isnan(y)]
    x_ticks = _ticks([x for line in lines for x in line.x], 1.0)
    values += [] if limit is None else [limit]
    y_ticks = _ticks(values or [0.0], 1.0 if downwards else 0.1)

    def across(x: float) -> float:
        share = (x - x_ticks[0]) / (x_ticks[-1] - x_ticks[0])
        return area.x + area.width * min(max(share, 0), 1)

    def down(y: float) -> float:
        share = (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0])
        return area.y + area.height * (share if downwards else 1 - share)

    for lap in shaded_laps:
        left = across(lap - 0.5)
        page.shade(Box(left, area.y, across(lap + 0.5) - left, area.height))
    for tick in x_ticks:
        page.text(Box(across(tick) - 6, area.y + area.height, 12, 4), f"{tick:g}", 2.3, CENTRE)
    for tick in y_ticks:
        page.shade(Box(area.x, down(tick) - 0.1, area.width, 0.2))
        page.text(Box(box.x, down(tick) - 2, 9, 4), f"{tick:g}", 2.3, RIGHT)
    if limit is not None:
        page.rule(area.x, down(limit), area.width, 0.2, DASHED)
    for line, style in zip(lines, _STYLES, strict=False):
        points = zip(line.x, line.y, strict=True)
        for missing, run in groupby(points, key=lambda point: math.isnan(point[1])):
            if not missing:
                page.line([(across(x), down(y)) for x, y in run], *style)


def _draw_key(page: Page, box: Box, lines: Sequence[PlotLine]) -> float:
    """A sample and the name of each named line, under the title. Returns where the plot may begin."""
    x, y = box.x + 10, box.y + 4
    named = [(line.name, style) for line, style in zip(lines, _STYLES, strict=False) if line.name]
    for name, style in named:
        width = _SAMPLE_MM + page.width_mm(name, _KEY_MM) + 6
        if x + width > box.x + box.width:
            x, y = box.x + 10, y + 4
        page.rule(x, y + 2, _SAMPLE_MM, *style)
        page.text(Box(x + _SAMPLE_MM + 1.5, y, width, 4), name, _KEY_MM)
        x += width
    return y + (5 if named else 1)


def _ticks(values: Sequence[float], least_span: float) -> list[float]:
    """Round numbers that enclose the values."""
    low, span = min(values), max(max(values) - min(values), least_span)
    power = 10.0 ** math.floor(math.log10(span / 5))
    step = max(
        next(power * f for f in (1, 2, 5, 10) if span / (power * f) <= 6),
        least_span / 2 if least_span < 1 else 1,
    )
    first, last = math.floor(low / step + 1e-9), math.ceil((low + span) / step - 1e-9)
    return [round(index * step, 6) for index in range(first, last + 1)]
