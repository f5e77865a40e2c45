"""The interface of a lap model: from targets and conditions to energy, time and heat."""

from typing import NamedTuple, Protocol

from liftcoast.arrays import Array

RACE_MODE, ACTIVATION_MODE, ATTACK_MODE = 1, 2, 3


class Lap(NamedTuple):
    energy_kwh: Array
    lap_time_s: Array
    temp_rise_c: Array


class LapModel(Protocol):
    def __call__(
        self,
        epl_kwh: Array,
        power_mode: Array,
        q_mode: Array,
        energy_kwh: Array,
        battery_c: Array,
        ambient_c: Array,
        /,
    ) -> Lap: ...
