"""Everything that is known about the race after a lap, and how the next entry changes it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np

from liftcoast.errors import InputError
from liftcoast.pitwall.doubts import energy_doubt, other_doubts
from liftcoast.pitwall.entry import Entry, Settings, changed
from liftcoast.pitwall.gauges import EnergyGauge, reading_step
from liftcoast.pitwall.lap_count import Clocks
from liftcoast.pitwall.learning import Learned
from liftcoast.pitwall.neutralisation import Neutralisations
from liftcoast.race.rules import MAX_LAPS, Rules
from liftcoast.race.transition import Action, RaceState, power_mode, step
from liftcoast.strategy.bundle import Bundle
from liftcoast.strategy.car import CarModel, CarOffsets
from liftcoast.strategy.plan import PlannedLap
from liftcoast.strategy.schedules import remaining_splits_s

_RESTARTING = ("resets", "pace_s", "heat_scale", "cooling_scale", "bias_kwh")


class Driven(NamedTuple):
    """The lap as it is taken to have been driven, with the model's verdict on it."""

    used_kwh: float = 0.0
    q_mode: float = 0.0
    power_mode: int = 1
    boost_kwh: float = 0.0
    model_lap_s: float = 0.0
    model_heating_c: float = 0.0
    clean: bool = False


@dataclass(frozen=True)
class Situation:
    entry: Entry
    rules: Rules
    settings: Settings
    energy: EnergyGauge
    battery_c: float
    ambient_c: float
    learned_by_wet: tuple[Learned, Learned]
    attacks_taken_s: tuple[float, ...] = ()
    attack_laps_left: float = 0.0
    boosted: bool = False
    clocks: Clocks = Clocks()  # noqa: RUF009  (frozen)
    neutralisations: Neutralisations = Neutralisations()  # noqa: RUF009
    energy_readings: tuple[float, ...] = ()
    battery_readings: tuple[float, ...] = ()
    unread_laps: int = 0
    """Since the last battery reading."""
    driven: Driven = Driven()  # noqa: RUF009
    doubts: tuple[str, ...] = ()
    energy_doubted: bool = False
    notes: tuple[str, ...] = ()

    @property
    def learned(self) -> Learned:
        return self.learned_by_wet[self.settings.wet]

    @property
    def attacks_left(self) -> int:
        return max(self.rules.attack.count - len(self.attacks_taken_s), 0)

    @property
    def battery_step_c(self) -> float:
        return (
            reading_step(self.battery_readings, (1.0, 0.5))
            if len(self.battery_readings) > 2
            else 0.0
        )


def on_the_grid(bundle: Bundle, entry: Entry) -> Situation:
    rules, settings = changed(bundle.event.rules, Settings(), entry.changes)
    entry.check(rules)
    battery_c = bundle.event.grid.battery_c if entry.battery_c is None else entry.battery_c
    ambient_c = bundle.event.grid.ambient_c if entry.ambient_c is None else entry.ambient_c
    reading_kwh = entry.reading_kwh(rules)
    energy_kwh = rules.energy_kwh if reading_kwh is None else reading_kwh
    learned = Learned.afresh(settings, battery_c)
    gauge = EnergyGauge(energy_kwh, reading_kwh=energy_kwh)
    grid = Situation(entry, rules, settings, gauge, battery_c, ambient_c, (learned, learned))
    return _overruled(replace(grid, neutralisations=Neutralisations().after(entry, 0.0, 0.0)))


def after_lap(
    bundle: Bundle, before: Situation, call: PlannedLap | None, entry: Entry
) -> Situation:
    """`call` is what was advised for this lap; it fills in whatever the entry leaves out."""
    rules, settings = changed(before.rules, before.settings, entry.changes)
    # The energy is checked further on, where a hint can be given.
    msgspec.structs.replace(entry, energy_kwh=None, energy_pct=None).check(rules)
    expected_lap_s = rules.neutralisation.lap_s
    if entry.flag == "green":
        expected_lap_s = call.lap_time_s if call else rules.typical_lap_s
    clocks = before.clocks.after(rules, entry, expected_lap_s)
    neutralisations = before.neutralisations.after(
        entry, entry.lap_time or clocks.now_s - before.clocks.now_s, clocks.now_s
    )
    now = replace(
        before, entry=entry, rules=rules, clocks=clocks, neutralisations=neutralisations, notes=()
    )

    now, action = _attacked(now, call)
    now, used_kwh, boost_kwh = _energy_read(before, now, call)
    q_mode = entry.q_mode if entry.q_mode is not None else call.q_mode if call else 0.0
    action = action._replace(epl_kwh=used_kwh, q_mode=q_mode, boost_kwh=boost_kwh)
    now = _learned_from(bundle, before, now, action)

    learned_by_wet = now.learned_by_wet
    if any(getattr(settings, name) != getattr(before.settings, name) for name in _RESTARTING):
        learned_by_wet = (Learned.afresh(settings, now.battery_c),) * 2
    return _overruled(replace(now, settings=settings, learned_by_wet=learned_by_wet))


