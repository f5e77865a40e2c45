"""Asking, adopting and dropping a what-if, and choosing the lap count."""

from collections.abc import Callable
from typing import Any

from liftcoast.analysis.live_studies import has_count_choice
from liftcoast.analysis.live_view import LiveView
from liftcoast.gui.live.studies import Studies
from liftcoast.gui.live.what_if_panel import CountPanel, WhatIfPanel
from liftcoast.reports.what_if import adopting, title


class WhatIfKeys:
    """It owns the two panels. `change` applies settings to the race, and then says its text."""

    def __init__(
        self,
        studies: Studies,
        is_fresh: Callable[[], bool],
        change: Callable[[dict[str, Any], str], None],
        say: Callable[[str, str], None],
        back_to_entry: Callable[[], None],
    ) -> None:
        self._studies, self._is_fresh, self._change = studies, is_fresh, change
        self._say, self._back_to_entry = say, back_to_entry
        self.panel, self.count = WhatIfPanel(self.adopt, self.drop), CountPanel(self.choose_count)
        self.panel.line.returnPressed.connect(self._ask)

    def show_view(self, view: LiveView) -> None:
        studies = self._studies
        self.count.setVisible(has_count_choice(view.advice))
        self.count.show_choice(studies.count_choice)
        if studies.answer:
            self.panel.show_answer(studies.answer, studies.places)
        elif studies.refusal:
            self.panel.show_refusal(studies.refusal)
        elif studies.asked:
            self.panel.show_working()
        elif self.panel.isVisible():
            self.panel.show_standing(studies.standing)

    def open(self) -> None:
        self.panel.show()
        self.panel.line.setFocus()
        self.panel.line.selectAll()

    def adopt(self) -> None:
        if not (self._is_fresh() and (answer := self._studies.answer)):
            return
        if not answer.changes:
            self._say(adopting(answer), "caution")
            return
        self._change(answer.changes, f"Adopted: {title(answer)}. Ctrl+Z takes it back.")
        self.drop()

    def drop(self) -> None:
        self._back_to_entry()
        self.panel.hide()
        self.panel.line.clear()
        self._studies.ask("")

    def choose_count(self) -> None:
        if self._is_fresh() and (choice := self._studies.count_choice):
            changes = choice.to_likeliest if choice.covering else choice.to_covered
            laps = choice.likeliest if choice.covering else choice.covered
            self._change(changes, f"Driving to {laps} laps.")

    def _ask(self) -> None:
        """The keys go back to the entry, so that a reading can be typed under the answer."""
        self._studies.ask(self.panel.line.text())
        self._back_to_entry() if self._studies.asked else self.drop()
