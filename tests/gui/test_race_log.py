"""The race log as the window keeps it: other windows, crashes, full disks and old files."""

import json
import shutil
import threading
import time
from pathlib import Path

import pytest
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication

from liftcoast import api
from liftcoast.analysis import live_model
from liftcoast.fault_log import fault_log_path, start_fault_log
from liftcoast.reports.call import call_json

TESTS = Path(__file__).parent.parent
RACES = sorted((TESTS / "reference/races").glob("*.csv"))
RELEASED = sorted((TESTS / "released").glob("*/*.sqlite"))


def readings(at):
    return [now.report.energy_kwh for now in at.advice.history[1:]]


def test_a_second_window_watches_the_first_and_takes_over_when_it_closes(engineer):
    first = engineer()
    first.enter("50.45")
    second = engineer(None)
    assert "WATCHING" in second.header and "Another window" in second.warnings
    second.enter("48.95")
    assert "can only watch" in second.message and "saved" not in second.header
    first.activate()
    first.enter("48.9")
    second.until(lambda: second.advice.lap == 2)
    assert second.call == first.call
    first.window.close()
    second.until(lambda: "WATCHING" not in second.header)
    second.activate()
    second.retype(second.live.entry.boxes["energy"], "47.4")
    assert readings(second) == [50.45, 48.9, 47.4] and "saved" in second.header


def test_opening_the_open_race_again_does_not_lock_the_window_out(engineer):
    at = engineer()
    at.window.open_race(at.window.folder.last_race())
    at.enter("50.45")
    assert readings(at) == [50.45] and "saved" in at.header


def test_the_wall_clock_moving_under_a_safety_car_changes_nothing(engineer, monkeypatch):
    at = engineer("marrakesh-2020")
    at.drive(1)
    at.press("F2")
    wall_clock = time.time
    monkeypatch.setattr(time, "time", lambda: wall_clock() + 3600)
    at.live.header.show_ages()
    assert "out for 0:0" in at.header
    at.press("F1")
    at.drive(1)
    assert (at.advice.lap, at.advice.deducted_kwh, at.advice.pending_kwh) == (2, 0, 0)


def test_a_race_reopened_with_a_flag_out_asks_for_how_long(engineer):
    first = engineer("marrakesh-2020")
    first.drive(1)
    first.press("F2")
    first.window.close()
    at = engineer(None)
    assert at.call.startswith("LAP 2 ") and at.live.notices.flag_time.isVisible()
    assert QApplication.activeModalWidget() is None and "out for" not in at.header
    at.press("T")
    at.enter("3:20")
    assert "out for 3:2" in at.header and not at.live.notices.flag_time.isVisible()
    at.press("F1")
    at.enter("49.9")
    assert at.advice.deducted_kwh == 3


def test_out_so_far_sets_the_stopwatch(engineer):
    at = engineer("marrakesh-2020")
    at.drive(1)
    at.press("F3")
    at.press("F9")
    at.retype(at.live.setup.readings.inputs["neutral_so_far"], "130")
    at.press("F1")
    at.enter("49.9")
    assert at.advice.deducted_kwh == 2


def test_on_a_full_disk_calls_go_on_unsaved_and_are_saved_once_there_is_room(engineer, disk_full):
    at, headers = engineer(), []
    for signal in (at.live.shown, at.live.model_thread.saved):
        signal.connect(lambda *_: headers.append(at.header))
    with disk_full():
        at.enter("50.45")
        at.enter("48.95")
        call, warnings, while_full = at.call, at.warnings, list(headers)
    assert call.startswith("LAP 3 ") and warnings.startswith("!! UNSAVED")
    assert "UNSAVED" in while_full[-1] and not any("saved" in text for text in while_full)
    at.until(lambda: "saved" in at.header)
    assert readings(engineer(None)) == [50.45, 48.95]


def test_keys_typed_straight_after_enter_are_kept_and_so_is_a_quick_second_lap(engineer):
    at, release = engineer(), threading.Event()
    at.live.worker.submit(lambda _: release.wait(), lambda _: None)
    at.type("50.45\n\n48.95\n47.")
    release.set()
    at.wait()
    at.enter("45")
    assert readings(at) == [50.45, 48.95, 47.45]


