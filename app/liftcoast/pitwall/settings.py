"""The engineer's settings, and changes to them and to the rules by dotted name."""

from dataclasses import replace
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from liftcoast.bundle.bundle import Bundle
from liftcoast.event.rules import LapNumber, Rules
from liftcoast.event.schema import Record, validated
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import Margins, Request
from liftcoast.simulation.car import CarOffsets

RULES_PREFIX = "rules."
MOST_SET_RESERVE_KWH, MOST_SET_MARGIN_C = 5, 10


class Settings(Record, frozen=True):
    """The engineer's choices. Each holds from the entry that changes it."""

    reserve_kwh: Annotated[float, Meta(ge=0, le=MOST_SET_RESERVE_KWH)] = Margins.reserve_kwh
    margin_c: Annotated[float, Meta(ge=0, le=MOST_SET_MARGIN_C)] = Margins.battery_c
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


def planner_with(bundle: Bundle, changes: dict[str, Any]) -> tuple[Planner, Settings]:
    """For planning outside a race, where nothing has been learned."""
    rules, settings = changed(bundle.event.rules, Settings(), changes)
    return Planner(bundle, rules, settings.offsets()), settings
