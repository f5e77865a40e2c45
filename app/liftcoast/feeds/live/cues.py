"""A race in a file as cues: each a batch of facts, with the time at which to play it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from liftcoast.errors import InputError
from liftcoast.event.schema import read_bytes
from liftcoast.facts.fact import Fact
from liftcoast.feeds.live.adapter import Adapter, LinkLostError
from liftcoast.feeds.live.alkamel import AlKamel
from liftcoast.feeds.live.alkamel_mapping import read_mapping
from liftcoast.feeds.live.json_lines import JsonLines
from liftcoast.feeds.live.recording import RECORDING_SUFFIX, Lines, RecordingHeader, read_recording
from liftcoast.feeds.live.rmonitor import RMonitor
from liftcoast.feeds.live.scoreboard import ORDER_WAITS_S, Scoreboard
from liftcoast.feeds.timing import Timing, read_timing

MOST_TEXT_BYTES = 20_000_000


class Cue(NamedTuple):
    """Facts that are played together."""

    at_s: float
    facts: list[Fact]


class Script(NamedTuple):
    """A whole race to rehearse."""

    cues: list[Cue]
    bad_lines: int = 0
    warnings: tuple[str, ...] = ()
    """What the file's reader set aside."""


def read_script(path: Path, data_folder: Path) -> Script:
    """A recording, JSON lines, a bare RMonitor stream or a lap analysis."""
    suffix = path.suffix.lower()
    if suffix == RECORDING_SUFFIX:
        script = _recording(path, data_folder)
    elif suffix in (".jsonl", ".ndjson", ".json"):
        script = _json_lines(read_bytes(path, MOST_TEXT_BYTES))
    elif (data := read_bytes(path, MOST_TEXT_BYTES)).startswith(b"$"):
        script = _rmonitor_stream(data)
    else:
        timing = read_timing(path)
        script = Script(list(_lap_analysis(timing)), warnings=timing.warnings)
    if not (cues := [cue for cue in script.cues if cue.facts]):
        raise InputError(f"{path} holds nothing of a race to rehearse")
    return script._replace(cues=cues)


def _lap_analysis(timing: Timing) -> Iterator[Cue]:
    board = Scoreboard()
    crossings = [
        (lap.elapsed_s, car, lap)
        for car, laps in timing.cars.items()
        for lap in laps.values()
        if lap.elapsed_s and lap.lap
    ]
    for at_s, car, lap in sorted(crossings, key=lambda crossing: crossing[:2]):
        board.cross(car, lap.lap, at_s, attack=lap.in_attack, pit=lap.ends_in_pit)
        yield Cue(at_s, board.take_news())


def _json_lines(data: bytes) -> Script:
    """A line without a race time is played straight after the line before it."""
    adapter, cues, at_s = JsonLines("feed"), [], 0.0
    for line in adapter.split(data + b"\n"):
        facts = adapter.read([line], 0.0)
        at_s = max([at_s, *(getattr(fact, "at_s", fact.told_s) or 0.0 for fact in facts)])
        cues.append(Cue(at_s, facts))
    return Script(cues, adapter.bad_lines)


def _rmonitor_stream(data: bytes) -> Script:
    """The heartbeats, which come once a second, give the pace."""
    adapter, cues, at_s = RMonitor(), [], 0.0
    for line in adapter.split(data + b"\n"):
        at_s += line.startswith(b"$F")
        cues.append(Cue(at_s, adapter.read([line], at_s)))
    return Script([*cues, _held_back(adapter, at_s)], adapter.bad_lines)


def _recording(path: Path, data_folder: Path) -> Script:
    adapters = {a.protocol: a for a in (RMonitor(), AlKamel(read_mapping(data_folder)))}
    cues, at_s = [], 0.0
    for entry in read_recording(path):
        if isinstance(entry, RecordingHeader):
            if entry.protocol not in adapters:
                raise InputError(f"{path} records an unknown protocol, {entry.protocol[:20]!r}")
            adapter = adapters[entry.protocol]
            continue
        at_s += entry.after_s
        if not isinstance(entry, Lines):
            adapter.connect(at_s)
            continue
        try:
            cues.append(Cue(at_s, adapter.read(entry.raw, at_s)))
        except LinkLostError:
            adapter.connect(at_s)
    bad_lines = sum(adapter.bad_lines for adapter in adapters.values())
    return Script([*cues, _held_back(adapter, at_s)], bad_lines)


def _held_back(adapter: Adapter, at_s: float) -> Cue:
    return Cue(at_s, adapter.read([], at_s + ORDER_WAITS_S))
