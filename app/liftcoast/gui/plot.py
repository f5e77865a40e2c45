"""A themed plot, with pyqtgraph's axes, that is quick to draw anew."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import (  # before pyqtgraph, which would otherwise look for PyQt
    QPointF,
    QRectF,
    Qt,
)
from PySide6.QtGui import QColor, QPainter, QPen, QTransform

# isort: split
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols

from liftcoast.gui.plot_marks import LAYERS, Area, Dots, Label, Level, Mark, Stroke
from liftcoast.gui.theme import DARK, Theme

SOLID, DASHED, DOTTED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine
_TITLE_HEIGHT = 26


def tinted(colour: str, alpha: int) -> QColor:
    found = QColor(colour)
    found.setAlpha(alpha)
    return found


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """Draw between `begin` and `end`."""

    def __init__(self, title: str, x_title: str = "") -> None:
        super().__init__(enableMenu=False)
        self.theme, self._title, self._x_title = DARK, title, x_title
        self.marks: list[Mark] = []
        self._image: Any = None
        self._spans: list[tuple[float, float]] = []
        self._extent: list[Any] = []
        self.setMouseEnabled(False, False)
        self.hideButtons()
        # The title is painted here, since pyqtgraph's own will not let a plot be narrower than it.
        self.plotItem.layout.setContentsMargins(1, _TITLE_HEIGHT, 6, 1)
        self.disableAutoRange()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.getAxis("left").setWidth(44)
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setStyle(maxTickLevel=1)
        self.set_theme(DARK)

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self.setBackground(theme.panel)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(theme.muted)
            self.getAxis(side).setTextPen(theme.muted)
        if self._x_title:
            self.setLabel("bottom", self._x_title, color=theme.muted)

    def set_title(self, title: str) -> None:
        if title != self._title:
            self._title = title
            self.viewport().update()

    def begin(self) -> None:
        self.marks, self._extent = [], []
        if self._image:
            self._image.hide()

    def line(
        self,
        x: Any,
        y: Any,
        colour: str,
        style: Qt.PenStyle = SOLID,
        width: float = 2,
        steps: bool = False,
    ) -> None:
        """With `steps`, each value is level across its lap. NaN leaves a gap."""
        x, y = np.asarray(x, float), np.asarray(y, float)
        if steps:
            x, y = (x[:, None] + [-0.5, 0.5]).ravel(), y.repeat(2)
        self.marks.append(Stroke(pg.arrayToQPath(x, y, "finite"), _pen(colour, width, style)))
        self.include(x, y)

    def dots(self, x: Any, y: Any, colour: str, symbol: str = "o", size: int = 6) -> None:
        shape = QTransform.fromScale(size, size).map(Symbols[symbol])
        self.marks.append(Dots(np.column_stack([x, y]), shape, QColor(colour)))
        self.include(x, y)

    def band(self, x: Any, low: Any, high: Any, colour: str, alpha: int = 50) -> None:
        loop = np.append(x, np.flip(x)), np.append(low, np.flip(high))
        self.marks.append(Area(pg.arrayToQPath(*loop), tinted(colour, alpha)))
        self.include(*loop)

    def shade_laps(self, laps: Sequence[int], colour: str) -> None:
        x = (np.array(laps)[:, None] + [-0.5, -0.5, 0.5, 0.5]).ravel() if laps else np.empty(0)
        outline = pg.arrayToQPath(x, np.resize([-10.0, 20, 20, -10], len(x)))
        self.marks.append(Area(outline, tinted(colour, 55)))

    def level(
        self, value: float, colour: str, style: Qt.PenStyle = SOLID, upright: bool = False
    ) -> None:
        self.marks.append(Level(value, _pen(colour, 1, style), upright))
        self.include(*(([value], []) if upright else ([], [value])))

    def label(
        self, x: float, y: float, text: str, colour: str, anchor: tuple[float, float] = (0, 1)
    ) -> None:
        self.marks.append(Label(QPointF(x, y), text, QColor(colour), anchor))

    def image(self, values: Any, corner: tuple[float, float], colours: Sequence[str]) -> None:
        """A cell for each value, from 0 up; NaN stays blank."""
        if self._image is None:
            self._image = pg.ImageItem()
            self.addItem(self._image, ignoreBounds=True)
        table = pg.ColorMap(None, list(colours)).getLookupTable(nPts=64)
        self._image.setImage(values, levels=(0, max(float(np.nanmax(values)), 0.02)), lut=table)
        self._image.setRect(*corner, *values.shape)
        self._image.show()
        self.include(*([at, at + size] for at, size in zip(corner, values.shape, strict=True)))

    def include(self, x: Any, y: Any) -> None:
        """Keep these points in view, whether or not anything is drawn at them."""
        self._extent.append((x, y))

    def span(self, axis: int) -> float:
        """Of what has been drawn so far, along x for 0 and y for 1."""
        low, high = self._range(axis)
        return high - low

    def _range(self, axis: int) -> tuple[float, float]:
        values = np.concatenate([[], *(extent[axis] for extent in self._extent)])
        values = values[np.isfinite(values)]
        return (values.min(), values.max()) if len(values) else (0.0, 1.0)

    def end(self, least_span: float = 0.1, padding: float = 0.06) -> None:
        spans = []
        for axis, least in enumerate((1.0, least_span)):
            low, high = self._range(axis)
            share = padding if axis else padding / 3
            grow = max(least - (high - low), 0) / 2 + share * (high - low)
            # Rounded outwards, so that an axis stands still while its figures barely move.
            step = 2.0 ** math.floor(math.log2(max(high - low, least) / (8 if axis else 64)))
            spans.append((step * ((low - grow) // step), step * math.ceil((high + grow) / step)))
        if spans != self._spans:
            self._spans = spans
            self.setRange(xRange=spans[0], yRange=spans[1], padding=0)
            self.getViewBox().updateMatrix()
        self.marks.sort(key=lambda mark: LAYERS[type(mark)])
        self.viewport().update()

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        box = self.plotItem.vb
        frame, to_pixels = box.mapRectToScene(box.rect()), box.childGroup.sceneTransform()
        painter.save()
        title = painter.fontMetrics().elidedText(
            self._title, Qt.TextElideMode.ElideRight, self.width()
        )
        painter.setPen(QColor(self.theme.text))
        painter.drawText(
            QRectF(0, 0, self.width(), _TITLE_HEIGHT), Qt.AlignmentFlag.AlignCenter, title
        )
        painter.setClipRect(frame)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for mark in self.marks:
            mark.paint(painter, to_pixels, frame)
        painter.restore()


def _pen(colour: str, width: float, style: Qt.PenStyle) -> QPen:
    return QPen(QColor(colour), width, style)
