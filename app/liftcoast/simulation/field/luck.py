"""Random numbers that depend on the seed and the lap alone, so two options meet the same luck."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array


class Draw(IntEnum):
    """What a random number is for."""

    FIGURES = auto()
    PACE = auto()
    GRID = auto()
    ENERGY = auto()
    DRIVERS = auto()
    SCATTER = auto()
    TROUBLE = auto()
    FLAGS = auto()


class Luck(NamedTuple):
    """The luck of a batch: `copies` blocks of `races` rows, and every block has the same."""

    seed: int
    races: int
    copies: int = 1

    @property
    def rows(self) -> int:
        return self.races * self.copies

    def uniform(self, draw: Draw, lap: int, columns: int) -> Array:
        return self._copied(self._generator(draw, lap).random((columns, self.races), np.float32))

    def normal(self, draw: Draw, lap: int, columns: int) -> Array:
        source = self._generator(draw, lap)
        return self._copied(source.standard_normal((columns, self.races), np.float32))

    def _generator(self, draw: Draw, lap: int) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64((self.seed, draw, lap)))

    def _copied(self, block: Array) -> Array:
        return (np.tile(block, self.copies) if self.copies > 1 else block).T
