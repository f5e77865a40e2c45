"""A team has one charger, so its two cars are not called in for Pit Boost on the same lap."""

from dataclasses import replace
from typing import NamedTuple

from liftcoast.facts.decisions import Call
from liftcoast.pitwall.advice import Advice, ChargerTaken, without_stop_on

_SAME_COST_S = 1.0
_MOST_LAPS_APART = 2
"""A car whose last lap is further back than this is not on the road beside the other."""


class Claim(NamedTuple):
    """One of the team's cars, with the stop that it would make if it were alone."""

    advice: Advice
    last_call: Call | None
    """The latest that was issued to it."""
    precedence: tuple[float, int]
    """The lower has the charger where nothing else decides: it is ahead, or was named first."""

    @property
    def stop_lap(self) -> int | None:
        if (made := self.advice.situation.stop).done:
            return made.lap
        return stop.lap if (stop := self.advice.plan.boost_lap) else None

    def was_told(self, lap: int) -> bool:
        call = self.last_call
        return bool(call and call.boost and call.boost[0] == lap)

    def is_in_for_position(self, lap: int) -> bool:
        call = self.last_call
        is_current = call is not None and call.for_position and call.lap == self.advice.lap + 1
        return is_current and lap == self.advice.lap + 1 and self.was_told(lap)

    def moved(self, lap: int) -> Advice | None:
        """With its stop on another lap; None if it is made or forced, or that would break a rule."""
        advice = self.advice
        if advice.situation.stop.done or advice.plan.request.boost_on == lap:
            return None
        moved = without_stop_on(advice, lap)
        return None if moved.plan.breaks_more_than(advice.plan) else moved


def sharing_the_charger(own: Claim, other: Claim) -> Advice:
    """Our car's call, with its stop moved if the other car has the better claim to that lap.

    Asked for either car, it gives the lap to the same one.
    """
    lap = own.stop_lap
    if (
        lap is None
        or abs(own.advice.lap - other.advice.lap) > _MOST_LAPS_APART
        or not (other.stop_lap == lap or other.is_in_for_position(lap))
        or not (moved := own.moved(lap))
    ):
        return own.advice
    cost_s = _cost_s(moved, own.advice)
    if other.stop_lap == lap and (theirs := other.moved(lap)):
        more_s = cost_s - _cost_s(theirs, other.advice)
        if own.was_told(lap) != other.was_told(lap):
            keeps = own.was_told(lap)
        else:
            keeps = more_s > 0 if abs(more_s) > _SAME_COST_S else own.precedence < other.precedence
        if keeps:
            return own.advice
    return replace(moved, charger_taken=ChargerTaken(lap, other.advice.car, max(cost_s, 0.0)))


def _cost_s(moved: Advice, free: Advice) -> float:
    return moved.plan.race_time_s + moved.plan.risk_s - free.plan.race_time_s - free.plan.risk_s
