import threading

import pytest
from PySide6.QtCore import QRect, Qt
from PySide6.QtWidgets import QApplication

from liftcoast.pitwall.data_folder import DataFolder
from liftcoast.reports.words import clock


def test_a_typed_state_changes_the_call_the_table_and_the_plots(engineer):
    at = engineer()
    picture = at.live.race_panel.plots.grab().toImage()
    assert at.call.startswith("LAP 1 ")
    at.enter("18,11", "43.5", "", "", "22")
    assert at.call.startswith("LAP 23 1.50 kWh 2.88 %")  # (18.11 - 0.05) / 12, rounded down
    assert at.table[22][5:8] == ["18.11", "34.8", "43.5"]
    assert at.live.race_panel.plots.grab().toImage() != picture
    assert "saved" in at.header


def test_a_whole_race_with_a_safety_car_by_keyboard_alone(engineer):
    at = engineer("marrakesh-2020")
    energy_kwh, battery_c, clock_s, said = 52.0, 25.0, 0.0, []
    at.live.model_thread.model.clock = lambda: 1e9 + clock_s
    while at.advice.call:
        lap, call = at.advice.lap + 1, at.advice.printed.call
        said.append(at.call)
        if lap == 3:
            at.press("F7")  # the zone is missed
        if lap == 4:
            at.press("F5")
        if lap == 12:
            at.press("F2")
            assert "SAFETY CAR" in at.header and "deducted" in at.warnings
        if lap == 14:
            at.press("F1")
        neutral = lap in (12, 13)
        lap_s = 130 if neutral else call.lap_time_s
        energy_kwh, clock_s = energy_kwh - (0.5 if neutral else call.epl_kwh), clock_s + lap_s
        battery_c = battery_c if neutral else call.battery_c
        at.enter(
            "-" if lap == 20 else f"{energy_kwh:.2f}",
            f"{battery_c:.1f}",
            clock(lap_s),
            clock(clock_s),
        )
        assert (at.advice.lap, at.message) == (lap, "")
    assert "ATTACK 4:00" in said[2] and "ATTACK 4:00" in said[3]
    assert (
        at.advice.lap,
        at.advice.situation.deducted_kwh,
        at.advice.situation.attacks.left(at.advice.situation.rules),
    ) == (33, 4, 0)
    assert "CHEQUERED FLAG" in at.call and at.advice.plan.feasible and 0.04 < energy_kwh - 4 < 0.1
    at.enter("4.0")
    assert "the flag fell" in at.message


def test_an_implausible_entry_is_questioned_in_place(engineer):
    at = engineer()
    box = at.live.entry.boxes["energy"]
    at.enter("504.6")
    assert "Did you mean 50.46 kWh" in at.message and box.text() == "504.6"
    at.retype(box, "47")
    assert "Enter it again" in at.message and at.advice.lap == 0
    at.confirm()
    assert at.advice.lap == 1 and QApplication.activeModalWidget() is None


def test_percent_shows_its_base_and_undo_takes_a_lap_back(engineer):
    at = engineer()
    at.control("P")
    assert at.live.entry.captions["energy"].text() == "energy % of 52 kWh"
    at.enter("97.1")
    assert at.advice.situation.report.energy_pct == 97.1
    at.control("Z")
    assert at.advice.lap == 0


def test_editing_an_old_lap_recomputes_what_follows(engineer):
    at = engineer()
    for lap in range(1, 7):
        at.enter(f"{52 - 1.55 * lap:.2f}")
    assert at.advice.situation.attacks.left(at.advice.situation.rules) == 0
    table = at.live.race_panel.laps
    table.setCurrentIndex(table.model().index(5, 3))
    table.setFocus()
    at.press("Return")
    at.press("Delete")
    at.press("Return")
    at.qtbot.waitUntil(lambda: at.live.entry.boxes["energy"].hasFocus())
    at.wait()
    assert at.advice.situation.attacks.left(at.advice.situation.rules) == 1 and at.call.startswith(
        "LAP 7"
    )


def test_a_reading_typed_with_the_table_in_focus_is_a_new_lap(engineer):
    at = engineer()
    at.enter("50.45")
    at.live.race_panel.laps.setCurrentIndex(at.live.race_panel.laps.model().index(1, 5))
    at.live.race_panel.laps.setFocus()
    at.press("4")
    at.enter("8.95")
    assert [past.report.energy_kwh for past in at.advice.history] == [
        None,
        50.45,
        48.95,
    ]


def test_an_old_answer_never_looks_fresh_and_a_bounced_key_enters_one_lap(engineer, qtbot):
    at, release = engineer(), threading.Event()
    at.live.worker.submit(lambda _: release.wait(), lambda _: None)
    qtbot.keyClicks(QApplication.focusWidget(), "50.5")
    for _ in range(2):
        qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    shown = at.call + at.header
    release.set()
    at.wait()
    assert "kWh" not in shown and "saved" not in shown
    assert (at.advice.lap, at.message) == (1, "")


