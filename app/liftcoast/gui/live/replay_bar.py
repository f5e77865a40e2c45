"""Stepping through a logged race, in place of the entry boxes."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSlider, QWidget

from liftcoast.analysis.live_view import LiveView
from liftcoast.gui.widgets import Text, button, fill, row


class ReplayBar(QWidget):
    stepped = Signal(int)
    practised = Signal()
    left = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.slider, self.message = QSlider(Qt.Orientation.Horizontal), Text()
        self.slider.valueChanged.connect(self.stepped)
        self.practise = button("Practise from here", self.practised.emit)
        self.back = button("Back to the race", self.left.emit)
        controls = row(
            Text("Replay: ← and → step a lap"),
            self.slider,
            self.message,
            self.practise,
            self.back,
            stretch=self.slider,
        )
        fill(self, controls, 0)

    def rewind(self) -> None:
        self.slider.setValue(0)
        self.message.say("")

    def show_view(self, view: LiveView) -> None:
        if view.replay_steps is not None:
            self.slider.setRange(0, view.replay_steps)
