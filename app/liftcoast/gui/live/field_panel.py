"""The field as a table, with a box for what television shows of a rival."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLineEdit, QWidget

from liftcoast.analysis.forecast import Forecast
from liftcoast.analysis.live_view import LiveView
from liftcoast.estimation.field import Field
from liftcoast.gui.plot import tinted
from liftcoast.gui.table import Role, TableView
from liftcoast.gui.theme import DARK
from liftcoast.gui.widgets import Text, column, fill, row
from liftcoast.reports.field import FIELD_COLUMNS, LEGEND, NO_ATTACK_CHANNEL, field_table
from liftcoast.reports.forecast import FORECAST_COLUMNS, forecast_table
from liftcoast.reports.table import Cell, Table

_ATTACKS = "attacks"
_ALWAYS = {column.key for column in FIELD_COLUMNS} - {"name", "stop", "note"}
_FORECAST = ("finish", "win", "podium", "points")
_SPARE = ("name", "podium", "behind", "laps", "win", "points", "pace", "ahead", "finish", "energy")
_FORECAST_COLUMNS = [column for column in FORECAST_COLUMNS if column.key in _FORECAST]


def _forecast_cells(forecast: Forecast) -> dict[str, tuple[Cell, ...]]:
    table = forecast_table(forecast)
    cells = zip(*map(table.values, _FORECAST), strict=True)
    return dict(zip((car.car for car in forecast.cars), cells, strict=True))


def _with_forecast(table: Table, field: Field, by_car: dict[str, tuple[Cell, ...]]) -> Table:
    """The forecast's columns go before the last, which is the note."""
    blank = (None,) * len(_FORECAST)
    rows = [
        [*cells[:-1], *by_car.get(car.car, blank), cells[-1]]
        for car, cells in zip(field.cars, table.rows, strict=True)
    ]
    return Table([*table.columns[:-1], *_FORECAST_COLUMNS, table.columns[-1]], rows)


class FieldPanel(QWidget):
    """Gaps that are not live are greyed, under a line that says so."""

    def __init__(self) -> None:
        super().__init__()
        self.theme, self._field = DARK, Field()
        self._forecast: Forecast | None = None
        self._forecast_cells: dict[str, tuple[Cell, ...]] = {}
        self._followed: tuple[str, int] | None = None
        self.table, self.note = TableView(compact=True), Text(wrap=True)
        self.table.source.one_line_headings = False
        self.table.spare_columns = _SPARE
        self.table.source.colours = self._colour
        self.table.setSelectionMode(TableView.SelectionMode.NoSelection)
        self.table.setFocusPolicy(self.note.focusPolicy())
        self.rival = QLineEdit(maxLength=40, placeholderText="F11 rival: 37 a, 37 p, 37 61")
        self.rival.setAccessibleName("rival")
        self.rival.setFixedWidth(175)
        fill(self, column(row(self.note, self.rival, stretch=self.note), self.table), 0)

    def show_view(self, view: LiveView, forecast: Forecast | None) -> None:
        field, recolour = view.field, view.field.stale != self._field.stale
        self._field = field
        if forecast is not self._forecast:
            self._forecast = forecast
            self._forecast_cells = _forecast_cells(forecast) if forecast else {}
        if field.stale:
            self.note.say("NOT LIVE: these gaps may be old", "alarm")
        else:
            unknown = NO_ATTACK_CHANNEL * (not field.attack_channel)
            made = f"Forecast after lap {forecast.lap}. " if forecast else ""
            self.note.say(f"{made}{LEGEND}. {unknown}".strip(), "muted")
        whole = field_table(field, view.advice.situation.rules)
        if not field.stale:
            whole = _with_forecast(whole, field, self._forecast_cells)
        kept = [
            index
            for index, each in enumerate(whole.columns)
            if each.key in (*_ALWAYS, *_FORECAST) or any(whole.values(each.key))
        ]
        rows = [[cells[index] for index in kept] for cells in whole.rows]
        for cells, car in zip(rows, field.cars, strict=True):
            cells[1] = f"{'►' if car.ours else ' '}{cells[1]}"
        self.table.show_table(Table([whole.columns[index] for index in kept], rows), recolour)
        ours = field.car(view.advice.car)
        if ours and self._followed != (ours.car, ours.position):  # otherwise it may be scrolled
            self._followed = ours.car, ours.position
            centre = TableView.ScrollHint.PositionAtCenter
            self.table.scrollTo(self.table.source.index(ours.position - 1, 0), centre)

    def _colour(self, row: int, column: int, role: int) -> QColor | None:
        car = self._field.cars[row]
        if role == Role.BackgroundRole:
            return tinted(self.theme.energy, 70) if car.ours else None
        if self._field.stale or not car.running:
            return QColor(self.theme.muted)
        attacking = car.attacks.running and self.table.source.table.columns[column].key == _ATTACKS
        return QColor(self.theme.attack) if attacking else None
