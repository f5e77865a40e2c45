"""A plan: the targets for each lap to the flag, and where they lead."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.bundle.lap_model import RACE_MODE
from liftcoast.event.rules import Rules
from liftcoast.planning.problems import (
    BoostWindowInDoubt,
    Caution,
    HeatMarginGivesWay,
    OutsideModel,
    Problem,
    ReserveGivesWay,
)
from liftcoast.planning.request import Kept, Request
from liftcoast.planning.solver.search import Solution
from liftcoast.planning.solver.status import Status
from liftcoast.planning.solver.stint import Path


class PlannedLap(NamedTuple):
    """The targets for a lap, and the energy and temperature after it."""

    lap: int
    epl_kwh: float
    q_mode: float
    power_mode: int
    lap_time_s: float
    energy_kwh: float
    battery_c: float
    attack_s: float | None = None
    """The time of a timed attack that is activated on this lap."""
    boost_kwh: float | None = None
    flag: str | None = None
    """Set on a lap that a scenario spends behind the safety car."""

    @property
    def attack(self) -> bool:
        return self.power_mode == 2


@dataclass(frozen=True)
class Plan:
    """Every lap to the flag, with what was found by driving them."""

    rules: Rules
    request: Request
    laps: tuple[PlannedLap, ...]
    problems: tuple[Problem, ...] = ()
    cautions: tuple[Caution, ...] = ()
    status: Status = Status.SOLVED
    s_per_kwh: float = 0.0
    s_per_c: float = 0.0
    risk_s: float = 0.0
    """What safety cars and missed calls are expected to add. Only differences mean anything."""
    solution: Solution | None = field(default=None, compare=False, repr=False)
    """What the search found, from which the plan's alternatives are priced."""
    unshaped: "Plan | None" = field(default=None, compare=False, repr=False)
    """The plan without the request's energy wishes, if it has any."""
    wishes_cost_s: float = 0.0
    """The race time that those wishes add."""

    @property
    def outside_model(self) -> tuple[OutsideModel, ...]:
        return tuple(found for found in self.cautions if isinstance(found, OutsideModel))

    @property
    def feasible(self) -> bool:
        """Whether it keeps every rule, and stays inside the lap model's range."""
        return not (self.problems or self.outside_model)

    @property
    def keeps_margins(self) -> bool:
        given_way = ReserveGivesWay | HeatMarginGivesWay
        return not (self.problems or any(isinstance(found, given_way) for found in self.cautions))

    @property
    def miss_chance(self) -> float:
        """The chance that its stop arrives outside the window."""
        return next((c.chance for c in self.cautions if isinstance(c, BoostWindowInDoubt)), 0.0)

    def breaks_more_than(self, other: "Plan") -> bool:
        """Whether it breaks a rule that `other`, a plan from the same state, keeps."""
        broken = {type(problem) for problem in other.problems}
        return (
            len(self.attack_laps) < len(other.attack_laps)
            or bool(other.boost_lap and not self.boost_lap)
            or any(type(problem) not in broken for problem in self.problems)
        )

    def kept(self) -> Kept:
        """Its decisions, for the next lap's request."""
        stop, call = self.boost_lap, self.call
        return Kept(
            tuple((lap.lap, lap.attack_s) for lap in self.laps if lap.attack),
            (stop.lap, stop.boost_kwh) if stop and stop.boost_kwh else None,
            call.q_mode if call else None,
            call.power_mode if call else RACE_MODE,
        )

    @property
    def call(self) -> PlannedLap | None:
        return self.laps[0] if self.laps else None

    @property
    def race_time_s(self) -> float:
        return sum((lap.lap_time_s for lap in self.laps), 0.0)

    @property
    def attack_laps(self) -> list[int]:
        return [lap.lap for lap in self.laps if lap.attack]

    @property
    def boost_lap(self) -> PlannedLap | None:
        return next((lap for lap in self.laps if lap.boost_kwh), None)

    def column(self, name: str) -> Floats:
        """One figure for every lap; zero where a lap has none."""
        return np.array([getattr(lap, name) or 0 for lap in self.laps], float)

    def path(self) -> tuple[Path, list[int]]:
        """As the refinement takes it, with the attack laps counted from now."""
        controls = np.array([self.column("epl_kwh"), self.column("q_mode")])
        states = (
            np.append(getattr(self.request.state, name), self.column(name))
            for name in Path._fields[1:]
        )
        return Path(controls, *states), [lap - self.laps[0].lap for lap in self.attack_laps]
