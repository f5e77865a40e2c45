"""What every fact has in common: a source, a time, and the thing that it is about."""

from collections.abc import Hashable
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import Meta

from liftcoast.event.rules import MAX_LAPS

LONGEST_RACE_S = 24 * 3600
MOST_TIMED_LAPS = 999

Source = Literal["official", "typed", "feed", "file"]
SOURCE_RANKS: dict[Source, int] = {"official": 2, "typed": 1, "feed": 0, "file": 0}
"""Where two sources speak of the same thing, the higher one stands."""

FlagName = Literal["green", "sc", "fcy", "red"]
NEUTRAL_FLAGS = ("sc", "fcy")

CarNumber = Annotated[str, Meta(min_length=1, max_length=8)]
LapsDone = Annotated[int, Meta(ge=0, le=MAX_LAPS)]
TimedLaps = Annotated[int, Meta(ge=0, le=MOST_TIMED_LAPS)]
"""A timing system may follow a longer race than a plan can cover."""
Seconds = Annotated[float, Meta(ge=0, le=LONGEST_RACE_S)]


class Fact(
    msgspec.Struct,
    frozen=True,
    kw_only=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    tag_field="kind",
):
    """One small thing that happened in a race. A subclass with a `tag` is a kind of fact."""

    source: Source = "typed"
    told_s: Seconds | None = None
    """The race time at which it was told. The race fills it in."""

    about: ClassVar[tuple[str, ...]] = ()
    """The fields that tell two facts of this kind apart. If they agree, the later one stands."""

    @property
    def subject(self) -> Hashable:
        return tuple([getattr(self, name) for name in self.about])

    @property
    def blank(self) -> bool:
        """Whether it only takes back what its source said before."""
        return False


class CarFact(Fact, frozen=True, kw_only=True):
    """A fact about one car. Without a number, it is about the team's first car."""

    car: CarNumber | None = None

    about: ClassVar[tuple[str, ...]] = ("car",)
