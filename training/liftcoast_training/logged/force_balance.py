"""The moments of logged laps at which the drag can be read from how the speed changes.

They are those where the car coasts, and where power is logged also those where it drives. They
measure the drag, the tow and the efficiency directly, however well or badly the lap was driven.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from liftcoast.arrays import Floats
from liftcoast.event.event import Car
from liftcoast.simulation.field.road import tow_strength
from liftcoast_training.lapsim.car_model import resistance_n, wheel_kw
from liftcoast_training.logged.lap import LoggedLap

_MOMENT_S = 1.0
_SLOWEST_M_S = 30.0
_COASTING = 0.4, 1.8
"""Of the slowing that the car's figures give. Less is part throttle, and more is braking."""
_BRAKING_KW = -20.0
_LEAST_MOMENTS = 6
_LEAST_SCATTER, _LEAST_ERROR = 0.05, 0.015
"""Of one moment, and of their mean however many there are: slopes and wind repeat on every lap."""
_DEVIATIONS_A_MEDIAN = 1.48


class _Moments(NamedTuple):
    speed_m_s: Floats
    slowing_m_s2: Floats
    tow: Floats
    power_kw: Floats
    lowest_kw: Floats
    """Not a number where power is not logged."""


class ForceBalance:
    """The usable moments of some laps. `car` is the best guess so far, which helps to pick them."""

    def __init__(self, laps: Sequence[LoggedLap], speed_scale: float, car: Car) -> None:
        rows = np.hstack([_moments(lap, speed_scale) for lap in laps])
        every = self._moments = _Moments(*rows)
        ratio = self._ratio(car, 0.0)
        coasting = (ratio > _COASTING[0]) & (ratio < _COASTING[1])
        usable = np.where(np.isnan(every.lowest_kw), coasting, every.lowest_kw > _BRAKING_KW)
        usable &= every.speed_m_s > _SLOWEST_M_S
        self._moments, self._scatter = _Moments(*rows[:, :0]), _LEAST_SCATTER
        if usable.sum() >= _LEAST_MOMENTS:
            self._moments, shares = _Moments(*rows[:, usable]), np.log(ratio[usable])
            scatter = _DEVIATIONS_A_MEDIAN * np.median(abs(shares - np.median(shares)))
            self._scatter = max(scatter, _LEAST_SCATTER)

    def misses(self, car: Car, tow_drag_share: float) -> Floats:
        """In standard deviations. A large one counts little: the driver was probably on a pedal."""
        shares = np.log(self._ratio(car, tow_drag_share))
        counted = (self._scatter / _LEAST_ERROR) ** 2
        squares = 2 * counted / max(len(shares), counted) * np.log1p((shares / self._scatter) ** 2)
        return np.asarray(np.sign(shares) * np.sqrt(squares))

    def _ratio(self, car: Car, tow_drag_share: float) -> Floats:
        """The resistance that the moments show, over the car's."""
        speed_m_s, slowing_m_s2, tow, power_kw, _ = self._moments
        shown_n = car.mass_kg * slowing_m_s2 + 1000 * wheel_kw(car, power_kw) / speed_m_s.clip(1)
        return np.asarray(shown_n / resistance_n(car, speed_m_s, 1 - tow_drag_share * tow)).clip(
            0.1
        )


def _moments(lap: LoggedLap, speed_scale: float) -> Floats:
    """The rows of `_Moments`. Dense samples are averaged as a straight line through them would."""
    step_s, speed = np.diff(lap.time_s), speed_scale * lap.speed_m_s
    size = max(1, round(_MOMENT_S / np.median(step_s)))
    unlogged = np.zeros(len(speed))
    tow = unlogged if lap.gap_s is None else tow_strength(lap.gap_s)
    power_kw = unlogged if lap.power_kw is None else lap.power_kw
    speed_m_s, tow, power_kw = ((v[1:] + v[:-1]) / 2 for v in (speed, tow, power_kw))
    # The steps at the two ends are cut short by the line.
    steps = np.array([speed_m_s, -np.diff(speed) / step_s, tow, power_kw])[:, 1:-1]
    windows = sliding_window_view(steps, size, axis=1)[:, ::size]
    weights = np.arange(1, size + 1) * np.arange(size, 0, -1)
    lowest_kw = windows[-1].min(axis=1) * (np.nan if lap.power_kw is None else 1)
    return np.vstack([np.average(windows, axis=2, weights=weights), lowest_kw])
