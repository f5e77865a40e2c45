"""The yardstick: a planner that knows the true car, driver and state, but foresees no flag."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from liftcoast_training.benchmarks.gauntlet.calls import Call, RaceOutcome
from liftcoast_training.benchmarks.gauntlet.car import POWER_MODES, Car, Floats
from liftcoast_training.benchmarks.gauntlet.lap_table import lap_table
from liftcoast_training.benchmarks.gauntlet.prices import LapChoices, Priced, best_prices
from liftcoast_training.benchmarks.gauntlet.race import TrueRace
from liftcoast_training.benchmarks.gauntlet.rules import Charge
from liftcoast_training.benchmarks.gauntlet.troubles import MOST_LAPS, MOST_SCATTER, Troubles

_MARGIN_C = 0.03
_WINDOW_MARGIN_KWH = 0.1
_LATENESS_S_A_LAP = 0.005
_TIE_S = 0.02
_SPARE_LAPS = 6
"""Attacks end this long before the flag if they can, to leave room for a miss or a safety car."""
_UNSPENT_S_A_KWH = 1.0  # keeps to the lowest of the targets that the car cannot spend


class Stop(NamedTuple):
    laps_ahead: int
    """0 for the end of the lap in progress."""
    charge: Charge


def yardstick_race(
    car: Car,
    troubles: Troubles,
    seed: int = 0,
    covered_laps: Sequence[int] = (),
    traced: bool = False,
) -> RaceOutcome:
    race = TrueRace(car, troubles.with_prompt_keys(), traced)
    return race.run(Yardstick(race, covered_laps), seed)


class Yardstick:
    """`covered_laps` makes it allow, lap by lap, for as long a race as another caller did."""

    def __init__(self, race: TrueRace, covered_laps: Sequence[int] = ()) -> None:
        self._race, self._rules, self._covered_laps = race, race.rules, covered_laps
        self._table = lap_table(race.car)
        self._laps, self._interrupted = 0, False
        self._prices = np.array([5.0, 0.0])
        self._kwh_a_price, self._charge_kwh = 1.0, 0.0
        self._lap_kwh = race.rules.energy_kwh / race.rules.laps
        self._planned_kwh = np.full(MOST_LAPS, self._lap_kwh)
        """By lap, from the last plan."""

    def tell(self, fact: dict[str, Any], now_s: float) -> None:
        """It has no need of readings."""

    def call(self) -> Call:
        race, lap = self._race, self._race.lap
        laps = max(
            [race.control.laps, lap.number, *self._covered_laps[lap.number - 1 : lap.number]]
        )
        if laps != self._laps or self._interrupted:
            self._plan(laps)  # each plan starts from the last one's prices and energies
        self._laps, self._interrupted = laps, race.control.flag != "green"
        return self._plan(laps)

    def _plan(self, laps: int) -> Call:
        race, rules, lap = self._race, self._rules, self._race.lap
        count = laps - lap.number + 1
        stop = self._stop(count)
        boost_kwh = stop.charge.kwh if stop and stop.laps_ahead == 0 else None
        if race.control.flag != "green":
            return Call(self._lap_kwh, boost_kwh=boost_kwh, covered_laps=laps)

        start_kwh = rules.start.extra_kwh * (lap.number == 1 and not lap.along)
        energy_kwh = race.left_kwh - start_kwh + (stop.charge.kwh if stop else 0.0)
        # Only the last lap's scatter cannot be made good.
        energy_kwh -= (MOST_SCATTER + 0.002) * min(
            energy_kwh / (count - lap.along), 2 * self._lap_kwh
        )
        hot = self._prices[1] > 0
        while True:
            modes, room_c = self._laps_by_power_mode(count, stop, hot)
            attacks = self._attacks(modes, stop)
            mixed = self._mixed(modes, attacks, stop)
            budgets = np.array([energy_kwh, room_c if hot else 1e3])
            plan = best_prices(mixed, budgets, self._prices)
            if hot or plan.excess[1] + budgets[1] < room_c:
                break
            hot, self._prices = True, plan.prices
        self._prices, self._kwh_a_price = plan.prices, max(plan.response[0, 0], 1e-3)
        planned_kwh = plan.weights @ self._table.epl_kwh
        self._lap_kwh = float(planned_kwh.mean())
        self._planned_kwh[lap.number - 1 :] = planned_kwh[-1]
        self._planned_kwh[lap.number - 1 : laps] = planned_kwh

        epl_kwh, q_mode = self._first_lap(plan)
        attack_s = attacks.get(0)
        epl_kwh = self._within_limit(epl_kwh, q_mode, attack_s is not None)
        epl_kwh += rules.start.extra_kwh * (lap.number == 1)
        target_kwh = epl_kwh / (1 + race.troubles.driver_bias)
        return Call(target_kwh, q_mode, attack_s is not None, attack_s or None, boost_kwh, laps)

    def _first_lap(self, plan: Priced) -> tuple[float, float]:
        table, weights = self._table, plan.weights[0]
        q_mode = np.interp(weights @ plan.q_index[0], range(len(table.q_mode)), table.q_mode)
        return float(weights @ table.epl_kwh), float(q_mode)

    def _stop(self, count: int) -> Stop | None:
        """Under a flag if one comes inside the window; otherwise late, with a lap to spare."""
        race, rules, boost = self._race, self._rules, self._rules.pit_boost
        if not boost or race.stopped or count < 2:
            return None
        low_kwh, high_kwh = rules.window_kwh
        neutralised = race.control.flag != "green"
        lap_kwh = rules.neutralisation.lap_kwh if neutralised else self._lap_kwh
        arriving_kwh = race.left_kwh - (1 - race.lap.along) * lap_kwh
        spare_kwh = arriving_kwh - low_kwh - _WINDOW_MARGIN_KWH
        index = min(max(int(spare_kwh / (1.1 * self._lap_kwh)) - 1, 0), count - 2)
        if neutralised and arriving_kwh <= high_kwh:
            index = 0
        elif arriving_kwh > high_kwh - _WINDOW_MARGIN_KWH:
            index = max(index, 1)
        worth_s = self._prices[0] - self._prices[1] * boost.heat_c_per_kwh
        cheap = neutralised and not index
        planned_kwh = self._charge_kwh or boost.options[0].kwh

        def cost_s(charge: Charge) -> float:
            more_kwh = charge.kwh - planned_kwh  # each kWh is worth less than the one before
            gain_s = more_kwh * (worth_s - more_kwh / (2 * self._kwh_a_price))
            return rules.stop_loss_s(charge, cheap) - float(gain_s)

        charge = min(boost.options, key=cost_s)
        if index or not neutralised:
            self._charge_kwh = charge.kwh
        return Stop(index, charge)

    def _laps_by_power_mode(
        self, count: int, stop: Stop | None, hot: bool
    ) -> tuple[LapChoices, float]:
        """Whole laps as `[lap, power mode, Q, EPL]`, and the heat that there is room for."""
        race, rules, table, troubles = self._race, self._rules, self._table, self._race.troubles
        indexes, q_modes = np.arange(count), slice(None if hot else 1)
        cooling_per_s = race.car.cooling_per_s * troubles.cooling_scale
        cooling = cooling_per_s * race.car.even_lap_s
        kept = (1 - cooling) ** indexes[::-1]  # of a lap's heat, at the flag
        shares = np.where(indexes, 1.0, 1 - race.lap.along)
        planned_kwh = self._planned_kwh[race.lap.number - 1 :][:count]
        energy_kwh = race.energy_kwh + planned_kwh - np.cumsum(shares * planned_kwh)
        ambient_c = np.array(
            [troubles.ambient_on(race.lap.number + i, rules) for i in range(count)]
        )
        unheated_c = kept[0] * race.battery_c * (1 - cooling * shares[0])
        unheated_c += cooling * (kept * shares) @ ambient_c
        if stop and rules.pit_boost:
            energy_kwh[stop.laps_ahead + 1 :] += stop.charge.kwh
            unheated_c += kept[stop.laps_ahead] * rules.pit_boost.heat_c_per_kwh * stop.charge.kwh

        time_s, used_kwh = table.time_s[:, q_modes], table.used_kwh[:, q_modes]
        excess_c = (race.battery_c + rules.battery_limit_c) / 2 - ambient_c[0]
        longer_s = time_s + troubles.pace_s - race.car.even_lap_s
        heat_c = troubles.heat_scale * table.heating_c[:, :, q_modes][table.rows(energy_kwh)]
        heat_c -= cooling_per_s * excess_c * longer_s
        heat_c *= kept[:, None, None, None]
        room_c = rules.battery_limit_c - _MARGIN_C - unheated_c
        if hot:  # a pack that is emptied sooner heats more on every later lap
            slopes = troubles.heat_scale * kept * table.heating_c_a_kwh(energy_kwh, planned_kwh)
            later_c_a_kwh = slopes.sum() - slopes.cumsum()
            heat_c += later_c_a_kwh[:, None, None, None] * used_kwh
            room_c += later_c_a_kwh @ (shares * planned_kwh)
        return LapChoices(time_s[None], used_kwh[None], heat_c), float(room_c)

    def _attacks(self, modes: LapChoices, stop: Stop | None) -> dict[int, float]:
        """The time of each attack still owed, by its lap, where the last prices make them cheapest."""
        race, rules, lap = self._race, self._rules, self._race.lap
        if len(race.attacks_taken_s) >= rules.attack.count:
            return {}
        count = min(race.control.laps - lap.number + 1, len(modes.heat_c))
        priced_s = modes.time_s + self._prices[0] * modes.used_kwh + self._prices[1] * modes.heat_c
        plain_s, activating_s, attacking_s = priced_s.min(axis=(2, 3))[:count].T
        zone = rules.attack.zone
        first = max(math.ceil(lap.along + self._running_laps() * 1.03 - zone), int(lap.past_zone))

        def costs_s(seconds: float) -> tuple[Floats, int]:
            """Of activating on each lap, and the laps until the next may be activated."""
            length = rules.attack_length_laps(seconds)
            span = math.ceil(zone + 1.02 * length if seconds else zone + length - 1e-9)
            starts = np.arange(count)
            extra_s = np.append(0.0, np.cumsum(attacking_s - plain_s))
            carried_s = (
                np.interp(starts + zone + length, np.arange(count + 1), extra_s) - extra_s[1:]
            )
            cost_s = activating_s - plain_s + carried_s + _LATENESS_S_A_LAP * starts
            cost_s += np.maximum(starts + span + _SPARE_LAPS - count, 0)
            cost_s += 1e3 * (starts + span > count) * (not rules.attack.may_overrun_flag)
            if stop:
                cost_s += (starts <= stop.laps_ahead) & (stop.laps_ahead < starts + span - 1)
            allowed = [i >= first and rules.attack.allowed_on(lap.number + i) for i in range(count)]
            return np.where(allowed, cost_s, np.inf), math.ceil(1.02 * length)

        best: tuple[float, dict[int, float]] = math.inf, {}
        for order in rules.attack.orders_left(race.attacks_taken_s):
            steps, later_s = [], np.zeros(count)
            for place, seconds in enumerate(reversed(order)):
                cost_s, gap = costs_s(seconds)
                if place:
                    cost_s += np.append(later_s, np.full(gap, 1e6))[gap:].clip(max=1e6)
                later_s = np.minimum.accumulate(cost_s[::-1])[::-1]
                steps.append((seconds, cost_s, gap))
            attacks, index = {}, 0
            for seconds, cost_s, gap in reversed(steps):
                if index < count and np.isfinite(cost_s[index:].min()):
                    index += int(cost_s[index:].argmin())
                    attacks[index] = seconds
                    index += gap
            if count and later_s[0] < best[0] - _TIE_S:
                best = later_s[0], attacks
        return best[1]

    def _running_laps(self) -> float:
        in_laps = self._rules.attack.laps is not None
        return self._race.attack_left / (1.0 if in_laps else self._rules.typical_lap_s)

    def _mixed(self, modes: LapChoices, attacks: dict[int, float], stop: Stop | None) -> LapChoices:
        """Each lap as the mix of power modes that it will be, over the distance that is left of it."""
        rules, lap = self._rules, self._race.lap
        count, zone = len(modes.heat_c), rules.attack.zone
        lines: Floats = np.arange(count + 1.0)

        def overlap(from_laps: float, to_laps: float) -> Floats:
            return np.diff(lines.clip(from_laps, to_laps))

        mix = np.zeros((count, 3))
        mix[:, 2] = overlap(lap.along, lap.along + self._running_laps())
        for index, seconds in attacks.items():
            mix[index, 1] = 1.0
            mix[:, 2] += overlap(index + 1, index + zone + rules.attack_length_laps(seconds))
        shares = overlap(lap.along, count)
        mix[:, 0] = shares - mix[:, 1] - mix[:, 2]
        shape = (count, *modes.heat_c.shape[2:])
        time_s, used_kwh, heat_c = (
            (mix[:, None] @ table.reshape(len(table), 3, -1)).reshape(shape) for table in modes
        )
        time_s += _UNSPENT_S_A_KWH * (shares[:, None, None] * self._table.epl_kwh - used_kwh)
        if rules.min_lap_kwh:
            charged = lines[1:] < count
            charged[0] &= lap.number > 1 and not lap.along
            if stop:
                charged[min(stop.laps_ahead, count - 1)] = False
            used_kwh[charged] = np.maximum(used_kwh[charged], rules.min_lap_kwh)
        return LapChoices(time_s, used_kwh, heat_c)

    def _within_limit(self, epl_kwh: float, q_mode: float, activating: bool) -> float:
        """The plan holds the temperature at the flag. This holds it on the coming lap."""
        race, lap, troubles = self._race, self._race.lap, self._race.troubles
        room_c = self._rules.battery_limit_c - race.battery_c
        if room_c > 3:
            return epl_kwh
        tried_kwh = epl_kwh * np.linspace(1, 0.3, 141)
        ambient_c = troubles.ambient_on(lap.number, self._rules)
        power_mode = POWER_MODES[2 if race.attack_left else int(activating)]
        _, time_s, heating_c = race.car.lap(
            tried_kwh * (1 + MOST_SCATTER),
            power_mode,
            q_mode,
            lap.start_kwh,
            lap.start_c,
            ambient_c,
        )
        cooling_c = race.car.cooling_per_s * (time_s + troubles.pace_s) * (lap.start_c - ambient_c)
        rise_c = troubles.heat_scale * heating_c - troubles.cooling_scale * cooling_c
        fits = rise_c * (1 - lap.along) < room_c - 0.005
        return float(tried_kwh[fits.argmax() if fits.any() else -1])
