"""The engineer's settings, and changes to them and to the rules by dotted name."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from liftcoast.event.rules import LapNumber, Rules
from liftcoast.event.schema import NonNegative, Positive, Record, validated
from liftcoast.simulation.car import CarOffsets

MOST_SET_RESERVE_KWH, MOST_SET_MARGIN_C = 5, 10
RESERVE_KWH, MARGIN_C = 0.05, 0.2
MOST_EXTRA_KWH = 1

EnergyAfter = dict[LapNumber, Annotated[float, Meta(ge=0, le=150)]]
ExtraEnergy = dict[LapNumber, Annotated[float, Meta(ge=-MOST_EXTRA_KWH, le=MOST_EXTRA_KWH)]]


class LapChoice(Record, frozen=True):
    """The laps in all that the engineer drives to, and the count on which that was decided."""

    laps: LapNumber
    likeliest: LapNumber
    covered: LapNumber
    neutralisations: Annotated[int, Meta(ge=0, le=1000)] = 0

    def __post_init__(self) -> None:
        if self.laps < self.likeliest:
            raise ValueError("laps is below the likeliest count; enter an official count instead")


class Settings(Record, frozen=True):
    """The engineer's choices. Each holds from the lap that changes it."""

    reserve_kwh: Annotated[float, Meta(ge=0, le=MOST_SET_RESERVE_KWH)] = RESERVE_KWH
    margin_c: Annotated[float, Meta(ge=0, le=MOST_SET_MARGIN_C)] = MARGIN_C
    q_positions: Annotated[tuple[NonNegative, ...], Meta(max_length=64)] = ()
    attack_on: tuple[LapNumber, ...] = ()
    no_attack_on: tuple[LapNumber, ...] = ()
    attack_s: Positive | None = None
    """The time that the attack forced by `attack_on` must have."""
    boost_on: LapNumber | None = None
    boost_kwh: Positive | None = None
    no_boost_on: tuple[LapNumber, ...] = ()
    lap_epl_kwh: tuple[LapNumber, Positive] | None = None
    """A lap and the energy that it must use, to save or to push."""
    energy_after: EnergyAfter = {}  # noqa: RUF012  (msgspec copies the default)
    """The least energy to have left after each of these laps."""
    extra_kwh: ExtraEnergy = {}  # noqa: RUF012
    """What to use on each of these laps beyond the best plan's target; less than 0 saves."""
    lap_choice: LapChoice | None = None
    energy_only: bool = False
    tow_pct: Annotated[float, Meta(ge=0, le=20)] = 0.0
    wet: bool = False
    may_unlap: bool = True
    frozen: bool = False
    resets: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    """Changing it forgets what was learned, back to the four offsets below."""
    pace_s: Annotated[float, Meta(ge=-30, le=60)] = 0.0
    heat_scale: Annotated[float, Meta(ge=0.3, le=3)] = 1.0
    cooling_scale: Annotated[float, Meta(ge=0.1, le=4)] = 1.0
    bias_kwh: Annotated[float, Meta(ge=-0.3, le=0.3)] = 0.0

    def offsets(self) -> CarOffsets | None:
        """The car before anything is learned; None if it is the model's own."""
        offsets = CarOffsets(self.pace_s, self.heat_scale, self.cooling_scale, self.tow_pct / 100)
        return None if offsets == CarOffsets() else offsets

    def in_weather(self, rules: Rules) -> Rules:
        """A wet lap is exempt from the minimum energy."""
        exempt = self.wet and rules.min_lap_kwh
        return msgspec.structs.replace(rules, min_lap_kwh=0.0) if exempt else rules


def is_rule(name: str) -> bool:
    """Whether a dotted name is one of the event's figures, and not one of the settings."""
    return name.startswith(("rules.", "car."))


def changed(rules: Rules, settings: Settings, changes: Mapping[str, Any]) -> tuple[Rules, Settings]:
    of_rules = {k.removeprefix("rules."): v for k, v in changes.items() if is_rule(k)}
    if of_rules:
        rules = rules.edited(of_rules)
    if of_settings := {k: v for k, v in changes.items() if not is_rule(k)}:
        settings = validated(msgspec.to_builtins(settings) | of_settings, Settings, "settings")
    return rules, settings
