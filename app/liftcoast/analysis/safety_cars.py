"""What a safety car would do to a plan: race control's ruling, and the plan from the restart."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from liftcoast.planning.ahead import moved_to, request_after
from liftcoast.planning.explain import plan_keeping_choices
from liftcoast.planning.options import Laps, pit_laps
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import BATTERY_READINGS_C
from liftcoast.simulation.lap import Action, RaceState, step
from liftcoast.simulation.length import crossings_ahead_s, race_laps, time_limit_s
from liftcoast.simulation.remedies import added_laps, added_time_s, deduction_kwh

SAFETY_CAR_LAPS = (1, 2, 3)
_PARTS = 4
_INSIDE_WINDOW_KWH = 0.1


class Remedy(NamedTuple):
    """What the rules give for one safety car."""

    race_laps: int
    deducted_kwh: float


class Restart(NamedTuple):
    """A safety car that comes out on `first_lap`, which stands for a part of the race."""

    part: Laps
    first_lap: int
    laps: int
    remedy: Remedy
    stop: PlannedLap | None
    """The stop, if it is made behind the safety car."""
    plan: Plan | None
    """None if the race ends behind the safety car."""


def remedy(plan: Plan, first_lap: int, laps: int) -> Remedy:
    """The leader drives the plan up to the safety car, and at its usual pace after it.

    A plan from mid-race has no clock. Time is then taken to run out in the middle of a lap.
    """
    rules, request, lap_times_s = plan.rules, plan.request, plan.column("lap_time_s")
    rule, lap_s = rules.neutralisation, float(np.median(lap_times_s))
    planned_s = np.concatenate([[0], np.full(request.next_lap - 1, lap_s), lap_times_s]).cumsum()
    time_up_s = time_limit_s(rules) or math.inf
    if rules.clock and request.state.laps_done:
        time_up_s = planned_s[max(request.last_lap - rules.clock.extra_laps, 0)] - lap_s / 2
    past_s, lasted_s = planned_s[:first_lap], laps * rule.lap_s
    crossings_s = np.append(past_s, crossings_ahead_s(rules, past_s[-1], lap_s, lasted_s))
    time_up_s += added_time_s(rule, lasted_s)
    return Remedy(
        int(
            race_laps(rules, crossings_s, time_up_s, request.last_lap + added_laps(rule, lasted_s))
        ),
        float(deduction_kwh(rule, lasted_s, past_s[-1] + lasted_s)),
    )


def restarts(planner: Planner, plan: Plan) -> Iterator[Restart]:
    """For each part of the race and each length of safety car."""
    for part in _parts(plan):
        first_lap = (part.first + part.last) // 2
        for laps in SAFETY_CAR_LAPS:
            ruled = remedy(plan, first_lap, laps)
            if ruled.race_laps >= first_lap + laps:
                after = _after_safety_car(planner, plan, first_lap, laps, ruled)
                yield Restart(part, first_lap, laps, ruled, *after)
            else:
                yield Restart(part, first_lap, laps, ruled, None, None)


def _parts(plan: Plan) -> list[Laps]:
    """Equal parts, but the laps from the pit window's opening to the stop are one of their own."""
    first, end = plan.request.next_lap, plan.request.last_lap + 1
    edges = np.linspace(first, end, _PARTS + 1).tolist()
    if (stop := plan.boost_lap) and (window := pit_laps(plan)):
        opens, stopped = min(window.first, stop.lap), stop.lap + 1
        edges = [first, (first + opens) / 2, opens, stopped, (stopped + end) / 2, end]
    return [Laps(start, after - 1) for start, after in pairwise(sorted(set(map(round, edges))))]


def _after_safety_car(
    planner: Planner, plan: Plan, first_lap: int, laps: int, ruled: Remedy
) -> tuple[PlannedLap | None, Plan]:
    """A stop that is due is made on the first slow lap that ends inside the window."""
    rules, request = plan.rules, request_after(plan, first_lap - plan.request.next_lap)
    state, planned, stop = request.state, plan.boost_lap, None
    for lap in range(first_lap, first_lap + laps):
        action = Action(rules.energy_kwh / rules.laps, 0.0, 0.0, 0.0)
        if state.boost_due and planned and rules.pit_boost:
            low_kwh, high_kwh = rules.pit_boost.window_kwh(rules.energy_kwh)
            arrival_kwh = state.energy_kwh - rules.neutralisation.lap_kwh
            if low_kwh + _INSIDE_WINDOW_KWH <= arrival_kwh <= high_kwh - _INSIDE_WINDOW_KWH:
                stop = planned._replace(lap=lap)
                action = action._replace(boost_kwh=stop.boost_kwh)
        state = RaceState(*map(float, step(planner.car, rules, state, action, 1.0)))
    state = state._replace(
        laps_left=ruled.race_laps - state.laps_done,
        energy_kwh=min(state.energy_kwh - ruled.deducted_kwh, rules.energy_kwh),
        battery_c=min(max(state.battery_c, BATTERY_READINGS_C[0]), BATTERY_READINGS_C[1]),
        race_time_s=0.0,
    )
    return stop, plan_keeping_choices(planner, replace(moved_to(request, state), spare_laps=0))
