"""Facts from the timekeeper and from race control. They carry a race time, not one of our laps."""

from typing import Annotated, Literal

from msgspec import Meta

from liftcoast.event.rules import LapNumber
from liftcoast.facts.fact import CarFact, CarNumber, Fact, FlagName, Seconds, Source, TimedLaps
from liftcoast.facts.laps import AmbientReading

MOST_CARS = 100


class Crossing(CarFact, frozen=True, kw_only=True, tag="crossing"):
    """A car crossed the line and so completed a lap."""

    lap: TimedLaps
    at_s: Seconds
    attack: bool | None = None
    """Whether attack mode ran on this lap. None where the timing does not show it."""
    pit: bool | None = None
    """Whether the lap ended in the pit lane."""
    struck: bool = False
    """The timekeeper has taken this crossing back."""

    about = ("car", "lap")

    @property
    def blank(self) -> bool:
        return self.struck


class FlagShown(Fact, frozen=True, kw_only=True, tag="flag"):
    """Race control showed a flag, which holds until the next one."""

    flag: FlagName | Literal["chequered", "unknown"]
    at_s: Seconds
    spelled: Annotated[str, Meta(max_length=40)] = ""
    """The feed's own word for a flag that is unknown."""

    about = ("at_s",)


class ClockShown(Fact, frozen=True, kw_only=True, tag="clock"):
    """The time remaining, as race control's clock showed it."""

    remaining_s: Seconds
    at_s: Seconds

    about = ("at_s",)


class AirTemperature(Fact, frozen=True, kw_only=True, tag="weather"):
    """The air temperature at the timekeeper's weather station."""

    ambient_c: AmbientReading
    at_s: Seconds

    about = ("at_s",)


class Ruling(Fact, frozen=True, kw_only=True, tag="official"):
    """Race control's totals so far, and its order of the cars. Each figure is a fact of its own."""

    source: Source = "official"
    laps: LapNumber | None = None
    deduction_kwh: Annotated[float, Meta(ge=0, le=150)] | None = None
    added_time_s: Seconds | None = None
    order: Annotated[tuple[CarNumber, ...], Meta(max_length=MOST_CARS)] | None = None
    neutralisations: Annotated[int, Meta(ge=0, le=1000)] | None = None
    """How many had ended when it was told. The race fills it in."""

    def __post_init__(self) -> None:
        if self.order and len(set(self.order)) < len(self.order):
            raise ValueError("order names a car twice")

    @property
    def subject(self) -> tuple[str, ...]:
        """The names of the figures that it gives."""
        names = ("laps", "deduction_kwh", "added_time_s", "order")
        return tuple(name for name in names if getattr(self, name) is not None)


class Retirement(CarFact, frozen=True, kw_only=True, tag="retired"):
    """A car stopped for good after this many laps."""

    lap: TimedLaps


class Penalty(CarFact, frozen=True, kw_only=True, tag="penalty"):
    """The stewards added time to a car's race."""

    lap: TimedLaps
    time_s: Annotated[float, Meta(ge=0, le=3600)]

    about = ("car", "lap")
