"""The best race in hindsight: with the flags, the length and the car all known on the grid."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace as replace_rule

from liftcoast.analysis.debrief.conditions import Conditions
from liftcoast.analysis.debrief.run import DrivenRace
from liftcoast.arrays import Array, Floats
from liftcoast.bundle.lap_model import Lap
from liftcoast.planning.request import NO_MARGINS, Request
from liftcoast.planning.rounding import lap_action
from liftcoast.planning.solver.refine import refine
from liftcoast.planning.solver.stint import GUARD_KWH, Path, PitStop, Stint
from liftcoast.simulation.attack import attack_span
from liftcoast.simulation.lap import Action, RaceState

_NEAR_WINDOW_LAPS = 1.0
"""A neutralised lap that ends this many laps' energy outside the pit window may be steered into it."""
_INSIDE_WINDOW_KWH = 1e-3


def best_race(conditions: Conditions, reruns: Sequence[DrivenRace]) -> DrivenRace:
    """The quickest of those that break the fewest rules.

    The attacks and the stop come from the reruns and from a plan for the green laps alone, with
    the stop also tried on each neutralised lap. Each lap's energy and Q mode are then optimised.
    """
    runs = list(reruns)
    if conditions.neutral_laps or any(conditions.deducted_kwh.values()):
        starts = [*_green_laps_planned(conditions), *runs]
        choices = {_choices(run): run for start in starts for run in _with_stops(conditions, start)}
        runs = starts + [_optimised(conditions, run) for run in choices.values()]
    unmanaged = set() if conditions.planner.bundle.manifest.thermal else {"heat"}
    return min(
        runs, key=lambda run: (len(run.broken_rules(conditions.rules) - unmanaged), run.time_s)
    )


def _choices(run: DrivenRace) -> tuple[tuple[float, float], ...]:
    return tuple(
        (action.attack * (1 + action.attack_laps), action.boost_kwh) for action in run.actions
    )


def _driven(
    conditions: Conditions, actions: Sequence[Action], attacks_s: tuple[float, ...]
) -> DrivenRace:
    run = DrivenRace.on_the_grid(conditions)
    for action in actions:
        run = run.after(conditions, action)
    return run._replace(attacks_s=attacks_s)


def _green_laps_planned(conditions: Conditions) -> Iterator[DrivenRace]:
    """The plan for a race of the green laps only, with the energy that the others leave."""
    rules, neutral_laps, grid = conditions.rules, conditions.neutral_laps, conditions.grid
    green = [lap for lap in range(1, conditions.laps + 1) if lap not in neutral_laps]
    taken_kwh = sum(lap.used_kwh for lap in neutral_laps.values())
    left_kwh = grid.energy_kwh - taken_kwh - sum(conditions.deducted_kwh.values())
    if not green or left_kwh <= 0:
        return
    wasted = range(0 if rules.attack.frozen_when_neutral else attack_span(rules))
    barred = tuple(
        number
        for number, lap in enumerate(green, 1)
        if lap in rules.attack.barred_laps or any(lap + ahead in neutral_laps for ahead in wasted)
    )
    state = grid._replace(laps_left=len(green), energy_kwh=min(left_kwh, rules.energy_kwh))
    plan = conditions.planner.plan(Request(state, NO_MARGINS, no_attack_on=barred))
    planned = {lap: lap_action(rules, found) for lap, found in zip(green, plan.laps, strict=True)}
    actions = [planned.get(n + 1, Action(0.0, 0.0, 0.0, 0.0)) for n in range(conditions.laps)]
    yield _driven(
        conditions, actions, tuple(lap.attack_s or 0.0 for lap in plan.laps if lap.attack)
    )


def _with_stops(conditions: Conditions, run: DrivenRace) -> Iterator[DrivenRace]:
    """The run, and then the same with each stop that a neutralised lap would make cheaper.

    Their states are those of `run`, which is near enough to start an optimisation from.
    """
    yield run
    rules = conditions.rules
    if not (boost := rules.pit_boost):
        return
    low_kwh, high_kwh = boost.window_kwh(rules.energy_kwh)
    near_kwh = _NEAR_WINDOW_LAPS * rules.energy_kwh / rules.laps
    unstopped = [action._replace(boost_kwh=0.0, pit_loss_s=0.0) for action in run.actions]
    arrivals_kwh = {
        lap: run.states[lap].energy_kwh - sum(action.boost_kwh for action in run.actions[:lap])
        for lap in conditions.neutral_laps
    }
    in_reach = [
        n for n, kwh in arrivals_kwh.items() if low_kwh - near_kwh < kwh < high_kwh + near_kwh
    ]

    def dearness(lap: int) -> tuple[float, float]:
        outside_kwh = abs(arrivals_kwh[lap] - (low_kwh + high_kwh) / 2)
        return -conditions.neutral_laps[lap].share, outside_kwh

    for lap in sorted(in_reach, key=dearness)[:2]:
        for option in boost.options:
            actions = list(unstopped)
            actions[lap - 1] = actions[lap - 1]._replace(
                boost_kwh=option.kwh, pit_loss_s=boost.loss_s(option)
            )
            yield run._replace(actions=actions)


