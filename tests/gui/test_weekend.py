"""Ranked options and the forecast in the window, and then a whole weekend with two cars."""

import shutil
import threading

import openpyxl
import pytest

from liftcoast import api
from liftcoast.feeds.live.opening import DEMO_CARS, DEMO_EVENT, DEMO_FEED
from liftcoast.gui.live import key_routing


def next_lap(at):
    lap = at.advice.lap
    at.control("N")
    at.until(lambda: at.advice.lap > lap)
    at.wait()


@pytest.fixture
def rehearsal(engineer):
    at = engineer(DEMO_EVENT, cars=DEMO_CARS, feed=DEMO_FEED, speed=0.01)
    next_lap(at)
    return at


def test_the_field_gives_up_its_lesser_columns_to_the_set_up_panel(rehearsal):
    at, table = rehearsal, rehearsal.live.race_panel.field.table

    def shown():
        at.qtbot.wait(20)
        assert not table.horizontalScrollBar().isVisible()
        columns = enumerate(table.source.table.columns)
        return {column.key for index, column in columns if not table.isColumnHidden(index)}

    next_lap(at)
    at.settle()
    before = shown()
    at.press("F9")
    assert {"position", "car", "gap", "attacks", "energy", "finish"} <= shown() < before
    at.press("F9")
    assert shown() == before


def test_the_ranked_call_is_that_of_the_python_interface_and_never_comes_unmarked(
    rehearsal, tmp_path
):
    at, release = rehearsal, threading.Event()
    at.window.resize(2400, 900)  # so that the reasons have room in any font
    line, studies = at.live.call_panel.lines[0], at.live.studies
    studies.field.worker.submit(lambda _: release.wait(), lambda _: None)
    next_lap(at)
    plain, marks = at.call, line.standing.text() + at.live.options.windows.text()
    release.set()
    at.settle()
    assert marks.startswith("RANKING …by race time")
    assert line.standing.text().startswith("CHANGED, was") == (at.call != plain)
    assert at.live.options.windows.text().startswith("by simulated points ·")

    at.ask("sc 3")
    at.settle()
    assert "points, simulated" in at.live.what_if.answer.text()
    shown, table = at.json, at.live.race_panel.field.table.source.table
    at.window.close()
    with api.Race(path=shutil.copy(at.window.folder.last_race(), tmp_path)) as race:
        race._race.feed_is_silent = lambda: False
        called, forecast = race.call("7"), race.forecast()
    assert (shown["call"], shown["options"]) == (called["call"], called["options"])
    assert called["options"][0]["name"] in at.options[0] and len(at.options) > 4
    for text in at.options:
        option = next(o for o in called["options"] if o["name"] in text and o["reason"] in text)
        assert ("level" in text) == option["level"] and "±" in text
        assert not option["attack"] or f" P{option['rejoin_position']}" in text
    wins = dict(
        zip((car.strip("► ") for car in table.values("car")), table.values("win"), strict=True)
    )
    assert wins == pytest.approx(
        {c["car"]: 100 * c["finish"][0] for c in forecast["cars"]}, abs=0.5
    )


def test_a_ranked_option_is_picked_and_nothing_ranked_outlives_the_feed(rehearsal, monkeypatch):
    at = rehearsal
    next_lap(at)
    at.settle()
    picked = next(option for option in at.options[1:] if "Attack now" in option)
    monkeypatch.setattr(key_routing, "READING_S", 1e3)
    at.press(picked[0])
    assert "just changed" in at.message and not at.advice.situation.settings.attack_on
    monkeypatch.setattr(key_routing, "READING_S", 0.0)
    at.press(picked[0])
    at.settle()
    assert f"ATTACK {picked.split()[3]}" in at.call
    at.live.run(lambda model: model.following.stop())
    at.settle()
    assert at.live.options.windows.text().startswith("by race time ·")
    assert "±" not in "".join(at.options) and at.live.studies.forecast is None


