"""Where on the lap to lift, regenerate and brake at a target, blended from the sample laps."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.manifest import SampleLap

PHASES = ("power", "coast", "regenerate", "friction brakes")
_POWER, _COAST, _REGENERATE, _BRAKE = range(4)
_IDLE_KW = 8
_SHORTEST_COAST_STEPS = 3


class Driving(NamedTuple):
    """What the driver does at each step of the racing line."""

    phases: NDArray[np.int64]
    """For each step of the racing line, an index into `PHASES`."""
    lifts: NDArray[np.int64]
    """The steps at which a coast begins."""


def driving_at(bundle: Bundle, epl_kwh: float, power_mode: int, top_q: bool) -> Driving:
    laps = [
        lap
        for lap in bundle.sample_laps
        if lap.power_mode == power_mode and bool(lap.q_mode) == top_q
    ]
    position = float(np.interp(epl_kwh, [lap.epl_kwh for lap in laps], range(len(laps))))
    phases, richer = (_phases(laps[index]) for index in (math.floor(position), math.ceil(position)))
    # Where the richer sample stays on the power for longer, the lift moves along in proportion.
    later = (richer == _POWER) & (phases != _POWER)
    for first, end in np.flatnonzero(np.diff(later, prepend=False, append=False)).reshape(-1, 2):
        phases[first : first + round((end - first) * (position % 1))] = _POWER
    coasts = np.all(
        [np.roll(phases, -ahead) == _COAST for ahead in range(_SHORTEST_COAST_STEPS)], axis=0
    )
    return Driving(phases, np.flatnonzero(coasts & (np.roll(phases, 1) == _POWER)))


def _phases(lap: SampleLap) -> NDArray[np.int64]:
    power_kw, brake_kw = np.array([lap.power_kw, lap.brake_kw])
    tests = [power_kw > _IDLE_KW, brake_kw > 3 * _IDLE_KW, power_kw < -_IDLE_KW]
    return np.select(tests, [_POWER, _BRAKE, _REGENERATE], _COAST)