def _overruled(now: Situation) -> Situation:
    entry = now.entry
    if entry.attacks_left is not None:
        taken = now.rules.attack.count - entry.attacks_left
        taken_s = (*now.attacks_taken_s, *[_next_attack_s(now)] * taken)[:taken]
        still_running = now.attack_laps_left * (taken >= len(now.attacks_taken_s))
        now = replace(now, attacks_taken_s=taken_s, attack_laps_left=still_running)
    if entry.attack_laps_left is not None:
        now = replace(now, attack_laps_left=entry.attack_laps_left)
    return now


def _next_attack_s(now: Situation) -> float:
    if not now.rules.attack.splits_s:
        return 0.0
    if not now.attacks_taken_s or not now.attacks_left:
        return next(iter(now.rules.attack.splits_s[0]), 0.0)
    return min(remaining_splits_s(now.rules, now.attacks_left, now.attacks_taken_s))[0]


def _attacked(now: Situation, call: PlannedLap | None) -> tuple[Situation, Action]:
    entry, rules, attack = now.entry, now.rules, now.rules.attack
    green, called = entry.flag == "green", bool(call and call.attack)
    activated = bool(entry.attack_s) or (called and green) if entry.attack is None else entry.attack
    laps_left, laps_after, notes = now.attack_laps_left, 0.0, []
    if green or not (attack.frozen_when_neutral or entry.flag == "red"):
        slow = not green and attack.splits_s
        laps_left -= (
            (entry.lap_time or rules.neutralisation.lap_s) / rules.typical_lap_s if slow else 1
        )
    if activated:
        seconds = entry.attack_s or (call and call.attack_s) or _next_attack_s(now)
        laps_left = laps_after = (
            rules.attack_laps(seconds) if attack.splits_s else rules.usual_attack_laps
        )
        if not now.attacks_left or entry.lap < attack.first_lap or entry.lap in attack.barred_laps:
            notes.append(f"The rules allow no attack on lap {entry.lap}: expect {attack.penalty}.")
        now = replace(now, attacks_taken_s=(*now.attacks_taken_s, seconds))
    now = replace(now, attack_laps_left=max(laps_left, 0.0), notes=(*now.notes, *notes))
    return now, Action(0.0, 0.0, float(activated), laps_after)


def _energy_read(
    before: Situation, now: Situation, call: PlannedLap | None
) -> tuple[Situation, float, float]:
    """The situation with the reading taken in, the energy that the lap used, and any boost."""
    entry, rules, gauge = now.entry, now.rules, before.energy
    green = entry.flag == "green" and not entry.neutral_time
    usual_kwh = rules.energy_kwh / rules.laps
    expected_kwh = rules.neutralisation.lap_kwh
    if entry.flag == "green":
        target_kwh = entry.target_kwh or (call.epl_kwh if call else usual_kwh)
        expected_kwh = target_kwh + before.learned.bias_kwh
    if rules.energy_kwh != before.rules.energy_kwh:
        gauge = replace(
            gauge, estimate_kwh=gauge.estimate_kwh + rules.energy_kwh - before.rules.energy_kwh
        )
    on_dash_kwh = (
        now.neutralisations.deducted_kwh(rules.neutralisation) * rules.dash_includes_deductions
    )
    reading_kwh = entry.reading_kwh(rules)
    reading_kwh = None if reading_kwh is None else reading_kwh + on_dash_kwh

    boost_kwh, called_kwh = entry.boost_kwh or 0.0, call and call.boost_kwh
    if entry.boost_kwh is None and rules.pit_boost and not before.boosted:
        if reading_kwh is None:
            boost_kwh = called_kwh or 0.0
        elif reading_kwh > gauge.estimate_kwh + gauge.step_kwh / 2:
            gained_kwh = reading_kwh - gauge.estimate_kwh + expected_kwh
            boost_kwh = min(
                (option.kwh for option in rules.pit_boost.options),
                key=lambda kwh: abs(kwh - gained_kwh),
            )
    start_kwh = gauge.estimate_kwh + boost_kwh

    slack_kwh = (0.45 if green else 0.9) * usual_kwh + gauge.step_kwh + 4 * gauge.sigma_kwh
    doubt = energy_doubt(rules, entry, start_kwh - expected_kwh - on_dash_kwh, slack_kwh)
    try:
        entry.check(rules)
    except InputError as error:
        raise InputError(f"{error}. {doubt}" if doubt else str(error)) from error
    notes, readings = now.notes, before.energy_readings
    rose = reading_kwh is not None and reading_kwh > start_kwh + slack_kwh
    if doubt and rose and not entry.confirmed and not before.energy_doubted:
        reading_kwh, notes = (
            None,
            (*notes, "The energy cannot have risen, so this reading is set aside."),
        )
    if reading_kwh is None:
        gauge = gauge.missed(expected_kwh - boost_kwh, green)
    else:
        in_pct = entry.energy_pct is not None
        readings = (*readings, (entry.energy_pct if in_pct else entry.energy_kwh) or 0.0)
        steps = (1.0, 0.5, 0.1) if in_pct else (1.0, 0.1) if len(readings) > 3 else (0.1,)
        step_kwh = reading_step(readings, steps) * (rules.energy_kwh / 100 if in_pct else 1)
        gauge = gauge.read(expected_kwh - boost_kwh, green, reading_kwh, step_kwh)

    used_kwh = start_kwh - gauge.estimate_kwh
    if boost_kwh and (boost := rules.pit_boost):
        arrived = (gauge.estimate_kwh - boost_kwh) / rules.energy_kwh
        if not boost.window[0] <= arrived <= boost.window[1]:
            notes = (
                *notes,
                f"Pit Boost at {arrived:.1%} was outside its window: expect {boost.penalty}.",
            )
    now = replace(
        now,
        energy=gauge,
        energy_readings=readings,
        boosted=before.boosted or boost_kwh > 0,
        doubts=(doubt,) if doubt else (),
        energy_doubted=bool(doubt),
        notes=notes,
    )
    # A reading that is in doubt, or that ends a gap, says little about this one lap.
    return now, expected_kwh if doubt or before.energy.reading_kwh is None else used_kwh, boost_kwh