def test_rules_and_official_figures_are_edited_during_the_race(engineer):
    at = engineer()
    at.enter("50.5")
    at.press("F9")
    at.retype(at.live.setup.readings.inputs["official_laps"], "36")
    assert "35 to go" in at.header
    at.live.setup.setCurrentIndex(2)
    at.retype(at.live.setup.rules.inputs["attack.splits_s"], "2:00 2:00; 60 180")
    assert at.advice.plan.laps[1].attack_s in (60, 120, 180)
    at.retype(at.live.setup.rules.inputs["race_power_kw"], "220")
    assert "retrain" in at.message and at.live.setup.rules.inputs["race_power_kw"].text() == "200"


def test_a_split_and_a_boost_are_keyed_in(engineer):
    at = engineer("monaco-gen4")
    at.enter("49.3")
    at.enter("47.6")
    offered = []
    for _ in range(4):
        at.press("F5")
        offered.append(at.live.entry.boxes["attack_s"].text())
    assert sorted(offered) == ["", "120", "240", "360"]
    for _ in range(offered.index("360") + 1):
        at.press("F5")
    at.enter("45.9")
    assert [lap.attack_s for lap in at.advice.plan.laps if lap.attack] == [120]
    at.press("F6")
    at.retype(at.live.entry.boxes["energy"], "47.4")
    assert at.advice.situation.stop.done and "outside its window" in at.warnings


def test_a_call_below_the_range_or_against_a_rule_is_not_shown_as_a_plan(engineer):
    at = engineer()
    at.enter("2.0", "", "", "", "32")
    at.confirm()
    assert "BELOW RANGE" in at.call and "outside the model" in at.warnings
    at.live.act(lambda keys: keys.amend(battery_c=65.0, confirmed=True))
    at.wait()
    assert "NOT FEASIBLE" in at.call and at.warnings.startswith("!! The battery")


def test_it_reopens_the_race_and_a_second_race_carries_nothing_over(engineer):
    first = engineer()
    grid = first.json
    first.enter("50.4", "21.9")
    first.window.close()
    at = engineer(None)
    assert at.json == first.json
    at.window.new_race("marrakesh-paper")
    at.wait()
    assert at.json == grid and len(list(DataFolder().races.glob("*.sqlite"))) == 2


def test_a_damaged_log_or_bundle_gives_a_message_and_the_race_goes_on(engineer, write, tmp_path):
    at = engineer()
    for opening, said in (
        (lambda: at.window.open_race(write("junk" * 99, "bad.sqlite")), "bad.sqlite"),
        (lambda: at.window.new_race(tmp_path), "not a bundle"),
    ):
        opening()
        at.wait()
        assert said in at.message and at.call.startswith("LAP 1 ")


def test_a_replay_is_stepped_through_and_practised_from(engineer, root, tmp_path, command):
    at = engineer("marrakesh-2020")
    at.live.replay(root / "docs/examples/lap_log.csv")
    at.wait()
    for _ in range(6):
        at.press("Right")
    expected = command.json(
        "replay", root / "docs/examples/lap_log.csv", "--event", "marrakesh-2020"
    )
    assert at.json == expected[5] and "REPLAY" in at.header
    at.live.replay_bar.practise.click()
    at.wait()
    at.enter("42.93")
    at.live.export_log(tmp_path / "log.csv")
    at.live.export_sheet(tmp_path / "sheet.csv", at.window.exports)
    at.wait()
    assert command.json("replay", tmp_path / "log.csv")[-1] == at.json
    assert f",8,{at.advice.printed.call.epl_kwh}," in (tmp_path / "sheet.csv").read_text("utf-8")


@pytest.mark.parametrize("scale", [1, 1.5, 2])
def test_the_call_and_the_entry_stay_in_view_on_a_small_screen(engineer, scale):
    size = round(1366 / scale), round(700 / scale)
    at = engineer("monaco-gen4", size=size)
    at.enter("49.3")
    at.enter("47.6")
    for tab in "231":
        at.control(tab)
    assert at.window.size().toTuple() == size
    line = at.live.call_panel.lines[0]
    for widget in (
        line.call,
        line.q_mode,
        line.decision,
        at.live.entry.boxes["energy"],
    ):
        assert at.window.rect().contains(
            QRect(widget.mapTo(at.window, widget.rect().topLeft()), widget.size())
        )
    at.enter("504.6")
    assert at.live.entry.message.width() > 400 and at.live.notices.list.width() > 300
    assert line.call.width() >= line.call.sizeHint().width()
