"""Asking, adopting and dropping a what-if, and choosing the lap count."""

from collections.abc import Callable
from typing import Any

from liftcoast.analysis.live_studies import has_count_choice
from liftcoast.analysis.live_view import LiveView
from liftcoast.gui.live.layout import LiveLayout
from liftcoast.gui.live.studies import Studies
from liftcoast.reports.what_if import adopting, title


class WhatIfKeys:
    """`change` applies settings to the race, and then says its text."""

    def __init__(
        self, tab: LiveLayout, studies: Studies, change: Callable[[dict[str, Any], str], None]
    ) -> None:
        self._tab, self._studies, self._change = tab, studies, change
        self._panel, self._count = tab.what_if, tab.count
        self._panel.line.returnPressed.connect(self._ask)
        self._panel.adopt.clicked.connect(lambda: self.adopt())
        self._panel.drop.clicked.connect(lambda: self.drop())
        self._count.choose.clicked.connect(lambda: self.choose_count())

    def show_view(self, view: LiveView) -> None:
        studies = self._studies
        self._count.setVisible(has_count_choice(view.advice))
        self._count.show_choice(studies.count_choice)
        if studies.answer:
            self._panel.show_answer(studies.answer, studies.places)
        elif studies.refusal:
            self._panel.show_refusal(studies.refusal)
        elif studies.asked:
            self._panel.show_working()
        elif self._panel.isVisible():
            self._panel.show_standing(studies.standing)

    def open(self) -> None:
        self._panel.show()
        self._panel.line.setFocus()
        self._panel.line.selectAll()

    def adopt(self) -> None:
        if not (self._tab.is_fresh and (answer := self._studies.answer)):
            return
        if not answer.changes:
            self._tab.say(adopting(answer), "caution")
            return
        self._change(answer.changes, f"Adopted: {title(answer)}. Ctrl+Z takes it back.")
        self.drop()

    def drop(self) -> None:
        self._tab.entry.take_focus()
        self._panel.hide()
        self._panel.line.clear()
        self._studies.ask("")

    def choose_count(self) -> None:
        if self._tab.is_fresh and (choice := self._studies.count_choice):
            changes = choice.to_likeliest if choice.covering else choice.to_covered
            laps = choice.likeliest if choice.covering else choice.covered
            self._change(changes, f"Driving to {laps} laps.")

    def _ask(self) -> None:
        """The keys go back to the entry, so that a reading can be typed under the answer."""
        self._studies.ask(self._panel.line.text())
        self._tab.entry.take_focus() if self._studies.asked else self.drop()
