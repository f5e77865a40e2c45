"""Pause, step and speed for a race that is played from a file."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from liftcoast.analysis.live_view import LiveView
from liftcoast.gui.widgets import fill, key_button, row

if TYPE_CHECKING:
    from liftcoast.feeds.live.rehearsal import Rehearsal

_SPEEDS = (1, 2, 5, 10, 30)


class RehearsalBar(QWidget):
    """A rehearsal takes its orders from any thread, so these need no job."""

    def __init__(self) -> None:
        super().__init__()
        self._rehearsal: Rehearsal | None = None
        self._car: str | None = None
        self.pause = key_button("Ctrl+Space", "pause", self, self._pause)
        self.step = key_button("Ctrl+N", "next lap", self, self._step)
        self.pause.setCheckable(True)
        self.speed = QComboBox()
        self.speed.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.speed.setAccessibleName("speed")
        for speed in _SPEEDS:
            self.speed.addItem(f"{speed}×", float(speed))
        self.speed.activated.connect(self._set_speed)
        fill(self, row(self.pause, self.step, self.speed), 0)
        self.hide()

    def show_view(self, view: LiveView) -> None:
        self._rehearsal = None
        if view.link:
            from liftcoast.feeds.live.rehearsal import Rehearsal  # only a race with a feed needs it

            self._rehearsal = view.link if isinstance(view.link, Rehearsal) else None
        self._car = view.advice.car or None
        self.setVisible(self._rehearsal is not None)
        if rehearsal := self._rehearsal:
            self.pause.setChecked(rehearsal.paused)
            if self.speed.findData(float(rehearsal.speed)) < 0:
                self.speed.addItem(f"{rehearsal.speed:g}×", float(rehearsal.speed))
            if not self.speed.view().isVisible():
                self.speed.setCurrentIndex(self.speed.findData(float(rehearsal.speed)))

    def _pause(self) -> None:
        if self._rehearsal:
            self._rehearsal.pause(self.pause.isChecked())

    def _step(self) -> None:
        if self._rehearsal:
            self._rehearsal.step(self._car)
            self.pause.setChecked(True)

    def _set_speed(self) -> None:
        if self._rehearsal:
            self._rehearsal.set_speed(self.speed.currentData())
