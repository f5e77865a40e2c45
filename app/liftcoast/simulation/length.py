"""How many laps a race runs. The live count and the risk study both ask here."""

import numpy as np

from liftcoast.arrays import Array, Floats
from liftcoast.event.rules import MAX_LAPS, Rules

_LAPS = np.arange(1, MAX_LAPS + 1)


def time_limit_s(rules: Rules) -> float | None:
    """The length of a timed race, or the cap on one that is run to laps."""
    return rules.clock.duration_s if rules.clock else rules.time_cap_s


def crossings_ahead_s(
    rules: Rules, now_s: Array, green_lap_s: Array, neutral_s: Array = 0.0
) -> Floats:
    """When a car will cross the line on each coming lap, if the next `neutral_s` are neutralised.

    The laps run along a last axis, so a batch's arguments end in an axis of one.
    """
    slow_lap_s = rules.neutralisation.lap_s
    slow_laps = np.minimum(_LAPS, neutral_s / slow_lap_s)
    return np.asarray(now_s + slow_laps * slow_lap_s + (_LAPS - slow_laps) * green_lap_s)


def first_lap_after(crossings_s: Floats, time_s: Array) -> Array:
    """The lap that ends at or after this time. `crossings_s` begins with the start, as lap 0."""
    return (crossings_s < time_s).sum(axis=-1)


def race_laps(rules: Rules, leader_crossings_s: Floats, time_up_s: Array, laps: Array) -> Array:
    """The leader's laps in all.

    `time_up_s` is when the time limit runs out, with any time added or stopped. `laps` is the
    distance of a race that is run to laps, with any laps added.
    """
    if time_limit_s(rules) is not None:
        last_lap = first_lap_after(leader_crossings_s, time_up_s)
        laps = last_lap + rules.clock.extra_laps if rules.clock else np.minimum(laps, last_lap)
    return np.minimum(laps, MAX_LAPS)
