"""A quick stand-in for the bundle's lap model: low-order polynomials, fitted to it, in float32."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from liftcoast.arrays import Array
from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.lap_model import ATTACK_MODE, RACE_MODE, Lap
from liftcoast.simulation.car import cooling_per_lap
from liftcoast.simulation.field.bounds import at_least, at_most

_SAMPLES = 1500
_HIGHEST_SHARE = 1.4
"""The fit reaches up to this share of the average lap's energy, unless full power takes less."""


@dataclass(frozen=True)
class QuickCar:
    """A lap model in which the attack lap differs from the plain one by a few terms."""

    time: tuple[float, ...]
    heat: tuple[float, ...]
    cooling_per_lap: float
    top_kwh: float
    top_attack_kwh: float
    """The most that a lap can use, without attack mode and with it."""
    after_zone: float

    def time_s(self, kwh: Array, q_mode: Array) -> Array:
        inverse, constant, linear, square, q, q_linear, *_ = self.time
        plain_s = inverse / kwh + constant + kwh * (linear + square * kwh)
        return plain_s + q_mode * (q + q_linear * kwh)

    def attack_gain_s(self, kwh: Array) -> Array:
        *_, constant, linear = self.time
        return at_least(-constant - linear * kwh, 0.0)

    def heating_c(self, kwh: Array, energy_kwh: Array) -> Array:
        """Before cooling, in Q mode 0."""
        constant, linear, square, charge, *_ = self.heat
        return constant + kwh * (linear + square * kwh + charge * energy_kwh)

    def relief_c(self, kwh: Array) -> Array:
        """The heating that one step of Q mode takes away."""
        return -self.heat[4] * kwh

    def attack_heating_c(self, kwh: Array) -> Array:
        return self.heat[5] + self.heat[6] * kwh

    def price_s_per_kwh(self, kwh: float) -> float:
        """The time that one more kWh buys on a lap of this energy."""
        return max(float(self.time_s(0.95 * kwh, 0) - self.time_s(kwh, 0)) / (0.05 * kwh), 0.5)


class CarsOnLap:
    """The lap model of one lap, for cars with their own pace and tow.

    `step` asks for the same lap with and without attack mode, so the plain lap and the cooling
    are worked out once.
    """

    def __init__(self, car: QuickCar, pace_s: Array, tow: Array) -> None:
        self._car, self._pace_s, self._untowed = car, pace_s, 1 - tow
        self._epl_kwh: Array = None
        self._cooling_c: Array = None

    def __call__(
        self,
        epl_kwh: Array,
        power_mode: Array,
        q_mode: Array,
        energy_kwh: Array,
        battery_c: Array,
        ambient_c: Array,
        /,
    ) -> Lap:
        car = self._car
        if self._epl_kwh is not epl_kwh:
            self._epl_kwh, self._wanted_kwh = epl_kwh, epl_kwh / self._untowed
            alone_kwh = at_most(self._wanted_kwh, car.top_kwh)
            heating_c = car.heating_c(alone_kwh, energy_kwh) - q_mode * car.relief_c(alone_kwh)
            time_s = car.time_s(alone_kwh, q_mode) + self._pace_s
            self._plain = Lap(alone_kwh * self._untowed, time_s, heating_c * self._untowed)
        used_kwh, time_s, rise_c = self._plain
        if ambient_c is not battery_c:
            if self._cooling_c is None:
                self._cooling_c = car.cooling_per_lap * (battery_c - ambient_c)
            rise_c = rise_c - self._cooling_c
        if power_mode.max() == RACE_MODE:
            return Lap(used_kwh, time_s, rise_c)
        share = at_most((power_mode - RACE_MODE) * car.after_zone, 1.0)
        alone_kwh = np.minimum(
            self._wanted_kwh, car.top_kwh + share * (car.top_attack_kwh - car.top_kwh)
        )
        return Lap(
            alone_kwh * self._untowed,
            time_s - share * car.attack_gain_s(alone_kwh),
            rise_c + share * car.attack_heating_c(alone_kwh),
        )


@lru_cache(maxsize=16)
def quick_car(bundle: Bundle) -> QuickCar:
    rules, ranges, model = bundle.event.rules, bundle.event.ranges, bundle.surrogate
    average_kwh, warm_c = rules.energy_kwh / rules.laps, float(np.mean(ranges.battery_c))
    top_kwh, top_attack_kwh = (
        min(
            float(model(ranges.epl_kwh[1], mode, 0, rules.energy_kwh / 2, warm_c, 25).energy_kwh),
            _HIGHEST_SHARE * average_kwh,
        )
        for mode in (RACE_MODE, ATTACK_MODE)
    )
    random = np.random.default_rng(0)
    kwh = random.uniform(ranges.epl_kwh[0], top_kwh, _SAMPLES)
    q_mode = random.uniform(*ranges.q_mode, _SAMPLES)
    left_kwh = random.uniform(0, rules.energy_kwh, _SAMPLES)
    plain = model(kwh, RACE_MODE, q_mode, left_kwh, warm_c, 25.0)
    cooling = cooling_per_lap(model, ranges)
    one = np.ones(_SAMPLES)
    time = _fitted(plain.lap_time_s, 1 / kwh, one, kwh, kwh**2, q_mode, q_mode * kwh)
    heating_c = plain.temp_rise_c + cooling * (warm_c - 25.0)
    heat = _fitted(heating_c, one, kwh, kwh**2, kwh * left_kwh, kwh * q_mode)

    kwh = random.uniform(min(0.9 * average_kwh, 0.9 * top_kwh), top_attack_kwh, _SAMPLES)
    attack = model(kwh, ATTACK_MODE, q_mode, left_kwh, warm_c, 25.0)
    plain = model(np.minimum(kwh, top_kwh), RACE_MODE, q_mode, left_kwh, warm_c, 25.0)
    time += _fitted(attack.lap_time_s - plain.lap_time_s, one, kwh)
    heat += _fitted(attack.temp_rise_c - plain.temp_rise_c, one, kwh)
    return QuickCar(time, heat, cooling, top_kwh, top_attack_kwh, max(1 - rules.attack.zone, 0.5))


def _fitted(target: Array, *terms: Array) -> tuple[float, ...]:
    return tuple(np.linalg.lstsq(np.column_stack(terms), target)[0].tolist())
