import shutil
import sys

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QLabel

from liftcoast.bundle.bundle import Bundle
from liftcoast.event.event import read_event
from liftcoast.gui import training_extra
from liftcoast.gui.new_event import draft
from liftcoast.gui.new_event.draft import CircuitChoice
from liftcoast.gui.new_event.map_view import START, ZONE
from liftcoast.gui.new_event.tab import CIRCUIT, FIT, RULES
from liftcoast_training.lapsim.optimal_lap import LapSolver
from liftcoast_training.lapsim.racing_line import racing_line
from liftcoast_training.new_event import CircuitFile

LEFT = Qt.MouseButton.LeftButton
CONTROL_SHIFT = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def at(engineer):
    at = engineer()
    at.press("N", CONTROL_SHIFT)
    return at


@pytest.fixture
def outline(write):
    """An anticlockwise ellipse 898 m round, on which laps are quick to simulate."""
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    points = (f"{200 * np.cos(angle):.2f},{70 * np.sin(angle):.2f}" for angle in angles)
    return write("\n".join(["x_m,y_m", *points]), "ellipse.csv")


def finish(at):
    tab = at.window.new_event
    commands = tab.circuit.reader, tab.checker, tab.fit.command
    at.until(lambda: not any(command.running for command in commands), 240)


def choose(at, kind, path):
    at.window.new_event.circuit.choose(CircuitChoice(kind, path))
    finish(at)


def pick(at, box, text):
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())
    box.textActivated.emit(text)


def type_rules(at, figures):
    for name, text in figures.items():
        at.retype(at.window.new_event.rules.form.inputs[name], text)


def test_an_outline_becomes_a_call_while_a_race_goes_on(at, qtbot, outline, home):
    tab = at.window.new_event
    circuit, view = tab.circuit, tab.circuit.map
    assert not tab.next.isEnabled()
    choose(at, "outline", outline)
    assert view.lap_m == pytest.approx(898, abs=5) and "anticlockwise" in view.caption
    assert view.hasFocus() and at.in_view(tab.next)

    qtbot.mouseClick(view, LEFT, pos=view.pixel_at(700).toPoint() + QPoint(0, 4))
    qtbot.mousePress(view, LEFT, pos=view.pixel_at(view.places_m[ZONE]).toPoint())
    qtbot.mouseMove(view, view.pixel_at(300).toPoint())
    qtbot.mouseRelease(view, LEFT)
    at.press("Right", Qt.KeyboardModifier.ShiftModifier)
    assert view.places_m == pytest.approx({START: 700, ZONE: 350}, abs=5)
    circuit.form.inputs["reverse"].click()
    at.retype(circuit.form.inputs["length_m"], "920")
    at.retype(circuit.names.inputs["title"], "Harbour <b>2027</b>")
    assert view.caption == "920 m, clockwise"

    tab.next.click()
    type_rules(at, {"rules.laps": "5", "rules.attack.splits_s": "1+3 or 2+2"})
    tab.next.click()
    finish(at)
    assert tab.step == RULES and "attacks do not fit" in tab.refusals.text()
    assert "needs no saving" in tab.cautions.text()
    type_rules(at, {"rules.laps": "40", "rules.energy_kwh": "14"})
    tab.next.click()
    finish(at)
    assert tab.step == FIT and not (tab.refusals.text() or tab.cautions.text())

    tab.next.click()
    training = tab.training
    training.quick.setChecked(True)
    training.start.click()
    at.control("1")
    at.enter("50.4", "22")
    assert at.advice.lap == 1
    at.until(lambda: training.open.isEnabled() or not training.command.running, 240)
    at.press("N", CONTROL_SHIFT)
    assert training.command.running and "Ready to race" in training.status.text()
    training.open.click()
    at.wait()
    family = psutil.Process(training.command.process.processId()).children(recursive=True)
    training.cancel.click()
    at.until(lambda: not training.command.running)
    assert training.status.text().startswith("Cancelled. The bundle gives calls")
    assert all(p.status() == "zombie" for p in psutil.wait_procs(family, 30)[1])

    assert at.window.tabs.currentIndex() == 0 and at.advice.plan.feasible
    assert at.advice.plan.laps[5].epl_kwh == pytest.approx(14 / 40, abs=0.04)
    assert at.call.startswith(f"LAP 1 {at.advice.printed.call.epl_kwh:.2f} kWh")
    path = home / "events/harbour-b-2027-b.toml"
    event, bundle = read_event(path), Bundle(path.with_suffix(""))
    assert bundle.event == event and "# the allowance" in path.read_text("utf-8")
    assert sum(bundle.line.curvature_per_m) < 0 and event.circuit.length_m == 920
    assert event.rules.attack.zone == pytest.approx((700 - 350) / 898, abs=0.01)
    assert event.rules.attack.splits_s == ((60, 180), (120, 120))


def logger_file(lap, line):
    """Two optimal laps, as a logger would have them."""
    step_s, steps = np.tile(lap.step_s, 2), np.tile(np.arange(len(lap.step_s)), 2)
    entry_kph = 3.6 * (lap.speed_m_s + np.roll(lap.speed_m_s, 1)) / 2
    channels = entry_kph[steps], lap.power_kw[steps], line.positions_m()[steps]
    table = np.column_stack([step_s.cumsum() - step_s, line.step_m * steps, *channels])
    rows = (",".join(f"{value:.3f}" for value in row) for row in table)
    return "\n".join(["time_s,lap_distance_m,speed_kmh,power_kw,x_m,y_m", *rows])


