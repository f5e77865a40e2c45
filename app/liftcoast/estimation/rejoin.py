"""Where a car would come out, if it lost the time of an attack's detour or of a stop now."""

from collections.abc import Collection
from typing import NamedTuple

from liftcoast.estimation.field import Field, FieldCar
from liftcoast.event.rules import Rules

_CLEAR_ROAD_S = 5.0


class Rejoin(NamedTuple):
    """Inferred: every other car is taken to hold its gap."""

    position: int
    """On the road."""
    gap_s: float | None
    """To the present leader."""
    behind: str | None
    """The car just ahead on the road, which may be a lapped one. None for a leader in clear air."""
    behind_s: float | None
    """How far ahead that car would be."""


def after_attack(field: Field, car: str, rules: Rules) -> Rejoin | None:
    """A car that is known to take the detour on the same lap keeps its gap to ours."""
    coming = ours.laps.done + 1 if (ours := field.car(car)) else 0
    also = [other.car for other in field.cars if coming in other.attacks.laps]
    return rejoin(field, car, rules.road_detour_s, also)


def after_stop(field: Field, car: str, rules: Rules, kwh: float | None = None) -> Rejoin | None:
    """For the largest amount, unless another is named. None in a race without a stop."""
    if not (boost := rules.pit_boost):
        return None
    kwh = kwh or max(option.kwh for option in boost.options)
    return rejoin(field, car, boost.loss_s(boost.option_for(kwh)))


def rejoin(field: Field, car: str, loss_s: float, also: Collection[str] = ()) -> Rejoin | None:
    """None where the gaps are stale, or the car has not been timed. `also` lose the same time."""
    ours = field.car(car)
    if field.stale or ours is None or ours.laps.last_s is None:
        return None
    lap_s = ours.laps.pace_s or ours.laps.times_s.get(ours.laps.done) or ours.laps.last_s
    lap_s = max(lap_s, 1.0)
    now_s = max(other.laps.last_s or 0.0 for other in field.cars)
    ahead_by_s = {
        other.car: loss_s * (other.car not in also) - _behind_s(other, ours, lap_s, now_s)
        for other in field.cars
        if other is not ours and other.running and other.laps.done
    }
    position = 1 + sum(seconds > 0 for seconds in ahead_by_s.values())
    gap_s = None if ours.gap_s is None else ours.gap_s + loss_s
    nearest = min(((s % lap_s, other) for other, s in ahead_by_s.items()), default=None)
    if nearest is None or (position == 1 and nearest[0] > _CLEAR_ROAD_S):
        return Rejoin(position, gap_s, None, None)
    return Rejoin(position, gap_s, nearest[1], nearest[0])


def _behind_s(other: FieldCar, ours: FieldCar, lap_s: float, now_s: float) -> float:
    """How long after our car the other completes our last lap; negative if it is ahead."""
    laps_short, our_s = ours.laps.done - other.laps.done, ours.laps.last_s or 0.0
    behind_s = other.laps.behind_s(ours.laps)
    if behind_s is None or abs(laps_short) > 1:
        behind_s = (other.laps.last_s or 0.0) + laps_short * lap_s - our_s
    if laps_short > 0:  # it cannot cross the line sooner than now
        behind_s = max(behind_s, now_s + (laps_short - 1) * lap_s - our_s)
    return behind_s
