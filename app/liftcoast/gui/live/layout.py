"""The parts of the Live tab, and where they stand."""

from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from liftcoast.analysis.live_view import LiveView
from liftcoast.gui.live import entry_bar, setup_panel
from liftcoast.gui.live.call_panel import CallPanel
from liftcoast.gui.live.entry_bar import EntryBar
from liftcoast.gui.live.header import Header
from liftcoast.gui.live.notice_panel import NoticePanel
from liftcoast.gui.live.options_panel import OptionsPanel
from liftcoast.gui.live.rehearsal_bar import RehearsalBar
from liftcoast.gui.live.replay_bar import ReplayBar
from liftcoast.gui.live.setup_panel import SetupPanel
from liftcoast.gui.live.what_if_panel import CountPanel, WhatIfPanel
from liftcoast.gui.screen_words import in_screen_words
from liftcoast.gui.theme import DARK
from liftcoast.gui.widgets import Line, column, fill, row, split, yielding

if TYPE_CHECKING:
    from liftcoast.gui.live.race_panel import RacePanel

_SMALL_WIDTH = 1000
_SMALL_STYLE = (
    "QLabel, QPushButton, QComboBox, QListWidget { font-size: 7pt; } QPushButton { padding: 2px; }"
)


class LiveLayout(QWidget):
    """`view` is the last that was shown, and `is_fresh` says that no newer one is on its way."""

    race_panel_made = Signal(object)

    def __init__(self, percent: bool) -> None:
        super().__init__()
        self.view: LiveView | None = None
        self.theme, self.is_fresh = DARK, False
        self.header, self.call_panel, self.rehearsal = Header(), CallPanel(), RehearsalBar()
        self.entry = EntryBar(percent, self.rehearsal)
        self.replay_bar, self.options, self.notices = ReplayBar(), OptionsPanel(), NoticePanel()
        self._lower, self.setup = QWidget(), SetupPanel()
        self.bases, self.learned = Line(), Line(tone="muted")
        self.what_if, self.count = WhatIfPanel(), CountPanel()
        self._lay_out()

    @cached_property
    def race_panel(self) -> "RacePanel":
        """Plots take a fifth of the launch to import and build, so the first call goes before them."""
        from liftcoast.gui.live.race_panel import RacePanel

        panel = RacePanel()
        fill(self._lower, panel, 0)
        panel.set_theme(self.theme)
        self.race_panel_made.emit(panel)
        return panel

    @property
    def has_race_panel(self) -> bool:
        return "race_panel" in vars(self)

    @property
    def fresh_view(self) -> LiveView | None:
        return self.view if self.is_fresh else None

    def _lay_out(self) -> None:
        self.setup.setFixedWidth(330)
        self._band = split((self.options, 51), (self.notices, 49))
        self._band.setHandleWidth(0)
        self.fit_options()
        main = column(self._band, self._lower, stretch=self._lower)
        below = yielding(row(main, self.setup, stretch=main))
        top = self.header, self.call_panel, self.entry, self.replay_bar, self.count, self.what_if
        fill(self, column(*top, below, row(self.bases, None, self.learned), stretch=below))
        self.setup.hide()
        self.replay_bar.hide()

    def resizeEvent(self, event: object) -> None:
        """On a small screen the lesser text shrinks, so that the first option stays in view."""
        style = _SMALL_STYLE * (self.width() < _SMALL_WIDTH)
        if style != self.entry.styleSheet():
            lesser = self.header, self.count, self.what_if, self.notices, self.bases, self.learned
            for part in (self.entry, self.options, *lesser):
                part.setStyleSheet(style)
            self.fit_options()

    def fit_options(self) -> None:
        has_field = self.has_field()
        self._band.setFixedHeight(self.options.arrange(has_field))
        self._band.setSizes([6800, 3200] if has_field else [5100, 4900])

    def has_field(self) -> bool:
        return bool(self.view and self.view.field.cars)

    def say(self, message: str, tone: str = "good") -> None:
        replaying = self.view and self.view.replay_steps is not None
        of_entry, of_setup = entry_bar.LABELS, setup_panel.LABELS
        labels = of_entry | of_setup if self.setup.isVisible() else of_setup | of_entry
        message = in_screen_words(message, labels)
        (self.replay_bar if replaying else self.entry).message.say(message, tone)

    def complain(self, message: str) -> None:
        self.say(message, "bad")

    def show_setup(self, shown: bool) -> None:
        self.entry.keys["set-up"].setChecked(shown)
        self.setup.setVisible(shown)
        if shown and self.view:
            self.setup.show_view(self.view)
        self.setup.take_focus() if shown else self.entry.take_focus()
