"""The verdict on a plan, which comes from driving it lap by lap and from nothing else."""

from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from liftcoast.event.rules import Rules
from liftcoast.planning import problems as kinds
from liftcoast.planning.plan import PlannedLap
from liftcoast.planning.request import Request
from liftcoast.simulation.car import CarModel
from liftcoast.simulation.lap import (
    Action,
    RaceState,
    charged_minimum_kwh,
    power_mode,
    start_extra_kwh,
)
from liftcoast.simulation.rollout import Trace


class Verdict(NamedTuple):
    """A plan's laps as they were driven, and what is wrong with them."""

    laps: tuple[PlannedLap, ...]
    problems: tuple[kinds.Problem, ...]
    cautions: tuple[kinds.Caution, ...]


def verified(
    car: CarModel,
    rules: Rules,
    request: Request,
    trace: Trace,
    attack_s: Mapping[int, float | None],
) -> Verdict:
    """The laps that `trace` drove, judged only by what happened in it."""
    states, actions = trace
    before = RaceState(*(field[:-1] for field in states))
    figures = (
        actions.epl_kwh,
        actions.q_mode,
        power_mode(before, actions),
        states.race_time_s[1:] - before.race_time_s,
        states.energy_kwh[1:],
        states.battery_c[1:],
        actions.boost_kwh,
    )
    first, rows = request.next_lap, zip(*(column.tolist() for column in figures), strict=True)
    laps = tuple(
        [
            PlannedLap(
                first + n, epl, q, int(mode), time, left, heat, attack_s.get(n), boost or None
            )
            for n, (epl, q, mode, time, left, heat, boost) in enumerate(rows)
        ]
    )
    peak = max(laps, key=attrgetter("battery_c"), default=None)
    problems = tuple(_broken_rules(rules, request, trace, laps, peak))
    cautions: list[kinds.Caution] = []
    if peak:
        cautions += _outside_model(car, rules, request, before, actions, laps[-1])
        if not (problems or cautions):
            cautions += _margins_given(rules, request, laps[-1], peak)
    if request.boost_assumed:
        cautions.append(kinds.BoostAssumed(bool(request.state.boost_due)))
    if request.energy_only:
        cautions.append(kinds.EnergyOnly())
    return Verdict(laps, problems, tuple(cautions))


def _broken_rules(
    rules: Rules,
    request: Request,
    trace: Trace,
    laps: tuple[PlannedLap, ...],
    peak: PlannedLap | None,
) -> Iterator[kinds.Problem]:
    states, limit_c = trace.states, rules.battery_limit_c
    if empty := next((lap for lap in laps if lap.energy_kwh < 0), None):
        yield kinds.RunsOut(empty.lap, -laps[-1].energy_kwh)
    if peak and peak.battery_c > limit_c and not request.energy_only:
        hot = next(lap for lap in laps if lap.battery_c > limit_c)
        yield kinds.Overheats(limit_c, hot.lap, peak.battery_c - limit_c, peak.lap)
    elif states.battery_c[0] > limit_c and not request.energy_only:
        yield kinds.AlreadyTooHot(limit_c, float(states.battery_c[0] - limit_c))
    if owed := round(states.attacks_left[-1]):
        yield kinds.AttacksUnserved(owed, rules.attack.penalty)
    elif states.attack_laps_left[-1] > 0 and not rules.attack.may_overrun_flag:
        yield kinds.AttackRunsPastFlag(rules.attack.penalty)
    if request.state.boost_due and (boost := rules.pit_boost):
        low_kwh, high_kwh = boost.window_kwh(rules.energy_kwh)
        arrivals_kwh = [lap.energy_kwh - lap.boost_kwh for lap in laps if lap.boost_kwh]
        if request.neutral and laps and laps[0].boost_kwh:
            arrivals_kwh.append(request.state.energy_kwh - rules.neutralisation.lap_kwh)
        if not any(low_kwh <= kwh <= high_kwh for kwh in arrivals_kwh):
            yield kinds.BoostOutsideWindow(low_kwh, high_kwh, boost.penalty)


def _outside_model(
    car: CarModel,
    rules: Rules,
    request: Request,
    before: RaceState,
    actions: Action,
    last: PlannedLap,
) -> Iterator[kinds.OutsideModel]:
    start, epl_kwh = request.state, actions.epl_kwh - start_extra_kwh(rules, before)
    lowest_kwh, target_kwh = car.epl_range_kwh[0], float(epl_kwh.min())
    if target_kwh < lowest_kwh - 1e-6:
        least_kwh = np.maximum(charged_minimum_kwh(rules, before, actions.boost_kwh), lowest_kwh)
        needed_kwh = (least_kwh + actions.epl_kwh - epl_kwh - actions.boost_kwh).sum()
        short_kwh = float(needed_kwh - start.energy_kwh)
        if short_kwh > 0 or last.energy_kwh < request.margins.reserve_kwh + 1e-3:
            empty_lap = min(
                request.next_lap + int(start.energy_kwh / least_kwh.max()), request.last_lap
            )
            yield kinds.BelowRangeForEnergy(lowest_kwh, target_kwh, empty_lap, short_kwh)
        else:
            yield kinds.BelowRangeForHeat(lowest_kwh, target_kwh)
    low_c, high_c = car.ranges.ambient_c
    if not low_c <= start.ambient_c <= high_c:
        yield kinds.TemperatureOutsideRange("ambient", start.ambient_c, low_c, high_c)
    low_c, high_c = car.ranges.battery_c
    coolest_c, hottest_c = float(before.battery_c.min()), float(before.battery_c.max())
    if not request.energy_only and (coolest_c < low_c or hottest_c > high_c):
        worst_c = coolest_c if coolest_c < low_c else hottest_c
        yield kinds.TemperatureOutsideRange("battery", worst_c, low_c, high_c)


def _margins_given(
    rules: Rules, request: Request, last: PlannedLap, peak: PlannedLap
) -> Iterator[kinds.Caution]:
    margins = request.margins
    if last.energy_kwh < margins.reserve_kwh - 1e-3:
        yield kinds.ReserveGivesWay(last.energy_kwh, margins.reserve_kwh)
    ceiling_c = rules.battery_limit_c - margins.battery_c + request.noise_allowance_c
    if peak.battery_c > ceiling_c + 1e-3 and not request.energy_only:
        yield kinds.HeatMarginGivesWay(peak.battery_c, peak.lap)
