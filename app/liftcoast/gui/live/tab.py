"""The Live tab: it hands the engineer's keys to the model, and shows the view that comes back."""

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QWidget

from liftcoast.analysis.live_model import LiveModel
from liftcoast.analysis.live_view import LiveView
from liftcoast.analysis.scenario import Scenario
from liftcoast.analysis.strategy import from_advice
from liftcoast.facts.fact import FlagName
from liftcoast.feeds.values import parse_car, parse_seconds
from liftcoast.gui.jobs import JobThread
from liftcoast.gui.live import entry_bar, setup_panel
from liftcoast.gui.live.call_panel import CallPanel
from liftcoast.gui.live.entry_bar import EntryBar
from liftcoast.gui.live.header import Header
from liftcoast.gui.live.lap_entry import LapEntry
from liftcoast.gui.live.model_thread import ModelThread
from liftcoast.gui.live.notice_panel import NoticePanel
from liftcoast.gui.live.options_panel import OptionsPanel
from liftcoast.gui.live.rehearsal_bar import RehearsalBar
from liftcoast.gui.live.replay_bar import ReplayBar
from liftcoast.gui.live.setup_panel import SetupPanel
from liftcoast.gui.live.studies import Studies
from liftcoast.gui.live.what_if_keys import WhatIfKeys
from liftcoast.gui.screen_words import in_screen_words
from liftcoast.gui.theme import DARK, Theme
from liftcoast.gui.widgets import Line, column, fill, row, settle_layouts, split, yielding
from liftcoast.pitwall.data_folder import DataFolder
from liftcoast.pitwall.keys import Keys
from liftcoast.reports import live_tab, words
from liftcoast.reports.export import export
from liftcoast.reports.lap_log import write_lap_log
from liftcoast.reports.options import option_name

if TYPE_CHECKING:
    from liftcoast.gui.live.race_panel import RacePanel

_PLOTS_AFTER_MS = 20
READING_S = 0.4
"""A letter this soon after the options changed by themselves was meant for the old ones."""
_SMALL_WIDTH = 1000
_SMALL_STYLE = (
    "QLabel, QPushButton, QComboBox, QListWidget { font-size: 7pt; } QPushButton { padding: 2px; }"
)
_FLAG_KEYS: dict[str, FlagName] = {"green": "green", "SC": "sc", "FCY": "fcy", "red": "red"}


def _option_names(view: LiveView) -> list[str]:
    return [option_name(option) for option in live_tab.offered(view.advice)]


