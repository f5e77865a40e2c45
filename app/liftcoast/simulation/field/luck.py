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
    LAP = auto()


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

    def of_lap(self, lap: int, cars: int) -> tuple[Array, Array, Array]:
        """All of a lap's chances at once, inside 0 to 1: for the scatter, for trouble and for flags."""
        count = (2 * cars + 2) * self.races
        raw = self._generator(Draw.LAP, lap).bit_generator.random_raw(-(-count // 4))
        steps = self._copied(raw.view(np.uint16)[:count].reshape(-1, self.races))
        chances = (steps.astype(np.float32) + 0.5) * 2.0**-16
        return chances[:, :cars], chances[:, cars:-2], chances[:, -2:]

    def normal(self, draw: Draw, lap: int, columns: int) -> Array:
        source = self._generator(draw, lap)
        return self._copied(source.standard_normal((columns, self.races), np.float32))

    def _generator(self, draw: Draw, lap: int) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64((self.seed, draw, lap)))

    def _copied(self, block: Array) -> Array:
        return (np.tile(block, self.copies) if self.copies > 1 else block).T
