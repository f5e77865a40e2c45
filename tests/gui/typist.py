"""`liftcoast` with laps typed into it as fast as it takes them. It prints each that shows as saved."""

import sys

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest

from liftcoast.cli import main
from liftcoast.gui.live.header import Header
from liftcoast.pitwall import log

show, read_format_1 = Header.show_storage, log.read_format_1


def show_and_type(header, storage):
    show(header, storage)
    if "saved" in header.saved.text():
        live = header.window().live
        print(
            "saved", live.view.advice.lap, live.view.advice.situation.report.energy_kwh, flush=True
        )
        QTimer.singleShot(0, lambda: type_a_lap(live))


def type_a_lap(live):
    box, call = live.entry.boxes["energy"], live.view.advice.printed.call
    if call and live.is_fresh:
        box.setText(box.text() or f"{call.energy_kwh:.2f}")  # one that was questioned is confirmed
        box.textEdited.emit(box.text())
        QTest.keyClick(box, Qt.Key.Key_Return)


def read_and_announce(*arguments):
    found = read_format_1(*arguments)
    print("migrating", flush=True)
    return found


Header.show_storage, log.read_format_1 = show_and_type, read_and_announce
main(sys.argv[1:])
