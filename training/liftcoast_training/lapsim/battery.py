"""Battery temperature along a lap's power trace, by the paper's equation D1."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from liftcoast.arrays import Floats
from liftcoast.event.event import Event
from liftcoast_training.lapsim.optimal_lap import OptimalLap

_KELVIN = 273.15
_COOLING_SPEED_M_S = 40.0
"""The speed at which the event's `cooling_w_k` holds."""
_COOLING_EXPONENT = 0.8  # turbulent forced convection


def temperature_rise_c(
    event: Event, lap: OptimalLap, energy_kwh: Floats, battery_c: Floats, ambient_c: Floats
) -> Floats:
    """The rise over `lap` from each of many starting conditions, in any shapes that broadcast."""
    pack = event.battery
    allowance_left = (energy_kwh[..., None] - lap.counted_kwh.cumsum()) / event.rules.energy_kwh
    soc = (pack.empty_soc + (1 - pack.empty_soc) * allowance_left).clip(pack.soc[0], pack.soc[-1])
    curves = [pack.cell_voltage_v, pack.resistance_factor, pack.entropy_mv_k]
    cell_v, resistance_factor, entropy_mv_k = PchipInterpolator(pack.soc, curves, axis=1)(soc)
    voltage_v = pack.cells_in_series * cell_v
    resistance_ohm = pack.resistance_ohm * resistance_factor

    # P = (U - I R) I; past the pack's peak power the root vanishes and the current stays there.
    sag = (voltage_v**2 - 4000 * resistance_ohm * lap.power_kw).clip(min=0)
    current_a = (voltage_v - np.sqrt(sag)) / (2 * resistance_ohm)
    entropic_w_k = current_a * pack.cells_in_series * entropy_mv_k / 1000
    cooling_w_k = pack.cooling_w_k * (lap.speed_m_s / _COOLING_SPEED_M_S) ** _COOLING_EXPONENT

    # D1 is linear in temperature, C dT/dt = source - loss T, so it integrates in closed form.
    step_k_per_w = lap.step_s / (1000 * pack.heat_capacity_kj_k)
    decay = (entropic_w_k + cooling_w_k) * step_k_per_w
    total_decay = decay.sum(axis=-1)
    decay_to_come = total_decay[..., None] - decay.cumsum(axis=-1) + decay / 2
    kept_k_per_w = step_k_per_w * np.exp(-decay_to_come)
    joule_k = (current_a**2 * resistance_ohm * kept_k_per_w).sum(axis=-1)
    gained_k = joule_k + (kept_k_per_w @ cooling_w_k) * (ambient_c + _KELVIN)
    return np.asarray(gained_k + (battery_c + _KELVIN) * np.expm1(-total_decay))
