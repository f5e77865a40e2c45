"""A form made from a list of fields. Each edit is parsed and reported by its dotted name."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from liftcoast.errors import InputError
from liftcoast.feeds.values import parse_number
from liftcoast.gui.widgets import Text


def as_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return as_text(list(value.values()))
    if isinstance(value, list | tuple):
        nested = bool(value) and isinstance(value[0], list | tuple | Mapping)
        return ("; " if nested else " ").join(map(as_text, value))
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


class FormField(NamedTuple):
    name: str
    label: str
    kind: Callable[[str, str], Any] | type[bool] | tuple[str, ...] = parse_number
    """A parser for a text box, `bool` for a tick box, or the choices of a list."""
    blank: Any = None
    """What an empty box means."""


class Form(QWidget):
    edited = Signal(str, object)
    refused = Signal(str)

    def __init__(self, parts: Sequence[FormField | str], spacing: int = 3) -> None:
        """A string among the fields is a heading."""
        super().__init__()
        self._layout = QFormLayout(self)
        self._layout.setContentsMargins(0, 0, 4, 0)
        self._layout.setVerticalSpacing(spacing)
        self.inputs: dict[str, Any] = {}
        for part in parts:
            if isinstance(part, str):
                self._layout.addRow(Text(part.upper(), "muted"))
            else:
                self.inputs[part.name] = self._input(part)
                self._layout.addRow(part.label, self.inputs[part.name])

    def _input(self, field: FormField) -> QWidget:
        if field.kind is bool:
            tick = QCheckBox()
            tick.clicked.connect(lambda ticked: self.edited.emit(field.name, ticked))
            return tick
        if isinstance(field.kind, tuple):
            choices = QComboBox()
            choices.addItems(field.kind)
            choices.textActivated.connect(lambda text: self.edited.emit(field.name, text))
            return choices
        box = QLineEdit(maxLength=400)
        box.setMinimumWidth(70)
        box.editingFinished.connect(lambda: self._typed(field, box))
        return box

    def _typed(self, field: FormField, box: QLineEdit) -> None:
        if not box.isModified():
            return
        box.setModified(False)
        parse: Any = field.kind
        try:
            self.edited.emit(
                field.name, parse(box.text(), field.label) if box.text().strip() else field.blank
            )
        except InputError as error:
            self.refused.emit(str(error))

    def show_row(self, name: str, shown: bool) -> None:
        self._layout.setRowVisible(self.inputs[name], shown)

    def show_values(self, values: Mapping[str, Any]) -> None:
        """From nested tables. A box that is being typed in is left alone."""
        for name, widget in self.inputs.items():
            value: Any = values
            for key in name.split("."):
                value = value.get(key) if value else None
            if isinstance(widget, QCheckBox):
                widget.setChecked(bool(value))
            elif isinstance(widget, QComboBox):
                widget.setCurrentText(value)
            elif not widget.isModified() and widget.text() != as_text(value):
                widget.setText(as_text(value))
