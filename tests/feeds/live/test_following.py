"""Races that follow a feed, from Python and through `liftcoast live`."""

import csv
import getpass
import io
import json
import os
import subprocess
import sys
import threading

import pytest

from liftcoast.cli import main
from liftcoast.cli.live_input import log_in
from liftcoast.errors import InputError
from liftcoast.estimation.rejoin import after_attack
from liftcoast.facts.field import FollowedFeed
from liftcoast.facts.kinds import facts_from
from liftcoast.facts.timing import Crossing
from liftcoast.feeds.live.opening import DEMO_FILE
from liftcoast.feeds.live.rmonitor import RMonitor
from liftcoast.pitwall.following import Following
from liftcoast.pitwall.opening import open_race
from liftcoast.pitwall.race import Race


class Terminal(io.StringIO):
    def isatty(self):
        return True


def reading(car, lap, energy_kwh):
    return {"kind": "reading", "car": car, "lap": lap, "energy_kwh": energy_kwh}


def json_lines(*objects):
    return "".join(json.dumps(told) + "\n" for told in objects)


@pytest.fixture
def follow(bundles):
    followed = []

    def following(event, cars, path=None):
        followed.append(Following(open_race(bundles(event), cars, path)))
        return followed[-1]

    yield following
    for following in followed:
        following.close()
        following.race.close()


@pytest.fixture
def standard_input(monkeypatch, write):
    """A file in place of standard input."""

    def given(text=""):
        monkeypatch.setattr(sys, "stdin", write(text, "input").open())

    given()
    yield given
    sys.stdin.close()


def result_in(path):
    """Each car's laps in order of finishing, read from the lap analysis with nothing of ours."""
    last = {}
    for row in csv.DictReader(
        path.open(encoding="utf-8-sig"), delimiter=";", skipinitialspace=True
    ):
        at_s = sum(
            float(part) * 60**n for n, part in enumerate(reversed(row["ELAPSED"].split(":")))
        )
        last[row["NUMBER"]] = min(last.get(row["NUMBER"], (0, 0)), (-int(row["LAP_NUMBER"]), at_s))
    return [(car, -last[car][0]) for car in sorted(last, key=last.get)]


@pytest.mark.parametrize(
    ("name", "event", "changes"),
    [
        ("marrakesh_2019_race.CSV", "marrakesh-2020", {"rules.neutralisation.remedy": "none"}),
        ("tokyo_2025_race.csv", "monaco-gen4", {"rules.laps": 38}),
    ],
)
def test_a_real_race_with_only_energy_typed(follow, until, reference_data, name, event, changes):
    result = result_in(path := reference_data / "timing" / name)
    (winner, laps), team = result[0], (result[0][0], result[6][0])
    following, called = follow(event, team), {car: set() for car in team}
    race = following.race
    race.tell(*facts_from({"kind": "reading", "car": winner, "lap": 0, "changes": changes}))
    following.start(str(path), speed=1e6)
    while not following.link.ended:
        until(lambda: following.waiting or following.link.ended)
        following.take()
        for car in team:
            if (lap := race.laps_done(car)) and lap not in called[car] and lap < laps:
                left_kwh = race.rules.energy_kwh * (1 - lap / (laps + 0.2))
                race.tell(*facts_from(reading(car, lap, round(left_kwh, 2))))
                call = race.issue(car, read_out=True).call
                assert call and call.lap == lap + 1 and call.epl_kwh > 0, (car, lap)
                called[car].add(lap)
    assert [(car.car, car.laps.done) for car in following.field().cars] == result
    assert called == {car: set(range(1, laps)) for car in team}


