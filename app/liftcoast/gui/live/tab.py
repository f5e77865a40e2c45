"""The Live tab: it hands the engineer's keys to the keys, and shows the briefing that comes back."""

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
from liftcoast.facts.decisions import ReferencePlan
from liftcoast.facts.fact import FlagName
from liftcoast.gui.jobs import Worker
from liftcoast.gui.live.call_panel import CallPanel
from liftcoast.gui.live.entry_bar import EntryBar
from liftcoast.gui.live.lap_list import LapList
from liftcoast.gui.live.plots import LivePlots
from liftcoast.gui.live.replay_bar import ReplayBar
from liftcoast.gui.live.setup_panel import SetupPanel
from liftcoast.gui.theme import Theme
from liftcoast.gui.widgets import Text, column, fill, row, split, yielding
from liftcoast.pitwall.advice import Advice, advise
from liftcoast.pitwall.briefing import Briefing, brief
from liftcoast.pitwall.keys import Keys
from liftcoast.pitwall.race import Race
from liftcoast.pitwall.replay import PastRace, Replay, read_past_race
from liftcoast.planning.plan import Plan
from liftcoast.reports import words
from liftcoast.reports.call import storage_warnings, warnings
from liftcoast.reports.export import export
from liftcoast.reports.lap_log import write_lap_log

_FLAG_KEYS: dict[str, FlagName] = {"green": "green", "SC": "sc", "FCY": "fcy", "red": "red"}


class _View(NamedTuple):
    briefing: Briefing
    reference: Plan
    neutralised_since: float | None = None
    storage: tuple[str, ...] = ()


class LiveTab(QWidget):
    """The keys is touched only by jobs, which run one at a time and in order."""

    shown = Signal()
    practice_wanted = Signal(object, object)

    def __init__(self, percent: bool) -> None:
        super().__init__()
        self.worker = Worker(self)
        self.keys: Keys | None = None
        self.view: _View | None = None
        self._reference: Plan | None = None
        self._replayed: list[Advice] = []
        self._past: PastRace | None = None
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
        self.setup.amended.connect(lambda fields: self.act(lambda keys: keys.amend(**fields)))
        self.setup.changed.connect(lambda changes: self.act(lambda keys: keys.change(changes)))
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

    def open(self, opener: Callable[[], Race]) -> None:
        """Change to another race. If that fails, the present one stays."""

        def job(_: object) -> str | None:
            race = opener()
            if self.keys:
                self.keys.race.close()
            self.keys, self._reference = Keys(race), None
            return race.log.notice if race.log else None

        def opened(notice: str | None) -> None:
            self.entry.message.say(notice or "", "caution")
            self._saved_at, self._questioned = None, None
            self.entry.clear()
            self._leave_replay()

        self.worker.submit(job, opened)

    def act(self, action: Callable[[Keys], Any], done: Callable[[Any], Any] | None = None) -> None:
        """Do something to the race, and then show how it stands, whether or not that worked."""

        def saved(result: Any) -> None:
            self._saved_at = self._saved_at if result else time.monotonic()
            if done:
                done(result)

        if self.keys is None:
            self.complain("No race is open. Start one from the Race menu.")
        elif self._replayed:
            self.complain("This is a replay. Go back to the race, or practise from here.")
        else:
            self.worker.submit(lambda _: action(self._keys), saved)
            self._refresh(self._race_view)

    @property
    def _keys(self) -> Keys:
        assert self.keys
        return self.keys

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
        keys = self._keys
        race, advice = keys.race, keys.race.issue(keys.car, read_out=True)
        if self._reference is None and (chosen := race.facts.get(ReferencePlan)):
            scenario = msgspec.convert(chosen.scenario, Scenario)
            self._reference = plan_scenario(race.bundle, scenario, chosen.changes).plan
        reference = self._reference or advise(race.bundle, advice.history[:1]).plan
        return _View(brief(advice), reference, keys.neutralised_at, tuple(storage_warnings(race)))

    def _show(self, view: _View) -> None:
        self.view, advice = view, view.briefing.advice
        said = [*view.storage, *warnings(advice)]
        self.call_panel.show_briefing(view.briefing)
        self.entry.show_advice(advice)
        self.warnings.say(" ".join(said), "caution" if advice.plan.feasible else "bad")
        self.warnings.setVisible(bool(said))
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
                f"out for {words.clock(max(time.monotonic() - self.view.neutralised_since, 0), 0)}"
            )
        if self._saved_at and not self._replayed:
            parts.append(f"saved {time.monotonic() - self._saved_at:.0f} s ago")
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

        self.entry.awaiting_save = self.keys is not None and not self._replayed
        self.act(
            lambda keys: keys.enter(lap, fields, confirmed),
            answered,
        )
        self.worker.submit(lambda _: None, lambda _: setattr(self.entry, "awaiting_save", False))

    def _key(self, job: str) -> None:
        if job in _FLAG_KEYS:
            self.act(lambda keys: keys.show_flag(_FLAG_KEYS[job]))
        elif job == "undo":
            self.act(lambda keys: keys.race.undo())
        elif job == "set-up":
            self.setup.setVisible(self.entry.keys[job].isChecked())
            if self.view:
                self.setup.show_advice(self.view.briefing.advice)
            if self.setup.isVisible():
                self.setup.readings.inputs["ambient_c"].setFocus()
            else:
                self.entry.take_focus()

    def set_reference(self, scenario: Scenario, changes: dict[str, Any]) -> None:
        def note(keys: Keys) -> None:
            self._reference = plan_scenario(keys.race.bundle, scenario, changes).plan
            keys.race.tell(ReferencePlan(scenario=msgspec.to_builtins(scenario), changes=changes))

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
        self.worker.submit(
            lambda _: write_lap_log(path, self._keys.race, self._keys.car),
            lambda _: self._wrote(path),
        )

    def _wrote(self, path: Path) -> None:
        self.entry.message.say(f"Wrote {path}", "good")

    def replay(self, path: Path) -> None:
        def job(_: object) -> list[Advice]:
            event = self.keys.race.bundle.address if self.keys else None
            self._past = read_past_race(path, default_event=event)
            return list(Replay(self._past))

        def opened(history: list[Advice]) -> None:
            self._replayed, self.laps.read_only = history, True
            self._bars.setCurrentWidget(self.replay_bar)
            self.replay_bar.start(len(history) - 1)

        self.worker.submit(job, opened)

    def _show_replayed(self, lap: int) -> None:
        advice, grid = self._replayed[lap], self._replayed[0]
        self._refresh(lambda: _View(brief(advice), grid.plan))

    def _leave_replay(self) -> None:
        self._replayed, self.laps.read_only = [], False
        self._bars.setCurrentWidget(self.entry)
        self.entry.take_focus()
        if self.keys:
            self._refresh(self._race_view)

    def _practise(self, lap: int) -> None:
        assert self._past
        self.practice_wanted.emit(self._past.bundle, self._past.entries_until(lap))

    def shut_down(self) -> None:
        self._ticker.stop()
        self.worker.close()
        if self.keys:
            self.keys.race.close()
