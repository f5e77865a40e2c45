"""The boxes that a lap is typed into, and the keys that go with them."""

from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from liftcoast.errors import InputError, require_count
from liftcoast.event.rules import MAX_LAPS
from liftcoast.feeds.lap_log import PARSERS
from liftcoast.gui.theme import digits_font
from liftcoast.gui.widgets import Text, column, fill, row, yielding
from liftcoast.pitwall.advice import Advice

_CAPTIONS = {
    "energy": "",
    "battery_c": "battery °C",
    "lap_time": "lap time",
    "leader_clock": "leader's clock",
    "attack_s": "attack s",
    "boost_kwh": "boost kWh",
    "lap": "lap no.",
}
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
    "Ctrl+Z": "undo",
}


class EntryBar(QWidget):
    entered = Signal()
    typed = Signal()
    key_pressed = Signal(str)
    """The name of a key's job, from `_KEYS`."""

    def __init__(self, percent: bool) -> None:
        super().__init__()
        self.percent, self.awaiting_save = percent, False
        self._advice: Advice | None = None
        self.boxes = {name: QLineEdit(maxLength=16) for name in _CAPTIONS}
        self._captions = {name: Text(caption, "muted") for name, caption in _CAPTIONS.items()}
        self._cells = {name: column(self._captions[name], box) for name, box in self.boxes.items()}
        for name, box in self.boxes.items():
            box.setFont(digits_font(13))
            box.setAccessibleName(_CAPTIONS[name] or name)
            box.returnPressed.connect(self.entered)
            box.textEdited.connect(self.typed)
            box.installEventFilter(self)
            self._cells[name].setMaximumWidth(170 if name == "energy" else 125)
            self._cells[name].setMinimumWidth(135 if name == "energy" else 60)
        self.keys = {job: QPushButton(f"{key} {job}") for key, job in _KEYS.items()}
        for (job, key_button), key in zip(self.keys.items(), _KEYS, strict=True):
            # A button's own shortcut clicks after a delay, which a quick Enter would overtake.
            shortcut = QShortcut(QKeySequence(key), self)
            shortcut.setAutoRepeat(False)
            shortcut.activated.connect(key_button.click)
            key_button.setCheckable(job != "undo")
            key_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            key_button.setMinimumWidth(1)
            key_button.clicked.connect(lambda _=False, job=job: self._pressed(job))
        self.message = Text(wrap=True)
        boxes = row(*self._cells.values(), yielding(self.message), stretch=self.message)
        fill(self, column(boxes, row(*self.keys.values(), None)), 0)

    def eventFilter(self, box: Any, event: Any) -> bool:
        # A text box claims Ctrl+Z for itself; an empty one has nothing to undo, so the race gets it.
        claimed = event.type() == event.Type.ShortcutOverride and event.key() == Qt.Key.Key_Z
        return bool(claimed and not box.text())

    def show_advice(self, advice: Advice) -> None:
        self._advice, rules = advice, advice.situation.rules
        self.show_unit()
        self.boxes["lap"].setPlaceholderText(str(advice.lap + 1))
        call = advice.plan.call
        self.boxes["attack_s"].setPlaceholderText(
            f"{call.attack_s:g}" if call and call.attack_s else ""
        )
        self._cells["attack_s"].setVisible(bool(rules.attack.splits_s))
        self._cells["boost_kwh"].setVisible(rules.pit_boost is not None)
        self.keys["boost"].setEnabled(rules.pit_boost is not None)
        for job in ("green", "SC", "FCY", "red"):
            self.keys[job].setChecked(job.lower() == advice.outlook.flag and job != "green")

    def show_unit(self) -> None:
        if self._advice:
            base = f"% of {self._advice.situation.rules.energy_kwh:g} kWh"
            self._captions["energy"].say(f"energy {base if self.percent else 'left, kWh'}", "muted")

    def _pressed(self, job: str) -> None:
        situation = self._advice.situation if self._advice else None
        if situation and job == "attack":
            self._cycle(job, self.boxes["attack_s"], situation.attacks.choices_s(situation.rules))
            self.keys["missed"].setChecked(False)
        elif situation and job == "boost" and situation.rules.pit_boost:
            self._cycle(
                job,
                self.boxes["boost_kwh"],
                [option.kwh for option in situation.rules.pit_boost.options],
            )
        elif job == "missed":
            self.keys["attack"].setChecked(False)
            self.boxes["attack_s"].clear()
        self.typed.emit()
        self.key_pressed.emit(job)

    def _cycle(self, job: str, box: QLineEdit, values: list[float]) -> None:
        """Each press offers the next value, the called one first, and then none."""
        if not values:
            return
        texts = [
            *sorted(
                (f"{value:g}" for value in values), key=lambda text: text != box.placeholderText()
            ),
            "",
        ]
        box.setText(
            texts[(texts.index(box.text()) + 1) % len(texts)] if box.text() in texts else ""
        )
        self.keys[job].setChecked(bool(box.text()))

    def draft(self) -> tuple[int | None, dict[str, Any]]:
        """The lap number, if one was typed, and the entry's fields."""
        texts = {name: box.text().strip() for name, box in self.boxes.items()}
        energy = texts.pop("energy")
        if not energy:
            raise InputError("Type the energy left, or - if the radio call was missed.")
        missed = dict.fromkeys(["energy_kwh"] * (energy == "-"))
        if not missed:
            in_percent = energy.endswith("%") or (
                self.percent and not energy.lower().endswith("kwh")
            )
            texts["energy_pct" if in_percent else "energy_kwh"] = energy
        fields = missed | {name: PARSERS[name](text, name) for name, text in texts.items() if text}
        if self.keys["missed"].isChecked():
            fields |= {"attack": False, "attack_s": None}
        elif self.keys["attack"].isChecked() or "attack_s" in fields:
            fields["attack"] = True
        if self.keys["traffic"].isChecked():
            fields["traffic"] = True
        if (lap := fields.pop("lap", None)) is not None:
            require_count("the lap number", lap, 0, MAX_LAPS)
        return lap, fields

    def take_focus(self, typed: str = "") -> None:
        self.boxes["energy"].setFocus()
        if typed:
            self.boxes["energy"].insert(typed)

    def clear(self) -> None:
        for box in self.boxes.values():
            box.clear()
        for job in ("attack", "boost", "missed", "traffic"):
            self.keys[job].setChecked(False)
        self.take_focus()
