"""What can be wrong with a plan, as values. `reports.problems` puts them into words."""

from dataclasses import dataclass
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class Overspent:
    """More than the allowance has been used already."""

    kwh: float


@dataclass(frozen=True)
class RunsOut:
    """The energy runs out on `lap`."""

    lap: int
    short_kwh: float


@dataclass(frozen=True)
class Overheats:
    """The battery passes its limit on `lap`, and is furthest over it on `worst_lap`."""

    limit_c: float
    lap: int
    over_c: float
    worst_lap: int


@dataclass(frozen=True)
class AlreadyTooHot:
    """The battery is over its limit now."""

    limit_c: float
    over_c: float


@dataclass(frozen=True)
class AttacksUnserved:
    """Compulsory attacks no longer fit before the flag."""

    count: int
    penalty: str


@dataclass(frozen=True)
class AttackRunsPastFlag:
    """An attack is still running at the flag, where the rules forbid that."""

    penalty: str


@dataclass(frozen=True)
class BoostOutsideWindow:
    """Pit Boost cannot be taken inside its window."""

    low_kwh: float
    high_kwh: float
    penalty: str


Problem: TypeAlias = (
    Overspent
    | RunsOut
    | Overheats
    | AlreadyTooHot
    | AttacksUnserved
    | AttackRunsPastFlag
    | BoostOutsideWindow
)
"""A rule that the plan breaks."""


@dataclass(frozen=True)
class BelowRangeForEnergy:
    """The model's lowest target would run out on `empty_lap`, so the plan goes below it."""

    lowest_kwh: float
    target_kwh: float
    empty_lap: int
    short_kwh: float
    """0 or less where only the reserve would have been used."""


@dataclass(frozen=True)
class BelowRangeForHeat:
    """The model's lowest target would overheat the battery, so the plan goes below it."""

    lowest_kwh: float
    target_kwh: float


@dataclass(frozen=True)
class TemperatureOutsideRange:
    """A temperature lies outside those that the lap model was fitted on."""

    name: Literal["ambient", "battery"]
    value_c: float
    low_c: float
    high_c: float


OutsideModel: TypeAlias = BelowRangeForEnergy | BelowRangeForHeat | TemperatureOutsideRange
"""A caution that makes the plan's figures rough, so that it does not count as feasible."""


@dataclass(frozen=True)
class ReserveGivesWay:
    """Less than the reserve is left at the flag."""

    left_kwh: float
    reserve_kwh: float


@dataclass(frozen=True)
class HeatMarginGivesWay:
    """The battery comes closer to its limit than the margin."""

    battery_c: float
    lap: int


@dataclass(frozen=True)
class BoostWindowInDoubt:
    """The stop on `lap` is not sure to arrive inside the Pit Boost window."""

    lap: int
    chance: float
    """That the stop arrives outside the window."""


@dataclass(frozen=True)
class BoostAssumed:
    """Nobody said whether Pit Boost has been taken, so that was judged from the energy."""

    due: bool


@dataclass(frozen=True)
class EnergyOnly:
    """The battery's temperature is not being managed."""


@dataclass(frozen=True)
class SolverFailed:
    """The solver found no answer, so the targets are the most careful ones and not the quickest."""


@dataclass(frozen=True)
class BankFallsShort:
    """Less energy than was wished for can be left after `lap`."""

    lap: int
    wanted_kwh: float
    possible_kwh: float


@dataclass(frozen=True)
class ExtraFallsShort:
    """Less than was wished for can be spent, or saved, in all over these laps."""

    first_lap: int
    last_lap: int
    wanted_kwh: float
    """Less than 0 for a saving."""
    possible_kwh: float


@dataclass(frozen=True)
class WishAfterFlag:
    """Energy is wished for on a lap that the race does not have."""

    lap: int
    last_lap: int


WishNotMet: TypeAlias = BankFallsShort | ExtraFallsShort | WishAfterFlag

Caution: TypeAlias = (
    OutsideModel
    | WishNotMet
    | ReserveGivesWay
    | HeatMarginGivesWay
    | BoostWindowInDoubt
    | BoostAssumed
    | EnergyOnly
    | SolverFailed
)
"""Something to know about a plan, which breaks no rule."""
