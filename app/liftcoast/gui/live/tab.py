"""The Live tab: it hands the engineer's keys to the desk, and shows the briefing that comes back."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from liftcoast.analysis.scenario import Scenario
from liftcoast.analysis.strategy import from_advice, plan_scenario
from liftcoast.errors import InputError
from liftcoast.gui.jobs import Worker
from liftcoast.gui.live.call_panel import CallPanel
from liftcoast.gui.live.entry_bar import EntryBar
from liftcoast.gui.live.lap_list import LapList
from liftcoast.gui.live.plots import LivePlots
from liftcoast.gui.live.replay_bar import ReplayBar
from liftcoast.gui.live.setup_panel import SetupPanel
from liftcoast.gui.theme import Theme
from liftcoast.gui.widgets import Text, column, fill, row, split, yielding
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.briefing import Briefing, brief
from liftcoast.pitwall.desk import Desk
from liftcoast.pitwall.entry import Flag
from liftcoast.pitwall.lap_csv import write_lap_log
from liftcoast.pitwall.race import Race
from liftcoast.pitwall.replay import open_log
from liftcoast.planning.plan import Plan
from liftcoast.reports import words
from liftcoast.reports.export import export

_REFERENCE_NOTE = "reference scenario"
_FLAG_KEYS: dict[str, Flag] = {"green": "green", "SC": "sc", "FCY": "fcy", "red": "red"}


class _View(NamedTuple):
    briefing: Briefing
    reference: Plan
    neutralised_since: float | None = None


class LiveTab(QWidget):
    """The desk is touched only by jobs, which run one at a time and in order."""

    shown = Signal()
    practice_wanted = Signal(object, object)

    def __init__(self, percent: bool) -> None:
        super().__init__()
        self.worker = Worker(self)
        self.desk: Desk | None = None
        self.view: _View | None = None
        self._reference: Plan | None = None
        self._replayed: list[Advice] = []
        self._questioned: Any = None
        self._saved_at: float | None = None
        self._actions = 0

        self.call_panel, self.entry, self.replay_bar = CallPanel(), EntryBar(percent), ReplayBar()
        self.plots, self.laps, self.setup = LivePlots(), LapList(), SetupPanel()
        self.warnings, self.footer = Text(wrap=True), Text(tone="muted")
        self._bars = QStackedWidget()
        self._bars.addWidget(self.entry)
        self._bars.addWidget(self.replay_bar)
        main = split((self.plots, 55), (self.laps, 45))
        self.setup.setFixedWidth(300)
        self.setup.hide()
        below = yielding(row(main, self.setup, stretch=main))
        fill(
            self,
            column(self.call_panel, self._bars, self.warnings, below, self.footer, stretch=below),
        )

        self.entry.entered.connect(self._enter)
        self.entry.typed.connect(lambda: self.entry.message.say(""))
        self.entry.key_pressed.connect(self._key)
        self.laps.lap_edited.connect(
            lambda lap, fields: self._record(lap, fields, self.entry.take_focus)
        )
        self.laps.typed.connect(self.entry.take_focus)
        for box in self.setup.findChildren(QLineEdit):
            box.returnPressed.connect(self.entry.take_focus)
        self.setup.amended.connect(lambda fields: self.act(lambda desk: desk.amend(**fields)))
        self.setup.changed.connect(lambda changes: self.act(lambda desk: desk.change(changes)))
        self.replay_bar.stepped.connect(self._show_replayed)
        self.replay_bar.left.connect(self._leave_replay)
        self.replay_bar.practised.connect(self._practise)
        for source in (self.worker.failed, self.laps.refused, self.setup.refused):
            source.connect(self.complain)
        self._ticker = QTimer(self, interval=1000)
        self._ticker.timeout.connect(self._show_clocks)
        self._ticker.start()

    def complain(self, message: str) -> None:
        (self.replay_bar.message if self._replayed else self.entry.message).say(message, "bad")

    def open(self, opener: Callable[[], Desk]) -> None:
        """Change to another race. If that fails, the present one stays."""

        def job(_: object) -> bool:
            self.desk, self._reference = opener(), None
            return self.desk.log.note("bundle") != self.desk.bundle.identity

        def opened(retrained: bool) -> None:
            news = "The bundle has changed since this race began; its calls are recomputed."
            self.entry.message.say(news if retrained else "", "caution")
            self._saved_at, self._questioned = None, None
            self.entry.clear()
            self._leave_replay()

        self.worker.submit(job, opened)

    def act(self, action: Callable[[Desk], Any], done: Callable[[Any], Any] | None = None) -> None:
        """Do something to the race, and then show how it stands, whether or not that worked."""

        def saved(result: Any) -> None:
            self._saved_at = self._saved_at if result else time.time()
            if done:
                done(result)

        if self.desk is None:
            self.complain("No race is open. Start one from the Race menu.")
        elif self._replayed:
            self.complain("This is a replay. Go back to the race, or practise from here.")
        else:
            self.worker.submit(lambda _: action(self._desk), saved)
            self._refresh(self._race_view)

    @property
    def _desk(self) -> Desk:
        assert self.desk
        return self.desk

    def _refresh(self, make_view: Callable[[], _View]) -> None:
        self._actions += 1
        action = self._actions
        self.call_panel.mark_stale()

        def failed(message: str) -> None:
            self.call_panel.mark_stale("NO CALL")
            self.complain(message)

        # A view that a later action has superseded is neither worked out nor shown.
        self.worker.submit(
            lambda _: make_view() if action == self._actions else None,
            lambda view: self._show(view) if view and action == self._actions else None,
            failed,
        )

    def _race_view(self) -> _View:
        desk = self._desk
        if self._reference is None and (note := desk.log.note(_REFERENCE_NOTE)):
            scenario, changes = msgspec.json.decode(note, type=tuple[Scenario, dict[str, Any]])
            self._reference = plan_scenario(desk.bundle, scenario, changes).plan
        return _View(
            brief(desk.history), self._reference or desk.history[0].plan, desk.neutralised_since
        )

    def _show(self, view: _View) -> None:
        self.view, advice = view, view.briefing.advice
        self.call_panel.show_briefing(view.briefing)
        self.entry.show_advice(advice)
        self.warnings.say(" ".join(advice.warnings), "caution" if advice.plan.feasible else "bad")
        self.warnings.setVisible(bool(advice.warnings))
        self.plots.show_briefing(view.briefing, view.reference)
        self.laps.show_briefing(view.briefing)
        if self.setup.isVisible():
            self.setup.show_advice(advice)
        ending = (
            [words.at_the_flag(advice.plan, advice.planner.bundle.manifest.thermal)]
            if advice.plan.laps
            else []
        )
        ambient = f"ambient {advice.situation.ambient_c:g} °C"
        self.footer.say(words.DOT.join([*ending, ambient, words.learned_offsets(advice)]), "muted")
        self._show_clocks()
        self.shown.emit()

    def _show_clocks(self) -> None:
        parts = ["REPLAY"] if self._replayed else []
        if self.view and self.view.neutralised_since:
            parts.append(
                f"out for {words.clock(max(time.time() - self.view.neutralised_since, 0), 0)}"
            )
        if self._saved_at and not self._replayed:
            parts.append(f"saved {time.time() - self._saved_at:.0f} s ago")
        self.call_panel.saved.say(words.DOT.join(parts), "muted")

    def set_theme(self, theme: Theme) -> None:
        self.laps.theme = theme
        if self.view and not self.worker.pending:
            self._show(self.view)

    def _enter(self) -> None:
        if self.entry.awaiting_save:  # a bounced key must not enter the lap twice
            return
        try:
            lap, fields = self.entry.draft()
        except InputError as error:
            self.complain(str(error))
        else:
            self._record(lap, fields, self.entry.clear)

    def _record(
        self, lap: int | None, fields: dict[str, Any], accepted: Callable[[], None]
    ) -> None:
        confirmed, self._questioned = self._questioned == (lap, fields), None

        def answered(doubts: tuple[str, ...]) -> None:
            if doubts:
                self._questioned = lap, fields
                self.entry.message.say(" ".join(doubts) + " Enter it again to confirm.", "caution")
            else:
                self.entry.message.say("")
                accepted()

        self.entry.awaiting_save = self.desk is not None and not self._replayed
        self.act(
            lambda desk: desk.enter(desk.latest.lap + 1 if lap is None else lap, fields, confirmed),
            answered,
        )
        self.worker.submit(lambda _: None, lambda _: setattr(self.entry, "awaiting_save", False))

    def _key(self, job: str) -> None:
        if job in _FLAG_KEYS:
            self.act(lambda desk: desk.show_flag(_FLAG_KEYS[job]))
        elif job == "undo":
            self.act(Desk.undo)
        elif job == "set-up":
            self.setup.setVisible(self.entry.keys[job].isChecked())
            if self.view:
                self.setup.show_advice(self.view.briefing.advice)
            if self.setup.isVisible():
                self.setup.readings.inputs["ambient_c"].setFocus()
            else:
                self.entry.take_focus()

    def set_reference(self, scenario: Scenario, changes: dict[str, Any]) -> None:
        def note(desk: Desk) -> None:
            self._reference = plan_scenario(desk.bundle, scenario, changes).plan
            desk.log.set_note(_REFERENCE_NOTE, msgspec.json.encode((scenario, changes)).decode())

        self.act(
            note,
            lambda _: self.entry.message.say(f"The reference plan is now {scenario.name}.", "good"),
        )

    def export_sheet(self, path: Path, worker: Worker) -> None:
        """On another worker, so that a lap entered meanwhile does not wait for it."""
        if self.view:
            strategy = from_advice(self.view.briefing.advice)
            worker.submit(
                lambda _: export(path, [strategy]), lambda _: self._wrote(path), self.complain
            )

    def export_log(self, path: Path) -> None:
        if self.view:
            history = self.view.briefing.history
            entries = [advice.situation.entry for advice in history]
            event = history[0].planner.bundle.address
            self.worker.submit(
                lambda _: write_lap_log(path, entries, event), lambda _: self._wrote(path)
            )

    def _wrote(self, path: Path) -> None:
        self.entry.message.say(f"Wrote {path}", "good")

    def replay(self, path: Path) -> None:
        def job(_: object) -> list[Advice]:
            bundle, entries = open_log(path, None, self.desk.bundle.address if self.desk else None)
            return Race(bundle).follow(entries)

        def opened(history: list[Advice]) -> None:
            self._replayed, self.laps.read_only = history, True
            self._bars.setCurrentWidget(self.replay_bar)
            self.replay_bar.start(len(history) - 1)

        self.worker.submit(job, opened)

    def _show_replayed(self, lap: int) -> None:
        history = self._replayed[: lap + 1]
        self._refresh(lambda: _View(brief(history), history[0].plan))

    def _leave_replay(self) -> None:
        self._replayed, self.laps.read_only = [], False
        self._bars.setCurrentWidget(self.entry)
        self.entry.take_focus()
        if self.desk:
            self._refresh(self._race_view)

    def _practise(self, lap: int) -> None:
        entries = [advice.situation.entry for advice in self._replayed[: lap + 1]]
        self.practice_wanted.emit(self._replayed[0].planner.bundle, entries)

    def shut_down(self) -> None:
        self._ticker.stop()
        self.worker.close()
