"""What race control does about safety cars and yellows: it deducts energy, or adds time or laps.

Lengths and times may be numbers or numpy arrays.
"""

import numpy as np

from liftcoast.arrays import Array
from liftcoast.event.rules import Neutralisation


def deduction_kwh(rule: Neutralisation, lasted_s: Array, ended_at_s: Array) -> Array:
    """The energy deducted for one neutralisation."""
    if rule.remedy != "energy":
        return 0.0 * lasted_s
    if rule.deduct_until_s:
        lasted_s = lasted_s - np.clip(ended_at_s - rule.deduct_until_s, 0, lasted_s)
    return rule.kwh_per_minute * _whole(lasted_s, 60)


def added_time_s(rule: Neutralisation, lasted_s: Array, added_before_s: Array = 0.0) -> Array:
    """The time added for one neutralisation, within what the race's limit still leaves."""
    if rule.remedy != "time":
        return 0.0 * lasted_s
    room_s = np.maximum(rule.most_added_s - added_before_s, 0)
    return np.minimum(rule.seconds_per_minute * _whole(lasted_s, 60), room_s)


def added_laps(rule: Neutralisation, total_s: Array) -> Array:
    """The laps added for all of a race's neutralised time."""
    if rule.remedy != "laps":
        return 0 * total_s
    return np.minimum(_whole(total_s, rule.reference_lap_s), rule.most_added_laps)


def _whole(seconds: Array, unit_s: float) -> Array:
    return (seconds + 1e-6) // unit_s
