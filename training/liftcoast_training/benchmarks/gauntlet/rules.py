"""A bundle's event file as the stewards read it, with none of the product's code."""

import tomllib
from itertools import permutations
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

Span = tuple[float, float]


class Attack(Struct, frozen=True):
    count: int
    laps: int | None = None
    splits_s: tuple[tuple[float, ...], ...] = ()
    first_lap: int = 1
    barred_laps: tuple[int, ...] = ()
    zone: float = 0.5
    detour_s: float = 0.0
    frozen_when_neutral: bool = False
    may_overrun_flag: bool = False

    def allowed_on(self, lap: int) -> bool:
        return lap >= self.first_lap and lap not in self.barred_laps

    def orders_left(self, taken_s: tuple[float, ...]) -> list[tuple[float, ...]]:
        """The times that the activations still owed may have; 0 where they are counted in laps."""
        splits = self.splits_s or ((0.0,) * self.count,)
        orders = dict.fromkeys(order for split in splits for order in permutations(split))
        done = len(taken_s)
        return [order[done : self.count] for order in orders if order[:done] == taken_s]


class StandingStart(Struct, frozen=True):
    extra_s: float = 0.0
    extra_kwh: float = 0.0


class Clock(Struct, frozen=True):
    duration_s: float
    extra_laps: int = 1
    stops_under_red: bool = True


class Neutralisation(Struct, frozen=True):
    remedy: Literal["none", "energy", "time", "laps"] = "none"
    kwh_per_minute: float = 1.0
    deduct_until_s: float | None = None
    seconds_per_minute: float = 45.0
    most_added_s: float = 600.0
    reference_lap_s: float = 90.0
    most_added_laps: int = 7
    lap_s: float = 130.0
    lap_kwh: float = 0.5


class Charge(Struct, frozen=True):
    kwh: float
    stop_s: float


class PitBoost(Struct, frozen=True):
    options: tuple[Charge, ...]
    pit_lane_s: float = 20.0
    window: Span = (0.4, 0.6)
    heat_c_per_kwh: float = 0.0


class Rules(Struct, frozen=True):
    laps: int
    energy_kwh: float
    battery_limit_c: float
    typical_lap_s: float
    attack: Attack
    start: StandingStart = StandingStart()
    clock: Clock | None = None
    neutralisation: Neutralisation = Neutralisation()
    pit_boost: PitBoost | None = None
    min_lap_kwh: float = 0.0
    dash_includes_deductions: bool = False
    time_cap_s: float | None = None

    @property
    def window_kwh(self) -> Span:
        low, high = self.pit_boost.window if self.pit_boost else (0.0, 0.0)
        return low * self.energy_kwh, high * self.energy_kwh

    def stop_loss_s(self, charge: Charge, neutralised: bool) -> float:
        loss_s = charge.stop_s + (self.pit_boost.pit_lane_s if self.pit_boost else 0.0)
        return loss_s * (self.typical_lap_s / self.neutralisation.lap_s if neutralised else 1.0)

    def attack_length_laps(self, attack_s: float) -> float:
        """How far an activation lasts from the zone, at the typical pace."""
        if self.attack.laps is not None:
            return self.attack.laps - self.attack.zone
        return attack_s / self.typical_lap_s


class Grid(Struct, frozen=True):
    battery_c: float
    ambient_c: float


class Ranges(Struct, frozen=True):
    epl_kwh: Span
    q_mode: Span
    battery_c: Span
    ambient_c: Span


class Event(Struct, frozen=True):
    rules: Rules
    grid: Grid
    ranges: Ranges


def read_event(bundle_folder: Path) -> Event:
    return msgspec.convert(tomllib.loads((bundle_folder / "event.toml").read_text("utf-8")), Event)
