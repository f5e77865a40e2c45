"""Drawing on an A4 page in millimetres, in black and grey only."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen

from liftcoast.reports.table import Table

UNITS_A_MM = 10
LEFT = Qt.AlignmentFlag.AlignLeft
RIGHT = Qt.AlignmentFlag.AlignRight
CENTRE = Qt.AlignmentFlag.AlignHCenter
_SHADE = QColor(222, 222, 222)


class Box(NamedTuple):
    """A rectangle on the page, in millimetres from its top left corner."""

    x: float
    y: float
    width: float
    height: float

    @property
    def rect(self) -> QRectF:
        return QRectF(*(UNITS_A_MM * side for side in self))


class Page:
    """Draws text, tables and plots with a Qt painter."""

    def __init__(self, painter: QPainter) -> None:
        self._painter, self._font = painter, QFont()
        self.unprintable: list[str] = []
        """The texts so far with letters that none of the computer's fonts has."""

    def _printable(self, text: str) -> str:
        """The text with a question mark for each such letter, where Qt would print a box."""
        if text.isascii():
            return text
        has = QFontMetrics(self._font).inFontUcs4
        shown = "".join(c if not c.isprintable() or has(ord(c)) else "?" for c in text)
        if shown != text:
            self.unprintable.append(text)
        return shown

    def _use_font(self, size_mm: float, bold: bool) -> None:
        self._font.setPixelSize(max(round(UNITS_A_MM * size_mm), 1))
        self._font.setBold(bold)
        self._painter.setFont(self._font)

    def text(
        self,
        box: Box,
        text: str,
        size_mm: float,
        align: Qt.AlignmentFlag = LEFT,
        bold: bool = False,
    ) -> None:
        """One line, in smaller type if that is what it takes to fit."""
        text = self._printable(text)
        self._use_font(size_mm, bold)
        needed_mm = self._painter.fontMetrics().horizontalAdvance(text) / UNITS_A_MM
        if needed_mm > box.width:
            self._use_font(0.95 * size_mm * box.width / needed_mm, bold)
        self._painter.drawText(
            box.rect, align | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip, text
        )

    def paragraph(self, box: Box, text: str, size_mm: float, bold: bool = False) -> float:
        """Returns the height that it took."""
        text = self._printable(text)
        self._use_font(size_mm, bold)
        flags = LEFT | Qt.TextFlag.TextWordWrap
        self._painter.drawText(box.rect, flags, text)
        return self._painter.boundingRect(box.rect, flags, text).height() / UNITS_A_MM

    def shade(self, box: Box) -> None:
        self._painter.fillRect(box.rect, _SHADE)

    def _pen(self, width_mm: float, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> None:
        self._painter.setPen(QPen(Qt.GlobalColor.black, UNITS_A_MM * width_mm, style))

    def rule(
        self,
        x: float,
        y: float,
        width: float,
        width_mm: float = 0.2,
        style: Qt.PenStyle = Qt.PenStyle.SolidLine,
    ) -> None:
        self._pen(width_mm, style)
        self._painter.drawLine(QLineF(*(UNITS_A_MM * v for v in (x, y, x + width, y))))

    def table(
        self,
        box: Box,
        table: Table,
        widths: Sequence[float],
        shaded: Sequence[bool],
        row_mm: float,
        bold: int = 0,
    ) -> None:
        """The first `bold` columns are in bold type."""
        edges = box.x + box.width * np.append(0, np.cumsum(widths)) / sum(widths)
        head_mm = 8.0
        row_mm = min(row_mm, (box.height - head_mm) / len(table.rows))
        lines = [
            (box.y, 4.0, 2.8, [c.heading for c in table.columns]),
            (box.y + 3.6, 4.0, 2.5, [c.unit for c in table.columns]),
        ]
        for index, cells in enumerate(table.texts()):
            y = box.y + head_mm + index * row_mm
            lines.append((y, row_mm, 0.64 * row_mm if row_mm > 4 else 0.8 * row_mm, cells))
            if shaded[index]:
                self.shade(Box(box.x, y, box.width, row_mm))
            if index % 5 == 0:
                self.rule(box.x, y, box.width, 0.1 if index else 0.3)
        for y, height, size_mm, cells in lines:
            for index, (column, cell) in enumerate(zip(table.columns, cells, strict=True)):
                inset = 2.5 if column.decimals is None and index else 1.0
                cell_box = Box(
                    edges[index] + inset, y, edges[index + 1] - edges[index] - inset - 0.5, height
                )
                self.text(
                    cell_box,
                    cell,
                    size_mm,
                    LEFT if column.decimals is None else RIGHT,
                    index < bold,
                )

    def plot(
        self,
        box: Box,
        title: str,
        x: Sequence[float],
        y: Sequence[float],
        limit: float | None = None,
        bands: Sequence[float] = (),
        joined: bool = True,
    ) -> None:
        """A dashed line marks `limit`, and the laps in `bands` are shaded."""
        self.text(Box(box.x, box.y, box.width, 4), title, 2.8, bold=True)
        area = Box(box.x + 10, box.y + 5, box.width - 11, box.height - 11)
        x_ticks, y_ticks = _ticks(x, 1.0), _ticks([*y, *([] if limit is None else [limit])], 0.1)

        def across(value: float) -> float:
            return float(np.interp(value, [x_ticks[0], x_ticks[-1]], [area.x, area.x + area.width]))

        def down(value: float) -> float:
            return float(
                np.interp(value, [y_ticks[0], y_ticks[-1]], [area.y + area.height, area.y])
            )

        for lap in bands:
            self.shade(
                Box(across(lap - 0.5), area.y, across(lap + 0.5) - across(lap - 0.5), area.height)
            )
        for tick in x_ticks:
            self.text(Box(across(tick) - 6, area.y + area.height, 12, 4), f"{tick:g}", 2.3, CENTRE)
        for tick in y_ticks:
            self.shade(Box(area.x, down(tick) - 0.1, area.width, 0.2))
            self.text(Box(box.x, down(tick) - 2, 9, 4), f"{tick:g}", 2.3, RIGHT)
        if limit is not None:
            self.rule(area.x, down(limit), area.width, 0.35, Qt.PenStyle.DashLine)
        points = [
            QPointF(UNITS_A_MM * across(a), UNITS_A_MM * down(b)) for a, b in zip(x, y, strict=True)
        ]
        self._pen(0.45)
        if joined and len(points) > 1:
            self._painter.drawPolyline(points)
        else:
            for point in points:
                self._painter.drawEllipse(point, 0.6 * UNITS_A_MM, 0.6 * UNITS_A_MM)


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
