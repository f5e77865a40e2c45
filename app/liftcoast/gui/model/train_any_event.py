"""Model → Train: any event file, and a folder for its bundle."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from liftcoast.gui.model.training_view import TrainingView
from liftcoast.gui.training_extra import MissingExtra, can_train
from liftcoast.gui.widgets import Text, button, choose_path, column, fill, row


class TrainAnyEvent(QWidget):
    new_event_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.view = TrainingView()
        self.event_file = QLineEdit(placeholderText="event.toml, or a shipped name")
        self.folder = QLineEdit(placeholderText="the bundle's folder")
        self.new_event = button("New event…", self.new_event_wanted.emit)
        browse = button("…", lambda: choose_path(self, "Event file", self._chose, "Event (*.toml)"))
        names = row(Text("Event"), self.event_file, browse, Text("Bundle"), self.folder)
        self._body = column(row(names, self.new_event, stretch=names), self.view, stretch=self.view)
        fill(self, self._body if can_train() else MissingExtra(), 4)
        for box in (self.event_file, self.folder):
            box.textChanged.connect(self._named)
        self.view.running_changed.connect(lambda: names.setEnabled(not self.view.command.running))

    def _chose(self, path: Path) -> None:
        self.event_file.setText(str(path))
        self.folder.setText(str(path.with_suffix("")))

    def _named(self) -> None:
        event, folder = self.event_file.text().strip(), self.folder.text().strip()
        self.view.show_event(event if folder else "", Path(folder))
