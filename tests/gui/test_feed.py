"""The window with a feed and two cars. Its servers are the tests' own, on the loopback address."""

import socket
import subprocess
import sys
from pathlib import Path

import keyring
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication
from tests.feeds.live.conftest import AlKamelServer, Lines, Server

from liftcoast import cli
from liftcoast.analysis.launch import Launch
from liftcoast.feeds.live import server_link
from liftcoast.feeds.live.rmonitor import RMonitor
from liftcoast.feeds.timing import read_timing
from liftcoast.pitwall.race import Race

RM, RUN = Lines(), '$B,5,"Race"\r\n'


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(server_link, "RETRY_S", (0.01,))
    yield (server := Server())
    server.close()


def field(at):
    """Each car's cells by column, in the order shown."""
    shown = at.live.race_panel.field.table.source
    keys = [column.key for column in shown.table.columns]
    return {row[1].strip("► "): dict(zip(keys, row, strict=True)) for row in shown.texts}


def until_laps(at, laps):
    at.until(lambda: {row["laps"] for row in field(at).values()} == {str(laps)})
    at.wait()


def plot_labels(at):
    return [mark.text for mark in at.live.race_panel.plots.gaps.marks if hasattr(mark, "text")]


def readings(advice):
    return {now.lap: kwh for now in advice.history if (kwh := now.report.energy_kwh)}


def test_cars_and_a_feed_are_named_in_the_window(engineer, server):
    at = engineer("berlin-2024")
    at.control("F")
    at.enter("7 8")
    at.enter(server.address)
    assert QApplication.activeModalWidget() is None and at.live.entry.boxes["energy"].hasFocus()
    server.send(RUN, '$A,"9","9",1,"<b>Ann</b>","<i>Lee","",1\r\n', RM.laps(1, 3))
    until_laps(at, 3)
    assert [line[:6] for line in (at.line(0), at.line(1))] == ["LAP 4 ", "LAP 4 "]
    assert "feed 0." in at.header and list(field(at)) == ["7", "8", "9"]
    ninth = field(at)["9"]
    assert (ninth["gap"], ninth["ahead"], ninth["pace"], ninth["attacks"]) == (
        "2.0", "1.0", "1:20.0", "?",
    )  # fmt: skip
    assert "<i>Lee" in ninth["name"] and "unknown" in at.live.race_panel.field.note.text()
    assert at.live.setup.feed.status.textFormat() == Qt.TextFormat.PlainText


def test_a_silent_or_lost_feed_never_looks_fresh_and_typing_goes_on(engineer, server, monkeypatch):
    at = engineer("berlin-2024", cars=("8",), feed=server.address)
    server.send(RUN, RM.laps(1, 2))
    until_laps(at, 2)
    assert any(label.startswith("attack: P") for label in plot_labels(at))
    assert any(", behind " in option for option in at.options)
    monkeypatch.setattr(RMonitor, "stale_after_s", 0.0)
    at.until(lambda: "NOT LIVE" in at.live.race_panel.field.note.text())
    assert "feed STALE" in at.header and not any("attack" in label for label in plot_labels(at))
    assert not any(", behind " in option for option in at.options)
    server.close()
    server.drop()
    at.until(lambda: "feed DOWN" in at.header and "No link to" in at.warnings)
    at.enter("36.4")
    at.enter("35.4")
    assert readings(at.advice) == {2: 36.4, 3: 35.4} and at.call.startswith("LAP 4 ")


def test_a_watching_window_vouches_for_no_gaps_and_takes_the_feed_over(engineer, server):
    first = engineer("berlin-2024", cars=("7",), feed=server.address)
    server.send(RUN, RM.laps(1, 2))
    until_laps(first, 2)
    at = engineer(None)
    note = at.live.race_panel.field.note
    assert "NOT LIVE" in note.text() and server.connections == 1
    server.send(RM.laps(3, 3))
    until_laps(at, 3)
    assert "NOT LIVE" in note.text() and "other window" in at.header
    first.window.close()
    at.enter("35.4")
    at.until(lambda: server.connections == 2)


