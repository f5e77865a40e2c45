import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from liftcoast.gui.jobs import Worker
from liftcoast.gui.window import MainWindow
from liftcoast.pitwall.data_folder import DataFolder


class Engineer:
    """Works the real window. Keys go to whichever widget has the focus."""

    def __init__(self, qtbot, event, size=(1366, 768)):
        self.qtbot, self.window = qtbot, MainWindow(DataFolder())
        self.live = self.window.live
        self.window.resize(*size)
        with qtbot.waitActive(self.window):
            self.window.show()
            self.window.activateWindow()
        self.window.start(event)
        self.wait()

    def wait(self):
        self.qtbot.waitUntil(
            lambda: not any(w.pending for w in self.window.findChildren(Worker)), timeout=60_000
        )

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

    def retype(self, box, text):
        box.setFocus()
        box.selectAll()
        self.enter(text)

    @property
    def advice(self):
        return self.live.view.briefing.advice

    @property
    def call(self):
        return f"{self.live.call_panel.call.text()} {self.live.call_panel.attack.text()}"

    @property
    def message(self):
        return self.live.entry.message.text()


@pytest.fixture
def engineer(qtbot):
    threads, opened = set(threading.enumerate()), []

    def open_window(event="marrakesh-paper", **options):
        opened.append(Engineer(qtbot, event, **options))
        return opened[-1]

    yield open_window
    for each in opened:
        each.window.close()
        each.window.deleteLater()
    assert not [thread for thread in set(threading.enumerate()) - threads if not thread.daemon]
