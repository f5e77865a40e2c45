"""Where the places went: each car that passed ours, or that ours passed, with the likeliest cause."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from liftcoast.estimation.field import Field, FieldCar

Cause = Literal["on track", "attack", "stop", "flag", "retirement"]


class Pass(NamedTuple):
    """A change of order between our car and another, seen at the end of a lap."""

    lap: int
    car: str
    gained: bool
    cause: Cause


class PlaceChanges(NamedTuple):
    """Our places on the road. Timing has no grid, so they begin at our first crossing."""

    by_lap: dict[int, int]
    passes: list[Pass]

    def net(self, cause: Cause) -> int:
        """The places gained less those lost."""
        return sum(1 if found.gained else -1 for found in self.passes if found.cause == cause)


def places(field: Field, car: str, neutral_laps: Collection[int]) -> PlaceChanges | None:
    """None unless the timing has our car and another."""
    ours = field.car(car)
    rivals = [other for other in field.cars if other.car != car and other.laps.crossings]
    if not (ours and ours.laps.crossings and rivals):
        return None
    ahead: dict[str, bool] = {}
    found = PlaceChanges({}, [])
    for lap, crossing in sorted(ours.laps.crossings.items()):
        for rival in rivals:
            if theirs := rival.laps.crossings.get(lap):
                is_ahead = theirs.at_s < crossing.at_s
            elif rival.laps.done > lap:  # a crossing that the timing missed
                is_ahead = ahead.get(rival.car, _is_ahead_later(ours, rival, lap))
            else:
                is_ahead = False
            if ahead.get(rival.car, is_ahead) != is_ahead:
                passed = rival if ahead[rival.car] else ours
                cause = _cause(lap, passed, ours if passed is rival else rival, lap in neutral_laps)
                found.passes.append(Pass(lap, rival.car, not is_ahead, cause))
            ahead[rival.car] = is_ahead
        found.by_lap[lap] = 1 + sum(ahead.values())
    return found


def _is_ahead_later(ours: FieldCar, rival: FieldCar, lap: int) -> bool:
    own, theirs = ours.laps.crossings, rival.laps.crossings
    both = min((later for later in own.keys() & theirs.keys() if later > lap), default=None)
    return both is not None and theirs[both].at_s < own[both].at_s


def _cause(lap: int, passed: FieldCar, passing: FieldCar, neutral: bool) -> Cause:
    """A stop or a detour costs the car that is passed, and attack power helps the one that passes."""
    if passed.laps.done < lap and not passed.running:
        return "retirement"
    for stopped in (lap - 1, lap):  # the line may lie on either side of the garage
        crossing = passed.laps.crossings.get(stopped)
        if passed.stop.lap == stopped or (crossing and crossing.pit and not neutral):
            return "stop"
    if neutral:
        return "flag"
    crossing = passing.laps.crossings.get(lap)
    in_attack = lap in passing.attacks.laps or bool(crossing and crossing.attack)
    return "attack" if in_attack or lap in passed.attacks.laps else "on track"
