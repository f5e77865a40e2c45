"""Stepping through a logged race, in place of the entry boxes."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSlider, QWidget

from liftcoast.gui.widgets import Text, button, column, fill, row


class ReplayBar(QWidget):
    stepped = Signal(int)
    practised = Signal(int)
    left = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.slider, self.message = QSlider(Qt.Orientation.Horizontal), Text()
        self.slider.valueChanged.connect(self.stepped)
        self.practise = button(
            "Practise from here", lambda: self.practised.emit(self.slider.value())
        )
        self.back = button("Back to the race", self.left.emit)
        controls = row(
            Text("Replay: ← and → step a lap"),
            self.slider,
            self.practise,
            self.back,
            stretch=self.slider,
        )
        fill(self, column(controls, self.message), 0)

    def start(self, laps: int) -> None:
        self.slider.setRange(0, laps)
        self.slider.setValue(0)
        self.slider.setFocus()
        self.stepped.emit(0)
