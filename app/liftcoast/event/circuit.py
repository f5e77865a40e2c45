"""A racing line, stored as curvature at even steps from the start line."""

from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

from liftcoast.arrays import Floats
from liftcoast.event.schema import Positive, Record, read_document

LINE_FORMAT = 1
OFFICIAL_SCALES = 0.8, 1.25
"""The least and the most by which a circuit's file may be scaled to its official length."""


class RacingLine(Record, frozen=True):
    """The path that the car drives round the circuit."""

    format: int
    name: str
    credit: str
    length_m: Positive
    start_heading_rad: float
    curvature_per_m: Annotated[tuple[float, ...], Meta(min_length=20, max_length=5000)]

    @property
    def step_m(self) -> float:
        return self.length_m / len(self.curvature_per_m)

    def positions_m(self) -> Floats:
        """East and north of each step, for drawing."""
        turns = np.array(self.curvature_per_m) * self.step_m
        heading = self.start_heading_rad + np.cumsum(turns) - turns[0]
        moves = self.step_m * np.column_stack([np.cos(heading), np.sin(heading)])
        moves -= moves.mean(axis=0)  # closes the gap that rounding leaves
        return np.asarray(np.cumsum(moves, axis=0) - moves)


def read_line(path: Path) -> RacingLine:
    return read_document(path, RacingLine, LINE_FORMAT)
