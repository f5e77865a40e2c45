"""Everything that is known about the race after a lap, and how the next entry changes it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from liftcoast.bundle.bundle import Bundle
from liftcoast.event.rules import MAX_LAPS, Rules
from liftcoast.pitwall.attacks import Attacks
from liftcoast.pitwall.doubts import ambient_doubt, battery_doubt, lap_time_doubts
from liftcoast.pitwall.energy import EnergyLap, Expected, read_energy
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.gauges import EnergyGauge, Thermometer
from liftcoast.pitwall.lap_count import Clocks
from liftcoast.pitwall.learning import Learned
from liftcoast.pitwall.neutralisation import Neutralisations
from liftcoast.pitwall.settings import Settings, changed
from liftcoast.planning.plan import PlannedLap
from liftcoast.simulation.car import CarModel, CarOffsets
from liftcoast.simulation.lap import Action, RaceState, power_mode, step

_RESTART_LEARNING = ("resets", "pace_s", "heat_scale", "cooling_scale", "bias_kwh")
_NEARLY_IN_RANGE_KWH = 0.05
_COARSEST_FOR_BIAS_KWH = 0.11
_IMPOSSIBLE_FALL_C = 8.0


class Driven(NamedTuple):
    """The lap as it is taken to have been driven, and what the model makes of it."""

    q_mode: float = 0.0
    power_mode: int = 1
    model_lap_s: float = 0.0
    model_heating_c: float = 0.0
    cooling_per_lap: float = 0.0
    clean: bool = False


@dataclass(frozen=True)
class Situation:
    entry: Entry
    rules: Rules
    settings: Settings
    energy: EnergyLap
    thermometer: Thermometer
    ambient_c: float
    ambient_read: bool
    dry_and_wet: tuple[Learned, Learned]
    attacks: Attacks
    clocks: Clocks
    neutralisations: Neutralisations
    driven: Driven
    boosted: bool = False
    doubts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def learned(self) -> Learned:
        return self.dry_and_wet[self.settings.wet]

    @property
    def deducted_kwh(self) -> float:
        return self.neutralisations.deducted_kwh(self.rules.neutralisation)

    @property
    def left_kwh(self) -> float:
        """After deductions."""
        return self.energy.gauge.left_kwh - self.deducted_kwh


def on_the_grid(bundle: Bundle, entry: Entry) -> Situation:
    rules, settings = changed(bundle.event.rules, Settings(), entry.changes)
    entry.check(rules)
    entry.check_energy(rules)
    grid, reading_kwh = bundle.event.grid, entry.reading_kwh(rules)
    energy_kwh = rules.energy_kwh if reading_kwh is None else reading_kwh
    thermometer = Thermometer(grid.battery_c)
    if entry.battery_c is not None:
        thermometer = thermometer.after(grid.battery_c, entry.battery_c)
    learned = Learned.afresh(settings, thermometer.battery_c)
    return Situation(
        entry,
        rules,
        settings,
        EnergyLap(EnergyGauge(energy_kwh, energy_kwh)),
        thermometer,
        grid.ambient_c if entry.ambient_c is None else entry.ambient_c,
        entry.ambient_c is not None,
        (learned, learned),
        Attacks().overruled(rules, entry),
        Clocks(laps_down=entry.laps_down),
        Neutralisations().after(entry, 0.0, 0.0),
        Driven(),
    )


def after_lap(
    bundle: Bundle, before: Situation, call: PlannedLap | None, entry: Entry
) -> Situation:
    """`call` is what was advised for this lap; it fills in whatever the entry leaves out.

    The lap was driven under the old settings, and the entry's changes hold from its end.
    """
    rules, settings = changed(before.rules, before.settings, entry.changes)
    entry.check(rules)
    now = _counted(before, call, entry, rules)
    now = _with_heat_and_learning(before, replace(now, driven=_driven(bundle, before, now, call)))
    if any(getattr(settings, name) != getattr(before.settings, name) for name in _RESTART_LEARNING):
        afresh = Learned.afresh(settings, now.thermometer.battery_c)
        now = replace(now, dry_and_wet=(afresh, afresh))
    return replace(now, settings=settings, attacks=now.attacks.overruled(rules, entry))


def _counted(before: Situation, call: PlannedLap | None, entry: Entry, rules: Rules) -> Situation:
    """The clocks, flags, attacks and energy after the lap."""
    lap_s, used_kwh = rules.neutralisation.lap_s, rules.neutralisation.lap_kwh
    if entry.flag == "green":
        lap_s = call.lap_time_s if call else rules.typical_lap_s
        target_kwh = entry.target_kwh or (call.epl_kwh if call else rules.energy_kwh / rules.laps)
        used_kwh = target_kwh + before.learned.bias_kwh
    clocks = before.clocks.after(rules, entry, lap_s)
    on_clock_s = clocks.now_s - before.clocks.now_s
    neutralisations = before.neutralisations.after(
        entry, entry.lap_time or on_clock_s, clocks.now_s
    )

    gauge = before.energy.gauge
    gauge = replace(
        gauge, estimate_kwh=gauge.estimate_kwh + rules.energy_kwh - before.rules.energy_kwh
    )
    on_dash_kwh = (
        neutralisations.deducted_kwh(rules.neutralisation) * rules.dash_includes_deductions
    )
    called_kwh = None if before.boosted else (call.boost_kwh if call else None) or 0.0
    energy = read_energy(
        rules,
        entry,
        before.energy._replace(gauge=gauge),
        Expected(used_kwh, on_dash_kwh, called_kwh),
    )

    attacks = before.attacks.after(rules, entry, call)
    offence = (
        before.attacks.offence(rules, entry.lap)
        if attacks.taken_s != before.attacks.taken_s
        else None
    )
    leader_lap_s = on_clock_s if entry.leader_clock is not None and before.clocks.measured else None
    ambient = ambient_doubt(entry, before.ambient_c) if before.ambient_read else None
    return replace(
        before,
        entry=entry,
        rules=rules,
        energy=energy,
        ambient_c=before.ambient_c if entry.ambient_c is None else entry.ambient_c,
        ambient_read=before.ambient_read or entry.ambient_c is not None,
        attacks=attacks,
        clocks=clocks,
        neutralisations=neutralisations,
        boosted=before.boosted or energy.boost_kwh > 0,
        doubts=tuple(
            filter(None, (energy.doubt, ambient, *lap_time_doubts(rules, entry, leader_lap_s)))
        ),
        notes=tuple(filter(None, (*energy.notes, offence))),
    )


def _driven(bundle: Bundle, before: Situation, now: Situation, call: PlannedLap | None) -> Driven:
    """The lap on the uncorrected model, at the energy that it really used."""
    entry, used_kwh, battery_c = now.entry, now.energy.used_kwh, before.thermometer.battery_c
    car = CarModel(bundle, now.rules, CarOffsets(tow=before.settings.tow_pct / 100))
    q_mode = entry.q_mode if entry.q_mode is not None else call.q_mode if call else 0.0
    activated = now.attacks.taken_s != before.attacks.taken_s
    action = Action(
        used_kwh, np.clip(q_mode, *car.ranges.q_mode), float(activated), 0.0, now.energy.boost_kwh
    )
    rules = now.rules
    charge_kwh = min(max(before.energy.gauge.estimate_kwh, 0.0), rules.energy_kwh)
    running = np.float64(0.0 if activated else before.attacks.laps_running)
    state = RaceState(
        MAX_LAPS, charge_kwh, battery_c, now.ambient_c, 1, running, laps_done=entry.lap - 1
    )
    after = step(car, rules, state, action, float(entry.flag != "green"))
    heating_c = after.battery_c - battery_c + car.cooling_per_lap * (battery_c - now.ambient_c)

    low_kwh, high_kwh = car.epl_range_kwh
    clean = (
        entry.lap > 1
        and not (entry.traffic or now.doubts or before.doubts)
        and low_kwh - _NEARLY_IN_RANGE_KWH <= used_kwh <= high_kwh + _NEARLY_IN_RANGE_KWH
        and all(
            lap.entry.all_green
            and lap.energy.gauge.reading_kwh is not None
            and not lap.energy.boost_kwh
            for lap in (before, now)
        )
    )
    mode = int(power_mode(state, action))
    return Driven(
        q_mode, mode, float(after.race_time_s), float(heating_c), car.cooling_per_lap, clean
    )


def _with_heat_and_learning(before: Situation, now: Situation) -> Situation:
    entry, driven, learned = now.entry, now.driven, before.learned
    thermal = learned.thermal.driven(driven.model_heating_c, driven.cooling_per_lap, now.ambient_c)
    reading_c, projected_c = entry.battery_c, float(thermal.mean[0])
    if doubt := battery_doubt(entry, projected_c, before.thermometer):
        now = replace(now, doubts=(*now.doubts, doubt), driven=driven._replace(clean=False))
        if (reading_c or 0) < projected_c - _IMPOSSIBLE_FALL_C and not (
            entry.confirmed or before.doubts
        ):
            note = "The battery cannot have cooled so far, so this reading is set aside."
            reading_c, now = None, replace(now, notes=(*now.notes, note))
    thermometer = before.thermometer.after(projected_c, reading_c)
    learning = now.driven.clean and not before.settings.frozen

    if reading_c is not None:
        sigma_c = max(thermometer.step_c, 0.12) / 12**0.5
        thermal = (thermal.measured if learning else thermal.restarted)(reading_c, sigma_c)
    elif not learning:
        thermal = thermal.restarted(projected_c, thermal.covariance[0, 0] ** 0.5 + 0.1)
    learned = replace(learned, thermal=thermal)
    if learning and entry.lap_time:
        learned = learned.with_pace(entry.lap_time - driven.model_lap_s)
    if learning and entry.target_kwh and now.energy.gauge.step_kwh < _COARSEST_FOR_BIAS_KWH:
        read_kwh = (before.energy.gauge.reading_kwh or 0) - (now.energy.gauge.reading_kwh or 0)
        learned = learned.with_consumption(read_kwh, entry.target_kwh)

    idle = before.dry_and_wet[not before.settings.wet]
    idle = replace(idle, thermal=idle.thermal.restarted(thermometer.battery_c, 0.1))
    dry_and_wet = (idle, learned) if before.settings.wet else (learned, idle)
    return replace(now, thermometer=thermometer, dry_and_wet=dry_and_wet)
