"""A finished race read back: from a lap log or a race log, with the timekeeper's figures added."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.event.rules import Rules
from liftcoast.feeds.timing import Timing
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.lap_csv import read_lap_log
from liftcoast.pitwall.log import LOG_SUFFIX, RaceLog
from liftcoast.pitwall.race import Race, by_lap


def open_log(
    path: Path, event: str | None, default_event: str | None = None
) -> tuple[Bundle, list[Entry]]:
    """The entries of a log, and the bundle of `event` or else of the event that the log names."""
    if path.suffix == LOG_SUFFIX:
        log = RaceLog(path)
        named, entries = log.note("event"), by_lap(log.revisions())
    else:
        named, entries = read_lap_log(path)
    if not (event := event or named or default_event):
        raise InputError(f"{path} does not name its event; give one with --event")
    return Bundle(event), entries


def with_grid(
    entries: list[Entry], changes: dict[str, Any], **readings: float | None
) -> list[Entry]:
    """The entries with these settings and readings laid over those of the grid."""
    grid = by_lap(entry for entry in entries if entry.lap == 0)[0]
    given = {name: value for name, value in readings.items() if value is not None}
    return [replace(grid, **given, changes=grid.changes | changes), *(e for e in entries if e.lap)]


def with_timing(entries: list[Entry], timing: Timing, car: str | None, rules: Rules) -> list[Entry]:
    """Fill in the leader's clock, and with a `car` its lap times and attacks, where the log has none."""
    own = timing.laps_of(car) if car else {}
    filled = []
    for entry in entries:
        clock_s, found = timing.leader_clock_s(entry.lap), dict[str, Any]()
        if entry.lap and clock_s:
            found["leader_clock"] = clock_s
            # The lap count takes a stoppage off the clock, on a lap marked red, where the rules say so.
            stopped = (
                clock_s - (timing.leader_clock_s(entry.lap - 1) or 0)
                > 3 * rules.neutralisation.lap_s
            )
            entry = replace(entry, flag="red") if stopped else entry
        if entry.lap and (lap := own.get(entry.lap)):
            was_in_attack = entry.lap - 1 in own and own[entry.lap - 1].in_attack
            found |= {"lap_time": lap.lap_time_s, "attack": lap.in_attack and not was_in_attack}
        filled.append(
            replace(
                entry,
                **{name: value for name, value in found.items() if getattr(entry, name) is None},
            )
        )
    return filled


def replay(bundle: Bundle, entries: list[Entry]) -> Iterator[Advice]:
    """The advice as it stood after each entry of a lap. An entry for an earlier lap is an edit."""
    race = Race(bundle)
    for count, entry in enumerate(entries, 1):
        history = race.follow(entries[:count])
        if entry.lap:
            yield history[-1]
