"""The second step: a template, and the bulletin's figures over it."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from liftcoast.event.editing import LAPS
from liftcoast.gui.new_event import bulletin
from liftcoast.gui.new_event.draft import Draft, templates
from liftcoast.gui.new_event.figures_form import FiguresForm
from liftcoast.gui.widgets import Line, Text, column, fill, row, scrolling


class RulesStep(QWidget):
    changed = Signal()

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft = draft
        self.template = QComboBox(placeholderText="As in the event file")
        for name, event in templates().items():
            self.template.addItem(event.label, name)
        self.form, self._about = FiguresForm(bulletin.COLUMNS, self._take), Line(tone="muted")
        for name, hint in bulletin.HINTS.items():
            self.form.inputs[name].setPlaceholderText(hint)
        top = row(Text("Template"), self.template, self._about, stretch=self._about)
        body = scrolling(column(self.form, None))
        fill(self, column(top, body, stretch=body))
        self.template.activated.connect(self._template_chosen)
        self.form.changed.connect(self._show_change)

    def show_draft(self, draft: Draft) -> None:
        if draft is not self._draft:
            self.form.forget_refusals()
        self._draft = draft
        self.template.setCurrentIndex(self.template.findData(draft.template))
        self._about.say(
            "Another template brings its own car and rules. What you have typed here since "
            "opening the event stays, and a fit is lost."
            if draft.saved
            else "It gives the car and the usual rules. Overwrite them from the race bulletin; "
            "what you type stays if you change the template.",
            "muted",
        )
        values = bulletin.shown_values(draft.event)
        if LAPS in values and not draft.laps_given:
            values[LAPS] = None
        guess = f"guessed at {draft.event.rules.laps}" if not draft.changed else "guessed if empty"
        self.form.inputs[LAPS].setPlaceholderText(guess)
        self.form.show_values(values)

    def _template_chosen(self) -> None:
        if (name := self.template.currentData()) != self._draft.template:
            self._draft.choose_template(name)
            self._show_change()

    def _take(self, name: str, value: Any) -> None:
        self._draft.change(bulletin.changes_for(self._draft.event, name, value))

    def _show_change(self) -> None:
        self.show_draft(self._draft)
        self.changed.emit()
