"""One race as it truly runs: the car, its driver, and the engineer who keys in what is heard."""

import math
import traceback
from dataclasses import dataclass
from itertools import pairwise
from operator import gt

from liftcoast_training.benchmarks.gauntlet.calls import Call, Caller, RaceOutcome, RefusedError
from liftcoast_training.benchmarks.gauntlet.car import POWER_MODES, Car
from liftcoast_training.benchmarks.gauntlet.race_control import Fact, RaceControl
from liftcoast_training.benchmarks.gauntlet.stewards import CALLER_CRASHED, Stewards
from liftcoast_training.benchmarks.gauntlet.troubles import Troubles

_TINY = 1e-9
_Q_JUMP = 0.5
_MOST_ROUNDS_OF_QUESTIONS = 3


class CallerCrashedError(Exception):
    """The caller raised something other than a refusal."""


@dataclass
class Lap:
    """A lap as it is driven."""

    number: int
    start_s: float
    start_kwh: float
    start_c: float
    power_mode: int
    along: float = 0.0
    """The share of the lap that has been driven."""
    green: float = 0.0
    past_zone: bool = False
    target_changed: bool = False
    attack_called: bool = False
    attack_s: float | None = None
    """Set if attack mode was activated; 0 where attacks are counted in laps."""
    boost_kwh: float = 0.0
    q_mode: float = 0.0
    covered_laps: float = 0.0
    """Summed over the green distance."""
    true_laps: int = 0
    """The race's true length, as it stood when the car last ran under green."""

    @property
    def all_green(self) -> bool:
        return self.green > 1 - 1e-6