def test_readings_that_are_late_or_early_land_on_their_laps(engineer, server):
    at = engineer("berlin-2024", cars=("7",), feed=server.address)
    planned = {lap.lap: round(lap.energy_kwh, 2) for lap in at.advice.plan.laps}
    server.send(RUN)
    for crossed, lap in ((1, 1), (1, 2), (4, 3), (4, 4), (5, 6)):
        server.send(RM.laps(max(at.live.view.field.leader_s, default=0) + 1, crossed))
        until_laps(at, crossed)
        at.enter(f"{planned[lap]}")
        assert at.message == f"Taken as lap {lap}."
    assert readings(at.advice) == {lap: planned[lap] for lap in (1, 2, 3, 4, 6)}


def test_a_keyed_flag_overrules_the_feed_and_says_so_once_the_feed_is_green(engineer, server):
    at = engineer("berlin-2024", cars=("7",), feed=server.address)
    server.send(RUN, RM.laps(1, 2), RM.beat(170, "Yellow"))
    at.until(lambda: "YELLOW" in at.header)
    at.press("F2")
    assert "SAFETY CAR" in at.header and "feed shows green" not in at.warnings
    server.send(RM.beat(200))
    at.until(lambda: "feed shows green" in at.warnings)
    at.press("F1")
    assert "GREEN" in at.header and "feed shows green" not in at.warnings


def test_a_rival_is_noted_in_a_few_keys(engineer, server):
    at = engineer("berlin-2024", cars=("7",), feed=server.address)
    server.send(RUN, RM.laps(1, 4))
    until_laps(at, 4)
    for note in ("9 a", "9 88"):
        at.press("F11")
        at.enter(note)
    assert (field(at)["9"]["attacks"], field(at)["9"]["energy"]) == ("*1 left, ON", "88.0")
    server.send(RM.laps(5, 5))
    until_laps(at, 5)
    assert field(at)["9"]["energy"].startswith("~85") and at.live.entry.boxes["energy"].hasFocus()


def test_two_cars_share_the_flags_and_one_key_switches_the_entry(engineer):
    at = engineer("monaco-gen4", cars=("7", "8"))
    assert len({advice.plan.boost_lap.lap for advice in at.live.view.calls.values()}) == 2
    at.type("49.25\n")
    at.qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_F10)
    at.enter("49.05")
    assert "CAR 8" in at.live.entry.captions["energy"].text()
    assert [readings(advice) for advice in at.live.view.calls.values()] == [{1: 49.25}, {1: 49.05}]
    at.press("F2")
    assert [advice.outlook.flag for advice in at.live.view.calls.values()] == ["sc", "sc"]


def test_al_kamel_is_logged_in_to_without_a_dialog(engineer, monkeypatch, home):
    monkeypatch.setattr(server_link, "RETRY_S", (0.01,))
    monkeypatch.setattr(keyring, "get_password", lambda *_: None)
    server = AlKamelServer()
    at = engineer("berlin-2024", cars=("7",), feed=server.address)
    form = at.live.setup.feed
    at.until(lambda: "fingerprint" in at.warnings)
    at.control("F")
    assert server.fingerprint[-2:].upper() in form.status.text() and server.received == b""
    form.accept.click()
    at.until(lambda: "password" in form.status.text())
    at.retype(form.password, server.password)
    at.until(lambda: server.commands)
    server.close()
    assert server.commands[0][2]["password"] == server.password and not form.password.text()
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert server.password.encode() not in stored


def test_a_killed_window_reopens_reconnects_and_has_lost_nothing(engineer, server):
    typist = [sys.executable, Path(__file__).with_name("typist.py"), "--event=berlin-2024"]
    with subprocess.Popen(
        [*typist, "--car=7", f"--feed={server.address}"], stdout=subprocess.PIPE, text=True
    ) as window:
        server.send(RUN, RM.laps(1, 5))
        saved = next(line.split() for line in window.stdout if int(line.split()[1]) > 8)
        window.kill()
    server.drop()
    at = engineer(None)
    assert readings(at.advice)[int(saved[1])] == float(saved[2])
    assert {row["laps"] for row in field(at).values()} == {"5"}
    server.send(RUN, RM.laps(5, 6))
    until_laps(at, 6)
    assert server.connections == 2


def test_the_same_options_carry_on_with_a_race_and_others_start_a_new_one(engineer, server):
    def reopened(**options):
        at = engineer(None, **options)
        at.window.close()
        return at.advice.lap, at.advice.planner.bundle.address

    first = engineer("berlin-2024", cars=("7",), feed=server.address)
    first.enter("37.3")
    first.window.close()
    assert reopened(cars=("7",), feed=server.address) == (1, "berlin-2024")
    assert reopened(cars=("9",)) == (0, "berlin-2024")


