"""How one more lap changes the situation: the clock, the flags, the energy, and then the heat."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from liftcoast.arrays import Array
from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.lap_model import Lap
from liftcoast.estimation.attacks import Attacks, TakenAttack
from liftcoast.estimation.doubts import ambient_doubt, battery_doubt, energy_doubt, lap_time_doubts
from liftcoast.estimation.energy import EnergyGauge, driver_sigma_kwh
from liftcoast.estimation.heat import Thermometer
from liftcoast.estimation.lap_report import LapReport
from liftcoast.estimation.learning import Learned
from liftcoast.estimation.neutralisation import Neutralisations
from liftcoast.estimation.race_clock import SLOW_LAP, RaceClock
from liftcoast.estimation.situation import Driven, Situation
from liftcoast.estimation.stop import Arrival, Stop
from liftcoast.event.rules import MAX_LAPS, Rules
from liftcoast.facts.decisions import Call
from liftcoast.facts.settings import Settings, changed
from liftcoast.simulation.car import CarModel, CarOffsets
from liftcoast.simulation.lap import Action, RaceState, power_mode, step

_RESTART_LEARNING = ("resets", "pace_s", "heat_scale", "cooling_scale", "bias_kwh")
_GREEN_SLACK, _NEUTRAL_SLACK = 0.45, 0.9
"""How far from the expected a lap's energy may be unquestioned, as shares of an even split."""
_NEARLY_IN_RANGE_KWH = 0.05
_IMPOSSIBLE_FALL_C = 8.0
_ODD_LAP_SIGMA_C = 0.25
"""How far the model's heat may be out on a lap with a flag, a stop or a doubtful figure."""
_UNREAD_GRID_SIGMA_C = 3.0


class _Expected(NamedTuple):
    """The lap as it would have gone, had the driver done as told under the flags that were out."""

    target_kwh: float
    target_known: bool
    q_mode: float
    activation: TakenAttack | None
    neutral: float
    used_kwh: float
    lap_s: float
    attack_laps_left: float


def on_the_grid(bundle: Bundle, report: LapReport) -> Situation:
    rules, settings = changed(bundle.event.rules, Settings(), report.changes)
    grid, reading_kwh = bundle.event.grid, report.reading_kwh(rules)
    energy_kwh = rules.energy_kwh if reading_kwh is None else reading_kwh
    read = report.battery_c is not None
    learned = Learned.afresh(
        settings, grid.battery_c if report.battery_c is None else report.battery_c
    )
    return Situation(
        report=report,
        rules=rules,
        settings=settings,
        energy=EnergyGauge(energy_kwh, energy_kwh),
        thermometer=Thermometer().after(report.battery_c) if read else Thermometer(),
        ambient_c=grid.ambient_c if report.ambient_c is None else report.ambient_c,
        ambient_read=report.ambient_c is not None,
        dry_and_wet=(learned, learned),
        attacks=Attacks().overruled(rules, report),
        stop=Stop(),
        clock=RaceClock(rules, laps_down=report.laps_down).with_reading(report, 0.0),
        neutralisations=Neutralisations().after(LapReport(lap=0), report, 0.0, 0.0),
    )


def after_lap(
    bundle: Bundle, before: Situation, calls: Sequence[Call], report: LapReport
) -> Situation:
    """`calls` were issued for this lap, the one in force last. They fill in what is not reported.

    The lap was driven under the old settings, and the report's changes hold from its end.
    """
    rules, settings = changed(before.rules, before.settings, report.changes)
    expected = _expected(before, rules, calls, report)
    now = _with_clock_and_flags(before, rules, report, expected)
    now = _with_attacks(now, calls, expected)
    now = _with_energy(before, now, calls, expected)
    now = _with_heat_and_pace(bundle, before, now, expected)
    if settings is before.settings:
        return now
    if any(getattr(settings, name) != getattr(before.settings, name) for name in _RESTART_LEARNING):
        afresh = Learned.afresh(settings, now.battery_c)
        return now._replace(settings=settings, dry_and_wet=(afresh, afresh))
    taken_over = now.dry_and_wet[settings.wet]
    if settings.wet != before.settings.wet:
        heat = taken_over.heat.restarted(now.battery_c, now.learned.heat.sigma_c)
        taken_over = taken_over._replace(heat=heat)
    return _with_learned(now._replace(settings=settings), taken_over)


