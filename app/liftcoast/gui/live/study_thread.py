"""Runs the Live tab's studies on a thread that waits while more urgent ones are busy."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from liftcoast.analysis.live_studies import Study
from liftcoast.analysis.strategy import Progress
from liftcoast.giving_way import ON_GIVING_WAY, give_way
from liftcoast.gui.jobs import JobThread

_PAINT_MS = 15
_LONGEST_WAIT_S = 0.25
"""At each point of giving way, so that a stalled disk slows a study but cannot stop it."""


class Found(NamedTuple):
    """What came of a study."""

    study: Study
    result: Any = None
    refusal: str = ""


class StudyThread(QObject):
    """One study at a time. One that is no longer wanted ends at its next point of giving way."""

    found = Signal(object)

    def __init__(self, parent: QObject, urgent: Sequence[JobThread]) -> None:
        super().__init__(parent)
        self.worker, self._urgent = JobThread(self), urgent
        self._wanted: list[Study] = []
        self._running: Study | None = None
        self._found: dict[str, Found] = {}
        self._may_run, self._closed = threading.Event(), False
        self._may_run.set()
        self._after_paint = QTimer(self, singleShot=True, interval=_PAINT_MS)
        self._after_paint.timeout.connect(self._may_run.set)
        self.worker.busy_changed.connect(lambda busy: None if busy else self._start_next())
        for worker in urgent:
            worker.busy_changed.connect(self._follow_urgent)

    def want(self, studies: Iterable[Study]) -> None:
        """These in their order, in place of any that were wanted before."""
        self._wanted = [] if self._closed else list(studies)
        if self._running and not any(map(self._running.is_same_as, self._wanted)):
            self.worker.cancel()
        if not self.worker.pending:
            self._start_next()

    def current(self, name: str) -> Found | None:
        """None until the study of this name that is wanted now has ended."""
        found = self._found.get(name)
        return found if found and any(map(found.study.is_same_as, self._wanted)) else None

    def result(self, name: str) -> Any:
        return found.result if (found := self.current(name)) else None

    def close(self) -> None:
        self._closed = True
        self.want(())
        self._may_run.set()
        self.worker.close()

    def _follow_urgent(self) -> None:
        if any(worker.pending for worker in self._urgent):
            self._after_paint.stop()
            self._may_run.clear()
        else:
            self._after_paint.start()

    def _start_next(self) -> None:
        if self.worker.pending:
            return
        study = self._running = next((s for s in self._wanted if not self.current(s.name)), None)
        if study is None:
            return

        def job(progress: Progress) -> Found:
            def wait() -> None:
                self._may_run.wait(_LONGEST_WAIT_S)
                progress(0.0)  # it raises once the study is cancelled

            ON_GIVING_WAY.set(wait)
            give_way()
            return Found(study, study.work())

        self.worker.submit(job, self._keep, lambda why: self._keep(Found(study, refusal=why)))

    def _keep(self, found: Found) -> None:
        self._found[found.study.name], self._running = found, None
        self.found.emit(found)
