"""Handing a typed lap to the race, and giving it back if it is questioned or refused."""

from collections.abc import Callable
from typing import Any

from liftcoast.analysis.live_model import Entered
from liftcoast.errors import InputError
from liftcoast.feeds.values import parse_seconds
from liftcoast.gui.live.entry_bar import Draft, EntryBar
from liftcoast.gui.live.model_thread import ModelThread


class LapEntry:
    """Nothing that was typed is lost: it is either stored, or shown again with the reason."""

    def __init__(
        self,
        entry: EntryBar,
        thread: ModelThread,
        say: Callable[[str, str], None],
        has_field: Callable[[], bool],
    ) -> None:
        self._entry, self._thread, self._say, self._has_field = entry, thread, say, has_field

    def enter(self) -> None:
        """The boxes are emptied at once, so that the next keys already belong to the next entry."""
        draft = self._entry.draft
        try:
            if draft.texts.keys() == {"time_remaining"}:
                left_s = parse_seconds(draft.texts["time_remaining"], "the time remaining")
                self._thread.act(lambda model: model.keys.amend(time_remaining=left_s))
            else:
                self.record(*self._entry.fields(), draft)
        except InputError as error:
            self._say(str(error), "bad")
        else:
            self._entry.clear()

    def record(self, lap: int | None, fields: dict[str, Any], draft: Draft | None = None) -> None:
        def done(entered: Entered) -> None:
            if entered.doubts:
                doubts = " ".join(entered.doubts)
                self.give_back(draft, f"{doubts} Enter it again to confirm.", "caution")
            elif draft is None:
                self._entry.message.say("")
                self._entry.take_focus()
            elif self._has_field():
                self._say(f"Taken as lap {entered.lap}.", "muted")

        def refused(message: str) -> None:
            self.give_back(draft, message, "bad")

        self._entry.message.say("")
        self._thread.act(lambda model: model.enter(lap, fields), done, refused)

    def give_back(self, draft: Draft | None, message: str, tone: str) -> None:
        """An entry that was not taken returns to the boxes, unless the next is being typed."""
        if draft and not any(self._entry.draft):
            self._entry.show_draft(draft)
        elif draft and draft.texts:
            message = f"{' '.join(draft.texts.values())} was not entered. {message}"
        self._say(message, tone)
