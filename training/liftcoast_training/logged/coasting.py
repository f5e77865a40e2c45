"""The moments at which a logged car coasts, and so slows by drag and rolling alone.

They measure the drag and the tow directly, however well or badly the rest of the lap was driven.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from liftcoast.arrays import Floats
from liftcoast.event.event import Car
from liftcoast.simulation.field.road import tow_strength
from liftcoast_training.lapsim.car_model import resistance_n
from liftcoast_training.logged.lap import LoggedLap

_SHORTEST_S = 0.5
_SLOWEST_M_S = 30.0
_COASTING = 0.4, 1.8
"""Of the slowing that the car's figures give. Less is part throttle, and more is braking."""
_MOST_POWER_KW = 10.0
_LEAST_MOMENTS, _MOST_MOMENTS = 6, 20
"""More count as this many, since slopes and wind repeat on every lap."""
_LEAST_SCATTER = 0.05
_DEVIATIONS_A_MEDIAN = 1.48


class Coasting(NamedTuple):
    """A value for each moment."""

    speed_m_s: Floats
    slowing_m_s2: Floats
    tow: Floats

    @classmethod
    def of(cls, laps: Sequence[LoggedLap], speed_scale: float, car: Car) -> "Coasting | None":
        speed, slowing, tow, power_kw = np.hstack([_moments(lap) for lap in laps])
        found = cls(speed_scale * speed, speed_scale * slowing, tow)
        ratio = found._ratio(car, 0.0)
        coasts = (ratio > _COASTING[0]) & (ratio < _COASTING[1]) & (speed > _SLOWEST_M_S)
        coasts &= abs(power_kw) < _MOST_POWER_KW
        return (
            cls(*(column[coasts] for column in found)) if coasts.sum() >= _LEAST_MOMENTS else None
        )

    def misses(self, car: Car, tow_drag_share: float) -> Floats:
        """In standard deviations. A large one counts little: the driver was probably on a pedal."""
        shares = np.log(self._ratio(car, tow_drag_share))
        measured = np.log(self._ratio(car, 0.0))
        scatter = _DEVIATIONS_A_MEDIAN * np.median(abs(measured - np.median(measured)))
        weight = min(1.0, _MOST_MOMENTS / len(shares))
        squares = 2 * weight * np.log1p((shares / max(scatter, _LEAST_SCATTER)) ** 2)
        return np.asarray(np.sign(shares) * np.sqrt(squares))

    def _ratio(self, car: Car, tow_drag_share: float) -> Floats:
        held_n = resistance_n(car, self.speed_m_s, 1 - tow_drag_share * self.tow)
        return np.asarray(car.mass_kg * self.slowing_m_s2 / held_n)


def _moments(lap: LoggedLap) -> Floats:
    """Rows of speed, slowing, tow and the largest power. Dense samples are averaged first."""
    size = max(1, round(_SHORTEST_S / np.median(np.diff(lap.time_s))))
    unlogged = np.zeros(len(lap.time_s))
    tow = unlogged if lap.gap_s is None else tow_strength(lap.gap_s)
    power_kw = unlogged if lap.power_kw is None else lap.power_kw
    channels = uniform_filter1d([lap.time_s, lap.speed_m_s, tow, power_kw], size)
    time_s, speed, tow, power_kw = channels[:, size:-size:size]
    largest_kw = np.maximum(abs(power_kw[1:]), abs(power_kw[:-1]))
    slowing = -np.diff(speed) / np.diff(time_s)
    return np.array([(speed[1:] + speed[:-1]) / 2, slowing, tow[1:], largest_kw])
