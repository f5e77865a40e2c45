"""Facts that only a live feed gives, and the feed that the race follows."""

from typing import Annotated

from msgspec import Meta

from liftcoast.facts.fact import CarFact, CarNumber, Fact, Seconds, TimedLaps
from liftcoast.facts.timing import MOST_CARS

MOST_NAME_CHARACTERS = 80
MOST_MESSAGE_CHARACTERS = 300

Name = Annotated[str, Meta(max_length=MOST_NAME_CHARACTERS)]


class FollowedFeed(Fact, frozen=True, kw_only=True, tag="feed"):
    """The feed that the user named. Its address never holds a password."""

    address: Annotated[str, Meta(max_length=4096)] = ""

    @property
    def blank(self) -> bool:
        return not self.address


class Session(Fact, frozen=True, kw_only=True, tag="session"):
    """Which of the timekeeper's sessions this race is. No other may enter it."""

    protocol: Name
    key: Name = ""
    """The timekeeper's own number for it, once the feed has given one."""
    name: Name = ""
    start_of_day_s: Seconds | None = None
    """The timekeeper's time of day at race time zero."""

    about = ("protocol",)


class CarName(CarFact, frozen=True, kw_only=True, tag="car_name"):
    """The name that the feed shows beside a car's number."""

    name: Name = ""
    registration: Name = ""
    """What RMonitor's records call the car, which need not be its number."""


class RunningOrder(Fact, frozen=True, kw_only=True, tag="running_order"):
    """The order that the timekeeper's screen shows now."""

    cars: Annotated[tuple[CarNumber, ...], Meta(max_length=MOST_CARS)] = ()
    laps_down: Annotated[tuple[tuple[CarNumber, TimedLaps], ...], Meta(max_length=MOST_CARS)] = ()
    """The cars whose gap it gives in laps."""


class RaceControlMessage(Fact, frozen=True, kw_only=True, tag="message"):
    """A line on race control's screen."""

    text: Annotated[str, Meta(max_length=MOST_MESSAGE_CHARACTERS)]
    at_s: Seconds

    about = ("at_s", "text")
