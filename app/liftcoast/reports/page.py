"""Drawing on an A4 page in millimetres, in black and grey only."""

from collections.abc import Collection, Iterable
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen

from liftcoast.reports.table import Table

UNITS_A_MM = 10
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0
"""The share of a box's spare width that goes before its text."""
SOLID, DASHED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine
_SHADE = QColor(222, 222, 222)
_BASELINE_UNDER_MIDDLE = 0.35
_MEASURING_MM, _GUTTER = 4.0, 1.0
"""Tables are measured in type of this size, and their columns stand this many sizes apart."""
_WIDEST_CELL_CHARACTERS = 46


class Box(NamedTuple):
    """A rectangle on the page, in millimetres from its top left corner."""

    x: float
    y: float
    width: float
    height: float

    @property
    def rect(self) -> QRectF:
        return QRectF(*(UNITS_A_MM * side for side in self))


class _Type:
    """One size and weight of type. It remembers widths, since a sheet repeats its figures."""

    def __init__(self, painter: QPainter, units: int, bold: bool) -> None:
        self.font = QFont()
        self.font.setPixelSize(units)
        self.font.setBold(bold)
        self.size_mm = units / UNITS_A_MM
        self.metrics = metrics = QFontMetricsF(self.font, painter.device())
        self.width_mm = cache(lambda text: metrics.horizontalAdvance(text) / UNITS_A_MM)