class LiveTab(QWidget):
    """It decides nothing about the race. `view` is the last that was shown."""

    shown = Signal()
    built = Signal()
    """The plots and tables, which come after the first call, are there."""

    def __init__(self, folder: DataFolder) -> None:
        super().__init__()
        self.model_thread = ModelThread(self, folder)
        self.worker, self.run = self.model_thread.worker, self.model_thread.act
        self.view: LiveView | None = None
        self.theme, self.is_fresh = DARK, False
        self._reordered_at = -READING_S
        self.header, self.call_panel, self.rehearsal = Header(), CallPanel(), RehearsalBar()
        self.entry = EntryBar(folder.preferences.percent, self.rehearsal)
        self.replay_bar, self.options, self.notices = ReplayBar(), OptionsPanel(), NoticePanel()
        self._lower, self.setup = QWidget(), SetupPanel()
        self.bases, self.learned = Line(), Line(tone="muted")
        self.studies = Studies(self, self.worker)
        self._lap_entry = LapEntry(self.entry, self.model_thread, self.say, self._has_field)
        self._what_ifs = WhatIfKeys(
            self.studies, lambda: self.is_fresh, self._change, self.say, self.entry.take_focus
        )
        self.what_if, self.count = self._what_ifs.panel, self._what_ifs.count
        self._lay_out()
        self._connect()

    @cached_property
    def race_panel(self) -> "RacePanel":
        """Plots take a fifth of the launch to import and build, so the first call goes before them."""
        from liftcoast.gui.live.race_panel import RacePanel

        panel = RacePanel()
        fill(self._lower, panel, 0)
        panel.set_theme(self.theme)
        panel.laps.lap_edited.connect(self._lap_entry.record)
        panel.laps.typed.connect(self.entry.take_focus)
        panel.laps.refused.connect(self.complain)
        panel.field.rival.returnPressed.connect(self._note_rival)
        if self.view:
            self._draw(panel, self.view)
        self.built.emit()
        return panel

    def _lay_out(self) -> None:
        self.setup.setFixedWidth(330)
        self._band = split((self.options, 51), (self.notices, 49))
        self._band.setHandleWidth(0)
        self._fit_options()
        main = column(self._band, self._lower, stretch=self._lower)
        below = yielding(row(main, self.setup, stretch=main))
        top = self.header, self.call_panel, self.entry, self.replay_bar, self.count, self.what_if
        fill(self, column(*top, below, row(self.bases, None, self.learned), stretch=below))
        self.setup.hide()
        self.replay_bar.hide()

    def resizeEvent(self, event: object) -> None:
        """On a small screen the lesser text shrinks, so that the first option stays in view."""
        style = _SMALL_STYLE * (self.width() < _SMALL_WIDTH)
        if style != self.entry.styleSheet():
            lesser = self.header, self.count, self.what_if, self.notices, self.bases, self.learned
            for part in (self.entry, self.options, *lesser):
                part.setStyleSheet(style)
            self._fit_options()

    def _fit_options(self) -> None:
        has_field = self._has_field()
        self._band.setFixedHeight(self.options.arrange(has_field))
        self._band.setSizes([6800, 3200] if has_field else [5100, 4900])

    def _connect(self) -> None:
        entry, setup, feed = self.entry, self.setup, self.setup.feed
        self.model_thread.outdated.connect(self._mark_stale)
        self.model_thread.viewed.connect(self._show)
        self.model_thread.no_view.connect(self._show_no_call)
        self.model_thread.saved.connect(self.header.show_storage)
        self.model_thread.ticked.connect(self.header.show_ages)
        self.studies.changed.connect(self._show_studies)
        self.studies.ranked.connect(self.model_thread.look_again)
        entry.entered.connect(self._lap_entry.enter)
        entry.typed.connect(lambda: entry.message.say(""))
        entry.key_pressed.connect(self._key)
        entry.letter_pressed.connect(self._letter)
        self.notices.answered.connect(self._answer)
        self.notices.flag_time.returnPressed.connect(self._tell_flag_time)
        for box in setup.findChildren(QLineEdit):
            if box is not feed.cars:
                box.returnPressed.connect(entry.take_focus)
        feed.cars.returnPressed.connect(feed.address.setFocus)
        setup.amended.connect(lambda fields: self.act(lambda keys: keys.amend(**fields)))
        setup.changed.connect(self._change)
        feed.cars_named.connect(self._name_cars)
        feed.followed.connect(lambda address: self.run(lambda model: model.follow(address)))
        feed.stopped.connect(lambda: self.run(lambda model: model.following.stop()))
        feed.certificate_accepted.connect(
            lambda text: self.run(lambda m: m.accept_certificate(text))
        )
        feed.password_given.connect(lambda text: self.run(lambda model: model.give_password(text)))
        self.replay_bar.stepped.connect(lambda step: self.run(lambda m: m.step_replay(step)))
        self.replay_bar.left.connect(lambda: self.run(LiveModel.leave_replay))
        self.replay_bar.practised.connect(lambda: self.open(LiveModel.practise))
        for source in (self.worker.failed, setup.refused, self.studies.failed):
            source.connect(self.complain)
        for key, action in (("Esc", self._back_out), ("F11", self._start_rival_note)):
            shortcut = QShortcut(QKeySequence(key), self)
            shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.activated.connect(action)

    def say(self, message: str, tone: str = "good") -> None:
        replaying = self.view and self.view.replay_steps is not None
        of_entry, of_setup = entry_bar.LABELS, setup_panel.LABELS
        labels = of_entry | of_setup if self.setup.isVisible() else of_setup | of_entry
        message = in_screen_words(message, labels)
        (self.replay_bar if replaying else self.entry).message.say(message, tone)

    def complain(self, message: str) -> None:
        self.say(message, "bad")

    def act(self, action: Callable[[Keys], Any], said: str = "") -> None:
        """Press the race's keys, and say so if that worked."""
        self.run(lambda model: action(model.keys), lambda _: self.say(said) if said else None)

    def open(self, opener: Callable[[LiveModel], Any]) -> None:
        """Change to another race. What was typed for the last one goes, unless that fails."""
        draft = self.entry.draft
        self.entry.clear()
        self.entry.message.say("")
        self.studies.follow(None)
        self._what_ifs.drop()
        self.run(opener, failed=lambda message: self._lap_entry.give_back(draft, message, "bad"))

    def replay(self, path: Path) -> None:
        self.run(lambda model: model.open_replay(path), lambda _: self.replay_bar.rewind())

    def set_reference(self, scenario: Scenario, changes: dict[str, Any]) -> None:
        self.run(
            lambda model: model.choose_reference(scenario, changes),
            lambda _: self.say(f"The reference plan is now {scenario.name}."),
        )

    def export_sheet(self, path: Path, worker: JobThread) -> None:
        """On another worker, so that a lap entered meanwhile does not wait for it."""
        if self.view:
            strategy = from_advice(self.view.advice)
            worker.submit(
                lambda _: export(path, [strategy]),
                lambda _: self.say(f"Wrote {path}"),
                self.complain,
            )

    def export_log(self, path: Path) -> None:
        self.act(lambda keys: write_lap_log(path, keys.race, keys.car), f"Wrote {path}")

    def open_feed_form(self) -> None:
        self._show_setup(True)
        self.setup.setCurrentIndex(self.setup.count() - 1)
        named = self.view and self.view.advice.car
        (self.setup.feed.address if named else self.setup.feed.cars).setFocus()

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        if "race_panel" in vars(self):
            self.race_panel.set_theme(theme)
        self.notices.set_theme(theme)
        if self.view and self.is_fresh:
            self._show(self.view)

    def shut_down(self) -> None:
        self.studies.close()
        self.model_thread.close()

    def _has_field(self) -> bool:
        return bool(self.view and self.view.field.cars)

    def _change(self, changes: dict[str, Any], said: str = "") -> None:
        self.act(lambda keys: keys.change(changes), said)

    def _mark_stale(self, why: str = "WORKING") -> None:
        self.is_fresh = False
        self.call_panel.mark_stale(why)
        self.options.mark_stale()
        self.what_if.show_working()
        self.count.show_choice(None)
        self.header.mark_saving()
        settle_layouts()

    def _show_no_call(self, message: str) -> None:
        self._mark_stale("NO CALL")
        self.studies.follow(None)
        self.race_panel.hide()
        if message:
            self.complain(message)

    def _show(self, view: LiveView) -> None:
        replaying, had_field = view.replay_steps is not None, self._has_field()
        crossed = self.is_fresh and self.view and view.advice.lap > self.view.advice.lap
        if crossed and self.entry.message.property("tone") in ("good", "muted"):
            self.entry.message.say("")  # it was about the lap before
        if self.is_fresh and self.view and _option_names(view) != _option_names(self.view):
            self._reordered_at = time.monotonic()
        self.view, self.is_fresh = view, True
        self.studies.follow(view)
        if had_field != bool(view.field.cars):
            self._fit_options()
        self.header.show_view(view)
        self.call_panel.show_view(view, self.entry.percent)
        for part in (self.entry, self.rehearsal, self.options, self.notices, self.replay_bar):
            part.show_view(view)
        if replaying == self.replay_bar.isHidden():
            self.entry.setVisible(not replaying)
            self.replay_bar.setVisible(replaying)
            self.replay_bar.slider.setFocus() if replaying else self.entry.take_focus()
        if not (had_field and view.field.cars):
            self.entry.keys["field"].setChecked(bool(view.field.cars))
        self._show_studies()
        if "race_panel" not in vars(self):
            QTimer.singleShot(_PLOTS_AFTER_MS, self, lambda: self.race_panel)
        if self.setup.isVisible():
            self.setup.show_view(view)
        self.bases.say(
            f"Car {view.advice.car}: " * (len(view.calls) > 1) + live_tab.bases(view.advice)
        )
        ambient = f"ambient {view.advice.situation.ambient_c:g} °C"
        self.learned.say(words.DOT.join([ambient, words.learned_offsets(view.advice)]), "muted")
        settle_layouts()
        self.shown.emit()

    def _show_studies(self) -> None:
        view, studies = self.view, self.studies
        if not (view and self.is_fresh):
            return
        self.call_panel.show_standing(view, studies.standing)
        self._what_ifs.show_view(view)
        if "race_panel" in vars(self):
            self._draw(self.race_panel, view)

    def _draw(self, panel: "RacePanel", view: LiveView) -> None:
        answer, with_field = self.studies.answer, self.entry.keys["field"].isChecked()
        panel.show_view(view, with_field, answer.plan if answer else None, self.studies.forecast)

    def _key(self, job: str) -> None:
        if job in _FLAG_KEYS:
            self.act(lambda keys: keys.show_flag(_FLAG_KEYS[job]))
        elif job == "undo":
            self.act(lambda keys: keys.race.undo())
        elif job == "car":
            self.act(Keys.switch_car)
        elif job == "set-up":
            self._show_setup(self.entry.keys[job].isChecked())
        elif job == "field" and self.view and self.is_fresh:
            self._show(self.view)

    def _letter(self, letter: str) -> None:
        """A letter acts only on what the screen shows, so not while a new view is on its way."""
        if letter == "W":  # at any time, or the letters of its line would pick options
            self._what_ifs.open()
            self._show_studies()
            return
        if not (self.view and self.is_fresh):
            return
        offered = dict(zip(live_tab.OPTION_KEYS, live_tab.offered(self.view.advice), strict=False))
        if letter in "YN":
            self._answer(letter == "Y")
        elif letter == "U":
            self._what_ifs.adopt()
        elif letter == "L":
            self._what_ifs.choose_count()
        elif letter == "T" and self.view.asks_flag_time:
            self.notices.flag_time.setFocus()
        elif letter in offered and time.monotonic() - self._reordered_at < READING_S:
            self.say("The options have just changed. Look, and press the letter again.", "caution")
        elif (option := offered.get(letter)) and option.changes:
            self._change(option.changes, f"Picked: {option_name(option)}. Ctrl+Z takes it back.")

    def _answer(self, taken: bool) -> None:
        if self.view and self.is_fresh and (questions := self.view.advice.questions):
            self.act(lambda keys: keys.answer(questions[0], taken))

    def _tell_flag_time(self) -> None:
        text = self.notices.flag_time.text()
        self.notices.flag_time.clear()
        self.entry.take_focus()
        self.act(lambda keys: keys.amend(neutral_so_far=parse_seconds(text, "the flag's time")))

    def _name_cars(self, text: str) -> None:
        numbers = text.replace(",", " ").split()
        self.act(lambda keys: keys.name_cars([parse_car(number) for number in numbers]))

    def _start_rival_note(self) -> None:
        if self._has_field():
            if not self.entry.keys["field"].isChecked():
                self.entry.keys["field"].click()
            self.race_panel.field.rival.setFocus()

    def _note_rival(self) -> None:
        note = self.race_panel.field.rival.text()
        self.race_panel.field.rival.clear()
        self.entry.take_focus()
        if note.strip():
            self.run(lambda model: model.note_rival(note), lambda _: self.say(f"Noted: {note}"))

    def _show_setup(self, shown: bool) -> None:
        self.entry.keys["set-up"].setChecked(shown)
        self.setup.setVisible(shown)
        if shown and self.view:
            self.setup.show_view(self.view)
        self.setup.take_focus() if shown else self.entry.take_focus()

    def _back_out(self) -> None:
        """One step at a time: out of the set-up panel, a what-if, a replay, a box, and the draft."""
        focused = self.focusWidget()
        elsewhere = focused is not None and not self.entry.isAncestorOf(focused)
        if elsewhere and isinstance(focused, QLineEdit):
            focused.clear()
            focused.setModified(False)
        if self.setup.isVisible():
            self._show_setup(False)
        elif self.what_if.isVisible():
            self._what_ifs.drop()
        elif self.replay_bar.isVisible():
            self.run(LiveModel.leave_replay)
        elif elsewhere:
            self.entry.take_focus()
        else:
            self.entry.clear()
            self.entry.message.say("")
