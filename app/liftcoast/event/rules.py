"""The sporting rules of one race. Every figure is data, and any of them may be edited."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from liftcoast.errors import InputError
from liftcoast.event.field import FieldFigures
from liftcoast.event.schema import Celsius, NonNegative, Positive, Record, Share, validated

MAX_LAPS = 80
MAX_ATTACKS = 3

LapNumber = Annotated[int, Meta(ge=1, le=MAX_LAPS)]


class Attack(Record, frozen=True):
    """Attack mode. An activation lasts `laps` laps, or one of the times of a split."""

    count: Annotated[int, Meta(ge=0, le=MAX_ATTACKS)]
    laps: LapNumber | None = None
    splits_s: Annotated[tuple[tuple[Positive, ...], ...], Meta(max_length=4)] = ()
    first_lap: LapNumber = 1
    barred_laps: tuple[LapNumber, ...] = ()
    zone: Share = 0.5
    detour_s: NonNegative = 0.0
    frozen_when_neutral: bool = False
    may_overrun_flag: bool = False
    penalty: str = "a penalty from the stewards"

    def __post_init__(self) -> None:
        if (self.laps is None) == (not self.splits_s):
            raise ValueError("give either laps or splits_s")
        if self.count and any(len(split) != self.count for split in self.splits_s):
            raise ValueError(f"each split needs {self.count} times, one for each activation")


class StandingStart(Record, frozen=True):
    """What lap 1 costs over a flying lap."""

    extra_s: NonNegative = 0.0
    extra_kwh: Annotated[float, Meta(ge=0, le=2)] = 0.0


class Clock(Record, frozen=True):
    """A timed race: when time is up the leader finishes the lap, then runs `extra_laps`."""

    duration_s: Positive
    extra_laps: Annotated[int, Meta(ge=0, le=5)] = 1
    stops_under_red: bool = True


class Neutralisation(Record, frozen=True):
    """What race control does after a safety car or a full-course yellow."""

    remedy: Literal["none", "energy", "time", "laps"] = "none"
    kwh_per_minute: NonNegative = 1.0
    deduct_until_s: Positive | None = None
    seconds_per_minute: NonNegative = 45.0
    most_added_s: NonNegative = 600.0
    reference_lap_s: Positive = 90.0
    most_added_laps: Annotated[int, Meta(ge=0, le=20)] = 7
    lap_s: Positive = 130.0
    lap_kwh: NonNegative = 0.5


class BoostOption(Record, frozen=True):
    kwh: Positive
    stop_s: NonNegative


class PitBoost(Record, frozen=True):
    """A compulsory charge, taken at the end of a lap with the energy left inside `window`."""

    options: Annotated[tuple[BoostOption, ...], Meta(min_length=1, max_length=6)]
    pit_lane_s: NonNegative = 20.0
    window: tuple[Share, Share] = (0.4, 0.6)
    heat_c_per_kwh: NonNegative = 0.0
    penalty: str = "a penalty from the stewards"

    def __post_init__(self) -> None:
        if self.window[0] >= self.window[1]:
            raise ValueError("the window runs from the lower share to the higher")

    def option_for(self, kwh: float) -> BoostOption:
        return min((option for option in self.options if option.kwh == kwh), key=self.loss_s)

    def loss_s(self, option: BoostOption) -> float:
        return option.stop_s + self.pit_lane_s

    def window_kwh(self, allowance_kwh: float) -> tuple[float, float]:
        return self.window[0] * allowance_kwh, self.window[1] * allowance_kwh


def _settle_attack(attack: dict[str, Any], changes: dict[str, Any]) -> None:
    """Attack mode's figures hang together, so an edit of one brings the others into line."""
    if changes.get("attack.laps") and "attack.splits_s" not in changes:
        attack["splits_s"] = ()
    elif (splits := changes.get("attack.splits_s")) and "attack.laps" not in changes:
        attack["laps"] = None
        if (
            "attack.count" not in changes
            and isinstance(splits, list | tuple)
            and isinstance(splits[0], list | tuple)
        ):
            attack["count"] = len(splits[0])
    elif attack["splits_s"] and changes.get("attack.count") in range(1, MAX_ATTACKS + 1):
        count, usual = int(changes["attack.count"]), attack["splits_s"][0]
        if "attack.splits_s" not in changes and count != len(usual):
            attack["splits_s"] = [[sum(usual) / count] * count]


class Rules(Record, frozen=True):
    laps: LapNumber
    energy_kwh: Annotated[float, Meta(ge=1, le=150)]
    battery_limit_c: Celsius
    typical_lap_s: Annotated[float, Meta(ge=20, le=400)]
    attack: Attack
    start: StandingStart = StandingStart()
    clock: Clock | None = None
    neutralisation: Neutralisation = Neutralisation()
    pit_boost: PitBoost | None = None
    min_lap_kwh: Annotated[float, Meta(ge=0, le=10)] = 0.0
    dash_includes_deductions: bool = False
    time_cap_s: Positive | None = None
    """A race run to laps also ends when the leader first crosses the line after this time."""
    field: FieldFigures = FieldFigures()

    def attack_laps(self, attack_s: float) -> float:
        """The laps, whole and part, that an attack runs on after its activation lap."""
        if self.attack.laps is not None:
            return self.attack.laps - 1
        return max(attack_s / self.typical_lap_s - (1 - self.attack.zone), 0.0)

    def neutral_attack_laps(self, lap_s: float) -> float:
        """The laps of a running attack that a neutralised lap of this time uses up."""
        if self.attack.frozen_when_neutral:
            return 0.0
        return lap_s / self.typical_lap_s if self.attack.splits_s else 1.0

    @property
    def usual_attack_s(self) -> float | None:
        """The time of an activation when the total is split evenly; None if counted in laps."""
        split = self.attack.splits_s[0] if self.attack.splits_s else ()
        return sum(split) / len(split) if split else None

    @property
    def usual_attack_laps(self) -> float:
        return self.attack_laps(self.usual_attack_s or 0.0)

    @property
    def road_detour_s(self) -> float:
        """What the detour loses to the cars behind, before attack mode wins any of it back."""
        return max(self.attack.detour_s, self.field.detour_s)

    def edited(self, changes: dict[str, Any]) -> "Rules":
        """A copy with values replaced by dotted name, such as `attack.count`, and checked anew."""
        data = msgspec.to_builtins(self)
        for name, value in changes.items():
            *parents, key = name.split(".")
            if key.endswith("_kw") or name == "attack.zone":
                raise InputError(
                    f"{name} is built into the bundle's lap model; change the event and retrain"
                )
            table = data
            for parent in parents:
                if not isinstance(table.get(parent), dict):
                    table[parent] = {}
                table = table[parent]
            table[key] = value
        if isinstance(data["attack"], dict) and "splits_s" in data["attack"]:
            _settle_attack(data["attack"], changes)
        return validated(data, Rules, "rules")
