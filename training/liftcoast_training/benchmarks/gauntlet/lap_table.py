"""The modelled car's laps on a grid of targets, for the callers that plan without the product."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from liftcoast_training.benchmarks.gauntlet.car import POWER_MODES, SLOWEST_SHARE, Car, Floats

_EPL_STEP = 0.02  # as a share of the target
_Q_MODES = 7
_CHARGES = 128


class LapTable:
    """`used_kwh` and `time_s` are `[power mode, Q, EPL]`; `heating_c` has the charge in front."""

    def __init__(self, car: Car) -> None:
        rules, ranges = car.event.rules, car.event.ranges
        low_kwh, high_kwh = SLOWEST_SHARE * ranges.epl_kwh[0], ranges.epl_kwh[1]
        self.epl_kwh = np.geomspace(low_kwh, high_kwh, int(np.log(high_kwh / low_kwh) / _EPL_STEP))
        self.q_mode = np.linspace(*ranges.q_mode, _Q_MODES)
        self._charge_step_kwh = rules.energy_kwh / (_CHARGES - 1)
        controls = self.epl_kwh, POWER_MODES[:, None, None], self.q_mode[:, None]
        conditions = rules.battery_limit_c - 5, car.event.grid.ambient_c
        laps = np.array(
            [
                car.lap(*controls, row * self._charge_step_kwh, *conditions)
                for row in range(_CHARGES)
            ]
        )
        self.used_kwh: Floats = laps[:, 0].mean(axis=0)
        self.time_s: Floats = laps[:, 1].mean(axis=0)
        self.heating_c: Floats = laps[:, 2].copy()
        self._slopes = -np.gradient(self.heating_c[:, 0, -1], self._charge_step_kwh, axis=0)

    def heating_c_a_kwh(self, energy_kwh: Floats, epl_kwh: Floats) -> Floats:
        """How much more each of these laps would heat for starting on a kWh less."""
        targets = np.minimum(self.epl_kwh.searchsorted(epl_kwh), len(self.epl_kwh) - 1)
        slopes: Floats = self._slopes[self.rows(energy_kwh), targets]
        return slopes

    def rows(self, energy_kwh: Floats) -> NDArray[np.intp]:
        """The rows of `heating_c` for laps that start on this energy."""
        nearest = np.rint(energy_kwh / self._charge_step_kwh).astype(np.intp)
        return np.minimum(np.maximum(nearest, 0), _CHARGES - 1)


lap_table = cache(LapTable)
