"""Drives and times each method's races from the grid, all on the same race model."""

import time
from collections.abc import Callable, Iterable

import numpy as np

from liftcoast.planning.planner import Planner
from liftcoast.planning.request import NO_MARGINS, Request, grid_request
from liftcoast.simulation.lap import Action, RaceState, power_mode
from liftcoast.simulation.rollout import Policy, drive
from liftcoast_training.envs.states import grid_requests, penalty_s
from liftcoast_training.paper.study.folder import RaceResult
from liftcoast_training.paper.study.programme import AMBIENTS_C


def race_from_the_grid(
    planner: Planner, method: Callable[[Request], Policy], ambients_c: Iterable[float] = ()
) -> tuple[RaceResult, ...]:
    """At these ambient temperatures, or else at every degree of the sweep."""
    sweep_c = {request.state.ambient_c for request in grid_requests(planner)} | {*AMBIENTS_C}
    event, rules = planner.bundle.event, planner.rules
    return tuple(
        _race(planner, method, grid_request(event, rules, ambient_c, margins=NO_MARGINS))
        for ambient_c in sorted(ambients_c or sweep_c)
    )


def _race(planner: Planner, method: Callable[[Request], Policy], request: Request) -> RaceResult:
    """A method that plans once, before the start, has that time spread over its laps."""
    began_s = time.process_time()
    policy = method(request)
    times_s = [time.process_time() - began_s]

    def timed(state: RaceState) -> Action:
        began_s = time.process_time()
        action = policy(state)
        times_s.append(time.process_time() - began_s)
        return action

    trace = drive(planner.car, planner.rules, request.state, timed)
    states, actions = trace
    modes = power_mode(RaceState(*np.array(states)[:, :-1]), actions)
    return RaceResult(
        ambient_c=request.state.ambient_c,
        race_time_s=float(states.race_time_s[-1]),
        penalty_s=float(penalty_s(planner.rules, trace)),
        energy_left_kwh=float(states.energy_kwh[-1]),
        peak_c=float(states.battery_c.max()),
        decision_s=sum(times_s) / len(modes),
        epl_kwh=tuple(actions.epl_kwh.tolist()),
        q_mode=tuple(actions.q_mode.tolist()),
        power_mode=tuple(modes.astype(int).tolist()),
    )