class _FlaggedCar(NamedTuple):
    """A lap model over all the laps of the race at once, which lie along the last axis."""

    conditions: Conditions
    neutral: Array
    heating_c: Floats
    deducted_kwh: Floats

    def __call__(
        self,
        epl_kwh: Array,
        power_mode: Array,
        q_mode: Array,
        energy_kwh: Array,
        battery_c: Array,
        ambient_c: Array,
        /,
    ) -> Lap:
        car = self.conditions.planner.car
        green = car.in_range(epl_kwh, power_mode, q_mode, energy_kwh, battery_c, ambient_c)
        rise_c = self.heating_c - car.cooling_share * (battery_c - ambient_c)
        return Lap(
            np.where(self.neutral, epl_kwh, green.energy_kwh) + self.deducted_kwh,
            np.where(self.neutral, 0.0, green.lap_time_s),
            np.where(self.neutral, rise_c, green.temp_rise_c),
        )


def _optimised(conditions: Conditions, run: DrivenRace) -> DrivenRace:
    """The run with its attacks and stop, and the best energy and Q mode for every green lap."""
    planner, rules, grid = conditions.planner, conditions.rules, conditions.grid
    numbers = range(1, conditions.laps + 1)
    fixed, states = Action(*np.array(run.actions).T), RaceState(*np.array(run.states).T)
    stops, boost = np.flatnonzero(fixed.boost_kwh).tolist(), rules.pit_boost
    pit = PitStop(stops[0], boost.option_for(fixed.boost_kwh.max())) if boost and stops else None
    request = Request(grid, NO_MARGINS, energy_only=not planner.bundle.manifest.thermal)
    # With energy to spare, the stint's bounds are those of the lap model and the rules alone.
    ample = replace(request, state=grid._replace(energy_kwh=np.inf))
    stint = Stint.of(planner.car, rules, ample, pit)
    neutral = np.array([lap in conditions.neutral_laps for lap in numbers])
    heating_c = np.zeros(conditions.laps)
    for lap, neutral_lap in conditions.neutral_laps.items():
        stint.lowest[:, lap - 1] = stint.highest[:, lap - 1] = neutral_lap.used_kwh, 0.0
        heating_c[lap - 1] = neutral_lap.heating_c
    deducted_kwh = np.array([conditions.deducted_kwh.get(lap, 0.0) for lap in numbers])
    spare_kwh = grid.energy_kwh + (fixed.boost_kwh - stint.lowest[0] - deducted_kwh).sum()
    if spare_kwh <= GUARD_KWH or neutral.all():
        return _driven(conditions, run.actions, run.attacks_s)
    stint = stint._replace(
        model=_FlaggedCar(conditions, neutral, heating_c, deducted_kwh),
        rules=replace_rule(rules, min_lap_kwh=0.0),  # the bounds hold the green laps to it
        start=grid,
        before=stint.before._replace(attack_laps_left=states.attack_laps_left[:-1]),
        fixed=fixed,
    )
    if boost and pit:
        low_kwh, high_kwh = boost.window_kwh(rules.energy_kwh)
        stint = stint._replace(
            arrival_kwh=(low_kwh + _INSIDE_WINDOW_KWH, high_kwh - _INSIDE_WINDOW_KWH)
        )
    start = Path(np.array([fixed.epl_kwh, fixed.q_mode]), states.energy_kwh, states.battery_c)
    targets = refine(stint, start).path.controls.T.tolist()
    actions = [
        action._replace(epl_kwh=epl_kwh, q_mode=q_mode)
        for action, (epl_kwh, q_mode) in zip(run.actions, targets, strict=True)
    ]
    return _driven(conditions, actions, run.attacks_s)
