"""The verdict on a plan, which comes from driving it lap by lap and from nothing else."""

from collections.abc import Mapping

import numpy as np

from liftcoast.event.rules import Rules
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.request import Request
from liftcoast.simulation.car import CarModel
from liftcoast.simulation.lap import RaceState, power_mode, start_extra_kwh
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
    numbers = (rules.laps + 1 - before.laps_left).astype(int)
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
    problems = _broken_rules(rules, request, trace, laps) + _outside_model(
        car, rules, request, trace
    )
    warnings = [] if problems else _margins_given(rules, request, laps)
    if request.energy_only:
        warnings.append("Planned on energy alone: the battery temperature is not being managed.")
    return Plan(rules, request, laps, " ".join(problems) or None, tuple(warnings))


def _broken_rules(
    rules: Rules, request: Request, trace: Trace, laps: tuple[PlannedLap, ...]
) -> list[str]:
    problems = []
    states, limit_c = trace.states, rules.battery_limit_c
    if empty := next((lap for lap in laps if lap.energy_kwh < 0), None):
        problems.append(
            f"The energy runs out on lap {empty.lap}, {-laps[-1].energy_kwh:.3g} kWh short at the flag."
        )
    hot = next((lap for lap in laps if lap.battery_c > limit_c), None)
    if hot and not request.energy_only:
        peak = max(laps, key=lambda lap: lap.battery_c)
        problems.append(
            f"The battery passes its {limit_c:g} °C limit on lap {hot.lap}, "
            f"by {peak.battery_c - limit_c:.3g} °C at worst (lap {peak.lap})."
        )
    elif states.battery_c[0] > limit_c and not request.energy_only:
        problems.append(
            f"The battery is already {states.battery_c[0] - limit_c:.3g} °C over its {limit_c:g} °C limit."
        )
    if owed := round(states.attacks_left[-1]):
        attacks = "1 attack no longer fits" if owed == 1 else f"{owed} attacks no longer fit"
        problems.append(f"{attacks} before the flag: expect {rules.attack.penalty}.")
    elif states.attack_laps_left[-1] > 0 and not rules.attack.may_overrun_flag:
        problems.append(f"An attack is still running at the flag: expect {rules.attack.penalty}.")
    if request.boost_due and (boost := rules.pit_boost):
        low_kwh, high_kwh = boost.window_kwh(rules.energy_kwh)
        if not any(
            lap.boost_kwh and low_kwh <= lap.energy_kwh - lap.boost_kwh <= high_kwh for lap in laps
        ):
            problems.append(
                f"Pit Boost cannot be taken between {high_kwh:.1f} and {low_kwh:.1f} kWh: "
                f"expect {boost.penalty}."
            )
    return problems


def _outside_model(car: CarModel, rules: Rules, request: Request, trace: Trace) -> list[str]:
    states, actions = trace
    if not len(actions.epl_kwh):
        return []
    problems = []
    epl_kwh = actions.epl_kwh - start_extra_kwh(rules, states.laps_left[:-1])
    lowest_kwh = car.epl_range_kwh[0]
    if epl_kwh.min() < lowest_kwh - 1e-6:
        needed_kwh = (
            lowest_kwh * len(epl_kwh) + (actions.epl_kwh - epl_kwh - actions.boost_kwh).sum()
        )
        empty_after = min(int(states.energy_kwh[0] / lowest_kwh), len(epl_kwh) - 1)
        problems.append(
            f"At the model's lowest target of {lowest_kwh:.2f} kWh the energy runs out on lap "
            f"{int(rules.laps - states.laps_left[0]) + 1 + empty_after}, "
            f"{needed_kwh - states.energy_kwh[0]:.3g} kWh short at the flag. The target of "
            f"{epl_kwh.min():.3f} kWh is outside the model, so times and temperatures are rough."
        )
    readings = {"ambient": (states.ambient_c[:1], car.ranges.ambient_c)}
    if not request.energy_only:
        readings["battery"] = states.battery_c[:-1], car.ranges.battery_c
    for name, (values_c, (low_c, high_c)) in readings.items():
        if values_c.min() < low_c or values_c.max() > high_c:
            worst_c = values_c.min() if values_c.min() < low_c else values_c.max()
            problems.append(
                f"The {name} temperature of {worst_c:.1f} °C is outside the model's "
                f"{low_c:g} to {high_c:g} °C, so the temperatures are extrapolated."
            )
    return problems


def _margins_given(rules: Rules, request: Request, laps: tuple[PlannedLap, ...]) -> list[str]:
    if not laps:
        return []
    warnings, margins = [], request.margins
    if laps[-1].energy_kwh < margins.reserve_kwh - 1e-3:
        warnings.append(
            f"The reserve gives way: {laps[-1].energy_kwh:.3f} of {margins.reserve_kwh:.3f} kWh "
            "is left at the flag."
        )
    peak = max(laps, key=lambda lap: lap.battery_c)
    if (
        peak.battery_c > rules.battery_limit_c - margins.battery_c + 1e-3
        and not request.energy_only
    ):
        warnings.append(
            f"The temperature margin gives way: {peak.battery_c:.2f} °C on lap {peak.lap}."
        )
    return warnings
