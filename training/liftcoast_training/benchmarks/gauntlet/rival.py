"""The rival: an even split of the energy, recomputed each lap, as a careful spreadsheet has it."""

import math
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from liftcoast_training.benchmarks.gauntlet.calls import Call
from liftcoast_training.benchmarks.gauntlet.car import Car
from liftcoast_training.benchmarks.gauntlet.lap_table import lap_table

_KEY_DOUBT_S = 10.0
_LEADER_DOUBT = 0.004
_WINDOW_MARGIN_KWH = 0.12
_COARSE_KWH = 0.2
"""Readings in steps of this size double the reserve."""
_PRIOR_LAPS = 4.0
"""The model counts as this many laps of evidence on the driver's bias and the car's heat."""


class Margins(NamedTuple):
    reserve_kwh: float = 0.05
    battery_c: float = 0.1


class LapCounter:
    """The laps to cover and the deduction to expect, from the flag keys and race control."""

    def __init__(self, car: Car) -> None:
        self._rules = car.event.rules
        self.flag, self._since_s = "green", 0.0
        self._neutral_s: list[float] = []
        self._stopped_s = 0.0
        self.official: dict[str, float] = {}
        self._ruled_on = 0
        self._leader_s, self._slow_s, self._green_laps_s = 0.0, 0.0, [self._rules.typical_lap_s]
        self._restart_s = -1.0

    def show(self, flag: str, at_s: float) -> None:
        rules, lasted_s = self._rules, at_s - self._since_s
        if self.flag == "red":
            self._stopped_s += lasted_s
        elif self.flag != "green":
            self._neutral_s.append(lasted_s)
        if self.flag != "green":
            slowing = (
                1 if self.flag == "red" else 1 - rules.typical_lap_s / rules.neutralisation.lap_s
            )
            self._slow_s += slowing * (at_s - max(self._since_s, self._leader_s))
        self.flag, self._since_s, self._restart_s = flag, at_s, at_s

    def rule(self, totals: dict[str, float]) -> None:
        self.official |= totals
        self._ruled_on = len(self._neutral_s)

    def set_clock(self, remaining_s: float, at_s: float) -> None:
        if self._rules.clock and self.flag != "red":
            allowed_s = self._rules.clock.duration_s + self.official.get("added_time_s", 0.0)
            self._stopped_s = at_s + remaining_s - allowed_s

    def see_leader(self, at_s: float) -> None:
        if self._leader_s > max(self._restart_s, 0) and self.flag == "green":
            self._green_laps_s.append(at_s - self._leader_s)
        # Slow running after the leader's crossing still delays the leader's next one.
        self._slow_s = min(self._slow_s, max(self._restart_s - at_s, 0.0))
        self._leader_s = at_s

    def deduction_kwh(self, now_s: float) -> float:
        rule = self._rules.neutralisation
        unofficial_kwh = rule.kwh_per_minute * self._unofficial_minutes(now_s)
        return self.official.get("deduction_kwh", 0.0) + unofficial_kwh * (rule.remedy == "energy")

    def laps(self, done: int, now_s: float, before: int) -> int:
        rules, rule = self._rules, self._rules.neutralisation
        if not rules.clock:
            laps = int(self.official.get("laps", rules.laps))
            if rule.remedy == "laps" and (unofficial_s := self._unofficial_s(now_s)):
                total_s = sum(self._neutral_s[: self._ruled_on] + unofficial_s)
                added = min(int(total_s // rule.reference_lap_s) + 1, rule.most_added_laps)
                laps = max(laps, rules.laps + added)
            return laps
        added_s = self.official.get("added_time_s", 0.0)
        added_s += (
            rule.seconds_per_minute * self._unofficial_minutes(now_s) * (rule.remedy == "time")
        )
        left_s = rules.clock.duration_s + added_s + self._stopped_s - self._leader_s
        if left_s < -1:
            return min(before, done + rules.clock.extra_laps)
        pace_s = median(self._green_laps_s[-7:]) * (1 - _LEADER_DOUBT)
        return (
            done + max(math.ceil((left_s + 1 - self._slow_s) / pace_s), 1) + rules.clock.extra_laps
        )

    def _unofficial_s(self, now_s: float) -> list[float]:
        running_s = [now_s - self._since_s] if self.flag in ("sc", "fcy") else []
        return [each_s + _KEY_DOUBT_S for each_s in self._neutral_s[self._ruled_on :] + running_s]

    def _unofficial_minutes(self, now_s: float) -> float:
        return sum(each_s // 60 for each_s in self._unofficial_s(now_s))


class Rival:
    """It is told what the product is told, and has the modelled car's laps to judge heat by."""

    def __init__(self, car: Car, ambient_c: float, margins: Margins) -> None:
        self._car, self._rules, self._table = car, car.event.rules, lap_table(car)
        self._ambient_c, self._margins = ambient_c, margins
        self._counter, self._laps = LapCounter(car), self._rules.laps
        self._energy_kwh, self._battery_c = self._rules.energy_kwh, car.event.grid.battery_c
        self._done, self._now_s, self._along = 0, 0.0, 0.0
        self._neutral_share, self._step_kwh, self._unread = 0.0, math.inf, 0
        self._bias_kwh = [0.0, _PRIOR_LAPS * self._rules.energy_kwh / self._rules.laps]
        self._heating_c = [1.08 * _PRIOR_LAPS, _PRIOR_LAPS]
        self._taken_s: tuple[float, ...] = ()
        self._attack_laps, self._stopped = 0.0, False
        self._last = Call(0.0)
        self._called: dict[str, int] = {}
        self._reading: dict[str, Any] | None = None
        self._boost_kwh = 0.0

    def tell(self, fact: dict[str, Any], now_s: float) -> None:
        self._move_on(now_s)
        match fact:
            case {"kind": "flag", "flag": flag, "at_s": at_s}:
                self._counter.show(flag, at_s)
            case {"kind": "official"}:
                self._counter.rule({key: value for key, value in fact.items() if key != "kind"})
            case {"kind": "clock", "remaining_s": remaining_s, "at_s": at_s}:
                self._counter.set_clock(remaining_s, at_s)
            case {"kind": "reading"}:
                self._reading = fact
            case {"kind": "attack", "taken": True}:
                self._taken_s += (fact.get("attack_s", 0.0),)
                length = self._rules.attack_length_laps(self._taken_s[-1])
                self._attack_laps = self._rules.attack.zone + length
            case {"kind": "boost", "taken": True}:
                self._stopped, self._boost_kwh = True, fact["boost_kwh"]

    def call(self) -> Call:
        if self._reading and self._called:  # it always asks whether a call was followed
            questions, self._called = tuple(self._called.items()), {}
            return self._last._replace(questions=questions)
        if self._reading:
            self._complete_lap(self._reading)
        rules, lap = self._rules, self._done + 1
        self._laps = max(self._counter.laps(self._done, self._now_s, self._laps), lap)
        to_go = self._laps - self._done - self._along
        spent_kwh = self._used_kwh(self._along)
        left_kwh = self._energy_kwh - spent_kwh - self._counter.deduction_kwh(self._now_s)
        owed_kwh = 0.0
        if rules.pit_boost and not self._stopped:
            owed_kwh = max(charge.kwh for charge in rules.pit_boost.options)
        start_kwh = rules.start.extra_kwh * (lap == 1)
        reserve_kwh = self._margins.reserve_kwh * (1 + min(self._step_kwh, 1) / _COARSE_KWH)
        reserve_kwh += 0.02 * self._unread
        even_kwh = max(left_kwh + owed_kwh - start_kwh - reserve_kwh, 0.0) / to_go
        epl_kwh, q_mode = self._within_heat(even_kwh, left_kwh, math.ceil(to_go))

        green = self._counter.flag == "green"
        stop = bool(owed_kwh) and self._stops(left_kwh, epl_kwh)
        orders = rules.attack.orders_left(self._taken_s)
        attack = green and not stop and bool(orders and orders[0]) and rules.attack.allowed_on(lap)
        attack = attack and self._attack_laps < rules.attack.zone - 0.05
        self._called |= {about: lap for about, now in (("attack", attack), ("boost", stop)) if now}
        bias = self._bias_kwh[0] / self._bias_kwh[1]
        self._last = Call(
            (epl_kwh + start_kwh) / (1 + (bias if to_go > 2 else max(bias, 0.0))),
            q_mode,
            attack,
            (orders[0][0] or None) if attack else None,
            owed_kwh if stop else None,
            self._laps,
        )
        return self._last

    def _move_on(self, now_s: float) -> None:
        """Reckon how far round the lap the car is, and how much of that was neutralised."""
        flag, rules = self._counter.flag, self._rules
        lap_s = rules.typical_lap_s if flag == "green" else rules.neutralisation.lap_s
        share = min((now_s - self._now_s) / lap_s * (flag != "red"), 0.99 - self._along)
        self._now_s, self._along = now_s, self._along + share
        self._neutral_share += share * (flag != "green")

    def _used_kwh(self, along: float) -> float:
        green_kwh = self._last.epl_kwh * (1 + self._bias_kwh[0] / self._bias_kwh[1])
        neutral = self._neutral_share
        return (along - neutral) * green_kwh + neutral * self._rules.neutralisation.lap_kwh

    def _complete_lap(self, reading: dict[str, Any]) -> None:
        rules, before_kwh = self._rules, self._energy_kwh
        used_kwh = self._used_kwh(1.0)
        self._energy_kwh += self._boost_kwh - used_kwh
        self._unread += 1
        unit_kwh = rules.energy_kwh / 100 if "energy_pct" in reading else 1.0
        if (shown := reading.get("energy_pct", reading.get("energy_kwh"))) is not None:
            step = next(s for s in (1.0, 0.1, 0.01) if abs(shown / s - round(shown / s)) < 1e-6)
            self._step_kwh, self._unread = min(self._step_kwh, step * unit_kwh), 0
            deducted_kwh = self._counter.official.get("deduction_kwh", 0.0)
            read_kwh = shown * unit_kwh + deducted_kwh * rules.dash_includes_deductions
            blur_kwh = self._step_kwh / 2  # a projection that the reading allows is the finer guess
            self._energy_kwh = min(max(self._energy_kwh, read_kwh - blur_kwh), read_kwh + blur_kwh)
        if not self._neutral_share:
            used_kwh = before_kwh + self._boost_kwh - self._energy_kwh
            self._bias_kwh[0] += used_kwh - self._last.epl_kwh
            self._bias_kwh[1] += self._last.epl_kwh
        self._follow_heat(reading, used_kwh, before_kwh)
        self._counter.see_leader(reading["leader_clock"])
        run_laps = 1.0
        if rules.attack.frozen_when_neutral:
            run_laps -= self._neutral_share
        self._attack_laps = max(self._attack_laps - run_laps, 0.0)
        self._done, self._reading = reading["lap"], None
        self._along = self._neutral_share = self._boost_kwh = 0.0

    def _follow_heat(self, reading: dict[str, Any], used_kwh: float, energy_kwh: float) -> None:
        """Blend each reading with the model, and learn how much more than the model the car heats."""
        mode, battery_c = 3 if self._attack_laps > 0.5 else 1, self._battery_c
        lap = self._car.lap(
            used_kwh, mode, self._last.q_mode, energy_kwh, battery_c, self._ambient_c
        )
        cooled = 1 - math.exp(-self._car.cooling_per_s * reading["lap_time"])
        heating_c = float(lap[2]) * self._heating_c[0] / self._heating_c[1]
        boost = self._rules.pit_boost
        self._battery_c += heating_c - cooled * (battery_c - self._ambient_c)
        self._battery_c += boost.heat_c_per_kwh * self._boost_kwh if boost else 0.0
        surprise_c = 0.5 * (reading.get("battery_c", self._battery_c) - self._battery_c)
        self._battery_c += surprise_c
        if not self._neutral_share:
            self._heating_c[0] += heating_c + surprise_c
            self._heating_c[1] += float(lap[2])

    def _within_heat(self, even_kwh: float, left_kwh: float, laps: int) -> tuple[float, float]:
        """The quickest target and Q mode, up to the even split, that can be held to the flag."""
        rules, table = self._rules, self._table
        kept_a_lap = 1 - self._car.cooling_per_s * rules.typical_lap_s
        kept = kept_a_lap ** np.arange(laps)[::-1]
        orders = rules.attack.orders_left(self._taken_s)
        owed_laps = sum(map(rules.attack_length_laps, orders[0])) if orders else 0.0
        attacking = np.clip(self._attack_laps + owed_laps - np.arange(laps), 0, 1)
        rows = table.rows(
            left_kwh - min(even_kwh, self._last.epl_kwh or even_kwh) * np.arange(laps)
        )
        heating_c = np.tensordot(kept * (1 - attacking), table.heating_c[rows, 0], 1)
        if attacking.any():
            heating_c += np.tensordot(kept * attacking, table.heating_c[rows, 2], 1)
        unheated_c = self._ambient_c + kept_a_lap**laps * (self._battery_c - self._ambient_c)
        room_c = rules.battery_limit_c - self._margins.battery_c - unheated_c
        room_c *= self._heating_c[1] / self._heating_c[0]
        choices = []
        for q_mode, by_epl_c, time_s in zip(table.q_mode, heating_c, table.time_s[0], strict=True):
            coolest_kwh = np.interp(room_c, np.maximum.accumulate(by_epl_c), table.epl_kwh)
            epl_kwh = min(even_kwh, float(coolest_kwh))
            if epl_kwh == even_kwh and not q_mode:
                return even_kwh, 0.0
            choices.append((np.interp(epl_kwh, table.epl_kwh, time_s), epl_kwh, float(q_mode)))
        return min(choices)[1:]

    def _stops(self, left_kwh: float, epl_kwh: float) -> bool:
        """Under a flag inside the window; otherwise late in it, with a lap to spare."""
        low_kwh, high_kwh = self._rules.window_kwh
        margin_kwh = _WINDOW_MARGIN_KWH + min(self._step_kwh, 1) / 2
        neutralised = self._counter.flag != "green"
        lap_kwh = self._rules.neutralisation.lap_kwh if neutralised else epl_kwh
        arriving_kwh = left_kwh - (1 - self._along) * lap_kwh
        last_chances = arriving_kwh - 2 * epl_kwh < low_kwh + margin_kwh
        return arriving_kwh < high_kwh - margin_kwh and (neutralised or last_chances)
