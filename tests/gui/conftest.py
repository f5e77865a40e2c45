import threading
import time

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from liftcoast.analysis.launch import Launch
from liftcoast.gui.jobs import JobThread
from liftcoast.gui.live.entry_bar import BOUNCE_S
from liftcoast.gui.window import MainWindow
from liftcoast.pitwall import ranking
from liftcoast.pitwall.data_folder import DataFolder
from liftcoast.reports.call import call_json


class Engineer:
    """Works the real window. Keys go to whichever widget has the focus."""

    def __init__(self, qtbot, event, size=(1366, 768), **launch):
        self.qtbot, self.window = qtbot, MainWindow(DataFolder())
        self.live = self.window.live
        self.window.resize(*size)
        self.activate()
        self.window.start(Launch(event, **launch))
        self.wait()
        self.until(self.live.race_panel.isVisible)

    def activate(self):
        with self.qtbot.waitActive(self.window):
            self.window.show()
            self.window.activateWindow()

    def until(self, condition, within_s=60):
        deadline = time.monotonic() + within_s
        while not condition():
            assert time.monotonic() < deadline
            QApplication.processEvents()
            time.sleep(0.001)

    def wait(self):
        """For all but the simulated races, which an engineer does not wait for either."""
        workers = set(self.window.findChildren(JobThread)) - {self.live.studies.field.worker}
        self.until(lambda: not any(worker.pending for worker in workers))

    def settle(self):
        workers = self.window.findChildren(JobThread)
        self.until(lambda: not (self.live.view.ranking or any(each.pending for each in workers)))

    def type(self, text):
        """Without waiting for the window, as quick fingers do."""
        for character in text:
            keys = {"\n": Qt.Key.Key_Return, "\t": Qt.Key.Key_Tab}
            self.qtbot.keyClick(QApplication.focusWidget(), keys.get(character, character))

    def confirm(self):
        time.sleep(BOUNCE_S)
        self.press("Return")

    def drive(self, laps):
        """Laps just as they are called."""
        for _ in range(laps):
            call = self.advice.printed.call
            self.enter(f"{call.energy_kwh:.2f}", f"{call.battery_c:.1f}")

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(QApplication.focusWidget(), getattr(Qt.Key, f"Key_{key}"), modifier)
        self.wait()

    def control(self, key):
        self.press(key, Qt.KeyboardModifier.ControlModifier)

    def enter(self, *boxes):
        for index, text in enumerate(boxes):
            if index:
                self.press("Tab")
            self.qtbot.keyClicks(QApplication.focusWidget(), text)
        self.press("Return")

    def ask(self, line):
        self.press("W")
        self.enter(line)

    def in_view(self, widget):
        return widget.isVisible() and widget.visibleRegion().boundingRect() == widget.rect()

    def retype(self, box, text):
        box.setFocus()
        box.selectAll()
        self.enter(text)

    @property
    def advice(self):
        return self.live.view.advice

    @property
    def call(self):
        return self.line(0)

    def line(self, place):
        line = self.live.call_panel.lines[place]
        parts = line.call, line.other_unit, line.q_mode, line.decision, line.headline
        return " ".join(" ".join(part.text() for part in parts).split())

    @property
    def json(self):
        return call_json(self.advice)

    @property
    def header(self):
        header = self.live.header
        return " ".join(part.text() for part in (header.position, header.feed, header.saved))

    @property
    def warnings(self):
        listed = self.live.notices.list
        return "\n".join(listed.item(row).text() for row in range(listed.count()))

    @property
    def options(self):
        return [text for line in self.live.options.lines if (text := line.text().strip())]

    @property
    def table(self):
        return self.live.race_panel.laps.source.texts

    @property
    def message(self):
        return self.live.entry.message.text()


@pytest.fixture
def engineer(qtbot, monkeypatch):
    monkeypatch.setattr(ranking, "CAR_LAPS", 0)  # the fewest races that a ranking takes
    threads, opened = set(threading.enumerate()), []

    def open_window(event="marrakesh-paper", **options):
        opened.append(Engineer(qtbot, event, **options))
        return opened[-1]

    yield open_window
    for each in opened:
        each.window.close()
        each.window.deleteLater()
    assert not [thread for thread in set(threading.enumerate()) - threads if not thread.daemon]
