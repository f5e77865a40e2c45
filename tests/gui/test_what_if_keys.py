"""What-ifs, energy wishes and the choice of lap count in the Live tab."""

import threading

import pytest
from PySide6.QtWidgets import QAbstractButton, QLineEdit, QMenu

from liftcoast import api
from liftcoast.gui.live.entry_bar import _KEYS


def labels(plot):
    return [mark.text for mark in plot.marks if hasattr(mark, "text")]


def test_a_what_if_stands_beside_the_call_until_it_is_adopted_or_dropped(engineer):
    at, race = engineer("berlin-2024"), api.Race("berlin-2024")
    panel, plots = at.live.what_if, at.live.race_panel.plots
    assert "SC now: restart" in at.live.call_panel.lengths.text() and not panel.isVisible()
    at.press("W")
    assert "Safety car now" in panel.details.text() and "One lap more" in panel.details.text()
    call, expected = at.call, race.what_if("push 3")
    at.enter("push 3")
    assert f"{expected['call']['epl_kwh']:.2f} kWh" in panel.answer.text()
    assert f"{expected['cost_s']:+.1f} s" in panel.answer.text()
    assert at.call == call and "what if" in labels(plots.energy)
    at.press("Escape")
    assert at.call == call and not panel.isVisible() and "what if" not in labels(plots.energy)
    at.ask("push 3")
    at.press("U")
    assert at.advice.call.epl_kwh == pytest.approx(expected["call"]["epl_kwh"], abs=0.002)
    assert not panel.isVisible() and at.live.entry.boxes["energy"].hasFocus()
    at.control("Z")
    assert at.call == call


def test_an_answer_follows_the_race_and_an_old_one_cannot_be_adopted(engineer):
    at, release = engineer("berlin-2024"), threading.Event()
    at.ask("save 2")
    at.live.studies.quick.worker.submit(lambda _: release.wait(), lambda _: None)
    at.type(f"{at.advice.printed.call.energy_kwh:.2f}\n")
    at.until(lambda: at.live.is_fresh)
    at.type("u")
    shown = at.live.what_if.answer.text() + at.live.call_panel.lengths.text()
    release.set()
    at.wait()
    assert "kWh" not in shown and not at.advice.situation.settings.extra_kwh
    at.press("U")
    assert at.advice.situation.settings.extra_kwh == {2: -0.1, 3: -0.1}


def test_a_line_typed_straight_after_a_lap_picks_no_option_and_a_bad_one_says_why(engineer):
    at = engineer("berlin-2024")
    settings = at.advice.situation.settings
    at.type("37.3\nwbad cafe\n")
    at.wait()
    at.press("U")
    assert "is not a what-if; try" in at.live.what_if.details.text()
    assert at.advice.lap == 1 and at.advice.situation.settings == settings


def test_energy_is_banked_and_spent_under_f9(engineer):
    at = engineer("berlin-2024")
    boxes, left_kwh = (
        at.live.setup.settings.inputs,
        round(at.advice.plan.laps[19].energy_kwh + 0.5, 1),
    )
    at.press("F9")
    at.live.setup.setCurrentIndex(1)
    at.retype(boxes["energy_after"], f"20 {left_kwh}")
    assert at.advice.plan.laps[19].energy_kwh == pytest.approx(left_kwh, abs=0.03)
    assert boxes["energy_after"].text() == f"20: {left_kwh:g}" and "after lap 20: +" in at.warnings
    at.retype(boxes["extra_kwh"], "3-4: 0.1")
    assert at.advice.situation.settings.extra_kwh == {3: 0.1, 4: 0.1}
    boxes["energy_after"].setFocus()
    boxes["energy_after"].selectAll()
    at.press("Delete")
    at.press("Return")
    assert not at.advice.situation.settings.energy_after


def test_a_lap_count_in_doubt_is_covered_until_a_key_chooses_otherwise(engineer):
    at = engineer("berlin-2024")
    at.drive(3)
    assert not at.live.count.isVisible()
    at.press("F2")
    choice = at.json["lap_count_choice"]
    shorter, longer = (
        f"{choice[n]} laps {choice[n + '_kwh']:.2f} kWh" for n in ("likeliest", "covered")
    )
    shown = at.live.count.text.text()
    assert shown.startswith("COVERING") and shorter in shown and longer in shown
    assert f"save from lap {choice['last_lap_to_save']} " in shown
    at.press("L")
    assert at.advice.count.planned == choice["likeliest"] == len(at.live.view.reference.laps)
    assert at.live.count.text.text().startswith(f"DRIVING TO {choice['likeliest']}")
    at.press("L")
    assert at.advice.count.planned == choice["covered"]


def test_every_key_is_named_on_the_screen(engineer):
    at = engineer("monaco-gen4", cars=("7", "8"))
    named = " ".join(each.text() for each in at.live.findChildren(QAbstractButton))
    named += at.live.race_panel.field.rival.placeholderText()
    for key in (*_KEYS, "F11", "W what if", "U adopt", "Esc", "Y yes", "N no", "Ctrl+N"):
        assert key in named
    menus = [action for menu in at.window.findChildren(QMenu) for action in menu.actions()]
    assert {f"Ctrl+{key}" for key in "FORELTP1234"} <= {a.shortcut().toString() for a in menus}


def test_no_box_refuses_in_the_names_of_a_file(engineer):
    at, said = engineer("monaco-gen4"), set()
    setup = at.live.setup
    for name, box in at.live.entry.boxes.items():
        for text in ("x", "-99999"):
            at.press("Escape")
            at.type("49.3" * (name != "energy"))
            at.retype(box, text)
            said.add(at.message)
    at.press("F9")
    for page, form in enumerate((setup.readings, setup.settings, setup.rules)):
        setup.setCurrentIndex(page)
        for box in form.findChildren(QLineEdit):
            at.retype(box, "-99999")
            said.add(at.message)
    assert len(said) > 50 and not [text for text in said if set(text) & set("_`$")]
