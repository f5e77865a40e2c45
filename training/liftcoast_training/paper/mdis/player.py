"""MDIS as a policy: a search of a set time before each lap."""

import time

import numpy as np

from liftcoast.simulation.lap import Action, RaceState
from liftcoast_training.paper.mdis.prior import Moves
from liftcoast_training.paper.mdis.tree import Game, SearchTrees


class Player:
    """Drives one race, since it keeps its best line from one lap to the next."""

    def __init__(self, game: Game, decision_s: float) -> None:
        """`decision_s` is processor time, so other work on the machine does not weaken it."""
        self._game, self._decision_s = game, decision_s
        self._line: Moves | None = None

    def __call__(self, state: RaceState) -> Action:
        settings, began_s = self._game.settings, time.process_time()
        trees = SearchTrees(self._game, np.array([state], float), settings.simulations, self._line)
        while time.process_time() - began_s < self._decision_s and not trees.exhausted:
            trees.grow(settings.walkers, settings.simulations)
        self._line, _ = trees.best
        return self._game.prior.action(state, self._line[0, int(state.laps_left) - 1])