def _expected(
    before: Situation, rules: Rules, calls: Sequence[Call], report: LapReport
) -> _Expected:
    call = calls[-1] if calls else None
    target_kwh = report.target_kwh or (call.epl_kwh if call else rules.energy_kwh / rules.laps)
    q_mode = report.q_mode if report.q_mode is not None else call.q_mode if call else 0.0
    activation = before.attacks.activation(rules, report, _attack_call(calls))
    neutral = _neutral_share(before, rules, report)
    lap_s = call.lap_time_s if call else rules.typical_lap_s

    def as_called(epl_kwh: Array, *_: Array) -> Lap:
        return Lap(epl_kwh, lap_s, 0.0)

    running = before.attacks.laps_running
    state = _state(before, 0.0 if activation else running)
    action = _action(rules, target_kwh + before.learned.bias.kwh, q_mode, activation)
    after = step(as_called, _as_run(rules, before, report, neutral), state, action, neutral)
    return _Expected(
        target_kwh,
        bool(report.target_kwh or (call and call.read_out)),
        q_mode,
        activation,
        neutral,
        state.energy_kwh - after.energy_kwh,
        lap_s if not neutral else after.race_time_s,
        running if report.flag == "red" and not activation else after.attack_laps_left,
    )


def _attack_call(calls: Sequence[Call]) -> Call | None:
    """A flag calls an attack off, but the driver may have reached the zone before it."""
    return next((call for call in calls if call.attack), calls[-1] if calls else None)


def _neutral_share(before: Situation, rules: Rules, report: LapReport) -> float:
    if report.neutral_share is not None:
        return report.neutral_share
    if report.flag != "green":
        return 1.0
    earlier = before.neutralisations.running
    on_lap_s = (report.neutral_time or 0.0) - (earlier.lasted_s if earlier else 0.0)
    return min(max(on_lap_s / rules.neutralisation.lap_s, 0.0), 1.0)


def _as_run(rules: Rules, before: Situation, report: LapReport, neutral: float) -> Rules:
    """The rules with a neutralised lap as long as this one, and no minimum energy in the wet."""
    if neutral == 1 and report.lap_time and report.flag != "red":
        rules = replace(rules, neutralisation=replace(rules.neutralisation, lap_s=report.lap_time))
    return before.settings.in_weather(rules)


def _state(before: Situation, attack_laps_left: float) -> RaceState:
    """Nothing is projected over the last lap, so the laps that are left do not matter here."""
    energy_kwh = min(max(before.energy.estimate_kwh, 0.0), before.rules.energy_kwh)
    return RaceState(
        laps_left=MAX_LAPS,
        energy_kwh=energy_kwh,
        battery_c=before.battery_c,
        ambient_c=before.ambient_c,
        attacks_left=1,
        attack_laps_left=attack_laps_left,
        laps_done=before.lap,
    )


def _action(rules: Rules, epl_kwh: float, q_mode: float, activation: TakenAttack | None) -> Action:
    attack_laps = rules.attack_laps(activation.seconds) if activation else 0.0
    return Action(epl_kwh, q_mode, float(activation is not None), attack_laps)


def _with_clock_and_flags(
    before: Situation, rules: Rules, report: LapReport, expected: _Expected
) -> Situation:
    clock = before.clock.after(rules, report, expected.lap_s)
    leader_lap_s = clock.now_s - before.clock.now_s
    neutralisations = before.neutralisations.after(
        before.report, report, report.lap_time or leader_lap_s, clock.now_s
    )
    if report.time_remaining is not None or report.time_up_s is not None or clock.reading:
        clock = clock.with_reading(report, neutralisations.added_s(rules.neutralisation))

    timed = clock.measured and before.clock.measured
    usual_s = before.clock.pace_s + rules.start.extra_s * (report.lap == 1) if timed else math.inf
    slow_laps = (
        (*before.slow_laps, report.lap) if leader_lap_s > SLOW_LAP * usual_s else before.slow_laps
    )
    doubts = lap_time_doubts(rules, report, leader_lap_s if timed else None)
    if before.ambient_read and (doubt := ambient_doubt(report, before.ambient_c)):
        doubts.append(doubt)
    impossible = None
    if before.clock.runs_backwards(report):
        last_s = before.clock.laps[before.clock.last_measured].at_s
        impossible = (
            f"leader_clock is {report.leader_clock:g}; allowed is a race time after "
            f"the last one given, {last_s:g} s"
        )
    return before._replace(
        report=report,
        rules=rules,
        ambient_c=before.ambient_c if report.ambient_c is None else report.ambient_c,
        ambient_read=before.ambient_read or report.ambient_c is not None,
        clock=clock,
        neutralisations=neutralisations,
        slow_laps=() if report.official_laps else slow_laps,
        doubts=tuple(doubts),
        notes=(),
        impossible=impossible,
    )


