"""The verdict on a plan, which comes from driving it lap by lap and from nothing else."""

from collections.abc import Iterator, Mapping

import numpy as np

from liftcoast.event.rules import Rules
from liftcoast.planning import problems as kinds
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.request import Request
from liftcoast.simulation.car import CarModel
from liftcoast.simulation.lap import Action, RaceState, power_mode, start_extra_kwh
from liftcoast.simulation.rollout import Trace


def verified(
    car: CarModel,
    rules: Rules,
    request: Request,
    trace: Trace,
    attack_s: Mapping[int, float | None],
) -> Plan:
    """The plan that `trace` drove, judged only by what happened in it."""
    states, actions = trace
    before = RaceState(*(field[:-1] for field in states))
    numbers = (before.laps_done + 1).astype(int)
    columns = (
        numbers,
        actions.epl_kwh,
        actions.q_mode,
        power_mode(before, actions).astype(int),
        np.diff(states.race_time_s),
        states.energy_kwh[1:],
        states.battery_c[1:],
    )
    extras = (
        [attack_s.get(index) for index in range(len(numbers))],
        [kwh or None for kwh in actions.boost_kwh.tolist()],
    )
    laps = tuple(map(PlannedLap, *(column.tolist() for column in columns), *extras))
    problems = tuple(_broken_rules(rules, request, trace, laps))
    cautions: list[kinds.Caution] = list(_outside_model(car, rules, request, before, actions))
    if not (problems or cautions):
        cautions += _margins_given(rules, request, laps)
    if request.energy_only:
        cautions.append(kinds.EnergyOnly())
    return Plan(rules, request, laps, problems, tuple(cautions))


def _broken_rules(
    rules: Rules, request: Request, trace: Trace, laps: tuple[PlannedLap, ...]
) -> Iterator[kinds.Problem]:
    states, limit_c = trace.states, rules.battery_limit_c
    if empty := next((lap for lap in laps if lap.energy_kwh < 0), None):
        yield kinds.RunsOut(empty.lap, -laps[-1].energy_kwh)
    hot = next((lap for lap in laps if lap.battery_c > limit_c), None)
    if hot and not request.energy_only:
        peak = max(laps, key=lambda lap: lap.battery_c)
        yield kinds.Overheats(limit_c, hot.lap, peak.battery_c - limit_c, peak.lap)
    elif states.battery_c[0] > limit_c and not request.energy_only:
        yield kinds.AlreadyTooHot(limit_c, float(states.battery_c[0] - limit_c))
    if owed := round(states.attacks_left[-1]):
        yield kinds.AttacksUnserved(owed, rules.attack.penalty)
    elif states.attack_laps_left[-1] > 0 and not rules.attack.may_overrun_flag:
        yield kinds.AttackRunsPastFlag(rules.attack.penalty)
    if request.state.boost_due and (boost := rules.pit_boost):
        low_kwh, high_kwh = boost.window_kwh(rules.energy_kwh)
        if not any(
            lap.boost_kwh and low_kwh <= lap.energy_kwh - lap.boost_kwh <= high_kwh for lap in laps
        ):
            yield kinds.BoostOutsideWindow(low_kwh, high_kwh, boost.penalty)


def _outside_model(
    car: CarModel, rules: Rules, request: Request, before: RaceState, actions: Action
) -> Iterator[kinds.OutsideModel]:
    if not len(actions.epl_kwh):
        return
    start, epl_kwh = request.state, actions.epl_kwh - start_extra_kwh(rules, before)
    lowest_kwh, target_kwh = car.epl_range_kwh[0], float(epl_kwh.min())
    if target_kwh < lowest_kwh - 1e-6:
        needed_kwh = (lowest_kwh + actions.epl_kwh - epl_kwh - actions.boost_kwh).sum()
        if (short_kwh := float(needed_kwh - start.energy_kwh)) > 0:
            empty_lap = min(request.next_lap + int(start.energy_kwh / lowest_kwh), request.last_lap)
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
    rules: Rules, request: Request, laps: tuple[PlannedLap, ...]
) -> Iterator[kinds.Caution]:
    if not laps:
        return
    margins = request.margins
    if laps[-1].energy_kwh < margins.reserve_kwh - 1e-3:
        yield kinds.ReserveGivesWay(laps[-1].energy_kwh, margins.reserve_kwh)
    peak = max(laps, key=lambda lap: lap.battery_c)
    ceiling_c = rules.battery_limit_c - margins.battery_c
    if peak.battery_c > ceiling_c + 1e-3 and not request.energy_only:
        yield kinds.HeatMarginGivesWay(peak.battery_c, peak.lap)
