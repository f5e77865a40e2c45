"""How the real car and driver differ from the model, as clean green laps have shown it."""

from statistics import median
from typing import NamedTuple

from liftcoast.estimation.energy import Bias
from liftcoast.estimation.heat import HeatFilter
from liftcoast.facts.settings import Settings
from liftcoast.simulation.car import CarOffsets

_PACE_LAPS = 7


class Learned(NamedTuple):
    """What is known of the car in one kind of weather."""

    heat: HeatFilter
    bias: Bias
    pace_s: float
    """A median, so that a lap in traffic that nobody marked does not move it."""
    bias_kwh: float
    """The part of the bias that comes off the call.

    It follows `bias` only once a lap's target is known. Until then the driver may not be
    following our calls at all, and lowering them would only widen the miss.
    """
    targets_known: bool = False
    pace_misses_s: tuple[float, ...] = ()

    @classmethod
    def afresh(cls, settings: Settings, battery_c: float) -> "Learned":
        heat = HeatFilter(battery_c, settings.heat_scale, settings.cooling_scale)
        return cls(heat, Bias(settings.bias_kwh), settings.pace_s, settings.bias_kwh)

    def offsets(self, tow_pct: float) -> CarOffsets:
        return CarOffsets(self.pace_s, self.heat.heat_scale, self.heat.cooling_scale, tow_pct / 100)

    def with_pace(self, over_model_s: float) -> "Learned":
        misses_s = (*self.pace_misses_s[1 - _PACE_LAPS :], over_model_s)
        return self._replace(pace_s=median(misses_s), pace_misses_s=misses_s)

    def with_bias(self, bias: Bias, target_known: bool) -> "Learned":
        if bias is self.bias:
            return self
        if not (self.targets_known or target_known):
            return self._replace(bias=bias)
        return self._replace(bias=bias, bias_kwh=bias.kwh, targets_known=True)