def _with_attacks(now: Situation, calls: Sequence[Call], expected: _Expected) -> Situation:
    attacks, rules, notes = now.attacks, now.rules, now.notes
    if expected.activation:
        if not attacks.left(rules):
            attacks = attacks.without_last_assumed()
        notes = (*notes, *filter(None, [attacks.offence(rules, now.lap)]))
    attacks = attacks.after(
        now.report, _attack_call(calls), expected.activation, expected.attack_laps_left
    )
    return now._replace(attacks=attacks.overruled(rules, now.report), notes=notes)


def _with_energy(
    before: Situation, now: Situation, calls: Sequence[Call], expected: _Expected
) -> Situation:
    rules, report, learned = now.rules, now.report, before.learned
    on_dash_kwh = now.deducted_kwh if rules.dash_includes_deductions else 0.0
    reading_kwh = report.reading_kwh(rules)
    reading_kwh = None if reading_kwh is None else reading_kwh + on_dash_kwh
    even_kwh, ordinary = rules.energy_kwh / rules.laps, _is_ordinary(before, now)
    sigma_kwh = driver_sigma_kwh(rules) * (1 if ordinary else 2) + (not now.raced) * even_kwh / 8
    gauge = before.energy.moved(rules.energy_kwh - before.rules.energy_kwh).driven(
        expected.used_kwh, sigma_kwh, learned.bias, 1 - expected.neutral
    )
    blur_kwh = before.energy.step_kwh + 4 * before.energy.sigma_kwh

    arrival = Arrival(gauge.estimate_kwh, reading_kwh, blur_kwh)
    stop = before.stop.after(rules, report, calls[-1] if calls else None, arrival)
    gauge, notes = gauge.moved(stop.kwh - before.stop.kwh), now.notes
    if stop.kwh > before.stop.kwh and (offence := stop.offence(rules, blur_kwh)):
        notes = (*notes, offence)

    slack_kwh = (_GREEN_SLACK if now.raced else _NEUTRAL_SLACK) * even_kwh + blur_kwh
    doubt = energy_doubt(rules, report, gauge.estimate_kwh - on_dash_kwh, slack_kwh)
    projected_kwh = gauge.estimate_kwh
    # After a reading that was itself in doubt, a rise may well be the correction.
    rose = reading_kwh is not None and reading_kwh > projected_kwh + expected.used_kwh + blur_kwh
    if rose and doubt and not (report.confirmed or before.doubts):
        notes = (*notes, "The energy cannot have risen, so this reading is set aside.")
    elif reading_kwh is not None:
        in_pct = report.energy_pct is not None
        typed = report.energy_pct if in_pct else report.energy_kwh
        gauge = gauge.with_typed(typed or 0.0, rules.energy_kwh / 100 if in_pct else None)
        teaches = ordinary and not (doubt or before.settings.frozen or stop != before.stop)
        teaches = teaches and (expected.target_known or not learned.targets_known)
        gauge, bias = gauge.read(
            reading_kwh, learned.bias, expected.target_kwh if teaches else None
        )
        learned = learned.with_bias(bias, expected.target_known)
    elif not ordinary:
        gauge = gauge._replace(with_bias=0.0)

    # A reading that is in doubt, coarse or after a gap says little about this one lap.
    sharp = gauge.basis == before.energy.basis == "measured" and not doubt
    used_kwh = expected.used_kwh + sharp * (projected_kwh - gauge.estimate_kwh)
    now = now._replace(
        energy=gauge,
        stop=stop,
        driven=Driven(expected.target_kwh if expected.target_known else None, used_kwh),
        doubts=(doubt, *now.doubts) if doubt else now.doubts,
        notes=notes,
    )
    return _with_learned(now, learned)


def _is_ordinary(before: Situation, now: Situation) -> bool:
    """Whether this was a flying lap under green, and the one before it too."""
    return (
        now.lap > 1
        and now.raced
        and before.raced
        and not (now.report.traffic or before.doubts or before.stop.lap == before.lap)
    )