class TrueRace:
    """`run` drives it once. The yardstick alone may read its state."""

    def __init__(self, car: Car, troubles: Troubles, traced: bool = False) -> None:
        self.car, self.troubles, self.rules = car, troubles, car.event.rules
        self.control, self._stewards = RaceControl(car, troubles), Stewards(self.rules)
        self.now_s = self.racing_time_s = 0.0
        self.energy_kwh, self.battery_c = self.rules.energy_kwh, car.event.grid.battery_c
        self.attacks_taken_s: tuple[float, ...] = ()
        self.attack_left = 0.0
        """In seconds, or in laps where attacks are counted in laps."""
        self.stopped = False
        self.laps: list[Lap] = []
        self._trace = [str(troubles)] if traced else []
        self._call = Call(self.rules.energy_kwh / self.rules.laps)
        self._news: list[tuple[float, Fact | None]] = []  # flag keys, and None for a ruling
        self._answered: set[tuple[str, int]] = set()
        self._attack_tries = self._stop_tries = self._refusals = 0

    @property
    def lap(self) -> Lap:
        return self.laps[-1]

    @property
    def left_kwh(self) -> float:
        return self.energy_kwh - self.control.deducted_kwh

    def run(self, caller: Caller, seed: int = 0) -> RaceOutcome:
        self._caller = caller
        try:
            self._race()
        except CallerCrashedError:
            self._stewards.note(CALLER_CRASHED)
        jumps = (
            abs(lap.q_mode - before.q_mode) > _Q_JUMP + _TINY
            and lap.power_mode == before.power_mode
            for before, lap in pairwise(self.laps)
        )
        covered = tuple(
            round(lap.covered_laps / lap.green) if lap.green else 0 for lap in self.laps
        )
        return RaceOutcome(
            seed,
            tuple(self._stewards.failures),
            len(self.laps),
            self.racing_time_s,
            covered if any(map(gt, covered, (lap.true_laps for lap in self.laps))) else (),
            self._refusals,
            sum(jumps),
            trace=tuple(self._trace),
        )

    def _race(self) -> None:
        facts: list[Fact] = []
        while True:
            power_mode = 3 if self.attack_left > 0 else 1
            self.laps.append(
                Lap(len(self.laps) + 1, self.now_s, self.energy_kwh, self.battery_c, power_mode)
            )
            self._consult(facts)
            self._drive_lap()
            if self.left_kwh < 0:
                return
            reading = self._reading(self.control.cross_line(self.now_s))
            if self.lap.number >= self.control.laps:
                break
            facts = [*self._due_news(), reading]
        self._stewards.see_finish(len(self.attacks_taken_s), self.attack_left > 0, self.stopped)

    # The car and the driver

    def _drive_lap(self) -> None:
        lap, rules, control = self.lap, self.rules, self.control
        if lap.number == 1:
            self._lose(rules.start.extra_s)
            self.energy_kwh -= rules.start.extra_kwh
        while lap.along < 1 - _TINY:
            while control.next_flag_laps <= lap.number - 1 + lap.along + _TINY:
                self._change_flag()
            if facts := self._due_news():
                self._consult(facts)
            if not lap.past_zone and lap.along >= rules.attack.zone - _TINY:
                self._pass_zone()
            self._drive_on()

        stopping = self._driver_stops()
        if lap.all_green and not stopping and 1 < lap.number < control.laps:
            self.energy_kwh = min(self.energy_kwh, lap.start_kwh - rules.min_lap_kwh)
        if stopping:
            self._stop()
        covered = lap.number <= self._call.covered_laps
        self._stewards.see_lap(self.left_kwh - lap.boost_kwh, self.battery_c, covered)
        self._say(
            f"TRUE   lap {lap.number} of {control.laps}: {self.left_kwh:.3f} kWh left, used "
            f"{lap.start_kwh + lap.boost_kwh - self.energy_kwh:.3f}, {self.battery_c:.2f} °C, "
            f"{lap.green:.0%} green, attack left {self.attack_left:.1f}, "
            f"racing time {self.racing_time_s:.2f} s"
        )

    def _drive_on(self) -> None:
        """Drive to the next thing that happens: the line, the zone, a flag, a key, an attack's end."""
        lap, rules, control = self.lap, self.rules, self.control
        green = control.flag == "green"
        to_flag = control.next_flag_laps - (lap.number - 1 + lap.along)
        lap_kwh, lap_s, heating_c = self._green_lap() if green else self._neutral_lap(to_flag)
        ends = [1 - lap.along, to_flag, *((at_s - self.now_s) / lap_s for at_s, _ in self._news)]
        if not lap.past_zone:
            ends.append(rules.attack.zone - lap.along)
        timer_a_lap = 0.0
        if self.attack_left > 0 and (green or not rules.attack.frozen_when_neutral):
            timer_a_lap = lap_s if rules.attack.laps is None else 1.0
            ends.append(self.attack_left / timer_a_lap)
        share = max(min(ends), 0.0)

        cooling_c = self._cooling_per_s * lap_s * (lap.start_c - self._ambient_c)
        self.battery_c += share * (self.troubles.heat_scale * heating_c - cooling_c)
        self.energy_kwh -= share * lap_kwh
        self.now_s += share * lap_s
        self.racing_time_s += share * (lap_s if green else rules.typical_lap_s)
        self._run_attack_timer(share * timer_a_lap)
        lap.along += share
        if green:
            lap.green += share
            lap.covered_laps += share * self._call.covered_laps
            lap.q_mode, lap.true_laps = self._call.q_mode, control.laps

    def _green_lap(self) -> tuple[float, float, float]:
        """Energy, time and heating of a whole lap, driven as the car is being driven now."""
        lap, troubles = self.lap, self.troubles.laps[self.lap.number - 1]
        epl_kwh = self._call.epl_kwh * (1 + self.troubles.driver_bias + troubles.scatter)
        epl_kwh -= self.rules.start.extra_kwh * (lap.number == 1)
        low, high = self.car.event.ranges.q_mode
        q_mode = min(max(self._call.q_mode, low), high)
        plain, activating, attacking = self.car.lap(
            epl_kwh, POWER_MODES, q_mode, lap.start_kwh, lap.start_c, self._ambient_c
        ).T
        if self.attack_left > 0:
            from_zone = plain + (activating - plain) / max(1 - self.rules.attack.zone, _TINY)
            plain = attacking if lap.attack_s is None else from_zone
        lap_kwh, lap_s, heating_c = plain.tolist()
        return lap_kwh, lap_s + self.troubles.pace_s + troubles.time_noise_s, heating_c

    def _neutral_lap(self, to_flag_laps: float) -> tuple[float, float, float]:
        lap, lap_kwh = self.lap, self.rules.neutralisation.lap_kwh
        heating_c = self.car.lap(lap_kwh, 1, 0, lap.start_kwh, lap.start_c, self._ambient_c)[2]
        # After a stop the car catches the queue, so that the flag lasts as long for every caller.
        lap_s = max(
            (self.control.flag_ends_s - self.now_s) / to_flag_laps, self.rules.typical_lap_s
        )
        return lap_kwh, lap_s, float(heating_c)

    def _change_flag(self) -> None:
        keyed_s, ruled_s = self.control.change_flag(self.now_s)
        flag = self.control.flag
        self._say(
            f"TRUE   {flag} flag, {self.lap.along:.2f} of the way round lap {self.lap.number}"
        )
        self._news.append((keyed_s, {"kind": "flag", "flag": flag, "at_s": round(keyed_s, 1)}))
        if ruled_s is not None:
            self._news.append((ruled_s, None))
        self._news.sort(key=lambda news: news[0])
        if flag == "red":
            standing_s = self.control.flag_ends_s - self.now_s
            kept = math.exp(-self._cooling_per_s * standing_s)
            self.battery_c = self._ambient_c + kept * (self.battery_c - self._ambient_c)
            self.lap.start_c, self.now_s = self.battery_c, self.control.flag_ends_s

    def _pass_zone(self) -> None:
        lap, attack = self.lap, self.rules.attack
        lap.past_zone = True
        possible = self.attack_left <= 0 and len(self.attacks_taken_s) < attack.count
        if not (self._call.attack and possible and self.control.flag == "green"):
            return
        self._lose(attack.detour_s)
        self._attack_tries += 1
        if self._attack_tries - 1 in self.troubles.missed_attacks:
            self._say("TRUE   the driver misses the attack")
            return
        choices_s = [order[0] for order in attack.orders_left(self.attacks_taken_s)]
        seconds = min(choices_s, key=lambda s: abs(s - (self._call.attack_s or choices_s[0])))
        self._stewards.see_activation(lap.number)
        self.attacks_taken_s += (seconds,)
        self.attack_left = seconds or self.rules.attack_length_laps(seconds)
        lap.attack_s, lap.power_mode = seconds, 2
        self._say(f"TRUE   attack activated, {seconds:g} s")

    def _driver_stops(self) -> bool:
        if not (self._call.boost_kwh and self.rules.pit_boost) or self.stopped:
            return False
        self._stop_tries += 1
        missed = self._stop_tries == 1 and self.troubles.misses_first_stop
        self._say(
            f"TRUE   the driver {'misses the stop' if missed else 'stops'} on {self.left_kwh:.3f} kWh"
        )
        return not missed

    def _stop(self) -> None:
        boost, called_kwh = self.rules.pit_boost, self._call.boost_kwh
        assert boost and called_kwh
        charge = min(boost.options, key=lambda each: (abs(each.kwh - called_kwh), each.stop_s))
        neutralised = self.control.flag != "green"
        self._stewards.see_stop(self.left_kwh)
        loss_s = self.rules.stop_loss_s(charge, neutralised)
        self._lose(loss_s)
        attack = self.rules.attack
        if attack.laps is None and not (neutralised and attack.frozen_when_neutral):
            self._run_attack_timer(loss_s)
        self.energy_kwh += charge.kwh
        self.battery_c += boost.heat_c_per_kwh * charge.kwh
        self.stopped, self.lap.boost_kwh = True, charge.kwh

    def _run_attack_timer(self, used: float) -> None:
        self.attack_left = self.attack_left - used if self.attack_left - used > 1e-6 else 0.0

    def _lose(self, seconds: float) -> None:
        self.now_s += seconds
        self.racing_time_s += seconds

    @property
    def _ambient_c(self) -> float:
        return self.troubles.ambient_on(self.lap.number, self.rules)

    @property
    def _cooling_per_s(self) -> float:
        return self.car.cooling_per_s * self.troubles.cooling_scale

    # The engineer

    def _reading(self, leader_s: float) -> Fact:
        lap, rules, troubles = self.lap, self.rules, self.troubles
        of_lap = troubles.laps[lap.number - 1]
        fact: Fact = {
            "kind": "reading",
            "lap": lap.number,
            "lap_time": round(self.now_s - lap.start_s, 3),
            "leader_clock": round(leader_s, 3),
        }
        if not of_lap.radio_missed:
            unit, step = troubles.energy_step
            dash = self.energy_kwh - self.control.announced_kwh * rules.dash_includes_deductions
            dash *= 100 / rules.energy_kwh if unit == "pct" else 1
            fact[f"energy_{unit}"] = _in_steps(dash, step)
            sensed_c = self.battery_c + of_lap.battery_noise_c
            fact["battery_c"] = _in_steps(sensed_c, troubles.battery_step_c)
        if of_lap.confirmed and lap.attack_called:
            fact["attack"] = lap.attack_s is not None
            if lap.attack_s:
                fact["attack_s"] = lap.attack_s
        if of_lap.confirmed and self._call.boost_kwh:
            fact["boost_kwh"] = lap.boost_kwh
        if troubles.records_target and lap.all_green and not lap.target_changed:
            fact["target_kwh"] = round(self._call.epl_kwh, 3)
        return fact

    def _due_news(self) -> list[Fact]:
        facts: list[Fact] = []
        while self._news and self._news[0][0] <= self.now_s + 1e-6:
            at_s, key = self._news.pop(0)
            facts += [key] if key else self.control.ruling(at_s)
        return facts

    def _consult(self, facts: list[Fact]) -> None:
        """Tell the facts, answer what is asked, and give the driver the latest call."""
        before, lap = self._call, self.lap
        try:
            for _ in range(_MOST_ROUNDS_OF_QUESTIONS):
                for fact in facts:
                    self._tell(fact)
                self._ask_for_call()
                if not (facts := self._answers()):
                    break
        except Exception as error:
            self._say(traceback.format_exc())
            raise CallerCrashedError from error
        lap.attack_called |= self._call.attack
        lap.target_changed |= lap.along > 0 and abs(before.epl_kwh - self._call.epl_kwh) > 0.005

    def _tell(self, fact: Fact) -> None:
        self._say(f"told   {fact}")
        try:
            self._caller.tell(fact, self.now_s)
        except RefusedError as error:
            self._refusals += 1
            self._say(f"REFUSED {error}")

    def _ask_for_call(self) -> None:
        try:
            call = self._caller.call()
        except RefusedError as error:
            call, self._refusals = None, self._refusals + 1
            self._say(f"REFUSED {error}")
        self._say(f"called lap {self.lap.number}: {call}")
        # With no call, the driver keeps to the last target.
        self._call = call or Call(self._call.epl_kwh, self._call.q_mode)

    def _answers(self) -> list[Fact]:
        facts: list[Fact] = []
        for about, number in self._call.questions:
            known = number < self.lap.number or (
                about == "attack" and number == self.lap.number and self.lap.past_zone
            )
            if known and number > 0 and (about, number) not in self._answered:
                self._answered.add((about, number))
                lap = self.laps[number - 1]
                amount = lap.attack_s if about == "attack" else lap.boost_kwh or None
                facts.append({"kind": about, "lap": number, "taken": amount is not None})
                if amount:
                    facts[-1]["attack_s" if about == "attack" else "boost_kwh"] = amount
        return facts

    def _say(self, line: str) -> None:
        if self._trace:
            self._trace.append(f"{self.now_s:7.1f} s  {line}")


def _in_steps(value: float, step: float) -> float:
    return round(max(round(value / step), 0) * step, 2)
