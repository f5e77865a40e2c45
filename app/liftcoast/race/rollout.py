"""Driving a policy to the flag, one lap after another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from liftcoast.race.rules import Rules
from liftcoast.race.transition import Action, Array, LapModel, RaceState, step

Policy = Callable[[RaceState], Action]


class Trace(NamedTuple):
    """Every field has a leading axis of laps; the states have one more, for the start."""

    states: RaceState
    actions: Action


def drive(model: LapModel, rules: Rules, start: RaceState, policy: Policy, laps: int | None = None) -> Trace:
    """Run a race, or a batch of them. A race that ends before the others stays as it finished."""
    states = [RaceState(*np.array(np.broadcast_arrays(*start), float))]
    actions = []
    shortest, longest = int(states[0].laps_left.min()), int(states[0].laps_left.max())
    longest = longest if laps is None else laps
    for lap in range(longest):
        state = states[-1]
        actions.append(policy(state))
        after = step(model, rules, state, actions[-1])
        states.append(after if lap < shortest else RaceState(*np.where(state.laps_left > 0, after, state)))
    shape = states[0].laps_left.shape
    if shape:
        actions = [Action(*(np.broadcast_to(field, shape) for field in a)) for a in actions]
    by_lap = np.array(actions, float).reshape(longest, len(Action._fields), *shape)
    return Trace(RaceState(*np.array(states).swapaxes(0, 1)), Action(*by_lap.swapaxes(0, 1)))


def replaying(actions: Action) -> Policy:
    """The policy that plays fixed actions in order, whatever happens. Good for one race."""
    laps = zip(*np.broadcast_arrays(*actions), strict=True)
    return lambda _: Action(*next(laps))


def overheating_c(rules: Rules, trace: Trace) -> Array:
    return (trace.states.battery_c[1:].max(axis=0) - rules.battery_limit_c).clip(min=0)


def overspend_kwh(trace: Trace) -> Array:
    return (-trace.states.energy_kwh.min(axis=0)).clip(min=0)
