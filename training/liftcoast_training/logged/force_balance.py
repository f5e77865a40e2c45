"""The moments of logged laps at which the drag can be read from how the speed changes.

They are those where the car coasts, and where power is logged also those where it drives. They
measure the drag, the tow and the efficiency directly, however well or badly the lap was driven.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.stats import median_abs_deviation

from liftcoast.arrays import Floats
from liftcoast.event.event import Car
from liftcoast.simulation.field.road import tow_strength
from liftcoast_training.lapsim.car_model import resistance_n, wheel_kw
from liftcoast_training.logged.lap import LoggedLap

_MOMENT_S = 1.0
_SLOWEST_COASTING_M_S, _SLOWEST_DRIVING_M_S = 30.0, 10.0
_COASTING = 0.6, 1.4
"""Of the slowing that the car's figures give. Less is part throttle, and more is braking."""
_IDLE_KW = 20.0
_LEAST_MOMENTS = 6
_LEAST_SCATTER, _LEAST_ERROR = 0.05, 0.015
"""Of one moment, and of their mean however many there are: slopes and wind repeat on every lap."""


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
        every = _Moments(*rows)
        expected_n = resistance_n(car, every.speed_m_s)
        shown_n = _shown_n(every, car)
        coasting = (shown_n > _COASTING[0] * expected_n) & (shown_n < _COASTING[1] * expected_n)
        coasting &= every.speed_m_s > _SLOWEST_COASTING_M_S
        # With no power at all, the driver may be coasting or on the friction brakes.
        driving = (every.lowest_kw > _IDLE_KW) & (every.speed_m_s > _SLOWEST_DRIVING_M_S)
        usable = driving | coasting & ~(every.lowest_kw < -_IDLE_KW)
        self._moments, self._scatter_n, self._weight = _Moments(*rows[:, :0]), 1.0, 1.0
        if usable.sum() >= _LEAST_MOMENTS:
            self._moments, usual_n = _Moments(*rows[:, usable]), expected_n[usable].mean()
            scatter_n = median_abs_deviation((shown_n - expected_n)[usable], scale="normal")
            self._scatter_n = max(scatter_n, _LEAST_SCATTER * usual_n)
            self._weight = min(1, (self._scatter_n / (_LEAST_ERROR * usual_n)) ** 2 / usable.sum())

    def misses(self, car: Car, tow_drag_share: float) -> Floats:
        """In standard deviations. A large one counts little: the driver was probably on a pedal."""
        moments = self._moments
        expected_n = resistance_n(car, moments.speed_m_s, 1 - tow_drag_share * moments.tow)
        misses = (_shown_n(moments, car) - expected_n) / self._scatter_n
        return np.asarray(np.sign(misses) * np.sqrt(2 * self._weight * np.log1p(misses**2)))


def _shown_n(moments: _Moments, car: Car) -> Floats:
    """The resistance that the moments show."""
    drive_n = 1000 * wheel_kw(car, moments.power_kw) / moments.speed_m_s.clip(1)
    return np.asarray(car.mass_kg * moments.slowing_m_s2 + drive_n)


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
