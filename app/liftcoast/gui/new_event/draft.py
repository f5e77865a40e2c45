"""An event as it stands in the window, and the command that saves it. It knows no Qt."""

import json
import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple

import liftcoast_resources

from liftcoast.errors import InputError
from liftcoast.event.editing import ATTACK_ZONE, LAPS, differences, edited_event, given_figures
from liftcoast.event.event import Event, read_event

_TEMPLATES = Path(liftcoast_resources.__file__).with_name("templates")
_FIRST_TEMPLATE = "gen3"
_UNTITLED = "New event"


class CircuitChoice(NamedTuple):
    """A file to take the circuit from, and the option of `liftcoast-train` that reads it."""

    kind: Literal["outline", "logged-lap"]
    path: Path

    @property
    def option(self) -> str:
        return f"--{self.kind}={self.path}"


def templates() -> dict[str, Event]:
    names = sorted(path.stem for path in _TEMPLATES.glob("*.toml"))
    return {name: read_event(_TEMPLATES / f"{name}.toml") for name in names}


class Draft:
    """`event` is what the forms show: the saved file or a template, with what was typed since."""

    def __init__(self, folder: Path, saved: Path | None = None) -> None:
        self._folder, self.saved = folder, saved
        self.template = None if saved else _FIRST_TEMPLATE
        """None for an event that was opened from its file."""
        self.circuit: CircuitChoice | None = None
        """The choice that is still to be saved."""
        self.laps_given = bool(saved)
        """Whether the laps of a race that is run to laps are the bulletin's, or to be worked out."""
        self._base = read_event(saved) if saved else templates()[_FIRST_TEMPLATE]
        self.event = self._base if saved else edited_event(self._base, {"title": _UNTITLED})
        self._from_template, self._recount = not saved, False
        self._typed: list[dict[str, Any]] = []
        self._wanted_path = saved

    @property
    def path(self) -> Path:
        """Where it will be saved. Until that is chosen, it is a free name made from the title."""
        if self._wanted_path:
            return self._wanted_path
        name = "-".join(re.findall(r"\w+", self.event.title.lower()))[:60] or "new-event"
        names = (name if number == 1 else f"{name}-{number}" for number in count(1))
        paths = (self._folder / f"{each}.toml" for each in names)
        return next(path for path in paths if not (path.exists() or bundle_folder(path).exists()))

    @property
    def changed(self) -> bool:
        pending = self._from_template or self._recount or self.circuit or self.path != self.saved
        return bool(pending or differences(self._base, self.event))

    def choose_path(self, path: Path) -> None:
        """For an event that is saved already, another path makes a copy."""
        path = self.path.parent / path.expanduser()
        path = path if path.suffix == ".toml" else Path(f"{path}.toml")
        if path != self.saved and path.exists():
            raise InputError(f"{path} exists already. Open it to change it, or give another name.")
        self._wanted_path = path

    def choose_circuit(self, choice: CircuitChoice, keep_placement: bool) -> None:
        self.circuit = choice
        if not keep_placement:
            self.place({"circuit.start_m": 0.0, "circuit.reverse": False, "circuit.length_m": None})
        if self.event.title == _UNTITLED:
            self.place({"title": choice.path.stem.replace("_", " ")})

    def choose_template(self, name: str) -> None:
        """What was typed stays, as far as this template can take it."""
        kept = self._placement()
        self.template, self._from_template, self._base = name, True, templates()[name]
        self.event, self.laps_given = edited_event(self._base, kept), False
        typed, self._typed = self._typed, []
        for changes in typed:
            with suppress(InputError):
                self.change(changes)

    def place(self, changes: dict[str, Any]) -> None:
        """Change the title, or where the circuit and its attack zone lie."""
        self.event = edited_event(self.event, changes)

    def change(self, changes: dict[str, Any]) -> None:
        """Change figures of the bulletin. None for the laps leaves them to be worked out."""
        given = given_figures(changes)
        self.event = edited_event(self.event, given)
        self._typed.append(changes)
        if LAPS in changes:
            self.laps_given = LAPS in given
            self._recount = not self.laps_given

    def _placement(self) -> dict[str, Any]:
        event = self.event
        return {
            "title": event.title,
            "circuit.start_m": event.circuit.start_m,
            "circuit.reverse": event.circuit.reverse,
            "circuit.length_m": event.circuit.length_m,
            ATTACK_ZONE: event.rules.attack.zone,
        }

    def saving_arguments(self) -> list[str]:
        """Only what has changed is set, so the file keeps whatever else was written in it."""
        changes = differences(self._base, self.event) | self._placement()
        if self.event.rules.clock or not self.laps_given:
            changes[LAPS] = None
        elif self._from_template:
            changes[LAPS] = self.event.rules.laps
        options = [f"--set={name}={json.dumps(value)}" for name, value in changes.items()]
        options += [f"--template={self.template}"] * self._from_template
        options += [self.circuit.option] if self.circuit else []
        if not self.saved:
            return ["new", "--json", *options, str(self.path)]
        return ["edit", "--json", *options, f"--out={self.path}", str(self.saved)]

    def read_back(self, path: Path) -> None:
        """Take up the file that a command has just written."""
        self._base = self.event = read_event(path)
        self.saved = self._wanted_path = path
        self.circuit, self._from_template, self._recount = None, False, False


def bundle_folder(event_file: Path) -> Path:
    return event_file.with_suffix("")
