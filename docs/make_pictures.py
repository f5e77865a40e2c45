"""Draws the manual's pictures from the real window: `python docs/make_pictures.py [FOLDER]`."""

import os
import sys
import tempfile
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QThread
from PySide6.QtWidgets import QApplication

from liftcoast.analysis.launch import Launch
from liftcoast.analysis.scenario import Scenario
from liftcoast.feeds.live.rehearsal import Rehearsal
from liftcoast.gui.jobs import JobThread
from liftcoast.gui.new_event.draft import CircuitChoice
from liftcoast.gui.window import MainWindow
from liftcoast.pitwall.data_folder import DataFolder

DOCS = Path(__file__).parent


def settle(window: MainWindow) -> None:
    for _ in range(3):
        QCoreApplication.processEvents()
        while any(worker.pending for worker in window.findChildren(JobThread)) or (
            window.live.view and window.live.view.ranking
        ):
            QCoreApplication.processEvents()
            QThread.msleep(2)


def drive_laps(window: MainWindow, laps: int) -> None:
    """A made-up race: a car 3 % hotter than the model, and a driver who misses a little."""
    live, energy_kwh, battery_c = window.live, 51.25, 25.0
    for lap in range(laps):
        assert live.view
        advice = live.view.advice
        call = advice.printed.laps[0]
        used_kwh = call.epl_kwh + (0.02, -0.01, 0.0, 0.01)[lap % 4]
        driven = advice.planner.bundle.surrogate(
            used_kwh, call.power_mode, call.q_mode, energy_kwh, battery_c, 28
        )
        energy_kwh, battery_c = energy_kwh - used_kwh, battery_c + 1.03 * driven.temp_rise_c
        typed = {
            "energy": f"{energy_kwh:.2f}",
            "battery_c": f"{battery_c:.1f}",
            "lap_time": f"{driven.lap_time_s + 0.3:.2f}",
        }
        for name, text in typed.items():
            live.entry.boxes[name].setText(text)
        live.entry.entered.emit()
        settle(window)


def rehearse_laps(window: MainWindow, laps: int) -> None:
    """The shipped race, until both cars have radioed their readings after this many laps."""
    assert window.live.view
    rehearsal = window.live.view.link
    assert isinstance(rehearsal, Rehearsal)
    for car in window.live.view.calls:
        while window.live.view.calls[car].lap < laps:
            rehearsal.step(car)
            settle(window)
    while not all(a.situation.energy.reading_kwh for a in window.live.view.calls.values()):
        rehearsal.step()
        settle(window)


def place_circuit(window: MainWindow) -> None:
    """The example outline on the first step of a new event, with its start line on a straight."""
    window.begin_event()
    circuit = window.new_event.circuit
    circuit.choose(CircuitChoice("outline", DOCS / "examples" / "outline.csv"))
    while circuit.reader.running:
        QCoreApplication.processEvents()
        QThread.msleep(2)
    circuit.form.offer("start_m", "2150")
    circuit.form.offer("zone_m", "1050")
    circuit.names.offer("title", "My circuit")
    circuit.names.offer("file", "/events/my-circuit.toml")  # nothing is saved on this step


def draw(folder: Path) -> None:
    window = MainWindow(DataFolder())
    window.resize(1366, 768)
    window.show()
    window.live.race_panel.show()

    def save(name: str) -> None:
        settle(window)
        window.grab().save(str(folder / f"{name}.png"))

    window.start(Launch("monaco-gen4"))
    settle(window)
    window.live.act(lambda keys: keys.amend(ambient_c=28.0))
    settle(window)
    drive_laps(window, 10)
    window.live.entry.what_if.click()
    window.live.what_if.line.setText("sc 3")
    window.live.what_if.line.returnPressed.emit()
    save("what-if")
    window.start(Launch("marrakesh-paper"))
    settle(window)
    window.tabs.setCurrentIndex(1)
    window.compare.inputs.scenarios.set_scenarios(
        [
            Scenario(name="Safety car", safety_car_lap=12),
            Scenario(name="Late attacks", attack_laps=(20, 28)),
        ]
    )
    window.compare.plan()
    save("compare")
    window.compare.summary.selectRow(8)
    window.compare.views.setCurrentWidget(window.compare.risk)
    window.compare.risk.run.click()
    save("risk")
    window.tabs.setCurrentIndex(2)
    save("model")
    place_circuit(window)
    save("new-event")
    window.rehearse()
    settle(window)
    rehearse_laps(window, 13)
    save("live")
    window.close()


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as os.environ["LIFTCOAST_HOME"]:
        application = QApplication(["pictures", "-style", "Fusion"])
        draw(Path(sys.argv[1]) if sys.argv[1:] else DOCS / "pictures")
