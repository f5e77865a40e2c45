"""Random race states around the plan, for judging an actor or a planner, and the loss they use."""

from dataclasses import replace

import numpy as np

from liftcoast.arrays import Array
from liftcoast.event.event import Event
from liftcoast.event.rules import Rules
from liftcoast.event.schema import Span
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import NO_MARGINS, Request, grid_request
from liftcoast.simulation.attack import attack_span
from liftcoast.simulation.lap import RaceState
from liftcoast.simulation.rollout import Trace, overheating_c, overspend_kwh

TEST_STATES_SEED = 2718
"""Nothing was tuned on these states, and training chooses its checkpoint on others."""

_OVERHEATING_S_PER_C = 10.0
_OVERSPEND_S_PER_KWH = 30.0


def penalty_s(rules: Rules, trace: Trace) -> Array:
    overheating_s = _OVERHEATING_S_PER_C * overheating_c(rules, trace)
    return overheating_s + _OVERSPEND_S_PER_KWH * overspend_kwh(trace)


def loss_s(rules: Rules, trace: Trace, optimum_s: Array) -> Array:
    """Race time over the optimum's, with overheating and overspending priced in."""
    return (trace.states.race_time_s[-1] - optimum_s + penalty_s(rules, trace)).clip(min=0)


def usual_ambient_c(event: Event) -> Span:
    """The ambient range less five degrees at each end: the paper's 20 to 35 °C on its race."""
    low_c, high_c = event.ranges.ambient_c
    inset_c = min(5.0, (high_c - low_c) / 4)
    return low_c + inset_c, high_c - inset_c


def grid_requests(planner: Planner) -> list[Request]:
    """The grid at every degree of the usual ambient range."""
    event = planner.bundle.event
    low_c, high_c = usual_ambient_c(event)
    ambients_c = np.arange(low_c, high_c + 0.5).tolist()
    return [
        grid_request(event, planner.rules, ambient_c, margins=NO_MARGINS)
        for ambient_c in ambients_c
    ]


def random_requests(planner: Planner, count: int, seed: int) -> list[Request]:
    """Any lap and ambient; energy up to 10 % and temperature up to 4 °C off the plan.

    The attacks still owed are drawn afresh from those that the lap allows, so that late
    attacks, which the plan seldom leaves, are well represented.
    """
    rng = np.random.default_rng(seed)
    event, rules = planner.bundle.event, planner.rules
    span, requests = attack_span(rules), []
    for _ in range(count):
        grid = grid_request(event, rules, rng.uniform(*event.ranges.ambient_c), margins=NO_MARGINS)
        done = int(rng.integers(rules.laps))
        driven = planner.plan(grid).laps[:done]
        last = driven[-1] if driven else grid.state
        energy_kwh, battery_c = last.energy_kwh, last.battery_c
        # Rounded, so that the planner's last digits cannot change the states or spoil a cache.
        energy_kwh, battery_c = round(energy_kwh, 2), round(battery_c, 1)
        laps_left, open_laps = rules.laps - done, max(done + 1 - rules.attack.first_lap, 0)
        attack_states = [
            (rules.attack.count - taken, running)
            for taken in range(rules.attack.count + 1)
            for running in ((0.0, rules.usual_attack_laps) if taken else (0.0,))
            if taken * span - np.ceil(running) <= open_laps
            and (rules.attack.count - taken) * span + np.ceil(running) <= laps_left
        ]
        state = RaceState(
            laps_left,
            min(energy_kwh * rng.uniform(0.9, 1.1), rules.energy_kwh),
            float(
                np.clip(
                    battery_c + rng.uniform(-4, 4), event.ranges.battery_c[0], rules.battery_limit_c
                )
            ),
            grid.state.ambient_c,
            *attack_states[rng.integers(len(attack_states))],
        )
        boost_due = grid.state.boost_due * (not any(lap.boost_kwh for lap in driven))
        requests.append(replace(grid, state=state._replace(laps_done=done, boost_due=boost_due)))
    return requests


def stacked(requests: list[Request]) -> RaceState:
    return RaceState(*np.array([request.state for request in requests], float).T)
