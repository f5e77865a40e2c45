import pytest
from PySide6.QtWidgets import QAbstractScrollArea

from liftcoast.gui.theme import LIGHT


def test_a_race_is_debriefed_exported_and_carried_into_the_next(engineer, tmp_path):
    at = engineer("berlin-2024")
    at.control("4")
    tab = at.window.debrief
    assert "no lap has been driven" in tab.headline.text() and not tab.next_race.isEnabled()

    at.control("1")
    for _ in range(6):
        call = at.advice.printed.call
        at.enter(f"{call.energy_kwh - 0.02:.2f}", f"{call.battery_c:.1f}")
    at.control("4")
    at.control("T")
    assert "after 6 of 38 laps" in tab.headline.text() and tab.plots.plots[0].theme == LIGHT
    assert tab.laps.source.table.values("over_kwh")[1] == pytest.approx(0.02, abs=0.011)
    assert tab.car.source.texts[0] == ["Pace", "+0.00 s a lap", "NOT MEASURED"]
    tab.export(tmp_path / "debrief.pdf")
    at.wait()
    assert (tmp_path / "debrief.pdf").read_bytes().startswith(b"%PDF")

    learned_kwh = at.advice.situation.learned.bias_kwh
    tab.next_race.click()
    at.wait()
    assert at.window.tabs.currentIndex() == 0 and at.advice.lap == 0 and learned_kwh > 0.01
    assert at.advice.situation.learned.bias_kwh == pytest.approx(learned_kwh, abs=0.001)


@pytest.mark.parametrize("scale", [1, 1.5, 2])
def test_nothing_scrolls_sideways_on_a_small_screen(engineer, scale):
    at = engineer("berlin-2024", size=(round(1366 / scale), round(700 / scale)))
    at.drive(4)
    at.control("4")
    at.qtbot.wait(20)
    areas = [area for area in at.window.findChildren(QAbstractScrollArea) if area.isVisible()]
    assert at.window.debrief.laps in areas and at.window.debrief.laps.source.texts
    assert not [area for area in areas if area.horizontalScrollBar().isVisible()]


def test_another_log_is_opened_and_a_bad_one_clears_the_tab(engineer, root, write):
    at = engineer("marrakesh-2020")
    at.control("4")
    tab = at.window.debrief
    tab.open(root / "docs/examples/lap_log.csv")
    at.wait()
    assert tab.parts.source.texts[-1][0] == "In all" and tab.this_race.isEnabled()
    tab.open(write("no laps here"))
    at.wait()
    assert tab.headline.text().startswith("No debrief") and not tab.parts.source.texts


@pytest.mark.parametrize("event", ["marrakesh-paper", "monaco-gen4"])
def test_compare_shows_every_column_on_a_small_screen(engineer, event):
    at = engineer(event)
    at.control("2")
    tab = at.window.compare
    at.retype(tab.inputs.lengths, "31 35")
    at.until(lambda: tab.summary.verticalScrollBar().isVisible())
    assert tab.summary.horizontalHeader().length() <= tab.summary.viewport().width()
    assert tab.inputs.scenarios.horizontalScrollBar().maximum() == 0
