"""What the Live tab's keys, boxes and buttons do."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit

from liftcoast.analysis.live_model import LiveModel
from liftcoast.analysis.live_view import LiveView
from liftcoast.facts.fact import FlagName
from liftcoast.feeds.values import parse_car, parse_seconds
from liftcoast.gui.live.lap_entry import LapEntry
from liftcoast.gui.live.layout import LiveLayout
from liftcoast.gui.live.model_thread import ModelThread
from liftcoast.gui.live.studies import Studies
from liftcoast.gui.live.what_if_keys import WhatIfKeys
from liftcoast.pitwall.keys import Keys
from liftcoast.reports import live_tab
from liftcoast.reports.options import option_name

if TYPE_CHECKING:
    from liftcoast.gui.live.race_panel import RacePanel

READING_S = 0.4
"""A letter this soon after the options changed by themselves was meant for the old ones."""
_FLAG_KEYS: dict[str, FlagName] = {"green": "green", "SC": "sc", "FCY": "fcy", "red": "red"}


def _option_names(view: LiveView) -> list[str]:
    return [option_name(option) for option in live_tab.offered(view.advice)]


class KeyRouter(QObject):
    """It turns what the engineer does into jobs for the model's thread."""

    redraw_wanted = Signal()
    what_if_opened = Signal()

    def __init__(self, tab: LiveLayout, thread: ModelThread, studies: Studies) -> None:
        super().__init__(tab)
        self._tab, self._run, self._studies = tab, thread.act, studies
        self._reordered_at = -READING_S
        self._lap_entry = LapEntry(tab.entry, thread, tab.say, tab.has_field)
        self.what_ifs = WhatIfKeys(tab, studies, self.change)
        self._connect_entry()
        self._connect_setup()
        self._connect_replay()
        tab.race_panel_made.connect(self._connect_race_panel)

    def act(self, action: Callable[[Keys], Any], said: str = "") -> None:
        """Press the race's keys, and say so if that worked."""
        self._run(lambda model: action(model.keys), lambda _: self._tab.say(said) if said else None)

    def change(self, changes: dict[str, Any], said: str = "") -> None:
        self.act(lambda keys: keys.change(changes), said)

    def open(self, opener: Callable[[LiveModel], Any]) -> None:
        """Change to another race. What was typed for the last one goes, unless that fails."""
        entry = self._tab.entry
        draft = entry.draft
        entry.clear()
        entry.message.say("")
        self._studies.follow(None)
        self.what_ifs.drop()
        self._run(opener, failed=lambda message: self._lap_entry.give_back(draft, message, "bad"))

    def note_coming(self, view: LiveView) -> None:
        """Before a view is shown, so as to know when the options moved under the engineer's finger."""
        if (shown := self._tab.fresh_view) and _option_names(view) != _option_names(shown):
            self._reordered_at = time.monotonic()

    def _connect_entry(self) -> None:
        entry, notices = self._tab.entry, self._tab.notices
        entry.entered.connect(self._lap_entry.enter)
        entry.typed.connect(lambda: entry.message.say(""))
        entry.key_pressed.connect(self._key)
        entry.letter_pressed.connect(self._letter)
        notices.answered.connect(self._answer)
        notices.flag_time.returnPressed.connect(self._tell_flag_time)
        for key, action in (("Esc", self._back_out), ("F11", self._start_rival_note)):
            shortcut = QShortcut(QKeySequence(key), self._tab)
            shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.activated.connect(action)

    def _connect_setup(self) -> None:
        setup, feed, run = self._tab.setup, self._tab.setup.feed, self._run
        for box in setup.findChildren(QLineEdit):
            if box is not feed.cars:
                box.returnPressed.connect(self._tab.entry.take_focus)
        feed.cars.returnPressed.connect(feed.address.setFocus)
        setup.amended.connect(lambda fields: self.act(lambda keys: keys.amend(**fields)))
        setup.changed.connect(self.change)
        setup.refused.connect(self._tab.complain)
        feed.cars_named.connect(self._name_cars)
        feed.followed.connect(lambda address: run(lambda model: model.follow(address)))
        feed.stopped.connect(lambda: run(lambda model: model.following.stop()))
        feed.certificate_accepted.connect(lambda text: run(lambda m: m.accept_certificate(text)))
        feed.password_given.connect(lambda text: run(lambda model: model.give_password(text)))

    def _connect_replay(self) -> None:
        bar = self._tab.replay_bar
        bar.stepped.connect(lambda step: self._run(lambda model: model.step_replay(step)))
        bar.left.connect(lambda: self._run(LiveModel.leave_replay))
        bar.practised.connect(lambda: self.open(LiveModel.practise))

    def _connect_race_panel(self, panel: "RacePanel") -> None:
        panel.laps.lap_edited.connect(self._lap_entry.record)
        panel.laps.typed.connect(self._tab.entry.take_focus)
        panel.laps.refused.connect(self._tab.complain)
        panel.field.rival.returnPressed.connect(self._note_rival)

    def _key(self, job: str) -> None:
        if job in _FLAG_KEYS:
            self.act(lambda keys: keys.show_flag(_FLAG_KEYS[job]))
        elif job == "undo":
            self.act(lambda keys: keys.race.undo())
        elif job == "car":
            self.act(Keys.switch_car)
        elif job == "set-up":
            self._tab.show_setup(self._tab.entry.keys[job].isChecked())
        elif job == "field":
            self.redraw_wanted.emit()

    def _letter(self, letter: str) -> None:
        """A letter acts only on what the screen shows, so not while a new view is on its way."""
        if letter == "W":  # at any time, or the letters of its line would pick options
            self.what_ifs.open()
            self.what_if_opened.emit()
            return
        if not (view := self._tab.fresh_view):
            return
        offered = dict(zip(live_tab.OPTION_KEYS, live_tab.offered(view.advice), strict=False))
        if letter in "YN":
            self._answer(letter == "Y")
        elif letter == "U":
            self.what_ifs.adopt()
        elif letter == "L":
            self.what_ifs.choose_count()
        elif letter == "T" and view.asks_flag_time:
            self._tab.notices.flag_time.setFocus()
        elif letter in offered and time.monotonic() - self._reordered_at < READING_S:
            self._tab.say(
                "The options have just changed. Look, and press the letter again.", "caution"
            )
        elif (option := offered.get(letter)) and option.changes:
            self.change(option.changes, f"Picked: {option_name(option)}. Ctrl+Z takes it back.")

    def _answer(self, taken: bool) -> None:
        if (view := self._tab.fresh_view) and (questions := view.advice.questions):
            self.act(lambda keys: keys.answer(questions[0], taken))

    def _tell_flag_time(self) -> None:
        text = self._tab.notices.flag_time.text()
        self._tab.notices.flag_time.clear()
        self._tab.entry.take_focus()
        self.act(lambda keys: keys.amend(neutral_so_far=parse_seconds(text, "the flag's time")))

    def _name_cars(self, text: str) -> None:
        numbers = text.replace(",", " ").split()
        self.act(lambda keys: keys.name_cars([parse_car(number) for number in numbers]))

    def _start_rival_note(self) -> None:
        if self._tab.has_field():
            if not self._tab.entry.keys["field"].isChecked():
                self._tab.entry.keys["field"].click()
            self._tab.race_panel.field.rival.setFocus()

    def _note_rival(self) -> None:
        note = self._tab.race_panel.field.rival.text()
        self._tab.race_panel.field.rival.clear()
        self._tab.entry.take_focus()
        if note.strip():
            self._run(
                lambda model: model.note_rival(note), lambda _: self._tab.say(f"Noted: {note}")
            )

    def _back_out(self) -> None:
        """One step at a time: out of the set-up panel, a what-if, a replay, a box, and the draft."""
        focused = self._tab.focusWidget()
        elsewhere = focused is not None and not self._tab.entry.isAncestorOf(focused)
        if elsewhere and isinstance(focused, QLineEdit):
            focused.clear()
            focused.setModified(False)
        if self._tab.setup.isVisible():
            self._tab.show_setup(False)
        elif self._tab.what_if.isVisible():
            self.what_ifs.drop()
        elif self._tab.replay_bar.isVisible():
            self._run(LiveModel.leave_replay)
        elif elsewhere:
            self._tab.entry.take_focus()
        else:
            self._tab.entry.clear()
            self._tab.entry.message.say("")
