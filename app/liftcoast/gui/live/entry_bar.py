"""The boxes that a lap is typed into, and the keys that go with them."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QLineEdit, QWidget

from liftcoast.analysis.live_view import LiveView
from liftcoast.errors import InputError, require_count
from liftcoast.event.rules import MAX_LAPS
from liftcoast.feeds.lap_log import PARSERS
from liftcoast.gui.theme import digits_font
from liftcoast.gui.widgets import Text, button, column, fill, key_button, row, yielding
from liftcoast.pitwall.advice import Advice
from liftcoast.simulation.length import time_limit_s

BOUNCE_S = 0.15
"""A second Enter within this time, with nothing typed between, is the same press."""
_CAPTIONS = {
    "energy": "",
    "battery_c": "battery °C",
    "lap_time": "lap time",
    "leader_clock": "leader's clock",
    "attack_s": "attack s",
    "boost_kwh": "boost kWh",
    "lap": "lap no.",
    "time_remaining": "time remaining",
}
LABELS = {name: caption for name, caption in _CAPTIONS.items() if caption} | {
    "energy_kwh": "energy left",
    "energy_pct": "energy left",
    "target_kwh": "EPL",
    "q_mode": "Q",
    "neutral_time": "neutral time",
    "remaining_s": "time remaining",
}
"""What the boxes and the table of laps call each figure of an entry."""
_KEYS = {
    "F1": "green",
    "F2": "SC",
    "F3": "FCY",
    "F4": "red",
    "F5": "attack",
    "F6": "boost",
    "F7": "missed",
    "F8": "traffic",
    "F9": "set-up",
    "F10": "car",
    "F12": "field",
    "Ctrl+Z": "undo",
}
_NARROW_WIDTH = 1250
_OF_THE_LAP = ("attack", "boost", "missed", "traffic")
_KEY_EVENTS = (QEvent.Type.KeyPress, QEvent.Type.ShortcutOverride)


class Draft(NamedTuple):
    """What is in the boxes, and which of the lap's keys are down."""

    texts: dict[str, str]
    keys: frozenset[str]


