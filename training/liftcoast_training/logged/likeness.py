"""How like a logged lap the model's lap is."""

from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from liftcoast.arrays import Floats

_SLOW_CORNER_KPH = 110.0
_DIP_KPH = 5.0
"""A corner is slower than the road on both sides of it by at least this."""
_APEX_STEPS = 6
"""How far from the logged apex the model's may lie."""


class Likeness(NamedTuple):
    """The model's misses. A share is of the logged value, and positive where the model's is higher."""

    rms_kph: float
    top_speed_share: float
    corner_shares: tuple[float, ...]
    """The lowest speed of each slow corner, in the order of the lap."""
    lap_time_share: float

    @classmethod
    def of(
        cls, model_kph: Floats, logged_kph: Floats, model_s: float, logged_s: float
    ) -> "Likeness":
        fastest = int(logged_kph.argmax())  # no corner is cut in two at the fastest point
        dips = find_peaks(-np.roll(logged_kph, -fastest), -_SLOW_CORNER_KPH, prominence=_DIP_KPH)[0]
        apexes = np.sort((dips + fastest) % len(logged_kph))
        near = apexes[:, None] + np.arange(-_APEX_STEPS, _APEX_STEPS + 1)
        lowest_kph = model_kph.take(near, mode="wrap").min(axis=1)
        return cls(
            float(np.sqrt(np.mean((model_kph - logged_kph) ** 2))),
            float(model_kph.max() / logged_kph.max() - 1),
            tuple((lowest_kph / logged_kph[apexes] - 1).tolist()),
            float(model_s / logged_s - 1),
        )

    @property
    def sentence(self) -> str:
        corners = ", ".join(f"{100 * share:+.1f}" for share in self.corner_shares)
        return (
            f"The speed is off by {self.rms_kph:.1f} km/h rms, the top speed by "
            f"{100 * self.top_speed_share:+.1f} % and the lap time by {100 * self.lap_time_share:+.1f} %."
        ) + (f" The slow corners are off by {corners} %." if corners else "")
