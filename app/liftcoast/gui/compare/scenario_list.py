"""The named scenarios, as a table that is typed into."""

from typing import Any

import msgspec
from PySide6.QtCore import Signal

from liftcoast.analysis.scenario import Scenario
from liftcoast.errors import InputError
from liftcoast.event.schema import validated
from liftcoast.feeds.values import parse_count, parse_laps, parse_number
from liftcoast.gui.form import as_text
from liftcoast.gui.table import TableView
from liftcoast.reports.table import Column, Table
from liftcoast.reports.wishes import parse_wishes, typed_wishes

_COLUMNS = {
    Column("name", "Name".ljust(14)): lambda text, _: text,
    Column("ambient_c", "Ambient", "°C"): parse_number,
    Column("battery_c", "Battery", "°C"): parse_number,
    Column("laps", "Laps"): parse_count,
    Column("energy_kwh", "Energy", "kWh"): parse_number,
    Column("reserve_kwh", "Reserve", "kWh"): parse_number,
    Column("margin_c", "Margin", "°C"): parse_number,
    Column("attack_laps", "Attack", "laps"): parse_laps,
    Column("energy_after", "Bank", "lap: kWh"): parse_wishes,
    Column("extra_kwh", "Extra", "laps: kWh"): parse_wishes,
    Column("safety_car_lap", "SC on", "lap"): parse_count,
    Column("safety_car_laps", "SC for", "laps"): parse_count,
}


def _cell_text(value: Any) -> str:
    return typed_wishes(value) if isinstance(value, dict) else as_text(value)


class ScenarioList(TableView):
    changed = Signal()
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.source.editable, self.source.edited = lambda row, column: True, self._edited
        self.set_scenarios([])

    def set_scenarios(self, scenarios: list[Scenario]) -> None:
        self.scenarios = scenarios
        rows: Any = [
            [_cell_text(msgspec.to_builtins(s).get(c.key)) for c in _COLUMNS] for s in scenarios
        ]
        self.show_table(Table(tuple(_COLUMNS), rows))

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
        values = msgspec.to_builtins(self.scenarios[row])
        values.pop(heading.key, None)
        try:
            values |= {heading.key: parse(text, heading.key)} if text else {}
            self.scenarios[row] = validated(values, Scenario, "scenario")
        except InputError as error:
            self.refused.emit(str(error))
        else:
            self.set_scenarios(self.scenarios)
            self.changed.emit()