class EntryBar(QWidget):
    entered = Signal()
    typed = Signal()
    key_pressed = Signal(str)
    """The name of a key's job, from `_KEYS`."""
    letter_pressed = Signal(str)
    """A capital letter that was typed into the empty energy box."""

    def __init__(self, percent: bool, beside_keys: QWidget) -> None:
        super().__init__()
        self.percent = percent
        self._advice: Advice | None = None
        self._car, self._entered_at = "", -BOUNCE_S
        self.boxes = {name: QLineEdit(maxLength=16) for name in _CAPTIONS}
        self.captions = {name: Text(caption, "muted") for name, caption in _CAPTIONS.items()}
        self._cells = {name: column(self.captions[name], box) for name, box in self.boxes.items()}
        for name, box in self.boxes.items():
            box.setFont(digits_font(13))
            box.setAccessibleName(_CAPTIONS[name] or name)
            box.returnPressed.connect(self._enter)
            box.textEdited.connect(self._typed)
            box.installEventFilter(self)
            self._cells[name].setMaximumWidth(190 if name == "energy" else 100)
            self._cells[name].setMinimumWidth(135 if name == "energy" else 50)
        self.keys = {
            job: key_button(key, job, self, partial(self._pressed, job))
            for key, job in _KEYS.items()
        }
        for job, key in self.keys.items():
            key.setCheckable(job not in ("undo", "car"))
        self.what_if = button("W what if", lambda: self.letter_pressed.emit("W"))
        self.what_if.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.what_if.setMinimumWidth(1)
        self.message = Text(wrap=True)
        self._beside_boxes, self._below_boxes = yielding(column(self.message)), row()
        boxes = row(*self._cells.values(), self._beside_boxes, stretch=self._beside_boxes)
        self._keys, self._beside_keys = row(*self.keys.values(), self.what_if, None), beside_keys
        fill(self, column(boxes, self._below_boxes, self._keys), 0)
        for unused in (self.keys["car"], self.keys["field"], self._cells["time_remaining"]):
            unused.hide()

    def resizeEvent(self, event: object) -> None:
        """On a small screen the message has a line of its own, or a question could not be read."""
        narrow = self.width() < _NARROW_WIDTH
        for part, usual in ((self.message, self._beside_boxes), (self._beside_keys, self._keys)):
            layout = (self._below_boxes if narrow else usual).layout()
            assert isinstance(layout, QBoxLayout)
            layout.addWidget(part, int(part is self.message))
        self._below_boxes.setVisible(narrow)

    def eventFilter(self, box: Any, event: Any) -> bool:
        if event.type() not in _KEY_EVENTS:
            return False
        if event.type() == QEvent.Type.ShortcutOverride:
            # A text box claims Ctrl+Z; an empty one has nothing to undo, so the race gets it.
            return bool(event.key() == Qt.Key.Key_Z and not box.text())
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            return bool(event.isAutoRepeat())
        if box is not self.boxes["energy"] or box.text() or not event.text().isalpha():
            return False
        if not event.isAutoRepeat():
            self.letter_pressed.emit(event.text().upper())
        return True

    def show_view(self, view: LiveView) -> None:
        advice = self._advice = view.advice
        rules, call, stop = advice.situation.rules, advice.plan.call, advice.plan.boost_lap
        self._car = advice.car if len(view.calls) > 1 else ""
        self.show_unit()
        called = {"attack_s": call and call.attack_s, "boost_kwh": stop and stop.boost_kwh}
        for name, value in (called | {"lap": view.next_lap}).items():
            self.boxes[name].setPlaceholderText(f"{value:g}" if value else "")
        self._cells["attack_s"].setVisible(bool(rules.attack.splits_s))
        self._cells["boost_kwh"].setVisible(rules.pit_boost is not None)
        self._cells["time_remaining"].setVisible(time_limit_s(rules) is not None)
        self.keys["boost"].setEnabled(rules.pit_boost is not None)
        self.keys["car"].setVisible(bool(self._car))
        self.keys["field"].setVisible(bool(view.field.cars or view.feed))
        for job in ("green", "SC", "FCY", "red"):
            self.keys[job].setChecked(job.lower() == advice.outlook.flag and job != "green")

    def show_unit(self) -> None:
        if self._advice:
            base = f"% of {self._advice.situation.rules.energy_kwh:g} kWh"
            car, unit = f"CAR {self._car} " * bool(self._car), base if self.percent else "left, kWh"
            self.captions["energy"].say(f"{car}energy {unit}", "chosen" if car else "muted")

    def _enter(self) -> None:
        before, self._entered_at = self._entered_at, time.monotonic()
        if self._entered_at - before >= BOUNCE_S:
            self.entered.emit()

    def _typed(self) -> None:
        self._entered_at = -BOUNCE_S
        self.typed.emit()

    def _pressed(self, job: str) -> None:
        situation = self._advice.situation if self._advice else None
        if situation and job == "attack":
            self._cycle(job, self.boxes["attack_s"], situation.attacks.choices_s(situation.rules))
            self.keys["missed"].setChecked(False)
        elif situation and job == "boost" and (boost := situation.rules.pit_boost):
            self._cycle(job, self.boxes["boost_kwh"], [option.kwh for option in boost.options])
        elif job == "missed":
            self.keys["attack"].setChecked(False)
            self.boxes["attack_s"].clear()
        self._typed()
        self.key_pressed.emit(job)

    def _cycle(self, job: str, box: QLineEdit, values: Sequence[float]) -> None:
        """Each press offers the next value, the called one first, and then none."""
        if not values:
            return
        offered = (f"{value:g}" for value in values)
        texts = [*sorted(offered, key=lambda text: text != box.placeholderText()), ""]
        following = (texts.index(box.text()) + 1) % len(texts) if box.text() in texts else -1
        box.setText(texts[following])
        self.keys[job].setChecked(bool(box.text()))

    @property
    def draft(self) -> Draft:
        texts = {name: box.text().strip() for name, box in self.boxes.items()}
        down = frozenset(job for job in _OF_THE_LAP if self.keys[job].isChecked())
        return Draft({name: text for name, text in texts.items() if text}, down)

    def show_draft(self, draft: Draft) -> None:
        for name, box in self.boxes.items():
            box.setText(draft.texts.get(name, ""))
        for job in _OF_THE_LAP:
            self.keys[job].setChecked(job in draft.keys)

    def fields(self) -> tuple[int | None, dict[str, Any]]:
        """The lap number, if one was typed, and the entry's fields."""
        texts, keys = self.draft
        if not (energy := texts.pop("energy", "")):
            raise InputError("Type the energy left, or - if the radio call was missed.")
        missed = dict.fromkeys(["energy_kwh"] * (energy == "-"))
        if not missed:
            in_kwh = energy.lower().endswith("kwh") or not (self.percent or energy.endswith("%"))
            texts["energy_kwh" if in_kwh else "energy_pct"] = energy
        fields = missed | {name: PARSERS[name](text, name) for name, text in texts.items()}
        if "missed" in keys:
            fields |= {"attack": False, "attack_s": None}
        elif "attack" in keys or "attack_s" in fields:
            fields["attack"] = True
        if "traffic" in keys:
            fields["traffic"] = True
        if (lap := fields.pop("lap", None)) is not None:
            require_count("the lap number", lap, 0, MAX_LAPS)
        return lap, fields

    def take_focus(self, typed: str = "") -> None:
        self.boxes["energy"].setFocus()
        if typed:
            self.boxes["energy"].insert(typed)

    def clear(self) -> None:
        self.show_draft(Draft({}, frozenset()))
        self.take_focus()
