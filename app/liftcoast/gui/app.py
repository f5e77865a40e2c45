"""Starting Qt and the window."""

import gc
import os
import signal
import sys
from pathlib import Path

import liftcoast_resources
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from liftcoast.analysis.launch import Launch
from liftcoast.errors import InputError
from liftcoast.fault_log import catch_stray_faults
from liftcoast.gui.window import MainWindow
from liftcoast.pitwall.data_folder import DataFolder

ICON = Path(liftcoast_resources.__file__).with_name("icon.svg")


def run_window(launch: Launch) -> int:
    launch.check()
    if (
        sys.platform == "linux"
        and not {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"} & os.environ.keys()
    ):
        raise InputError(
            "there is no display for the window; plan, compare, replay and practice need none"
        )
    application = QApplication(["liftcoast", "-style", "Fusion"])
    application.setDesktopFileName("liftcoast")
    application.setWindowIcon(QIcon(str(ICON)))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # every saved lap is on the disk already
    window = MainWindow(DataFolder())
    catch_stray_faults(window.live.worker.failed.emit)
    window.start(launch)
    window.resize(application.primaryScreen().availableSize())
    window.showMaximized()
    # Or a full collection walks all of Qt's wrappers, for 30 ms in the middle of a call.
    window.live.built.connect(gc.freeze)
    return application.exec()
