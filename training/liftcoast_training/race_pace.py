"""An event's race at an even pace, and the figures of its file that follow from that."""

import math
from bisect import bisect_left
from functools import cache
from typing import Any

import numpy as np

from liftcoast.bundle.lap_model import ATTACK_MODE, RACE_MODE
from liftcoast.errors import InputError
from liftcoast.event.circuit import RacingLine
from liftcoast.event.event import Event
from liftcoast.event.rules import MAX_LAPS
from liftcoast.simulation.length import first_lap_after
from liftcoast_training.lapsim.optimal_lap import LapSolveError, LapSolver, OptimalLap

LEAST_EPL_SHARE, _MOST_EPL_SHARE = 0.6, 1.5
"""The ends of the EPL range, as shares of an even split."""
_OVER_LIMIT_C = 3.0
_NO_CAP_KWH = 100.0


class RacePace:
    """The laps that a car drives on a racing line when the race's energy is split evenly."""

    def __init__(self, event: Event, line: RacingLine) -> None:
        self._event, self._solve = event, cache(LapSolver(event, line).solve)
        try:
            self.flat_out = self._solve(_NO_CAP_KWH, RACE_MODE)
            self.attacking = self._solve(_NO_CAP_KWH, ATTACK_MODE)
        except LapSolveError as error:
            raise InputError(
                "the car cannot get round this circuit at all; check its mass, power and grip"
            ) from error

    def lap(self, epl_kwh: float, q_mode: float = 0.0) -> OptimalLap | None:
        """None if that is too little energy to get round."""
        try:
            return self._solve(epl_kwh, RACE_MODE, q_mode)
        except LapSolveError:
            return None

    def even_kwh(self, laps: int) -> float:
        """What each lap of a race this long may use, with the usual Pit Boost."""
        rules = self._event.rules
        boost_kwh = rules.pit_boost.options[0].kwh if rules.pit_boost else 0.0
        return (rules.energy_kwh + boost_kwh - rules.start.extra_kwh) / laps

    def laps_on_the_clock(self) -> int:
        """The count of a timed race. It is one over the most that can be planned if it is longer."""
        rules = self._event.rules
        clock, boost = rules.clock, rules.pit_boost
        assert clock
        lost_s = rules.start.extra_s + (boost.loss_s(boost.options[0]) if boost else 0.0)

        def is_enough(laps: int) -> bool:
            """The count sets the energy a lap, which sets the pace, which sets the count."""
            lap = self.lap(min(self.even_kwh(laps), self.flat_out.energy_kwh))
            if lap is None:
                return True
            crossings_s = lost_s + lap.lap_time_s * np.arange(laps + 1)
            return bool(first_lap_after(crossings_s, clock.duration_s) + clock.extra_laps <= laps)

        most = math.ceil(clock.duration_s / self.flat_out.lap_time_s) + clock.extra_laps
        return 1 + bisect_left(range(1, min(most, MAX_LAPS) + 1), True, key=is_enough)

    def likely_laps(self) -> int:
        """The count of a timed race, or else the laps that take as long as the file's did."""
        rules = self._event.rules
        if rules.clock:
            return min(self.laps_on_the_clock(), MAX_LAPS)
        laps, lap = rules.laps, self.flat_out
        for _ in range(3):
            laps = min(max(round(rules.laps * rules.typical_lap_s / lap.lap_time_s), 1), MAX_LAPS)
            lap = self.lap(self.even_kwh(laps)) or lap
        return laps

    def derived_figures(self, laps: int) -> dict[str, Any]:
        """By dotted name: the typical lap, and ranges that cover a race of this many laps."""
        event, lap = self._event, self.lap(self.even_kwh(laps))
        if lap is None:
            return {}
        ranges, grid = event.ranges, event.grid
        top_kwh = min(self.attacking.energy_kwh, _MOST_EPL_SHARE * lap.energy_kwh)
        hottest_c = event.rules.battery_limit_c + _OVER_LIMIT_C
        return {
            "rules.typical_lap_s": round(lap.lap_time_s, 1),
            "ranges.epl_kwh": (round(LEAST_EPL_SHARE * lap.energy_kwh, 2), round(top_kwh, 2)),
            "ranges.battery_c": _spanning(*ranges.battery_c, grid.battery_c, min(hottest_c, 120)),
            "ranges.ambient_c": _spanning(*ranges.ambient_c, grid.ambient_c),
        }


def _spanning(*values: float) -> tuple[float, float]:
    return min(values), max(values)
