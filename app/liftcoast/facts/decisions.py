"""Facts that the team makes itself: its cars, its settings, its calls and its undos."""

from typing import Annotated, Any

from msgspec import UNSET, Meta

from liftcoast.event.rules import LapNumber
from liftcoast.facts.fact import CarFact, CarNumber, Fact, FlagName, LapsDone

MOST_TEAM_CARS = 2


class Team(Fact, frozen=True, kw_only=True, tag="team"):
    """The numbers of the cars that calls are made for."""

    cars: Annotated[tuple[CarNumber, ...], Meta(min_length=1, max_length=MOST_TEAM_CARS)]

    def __post_init__(self) -> None:
        if len(set(self.cars)) < len(self.cars):
            raise ValueError(f"car {self.cars[0]} is named twice")


class Opening(Fact, frozen=True, kw_only=True, tag="opening"):
    """Marks the entry that the race started from, which no undo takes back."""


class Change(Fact, frozen=True, kw_only=True, tag="change"):
    """A setting or a rule, by its dotted name, that holds from the end of this lap."""

    lap: LapsDone
    name: Annotated[str, Meta(min_length=1, max_length=80)]
    value: Any = UNSET
    car: CarNumber | None = None
    """Without one, the change holds for both of the team's cars."""

    about = ("car", "lap", "name")

    @property
    def blank(self) -> bool:
        return self.value is UNSET


class Call(CarFact, frozen=True, kw_only=True, tag="call"):
    """The call for a lap, as it was issued. Nothing that is told later changes it."""

    lap: LapNumber
    flag: FlagName = "green"
    """The flag that was out. A call under a new flag does not erase the one before it."""
    epl_kwh: float
    q_mode: float
    power_mode: int
    lap_time_s: float
    attacks: tuple[tuple[int, float | None], ...] = ()
    """The lap and the time of each attack in its plan."""
    boost: tuple[int, float] | None = None
    """The lap and the amount of its plan's Pit Boost."""
    read_out: bool = False
    """Whether it was on the engineer's screen, so that the driver is known to have been told."""
    for_position: bool = False
    """Whether it was chosen by simulated races against the field, and not by race time."""

    about = ("car", "lap", "flag")

    @property
    def attack(self) -> bool:
        return bool(self.attacks) and self.attacks[0][0] == self.lap

    @property
    def attack_s(self) -> float | None:
        return self.attacks[0][1] if self.attack else None

    @property
    def boost_kwh(self) -> float | None:
        return self.boost[1] if self.boost and self.boost[0] == self.lap else None


class ReferencePlan(Fact, frozen=True, kw_only=True, tag="reference"):
    """The scenario that the Live tab's plots measure the race against."""

    scenario: dict[str, Any]
    changes: dict[str, Any]


class Undo(Fact, frozen=True, kw_only=True, tag="undo"):
    """The facts that were told together as this entry no longer stand."""

    entry: int

    about = ("entry",)