def test_a_bounced_enter_does_not_confirm_a_questioned_entry(engineer, monkeypatch):
    monkeypatch.setattr("liftcoast.gui.live.entry_bar.BOUNCE_S", 60)
    at = engineer()
    at.enter("47")
    at.press("Return")
    assert "Enter it again" in at.message and at.advice.lap == 0


def test_an_entry_that_is_questioned_while_the_next_is_typed_is_named(engineer):
    at = engineer()
    at.type("504.6\n4")
    at.wait()
    assert at.message.startswith("504.6 was not entered.")
    assert at.live.entry.boxes["energy"].text() == "4"


def test_closing_the_window_records_what_was_typed(engineer):
    first = engineer()
    first.type("50.45\n48.95\n")
    first.window.close()
    assert readings(engineer(None)) == [50.45, 48.95]


def test_editing_an_old_lap_leaves_the_issued_calls_as_they_were(engineer):
    at, called = engineer(), []
    for _ in range(6):
        called.append(at.call.split()[2])
        at.drive(1)
    before = [row[:4] for row in at.table[:7]]
    at.enter(f"{readings(at)[1] - 0.5:.2f}", "", "", "", "2")
    assert [row[:4] for row in at.table[:7]] == before and readings(at)[1] < 48.6
    assert [row[1] for row in at.table[1:7]] == called


def test_an_unexpected_error_is_logged_where_help_says_and_the_race_goes_on(engineer, monkeypatch):
    start_fault_log()
    at = engineer()
    with monkeypatch.context() as broken:
        broken.setattr(live_model, "brief", lambda *_: 1 / 0)
        at.enter("50.45")
    assert at.call.startswith("NO CALL") and not at.live.race_panel.isVisible() and not at.options
    assert "ZeroDivisionError" in fault_log_path().read_text("utf-8")
    next(a for a in at.window.findChildren(QAction) if "fault log" in a.text()).trigger()
    assert str(fault_log_path()) in at.message
    at.enter("48.95")
    assert readings(at) == [50.45, 48.95] and at.call.startswith("LAP 3 ")


@pytest.mark.parametrize("event", sorted({race.stem.partition("_")[0] for race in RACES}))
def test_a_replay_agrees_with_the_command_on_every_reference_race(engineer, command, event):
    at = engineer(event)
    for race in (race for race in RACES if race.stem.startswith(f"{event}_")):
        expected = command.json("replay", race, "--event", event)
        at.live.replay(race)
        at.wait()
        assert at.live.replay_bar.slider.maximum() == len(expected)
        for step in range(1, len(expected) + 1, 6):
            at.live.replay_bar.slider.setValue(step)
            at.wait()
            assert at.json == expected[step - 1], f"{race.name}, row {step}"
        replayed = at.live.model_thread.model._replayed.calls[1:]
        assert [call_json(advice) for advice in replayed] == expected, race.name


def test_a_typed_race_gives_the_calls_of_the_python_interface(engineer):
    at, race = engineer("monaco-gen4"), api.Race("monaco-gen4")
    while call := at.advice.printed.call:
        assert race.call() == at.json
        typed = {"energy_kwh": round(call.energy_kwh - 0.02, 2), "battery_c": 25.0 + call.lap}
        at.enter(*map(str, typed.values()))
        read_out = {"target_kwh": call.epl_kwh, "q_mode": call.q_mode}
        race.tell({"kind": "reading", "lap": call.lap, **typed, **read_out})
        assert at.advice.lap == call.lap
    assert at.advice.situation.stop.done


@pytest.mark.parametrize("log", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_log_opens_whole_and_takes_another_lap(engineer, tmp_path, log):
    last = json.loads(log.with_suffix(".json").read_text("utf-8"))["last_call"]
    at = engineer(None, race=Path(shutil.copy(log, tmp_path)))
    assert (at.advice.lap, at.json["laps_to_go"]) == (last["lap"], last["laps_to_go"])
    at.enter("-")
    assert at.advice.lap == last["lap"] + 1 and "saved" in at.header


def test_a_column_that_is_not_read_is_named(engineer, write):
    at = engineer()
    at.live.replay(write("lap,energy_kwh,Tyre pressure\n1,50.45,1.4\n"))
    at.wait()
    assert "Tyre pressure" in at.warnings and not at.live.entry.isVisible()
    at.press("Escape")
    assert "Tyre pressure" not in at.warnings and at.live.entry.boxes["energy"].hasFocus()
