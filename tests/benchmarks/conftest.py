import gc
import time

import pytest
from PySide6.QtWidgets import QApplication

from liftcoast.gui.window import MainWindow
from liftcoast.pitwall.data_folder import DataFolder


@pytest.fixture
def spin_until():
    def spin(done):
        while not done():
            QApplication.processEvents()
            time.sleep(0.0005)

    return spin


@pytest.fixture
def window(qtbot):
    qtbot.addWidget(window := MainWindow(DataFolder()))
    window.resize(1366, 768)
    window.show()
    window.live.race_panel.show()
    gc.freeze()  # as the app does
    return window
