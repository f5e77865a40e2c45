"""Everything that is known about one of our cars after a lap."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from liftcoast.bundle.lap_model import RACE_MODE
from liftcoast.estimation.attacks import Attacks
from liftcoast.estimation.basis import Basis
from liftcoast.estimation.energy import EnergyGauge
from liftcoast.estimation.heat import Thermometer
from liftcoast.estimation.lap_report import LapReport
from liftcoast.estimation.learning import Learned
from liftcoast.estimation.neutralisation import Neutralisations, Outlook, outlook_after
from liftcoast.estimation.race_clock import RaceClock
from liftcoast.estimation.stop import Stop
from liftcoast.event.rules import Rules
from liftcoast.facts.settings import Settings
from liftcoast.facts.timing import Ruling


class Driven(NamedTuple):
    """The lap as it is taken to have been driven, and what the uncorrected model makes of it."""

    target_kwh: float | None = None
    """None unless the driver is known to have been given one."""
    used_kwh: float = 0.0
    q_mode: float = 0.0
    power_mode: int = RACE_MODE
    model_lap_s: float = 0.0
    model_heating_c: float = 0.0
    cooling_per_lap: float = 0.0
    clean: bool = False
    """Whether the pace can be learned from it."""


class Situation(NamedTuple):
    """A pure function of the lap reports so far, and of the calls that the driver had."""

    report: LapReport
    rules: Rules
    settings: Settings
    energy: EnergyGauge
    thermometer: Thermometer
    ambient_c: float
    ambient_read: bool
    dry_and_wet: tuple[Learned, Learned]
    attacks: Attacks
    stop: Stop
    clock: RaceClock
    neutralisations: Neutralisations
    driven: Driven = Driven()
    slow_laps: tuple[int, ...] = ()
    """The leader's laps that were too slow for racing, since the count was last made official."""
    doubts: tuple[str, ...] = ()
    """Why this lap's figures are unlikely."""
    notes: tuple[str, ...] = ()
    impossible: str | None = None
    """Why a figure of this lap cannot be true. It has been set aside."""

    @property
    def lap(self) -> int:
        return self.report.lap

    @property
    def raced(self) -> bool:
        """Whether the lap was green throughout, by the flags and by the leader's pace."""
        return self.report.all_green and self.lap not in self.slow_laps

    @property
    def learned(self) -> Learned:
        return self.dry_and_wet[self.settings.wet]

    @property
    def battery_c(self) -> float:
        """Filtered, so that it does not follow the noise of each reading."""
        return self.learned.heat.battery_c

    @property
    def deducted_kwh(self) -> float:
        return self.neutralisations.deducted_kwh(self.rules.neutralisation)

    @property
    def left_kwh(self) -> float:
        """After deductions."""
        return self.energy.left_kwh - self.deducted_kwh

    def outlook(self, rulings: Iterable[Ruling] = ()) -> Outlook:
        """The flag that is out now, and what it is expected to lead to."""
        return outlook_after(
            self.rules, self.neutralisations, self.report, self.clock.now_s, rulings
        )

    @property
    def bases(self) -> Mapping[str, Basis]:
        """How each figure is known. The attacks are known as well as the least sure of them."""
        attacks = {attack.basis for attack in self.attacks.taken}
        unsure = self.attacks.interrupted_on or "assumed" in attacks
        clock_known: Basis = "inferred" if self.clock.last_measured else "assumed"
        return {
            "energy": self.energy.basis,
            "battery": "measured" if self.thermometer.just_read else "assumed",
            "ambient": "measured" if self.ambient_read else "assumed",
            "leader_clock": "measured" if self.clock.measured else clock_known,
            "attacks": "assumed" if unsure else "inferred" if "inferred" in attacks else "measured",
            "boost": "assumed" if self.stop.in_question else self.stop.basis,
        }
