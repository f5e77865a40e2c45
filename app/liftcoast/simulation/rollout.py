"""Driving a policy to the flag, one lap after another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array
from liftcoast.bundle.lap_model import LapModel
from liftcoast.event.rules import Rules
from liftcoast.simulation.lap import Action, RaceState, step

_SETTLED = 1e-5  # kWh and °C: the pass that moves them less than this leaves less still to move
_SETTLED_KNOWING_COOLING = 3e-4

Policy = Callable[[RaceState], Action]


class Trace(NamedTuple):
    """Every field has a leading axis of laps; the states have one more, for the start."""

    states: RaceState
    actions: Action


def drive(
    model: LapModel, rules: Rules, start: RaceState, policy: Policy, laps: int | None = None
) -> Trace:
    """Run a race, or a batch of them. A race that ends before the others stays as it finished."""
    states = [RaceState(*np.array(np.broadcast_arrays(*start), float))]
    actions = []
    shortest, longest = int(states[0].laps_left.min()), int(states[0].laps_left.max())
    longest = longest if laps is None else laps
    for lap in range(longest):
        state = states[-1]
        actions.append(policy(state))
        after = step(model, rules, state, actions[-1])
        states.append(
            after if lap < shortest else RaceState(*np.where(state.laps_left > 0, after, state))
        )
    shape = states[0].laps_left.shape
    if shape:
        actions = [Action(*(np.broadcast_to(field, shape) for field in a)) for a in actions]
    by_lap = np.array(actions, float).reshape(longest, len(Action._fields), *shape)
    return Trace(RaceState(*np.array(states).swapaxes(0, 1)), Action(*by_lap.swapaxes(0, 1)))


def drive_fixed(
    model: LapModel,
    rules: Rules,
    start: RaceState,
    actions: Action,
    guess: tuple[Array, Array],
    cooling_share: float = 0.0,
) -> Trace:
    """`drive` for one race whose actions are known, given a guess of its energy and temperature.

    It steps all laps at once and feeds each result to the lap after, until nothing changes. That
    is the lap-by-lap answer after a pass a lap at most. From a good guess it is there after one,
    if `cooling_share` says about how much of a wrong temperature each lap sheds.
    """
    laps = len(actions.attack)
    states = np.array(start, float)[:, None].repeat(laps + 1, axis=1)
    before, reached = RaceState(*states[:, :-1]), RaceState(*states[:, 1:])
    reached.energy_kwh[:], reached.battery_c[:] = guess[0][1:], guess[1][1:]
    driven = np.arange(1.0, laps + 1)
    reached.laps_left[:] -= driven
    reached.laps_done[:] += driven
    reached.attacks_left[:] -= actions.attack.cumsum()
    if start.boost_due:
        reached.boost_due[:] = np.cumsum(actions.boost_kwh) <= 0
    reached.attack_laps_left[:] = attack_timer(
        start, (actions.attack * actions.attack_laps).tolist()
    )[1:]
    kept = (1 - cooling_share) ** driven
    for _ in range(laps):
        after = step(model, rules, before, actions)
        more_kwh = (after.energy_kwh - reached.energy_kwh).cumsum()
        more_c = kept * ((after.battery_c - reached.battery_c) / kept).cumsum()
        reached.race_time_s[:] += (after.race_time_s - reached.race_time_s).cumsum()
        reached.energy_kwh[:] += more_kwh
        reached.battery_c[:] += more_c
        change = (abs(more_kwh) + abs(more_c)).max()
        if change < (_SETTLED_KNOWING_COOLING if cooling_share else _SETTLED):
            break
    return Trace(RaceState(*states), actions)


def attack_timer(start: RaceState, added_laps: list[float]) -> list[float]:
    """The attack laps left before each green lap and at the flag, given those that each lap adds."""
    left = float(start.attack_laps_left)
    timer = [left]
    for added in added_laps:
        left = left - 1 + added if left > 1 else added
        timer.append(left)
    return timer


def replaying(actions: Action) -> Policy:
    """The policy that plays fixed actions in order, whatever happens. Good for one race."""
    laps = zip(*np.broadcast_arrays(*actions), strict=True)
    return lambda _: Action(*next(laps))


def overheating_c(rules: Rules, trace: Trace) -> Array:
    return (trace.states.battery_c[1:].max(axis=0) - rules.battery_limit_c).clip(min=0)


def overspend_kwh(trace: Trace) -> Array:
    return (-trace.states.energy_kwh.min(axis=0)).clip(min=0)
