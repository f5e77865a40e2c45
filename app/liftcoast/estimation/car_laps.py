"""One car's laps as the timing shows them: their times, its pace, and which laps are missing."""

from collections.abc import Mapping
from statistics import median

from liftcoast.facts.timing import Crossing

SLOW_LAP = 1.15
"""A lap this much longer than the car's quick ones was neutralised, or had a stop in it."""
_PACE_LAPS = 3


class CarLaps:
    """A lap has a time only where the crossings at both of its ends were seen."""

    def __init__(self, crossings: Mapping[int, Crossing]) -> None:
        self.crossings = crossings
        self.done = max(crossings, default=0)
        self.last_s = crossings[self.done].at_s if crossings else None
        """The race time of its last crossing."""
        self.complete = len(crossings) == self.done
        """Whether every lap so far was seen."""
        self.times_s = {
            lap: crossing.at_s - (crossings[lap - 1].at_s if lap > 1 else 0.0)
            for lap, crossing in sorted(crossings.items())
            if lap == 1 or lap - 1 in crossings
        }
        flying_s = [seconds for lap, seconds in self.times_s.items() if lap > 1 and seconds > 0]
        self.quick_s = sorted(flying_s)[len(flying_s) // 4] if flying_s else None
        racing_s = [s for s in flying_s if s < SLOW_LAP * (self.quick_s or 0)]
        self.pace_s = median(racing_s[-_PACE_LAPS:]) if racing_s else None
        """The middle of its last three racing laps."""

    def behind_s(self, other: "CarLaps") -> float | None:
        """How far it was behind another car, on the last lap that both have completed."""
        lap = min(self.done, other.done)
        if lap not in self.crossings or lap not in other.crossings:
            return None
        return self.crossings[lap].at_s - other.crossings[lap].at_s
