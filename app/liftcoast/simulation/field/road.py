"""How cars meet on the road: the order, the tow, passing and being held up, and bunching."""

import numpy as np

from liftcoast.arrays import Array
from liftcoast.simulation.field.bounds import at_least
from liftcoast.simulation.field.state import CLEAR_ROAD_S, Road

_TOW_REACH_S, _TOW_FADE = 0.7, 0.15
_BUNCHED_GAP_S = 0.6


def ranked(time_s: Array) -> Array:
    """`[place, race]`: the column of each race's first car, second car and so on."""
    return _sorted_keys(time_s) & _car_mask(time_s)


def _car_mask(time_s: Array) -> int:
    return (1 << int(time_s.shape[1] - 1).bit_length()) - 1


def _sorted_keys(time_s: Array) -> Array:
    """The gaps to the leader in order, with each car's column in their lowest bits.

    Sorting these is several times quicker than `argsort`.
    """
    keys = (
        (time_s - time_s.min(axis=1, keepdims=True)).astype(np.float32, copy=False).view(np.int32)
    )
    keys &= ~_car_mask(time_s)
    keys |= np.arange(time_s.shape[1], dtype=np.int32)
    keys = np.ascontiguousarray(keys)
    keys.sort(axis=1)
    return np.ascontiguousarray(keys.T)


def road_order(time_s: Array) -> Road:
    """The order and the gaps of cars that crossed the line at these times."""
    races, cars = time_s.shape
    placed = _sorted_keys(time_s)
    order = ((placed & _car_mask(time_s)) * races + np.arange(races, dtype=np.int32)).astype(
        np.intp
    )
    gaps_s = np.full((cars + 1, races), CLEAR_ROAD_S, np.float32)
    behind_leader_s = placed.view(np.float32)
    np.minimum(behind_leader_s[1:] - behind_leader_s[:-1], gaps_s[0], out=gaps_s[1:-1])
    road = Road(None, None, None, order)
    places = np.arange(1, cars + 1, dtype=np.float32).repeat(races)
    return Road(road.by_car(places), road.by_car(gaps_s[:-1]), road.by_car(gaps_s[1:]), order)


def tow_strength(ahead_s: Array) -> Array:
    """The share of the full tow: all of it within 0.6 s, 0.7 at 0.8 s and 0.2 at 2 s."""
    return at_least(
        _TOW_REACH_S / at_least(ahead_s, _TOW_REACH_S / (1 + _TOW_FADE)) - _TOW_FADE, 0.0
    )


def held_up(road: Road, free_s: Array, margin_s: Array, follow_gap_s: Array) -> Array:
    """When each car reaches the line, given when it would on a clear road.

    It passes a car if it would arrive more than its margin sooner, and otherwise follows it. It
    has to fight the two last to arrive of the cars that started the lap ahead.
    """
    arrive_s, fights_s = road.by_place(free_s), road.by_place(free_s + margin_s)
    gap_s = np.ravel(follow_gap_s).astype(np.float32) + np.zeros_like(arrive_s[0])
    last_s, second_s = arrive_s[0].copy(), np.zeros_like(arrive_s[0])
    for own_s, fight_s in zip(arrive_s[1:], fights_s[1:], strict=True):
        blocker_s = np.maximum(last_s * (fight_s > last_s), second_s * (fight_s > second_s))
        np.maximum(own_s, blocker_s + gap_s, out=own_s)
        np.maximum(second_s, np.minimum(own_s, last_s), out=second_s)
        np.maximum(last_s, own_s, out=last_s)
    return road.by_car(arrive_s)


def bunched(road: Road, time_s: Array, slow_lap_s: float, quickest_lap_s: float) -> Array:
    """When each car ends a lap behind the safety car: in order, closing up as fast as it can."""
    queue_s = time_s.min(axis=1, keepdims=True) + slow_lap_s + _BUNCHED_GAP_S * (road.position - 1)
    return np.maximum(queue_s, time_s + min(quickest_lap_s, slow_lap_s))
