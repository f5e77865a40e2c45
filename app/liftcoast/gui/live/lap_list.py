"""The race lap by lap: what was entered, which can be edited, and then what is projected."""

from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent

from liftcoast.errors import InputError
from liftcoast.estimation.situation import Situation
from liftcoast.feeds.lap_log import PARSERS
from liftcoast.gui.plot import tinted
from liftcoast.gui.table import Role, TableView
from liftcoast.gui.theme import DARK
from liftcoast.pitwall.briefing import Briefing
from liftcoast.reports.field import BASIS_MARKS
from liftcoast.reports.strategies import lap_table
from liftcoast.reports.table import Cell, Column, Table
from liftcoast.reports.words import clock

_COLUMNS = (
    Column("lap", "Lap", "", 0),
    Column("target_kwh", "EPL", "kWh", 2),
    Column("q_mode", "Q", "", 2),
    Column("attack", "Mode"),
    Column("lap_time", "Time", "s", 2),
    Column("energy_kwh", "Left", "kWh", 2),
    Column("energy_pct", "Left", "%", 1),
    Column("battery_c", "Batt", "°C", 1),
    Column("flag", "Flag"),
    Column("neutral_time", "Neutral", "m:ss", 0),
    Column("leader_clock", "Leader", "m:ss", 1),
)
_SHARED_WITH_SHEETS = 8
_PROJECTED = BASIS_MARKS["assumed"]
_WITHOUT_MARKS = str.maketrans("", "", "".join(BASIS_MARKS.values()))


def _entered(situation: Situation, latest: Situation, thermal: bool) -> list[Cell]:
    """What was not read or confirmed has the mark of its basis before it."""
    report, driven = situation.report, situation.driven
    notes = [
        BASIS_MARKS[attack.basis] + "ATTACK" + f" {clock(attack.seconds, 0)}" * bool(attack.seconds)
        for attack in latest.attacks.taken
        if attack.lap == report.lap
    ] or ["in attack"] * (driven.power_mode > 1)
    if latest.stop.done and latest.stop.lap == report.lap:
        notes.append(f"{BASIS_MARKS[latest.stop.basis]}PIT +{latest.stop.kwh:g}")
    notes += ["traffic"] * report.traffic
    read_kwh = report.reading_kwh(situation.rules)
    energy: list[Cell] = [f"{_PROJECTED}{situation.energy.estimate_kwh:.2f}", None]
    if read_kwh is not None:
        energy = [read_kwh, 100 * read_kwh / situation.rules.energy_kwh]
    projected_c = f"{_PROJECTED}{situation.battery_c:.1f}" if thermal else None
    return [
        report.lap,
        driven.target_kwh,
        driven.q_mode if report.lap else None,
        " ".join(notes) if report.lap else "grid",
        report.lap_time,
        *energy,
        projected_c if report.battery_c is None else report.battery_c,
        report.flag if report.lap else None,
        report.neutral_time and clock(report.neutral_time, 0),
        report.leader_clock and clock(report.leader_clock, 1),
    ]


def _mode_fields(text: str) -> dict[str, Any]:
    """From words such as `attack 2:00 pit 4.05 traffic`."""
    fields: dict[str, Any] = {"attack": False, "attack_s": None, "pit": False, "traffic": False}
    words = text.lower().replace("in attack", "").split()
    for before, word in zip(["", *words], words, strict=False):
        if word in ("attack", "pit", "traffic"):
            fields[word] = True
        elif before in ("attack", "pit"):
            name = "attack_s" if before == "attack" else "boost_kwh"
            fields[name] = PARSERS[name](word, name)
        else:
            raise InputError(
                f"Mode is {text!r}; allowed is any of: attack, attack 2:00, pit 4.05, traffic"
            )
    return fields


class LapList(TableView):
    lap_edited = Signal(int, object)
    refused = Signal(str)
    typed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.theme, self.read_only, self._entered_rows = DARK, False, 0
        self._followed = 0
        self.source.colours, self.source.edited = self._colour, self._edited
        self.source.editable = lambda row, column: (
            column > 0 and row < self._entered_rows and not self.read_only
        )

        self.setEditTriggers(self.EditTrigger.DoubleClicked)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """A reading typed while the table has the focus must not overwrite an old lap."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if (
                self.state() != self.State.EditingState
                and self.currentIndex().flags() & Qt.ItemFlag.ItemIsEditable
            ):
                self.edit(self.currentIndex())
        elif event.text().isdigit():
            self.typed.emit(event.text())
        else:
            super().keyPressEvent(event)

    def show_briefing(self, briefing: Briefing) -> None:
        thermal, history = briefing.advice.planner.bundle.manifest.thermal, briefing.advice.history
        rows = [_entered(each, history[-1], thermal) for each in history]
        blanks = [None] * (len(_COLUMNS) - _SHARED_WITH_SHEETS)
        self._entered_rows = len(rows)
        rows += [
            [*row[:_SHARED_WITH_SHEETS], *blanks]
            for row in lap_table(briefing.advice.printed, {}, thermal).rows
        ]
        self.show_table(Table.of(_COLUMNS, rows))
        if self._followed != self._entered_rows:  # otherwise it may have been scrolled by hand
            self._followed, top = self._entered_rows, max(self._entered_rows - 4, 0)
            self.scrollTo(self.source.index(top, 0), self.ScrollHint.PositionAtTop)

    def _colour(self, row: int, column: int, role: int) -> QColor | None:
        if role == Role.ForegroundRole:
            return QColor(self.theme.muted) if row > self._entered_rows else None
        if row == self._entered_rows:
            return tinted(self.theme.energy, 70)
        return (
            tinted(self.theme.attack, 40) if "attack" in self.source.texts[row][3].lower() else None
        )

    def _edited(self, lap: int, column: int, text: str) -> None:
        name, text = _COLUMNS[column].key, text.translate(_WITHOUT_MARKS)
        try:
            if name == "attack":
                fields = _mode_fields(text)
            else:
                fields = {
                    name: PARSERS[name](text, name) if text else "green" if name == "flag" else None
                }
        except InputError as error:
            self.refused.emit(str(error))
        else:
            self.lap_edited.emit(lap, fields)
