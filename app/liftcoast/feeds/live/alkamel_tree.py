"""The one tree that Al Kamel's snapshots and differences build up, and its rows."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from liftcoast.feeds.live.adapter import LinkLostError

MOST_TREE_KEYS = 1_000_000

INFO = "timing.session.info"
ENTRY = "timing.session.entry"
GRID = "timing.session.startingGrid"
STATUS = "timing.session.status"
STANDINGS = "timing.session.standings.overall.active"
CROSSINGS = "timing.liveEvents.fl"
LAPS = "timing.analysis.laps"
MESSAGES = "raceControl.messages"
WEATHER = "weather.currentData"
CHANNELS = (INFO, ENTRY, GRID, STATUS, STANDINGS, CROSSINGS, LAPS, MESSAGES, WEATHER)

Branch = dict[str, Any]
Milliseconds = Annotated[float, Meta(ge=-1e14, le=1e14)]
R = TypeVar("R", bound="TreeRow")


class TreeRow(msgspec.Struct, frozen=True, rename="camel"):
    """The keys that are read from one row. Numbers may come as text, and other keys are passed over."""

    @classmethod
    def of(cls: type[R], branch: Branch) -> R:
        given = {key: value for key, value in branch.items() if value != ""}
        return msgspec.convert(given, cls, strict=False)


class SessionInfo(TreeRow, frozen=True):
    session_db_id: str | int | None = None
    name: str = ""
    type: str = "RACE"


class StatusRow(TreeRow, frozen=True):
    current_flag: str = ""
    final_type: str = ""
    final_laps: int = 0
    final_time: Milliseconds = 0
    session_start_time: Milliseconds | None = None
    stop_time: Milliseconds = 0
    stopped_milli_seconds: Milliseconds = 0
    is_session_running: bool | None = None
    is_finished: bool = False


class Entry(TreeRow, frozen=True):
    number: str | int | None = None
    name: str = ""
    first_name: str = ""
    last_name: str = ""


class StandingRow(TreeRow, frozen=True):
    participant: str | int | None = None
    position: int = 0
    lap_number: int = 0
    gap_first_laps: int | str = 0
    gap_first_time: float | str = 0
    status: str | int = ""


class LineCrossing(TreeRow, frozen=True):
    participant: str | int
    lap_number: int
    elapsed_time: Milliseconds
    is_pit: bool | None = None


class AnalysedLap(TreeRow, frozen=True):
    start_time: Milliseconds | None = None
    time: Milliseconds = 0


class Message(TreeRow, frozen=True):
    text: str = ""
    day_time: Milliseconds = 0


class WeatherRow(TreeRow, frozen=True):
    ambient_temperature: float | None = None


class Tree:
    def __init__(self) -> None:
        self.root: Branch = {}
        self._keys = 0

    def merge(self, difference: Branch) -> None:
        """A null deletes, a branch is merged, and anything else replaces what was there."""
        self._merge(self.root, difference)
        if self._keys > MOST_TREE_KEYS:
            raise LinkLostError(f"The feed holds more than the limit of {MOST_TREE_KEYS:,} values")

    def _merge(self, branch: Branch, difference: Branch) -> None:
        for key, value in difference.items():
            if value is None:
                branch.pop(key, None)
                continue
            self._keys += key not in branch
            if isinstance(value, list):
                branch[key], value = {}, _numbered(value)
            if not isinstance(value, dict):
                branch[key] = value
                continue
            if not isinstance(branch.get(key), dict):
                branch[key] = {}
            self._merge(branch[key], value)


def _numbered(items: list[Any]) -> Branch:
    return {str(number): item for number, item in enumerate(items, 1)}


def branch_at(branch: Any, *keys: str) -> Branch:
    """What lies under these keys; empty if that is not a branch."""
    for key in keys:
        branch = branch.get(key) if isinstance(branch, dict) else None
    if isinstance(branch, list):
        return _numbered(branch)
    return branch if isinstance(branch, dict) else {}


def channel_of(root: Branch, channel: str) -> Branch:
    return branch_at(root, *channel.split("."))


def changed_rows(branch: Branch, difference: Branch) -> Iterator[tuple[str, Branch]]:
    """The whole rows that a difference touched."""
    return ((key, branch[key]) for key in difference if isinstance(branch.get(key), dict))


def under(channel: str, value: Any) -> Branch:
    """A difference that holds this value at a channel's place."""
    for key in reversed(channel.split(".")):
        value = {key: value}
    assert isinstance(value, dict)
    return value
