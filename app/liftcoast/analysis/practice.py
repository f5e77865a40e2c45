"""Fitting a bundle to practice without retraining: each fit gives settings and its residuals."""

from itertools import pairwise
from statistics import median, median_low
from typing import NamedTuple

import numpy as np

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.lap_model import ATTACK_MODE, RACE_MODE
from liftcoast.errors import InputError, require_between
from liftcoast.feeds.timing import Timing
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.race import Race

_REPRESENTATIVE = 1.07
_RACE_RUN_LAPS = 3
_STEADY_WITHIN = 0.02


class Residuals(NamedTuple):
    """Measured less fitted, by lap or by reading."""

    name: str
    unit: str
    values: dict[int, float]

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(np.square(list(self.values.values())))))


class PracticeFit(NamedTuple):
    figures: dict[str, float]
    residuals: list[Residuals]


def fit_pace(
    bundle: Bundle,
    lap_times_s: dict[int, float],
    epl_kwh: float | None,
    power_mode: int = RACE_MODE,
) -> PracticeFit:
    """From laps at Q mode 0 on `epl_kwh`, or else on the race's even split."""
    event = bundle.event
    if epl_kwh is None:
        epl_kwh = float(np.clip(event.rules.energy_kwh / event.rules.laps, *event.ranges.epl_kwh))
    require_between("the laps' EPL", epl_kwh, *event.ranges.epl_kwh, "kWh")
    model_s = float(
        bundle.surrogate(
            epl_kwh, power_mode, 0, event.rules.energy_kwh, *event.ranges.ambient_c
        ).lap_time_s
    )
    lap_s = median(lap_times_s.values())
    require_between(
        "the lap time", lap_s, round(0.8 * model_s), round(1.3 * model_s), "s on this circuit"
    )
    residuals = Residuals(
        f"lap time at {epl_kwh:.2f} kWh in power mode {power_mode}",
        "s",
        {lap: s - lap_s for lap, s in lap_times_s.items()},
    )
    return PracticeFit({"pace_s": round(lap_s - model_s, 3)}, [residuals])


def fit_timing(
    bundle: Bundle, timing: Timing, car: str | None, epl_kwh: float | None
) -> PracticeFit:
    """A lap or two by themselves are no race run: unless told their energy, they count as flat out."""
    laps_s = steady_laps_s(timing, car)
    if epl_kwh is None and len(laps_s) < _RACE_RUN_LAPS:
        return fit_pace(bundle, laps_s, bundle.event.ranges.epl_kwh[1], ATTACK_MODE)
    return fit_pace(bundle, laps_s, epl_kwh)


def steady_laps_s(timing: Timing, car: str | None) -> dict[int, float]:
    """A car's laps without first, in, out and attack laps, and without those off its usual pace."""
    laps = timing.laps_of(car)
    flying_s = {
        number: lap.lap_time_s
        for number, lap in laps.items()
        if lap.lap_time_s
        and number - 1 in laps
        and not (lap.ends_in_pit or lap.in_attack or laps[number - 1].ends_in_pit)
    }
    if not flying_s:
        raise InputError(f"{timing.path} has no flying lap for this car")
    usual_s = median_low(
        s for s in flying_s.values() if s < _REPRESENTATIVE * min(flying_s.values())
    )
    return {number: s for number, s in flying_s.items() if abs(s / usual_s - 1) < _STEADY_WITHIN}


def fit_ambient(readings_c: list[float]) -> PracticeFit:
    ambient_c = round(median(readings_c), 1)
    residuals = Residuals(
        "air temperature", "°C", {n: c - ambient_c for n, c in enumerate(readings_c, 1)}
    )
    return PracticeFit({"ambient_c": ambient_c}, [residuals])


def fit_lap_log(bundle: Bundle, entries: list[Entry]) -> PracticeFit:
    """What the Live tab would have learned from these laps, and how well that explains them."""
    history = Race(bundle).follow(entries)
    learned = history[-1].situation.learned
    _, heat_scale, cooling_scale = learned.thermal.mean.tolist()
    time_s, energy_kwh, rise_c = dict[int, float](), dict[int, float](), dict[int, float]()
    for before, now in pairwise(advice.situation for advice in history):
        entry, driven = now.entry, now.driven
        if driven.clean and entry.lap_time:
            time_s[entry.lap] = entry.lap_time - driven.model_lap_s - learned.pace_s
        if driven.clean and entry.target_kwh:
            energy_kwh[entry.lap] = now.energy.used_kwh - entry.target_kwh - learned.bias_kwh
        if driven.clean and not (now.thermometer.unread_laps or before.thermometer.unread_laps):
            cooling_c = (
                cooling_scale
                * driven.cooling_per_lap
                * (before.thermometer.battery_c - now.ambient_c)
            )
            rise_c[entry.lap] = (
                now.thermometer.battery_c
                - before.thermometer.battery_c
                - heat_scale * driven.model_heating_c
                + cooling_c
            )
    fits = [
        ({"pace_s": learned.pace_s}, Residuals("lap time", "s", time_s)),
        ({"bias_kwh": learned.bias_kwh}, Residuals("consumption", "kWh", energy_kwh)),
        (
            {"heat_scale": heat_scale, "cooling_scale": cooling_scale},
            Residuals("temperature rise", "°C", rise_c),
        ),
    ]
    fits = [fit for fit in fits if fit[1].values]
    if not fits:
        raise InputError(
            "the log has no clean green lap with a lap_time, a target_kwh or a battery_c"
        )
    figures = {name: round(value, 3) for found, _ in fits for name, value in found.items()}
    return PracticeFit(figures, [residuals for _, residuals in fits])
