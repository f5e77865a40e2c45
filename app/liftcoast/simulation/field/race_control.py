"""Race control in simulated races: safety cars, their remedies, and the race's length."""

import numpy as np

from liftcoast.arrays import Array
from liftcoast.event.rules import Rules
from liftcoast.simulation.field.state import Control
from liftcoast.simulation.lap import RaceState
from liftcoast.simulation.length import race_laps, time_limit_s
from liftcoast.simulation.remedies import added_laps, added_time_s, deduction_kwh

LONGEST_NEUTRAL_LAPS = 4
_GREEN_FINISH_LAPS = 3
_LAP_WEIGHT, _SLOW_SHARE = 0.2, 0.1
_NEXT_LAPS = np.arange(4, dtype=np.float32)


def remedied(rules: Rules, control: Control, leader_s: Array) -> tuple[Control, Array]:
    """Race control after a lap, and the energy that it deducts. Remedies count as they accrue."""
    rule = rules.neutralisation
    slow_s = (control.neutral & (control.allowed_for_laps <= 0)) * np.float32(rule.lap_s)
    before_s, lasted_s = control.lasted_s, control.lasted_s + slow_s
    total_s = control.neutral_s + slow_s
    deducted_kwh = deduction_kwh(rule, lasted_s, leader_s)
    deducted_kwh = deducted_kwh - deduction_kwh(rule, before_s, leader_s - slow_s)
    more_s = added_time_s(rule, lasted_s) - added_time_s(rule, before_s)
    laps_left = np.maximum(control.neutral_laps_left - 1, 0)
    after = control._replace(
        allowed_for_laps=np.maximum(control.allowed_for_laps - 1, 0),
        neutral_laps_left=laps_left,
        lasted_s=lasted_s * (laps_left > 0),
        neutral_s=total_s,
        added_s=np.minimum(
            control.added_s + more_s, np.maximum(rule.most_added_s, control.added_s)
        ),
        laps=control.laps + added_laps(rule, total_s) - added_laps(rule, control.neutral_s),
    )
    return after, deducted_kwh


def with_leaders_lap(control: Control, lap_s: Array) -> Control:
    """A lap with a stop or a safety car in it leaves the pace as it was."""
    change_s = lap_s - control.green_lap_s
    raced = change_s < _SLOW_SHARE * control.green_lap_s
    return control._replace(green_lap_s=control.green_lap_s + _LAP_WEIGHT * change_s * raced)


def with_safety_cars(control: Control, rate: Array, left: Array, chances: Array) -> Control:
    """Green races are neutralised at this rate, from the coming lap. Every race ends under green."""
    laps = np.floor(1 + LONGEST_NEUTRAL_LAPS * chances[:, 1:])
    called = (chances[:, :1] < rate) & ~control.neutral
    room = np.maximum(left - _GREEN_FINISH_LAPS, 0)
    return control._replace(
        neutral_laps_left=np.minimum(control.neutral_laps_left + called * laps, room)
    )


def laps_left(
    rules: Rules, control: Control, cars: RaceState, leader_s: Array, before_s: Array
) -> Array:
    """The laps still to run. Under a time limit it is an estimate, until the time is up."""
    left = control.laps - cars.laps_done
    limit_s = time_limit_s(rules)
    if limit_s is None:
        return left
    up_s, green_lap_s = limit_s + control.added_s, control.green_lap_s
    if not rules.clock and (leader_s + (left + 1) * green_lap_s < up_s).all():
        return left
    # Only the crossings around the end of time matter, so the laps before those are counted off.
    before = np.maximum(np.floor((up_s - leader_s) / green_lap_s) - 1, 0)
    near_s = leader_s + green_lap_s * (before + _NEXT_LAPS)
    estimate = (
        before + race_laps(rules, np.asfortranarray(near_s), up_s, (left - before)[:, 0])[:, None]
    )
    if not rules.clock:
        return np.where(leader_s < up_s, estimate, 0).astype(np.float32)
    ended = np.where(before_s >= up_s, cars.laps_left, rules.clock.extra_laps)
    return np.where(leader_s < up_s, estimate, ended).astype(np.float32)
