"""The options for the coming lap, each with the letter that picks it."""

from PySide6.QtWidgets import QGridLayout, QWidget

from liftcoast.analysis.live_view import LiveView
from liftcoast.gui.theme import digits_font
from liftcoast.gui.widgets import Text
from liftcoast.reports.live_tab import OPTION_KEYS, option_lines
from liftcoast.reports.options import windows

ROWS = 4


class OptionsPanel(QWidget):
    """The laps that are open to the attack and the stop, above the options."""

    def __init__(self) -> None:
        super().__init__()
        font = digits_font(10)
        self.windows, self.lines = Text(font=font), [Text(font=font) for _ in OPTION_KEYS]
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(1)
        layout.setHorizontalSpacing(20)
        layout.addWidget(self.windows, 0, 0, 1, 3)
        for place, line in enumerate(self.lines):
            layout.addWidget(line, 1 + place % ROWS, place // ROWS)
        layout.setColumnStretch(2, 1)

    def mark_stale(self) -> None:
        for label in (self.windows, *self.lines):
            label.setText(" ")

    def show_view(self, view: LiveView) -> None:
        found = option_lines(view.advice, view.field)
        laps = windows(view.advice.options)
        self.windows.say(laps or "no attack or stop is left to plan", "" if laps else "muted")
        for place, line in enumerate(self.lines):
            if place >= len(found):
                line.setText(" ")
                continue
            name, target, cost, rejoin = found[place]
            first = place - place % ROWS
            width = max(len(beside[0]) for beside in found[first : first + ROWS])
            line.say(
                f"{OPTION_KEYS[place]}  {name:<{width}}  {target} {cost:>8}  {rejoin}".rstrip(),
                "" if place else "attack",
            )
