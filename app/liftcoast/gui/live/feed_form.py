"""The team's car numbers, and the feed's address, certificate and password."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from liftcoast.analysis.live_view import LiveView
from liftcoast.gui.widgets import Text, button, choose_path, column, fill, row

_FILES = "Lap analyses and recordings (*)"


class FeedForm(QWidget):
    """A page of the set-up panel, so that laps can be entered while it is open."""

    cars_named = Signal(str)
    followed = Signal(str)
    stopped = Signal()
    certificate_accepted = Signal(str)
    password_given = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.cars = QLineEdit(maxLength=20, placeholderText="7, or 7 8")
        self.address = QLineEdit(maxLength=4096, placeholderText="rmonitor://HOST:PORT")
        self.fingerprint = QLineEdit(maxLength=200, placeholderText="SHA-256, from the timekeeper")
        self.password = QLineEdit(maxLength=400, echoMode=QLineEdit.EchoMode.Password)
        self.status = Text(wrap=True)
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.accept = button("Accept the certificate", self._accept)
        self.stop = button("Disconnect", self.stopped.emit)
        pick = button("A file…", lambda: choose_path(self, "Rehearse a file", self._pick, _FILES))
        self._offered = ""
        self._login = column(
            *(Text("CERTIFICATE", "muted"), self.fingerprint, self.accept),
            *(Text("PASSWORD, KEPT IN MEMORY ONLY", "muted"), self.password),
        )
        content = column(
            *(Text("OUR CARS", "muted"), self.cars, Text("TIMING FEED", "muted"), self.address),
            *(
                row(button("Connect", self._follow), pick, self.stop),
                self.status,
                self._login,
                None,
            ),
        )
        fill(self, content, 0)
        self._login.hide()
        self.cars.editingFinished.connect(self._name_cars)
        self.address.returnPressed.connect(self._follow)
        self.fingerprint.returnPressed.connect(self._accept)
        self.password.returnPressed.connect(self._log_in)

    def show_view(self, view: LiveView) -> None:
        for box, text in ((self.cars, " ".join(view.calls)), (self.address, view.feed or "")):
            if not box.isModified() and box.text() != text:
                box.setText(text)
        status = view.link.status if view.link else None
        self._offered = status.fingerprint if status else ""
        # A fingerprint is one long word, which would not wrap.
        reason = status.reason.replace(":", ":\N{ZERO WIDTH SPACE}") if status else ""
        live = status is not None and status.state == "live"
        self.status.say(reason or "Connected." * live, "muted" if live else "caution")
        self.stop.setEnabled(bool(view.feed))
        self._login.setVisible(bool(view.link) and (view.feed or "").startswith("alkamel://"))

    def _name_cars(self) -> None:
        if self.cars.isModified():
            self.cars.setModified(False)
            self.cars_named.emit(self.cars.text())

    def _pick(self, path: object) -> None:
        self.address.setText(str(path))
        self._follow()

    def _follow(self) -> None:
        self.address.setModified(False)
        if address := self.address.text().strip():
            self.followed.emit(address)

    def _accept(self) -> None:
        """The one that is shown, unless another was typed, as it must be for a changed one."""
        self.certificate_accepted.emit(self.fingerprint.text() or self._offered)
        self.fingerprint.clear()

    def _log_in(self) -> None:
        if password := self.password.text():
            self.password.setText("")  # unlike `clear`, this also empties the box's undo history
            self.password_given.emit(password)
