"""Driving a policy to the flag, one lap after another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array
from liftcoast.bundle.lap_model import LapModel
from liftcoast.event.rules import Rules
from liftcoast.simulation.lap import Action, RaceState, step

_SETTLED = 1e-5  # kWh and °C: the pass that moves them less than this leaves less still to move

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
    model: LapModel, rules: Rules, start: RaceState, actions: Action, guess: tuple[Array, Array]
) -> Trace:
    """`drive` for one race whose actions are known, given a guess of its energy and temperature.

    It steps all laps at once and feeds each result to the lap after, until nothing changes. That
    is the lap-by-lap answer after a pass a lap at most, and from a good guess after one or two.
    """
    laps = len(actions.attack)
    states = np.empty((len(start), laps + 1))
    states[:] = np.array(start, float)[:, None]
    race, before, reached = (RaceState(*part) for part in (states, states[:, :-1], states[:, 1:]))
    reached.energy_kwh[:], reached.battery_c[:] = guess[0][1:], guess[1][1:]
    race.laps_left[:] -= np.arange(laps + 1)
    race.laps_done[:] += np.arange(laps + 1)
    reached.attacks_left[:] -= actions.attack.cumsum()
    reached.boost_due[:] *= np.cumsum(actions.boost_kwh) <= 0
    running = float(start.attack_laps_left)
    for lap, added in enumerate((actions.attack * actions.attack_laps).tolist()):
        running = reached.attack_laps_left[lap] = max(running - 1, 0.0) + added
    for _ in range(laps):
        after = step(model, rules, before, actions)
        energy_kwh = start.energy_kwh + (after.energy_kwh - before.energy_kwh).cumsum()
        battery_c = start.battery_c + (after.battery_c - before.battery_c).cumsum()
        time_s = start.race_time_s + (after.race_time_s - before.race_time_s).cumsum()
        change = (abs(energy_kwh - reached.energy_kwh) + abs(battery_c - reached.battery_c)).max()
        reached.energy_kwh[:], reached.battery_c[:] = energy_kwh, battery_c
        reached.race_time_s[:] = time_s
        if change < _SETTLED:
            break
    return Trace(race, actions)


def replaying(actions: Action) -> Policy:
    """The policy that plays fixed actions in order, whatever happens. Good for one race."""
    laps = zip(*np.broadcast_arrays(*actions), strict=True)
    return lambda _: Action(*next(laps))


def overheating_c(rules: Rules, trace: Trace) -> Array:
    return (trace.states.battery_c[1:].max(axis=0) - rules.battery_limit_c).clip(min=0)


def overspend_kwh(trace: Trace) -> Array:
    return (-trace.states.energy_kwh.min(axis=0)).clip(min=0)
