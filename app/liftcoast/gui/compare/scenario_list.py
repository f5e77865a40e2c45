"""The named scenarios, as a table that is typed into."""

from collections.abc import Callable
from typing import Any

import msgspec
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from liftcoast.analysis.scenario import Scenario
from liftcoast.errors import InputError
from liftcoast.event.schema import validated
from liftcoast.feeds.values import parse_count, parse_laps, parse_number
from liftcoast.gui.form import as_text
from liftcoast.gui.screen_words import in_screen_words
from liftcoast.gui.table import TableView
from liftcoast.gui.widgets import Text
from liftcoast.reports.table import Column, Table
from liftcoast.reports.wishes import parse_wishes, typed_wishes

_COLUMNS = {
    Column("name", "Name".ljust(12)): lambda text, _: text,
    Column("ambient_c", "Ambient", "°C"): parse_number,
    Column("battery_c", "Battery", "°C"): parse_number,
    Column("laps", "Laps"): parse_count,
    Column("energy_kwh", "Energy", "kWh"): parse_number,
    Column("reserve_kwh", "Reserve", "kWh"): parse_number,
    Column("margin_c", "Margin", "°C"): parse_number,
    Column("attack_laps", "Attack", "laps"): parse_laps,
    Column("safety_car_lap", "SC on", "lap"): parse_count,
    Column("safety_car_laps", "SC for", "laps"): parse_count,
}
_WISHES = {"energy_after": ("Bank", "20: 19.5"), "extra_kwh": ("Extra", "10-12: 0.1")}
_LABELS = {c.key: c.heading.strip() for c in _COLUMNS} | {k: c for k, (c, _) in _WISHES.items()}


class ScenarioList(TableView):
    changed = Signal()
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__(compact=True)
        self.source.one_line_headings = False
        self.source.editable, self.source.edited = lambda row, column: True, self._edited
        self.wish_boxes: list[QWidget] = []
        """A caption and a box for each energy wish of the current scenario."""
        self.wishes = {key: self._wish_box(key) for key in _WISHES}
        self.selectionModel().currentRowChanged.connect(lambda *_: self._show_wishes())
        self.set_scenarios([])

    def _wish_box(self, key: str) -> QLineEdit:
        caption, example = _WISHES[key]
        box = QLineEdit(maxLength=400, placeholderText="laps: kWh")
        box.setToolTip(f"For the chosen scenario, such as {example}")
        box.editingFinished.connect(lambda: self._wish_typed(key))
        self.wish_boxes += [Text(caption), box]
        return box

    def _wish_typed(self, key: str) -> None:
        box, row = self.wishes[key], self.currentIndex().row()
        if box.isModified() and row >= 0:
            box.setModified(False)
            self._set(row, key, box.text().strip(), lambda t, _: parse_wishes(t, _WISHES[key][0]))

    def _show_wishes(self) -> None:
        row = self.currentIndex().row()
        for key, box in self.wishes.items():
            box.setEnabled(row >= 0)
            box.setText(typed_wishes(getattr(self.scenarios[row], key)) if row >= 0 else "")

    def set_scenarios(self, scenarios: list[Scenario]) -> None:
        self.scenarios, current = scenarios, self.currentIndex()
        row, column = min(current.row(), len(scenarios) - 1), current.column()
        rows: Any = [
            [as_text(msgspec.to_builtins(s).get(c.key)) for c in _COLUMNS] for s in scenarios
        ]
        self.show_table(Table(tuple(_COLUMNS), rows))
        self.setCurrentIndex(self.source.index(row, column))
        self._show_wishes()

    def add(self) -> None:
        self.set_scenarios([*self.scenarios, Scenario(name=f"Scenario {len(self.scenarios) + 1}")])
        self.setCurrentIndex(self.source.index(len(self.scenarios) - 1, 0))
        self.setFocus()
        self.changed.emit()

    def remove_selected(self) -> None:
        self.set_scenarios(
            [s for row, s in enumerate(self.scenarios) if row not in self.selected_rows()]
        )
        self.changed.emit()

    def _edited(self, row: int, column: int, text: str) -> None:
        heading, parse = list(_COLUMNS.items())[column]
        self._set(row, heading.key, text, parse)

    def _set(self, row: int, key: str, text: str, parse: Callable[[str, str], Any]) -> None:
        values = msgspec.to_builtins(self.scenarios[row])
        values.pop(key, None)
        try:
            values |= {key: parse(text, _LABELS[key])} if text else {}
            self.scenarios[row] = validated(values, Scenario, "scenario")
        except InputError as error:
            self.refused.emit(in_screen_words(str(error), _LABELS))
        else:
            self.set_scenarios(self.scenarios)
            self.changed.emit()
