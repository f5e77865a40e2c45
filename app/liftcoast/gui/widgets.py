"""Small widgets and layouts that the tabs share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtGui import QFont, QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import (
    QBoxLayout,
    QFileDialog,
    QFrame,
    QLabel,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QWidget,
)

_LAYOUT_LEVELS = 8


class Text(QLabel):
    """A label that never reads its text as markup, and never forces the window wider."""

    def __init__(
        self, text: str = "", tone: str = "", font: QFont | None = None, wrap: bool = False
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        self.setMinimumWidth(1)
        if font:
            self.setFont(font)
        self.say(text, tone)

    def say(self, text: str, tone: str = "") -> None:
        self.setText(text)
        if self.property("tone") != tone:
            self.setProperty("tone", tone)
            self.style().polish(self)


class Line(Text):
    """One line of text, which ends in an ellipsis where it does not fit."""

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        shown = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, area.width() + 1
        )
        if shown == self.text() or self.wordWrap():
            super().paintEvent(event)
            return
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(area, self.alignment(), shown)


def button(text: str, action: Callable[[], Any]) -> QPushButton:
    widget = QPushButton(text)
    widget.clicked.connect(lambda: action())
    return widget


def key_button(key: str, job: str, parent: QWidget, action: Callable[[], Any]) -> QPushButton:
    """A button that shows its key, and leaves the focus where it is."""
    widget = button(f"{key} {job}", action)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.setMinimumWidth(1)
    # A button's own shortcut clicks after a delay, which a quick Enter would overtake.
    shortcut = QShortcut(QKeySequence(key), parent)
    shortcut.setAutoRepeat(False)
    shortcut.activated.connect(lambda: None if widget.isHidden() else widget.click())
    return widget


def _box(
    direction: QBoxLayout.Direction, parts: tuple[QWidget | None, ...], stretch: QWidget | None
) -> QWidget:
    widget = QWidget()
    layout = QBoxLayout(direction, widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(5)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        else:
            layout.addWidget(part, int(part is stretch))
    return widget


def row(*parts: QWidget | None, stretch: QWidget | None = None) -> QWidget:
    """None is a gap that takes up the slack."""
    return _box(QBoxLayout.Direction.LeftToRight, parts, stretch)


def column(*parts: QWidget | None, stretch: QWidget | None = None) -> QWidget:
    return _box(QBoxLayout.Direction.TopToBottom, parts, stretch)


def fill(widget: QWidget, content: QWidget, margin: int = 6) -> None:
    layout = QBoxLayout(QBoxLayout.Direction.TopToBottom, widget)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.addWidget(content)


def yielding(widget: QWidget, height_too: bool = True) -> QWidget:
    """On a small screen this is what gets cut, so that the call and the entry stay in view."""
    ignored = QSizePolicy.Policy.Ignored
    widget.setSizePolicy(ignored, ignored if height_too else QSizePolicy.Policy.Fixed)
    return widget


def settle_layouts() -> None:
    """Qt lays nested widgets out one level at a time, and would paint them all after each level."""
    for _ in range(_LAYOUT_LEVELS):
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)


def split(*shares: tuple[QWidget, int], upright: bool = False) -> QSplitter:
    splitter = QSplitter(Qt.Orientation.Vertical if upright else Qt.Orientation.Horizontal)
    for widget, _ in shares:
        splitter.addWidget(yielding(widget))
    splitter.setSizes([100 * share for _, share in shares])
    return splitter


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(content)
    return area


def choose_path(
    parent: QWidget,
    title: str,
    chosen: Callable[[Path], Any],
    filters: str = "",
    save: bool = False,
    folder: Path | None = None,
) -> None:
    """Never modal, so that laps can still be entered. With no filters it asks for a folder."""
    dialog = QFileDialog(parent, title, str(folder or ""), filters)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setOption(QFileDialog.Option.DontUseNativeDialog)  # native ones block the window
    if save:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.filterSelected.connect(
            lambda name: dialog.setDefaultSuffix(name.rpartition(".")[2].rstrip(")"))
        )
        dialog.filterSelected.emit(filters.partition(";;")[0])
    else:
        dialog.setFileMode(
            QFileDialog.FileMode.ExistingFile if filters else QFileDialog.FileMode.Directory
        )
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.finished.connect(parent.window().activateWindow)
    dialog.show()


SHEET_FILTERS = "PDF sheets (*.pdf);;Excel workbook (*.xlsx);;CSV table (*.csv)"
