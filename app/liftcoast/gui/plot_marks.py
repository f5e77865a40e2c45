"""The lines, dots, areas and labels of a plot, each of which paints itself in pixels.

One pyqtgraph item for each would spend most of a repaint working out its own bounds.
"""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QTransform

_LABEL_MARGIN = 4


class Stroke(NamedTuple):
    """A line through points."""

    path: QPainterPath
    pen: QPen

    def paint(self, painter: QPainter, to_pixels: QTransform, frame: QRectF) -> None:
        painter.strokePath(to_pixels.map(self.path), self.pen)


class Area(NamedTuple):
    """A filled outline."""

    path: QPainterPath
    colour: QColor

    def paint(self, painter: QPainter, to_pixels: QTransform, frame: QRectF) -> None:
        painter.fillPath(to_pixels.map(self.path), self.colour)


class Level(NamedTuple):
    """A line right across the plot."""

    value: float
    pen: QPen
    upright: bool

    def paint(self, painter: QPainter, to_pixels: QTransform, frame: QRectF) -> None:
        at = to_pixels.map(QPointF(self.value, self.value))
        x, y = round(at.x()) + 0.5, round(at.y()) + 0.5
        painter.setPen(self.pen)
        if self.upright:
            painter.drawLine(QLineF(x, frame.top(), x, frame.bottom()))
        else:
            painter.drawLine(QLineF(frame.left(), y, frame.right(), y))


class Dots(NamedTuple):
    """One shape, in pixels, at each point."""

    points: np.ndarray
    shape: QPainterPath
    colour: QColor

    def paint(self, painter: QPainter, to_pixels: QTransform, frame: QRectF) -> None:
        for x, y in self.points.tolist():
            painter.fillPath(self.shape.translated(to_pixels.map(QPointF(x, y))), self.colour)


class Label(NamedTuple):
    """Plain text. `anchor` is the spot of its box that lies on the point, as shares of its size."""

    at: QPointF
    text: str
    colour: QColor
    anchor: tuple[float, float]

    def paint(self, painter: QPainter, to_pixels: QTransform, frame: QRectF) -> None:
        size, at = painter.fontMetrics().size(0, self.text), to_pixels.map(self.at)
        width, height = size.width() + 2 * _LABEL_MARGIN, size.height() + 2 * _LABEL_MARGIN
        left, top = at.x() - self.anchor[0] * width, at.y() - self.anchor[1] * height
        painter.setPen(self.colour)
        painter.drawText(QRectF(left, top, width, height), Qt.AlignmentFlag.AlignCenter, self.text)


Mark = Area | Stroke | Level | Dots | Label
LAYERS = {Area: 0, Stroke: 1, Level: 1, Dots: 2, Label: 3}
"""Higher ones are painted over lower ones."""
