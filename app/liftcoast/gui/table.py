"""A `Table` on screen."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QFontMetrics, QFontMetricsF, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QTableView

from liftcoast.gui.theme import digits_font
from liftcoast.reports.table import Table

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_LEFT, _RIGHT = (
    (side | Qt.AlignmentFlag.AlignVCenter).value
    for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
)
_SELECTED = QStyle.StateFlag.State_Selected
_TEXT_ROLES = (Role.DisplayRole.value, Role.EditRole.value)
_READ_ONLY = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _READ_ONLY | Qt.ItemFlag.ItemIsEditable
_WIDEST_CHARACTERS = 32


class TableModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table = Table((), [])
        self.texts: list[list[str]] = []
        self.order: list[int] = []
        self.one_line_headings = False
        self.colours: Callable[[int, int, int], Any] = lambda row, column, role: None
        self.editable: Callable[[int, int], bool] = lambda row, column: False
        self.edited: Callable[[int, int, str], Any] = lambda row, column, text: None

    def show(self, table: Table, recolour: bool = True) -> None:
        """Without `recolour`, only the rows whose text has changed are painted again."""
        before = self.texts
        same_shape = table.columns == self.table.columns and len(table.rows) == len(self.table.rows)
        if not same_shape:
            self.beginResetModel()
        self.table, self.texts, self.order = table, table.texts(), list(range(len(table.rows)))
        if not same_shape:
            self.endResetModel()
        elif rows := [n for n, texts in enumerate(self.texts) if recolour or texts != before[n]]:
            self.dataChanged.emit(
                self.index(rows[0], 0), self.index(rows[-1], self.columnCount() - 1)
            )

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.texts)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.table.columns)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if role or orientation != Qt.Orientation.Horizontal:  # only the display role is 0
            return None
        column = self.table.columns[section]
        if self.one_line_headings:
            return f"{column.heading} {column.unit}".strip()
        has_units = any(each.unit for each in self.table.columns)
        return f"{column.heading}\n{column.unit}" if has_units else column.heading

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        return self.texts[self.order[index.row()]][index.column()] if role in _TEXT_ROLES else None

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


class _Cells(QStyledItemDelegate):
    """Paints a cell in one call. Qt's own way asks the model seven times, which is far slower."""

    def __init__(self, view: "TableView") -> None:
        super().__init__(view)
        self._source = view.source

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        source, rect = self._source, option.rect
        row, column = source.order[index.row()], index.column()
        text, selected = source.texts[row][column], _SELECTED in option.state
        if selected:
            painter.fillRect(rect, option.palette.highlight())
        elif background := source.colours(row, column, Role.BackgroundRole):
            painter.fillRect(rect, background)
        if not text:
            return
        if selected:
            painter.setPen(option.palette.highlightedText().color())
        else:
            own = source.colours(row, column, Role.ForegroundRole)
            painter.setPen(own or option.palette.text().color())
        is_text = source.table.columns[column].decimals is None
        rect = rect.adjusted(3 + 7 * bool(is_text and column), 0, -3, 0)
        if len(text) > _WIDEST_CHARACTERS:
            text = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideRight, rect.width())
        painter.drawText(rect, _LEFT if is_text else _RIGHT, text)

    def setEditorData(self, editor: Any, index: Index) -> None:
        if not editor.isModified():  # a feed renews the table while a cell is being typed in
            super().setEditorData(editor, index)


class TableView(QTableView):
    def __init__(self, compact: bool = False) -> None:
        super().__init__()
        self.source = TableModel()
        self.spare_columns: Sequence[str] = ()
        """The keys of columns that are hidden, in this order, before the table scrolls sideways."""
        self._widths: dict[str, int] = {}
        self.source.one_line_headings = compact
        self.setModel(self.source)
        self.setItemDelegate(_Cells(self))
        self.setFont(digits_font(9 if compact else 9.5))
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        row_height = QFontMetrics(self.font()).height() + (1 if compact else 5)
        self.verticalHeader().setMinimumSectionSize(row_height)
        self.verticalHeader().setDefaultSectionSize(row_height)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setMinimumSectionSize(20)

    def show_table(self, table: Table, recolour: bool = True) -> None:
        """Widths come from counting characters, which is far quicker than Qt measuring each cell."""
        self.source.show(table, recolour)
        ends_in_text = bool(table.columns) and table.columns[-1].decimals is None
        self.horizontalHeader().setStretchLastSection(ends_in_text)
        character = QFontMetricsF(self.font()).horizontalAdvance("0")
        self._widths = {}
        for index, column in enumerate(table.columns):
            longest = max(
                *map(len, self.source.headerData(index, Qt.Orientation.Horizontal).split("\n")),
                1,
                *(len(row[index]) + (column.decimals is None) for row in self.source.texts),
            )
            width = round(character * min(longest, _WIDEST_CHARACTERS)) + 8
            self.setColumnWidth(index, width)
            self._widths[column.key] = width
        self._hide_spare_columns()

    def width_needed(self) -> int:
        """For every column that `show_table` last sized, and a scroll bar."""
        beside = self.verticalScrollBar().sizeHint().width() + 2 * self.frameWidth()
        return sum(self._widths.values()) + beside

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._hide_spare_columns()

    def _hide_spare_columns(self) -> None:
        over, hidden = self.width_needed() - self.width(), set()
        for key in self.spare_columns:
            if over > 0:
                over -= self._widths.get(key, 0)
                hidden.add(key)
        for index, key in enumerate(self._widths):
            if self.isColumnHidden(index) != (key in hidden):
                self.setColumnHidden(index, key in hidden)

    def selected_rows(self) -> list[int]:
        return sorted({self.source.order[index.row()] for index in self.selectedIndexes()})
