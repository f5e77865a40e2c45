"""What the Live tab says about the call, and the keys that change it."""

import json
import shutil

import pytest
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QFileDialog

from liftcoast import api
from liftcoast.bundle.manifest import QUICK_FIT_STEPS


def pick(at, name):
    at.press(next(option[0] for option in at.options if name in option))


def test_the_options_are_on_screen_and_a_letter_picks_one(engineer):
    at = engineer("monaco-gen4")
    at.drive(2)
    shown = " | ".join(at.options)
    assert all(f"Attack now, {minutes}:00" in shown for minutes in "246") and "level" in shown
    assert at.options[0].startswith("A ") and at.options[0].endswith("the call")
    assert "last chance lap" in at.live.options.windows.text()
    before = at.call
    pick(at, "6:00")
    assert "ATTACK 6:00" in at.call and "your choice" in at.live.call_panel.lines[0].reason.text()
    assert at.live.entry.boxes["energy"].text() == ""
    pick(at, "Attack on lap")
    assert "NO ATTACK" in at.call
    at.control("Z")
    at.control("Z")
    assert at.call == before


def test_a_stop_is_picked_and_f6_offers_its_amount_first(engineer):
    at = engineer("monaco-gen4")
    while at.advice.lap + 1 < at.advice.options.pit_laps.first:
        at.drive(1)
    assert "pit window laps" in at.live.options.windows.text()
    for kwh in ("4.05", "3.2"):
        pick(at, f"Pit now, +{kwh}")
        assert f"PIT +{kwh}" in at.call
        at.press("F6")
        assert at.live.entry.boxes["boost_kwh"].text() == kwh
        at.press("Escape")
        assert not any(at.live.entry.draft)


def test_an_assumed_attack_is_marked_asked_about_and_answered_with_a_key(engineer):
    at = engineer()
    while not at.advice.questions:
        at.enter(f"{at.advice.printed.call.energy_kwh:.2f}")
    first, second = (question.lap for question in at.advice.questions)
    assert at.live.bases.text().startswith("two attacks assumed · ambient, battery assumed")
    assert f"lap {first} taken?" in at.live.notices.question.text()
    assert at.table[first][3] == "*ATTACK" and at.table[first][7].startswith("*")
    at.press("Y")
    assert at.live.bases.text().startswith("one attack assumed, one confirmed")
    while not at.advice.questions:
        at.enter(f"{at.advice.printed.call.energy_kwh:.2f}")
    assert at.table[first][3] == "ATTACK" and f"lap {second} " in at.live.notices.question.text()
    at.press("N")
    assert at.advice.plan.attack_laps and not at.live.notices.question.isVisible()


def test_the_time_remaining_settles_a_red_flag(engineer):
    at = engineer("marrakesh-2020")
    at.drive(3)
    at.press("F4")
    assert at.live.header.position.property("tone") == "alarm"
    at.retype(at.live.entry.boxes["time_remaining"], "20:00")
    # 20 minutes hold 14 whole laps of 83 s; then come the lap in progress and one more.
    assert at.advice.lap == 3 and at.json["laps_to_go"] == 16
    at.press("F9")
    at.retype(at.live.setup.readings.inputs["time_remaining"], "10:00")
    assert at.json["laps_to_go"] == 9


def test_a_bundle_from_a_quick_run_is_marked_as_rough(engineer, tmp_path, paper):
    folder = shutil.copytree(paper.folder, tmp_path / "quick")
    manifest = folder / "bundle.json"
    about = json.loads(manifest.read_text("utf-8"))
    about["made"]["surrogates"]["steps"] = QUICK_FIT_STEPS
    manifest.write_text(json.dumps(about), "utf-8")
    assert "ROUGH" in engineer(str(folder)).call and "ROUGH" not in engineer().call


@pytest.mark.parametrize(("label", "laps"), [("one lap more", 35), ("one fewer", 33)])
def test_another_length_shows_the_call_that_would_be_made(engineer, label, laps):
    at = engineer()
    at.live.act(lambda keys: keys.change({"bias_kwh": 0.05}))
    at.wait()
    race = api.Race("marrakesh-paper", changes={"bias_kwh": 0.05, "rules.laps": laps})
    assert f"{label} {race.call()['call']['epl_kwh']:.2f}" in at.live.call_panel.lengths.text()


