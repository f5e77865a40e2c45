"""Facts as JSON objects, one to a line, so that a team can pipe in its own systems."""

import msgspec

from liftcoast.facts.fact import Fact, Source
from liftcoast.facts.kinds import facts_from
from liftcoast.feeds.live.adapter import Adapter
from liftcoast.feeds.live.scoreboard import Scoreboard


class JsonLines(Adapter):
    protocol = "json"

    def __init__(self, source: Source = "typed") -> None:
        """`source` is for the lines that name none. A ruling is always official."""
        super().__init__()
        self._source = source
        self._board = Scoreboard()
        self._news: list[Fact] = []

    def _read_line(self, line: bytes, now_s: float) -> None:
        told = msgspec.json.decode(line.decode("utf-8-sig"))
        if isinstance(told, dict) and told.get("kind") != "official":
            told.setdefault("source", self._source)
        facts = facts_from(told)
        if told.get("car") is not None:
            self._board.admit(told["car"])
        self._news += facts
        self.heard_s = now_s

    def _take_news(self) -> list[Fact]:
        news, self._news = self._news, []
        return news
