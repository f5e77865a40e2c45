"""Where race logs and preferences are kept, and which race to open at launch."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
import platformdirs

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.event.schema import Record, read_document
from liftcoast.files import replace_file
from liftcoast.pitwall.desk import Desk
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.log import LOG_SUFFIX, RaceLog

_PREFERENCES_FORMAT = 1


class Preferences(Record, frozen=True):
    format: int = _PREFERENCES_FORMAT
    race: str = ""
    light_theme: bool = False
    percent: bool = False


class Shelf:
    def __init__(self) -> None:
        self.folder = Path(
            os.environ.get("LIFTCOAST_HOME") or platformdirs.user_data_dir("liftcoast", False)
        )
        self.races, self._file = self.folder / "races", self.folder / "preferences.json"
        try:
            self.preferences = read_document(self._file, Preferences, _PREFERENCES_FORMAT)
        except InputError:  # nothing of a race is in it, so losing it must not stop the program
            self.preferences = Preferences()

    def remember(self, **choices: str | bool) -> None:
        self.preferences = msgspec.structs.replace(self.preferences, **choices)
        replace_file(self._file, msgspec.json.encode(self.preferences))

    def last_race(self) -> Path | None:
        if self.preferences.race and Path(self.preferences.race).is_file():
            return Path(self.preferences.race)
        return max(
            self.races.glob(f"*{LOG_SUFFIX}"),
            key=lambda path: path.stat().st_mtime_ns,
            default=None,
        )

    def new_race(self, bundle: Bundle, entries: list[Entry]) -> Desk:
        """A new log that begins with these entries, the first of them the grid's."""
        name = "".join(c if c.isalnum() else "-" for c in bundle.manifest.name)[:40]
        path = self.races / f"{datetime.now():%Y-%m-%d-%H%M%S-%f}-{name}{LOG_SUFFIX}"
        log = RaceLog.create(path, bundle.address, bundle.identity, entries[0])
        for entry in entries[1:]:
            log.record(entry)
        return self._opened(Desk(log, bundle))

    def open_race(self, path: Path) -> Desk:
        log = RaceLog(path)
        return self._opened(Desk(log, Bundle(log.note("event"))))

    def _opened(self, desk: Desk) -> Desk:
        with suppress(InputError):  # on a full disk the race must still open
            self.remember(race=str(desk.log.path))
        return desk
