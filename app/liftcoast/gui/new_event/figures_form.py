"""Columns of boxes that keep a refused figure in view until it is put right."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from liftcoast.errors import InputError
from liftcoast.gui.form import Form, FormField
from liftcoast.gui.screen_words import in_screen_words


class FiguresForm(QWidget):
    """`take` is given each figure by name. It raises `InputError` to refuse one."""

    changed = Signal()

    def __init__(
        self, columns: Sequence[Sequence[FormField | str]], take: Callable[[str, Any], None]
    ) -> None:
        super().__init__()
        self._take = take
        self._fields = {f.name: f for parts in columns for f in parts if isinstance(f, FormField)}
        self._forms = [Form([_as_typed(part) for part in parts], spacing=7) for parts in columns]
        self._refused: dict[str, tuple[Any, str]] = {}
        self.inputs = {name: box for form in self._forms for name, box in form.inputs.items()}
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(22)
        for form in self._forms:
            layout.addWidget(form, 1)
            form.edited.connect(self.offer)

    @property
    def complaint(self) -> str:
        """A line for each figure that is still refused."""
        return "\n".join(complaint for _, complaint in self._refused.values())

    def finish_typing(self) -> None:
        """A figure that is still being typed counts, though a shortcut leaves the focus on it."""
        for box in self.inputs.values():
            box.clearFocus()

    def forget_refusals(self) -> None:
        self._refused.clear()

    def offer(self, name: str, typed: Any) -> None:
        """Take a figure as typed. One that was refused is tried again, since figures hang together."""
        others = {other: text for other, (text, _) in self._refused.items() if other != name}
        self._refused.clear()
        for each, text in ({name: typed} | others).items():
            self._try(self._fields[each], text)
        self.changed.emit()

    def _try(self, field: FormField, typed: Any) -> None:
        value = typed
        parse: Any = field.kind
        try:
            if _is_box(field):
                value = parse(typed, f"“{field.label}”") if typed else field.blank
            self._take(field.name, value)
        except InputError as error:
            complaint = str(error)
            if complaint.startswith(("rules: ", "event: ")):
                labels = {name: f"“{each.label}”" for name, each in self._fields.items()}
                reason = in_screen_words(complaint.rpartition(": ")[2], labels)
                complaint = f"“{field.label}”: {reason}"
            if _is_box(field):
                self._refused[field.name] = typed, complaint

    def show_values(self, values: Mapping[str, Any]) -> None:
        """By the fields' names. A field that has no value among them is hidden."""
        self._refused = {name: each for name, each in self._refused.items() if name in values}
        nested: dict[str, Any] = {}
        for name, value in values.items():
            *parents, key = name.split(".")
            table = nested
            for parent in parents:
                table = table.setdefault(parent, {})
            table[key] = self._refused[name][0] if name in self._refused else value
        for form in self._forms:
            form.show_values(nested)
            for name in form.inputs:
                form.show_row(name, name in values)


def _is_box(field: FormField) -> bool:
    return not (field.kind is bool or isinstance(field.kind, tuple))


def _as_typed(part: FormField | str) -> FormField | str:
    if isinstance(part, str) or not _is_box(part):
        return part
    return part._replace(kind=lambda text, _: text.strip(), blank="")
