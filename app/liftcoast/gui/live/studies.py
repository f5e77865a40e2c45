"""Keeps the Live tab's studies in step with its view, and holds what they have found."""

from PySide6.QtCore import QObject, Signal

from liftcoast.analysis import live_studies as names
from liftcoast.analysis.forecast import Forecast
from liftcoast.analysis.live_studies import field_studies, quick_studies
from liftcoast.analysis.live_view import LiveView
from liftcoast.analysis.what_if import StandingAnswers, WhatIf
from liftcoast.analysis.what_if_lap_count import CountChoice
from liftcoast.analysis.what_if_places import Places
from liftcoast.gui.jobs import JobThread
from liftcoast.gui.live.study_thread import Found, StudyThread


class Studies(QObject):
    """Entries go first, then what-ifs, then simulated races. A result is None until it is fresh."""

    changed = Signal()
    ranked = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject, entries: JobThread) -> None:
        super().__init__(parent)
        self.quick = StudyThread(self, [entries])
        self.field = StudyThread(self, [entries, self.quick.worker])
        self.asked = ""
        """The what-if's line. It is asked again of each new call, until it is dropped."""
        self.forecast: Forecast | None = None
        """It stays while the next is made, so that each car's crossing does not blank it."""
        self._view: LiveView | None = None
        for thread in (self.quick, self.field):
            thread.found.connect(self._take)

    @property
    def answer(self) -> WhatIf | None:
        return self.quick.result(names.WHAT_IF)  # type: ignore[no-any-return]

    @property
    def refusal(self) -> str:
        """Why the what-if has no answer."""
        return found.refusal if (found := self.quick.current(names.WHAT_IF)) else ""

    @property
    def places(self) -> Places | None:
        return self.field.result(names.PLACES)  # type: ignore[no-any-return]

    @property
    def standing(self) -> StandingAnswers | None:
        return self.quick.result(names.STANDING)  # type: ignore[no-any-return]

    @property
    def count_choice(self) -> CountChoice | None:
        return self.quick.result(names.COUNT)  # type: ignore[no-any-return]

    def follow(self, view: LiveView | None) -> None:
        self._view = view
        self.quick.want(quick_studies(view, self.asked) if view else ())
        wanted = list(field_studies(view, self.answer)) if view else []
        self.field.want(wanted)
        live = view and any(study.name == names.FORECAST for study in wanted)
        if not (
            view and live and self.forecast and 0 <= view.field.chart.lap - self.forecast.lap <= 1
        ):
            self.forecast = self.field.result(names.FORECAST)

    def ask(self, line: str) -> None:
        self.asked = line.strip()
        self.follow(self._view)
        self.changed.emit()

    def close(self) -> None:
        self.quick.close()
        self.field.close()

    def _take(self, found: Found) -> None:
        name = found.study.name
        if found.refusal and name != names.WHAT_IF:
            self.failed.emit(f"No {name.strip()}: {found.refusal}")
        if name == names.FORECAST:
            self.forecast = found.result
        elif name == names.WHAT_IF:
            self.follow(self._view)
        self.ranked.emit() if name.startswith(names.RANKING) else self.changed.emit()
