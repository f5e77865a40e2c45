"""The circuit's map, on which the start line and the attack zone are placed."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from liftcoast.arrays import Floats
from liftcoast.event.review import CircuitMap
from liftcoast.gui.theme import DARK

START, ZONE = "Start line", "Attack zone"
_MARGIN_PIXELS, _GRAB_PIXELS = 56, 18
_ARROW_EVERY_M = 250
_STEP_M, _LONG_STEP_M = 5.0, 50.0
_KEYS: dict[int, str] = {Qt.Key.Key_S: START, Qt.Key.Key_A: ZONE}
_WAYS: dict[int, int] = {
    Qt.Key.Key_Right: 1,
    Qt.Key.Key_Up: 1,
    Qt.Key.Key_Left: -1,
    Qt.Key.Key_Down: -1,
}
_ARROW = QPolygonF([QPointF(6, 0), QPointF(-5, 5), QPointF(-5, -5)])
_DIAMOND = QPolygonF([QPointF(11, 0), QPointF(0, 11), QPointF(-11, 0), QPointF(0, -11)])


class MapView(QWidget):
    """Places are in metres along the circuit's file, so neither mark moves with the other."""

    moved = Signal()
    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.theme, self.empty_text, self.reversed = DARK, "", False
        self.map: CircuitMap | None = None
        self.official_m: float | None = None
        self.places_m = {START: 0.0, ZONE: 0.0}
        self.chosen = START
        """The mark that a click or an arrow key moves."""
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Circuit map")

    @property
    def way(self) -> int:
        return -1 if self.reversed else 1

    @property
    def lap_m(self) -> float:
        assert self.map
        return self.official_m or self.map.length_m

    @property
    def zone_share(self) -> float:
        assert self.map
        return self.way * (self.places_m[ZONE] - self.places_m[START]) / self.map.length_m % 1

    def place_at(self, share: float) -> float:
        """The place that lies this share of a lap after the start line."""
        assert self.map
        return (self.places_m[START] + self.way * share * self.map.length_m) % self.map.length_m

    @property
    def caption(self) -> str:
        turning = "anticlockwise" if self._turn() == self.way else "clockwise"
        return f"{self.lap_m:,.0f} m, {turning}"

    def pixel_at(self, place_m: float) -> QPointF:
        assert self.map
        pixels = self._pixels()
        along_m = np.linspace(0, self.map.length_m, len(pixels), endpoint=False)
        x, y = (np.interp(place_m, along_m, axis, period=self.map.length_m) for axis in pixels.T)
        return QPointF(float(x), float(y))

    def pick(self, mark: str) -> None:
        self.chosen = mark
        self.picked.emit(mark)
        self.update()

    def _turn(self) -> int:
        """1 if the file's points run anticlockwise, else -1."""
        assert self.map
        east, north = np.array(self.map.points_m).T
        return 1 if east @ np.roll(north, -1) > north @ np.roll(east, -1) else -1

    def _pixels(self) -> Floats:
        assert self.map
        points = np.array(self.map.points_m) * [1, -1]
        size = np.array([self.width(), self.height()])
        scale = ((size - 2 * _MARGIN_PIXELS).clip(min=1) / np.ptp(points, axis=0)).min()
        return np.asarray(size / 2 + scale * (points - (points.min(0) + points.max(0)) / 2))

    def _move_to(self, place_m: float) -> None:
        assert self.map
        self.places_m[self.chosen] = place_m % self.map.length_m
        self.moved.emit()
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.map or event.button() != Qt.MouseButton.LeftButton:
            return
        away = {
            mark: math.hypot(*(self.pixel_at(place_m) - event.position()).toTuple())
            for mark, place_m in self.places_m.items()
        }
        nearest = min(away, key=lambda mark: (away[mark], mark != self.chosen))
        if away[nearest] < _GRAB_PIXELS:
            self.pick(nearest)
        else:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.map and event.buttons() & Qt.MouseButton.LeftButton:
            away = np.linalg.norm(self._pixels() - event.position().toTuple(), axis=1)
            self._move_to(self.map.length_m * int(away.argmin()) / len(away))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.map and event.key() in _KEYS:
            self.pick(_KEYS[event.key()])
        elif self.map and event.key() in _WAYS:
            far = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            step_m = (_LONG_STEP_M if far else _STEP_M) * self.map.length_m / self.lap_m
            self._move_to(self.places_m[self.chosen] + self.way * _WAYS[event.key()] * step_m)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self.theme
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.panel))
            if self.hasFocus():
                painter.setPen(QPen(QColor(theme.energy), 2))
                painter.drawRect(self.rect().adjusted(1, 1, -1, -1))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.text if self.map else theme.muted))
            if not self.map:
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.empty_text)
                return
            painter.drawText(self.rect().adjusted(10, 8, 0, 0), 0, f"{self.caption}. North is up.")
            track = QPolygonF([QPointF(x, y) for x, y in self._pixels().tolist()])
            for colour, width in ((theme.raised, 13), (theme.muted, 1.5)):
                painter.setPen(QPen(QColor(colour), width, j=Qt.PenJoinStyle.RoundJoin))
                painter.drawPolygon(track)
            for distance_m in np.arange(_ARROW_EVERY_M, self.lap_m - 60, _ARROW_EVERY_M).tolist():
                place_m = self.place_at(distance_m / self.lap_m)
                self._draw_mark(painter, place_m, _ARROW, theme.text)
                self._draw_label(painter, place_m, f"{distance_m:,.0f}", theme.muted, inside=True)
            line = QPolygonF(QRectF(-3, -15, 6, 30))
            for mark, shape, colour in ((START, line, theme.good), (ZONE, _DIAMOND, theme.attack)):
                font = self.font()
                font.setBold(mark == self.chosen)
                font.setUnderline(mark == self.chosen)
                painter.setFont(font)
                self._draw_mark(painter, self.places_m[mark], shape, colour)
                self._draw_label(painter, self.places_m[mark], mark, colour, inside=False)

    def _heading_rad(self, place_m: float) -> float:
        """On the screen, in the order of the file's points."""
        ahead = self.pixel_at(place_m + _STEP_M) - self.pixel_at(place_m - _STEP_M)
        return math.atan2(ahead.y(), ahead.x())

    def _draw_mark(self, painter: QPainter, place_m: float, shape: QPolygonF, colour: str) -> None:
        painter.save()
        painter.translate(self.pixel_at(place_m))
        painter.rotate(math.degrees(self._heading_rad(place_m)) + 180 * self.reversed)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawPolygon(shape)
        painter.restore()

    def _draw_label(
        self, painter: QPainter, place_m: float, text: str, colour: str, inside: bool
    ) -> None:
        angle = self._heading_rad(place_m) + self._turn() * math.pi / (-2 if inside else 2)
        box = QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-3, 0, 3, 0)
        gap = 10 if inside else 18
        across = (
            math.cos(angle) * (gap + box.width() / 2),
            math.sin(angle) * (gap + box.height() / 2),
        )
        box.moveCenter(self.pixel_at(place_m) + QPointF(*across))
        box.moveLeft(min(max(box.left(), 0), self.width() - box.width()))
        painter.setPen(QColor(colour))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
