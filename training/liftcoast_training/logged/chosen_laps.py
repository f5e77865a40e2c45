"""The laps of a logger file that a fit uses, and where they lie on the event's circuit."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.errors import InputError
from liftcoast.event.circuit import RacingLine
from liftcoast.event.event import Car
from liftcoast_training.lapsim.racing_line import started_at
from liftcoast_training.logged.lap import LoggedLap
from liftcoast_training.logged.line import DrivenLine, green_laps
from liftcoast_training.logged.reader import read_laps
from liftcoast_training.logged.traces import Trace, best_roll, lay_on_line, mean_trace

_LENGTH_TOLERANCE = 0.1
_LEAST_CORRELATION = 0.6


@dataclass(frozen=True)
class ChosenLaps:
    """Some laps of one logger file."""

    path: Path
    laps: list[LoggedLap]

    @property
    def has_positions(self) -> bool:
        return all(lap.position_m is not None for lap in self.laps)

    @property
    def summary(self) -> str:
        parts = []
        for _, rows in groupby(enumerate(self.laps), lambda row: row[1].number - row[0]):
            in_a_row = [str(lap.number) for _, lap in rows]
            parts += [f"{in_a_row[0]} to {in_a_row[-1]}"] if len(in_a_row) > 2 else in_a_row
        numbers = ", ".join(parts)
        return f"{'lap' if len(self.laps) == 1 else 'laps'} {numbers} of {self.path.name}"

    @cached_property
    def _driven(self) -> DrivenLine:
        return DrivenLine(self.laps)

    def racing_line(self, like: RacingLine) -> RacingLine:
        """The line that these laps drove, from the same start as `like`."""
        line = self._driven.racing_line(like.name, self.path)
        share = self._roll_by_corners(like) / len(like.curvature_per_m)
        return started_at(line, -share * line.length_m)

    def traces(self, line: RacingLine, model_m_s: Floats) -> list[Trace]:
        """The laps on `line`. Without positions, they are lined up with the model's speeds."""
        if self.has_positions:
            scale = line.length_m / self._driven.length_m
            traces = [
                lay_on_line(lap, line, scale * self._driven.along_m(lap)) for lap in self.laps
            ]
            steps = self._roll_by_corners(line)
        else:
            self._require_length(float(np.median([lap.distance_m[-1] for lap in self.laps])), line)
            traces = [lay_on_line(lap, line) for lap in self.laps]
            steps = self._roll(mean_trace(traces).speed_m_s, model_m_s)
        return [trace.rolled(steps) for trace in traces]

    def _roll_by_corners(self, line: RacingLine) -> float:
        own = self._driven.racing_line(line.name, self.path)
        self._require_length(own.length_m, line)
        return self._roll(np.array(own.curvature_per_m), np.array(line.curvature_per_m))

    def _roll(self, values: Floats, wanted: Floats) -> float:
        steps, correlation = best_roll(values, wanted)
        if correlation < _LEAST_CORRELATION:
            raise InputError(
                f"the corners in {self.path} are not those of the event's circuit; "
                "it is another layout, or the event runs the other way round"
            )
        return steps

    def _require_length(self, length_m: float, line: RacingLine) -> None:
        if abs(length_m / line.length_m - 1) > _LENGTH_TOLERANCE:
            raise InputError(
                f"a lap in {self.path} is {length_m:,.0f} m long, "
                f"but the event's circuit is {line.length_m:,.0f} m"
            )


def race_laps(path: Path, car: Car, numbers: Collection[int], lap_kwh: float | None) -> ChosenLaps:
    """The laps with these numbers, or else the green laps on race power, each with its energy."""
    laps = read_laps(path)
    if missing := sorted(set(numbers) - {lap.number for lap in laps}):
        raise InputError(
            f"{path} has no whole lap {missing[0]}; it has laps {laps[0].number} to {laps[-1].number}"
        )
    if numbers:
        laps = [lap for lap in laps if lap.number in numbers]
    elif not (laps := [lap for lap in laps if not _above_race_power(lap, car)]):
        raise InputError(
            f"every lap in {path} draws more than the race power of {car.race_power_kw:g} kW; "
            "give it as the qualifying log, or correct the car's power"
        )
    else:
        laps = green_laps(laps)
    return ChosenLaps(path, [lap._replace(energy_kwh=lap_kwh or _kwh(lap, car)) for lap in laps])


def qualifying_lap(path: Path) -> ChosenLaps:
    return ChosenLaps(path, [min(read_laps(path), key=lambda lap: lap.time_s[-1])])


def _above_race_power(lap: LoggedLap, car: Car) -> bool:
    if lap.power_kw is None or car.attack_power_kw <= car.race_power_kw:
        return False
    return bool(np.percentile(lap.power_kw, 97) > (car.race_power_kw + car.attack_power_kw) / 2)


def _kwh(lap: LoggedLap, car: Car) -> float | None:
    if lap.energy_kwh is not None or lap.power_kw is None:
        return lap.energy_kwh
    counted_kw = np.maximum(lap.power_kw, car.regen_credit * lap.power_kw)
    return float(np.trapezoid(counted_kw, lap.time_s) / 3600)
