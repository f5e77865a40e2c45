"""Runs the Live tab's model off the window's thread, with typed entries ahead of the feed."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from liftcoast.analysis.live_model import LiveModel
from liftcoast.analysis.live_view import LiveView, Storage
from liftcoast.gui.jobs import JobThread
from liftcoast.pitwall.data_folder import DataFolder

_TICK_MS = 500


class ModelThread(QObject):
    """Only jobs touch the model, one at a time. At most one of them is the feed's."""

    outdated = Signal()
    """The engineer has done something that the last view does not show."""
    viewed = Signal(object)
    no_view = Signal(str)
    """With the reason, if there is one."""
    saved = Signal(object)
    """With the `Storage`, once all that the engineer has done is written or that has failed."""
    ticked = Signal()
    _woken = Signal()

    def __init__(self, parent: QObject, folder: DataFolder) -> None:
        super().__init__(parent)
        self.worker, self.model = JobThread(self), LiveModel(folder, self._wake)
        self._actions = 0
        self._problem: str | None = None
        self._wake_sent = self._catching_up = self._feed_waits = self._closed = False
        self._woken.connect(self._catch_up, Qt.ConnectionType.QueuedConnection)
        self._ticker = QTimer(self, interval=_TICK_MS)
        self._ticker.timeout.connect(self._tick)
        self._ticker.start()

    def act(
        self,
        action: Callable[[LiveModel], Any],
        done: Callable[[Any], Any] = lambda _: None,
        failed: Callable[[str], Any] | None = None,
    ) -> None:
        """Do something to the model, and then show how it stands, whether or not that worked."""
        if self._closed:  # a box that loses the focus as the window closes
            return
        self._actions += 1
        self.outdated.emit()
        self.worker.submit(lambda _: action(self.model), done, failed)
        self._view(lambda: True)

    def look_again(self) -> None:
        """Show the race again if it has changed, as when a ranking is ready."""
        self._catch_up()

    def close(self) -> None:
        """What was typed is recorded first."""
        self._ticker.stop()
        self._closed, self._actions = True, self._actions + 1
        self.worker.close()
        self.model.close()

    def _view(self, is_needed: Callable[[], bool], then: Callable[[], Any] = lambda: None) -> None:
        """A view that a later action has superseded is neither worked out nor shown."""
        action = self._actions

        def job(_: object) -> tuple[LiveView | None] | None:
            return (self.model.view(),) if is_needed() and action == self._actions else None

        def done(found: tuple[LiveView | None] | None) -> None:
            then()
            if found and action == self._actions:
                self.viewed.emit(found[0]) if found[0] else self.no_view.emit("")

        def failed(message: str) -> None:
            then()
            self.no_view.emit(message)

        def save(_: object) -> Storage | None:
            """A waiting entry goes ahead of the disk, and its own save covers this one."""
            return self.model.save() if action == self._actions else None

        def saved(storage: Storage | None) -> None:
            if storage is None:
                return
            if action == self._actions:
                self.saved.emit(storage)
            if storage.problem != self._problem:
                self._problem = storage.problem
                self._catch_up()

        self.worker.submit(job, done, failed)
        self.worker.submit(save, saved)

    def _wake(self) -> None:
        """On the feed's thread. However many batches come, one signal is under way."""
        if not (self._wake_sent or self._closed):
            self._wake_sent = True
            self._woken.emit()

    def _tick(self) -> None:
        self.ticked.emit()
        self._catch_up(with_file=True)

    def _catch_up(self, with_file: bool = False) -> None:
        if self._catching_up or self._closed:
            self._feed_waits = True
            return
        self._catching_up, self._feed_waits, self._wake_sent = True, False, False

        def is_needed() -> bool:
            changed = self.model.catch_up(with_file)
            if self.model.feed_waiting:
                self._wake()
            return changed

        def then() -> None:
            self._catching_up = False
            if self._feed_waits:  # after the screen is painted and any key is taken
                QTimer.singleShot(0, self, self._catch_up)

        self._view(is_needed, then)
