"""What the engineer records: an entry a lap, and the settings that entries change."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from liftcoast.errors import InputError, require_between, require_count
from liftcoast.race.rules import MAX_LAPS, LapNumber, Rules
from liftcoast.race.schema import Record, validated
from liftcoast.strategy.car import CarOffsets
from liftcoast.strategy.request import AMBIENT_READINGS_C, BATTERY_READINGS_C, Margins, Request

Flag = Literal["green", "sc", "fcy", "red"]
FLAG_NAMES: dict[Flag, str] = {
    "green": "GREEN",
    "sc": "SAFETY CAR",
    "fcy": "FULL-COURSE YELLOW",
    "red": "RED FLAG",
}
RULES_PREFIX = "rules."
_LONGEST_S = 6 * 3600


class Settings(Record, frozen=True):
    """The engineer's choices. Each holds from the entry that changes it."""

    reserve_kwh: Annotated[float, Meta(ge=0, le=5)] = Margins.reserve_kwh
    margin_c: Annotated[float, Meta(ge=0, le=10)] = Margins.battery_c
    q_positions: Annotated[tuple[float, ...], Meta(max_length=64)] = ()
    attack_on: tuple[LapNumber, ...] = ()
    no_attack_on: tuple[LapNumber, ...] = ()
    boost_on: LapNumber | None = None
    no_boost_on: tuple[LapNumber, ...] = ()
    energy_only: bool = False
    tow_pct: Annotated[float, Meta(ge=0, le=20)] = 0.0
    wet: bool = False
    may_unlap: bool = True
    frozen: bool = False
    resets: Annotated[int, Meta(ge=0)] = 0
    """Changing it forgets what was learned, back to the four offsets below."""
    pace_s: Annotated[float, Meta(ge=-30, le=60)] = 0.0
    heat_scale: Annotated[float, Meta(ge=0.3, le=3)] = 1.0
    cooling_scale: Annotated[float, Meta(ge=0.1, le=4)] = 1.0
    bias_kwh: Annotated[float, Meta(ge=-0.3, le=0.3)] = 0.0

    def offsets(self) -> CarOffsets | None:
        """The car before anything is learned; None if it is the model's own."""
        offsets = CarOffsets(self.pace_s, self.heat_scale, self.cooling_scale, self.tow_pct / 100)
        return None if offsets == CarOffsets() else offsets

    def applied_to(self, request: Request, laps_done: int) -> Request:
        return replace(
            request,
            margins=Margins(self.reserve_kwh, self.margin_c),
            attack_on=tuple(lap for lap in self.attack_on if lap > laps_done),
            no_attack_on=self.no_attack_on,
            boost_on=self.boost_on if (self.boost_on or 0) > laps_done else None,
            no_boost_on=self.no_boost_on,
            q_positions=self.q_positions,
            energy_only=self.energy_only,
        )


class Entry(Record, frozen=True, omit_defaults=True):
    """One completed lap; lap 0 is the grid. What is None was not reported."""

    lap: int
    energy_kwh: float | None = None
    energy_pct: float | None = None
    battery_c: float | None = None
    ambient_c: float | None = None
    lap_time: float | None = None
    leader_clock: float | None = None
    flag: Flag = "green"
    neutral_time: float | None = None
    attack: bool | None = None
    attack_s: float | None = None
    boost_kwh: float | None = None
    target_kwh: float | None = None
    q_mode: float | None = None
    traffic: bool = False
    confirmed: bool = False
    """The engineer was questioned about this entry and stood by it."""

    official_laps: int | None = None
    official_deduction_kwh: float | None = None
    official_added_time: float | None = None
    laps_down: int | None = None
    attacks_left: int | None = None
    attack_laps_left: float | None = None

    flag_now: Flag | None = None
    """A change of flag since this lap ended."""
    neutral_so_far: float | None = None
    neutral_expected: float | None = None
    changes: dict[str, Any] = {}  # noqa: RUF012  (msgspec copies the default)
    """Settings, and rules under `rules.`, by dotted name."""

    def reading_kwh(self, rules: Rules) -> float | None:
        return (
            self.energy_kwh if self.energy_pct is None else self.energy_pct * rules.energy_kwh / 100
        )

    @property
    def all_green(self) -> bool:
        return self.flag == "green" and not self.neutral_time

    def check_energy(self, rules: Rules) -> None:
        if self.energy_kwh is not None and self.energy_pct is not None:
            raise InputError("energy_kwh and energy_pct are both given; allowed is one of them")
        require_between("energy_kwh", self.energy_kwh or 0, 0, rules.energy_kwh, "kWh")
        require_between("energy_pct", self.energy_pct or 0, 0, 100, "%")

    def check(self, rules: Rules) -> None:
        """Refuse what no race can produce. The energy is checked apart, where a hint is known."""
        require_count("lap", self.lap, 0, MAX_LAPS)
        limits: dict[str, tuple[float, float, str]] = {
            "battery_c": (*BATTERY_READINGS_C, "°C"),
            "ambient_c": (*AMBIENT_READINGS_C, "°C"),
            "lap_time": (10, _LONGEST_S, "s"),
            "attack_s": (0, 1800, "s"),
            "boost_kwh": (0, 20 if rules.pit_boost else 0, "kWh"),
            "target_kwh": (0, 15, "kWh"),
            "q_mode": (0, 10, ""),
            "official_laps": (max(self.lap, 1), MAX_LAPS, ""),
            "official_deduction_kwh": (0, rules.energy_kwh, "kWh"),
            "laps_down": (0, 10, ""),
            "attacks_left": (0, rules.attack.count, ""),
            "attack_laps_left": (0, MAX_LAPS, ""),
        }
        for name in (
            "leader_clock",
            "neutral_time",
            "official_added_time",
            "neutral_so_far",
            "neutral_expected",
        ):
            limits[name] = 0, _LONGEST_S, "s"
        for name, span in limits.items():
            if (value := getattr(self, name)) is not None:
                require_between(name, value, *span)


def changed(rules: Rules, settings: Settings, changes: dict[str, Any]) -> tuple[Rules, Settings]:
    if not changes:
        return rules, settings
    of_rules = {
        k.removeprefix(RULES_PREFIX): v
        for k, v in changes.items()
        if k.startswith((RULES_PREFIX, "car."))
    }
    of_settings = {k: v for k, v in changes.items() if not k.startswith((RULES_PREFIX, "car."))}
    return rules.edited(of_rules), validated(
        msgspec.to_builtins(settings) | of_settings, Settings, "settings"
    )
