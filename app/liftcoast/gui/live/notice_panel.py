"""What the engineer is asked, and under it the warnings with the gravest first."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QLineEdit, QListWidget, QListWidgetItem, QWidget

from liftcoast.analysis.live_view import LiveView
from liftcoast.gui.live.setup_panel import LABELS
from liftcoast.gui.screen_words import in_screen_words
from liftcoast.gui.theme import DARK, Theme
from liftcoast.gui.widgets import Text, button, column, fill, row, yielding
from liftcoast.reports.call import question_text
from liftcoast.reports.live_tab import Notice, notices

_MARKS = {"grave": "!! ", "caution": "! ", "routine": ""}
_FLAG_TIME = "A flag is out, and nobody timed it. How long has it been out? Press T."


class NoticePanel(QWidget):
    """Its height is fixed by the tab, so that a warning moves nothing else on the screen."""

    answered = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.question, self.flag_question = (
            Text(tone="flag", wrap=True),
            Text(_FLAG_TIME, "flag", wrap=True),
        )
        self.yes = button("Y yes", lambda: self.answered.emit(True))
        self.no = button("N no", lambda: self.answered.emit(False))
        self.flag_time = QLineEdit(maxLength=16, placeholderText="m:ss")
        self.flag_time.setFixedWidth(70)
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setFrameShape(QFrame.Shape.NoFrame)
        self.list.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.viewport().setAutoFillBackground(False)
        for widget in (self.yes, self.no, self.list):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._asking = row(self.question, self.yes, self.no, stretch=self.question)
        self._timing = row(self.flag_question, self.flag_time, stretch=self.flag_question)
        self._theme, self.shown = DARK, list[Notice]()
        fill(self, column(self._timing, self._asking, yielding(self.list), stretch=self.list), 0)
        self._asking.hide()
        self._timing.hide()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._list(self.shown)

    def show_view(self, view: LiveView) -> None:
        asked = view.advice.questions[:1] if view.replay_steps is None else ()
        self.question.say("".join(map(question_text, asked)), "flag")
        self._asking.setVisible(bool(asked))
        self._timing.setVisible(view.asks_flag_time)
        found = [Notice(in_screen_words(text, LABELS), rank) for text, rank in notices(view)]
        if found != self.shown:
            self._list(found)

    def _list(self, found: list[Notice]) -> None:
        theme, self.shown = self._theme, found
        colours = {"grave": theme.bad, "caution": theme.caution, "routine": theme.muted}
        self.list.clear()
        for text, rank in found:
            item, font = QListWidgetItem(_MARKS[rank] + text, self.list), self.list.font()
            font.setBold(rank == "grave")
            item.setFont(font)
            item.setForeground(QColor(colours[rank]))
