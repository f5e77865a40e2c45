"""What passes between a race and whoever calls it, and what is kept of the race."""

from typing import Any, NamedTuple, Protocol

from msgspec import Struct


class RefusedError(Exception):
    """The caller would not take a fact, or would give no call."""


class Call(NamedTuple):
    epl_kwh: float
    """For a whole green lap, also when it is given part of the way round."""
    q_mode: float = 0.0
    attack: bool = False
    attack_s: float | None = None
    boost_kwh: float | None = None
    covered_laps: int = 0
    """The length of race that the call allows for."""
    questions: tuple[tuple[str, int], ...] = ()
    """Whether an `attack` or a `boost` was taken on a lap."""


class Caller(Protocol):
    def tell(self, fact: dict[str, Any], now_s: float) -> None: ...

    def call(self) -> Call | None:
        """None if the caller takes the race to be over."""


class RaceOutcome(Struct, frozen=True, omit_defaults=True):
    seed: int
    failures: tuple[str, ...]
    laps: int
    racing_time_s: float
    """Green running and stops, with neutralised distance counted at the typical pace."""
    covered_laps: tuple[int, ...] = ()
    """For each lap, the length of race that the calls allowed for; empty if never too long."""
    refusals: int = 0
    q_jumps: int = 0
    covering_time_s: float | None = None
    """The yardstick's racing time when it is made to cover the same laps."""
    trace: tuple[str, ...] = ()

    @property
    def legal(self) -> bool:
        return not self.failures