def test_a_forced_time_and_amount_a_cap_and_added_laps_are_set_under_f9(engineer):
    at = engineer("monaco-gen4")
    at.press("F9")
    at.retype(at.live.setup.readings.inputs["official_laps"], "+2")
    assert at.advice.count.likeliest == 33 == len(at.live.view.reference.laps)
    at.live.setup.setCurrentIndex(1)
    for name, text in (("attack_on", "5"), ("attack_s", "6:00"), ("boost_kwh", "3.2")):
        at.retype(at.live.setup.settings.inputs[name], text)
    assert (at.advice.plan.laps[4].attack_s, at.advice.plan.boost_lap.boost_kwh) == (360, 3.2)
    at.live.setup.setCurrentIndex(2)
    at.retype(at.live.setup.rules.inputs["time_cap_s"], "40:00")
    assert at.advice.count.likeliest < 30
    at.live.setup.rules.inputs["laps"].setFocus()
    at.type("9")
    at.press("Escape")
    assert not at.live.setup.isVisible() and at.advice.situation.rules.laps == 31


def test_the_last_laps_use_and_the_last_lap_are_shown(engineer):
    at = engineer()
    at.enter("4.61", "", "", "", "31")
    target = at.advice.printed.call.epl_kwh
    at.enter("3.06")
    assert f"last lap used 1.55 of {target:.2f}" in at.live.call_panel.lengths.text()
    assert "LAST LAP" not in at.call
    at.enter("1.55")
    assert at.call.startswith("LAP 34 ") and at.call.endswith(" LAST LAP")


def test_the_entry_has_the_focus_again_after_a_file_dialog(engineer):
    at = engineer()
    at.control("E")
    dialog = at.window.findChild(QFileDialog)
    at.until(dialog.isActiveWindow)
    assert QApplication.activeModalWidget() is None
    dialog.reject()
    at.until(at.live.entry.boxes["energy"].hasFocus)


def test_the_gravest_warning_comes_first_and_is_marked_without_colour(engineer):
    at = engineer("monaco-gen4")
    at.enter("-")
    at.live.act(lambda keys: keys.change({"attack_on": [2]}))
    at.wait()
    caution, routine = at.warnings.splitlines()[0], at.warnings.splitlines()[-1]
    assert caution.startswith("! A forced lap is ignored") and not routine.startswith("!")
    at.live.act(lambda keys: keys.change({"rules.battery_limit_c": 26}))
    at.wait()
    marks = [len(line) - len(line.lstrip("!")) for line in at.warnings.splitlines()]
    assert marks == sorted(marks, reverse=True) and (marks[0], marks[-1]) == (2, 0)


def test_a_target_in_percent_has_two_decimals(engineer):
    at = engineer()
    at.control("P")
    assert at.call.startswith(f"LAP 1 {100 * at.advice.printed.call.epl_kwh / 52:.2f} %")


def test_a_check_box_can_be_seen_ticked_or_not_in_both_themes(engineer):
    at = engineer()
    at.press("F9")
    at.live.setup.setCurrentIndex(1)
    for _ in range(2):
        inked = []
        for name in ("energy_only", "may_unlap"):
            box = at.live.setup.settings.inputs[name].grab().toImage()
            behind = QColor(at.live.theme.window).lightness()
            pixels = (box.pixelColor(x, y) for x in range(14) for y in range(box.height()))
            inked.append(sum(abs(pixel.lightness() - behind) > 80 for pixel in pixels))
        assert 40 < inked[0] < inked[1] / 2
        at.control("T")


def test_a_replay_leaves_no_gap_where_the_entry_was(engineer, root):
    at = engineer("marrakesh-2020")
    at.live.replay(root / "docs/examples/lap_log.csv")
    at.wait()
    QApplication.processEvents()
    parts = at.live.call_panel, at.live.replay_bar, at.live.options
    tops = [part.mapTo(at.live, part.rect().topLeft()).y() for part in parts]
    assert all(
        below - top - part.height() < 10
        for part, top, below in zip(parts, tops, tops[1:], strict=False)
    )
    assert at.live.replay_bar.height() < 60
