"""The first step: the circuit's file, its start line and attack zone, and where the event is kept."""

from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from liftcoast.errors import require_between
from liftcoast.event.circuit import OFFICIAL_SCALES
from liftcoast.event.editing import ATTACK_ZONE
from liftcoast.event.review import CircuitMap
from liftcoast.gui.form import FormField
from liftcoast.gui.new_event.draft import CircuitChoice, Draft
from liftcoast.gui.new_event.figures_form import FiguresForm
from liftcoast.gui.new_event.map_view import START, ZONE, MapView
from liftcoast.gui.training_command import Outcome, TrainingCommand
from liftcoast.gui.widgets import Line, Text, button, choose_path, column, fill, row

LOG_FILTERS = "Logged laps (*.csv *.gpx *.txt *.xlsx);;All files (*)"
_OUTLINE_FILTERS = "Outlines (*.csv *.geojson *.json *.gpx *.kml *.kmz *.xlsx);;All files (*)"
_START_M, _ZONE_M, _LENGTH_M, _REVERSE = "start_m", "zone_m", "length_m", "reverse"
_FIELDS = {
    field.name: field
    for field in (
        FormField(_START_M, "Start line, m along the file", blank=0.0),
        FormField(_ZONE_M, "Attack zone, m after the line", blank=0.0),
        FormField(_LENGTH_M, "Official length, m"),
        FormField(_REVERSE, "Reverse the direction", bool),
    )
}
_NAMES: list[FormField | str] = [
    "The event",
    FormField("title", "Title", lambda text, _: text),
    FormField("file", "File", lambda text, _: Path(text)),
]
_HOW = (
    "Drag either mark, or click where the chosen one belongs. From the keyboard, on the map: S "
    "chooses the start line and A the attack zone, and the arrows move it 5 m, or 50 m with Shift."
)