def test_a_killed_race_reopens_reconnects_and_has_lost_nothing(server, rm, follow, tmp_path, until):
    log = tmp_path / "race.sqlite"
    arguments = [
        "live",
        "--event=berlin-2024",
        "--car=7",
        f"--feed={server.address}",
        f"--log={log}",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "liftcoast", *arguments, "--json"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as program:
        watchdog = threading.Timer(60, program.kill)
        watchdog.start()
        server.send('$B,5,"Race"\r\n', rm.laps(1, 3))
        program.stdin.write(json_lines(reading("7", 3, 35.1)).encode())
        program.stdin.flush()
        for shown in map(json.loads, program.stdout):
            laps = [car["laps"] for car in shown["field"]]
            if laps == [3, 3, 3] and shown["field"][0]["energy_kwh"] == 35.1:
                break
        program.kill()
        watchdog.cancel()
    assert shown["feed"]["state"] == "live" and shown["calls"]["7"]["lap"] == 3
    server.drop()
    following = follow("berlin-2024", (), log)
    following.resume()
    server.send('$B,5,"Race"\r\n', rm.laps(3, 4))
    until(lambda: (following.take(), len(following.race.facts.of(Crossing)))[1] == 12)
    assert following.race.history()[3].energy.reading_kwh == 35.1
    assert log.with_suffix(".feed").read_text().count('"recording"') == 2


def test_typed_entry_goes_on_and_no_rejoin_rests_on_stale_gaps(
    server, rm, follow, until, monkeypatch
):
    following = follow("berlin-2024", ["7"])
    race = following.race
    following.start(server.address)
    server.send(rm.laps(1, 3))
    until(lambda: (following.take(), len(race.facts.of(Crossing)))[1] == 9)
    assert after_attack(following.field(), "7", race.rules).position == 2
    monkeypatch.setattr(RMonitor, "stale_after_s", 0.0)
    assert after_attack(following.field(), "7", race.rules) is None
    race.tell(*facts_from(reading("7", 2, 36.0)), *facts_from(reading("7", 4, 34.0)))
    assert race.issue().call.lap == 5 and race.history()[2].energy.reading_kwh == 36.0
    following.stop()
    assert following.field().stale and following.address is None


def test_a_rehearsal_cannot_be_played_into_a_real_race(server, rm, follow, until):
    following = follow("berlin-2024", ["7"])
    following.start(server.address)
    server.send(rm.laps(1, 1))
    until(lambda: following.take() and following.race.laps_done())
    with pytest.raises(InputError, match="start a new race"):
        following.start("demo")
    assert following.address == server.address


def test_live_prints_after_each_change_and_skips_bad_lines(standard_input, capsys):
    crossing = {"kind": "crossing", "car": "94", "lap": 1, "at_s": 74.0}
    told = json_lines(crossing, crossing, reading("7", 1, 99.0)) + "nonsense\n"
    standard_input(told + json.dumps(reading("7", 1, 37.1)))
    assert main(["live", "--event", "berlin-2024", "--car", "7", "--json"]) == 0
    out, err = capsys.readouterr()
    shown = [json.loads(line) for line in out.splitlines()]
    assert [item["calls"]["7"]["lap"] for item in shown] == [0, 1, 1]
    assert shown[-1]["feed"] is None and err.count("A line is skipped") == 2
    assert {"car": "94", "position": 1, "laps": 1, "gap_s": 0.0}.items() <= shown[-1]["field"][
        0
    ].items()


def test_the_shipped_race_gives_both_cars_a_call_on_every_lap(standard_input, command):
    text = command.text("live", "--demo", "--speed", "1e6")
    for car in "78":
        assert all(f"Car {car} · LAP {lap} of" in text for lap in range(1, 33))
        assert f"Car {car} · the flag has fallen" in text
    assert "rejoin P" in text and "+5 s penalty" in text and "NOT FEASIBLE" not in text


def test_both_cars_pitting_on_one_lap_is_warned_of(standard_input, command):
    def warnings(*laps):
        forced = [
            {"kind": "reading", "car": car, "lap": 0, "changes": {"boost_on": lap}}
            for car, lap in zip("78", laps, strict=True)
        ]
        standard_input(json_lines(*forced))
        return command.json("live", "--event", "monaco-gen4", "--car", 7, "--car", 8)[-1][
            "warnings"
        ]

    assert warnings(15, 15) == ["Cars 7 and 8 would both pit on lap 15."]
    assert warnings(15, 16) == []


def test_a_race_unlike_the_event_still_gives_the_field(standard_input, command, write, rm):
    laps = "".join(rm.lap(1, "7", lap, 21 * lap, 21) for lap in range(1, 121, 17))
    stream = write(rm.beat(1, laps=200) + laps, "stream.txt")
    *_, last = command.json("live", "--car", 7, "--feed", stream, "--speed", "1e6")
    assert [(car["car"], car["laps"]) for car in last["field"]] == [("7", 120)]


def test_live_refuses_a_certificate_that_nobody_accepted(tls_server, standard_input, command):
    refusal = command.refusal("live", "--car", 7, "--feed", tls_server.address)
    assert "--fingerprint" in refusal and tls_server.received == b""


@pytest.mark.parametrize("answer", ["yes", "no"])
def test_a_terminal_is_asked_for_the_certificate_and_then_the_password(
    tls_server, connect, monkeypatch, until, answer
):
    typed, shown = Terminal(f"{answer}\n"), Terminal()
    monkeypatch.setattr(sys, "stdin", typed)
    monkeypatch.setattr(sys, "stderr", shown)
    monkeypatch.setattr(getpass, "getpass", lambda prompt: tls_server.password)
    link = connect(tls_server.address).link
    if answer == "no":
        with pytest.raises(InputError, match="not accepted"):
            log_in(link)
        assert link.status.needs == "fingerprint" and tls_server.received == b""
    else:
        log_in(link)
        until(lambda: any(command == "JOIN" for command, *_ in tls_server.commands))
    assert tls_server.fingerprint in shown.getvalue().replace(":", "").lower()


def test_live_logs_in_from_the_keyring_and_ends_with_its_pipe(
    tls_server, stored_passwords, command, monkeypatch, until, tmp_path, home
):
    stored_passwords["liftcoast", "team@127.0.0.1"] = tls_server.password
    reading_end, writing_end = os.pipe()

    def close_after_login():
        try:
            until(lambda: len(tls_server.commands) > 1)
        finally:
            os.close(writing_end)

    threading.Thread(target=close_after_login).start()
    with os.fdopen(reading_end) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        accepted = ["--fingerprint", tls_server.fingerprint, "--log", tmp_path / "race.sqlite"]
        shown = command.json("live", "--car", 7, "--feed", tls_server.address, *accepted)
    assert tls_server.commands[0][0] == "LOGIN" and tls_server.password not in json.dumps(shown)
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert len(written) >= 3 and not any(tls_server.password.encode() in data for data in written)


def test_with_a_feed_and_no_pipe_live_runs_until_ctrl_c(server, rm, in_terminal, stop_key):
    arguments = ["live", "--car=7", f"--feed={server.address}", "--json"]
    with in_terminal(
        [sys.executable, "-m", "liftcoast", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as program:
        server.send(rm.laps(1, 1))
        assert any(json.loads(line)["field"] for line in program.stdout)
        program.press(stop_key)
        assert json.loads(program.stdout.readlines()[-1])["field"] and program.wait() == 0


WATCH_SOCKETS = """
import sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event, file=sys.stderr))
from liftcoast.cli import main
sys.exit(main(sys.argv[1:]))
"""


def test_without_a_named_server_no_socket_opens(server, write):
    def socket_events(*arguments):
        program = [sys.executable, "-c", WATCH_SOCKETS, "live", "--car=7", *arguments]
        ended = subprocess.run(
            program, input=json_lines(reading("7", 1, 50)), capture_output=True, text=True
        )
        assert ended.returncode == 0 and "LAP" in ended.stdout
        events = {word for word in ended.stderr.split() if word.startswith("socket.")}
        return events - {"socket.gethostname"}  # Python asks Windows for the computer's name

    opening = write(b"".join(DEMO_FILE.read_bytes().splitlines(keepends=True)[:30]), "start.jsonl")
    assert socket_events() == socket_events(f"--feed={opening}", "--speed=1e6") == set()
    named = socket_events(f"--feed={server.address}")
    assert "socket.connect" in named and "socket.bind" not in named


def test_a_log_from_another_computer_connects_to_nothing(bundles):
    race = Race(bundles("berlin-2024"))
    race.tell(FollowedFeed(address="rmonitor://127.0.0.1:9", source="feed"))
    following = Following(race)
    following.resume()
    assert following.link is None and following.address is None
