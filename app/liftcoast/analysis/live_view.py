"""A race at one moment, as the Live tab shows it. Nothing in it changes once it is made."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from liftcoast.estimation.field import Field
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.briefing import Briefing
from liftcoast.pitwall.ranking import RankingJob
from liftcoast.planning.plan import Plan, PlannedLap

if TYPE_CHECKING:
    from liftcoast.feeds.live.link import Link


class Storage(NamedTuple):
    """Whether what is told to the race reaches its file."""

    problem: str | None = None
    watching: bool = False
    saved_at: float | None = None
    """The monotonic time of the last write. Only `LiveModel.save` knows it."""


class LiveView(NamedTuple):
    """The calls, the field, and all that the engineer is asked or told."""

    briefing: Briefing
    """For the car that laps are entered for."""
    reference: Plan
    calls: Mapping[str, Advice]
    """For each of the team's cars."""
    field: Field = Field()
    next_lap: int = 0
    storage: Storage = Storage()
    neutralised_at: float | None = None
    """The monotonic time at which the flag that is out was keyed."""
    asks_flag_time: bool = False
    feed: str | None = None
    """The address of the feed that the user named."""
    link: "Link | None" = None
    """Its status may be read on any thread, so that the feed's age on screen never waits."""
    bad_lines: int = 0
    feed_flag: str | None = None
    """The last flag that the feed showed, which a keyed one may be overruling."""
    notices: tuple[str, ...] = ()
    """What the engineer should know about the files and the feed that were opened."""
    replay_steps: int | None = None
    """The number of steps, if this is a replay."""
    jobs: Mapping[str, RankingJob] = {}
    """For each car that has a fresh field, the ranking of its options."""
    ranking: tuple[str, ...] = ()
    """The cars whose ranking is still to be run, so that their call may yet change."""
    replaced: Mapping[str, PlannedLap] = {}
    """For each car, a call for this lap that was on screen until the field changed it."""

    @property
    def advice(self) -> Advice:
        return self.briefing.advice
