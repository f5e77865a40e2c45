"""Files played as feeds, and the recordings that links make."""

import json
import runpy
import time

import pytest

from liftcoast.errors import InputError
from liftcoast.feeds.live import recording
from liftcoast.feeds.live.json_lines import JsonLines
from liftcoast.feeds.live.opening import DEMO_FILE

ANALYSIS = "NUMBER;LAP_NUMBER;LAP_TIME;ELAPSED\n" + "".join(
    f"{car};{lap};80;{80 * lap + n}\n" for n, car in enumerate(["7", "007"]) for lap in (1, 2, 3)
)


def test_a_rehearsal_steps_pauses_and_changes_speed(connect, write):
    client = connect(write(ANALYSIS))
    client.link.step()
    assert client.take().order == [("7", 1)] and client.link.paused
    client.link.step("7")
    client.link.set_speed(400)
    time.sleep(0.05)
    assert client.take().order == [("7", 2), ("007", 1)]
    began_s = time.monotonic()
    client.link.pause(False)
    assert client.until(lambda c: c.link.ended).order == [("7", 3), ("007", 3)]
    assert time.monotonic() - began_s >= 81 / 400 and client.link.status.state == "down"


def test_a_reopened_rehearsal_carries_on(connect, write):
    first = connect(write(ANALYSIS))
    first.link.step("007")
    second = connect(write(ANALYSIS), first.take().told)
    second.link.step()
    assert [(fact.car, fact.lap) for fact in second.take().told] == [("7", 2)]


def test_a_bare_rmonitor_stream_plays(connect, write, rm):
    client = connect(write(rm.laps(1, 2), "stream.txt"), speed=1e6)
    assert client.until(lambda c: c.link.ended).order == [("7", 2), ("8", 2), ("9", 2)]


def test_a_recording_that_a_kill_cut_short_is_carried_on(server, connect, home, rm):
    first = connect(server.address)
    server.send(rm.laps(1, 2))
    first.after(server).link.close()
    server.drop()
    path = home / "race.feed"
    path.write_bytes(path.read_bytes()[:-9])
    second = connect(server.address, first.told)
    server.send(rm.laps(3, 3))
    second.after(server)
    assert (
        connect(path, speed=1e6).until(lambda c: c.link.ended).order == second.order != first.order
    )


def test_a_full_recording_stops_and_the_feed_goes_on(server, connect, home, rm, monkeypatch):
    monkeypatch.setattr(recording, "MOST_RECORDING_BYTES", 500)
    client = connect(server.address)
    server.send(rm.laps(1, 9))
    assert client.after(server).order[0] == ("7", 9)
    assert (home / "race.feed").stat().st_size <= 500
    assert (
        client.link.status.state == "live" and "recording has stopped" in client.link.status.reason
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("new.feed", '{"kind": "recording", "format": 2}', "upgrade"),
        ("other.feed", "hello", "not a recording"),
        ("odd.feed", '{"kind": "recording", "format": 1, "protocol": "x"}', "unknown protocol"),
        ("empty.jsonl", "{}", "nothing of a race"),
        ("notes.csv", "a,b\n1,2", "no header row"),
    ],
)
def test_a_file_that_cannot_be_played_is_refused(connect, write, name, text, cause):
    with pytest.raises(InputError, match=cause):
        connect(write(text, name))


def test_json_lines_skip_what_is_bad_and_keep_the_rest():
    crossing = json.dumps({"kind": "crossing", "car": "7", "lap": 1, "at_s": 80}).encode()
    bad = [b"[]", b"{", b'{"kind": "feed", "address": "x"}', b"\xff", b"[" * 50_000, b"x" * 70_000]
    adapter = JsonLines()
    facts = adapter.receive(b"\r\n".join([b"\xef\xbb\xbf" + crossing, *bad, b"", crossing, b""]))
    assert ([fact.source for fact in facts], adapter.bad_lines) == (["typed"] * 2, len(bad))


def test_the_shipped_race_is_what_its_script_writes(root, tmp_path):
    runpy.run_path(root / "resources/feeds/make_demo.py")["write"](tmp_path / "demo.jsonl")
    assert (tmp_path / "demo.jsonl").read_text() == DEMO_FILE.read_text()