def test_a_logged_lap_gives_the_circuit_and_the_car_and_the_event_reopens(
    at, paper, outline, write, tmp_path
):
    line = racing_line(CircuitFile(outline).read(), "", "")
    true_car = LapSolver(paper.event, line)
    tab = at.window.new_event
    circuit, fit, path = tab.circuit, tab.fit, tmp_path / "our events/test day.toml"
    choose(at, "logged-lap", write(logger_file(true_car.solve(0.45, 1), line), "run 3.csv"))
    assert circuit.map.lap_m == pytest.approx(line.length_m, rel=0.01)
    assert not circuit.form.inputs["reverse"].isVisible()
    at.retype(circuit.form.inputs["start_m"], "100")
    at.retype(circuit.form.inputs["zone_m"], "500")
    at.retype(circuit.names.inputs["file"], str(path))
    tab.next.click()
    pick(at, tab.rules.template, "Gen2")
    type_rules(at, {"rules.energy_kwh": "20", "rules.clock.duration_s": "20"})
    tab.next.click()
    finish(at)
    unfitted = read_event(path)
    assert tab.step == FIT and unfitted.circuit.file == "test day.racing_line.json"

    fit.start.click()
    finish(at)
    fitted = read_event(path)
    assert fitted.source_of("car.grip").basis == "fitted"
    true_s = true_car.solve((20 - fitted.rules.start.extra_kwh) / fitted.rules.laps, 1).lap_time_s
    assert fitted.rules.typical_lap_s == pytest.approx(true_s, rel=0.015)
    assert unfitted.rules.typical_lap_s > 1.02 * true_s
    assert np.abs(np.subtract(fit.fit.model_kph, fit.fit.logged_kph)).mean() < 4
    assert len(fit.traces.marks) == 6 and fit.figures.source.texts[0][0] == "Grip in the race"
    assert "car." not in str(fit.figures.source.texts) + fit.findings.text()

    fitted_text = path.read_bytes()
    at.retype(fit.form.inputs["pole"], "27.2")
    fit.start.click()
    fit.cancel.click()
    finish(at)
    assert fit.status.text().startswith("Cancelled") and path.read_bytes() == fitted_text
    copy = shutil.copytree(path.parent, tmp_path / "moved") / path.name
    fit.undo.click()
    assert read_event(path) == unfitted and not fit.fit

    tab.open_event(copy)
    finish(at)
    assert tab.draft.event == fitted and not tab.draft.changed and fit.fit
    assert tab.rules.form.inputs["rules.energy_kwh"].text() == "20"
    assert circuit.form.inputs["zone_m"].text() == "500" and "laps" in tab.summary.text()


def test_typed_figures_survive_a_template_a_step_back_and_a_refusal(at, outline, root):
    tab = at.window.new_event
    boxes = tab.rules.form.inputs
    choose(at, "outline", root / "README.md")
    assert "README.md" in tab.message.text() and not tab.next.isEnabled()
    choose(at, "outline", outline)
    tab.next.click()
    type_rules(at, {"rules.energy_kwh": "47,5", "car.race_power_kw": "220"})
    pick(at, tab.rules.template, "Gen2")
    assert boxes["rules.clock.duration_s"].text() == "45" and not boxes["rules.laps"].isVisible()
    pick(at, boxes["rules.neutralisation.remedy"], "adds time")
    boxes["has_boost"].click()
    type_rules(at, {"window_closes": "70", "car.mass_kg": "-5"})
    assert tab.message.text().splitlines() == [
        "“Mass with the driver, kg”: allowed is more than 0.0",
        "The Pit Boost window must open with more energy left than it closes.",
    ]
    tab.back.click()
    tab.steps.setCurrentIndex(FIT)
    assert tab.step == RULES and boxes["car.mass_kg"].text() == "-5" and not tab.checker.running
    type_rules(at, {"car.mass_kg": "905", "window_opens": "80"})
    event = tab.draft.event
    assert (event.rules.energy_kwh, event.car.race_power_kw, event.car.mass_kg) == (47.5, 220, 905)
    assert (
        event.rules.pit_boost.window == (0.7, 0.8) and event.rules.neutralisation.remedy == "time"
    )
    assert event.car.attack_power_kw == 235 and not tab.message.text()
    tab.afresh.click()
    assert tab.draft.event == event and "not saved" in tab.message.text()
    tab.afresh.click()
    assert tab.step == CIRCUIT and tab.draft.event.rules.energy_kwh == 38.5


def test_a_bundles_own_event_file_is_not_opened(at, paper):
    at.window.new_event.open_event(paper.folder / "event.toml")
    assert "bundle's own copy" in at.window.new_event.message.text()
    assert at.window.new_event.draft.saved is None


@pytest.mark.parametrize(
    ("frozen", "command"),
    [(False, "-m pip install"), (True, "python installer/bootstrap.py train --help")],
)
def test_without_the_extra_both_tabs_say_how_to_get_it(engineer, monkeypatch, frozen, command):
    at = engineer()
    monkeypatch.setattr(training_extra, "find_spec", lambda name: name != "torch")
    monkeypatch.setattr(sys, "prefix", "elsewhere")
    monkeypatch.setattr(sys, "frozen", frozen, raising=False)
    monkeypatch.setattr(draft, "templates", dict)  # the frozen app has none
    at.press("N", CONTROL_SHIFT)
    at.window.tabs.currentWidget().findChild(training_extra.MissingExtra).copy.click()
    assert command in QApplication.clipboard().text()
    assert any(command in label.text() for label in at.window.model.findChildren(QLabel))