def test_one_menu_item_rehearses_the_shipped_race_with_pause_step_and_speed(engineer):
    at = engineer()
    next(a for a in at.window.findChildren(QAction) if "Rehearse" in a.text()).trigger()
    at.wait()
    for lap in (1, 2, 3):
        at.control("N")
        at.until(lambda lap=lap: at.advice.lap == lap)
    assert len(field(at)) == 22 and "REHEARSAL" in at.header and at.live.view.link.paused
    at.live.rehearsal.speed.setCurrentIndex(at.live.rehearsal.speed.count() - 1)
    at.live.rehearsal.speed.activated.emit(0)
    at.control("Space")
    at.until(lambda: at.advice.history[3].report.energy_kwh)
    assert at.live.view.link.speed == 30
    at.press("F12")
    assert at.live.race_panel.laps.isVisible() and at.table[3][5] != ""


def test_the_options_reach_the_window(monkeypatch, command):
    launches = []
    monkeypatch.setattr(Launch, "check", lambda launch: launches.append(launch) or sys.exit())
    for options in (
        ["--feed=rmonitor://127.0.0.1:1", "--car=7", "--car=8"],
        ["--demo", "--speed=5"],
    ):
        with pytest.raises(SystemExit):
            cli.main(options)
    assert launches == [
        Launch(cars=("7", "8"), feed="rmonitor://127.0.0.1:1"),
        Launch("monaco-gen4", None, ("7", "8"), "demo", 5),
    ]
    monkeypatch.undo()
    assert "named twice" in command.refusal("--car=7", "--car=7")
    assert "secret" not in command.refusal("--feed=alkamel://team:secret@127.0.0.1")


def test_without_a_named_feed_no_socket_opens(engineer, server, monkeypatch):
    """Nor does practising from a race that had one."""
    first = engineer("berlin-2024", cars=("7",), feed=server.address)
    first.enter("37.3")
    server.send()
    log = first.window.folder.last_race()
    first.window.close()
    opened = []
    monkeypatch.setattr(socket.socket, "__init__", lambda *made: opened.append(made))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *asked: opened.append(asked))
    at = engineer("monaco-gen4", cars=("7", "8"))
    at.drive(2)
    at.live.replay(log)
    at.wait()
    at.press("Right")
    at.live.replay_bar.practise.click()
    at.wait()
    at.drive(1)
    assert at.advice.lap == 2 and not opened and "feed" not in at.header


def test_marrakesh_2019_is_followed_with_two_cars_and_only_energy_typed(
    engineer, reference_data, monkeypatch
):
    monkeypatch.setattr(Race, "ranking_job", lambda *_: None)  # it is tested apart, and is slow
    path = reference_data / "timing/marrakesh_2019_race.CSV"
    crossings = read_timing(path).crossings()
    last = {crossing.car: crossing for crossing in crossings}
    result = sorted(last, key=lambda car: (-last[car].lap, last[car].at_s))
    cars, laps = (result[0], result[6]), last[result[0]].lap
    at = engineer("marrakesh-2020", cars=cars, feed=str(path), speed=0.01)
    used_kwh = dict.fromkeys(cars, 0.0)
    for crossing in (each for each in crossings if each.car in cars and each.lap < laps):
        car, lap = crossing.car, crossing.lap
        used_kwh[car] += at.live.view.calls[car].printed.call.epl_kwh
        if at.advice.car != car:
            at.press("F10")
        at.control("N")
        at.until(lambda lap=lap: at.advice.lap == lap)
        at.enter(f"{52 - used_kwh[car]:.2f}")
        if "Enter it again" in at.message:  # the made-up energy knows nothing of the safety car
            at.confirm()
        assert at.message == f"Taken as lap {lap}."
        assert at.line(cars.index(car)).startswith(f"LAP {lap + 1} ")
    at.live.view.link.set_speed(1e6)
    at.live.view.link.pause(False)
    at.until(lambda: "has ended" in at.warnings)
    assert [(car, int(row["laps"])) for car, row in field(at).items()] == [
        (car, last[car].lap) for car in result
    ]
