"""Every car's crossings of the line, and the leader's clock that follows from them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from statistics import median_low

from liftcoast.facts.timing import Crossing

_IMPOSSIBLE_LAP = 0.85
"""A lap this much shorter than a quick one was not driven: the timing counted a crossing twice."""
_QUICK_LAPS = 9


class Crossings:
    """The crossings of a race, by car and then by lap."""

    def __init__(self, crossings: Iterable[Crossing]) -> None:
        self.by_car: dict[str, dict[int, Crossing]] = defaultdict(dict)
        for crossing in crossings:
            if crossing.lap:
                self.by_car[crossing.car or ""][crossing.lap] = crossing
        self.leader_s = self._leader_clocks_s()
        """The race time at which the first car completed each lap."""
        self._leader_laps, self._leader_times_s = list(self.leader_s), list(self.leader_s.values())

    def of(self, car: str) -> dict[int, Crossing]:
        return self.by_car.get(car, {})

    def behind(self, crossing: Crossing) -> tuple[int, float] | None:
        """The whole laps by which the leader was ahead, and the time since the leader crossed."""
        if not (index := bisect_right(self._leader_times_s, crossing.at_s)):
            return None
        laps = max(self._leader_laps[index - 1] - crossing.lap, 0)
        return laps, crossing.at_s - self._leader_times_s[index - 1]

    def _leader_clocks_s(self) -> dict[int, float]:
        """After an impossible lap a car's count is too high, so the other cars keep the clock."""
        shortest_s = _IMPOSSIBLE_LAP * self._quick_lap_s()
        first_s: dict[int, float] = {}
        for laps in self.by_car.values():
            sound_lap, sound_s = 0, 0.0
            for lap in sorted(laps):
                at_s = laps[lap].at_s
                if sound_lap and at_s - sound_s < shortest_s * (lap - sound_lap):
                    break
                sound_lap, sound_s = lap, at_s
                first_s[lap] = min(at_s, first_s.get(lap, at_s))
        rising: dict[int, float] = {}
        later_s = float("inf")
        for lap in sorted(first_s, reverse=True):  # a lap known only from a slow car says nothing
            if first_s[lap] < later_s:
                rising[lap] = later_s = first_s[lap]
        return dict(reversed(rising.items()))

    def _quick_lap_s(self) -> float:
        """A lap time that several of the quickest laps bear out."""
        laps_s = sorted(
            crossing.at_s - laps[lap - 1].at_s
            for laps in self.by_car.values()
            for lap, crossing in laps.items()
            if lap - 1 in laps
        )
        return median_low(laps_s[:_QUICK_LAPS]) if len(laps_s) >= _QUICK_LAPS else 0.0
