"""The user's folder of race logs and preferences, and which race to open at launch."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.event.schema import Record, read_document
from liftcoast.facts.entries import Entry
from liftcoast.fault_log import data_folder
from liftcoast.files import replace_file
from liftcoast.pitwall.log import LOG_SUFFIX, RaceLog
from liftcoast.pitwall.opening import stored
from liftcoast.pitwall.race import Race

_PREFERENCES_FORMAT = 1


class Preferences(Record, frozen=True):
    """What the window remembers between launches."""

    format: int = _PREFERENCES_FORMAT
    race: str = ""
    light_theme: bool = False
    percent: bool = False


class DataFolder:
    """The races that the window has stored, and its preferences."""

    def __init__(self) -> None:
        self.path = data_folder()
        self.races, self._file = self.path / "races", self.path / "preferences.json"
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

    def new_race(
        self, bundle: Bundle, cars: Sequence[str] = (), entries: Sequence[Entry] = ()
    ) -> Race:
        """A race that begins with these entries. On a full disk it starts all the same, unsaved."""
        name = "".join(c if c.isalnum() else "-" for c in bundle.manifest.name)[:40]
        path = self.races / f"{datetime.now():%Y-%m-%d-%H%M%S-%f}-{name}{LOG_SUFFIX}"
        race = Race(bundle, cars)
        for entry in entries:
            race.tell(*entry)
        return self._opened(stored(race, RaceLog.create(path, bundle)))

    def open_race(self, path: Path, event: str | None = None) -> Race:
        log = RaceLog.open(path, event=event)
        return self._opened(Race(log.bundle, log=log))

    def _opened(self, race: Race) -> Race:
        assert race.log
        with suppress(InputError):  # on a full disk the race must still open
            self.remember(race=str(race.log.path))
        return race
