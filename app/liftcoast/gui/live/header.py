"""The Live tab's top line: the flag, the laps, the feed's age, and whether the race is saved."""

import time

from PySide6.QtWidgets import QWidget

from liftcoast.analysis.live_view import LiveView, Storage
from liftcoast.feeds.live.address import is_server
from liftcoast.gui.theme import digits_font
from liftcoast.gui.widgets import Line, Text, fill, row
from liftcoast.reports import words
from liftcoast.reports.field import feed_text

_ROOMY_WIDTH = 1000
_FLAG_TONES = {"green": "", "red": "alarm"}


class Header(QWidget):
    """Its ages run on by themselves, so they stay true while the model is busy."""

    def __init__(self) -> None:
        super().__init__()
        bold = digits_font(10.5, bold=True)
        self.position, self.feed, self.saved = Line(font=bold), Text(font=bold), Text(tone="muted")
        self._view: LiveView | None = None
        self._stored = Storage()
        fill(self, row(self.position, self.feed, self.saved, stretch=self.position), 0)
        self.saved.setContentsMargins(8, 0, 0, 0)

    def resizeEvent(self, event: object) -> None:
        if self._view:
            self.show_view(self._view._replace(storage=self._stored))

    def mark_saving(self) -> None:
        self.show_storage(self._stored._replace(saved_at=None))

    def show_storage(self, storage: Storage) -> None:
        self._stored = storage
        self.show_ages()

    def show_view(self, view: LiveView) -> None:
        self._view, advice = view, view.advice
        named = [advice.planner.bundle.event.label] * (self.width() >= _ROOMY_WIDTH)
        parts = [*named, words.race_position(advice)]
        flag = advice.present.unknown_flag or advice.outlook.flag
        self.position.say(words.DOT.join(parts), _FLAG_TONES.get(flag, "flag"))
        self.show_storage(view.storage._replace(saved_at=self._stored.saved_at))

    def show_ages(self) -> None:
        self.feed.say(*self._feed())
        self.saved.say(*self._storage())

    def _feed(self) -> tuple[str, str]:
        if not (view := self._view):
            return "", ""
        if view.link:
            status = view.link.status
            status = status._replace(bad_lines=max(status.bad_lines, view.bad_lines))
            rehearsed = "" if is_server(view.feed or "") else "REHEARSAL "
            return rehearsed + feed_text(status), "good" if status.state == "live" else "alarm"
        if view.feed and view.storage.watching:
            return "feed in the other window", "caution"
        return ("feed DOWN", "alarm") if view.feed else ("", "")

    def _storage(self) -> tuple[str, str]:
        if not (view := self._view):
            return "", "muted"
        now, storage, parts = time.monotonic(), self._stored, []
        if view.replay_steps is not None:
            return "REPLAY", "caution"
        if view.neutralised_at is not None:
            parts.append(f"out for {words.clock(max(now - view.neutralised_at, 0), 0)}")
        if storage.problem or storage.watching:
            return words.DOT.join([*parts, "UNSAVED" if storage.problem else "WATCHING"]), "alarm"
        if storage.saved_at is None:
            parts.append("saving …")
        else:
            parts.append(f"saved {max(now - storage.saved_at, 0):.0f} s ago")
        return words.DOT.join(parts), "muted"
