"""What is to be compared: the sweep's boxes, the named scenarios, and the file that keeps them."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from liftcoast.analysis.scenario import ScenarioSet, read_scenarios
from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.feeds.values import parse_laps, parse_number, parse_range
from liftcoast.gui.compare.scenario_list import ScenarioList
from liftcoast.gui.form import as_text
from liftcoast.gui.widgets import Text, button, choose_path, column, row

_FILTER = "Scenario set (*.json)"


class Inputs(QObject):
    changed = Signal()
    said = Signal(str, str)
    """A message and its tone."""

    def __init__(self, tab: QWidget) -> None:
        super().__init__(tab)
        self.bundle: Bundle | None = None
        self._changes: dict[str, Any] = {}
        self._followed: object = None
        self.ambients, self.lengths, self.battery = QLineEdit("20:35:1"), QLineEdit(), QLineEdit()
        boxes: list[QWidget] = []
        for caption, box in self._boxes().items():
            box.setMaximumWidth(110)
            box.editingFinished.connect(lambda box=box: self._typed(box))
            boxes += [Text(caption), box]
        opening = button("Open…", lambda: choose_path(tab, "Open scenarios", self.open, _FILTER))
        saving = button(
            "Save…", lambda: choose_path(tab, "Save scenarios", self.save, _FILTER, True)
        )
        self.bar = row(*boxes, opening, saving)

        self.scenarios = ScenarioList()
        self.scenarios.changed.connect(self.changed)
        self.scenarios.refused.connect(lambda message: self.said.emit(message, "bad"))
        adding = button("Add", self.scenarios.add)
        removing = button("Remove", self.scenarios.remove_selected)
        heading = row(
            Text("Named scenarios", "muted"), *self.scenarios.wish_boxes, adding, removing
        )
        self.panel = column(heading, self.scenarios)

    def _boxes(self) -> dict[str, QLineEdit]:
        return {"Ambient °C": self.ambients, "Laps": self.lengths, "Battery °C": self.battery}

    def _typed(self, box: QLineEdit) -> None:
        if box.isModified():
            box.setModified(False)
            self.changed.emit()

    def follow(self, bundle: Bundle, changes: dict[str, Any], battery_c: float | None) -> None:
        """Compare on the Live race's bundle, under the rules and settings of its grid."""
        if (bundle, changes, battery_c) != self._followed:
            self._followed = bundle, changes, battery_c
            self.bundle, self._changes = bundle, changes
            self.battery.setText(as_text(battery_c))
            self.battery.setPlaceholderText(f"{bundle.event.grid.battery_c:g}")
            self.lengths.setPlaceholderText(str(changes.get("rules.laps", bundle.event.rules.laps)))
            self.changed.emit()

    def scenario_set(self) -> ScenarioSet:
        battery = self.battery.text().strip()
        return ScenarioSet(
            event=self.bundle.address if self.bundle else "",
            ambients_c=parse_range(self.ambients.text(), "Ambient"),
            race_lengths=parse_laps(self.lengths.text(), "Laps"),
            battery_c=parse_number(battery, "Battery", "°C") if battery else None,
            scenarios=tuple(self.scenarios.scenarios),
            changes=self._changes,
        )

    def save(self, path: Path) -> None:
        try:
            self.scenario_set().save(path)
        except InputError as error:
            self.said.emit(str(error), "bad")
        else:
            self.said.emit(f"Wrote {path}", "good")

    def open(self, path: Path) -> None:
        try:
            saved = read_scenarios(path)
            if self.bundle and saved.event not in ("", self.bundle.address):
                raise InputError(f"{path.name} is for {saved.event}; start a race on that first.")
        except InputError as error:
            self.said.emit(str(error), "bad")
            return
        values = saved.ambients_c, saved.race_lengths, saved.battery_c
        for box, value in zip(self._boxes().values(), values, strict=True):
            box.setText(as_text(value))
        self.scenarios.set_scenarios(list(saved.scenarios))
        self._changes = saved.changes
        self.changed.emit()
