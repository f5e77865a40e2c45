"""What the engineer records: an entry a lap."""

from typing import Any, Literal

from liftcoast.errors import InputError, require_between, require_count
from liftcoast.event.rules import MAX_LAPS, Rules
from liftcoast.event.schema import Record
from liftcoast.planning.request import AMBIENT_READINGS_C, BATTERY_READINGS_C

Flag = Literal["green", "sc", "fcy", "red"]
FLAG_NAMES: dict[Flag, str] = {
    "green": "GREEN",
    "sc": "SAFETY CAR",
    "fcy": "FULL-COURSE YELLOW",
    "red": "RED FLAG",
}
_LONGEST_S = 6 * 3600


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