def _with_heat_and_pace(
    bundle: Bundle, before: Situation, now: Situation, expected: _Expected
) -> Situation:
    report, learned = now.report, now.learned
    driven = _on_the_model(bundle, before, now, expected)
    heat = learned.heat.driven(driven.model_heating_c, driven.cooling_per_lap, now.ambient_c)

    reading_c, doubts, notes = report.battery_c, now.doubts, now.notes
    stood_still = now.clock.is_stoppage(now.lap) or before.report.flag == "red"
    cooled = stood_still and (reading_c or 0) < heat.battery_c
    if not cooled and (doubt := battery_doubt(report, heat.battery_c, before.thermometer)):
        doubts, driven = (*doubts, doubt), driven._replace(clean=False)
        fell = (reading_c or 0) < heat.battery_c - _IMPOSSIBLE_FALL_C
        if fell and not (report.confirmed or before.doubts):
            note = "The battery cannot have cooled so far, so this reading is set aside."
            reading_c, notes = None, (*notes, note)

    thermometer = before.thermometer.after(reading_c)
    learning = driven.clean and not before.settings.frozen
    if before.settings.frozen or doubts:
        heat = heat.restarted(heat.battery_c, heat.sigma_c)  # so that no scale is learned
    if not now.raced or doubts or now.stop != before.stop:
        heat = heat.blurred(_ODD_LAP_SIGMA_C)
    if now.lap == 1 and not before.thermometer.readings_c:
        heat = heat.blurred(_UNREAD_GRID_SIGMA_C)
    if reading_c is not None:
        heat = (heat.reset_to if cooled else heat.read)(reading_c, thermometer.step_c)
    learned = learned._replace(heat=heat)
    if learning and report.lap_time and now.energy.reading_kwh is not None:
        learned = learned.with_pace(report.lap_time - driven.model_lap_s)
    now = now._replace(thermometer=thermometer, driven=driven, doubts=doubts, notes=notes)
    return _with_learned(now, learned)


def _on_the_model(bundle: Bundle, before: Situation, now: Situation, expected: _Expected) -> Driven:
    """The lap on the uncorrected model, at the energy that it really used."""
    rules, neutral = now.rules, expected.neutral
    car = _uncorrected_car(bundle, rules, before.settings.tow_pct)
    green_kwh = expected.target_kwh if neutral else now.driven.used_kwh
    q_mode = min(max(expected.q_mode, car.ranges.q_mode[0]), car.ranges.q_mode[1])
    action = _action(rules, round(green_kwh, 3), q_mode, expected.activation)
    action = action._replace(boost_kwh=now.stop.kwh - before.stop.kwh)
    state = _state(before, 0.0 if expected.activation else before.attacks.laps_running)
    # Heating hardly depends on these figures, so an edit of an earlier lap need not drive this again.
    state = state._replace(
        energy_kwh=round(state.energy_kwh, 1),
        battery_c=round(state.battery_c),
        ambient_c=now.ambient_c,
    )
    lap_s, heating_c = _time_and_heating(car, rules, state, action, neutral)

    low_kwh, high_kwh = car.epl_range_kwh
    clean = (
        _is_ordinary(before, now)
        and not (now.doubts or now.stop.lap == now.lap or action.boost_kwh)
        and low_kwh - _NEARLY_IN_RANGE_KWH <= green_kwh <= high_kwh + _NEARLY_IN_RANGE_KWH
    )
    return Driven(
        now.driven.target_kwh,
        now.driven.used_kwh,
        expected.q_mode,
        int(power_mode(state, action)),
        lap_s,
        heating_c,
        car.cooling_per_lap,
        clean,
    )


@lru_cache(maxsize=16)
def _uncorrected_car(bundle: Bundle, rules: Rules, tow_pct: float) -> CarModel:
    return CarModel(bundle, rules, CarOffsets(tow=tow_pct / 100))


@lru_cache(maxsize=1024)
def _time_and_heating(
    car: CarModel, rules: Rules, state: RaceState, action: Action, neutral: float
) -> tuple[float, float]:
    after = step(car, rules, state, action, neutral)
    cooling_c = car.cooling_per_lap * (state.battery_c - state.ambient_c)
    return float(after.race_time_s), float(after.battery_c - state.battery_c + cooling_c)


def _with_learned(now: Situation, learned: Learned) -> Situation:
    dry, wet = now.dry_and_wet
    return now._replace(dry_and_wet=(dry, learned) if now.settings.wet else (learned, wet))
