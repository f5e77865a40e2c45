"""A race in a file, played as a feed at any speed, with pause and step."""

import time
from collections.abc import Iterable

from liftcoast.errors import require_between
from liftcoast.facts.fact import Fact
from liftcoast.facts.timing import Crossing
from liftcoast.feeds.live.cues import Cue, Script
from liftcoast.feeds.live.link import Link, LinkStatus

SPEEDS = (0.01, 1e6)


class Rehearsal(Link):
    """Its race clock stops with it, so it is live while it is paused."""

    def __init__(self, script: Script, speed: float = 1.0, known: Iterable[Fact] = ()) -> None:
        """A reopened race carries on after the last crossing that is `known` to it."""
        super().__init__()
        require_between("speed", speed, *SPEEDS)
        self._cues, self._bad_lines, self._warnings = script
        self._speed, self._paused = speed, False
        played = {fact.subject for fact in known if isinstance(fact, Crossing)}
        reached = (n for n, cue in enumerate(self._cues, 1) if _crossings(cue) & played)
        self._next = max(reached, default=0)
        self._set_clock(self._cues[self._next - 1].at_s if self._next else 0.0)

    @property
    def status(self) -> LinkStatus:
        if self.ended:
            silent_s = time.monotonic() - self._set_at_s
            return LinkStatus("down", silent_s, "The rehearsal has ended.", self._bad_lines)
        reason = (
            "Rehearsal, paused." if self._paused else f"Rehearsal at {self._speed:,.10g}× speed."
        )
        return LinkStatus("live", 0.0, " ".join([reason, *self._warnings[:1]]), self._bad_lines)

    @property
    def ended(self) -> bool:
        return self._next == len(self._cues) and not self.has_batch

    @property
    def paused(self) -> bool:
        return self._paused

    @property
    def speed(self) -> float:
        return self._speed

    def set_speed(self, speed: float) -> None:
        require_between("speed", speed, *SPEEDS)
        with self._changed:
            self._set_clock(self._clock_s())
            self._speed = speed

    def pause(self, paused: bool = True) -> None:
        with self._changed:
            self._set_clock(self._clock_s())
            self._paused = paused

    def step(self, car: str | None = None) -> None:
        """Play on at once to this car's next crossing, or to any car's, and pause there."""
        with self._changed:
            self._paused = True
            while self._next < len(self._cues):
                cue = self._play_next()
                self._set_clock(cue.at_s)
                if any(car in (None, crossed) for crossed, _ in _crossings(cue)):
                    break

    def _clock_s(self) -> float:
        passed_s = 0.0 if self._paused else time.monotonic() - self._set_at_s
        return self._set_to_s + self._speed * passed_s

    def _set_clock(self, at_s: float) -> None:
        with self._changed:
            self._set_to_s: float = at_s
            self._set_at_s: float = time.monotonic()
            self._changed.notify_all()

    def _play_next(self) -> Cue:
        cue = self._cues[self._next]
        self._hand_over(cue.facts)
        self._next += 1
        return cue

    def _run(self) -> None:
        with self._changed:
            while not self._closed and self._next < len(self._cues):
                wait_s = (self._cues[self._next].at_s - self._clock_s()) / self._speed
                if self._paused or wait_s > 0:
                    self._changed.wait(None if self._paused else min(wait_s, 60.0))
                else:
                    self._play_next()
            self._set_clock(self._clock_s())


def _crossings(cue: Cue) -> set[tuple[str | None, int]]:
    return {(fact.car, fact.lap) for fact in cue.facts if isinstance(fact, Crossing)}
