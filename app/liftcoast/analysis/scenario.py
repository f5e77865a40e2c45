"""Named scenarios for a whole race, and the file that keeps a set of them."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from liftcoast.errors import InputError
from liftcoast.event.rules import LapNumber
from liftcoast.event.schema import Record, read_document
from liftcoast.facts.settings import EnergyAfter, ExtraEnergy
from liftcoast.feeds.values import MOST_RANGE_VALUES
from liftcoast.files import replace_file

SCENARIOS_FORMAT = 1
MOST_SCENARIOS = 1000


class Scenario(Record, frozen=True, omit_defaults=True):
    """What is None is as the event, or the set's own `changes`, has it."""

    name: Annotated[str, Meta(min_length=1, max_length=80)]
    ambient_c: float | None = None
    battery_c: float | None = None
    laps: LapNumber | None = None
    energy_kwh: float | None = None
    reserve_kwh: float | None = None
    margin_c: float | None = None
    attack_laps: tuple[LapNumber, ...] = ()
    energy_after: EnergyAfter = {}  # noqa: RUF012  (msgspec copies the default)
    extra_kwh: ExtraEnergy = {}  # noqa: RUF012
    safety_car_lap: LapNumber | None = None
    safety_car_laps: Annotated[int, Meta(ge=1, le=10)] = 2

    @property
    def changes(self) -> dict[str, Any]:
        named = {
            "rules.laps": self.laps,
            "rules.energy_kwh": self.energy_kwh,
            "reserve_kwh": self.reserve_kwh,
            "margin_c": self.margin_c,
            "attack_on": self.attack_laps or None,
            "energy_after": msgspec.to_builtins(self.energy_after, str_keys=True) or None,
            "extra_kwh": msgspec.to_builtins(self.extra_kwh, str_keys=True) or None,
        }
        return {name: value for name, value in named.items() if value is not None}


class ScenarioSet(Record, frozen=True):
    format: int = SCENARIOS_FORMAT
    event: str = ""
    ambients_c: Annotated[tuple[float, ...], Meta(max_length=MOST_RANGE_VALUES)] = ()
    race_lengths: tuple[LapNumber, ...] = ()
    """The sweep runs once for each; once at the event's length if there are none."""
    battery_c: float | None = None
    """On the grid, for the sweep."""
    scenarios: tuple[Scenario, ...] = ()
    changes: dict[str, Any] = {}  # noqa: RUF012  (msgspec copies the default)
    """Settings and rules that hold for every scenario, as in a lap log."""

    def sweep(self) -> list[Scenario]:
        return [
            Scenario(
                name=f"{ambient_c:g} °C" + (f", {laps} laps" if laps else ""),
                ambient_c=ambient_c,
                battery_c=self.battery_c,
                laps=laps,
            )
            for laps in self.race_lengths or [None]
            for ambient_c in self.ambients_c
        ]

    def everything(self) -> list[Scenario]:
        count = len(self.ambients_c) * max(len(self.race_lengths), 1) + len(self.scenarios)
        if not 0 < count <= MOST_SCENARIOS:
            raise InputError(f"there are {count} scenarios; allowed is 1 to {MOST_SCENARIOS}")
        return [*self.sweep(), *self.scenarios]

    def save(self, path: Path) -> None:
        replace_file(path, msgspec.json.format(msgspec.json.encode(self)) + b"\n")


def read_scenarios(path: Path) -> ScenarioSet:
    return read_document(path, ScenarioSet, SCENARIOS_FORMAT)