class CircuitStep(QWidget):
    changed = Signal()
    said = Signal(str, str)
    log_chosen = Signal(object)

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft, self.reader, self.map = draft, TrainingCommand(self), MapView()
        self._choice: CircuitChoice | None = None
        self.form = FiguresForm([list(_FIELDS.values())], self._take_place)
        self.names = FiguresForm([_NAMES], self._take_name)
        self.source, self.folder, self.mark = Line(tone="muted"), Text(wrap=True), QComboBox()
        self.mark.addItems([START, ZONE])
        outline = button("&Outline…", partial(self._ask, "outline", _OUTLINE_FILTERS))
        log = button("&Logged lap…", partial(self._ask, "logged-lap", LOG_FILTERS))
        elsewhere = button(
            "Another folder…", lambda: choose_path(self, "Folder", self._take_folder)
        )
        self._placing = column(
            row(Text("A click places the"), self.mark, stretch=self.mark),
            self.form,
            Text(_HOW, "muted", wrap=True),
        )
        side = column(
            Text("THE CIRCUIT", "muted"),
            row(outline, log),
            self.source,
            self._placing,
            Text(),
            self.names,
            self.folder,
            row(elsewhere, None),
            None,
        )
        side.setFixedWidth(400)
        fill(self, row(side, self.map, stretch=self.map))
        self.first_input = outline
        self.setTabOrder(log, self.map)
        self.map.moved.connect(self._moved)
        self.map.picked.connect(self.mark.setCurrentText)
        self.mark.textActivated.connect(self.map.pick)
        for form in (self.form, self.names):
            form.changed.connect(self._show_change)

    @property
    def complaint(self) -> str:
        return self.form.complaint or self.names.complaint

    def choose(self, choice: CircuitChoice) -> None:
        """The circuit that is shown stays until the new one has been read."""
        if self.isEnabled():  # its dialog may have stayed open while the event was put to use
            self._read(choice.option, choice)

    @property
    def is_settled(self) -> bool:
        """Whether there is a circuit, and no other is about to take its place."""
        return bool(self.map.map) and not (self.reader.running and self._choice)

    def show_draft(self, draft: Draft) -> None:
        """Another event than the last has no map until one is read."""
        if draft is not self._draft:
            self.reader.drop()
            self.map.map = None
            self.source.say("", "muted")
            for form in (self.form, self.names):
                form.forget_refusals()
        self._draft = draft
        self._show()

    def read_saved_circuit(self) -> None:
        self._read(str(self._draft.saved), None)

    def _ask(self, kind: Any, filters: str) -> None:
        choose_path(self, "Circuit", lambda path: self.choose(CircuitChoice(kind, path)), filters)

    def _read(self, source: str, choice: CircuitChoice | None) -> None:
        self._choice = choice
        self.reader.start(["line", "--json", source], self._was_read)
        self._show_change()

    def _was_read(self, outcome: Outcome) -> None:
        draft, view, choice = self._draft, self.map, self._choice
        if outcome.succeeded:
            if choice:  # an event whose outline had gone missing is being shown where it is now
                draft.choose_circuit(choice, keep_placement=bool(draft.saved and not view.map))
                if choice.kind == "logged-lap":
                    self.log_chosen.emit(choice.path)
            view.map = msgspec.json.decode(outcome.answer, type=CircuitMap)
            circuit = draft.event.circuit
            view.places_m[START], view.reversed = circuit.start_m, circuit.reverse
            view.places_m[ZONE] = view.place_at(draft.event.rules.attack.zone)
            self.source.say(f"From {Path(choice.path if choice else circuit.file).name}", "muted")
            self.form.forget_refusals()
        self._show_change()
        if outcome.complaint or outcome.warnings:
            tone = "bad" if outcome.complaint else "caution"
            self.said.emit(outcome.complaint or " ".join(outcome.warnings), tone)
        if outcome.succeeded and view.isVisible():
            view.setFocus()

    def _take_place(self, name: str, value: Any) -> None:
        view, label = self.map, f"“{_FIELDS[name].label}”"
        assert view.map
        file_m = view.map.length_m
        if name == _LENGTH_M:
            if value is not None:
                low_m, high_m = (scale * file_m for scale in OFFICIAL_SCALES)
                require_between(
                    label, value, round(low_m + 1), round(high_m - 1), "m for this file"
                )
            self._draft.place({"circuit.length_m": value})
            view.official_m = value
            return
        if name == _REVERSE:
            view.reversed = value
        elif name == _START_M:
            require_between(label, value, 0, int(file_m), "m")
            view.places_m[START] = value
        else:
            require_between(label, value, 0, int(view.lap_m), "m")
            view.places_m[ZONE] = view.place_at(value / view.lap_m)
        self._place()

    def _take_name(self, name: str, value: Any) -> None:
        if value and name == "title":
            self._draft.place({"title": value})
        elif value:
            self._draft.choose_path(value)

    def _take_folder(self, folder: Path) -> None:
        if self.isEnabled():
            self.names.offer("file", str(folder / self._draft.path.name))

    def _moved(self) -> None:
        self.form.forget_refusals()
        self._place()
        self._show_change()

    def _place(self) -> None:
        view = self.map
        self._draft.place(
            {
                "circuit.start_m": float(int(view.places_m[START])),
                "circuit.reverse": view.reversed,
                ATTACK_ZONE: round(view.zone_share, 4),
            }
        )

    def _show_change(self) -> None:
        self._show()
        self.changed.emit()

    def _show(self) -> None:
        draft, view = self._draft, self.map
        circuit, path = draft.event.circuit, draft.path
        view.official_m = circuit.length_m
        view.empty_text = (
            "Reading the circuit…"
            if self.reader.running
            else "Choose an outline of the circuit, or a logged lap that has positions."
        )
        values: dict[str, Any] = dict.fromkeys(_FIELDS)
        if view.map:
            zone_m = round(draft.event.rules.attack.zone * view.lap_m)
            values = msgspec.to_builtins(circuit) | {_ZONE_M: zone_m}
            self.form.inputs[_LENGTH_M].setPlaceholderText(f"{view.map.length_m:.0f} in the file")
            if not view.map.reversible:
                del values[_REVERSE]
        self.form.show_values(values)
        for part in (self._placing, view):
            part.setEnabled(bool(view.map) and not self.reader.running)
        self.names.show_values({"title": draft.event.title, "file": path.name})
        copy = "A copy is saved" if draft.saved and path != draft.saved else "It is saved"
        self.folder.say(f"{copy} in {path.parent}, with its bundle in a folder beside it.", "muted")
        view.update()
