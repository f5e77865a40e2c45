"""The rows that the surrogates are fitted to."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import msgspec
import numpy as np
from numpy.typing import NDArray

from liftcoast.arrays import Floats
from liftcoast.bundle.bundle import checksum
from liftcoast.errors import InputError
from liftcoast.event.circuit import RacingLine
from liftcoast.event.event import Event

TABLE_FORMAT = 1


def physics_digest(event: Event, line: RacingLine) -> str:
    """Changes whenever laps simulated for this event would."""
    rules = event.rules
    parts = (event.car, event.battery, event.ranges, rules.energy_kwh, rules.attack.zone, line)
    return checksum(msgspec.json.encode(parts))


@dataclass(frozen=True)
class LapTable:
    """Simulated or measured laps, a row each, some of them held out for testing."""

    inputs: Floats
    """EPL, power mode, Q mode, energy left, battery and ambient temperature."""
    outputs: Floats
    """Energy used, lap time and temperature rise."""
    held_out: NDArray[np.bool_]
    """Rows of one solve share their energy and time, so they are held out together."""
    physics: str = ""
    """A digest of the car, battery and circuit that were simulated."""
    sample_laps: bytes = b""
    failures: tuple[str, ...] = ()

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, format=TABLE_FORMAT, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "LapTable":
        try:
            with np.load(path) as data:
                if data["format"] != TABLE_FORMAT:
                    raise ValueError(f"it has format {data['format']}")
                return cls(
                    data["inputs"],
                    data["outputs"],
                    data["held_out"],
                    data["physics"].item(),
                    data["sample_laps"].item(),
                    tuple(data["failures"].tolist()),
                )
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise InputError(f"{path} is not a table from liftcoast-train laps: {error}") from error