def test_the_first_option_stays_in_view_on_the_most_crowded_small_screen(rehearsal):
    at = rehearsal
    at.window.resize(683, 350)
    at.press("F2")
    at.ask("push 3")
    at.settle()
    live, calls = at.live, [line.decision for line in at.live.call_panel.lines]
    parts = *calls, live.entry.boxes["energy"], live.count, live.what_if, live.options.lines[0]
    assert at.window.size().toTuple() == (683, 350)
    assert [at.in_view(part) for part in parts] == [True] * len(parts)
    assert all(key.width() >= key.sizeHint().width() for key in live.entry.keys.values())


def radio(at):
    """Both cars' readings after a lap of a driver who uses a little more than he is told."""
    for _ in DEMO_CARS:
        now, call = at.advice.situation, at.advice.printed.call
        slow = at.advice.outlook.flag == "sc"
        used_kwh = now.rules.neutralisation.lap_kwh if slow else call.epl_kwh + 0.02
        for key in ["F5"] * call.attack + ["F6"] * bool(call.boost_kwh):
            at.press(key)
        left_kwh = now.energy.left_kwh - used_kwh + (call.boost_kwh or 0)
        at.enter(f"{left_kwh:.2f}", f"{now.battery_c if slow else call.battery_c:.1f}")
        assert at.advice.lap == call.lap, at.message
        at.press("F10")


def test_a_double_header_with_two_cars(engineer, root, tmp_path):
    at = engineer("monaco-gen4", cars=DEMO_CARS)
    window = at.window

    def each_car(figure):
        return [figure(advice) for advice in at.live.view.calls.values()]

    at.control("3")
    practice = window.model.practice
    practice.lap_time.setText("1:27.5")
    practice.from_lap_time()
    practice.from_weather(root / "docs/examples/weather.csv")
    at.wait()
    assert "_" not in practice.result.text()
    practice.apply.click()
    at.wait()
    assert each_car(lambda a: a.situation.learned.pace_s) == [practice.figures["pace_s"]] * 2

    at.control("2")
    at.retype(window.compare.inputs.ambients, "27.4")
    planned = window.compare.strategies[0].plan
    assert planned.race_time_s == pytest.approx(at.advice.plan.race_time_s, abs=0.2)
    for name in ("sheets.pdf", "sheets.xlsx"):
        window.compare.export(tmp_path / name)
    at.wait()
    assert (tmp_path / "sheets.pdf").read_bytes().startswith(b"%PDF")
    assert len(openpyxl.load_workbook(tmp_path / "sheets.xlsx").sheetnames) > 1
    window.compare.reference.click()
    at.wait()

    # From here to the flag, only the keyboard is used.
    while at.advice.lap + 1 < at.advice.options.pit_laps.first:
        radio(at)
    assert "SC now: PIT +" in at.live.call_panel.lengths.text()
    at.press("F2")
    assert "PIT +" in at.line(0) and "PIT +" not in at.line(1)
    at.press("F10")
    assert "Car 7 has the charger" in at.warnings
    at.ask(f"pit {at.advice.lap + 2}")
    at.press("U")
    at.press("F10")
    assert "PIT +" in at.line(0) and "PIT +" not in at.line(1) and "both pit" not in at.warnings
    radio(at)
    radio(at)
    at.press("F1")
    assert at.live.count.isVisible()
    at.press("F9")
    at.enter(*[""] * 4, "+1")
    at.press("Escape")
    assert each_car(lambda a: a.count.planned) == [32, 32] and not at.live.count.isVisible()
    while at.advice.plan.laps:
        radio(at)
    assert at.line(0).startswith("CHEQUERED FLAG") and at.line(1).startswith("CHEQUERED FLAG")
    assert all(each_car(lambda a: a.situation.stop.done and 0 <= a.situation.left_kwh < 0.2))
    assert each_car(lambda a: len(a.situation.attacks.taken)) == [2, 2] and "!!" not in at.warnings

    at.control("4")
    window.debrief.export(tmp_path / "debrief.pdf")
    at.wait()
    assert window.debrief.cars.count() == 2 and (tmp_path / "debrief.pdf").exists()
    window.debrief.next_race.click()
    at.wait()
    assert each_car(lambda a: (a.lap, a.count.planned)) == [(0, 31)] * 2
    assert each_car(lambda a: a.situation.learned.bias_kwh) == pytest.approx([0.02] * 2, abs=0.006)
    radio(at)
    assert at.call.startswith("LAP 2 ")
