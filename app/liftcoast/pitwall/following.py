"""A race that follows a feed. The window and `liftcoast live` both join the two through this."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from liftcoast.errors import InputError
from liftcoast.estimation.field import FIELD_KINDS, Field, read_field
from liftcoast.facts.fact import Fact
from liftcoast.facts.field import FollowedFeed
from liftcoast.facts.kinds import checked
from liftcoast.facts.laps import LapDone
from liftcoast.facts.timing import Crossing
from liftcoast.fault_log import data_folder
from liftcoast.feeds.live.address import is_server
from liftcoast.feeds.live.link import Link, LinkStatus
from liftcoast.feeds.live.named_feeds import named_feeds, remember_feed
from liftcoast.feeds.live.opening import open_link, stored_address
from liftcoast.feeds.live.recording import RECORDING_SUFFIX
from liftcoast.feeds.live.scoreboard import REMEMBERED_KINDS
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.race import Race

_MOST_FACTS_AT_ONCE = 500


class Following:
    """Use it on the race's thread. Only `wake` is called on the link's, when there is more to take.

    Without a feed it still gives the field, from whatever the race has been told.
    """

    def __init__(self, race: Race, wake: Callable[[], object] = lambda: None) -> None:
        self.race, self._wake = race, wake
        self.link: Link | None = None
        """A `Rehearsal` can be paused and stepped. An `AlKamelLink` takes what its status needs."""
        self._refused = 0
        self._field: tuple[object, Field] | None = None
        race.feed_is_silent = self._is_silent

    @property
    def address(self) -> str | None:
        """This race's feed, if the user of this computer has named it, now or before."""
        followed = self.race.facts.get(FollowedFeed)
        address = followed.address if followed else None
        return address if self.link or address in named_feeds(data_folder()) else None

    def start(self, address: str, speed: float = 1.0) -> None:
        """Follow a server's address, a file or `DEMO_FEED`, in place of any other feed."""
        address = stored_address(address)
        self._require_same_race(address)
        known = [fact for kind in REMEMBERED_KINDS for fact in self.race.facts.of(kind)]
        link = open_link(address, data_folder(), self._recording(), known, speed)
        self.race.tell(checked(FollowedFeed, {"address": address, "source": "feed"}))
        remember_feed(data_folder(), address)
        self.close()
        self.link, self._refused = link, 0
        link.start(self._wake)

    def resume(self, speed: float = 1.0) -> None:
        """Follow a reopened race's feed again, if it had one and no other window is following it."""
        if self.address and not self.race.watching:
            self.start(self.address, speed)

    def stop(self) -> None:
        """Follow no feed, also when the race is reopened."""
        self.close()
        self.race.tell(FollowedFeed(source="feed"))

    def close(self) -> None:
        """Let go of the feed for now, as when the program ends."""
        if self.link:
            self.link.close()
        self.link = None

    @property
    def waiting(self) -> bool:
        """Whether `take` has more to do."""
        return self.link is not None and self.link.has_batch

    def take(self) -> bool:
        """Tell the race what has come. True if any of it was news.

        It stops after a lap of one of our cars, so that each lap gets its call at any speed.
        """
        batches: list[Sequence[Fact]] = []
        facts: list[Fact] = []
        while self.link and len(facts) < _MOST_FACTS_AT_ONCE and (batch := self.link.take_batch()):
            batches.append(batch)
            facts += batch
            team = (None, *self.race.facts.team)
            if any(isinstance(fact, Crossing | LapDone) and fact.car in team for fact in batch):
                break
        try:
            return bool(facts) and self.race.tell(*facts)
        except InputError:
            return any([self._tell_or_count(batch) for batch in batches])  # noqa: C419  (tell them all)

    @property
    def status(self) -> LinkStatus | None:
        if self.link is None:
            return None
        status = self.link.status
        return status._replace(bad_lines=status.bad_lines + self._refused)

    def field(self, race_laps: int | None = None) -> Field:
        """`race_laps` is the likeliest length, from the call's lap count."""
        facts, rules = self.race.facts, self.race.rules
        read_from = (facts, facts.revision(*FIELD_KINDS), rules, race_laps)
        if self._field is None or self._field[0] != read_from:
            self._field = read_from, read_field(facts, rules, race_laps)
        return self._field[1]._replace(stale=self._is_silent())

    def _is_silent(self) -> bool:
        status = self.status
        return status.state != "live" if status else self._last_address() is not None

    def _tell_or_count(self, batch: Sequence[Fact]) -> bool:
        try:
            return self.race.tell(*batch)
        except InputError:
            self._refused += 1
            return False

    def _last_address(self) -> str | None:
        told = (fact for entry in reversed(self.race.entries) for fact in entry)
        return next((f.address for f in told if isinstance(f, FollowedFeed) and f.address), None)

    def _require_same_race(self, address: str) -> None:
        """A server may move, and its session is checked. A file has no session to check."""
        last = self._last_address() or address
        timed = any(fact.source == "feed" for fact in self.race.facts.of(Crossing))
        if timed and last != address and not (is_server(last) and is_server(address)):
            raise InputError(f"this race has laps from {last}; start a new race for another feed")

    def _recording(self) -> Path:
        if log := self.race.log:
            return log.path.with_name(log.path.stem + RECORDING_SUFFIX)
        return data_folder() / "races" / f"{datetime.now():%Y-%m-%d-%H%M%S-%f}{RECORDING_SUFFIX}"


def shared_pit_lap(advices: Sequence[Advice]) -> int | None:
    """The lap on which both of the team's cars would pit, if their plans have the same one."""
    laps = [stop.lap if (stop := advice.plan.boost_lap) else None for advice in advices]
    return laps[0] if len(laps) > 1 and len(set(laps)) == 1 else None
