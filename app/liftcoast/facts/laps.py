"""Facts that belong to one lap. Together they make up a row of a lap log.

Their fields are named as the log's columns are. A value of None takes back an earlier one.
"""

from typing import Annotated, Any, ClassVar

from msgspec import Meta

from liftcoast.event.rules import MAX_ATTACKS, MAX_LAPS, LapNumber
from liftcoast.facts.fact import CarNumber, Fact, FlagName, LapsDone, Seconds

BatteryReading = Annotated[float, Meta(ge=0, le=100)]
AmbientReading = Annotated[float, Meta(ge=-10, le=60)]
AttackSeconds = Annotated[float, Meta(ge=0, le=1800)]


class LapFact(Fact, frozen=True, kw_only=True):
    """A fact about a lap of the race, which holds for every car. Lap 0 is the grid."""

    lap: LapsDone

    about: ClassVar[tuple[str, ...]] = ("lap",)

    @property
    def columns(self) -> dict[str, Any]:
        """What it says, by the lap log's column."""
        return {
            name: value
            for name in self.__struct_fields__
            if name not in ("source", "told_s", "car", "lap")
            and (value := getattr(self, name)) is not None
        }

    @property
    def blank(self) -> bool:
        return not self.columns


class CarLapFact(LapFact, frozen=True, kw_only=True):
    """A fact about one car's lap. Without a number, it is about the team's first car."""

    car: CarNumber | None = None

    about = ("car", "lap")


class LapDone(CarLapFact, frozen=True, kw_only=True, tag="lap_done"):
    """The engineer entered this lap as completed, with or without a reading."""

    @property
    def blank(self) -> bool:
        return False


class Energy(CarLapFact, frozen=True, kw_only=True, tag="energy"):
    """The energy left, as the driver radioed it or as television showed it for a rival."""

    energy_kwh: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    energy_pct: Annotated[float, Meta(ge=0, le=1e6)] | None = None

    def __post_init__(self) -> None:
        if self.energy_kwh is not None and self.energy_pct is not None:
            raise ValueError("energy_kwh and energy_pct are both given; allowed is one of them")


class BatteryTemperature(CarLapFact, frozen=True, kw_only=True, tag="battery"):
    """The battery's temperature at the end of the lap."""

    battery_c: BatteryReading | None = None


class LapTime(CarLapFact, frozen=True, kw_only=True, tag="lap_time"):
    """How long the lap took."""

    lap_time: Annotated[float, Meta(ge=10, le=6 * 3600)] | None = None


class Activation(CarLapFact, frozen=True, kw_only=True, tag="attack"):
    """Whether attack mode was activated on this lap, and for how long."""

    taken: bool | None = None
    attack_s: AttackSeconds | None = None

    @property
    def columns(self) -> dict[str, Any]:
        if self.taken is None and not self.attack_s:
            return {}
        if self.taken is False:
            return {"attack": False}
        return {"attack": True} | ({"attack_s": self.attack_s} if self.attack_s else {})


class Boost(CarLapFact, frozen=True, kw_only=True, tag="boost"):
    """Whether the car stopped for Pit Boost at the end of this lap, and what it took."""

    taken: bool | None = None
    boost_kwh: Annotated[float, Meta(ge=0, le=20)] | None = None

    @property
    def columns(self) -> dict[str, Any]:
        if self.taken is None and self.boost_kwh is None:
            return {}
        if self.taken is False or self.boost_kwh == 0:
            return {"pit": False}
        return {"pit": True} | ({"boost_kwh": self.boost_kwh} if self.boost_kwh else {})


class Target(CarLapFact, frozen=True, kw_only=True, tag="target"):
    """The energy target that the driver drove to."""

    target_kwh: Annotated[float, Meta(ge=0, le=15)] | None = None


class QMode(CarLapFact, frozen=True, kw_only=True, tag="q_mode"):
    """The Q mode that the lap was driven in."""

    q_mode: Annotated[float, Meta(ge=0, le=10)] | None = None


class Traffic(CarLapFact, frozen=True, kw_only=True, tag="traffic"):
    """The lap was spent in traffic, so nothing is learned from it."""

    traffic: bool | None = None


class Confirmed(CarLapFact, frozen=True, kw_only=True, tag="confirmed"):
    """The engineer was questioned about this lap's figures and stood by them."""

    confirmed: bool | None = None


class LapsDown(CarLapFact, frozen=True, kw_only=True, tag="laps_down"):
    """How many laps the car is behind the leader, in place of what was counted."""

    laps_down: Annotated[int, Meta(ge=0, le=10)] | None = None


class AttacksLeft(CarLapFact, frozen=True, kw_only=True, tag="attacks_left"):
    """How many activations the car still owes, in place of what was counted."""

    attacks_left: Annotated[int, Meta(ge=0, le=MAX_ATTACKS)] | None = None


class AttackLapsLeft(CarLapFact, frozen=True, kw_only=True, tag="attack_laps_left"):
    """How many laps a running attack still has, in place of what was counted."""

    attack_laps_left: Annotated[float, Meta(ge=0, le=MAX_LAPS)] | None = None


class Ambient(LapFact, frozen=True, kw_only=True, tag="ambient"):
    """The air temperature from this lap on."""

    ambient_c: AmbientReading | None = None


class LeaderClock(LapFact, frozen=True, kw_only=True, tag="leader_clock"):
    """The race time at which the leader completed this lap."""

    leader_clock: Seconds | None = None


class TimeRemaining(LapFact, frozen=True, kw_only=True, tag="time_remaining"):
    """What race control's clock showed when our car completed this lap."""

    time_remaining: Seconds | None = None


class LapFlag(LapFact, frozen=True, kw_only=True, tag="lap_flag"):
    """The flag that the lap was driven under."""

    flag: FlagName | None = None


class NeutralTime(LapFact, frozen=True, kw_only=True, tag="neutral_time"):
    """The length of a neutralisation that ended on this lap."""

    neutral_time: Seconds | None = None


class FlagNow(LapFact, frozen=True, kw_only=True, tag="flag_now"):
    """A change of flag since this lap ended."""

    flag_now: FlagName | None = None


class NeutralSoFar(LapFact, frozen=True, kw_only=True, tag="neutral_so_far"):
    """How long the neutralisation had been out when it was last timed, after this lap."""

    neutral_so_far: Seconds | None = None


class NeutralExpected(LapFact, frozen=True, kw_only=True, tag="neutral_expected"):
    """How long the engineer expects the neutralisation to last in all."""

    neutral_expected: Seconds | None = None


class OfficialLaps(LapFact, frozen=True, kw_only=True, tag="official_laps"):
    """The race's length, as race control had announced it after this lap."""

    official_laps: LapNumber | None = None


class OfficialDeduction(LapFact, frozen=True, kw_only=True, tag="official_deduction"):
    """All the energy that race control had deducted after this lap."""

    official_deduction_kwh: Annotated[float, Meta(ge=0, le=150)] | None = None


class OfficialAddedTime(LapFact, frozen=True, kw_only=True, tag="official_added_time"):
    """All the time that race control had added after this lap."""

    official_added_time: Seconds | None = None