def _learned_from(bundle: Bundle, before: Situation, now: Situation, action: Action) -> Situation:
    entry, rules, learned = now.entry, now.rules, before.learned
    ambient_c = before.ambient_c if entry.ambient_c is None else entry.ambient_c
    car = CarModel(bundle, rules, CarOffsets(tow=before.settings.tow_pct / 100))
    # The lap's number matters to the transition only as the first lap; the flag's is not known.
    long_race = msgspec.structs.replace(rules, laps=MAX_LAPS + 2)
    charge_kwh = min(max(before.energy.estimate_kwh, 0.0), rules.energy_kwh)
    running = before.attack_laps_left * (1 - action.attack)
    state = RaceState(
        *np.array(
            [long_race.laps + 1 - entry.lap, charge_kwh, before.battery_c, ambient_c, 1, running, 0]
        )
    )
    action = action._replace(q_mode=np.clip(action.q_mode, *car.ranges.q_mode))
    after = step(car, long_race, state, action)
    heating_c = (
        after.battery_c - state.battery_c + car.cooling_per_lap * (state.battery_c - ambient_c)
    )
    if entry.flag != "green":
        heating_c *= car.neutral_heat_share(action.epl_kwh)

    ordinary = entry.flag == before.entry.flag == "green" and not (
        entry.neutral_time or before.entry.neutral_time
    )
    seen = (
        now.energy.reading_kwh is not None
        and before.energy.reading_kwh is not None
        and not now.doubts
    )
    in_range = car.epl_range_kwh[0] - 0.05 <= action.epl_kwh <= car.epl_range_kwh[1] + 0.05
    clean = (
        ordinary
        and seen
        and in_range
        and entry.lap > 1
        and not (entry.traffic or action.boost_kwh or before.driven.boost_kwh)
    )
    learning = clean and not before.settings.frozen

    thermal = learned.thermal.driven(float(heating_c), car.cooling_per_lap, ambient_c)
    clocks = before.clocks
    leader_lap_s = (
        now.clocks.now_s - clocks.now_s
        if entry.leader_clock is not None and clocks.crossings[-1].measured
        else None
    )
    doubts = other_doubts(
        rules, entry, thermal.mean[0], before.unread_laps, before.ambient_c, leader_lap_s
    )
    now = replace(now, battery_c=float(thermal.mean[0]), unread_laps=before.unread_laps + 1)
    if entry.battery_c is not None:
        readings = (*before.battery_readings, entry.battery_c)
        now = replace(now, battery_c=entry.battery_c, battery_readings=readings, unread_laps=0)
        sigma_c = max(now.battery_step_c, 0.12) / 12**0.5
        thermal = (thermal.measured if learning and not doubts else thermal.restarted)(
            entry.battery_c, sigma_c
        )
    elif not learning:
        thermal = thermal.restarted(now.battery_c, thermal.covariance[0, 0] ** 0.5 + 0.1)
    if learning and entry.lap_time and not doubts:
        learned = learned.with_pace(entry.lap_time - float(after.race_time_s))
    if learning and entry.target_kwh and now.energy.step_kwh < 0.11:
        measured_kwh = (before.energy.reading_kwh or 0) - (now.energy.reading_kwh or 0)
        learned = learned.with_consumption(measured_kwh, entry.target_kwh)

    other = before.learned_by_wet[not before.settings.wet]
    pair = (
        replace(learned, thermal=thermal),
        replace(other, thermal=other.thermal.restarted(now.battery_c, 0.1)),
    )
    mode = int(power_mode(state, action))
    driven = Driven(
        action.epl_kwh,
        float(action.q_mode),
        mode,
        action.boost_kwh,
        float(after.race_time_s),
        float(heating_c),
        clean,
    )
    return replace(
        now,
        ambient_c=ambient_c,
        learned_by_wet=pair[::-1] if before.settings.wet else pair,
        driven=driven,
        doubts=(*now.doubts, *doubts),
    )