class Page:
    """Draws text, lines and tables with a Qt painter."""

    def __init__(self, painter: QPainter) -> None:
        self._painter = painter
        self._types: dict[tuple[int, bool], _Type] = {}
        self._in_use: _Type | None = None
        self.unprintable: list[str] = []
        """The texts so far with letters that none of the computer's fonts has."""

    def _type(self, size_mm: float, bold: bool) -> _Type:
        key = max(int(UNITS_A_MM * size_mm + 1e-6), 1), bold
        if key not in self._types:
            self._types[key] = _Type(self._painter, *key)
        return self._types[key]

    def _use(self, type_: _Type) -> None:
        if type_ is not self._in_use:
            self._in_use = type_
            self._painter.setFont(type_.font)

    def _printable(self, text: str, type_: _Type) -> str:
        """The text with a question mark for each such letter, where Qt would print a box."""
        if text.isascii():
            return text
        has = type_.metrics.inFontUcs4
        shown = "".join(c if not c.isprintable() or has(ord(c)) else "?" for c in text)
        if shown != text:
            self.unprintable.append(text)
        return shown

    def width_mm(self, text: str, size_mm: float, bold: bool = False) -> float:
        return self._type(size_mm, bold).width_mm(text)

    def text(
        self, box: Box, text: str, size_mm: float, align: float = LEFT, bold: bool = False
    ) -> None:
        """One line, in smaller type if that is what it takes to fit."""
        self._text(*box, text, self._type(size_mm, bold), align)

    def _text(
        self, x: float, y: float, width: float, height: float, text: str, type_: _Type, align: float
    ) -> None:
        text = self._printable(text, type_)
        if (needed_mm := type_.width_mm(text)) > width:
            type_ = self._type(type_.size_mm * width / needed_mm, type_.font.bold())
            needed_mm = type_.width_mm(text)
        self._use(type_)
        self._painter.drawText(
            round(UNITS_A_MM * (x + align * (width - needed_mm))),
            round(UNITS_A_MM * (y + height / 2 + _BASELINE_UNDER_MIDDLE * type_.size_mm)),
            text,
        )

    def paragraph(self, box: Box, text: str, size_mm: float, bold: bool = False) -> float:
        """Returns the height that it took."""
        self._use(type_ := self._type(size_mm, bold))
        text, flags = self._printable(text, type_), Qt.TextFlag.TextWordWrap
        self._painter.drawText(box.rect, flags, text)
        return self._painter.boundingRect(box.rect, flags, text).height() / UNITS_A_MM

    def shade(self, box: Box) -> None:
        self._painter.fillRect(box.rect, _SHADE)

    def line(
        self, points: Iterable[tuple[float, float]], width_mm: float, style: Qt.PenStyle = SOLID
    ) -> None:
        """One point alone is drawn as a ring."""
        self._painter.setPen(QPen(Qt.GlobalColor.black, UNITS_A_MM * width_mm, style))
        corners = [QPointF(UNITS_A_MM * x, UNITS_A_MM * y) for x, y in points]
        if len(corners) > 1:
            self._painter.drawPolyline(corners)
        else:
            self._painter.drawEllipse(corners[0], 0.6 * UNITS_A_MM, 0.6 * UNITS_A_MM)

    def rule(
        self, x: float, y: float, width: float, width_mm: float = 0.2, style: Qt.PenStyle = SOLID
    ) -> None:
        self.line([(x, y), (x + width, y)], width_mm, style)

    def column_widths(self, table: Table, bold: int) -> list[float]:
        """What each column needs, in multiples of the size of its type."""
        widths = []
        for index, (column, *cells) in enumerate(zip(table.columns, *table.texts(), strict=True)):
            width_mm = self._type(_MEASURING_MM, index < bold).width_mm
            heading_mm = 0.85 * max(width_mm(column.heading), width_mm(column.unit))
            cells_mm = (width_mm(cell[:_WIDEST_CELL_CHARACTERS]) for cell in set(cells))
            widths.append(max([heading_mm, *cells_mm]) / _MEASURING_MM + _GUTTER)
        return widths

    def table(
        self,
        box: Box,
        table: Table,
        row_mm: float,
        shaded: Collection[int] = (),
        bold: int = 0,
        ruled_every: int = 5,
        widths: list[float] | None = None,
    ) -> float:
        """Rows and type shrink until it fits. Returns where it ends.

        `shaded` are rows, and the first `bold` columns are in bold type.
        """
        widths = widths or self.column_widths(table, bold)
        largest_mm = box.width / sum(widths)
        heading_mm = min(0.85 * largest_mm, max(0.5 * row_mm, 2.8), 4.0)
        has_units = any(column.unit for column in table.columns)
        head_mm = (1.5 + 1.2 * has_units) * heading_mm
        row_mm = min(row_mm, (box.height - head_mm) / max(len(table.rows), 1))
        size_mm = min(max(0.64 * row_mm, min(0.8 * row_mm, 2.6)), largest_mm)
        top, inset_mm = box.y + head_mm, _GUTTER * largest_mm / 2 - 0.1
        for row in shaded:
            self.shade(Box(box.x, top + row * row_mm, box.width, row_mm))
        for row in range(0, len(table.rows), ruled_every):
            self.rule(box.x, top + row * row_mm, box.width, 0.1 if row else 0.3)

        lefts = accumulate((largest_mm * width for width in widths), initial=box.x + inset_mm)
        places = [
            (x, largest_mm * width - 2 * inset_mm, LEFT if column.decimals is None else RIGHT)
            for x, width, column in zip(lefts, widths, table.columns, strict=False)
        ]

        def lay_row(y: float, height: float, cells: Iterable[str], type_mm: float) -> None:
            types = self._type(type_mm, False), self._type(type_mm, True)
            for index, ((x, width, align), cell) in enumerate(zip(places, cells, strict=True)):
                if cell:
                    self._text(x, y, width, height, cell, types[index < bold], align)

        line_mm = 1.25 * heading_mm
        lay_row(box.y, line_mm, (column.heading for column in table.columns), heading_mm)
        lay_row(box.y + line_mm, line_mm, (c.unit for c in table.columns), 0.9 * heading_mm)
        for row, cells in enumerate(table.texts()):
            lay_row(top + row * row_mm, row_mm, cells, size_mm)
        return top + len(table.rows) * row_mm
