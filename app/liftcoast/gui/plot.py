"""A themed pyqtgraph plot whose items are built once and then only given new data."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import Qt  # before pyqtgraph, which would otherwise look for PyQt
from PySide6.QtGui import QColor

# isort: split
import pyqtgraph as pg

from liftcoast.gui.theme import DARK, Theme

SOLID, DASHED, DOTTED = Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine


def tinted(colour: str, alpha: int) -> QColor:
    found = QColor(colour)
    found.setAlpha(alpha)
    return found


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """Draw between `begin` and `end`. Items are reused in the order in which they are asked for."""

    def __init__(self, title: str, x_title: str = "") -> None:
        super().__init__(enableMenu=False)
        self.theme, self._title, self._x_title = DARK, title, x_title
        self._pools: dict[str, list[Any]] = {}
        self._used: dict[str, int] = {}
        self._extent: list[Any] = []
        self.setMouseEnabled(False, False)
        self.hideButtons()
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
        self._show_title()

    def set_title(self, title: str) -> None:
        if title != self._title:
            self._title = title
            self._show_title()

    def _show_title(self) -> None:
        self.setTitle(html.escape(self._title), color=self.theme.text, size="9pt")
        self.plotItem.titleLabel.setMinimumWidth(1)

    def begin(self) -> None:
        self._used, self._extent = {}, []

    def _item(self, kind: str, make: Any, depth: int = 0) -> Any:
        pool, index = self._pools.setdefault(kind, []), self._used.get(kind, 0)
        self._used[kind] = index + 1
        if index == len(pool):
            pool.append(make())
            pool[-1].setZValue(depth)
            self.addItem(pool[-1], ignoreBounds=True)
        pool[index].show()
        return pool[index]

    def line(
        self,
        x: Any,
        y: Any,
        colour: str,
        style: Qt.PenStyle = SOLID,
        width: float = 2,
        steps: bool = False,
    ) -> None:
        """With `steps`, each value is level across its lap."""
        x, y = np.asarray(x, float), np.asarray(y, float)
        if steps:
            x, y = (x[:, None] + [-0.5, 0.5]).ravel(), y.repeat(2)
        pen = pg.mkPen(colour, width=width, style=style)
        self._item("line", pg.PlotCurveItem).setData(
            x, y, pen=pen, antialias=True, connect="finite"
        )
        self._extent.append((x, y))

    def dots(self, x: Any, y: Any, colour: str, symbol: str = "o", size: int = 6) -> None:
        x, y = np.asarray(x, float), np.asarray(y, float)
        self._item("dots", pg.ScatterPlotItem, 1).setData(
            x, y, brush=colour, pen=None, symbol=symbol, size=size
        )
        self._extent.append((x, y))

    def band(self, x: Any, low: Any, high: Any, colour: str, alpha: int = 50) -> None:
        loop = np.append(x, np.flip(x)), np.append(low, np.flip(high))
        self._filled(pg.arrayToQPath(*loop), colour, alpha)
        self._extent.append(loop)

    def shade_laps(self, laps: Sequence[int], colour: str) -> None:
        x = (np.array(laps)[:, None] + [-0.5, -0.5, 0.5, 0.5]).ravel() if laps else np.empty(0)
        self._filled(pg.arrayToQPath(x, np.resize([-100.0, 200, 200, -100], len(x))), colour, 55)

    def _filled(self, path: Any, colour: str, alpha: int) -> None:
        item = self._item("fill", pg.QtWidgets.QGraphicsPathItem, -1)
        item.setPath(path)
        item.setBrush(tinted(colour, alpha))
        item.setPen(pg.mkPen(None))

    def level(
        self, value: float, colour: str, style: Qt.PenStyle = SOLID, upright: bool = False
    ) -> None:
        item = self._item("level", pg.InfiniteLine)
        item.setAngle(90 if upright else 0)
        item.setPos(value)
        item.setPen(pg.mkPen(colour, width=1, style=style))
        self._extent.append(([value], [np.nan]) if upright else ([np.nan], [value]))

    def label(
        self, x: float, y: float, text: str, colour: str, anchor: tuple[float, float] = (0, 1)
    ) -> None:
        item = self._item("label", pg.TextItem, 2)
        item.setText(text, colour)
        item.setAnchor(anchor)
        item.setPos(x, y)

    def image(self, values: Any, corner: tuple[float, float], colours: Sequence[str]) -> None:
        """A cell for each value, from 0 up; NaN stays blank."""
        item = self._item("image", pg.ImageItem, -1)
        table = pg.ColorMap(None, list(colours)).getLookupTable(nPts=64)
        item.setImage(values, levels=(0, max(float(np.nanmax(values)), 0.02)), lut=table)
        item.setRect(*corner, *values.shape)
        self._extent.append(
            tuple([start, start + size] for start, size in zip(corner, values.shape, strict=True))
        )

    def include(self, x: Any, y: Any) -> None:
        """Keep these points in view, though nothing is drawn at them."""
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
        for kind, pool in self._pools.items():
            for item in pool[self._used.get(kind, 0) :]:
                item.hide()
        spans = []
        for axis, least in enumerate((1.0, least_span)):
            low, high = self._range(axis)
            grow = max(least - (high - low), 0) / 2 + (padding if axis else padding / 3) * (
                high - low
            )
            spans.append((low - grow, high + grow))
        self.setRange(xRange=spans[0], yRange=spans[1], padding=0)
