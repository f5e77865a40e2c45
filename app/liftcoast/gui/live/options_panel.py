"""The options for the coming lap, each with the letter that picks it."""

from PySide6.QtWidgets import QGridLayout, QWidget

from liftcoast.analysis.live_view import LiveView
from liftcoast.gui.theme import digits_font
from liftcoast.gui.widgets import Line, Text
from liftcoast.reports.live_tab import OPTION_KEYS, option_cells, options_order
from liftcoast.reports.options import windows
from liftcoast.reports.words import DOT

_ROWS = 4
_LEAST_COLUMNS = 4


class OptionsPanel(QWidget):
    """The laps that are open to the attack and the stop, above the options.

    Without a field they stand in two short columns. With one, they are a table with headings.
    """

    def __init__(self) -> None:
        super().__init__()
        font = digits_font(9.5)
        self.windows, self.headings = Line(font=font), Text(font=font, tone="muted")
        self.lines = [Text(font=font) for _ in OPTION_KEYS]
        self._layout, self._rows = QGridLayout(self), 0
        self._view: LiveView | None = None
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setVerticalSpacing(0)
        self._layout.setHorizontalSpacing(20)
        self._layout.addWidget(self.windows, 0, 0, 1, 3)
        self._layout.addWidget(self.headings, 1, 0, 1, 3)
        self._layout.setColumnStretch(2, 1)
        self._layout.setRowStretch(2 + len(self.lines), 1)
        self.arrange(with_field=False)

    def arrange(self, with_field: bool) -> int:
        """Returns the height that it needs, which holds while the field comes and goes."""
        rows = len(self.lines) if with_field else _ROWS
        for label in (self.windows, self.headings, *self.lines):
            label.ensurePolished()
            label.setFixedHeight(label.fontMetrics().height() + 1)
        if rows != self._rows:
            self._rows = rows
            self.headings.setVisible(with_field)
            for place, line in enumerate(self.lines):
                self._layout.addWidget(line, 2 + place % rows, place // rows, 1, 1 + 2 * with_field)
        return (rows + 1 + with_field) * self.windows.height()

    def resizeEvent(self, event: object) -> None:
        if self._view:
            self.show_view(self._view)

    def mark_stale(self) -> None:
        self._view = None
        for label in (self.windows, self.headings, *self.lines):
            label.setText(" ")

    def show_view(self, view: LiveView) -> None:
        self._view, laps = view, windows(view.advice.options)
        (headings, *found), tabled = option_cells(view.advice, view.field), self._rows > _ROWS
        said = DOT.join(filter(None, [options_order(view), laps]))
        self.windows.say(said or "no attack or stop is left to plan", "" if said else "muted")
        if tabled:
            headed = self._aligned([headings, *found])
            self.headings.say(headed[0] if found else " ", "muted")
            texts = headed[1:]
        else:
            texts = self._aligned(found[:_ROWS]) + self._aligned(found[_ROWS:])
        for place, line in enumerate(self.lines):
            line.say(texts[place] if place < len(texts) else " ", "" if place else "attack")

    def _aligned(self, rows: list[list[str]]) -> list[str]:
        """The last columns are left out where there is no room for them."""
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        room = self.width() / self.windows.fontMetrics().horizontalAdvance("0" * 100) * 100
        while len(widths) > _LEAST_COLUMNS and sum(widths) + 2 * (len(widths) - 1) > room:
            widths.pop()
        return ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in rows]
