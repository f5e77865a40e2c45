"""All that the standing facts say about one lap of one of our cars."""

from typing import Any

import msgspec

from liftcoast.event.rules import Rules
from liftcoast.facts.fact import FlagName


class LapReport(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What is None was not reported. Up to `changes`, the fields are a lap log's columns."""

    lap: int
    energy_kwh: float | None = None
    energy_pct: float | None = None
    battery_c: float | None = None
    ambient_c: float | None = None
    lap_time: float | None = None
    leader_clock: float | None = None
    time_remaining: float | None = None
    flag: FlagName = "green"
    neutral_time: float | None = None
    attack: bool | None = None
    attack_s: float | None = None
    pit: bool | None = None
    boost_kwh: float | None = None
    target_kwh: float | None = None
    q_mode: float | None = None
    traffic: bool = False
    confirmed: bool = False
    official_laps: int | None = None
    official_deduction_kwh: float | None = None
    official_added_time: float | None = None
    laps_down: int | None = None
    attacks_left: int | None = None
    attack_laps_left: float | None = None
    flag_now: FlagName | None = None
    neutral_so_far: float | None = None
    neutral_expected: float | None = None
    changes: dict[str, Any] = {}

    entered: bool = False
    """Whether the engineer entered the lap. If not, it is known from timing or lies in a gap."""
    crossed_at_s: float | None = None
    behind: tuple[int, float] | None = None
    """Whole laps behind the leader, and the seconds since the leader last crossed the line."""
    in_pit: bool = False
    timed_attack_s: tuple[float, ...] | None = None
    """The times that an activation on this lap may have had, by timing; empty for none."""
    neutral_share: float | None = None
    flags_exact: bool = False
    """Whether the neutralisation was timed by the timekeeper, and not by a key."""
    stopped_s: float | None = None
    """How long the red flag was out on this lap, where the flags have race times."""
    time_up_s: float | None = None
    """The race time at which race control's clock, as read, will run out."""

    def reading_kwh(self, rules: Rules) -> float | None:
        if self.energy_pct is None:
            return self.energy_kwh
        return self.energy_pct * rules.energy_kwh / 100

    @property
    def all_green(self) -> bool:
        return self.flag == "green" and not self.neutral_time
