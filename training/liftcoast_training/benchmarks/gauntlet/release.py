"""Release 0.2.0 as a caller, through the object behind its window's keys.

This works only in a process whose `liftcoast` is that release's; see `jobs.py`.
"""

import hashlib
import json
import shutil
from functools import reduce
from importlib import import_module
from operator import getitem
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit

from liftcoast.errors import InputError
from liftcoast_training.benchmarks.gauntlet.calls import Call, RefusedError

_LATER_KEYS = ("rules.time_cap_s", "rules.field", "car.braking_share", "qualifying")
"""The release refuses an event that has these. None of them changes a single car's calls there."""
_OFFICIAL_COLUMNS = {
    "laps": "official_laps",
    "deduction_kwh": "official_deduction_kwh",
    "added_time_s": "official_added_time",
}


class Release:
    def __init__(self, bundle_folder: Path) -> None:
        self._scratch = TemporaryDirectory()
        folder = Path(shutil.copytree(bundle_folder, Path(self._scratch.name) / "bundle"))
        document: Any = tomlkit.parse((folder / "event.toml").read_text("utf-8"))
        for *tables, key in (name.split(".") for name in _LATER_KEYS):
            reduce(getitem, tables, document).pop(key, None)
        event = tomlkit.dumps(document).encode()
        manifest = json.loads((folder / "bundle.json").read_bytes())
        manifest["checksums"]["event.toml"] = hashlib.sha256(event).hexdigest()
        (folder / "event.toml").write_bytes(event)
        (folder / "bundle.json").write_text(json.dumps(manifest))
        self._bundle = import_module("liftcoast.strategy.bundle").Bundle(folder)

    def on_the_grid(self, ambient_c: float) -> "ReleaseRace":
        return ReleaseRace(self._bundle, ambient_c)


class UnsavedLog:
    """Stands in for the release's race file."""

    def __init__(self) -> None:
        self._notes: dict[str, str] = {}

    def revisions(self) -> list[Any]:
        return []

    def record(self, entry: Any) -> None:
        pass

    def note(self, name: str) -> str:
        return self._notes.get(name, "")

    def set_note(self, name: str, text: str) -> None:
        self._notes[name] = text


class ReleaseRace:
    """The window has no box for the time remaining, and asks no questions."""

    def __init__(self, bundle: Any, ambient_c: float) -> None:
        self._now_s = 0.0
        desk = import_module("liftcoast.pitwall.desk").Desk
        self._desk = desk(UnsavedLog(), bundle, lambda: self._now_s)
        self._desk.amend(ambient_c=ambient_c)
        self._lap_refused = False

    def tell(self, fact: dict[str, Any], now_s: float) -> None:
        self._now_s = fact.get("at_s", now_s)
        fields = {name: value for name, value in fact.items() if name not in ("kind", "lap")}
        try:
            if fact["kind"] == "flag":
                self._desk.show_flag(fact["flag"])
            elif fact["kind"] == "official":
                self._desk.amend(**{_OFFICIAL_COLUMNS[name]: v for name, v in fields.items()})
            elif fact["kind"] == "reading":
                self._lap_refused = True
                if fields.get("attack") is False:
                    fields["attack_s"] = None
                if self._desk.enter(fact["lap"], fields):  # questioned, and true: enter it again
                    self._desk.enter(fact["lap"], fields, confirmed=True)
                self._lap_refused = False
        except InputError as error:
            raise RefusedError(error) from error

    def call(self) -> Call | None:
        advice = self._desk.history[-1]
        if self._lap_refused or not (lap := advice.printed.call):
            return None
        return Call(
            lap.epl_kwh, lap.q_mode, lap.attack, lap.attack_s, lap.boost_kwh, advice.count.covered
        )
