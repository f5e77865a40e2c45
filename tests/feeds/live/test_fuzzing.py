"""Damaged streams give no crash, no hang and no fact that a log would refuse.

LIFTCOAST_FUZZ_S=150 runs each of the four readers for that many seconds, in place of a few rounds.
"""

import itertools
import json
import os
import random
import re
import time
from contextlib import suppress

import msgspec
import pytest

from liftcoast.errors import InputError
from liftcoast.estimation.field import read_field
from liftcoast.estimation.rejoin import after_stop
from liftcoast.facts.kinds import checked
from liftcoast.facts.standing import StandingFacts
from liftcoast.feeds.live.adapter import LinkLostError
from liftcoast.feeds.live.alkamel import AlKamel
from liftcoast.feeds.live.alkamel_mapping import AttackChannel, read_mapping
from liftcoast.feeds.live.cues import read_script
from liftcoast.feeds.live.json_lines import JsonLines
from liftcoast.feeds.live.opening import DEMO_FILE
from liftcoast.feeds.live.recording import Recorder
from liftcoast.feeds.live.rmonitor import RMonitor
from liftcoast.reports.field import field_json, field_table, rejoin_json

ROUNDS = 60
ODD_VALUES = [
    *(b"", b"0", b"1", b"2", b"-1", b"999", b"1e308", b"9" * 30, b"null", b"true", b"[]", b"[1]"),
    *(b"{}", b'{"a":{}}', b'""', b'"7"', b'"nan"', b'"inf"', b'"\\ud800"', b'"1 L"', b"\xff\x00"),
    *(b'"00:00:00.000"', b'"23:59:59.999"', b'"99:99:99"', b"[" * 3000, b'"\xd9\xa3"', b"\r"),
]
VALUE = re.compile(rb'"[^"]*"|[\d.]+|true|false|\{[^{}]*\}')


def alkamel_lines():
    def line(tree):
        return b"JSON:::" + json.dumps(tree).encode()

    status = {"currentFlag": "GREEN", "sessionStartTime": 5000, "isSessionRunning": True}
    status |= {"finalTime": 2700_000, "finalLaps": 30, "finalType": "BY_TIME", "stopTime": 0}
    info, entry = {"sessionDbId": "a", "name": "Race", "type": "RACE"}, {"7": {"name": "Seven"}}
    yield b'LOGIN:1+::{"pingRate":"20","timeout":"40"}'
    yield line({"timing": {"session": {"info": info, "status": status, "entry": entry}}})
    for lap, car in itertools.product(range(1, 7), "78"):
        row = {"participant": car, "lapNumber": lap, "elapsedTime": 80_000 * lap, "isPit": lap == 4}
        laps = {car: {"laps": {lap: {"startTime": 80_000 * lap - 75_000, "time": 80_000}}}}
        active = {car: row | {"position": int(car) - 6, "gapFirstLaps": 0, "status": "RUNNING"}}
        yield line({"timing": {"attack": {car: {"on": lap in (3, 4)}}, "liveEvents": {"fl": row}}})
        yield line({"timing": {"analysis": {"laps": laps}}})
        yield b"JSON:9:timing.session.standings.overall.active:" + json.dumps(active).encode()
    yield line({"raceControl": {"messages": {"1": {"text": "Hello", "dayTime": 9000}}}})
    yield line({"weather": {"currentData": {"ambientTemperature": 21.5}}})
    yield from (b"ACK:2+::", b'ERROR:::{"reason":"Busy","advice":"Wait"}')


def damaged(lines, chance):
    lines = list(lines)
    for _ in range(chance.choice((1, 3, 10, 30))):
        at, other = chance.randrange(len(lines)), chance.choice(lines)
        line, cut = lines[at], chance.randint(0, len(lines[at]))
        match chance.randrange(8):
            case 0:
                lines[at] = line[:cut] + other[cut:]
            case 1:
                lines[at] = line[:cut] + chance.randbytes(chance.randint(0, 4)) + line[cut + 1 :]
            case 2:
                lines.insert(at, other)
            case _ if values := list(VALUE.finditer(line)):
                value = chance.choice(values)
                swap = chance.choice(ODD_VALUES + VALUE.findall(other))
                lines[at] = line[: value.start()] + swap + line[value.end() :]
    return b"\r\n".join(lines) + b"\r\n"


def fed(adapter, stream, chance):
    facts, at = [], 0
    while at < len(stream):
        piece = stream[at : at + chance.choice((1, 7, 200, 3000))]
        at += len(piece)
        try:
            facts += adapter.receive(piece, at / 100)
            adapter.outgoing(at / 100)
        except LinkLostError:
            adapter.connect(at / 100)
        if chance.random() < 0.005:
            adapter.connect(at / 100)
    return facts


@pytest.fixture
def readers(rm, tmp_path):
    stream = '$B,5,"Race"\r\n$A,"8","88",1,"A","B","",1\r\n' + rm.beat(1, laps=9, remaining_s=900)
    stream += rm.laps(1, 6) + '$COR,"8","8",2,"00:02:41.012","+00:00:00.012"\r\n$I,"1","2"'
    rmonitor, demo = stream.encode().splitlines(), DEMO_FILE.read_bytes().splitlines()
    told = [line for line in demo if b'"car"' not in line or re.search(rb'"(7|25|55)"', line)][:90]
    attack = AttackChannel("timing.attack", "on")
    mapping = msgspec.structs.replace(read_mapping(tmp_path), attack=attack)
    recorder = Recorder(path := tmp_path / "race.feed", "rmonitor")
    for second, line in enumerate(rmonitor):
        recorder.write(second, [line])
    recorder.close()
    recorded = path.read_bytes().splitlines()

    def alkamel(chance):
        (adapter := AlKamel(mapping)).log_in("team", "password")
        return fed(adapter, damaged(alkamel_lines(), chance), chance)

    def recording(chance):
        path.write_bytes(damaged(recorded, chance))
        with suppress(InputError):
            return [fact for cue in read_script(path, tmp_path).cues for fact in cue.facts]
        return []

    return {
        "rmonitor": lambda chance: fed(RMonitor(), damaged(rmonitor, chance), chance),
        "json": lambda chance: fed(JsonLines(), damaged(told, chance), chance),
        "alkamel": alkamel,
        "recording": recording,
    }


@pytest.mark.parametrize("reader", ["rmonitor", "alkamel", "json", "recording"])
def test_a_damaged_stream_still_gives_a_field(readers, bundles, reader):
    rules, cars = bundles("monaco-gen4").event.rules, 0
    end_s = time.monotonic() + float(os.environ.get("LIFTCOAST_FUZZ_S", 0))
    for seed in itertools.takewhile(
        lambda n: n < ROUNDS or time.monotonic() < end_s, itertools.count()
    ):
        try:
            facts = readers[reader](random.Random(seed))
            for fact in facts:
                assert checked(type(fact), json.loads(msgspec.json.encode(fact))) == fact
            field = read_field(StandingFacts(facts), rules)
            rejoin = rejoin_json(after_stop(field, "7", rules))
            json.dumps([field_json(field), rejoin], allow_nan=False)
            assert str(field_table(field, rules)).replace("\n", "").isprintable()
        except BaseException as error:
            error.add_note(f"seed {seed}")
            raise
        cars += len(field.cars)
    print(f"{reader}: {seed + 1} streams")
    assert cars > seed / 2, "the damage should leave many streams readable"
