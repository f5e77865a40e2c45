"""Fitting a bundle to practice without retraining: each fit gives settings and its residuals."""

from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from liftcoast.analysis.steady_laps import LONG_RUN_LAPS, car_pace, field_pace
from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.lap_model import ATTACK_MODE, RACE_MODE
from liftcoast.errors import InputError, require_between
from liftcoast.feeds.timing import Timing, Weather
from liftcoast.pitwall.past_race import PastRace
from liftcoast.pitwall.replay import Replay


class Residuals(NamedTuple):
    """Measured less fitted, by lap or by reading."""

    name: str
    unit: str
    values: dict[int, float]

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(np.square(list(self.values.values())))))


class PracticeFit(NamedTuple):
    """Settings that fit some practice data, and how well they do."""

    figures: dict[str, float]
    residuals: list[Residuals]
    basis: str = ""
    """Which laps were used, where the fit had to choose."""
    warnings: tuple[str, ...] = ()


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
    """The pace of a car in a lap analysis; with none named, of one that stands for the field."""
    pace = car_pace(timing, car) if car else field_pace(timing)
    fit = fit_pace(bundle, pace.laps_s, epl_kwh)
    taken_as = "a race run on the even split" if epl_kwh is None else f"using {epl_kwh:g} kWh"
    if epl_kwh is None and pace.run_laps < LONG_RUN_LAPS:
        # Timing holds no energy. A few laps in a row that beat the model flat out are no race run.
        flat_out = fit_pace(bundle, pace.laps_s, bundle.event.ranges.epl_kwh[1], ATTACK_MODE)
        if not pace.run_laps or flat_out.figures["pace_s"] < 0:
            fit, taken_as = flat_out, "qualifying, flat out at attack power"
    count = f"{len(pace.laps_s)} lap{'s' * (len(pace.laps_s) > 1)}"
    chosen = "" if car else ", the middle of the race runs" if pace.run_laps else ", the quickest"
    basis = f"car {pace.car}{chosen}: {count}, taken as {taken_as}"
    return fit._replace(basis=basis, warnings=timing.warnings)


def fit_ambient(weather: Weather) -> PracticeFit:
    ambient_c = round(median(weather.air_c), 1)
    residuals = Residuals(
        "air temperature", "°C", {n: c - ambient_c for n, c in enumerate(weather.air_c, 1)}
    )
    return PracticeFit({"ambient_c": ambient_c}, [residuals], warnings=weather.warnings)


def fit_lap_log(past: PastRace) -> PracticeFit:
    """What the Live tab would have learned from these laps, and how well that explains them."""
    *_, last = Replay(past)
    learned = last.situation.learned
    heat_scale, cooling_scale = learned.heat.heat_scale, learned.heat.cooling_scale
    time_s, energy_kwh, rise_c = dict[int, float](), dict[int, float](), dict[int, float]()
    for before, now in pairwise(last.history):
        report, driven, start_c = now.report, now.driven, before.report.battery_c
        if not driven.clean:
            continue
        if report.lap_time:
            time_s[now.lap] = report.lap_time - driven.model_lap_s - learned.pace_s
        if driven.target_kwh and now.energy.basis == before.energy.basis == "measured":
            energy_kwh[now.lap] = driven.used_kwh - driven.target_kwh - learned.bias_kwh
        if report.battery_c is not None and start_c is not None:
            cooling_c = cooling_scale * driven.cooling_per_lap * (start_c - now.ambient_c)
            heating_c = heat_scale * driven.model_heating_c
            rise_c[now.lap] = report.battery_c - start_c - heating_c + cooling_c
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
    return PracticeFit(figures, [residuals for _, residuals in fits], warnings=past.warnings)
