"""A `Table` on screen."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QHeaderView, QTableView

from liftcoast.gui.theme import digits_font
from liftcoast.reports.table import Table

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_LEFT, _RIGHT = (
    side | Qt.AlignmentFlag.AlignVCenter
    for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
)
_ROLES = {
    role.value
    for role in (
        Role.DisplayRole,
        Role.EditRole,
        Role.TextAlignmentRole,
        Role.ForegroundRole,
        Role.BackgroundRole,
    )
}
_READ_ONLY = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _READ_ONLY | Qt.ItemFlag.ItemIsEditable
_WIDEST_CHARACTERS = 32


class TableModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table = Table((), [])
        self.texts: list[list[str]] = []
        self.order: list[int] = []
        self.colours: Callable[[int, int, int], Any] = lambda row, column, role: None
        self.editable: Callable[[int, int], bool] = lambda row, column: False
        self.edited: Callable[[int, int, str], Any] = lambda row, column, text: None

    def show(self, table: Table) -> None:
        same_shape = table.columns == self.table.columns and len(table.rows) == len(self.table.rows)
        if not same_shape:
            self.beginResetModel()
        self.table, self.texts, self.order = table, table.texts(), list(range(len(table.rows)))
        if not same_shape:
            self.endResetModel()
        elif table.rows:
            self.dataChanged.emit(
                self.index(0, 0), self.index(len(table.rows) - 1, len(table.columns) - 1)
            )

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.texts)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.table.columns)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal:
            column = self.table.columns[section]
            return (
                f"{column.heading}\n{column.unit}"
                if any(c.unit for c in self.table.columns)
                else column.heading
            )
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role not in _ROLES:
            return None
        row, column = self.order[index.row()], index.column()
        if role <= 2:  # display or edit
            padded = (
                role == Role.DisplayRole and column and self.table.columns[column].decimals is None
            )
            return " " * bool(padded) + self.texts[row][column]
        if role == Role.TextAlignmentRole:
            return _LEFT if self.table.columns[column].decimals is None else _RIGHT
        return self.colours(row, column, role)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return (
            _EDITABLE
            if index.isValid() and self.editable(self.order[index.row()], index.column())
            else _READ_ONLY
        )

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if value != self.data(index, Role.EditRole):
            self.edited(self.order[index.row()], index.column(), str(value).strip())
        return True

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.table.columns):
            cells = [row[column] for row in self.table.rows]
            self.beginResetModel()
            self.order.sort(
                key=lambda row: (cells[row] is None, cells[row]),
                reverse=order == Qt.SortOrder.DescendingOrder,
            )
            self.endResetModel()


class TableView(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.source = TableModel()
        self.setModel(self.source)
        self.setFont(digits_font(9.5))
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(QFontMetrics(self.font()).height() + 5)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setMinimumSectionSize(20)

    def show_table(self, table: Table) -> None:
        """Widths come from counting characters, which is far quicker than Qt measuring each cell."""
        self.source.show(table)
        ends_in_text = bool(table.columns) and table.columns[-1].decimals is None
        self.horizontalHeader().setStretchLastSection(ends_in_text)
        character = QFontMetrics(self.font()).horizontalAdvance("0")
        for index, column in enumerate(table.columns):
            longest = max(
                len(column.heading),
                len(column.unit),
                *(len(row[index]) + (column.decimals is None) for row in self.source.texts),
            )
            self.setColumnWidth(index, character * min(longest, _WIDEST_CHARACTERS) + 10)

    def selected_rows(self) -> list[int]:
        return sorted({self.source.order[index.row()] for index in self.selectedIndexes()})
