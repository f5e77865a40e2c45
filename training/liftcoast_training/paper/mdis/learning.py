"""Training the prior by policy gradient on the results of searches (appendix C, algorithm 2)."""

import time
from dataclasses import replace

import numpy as np
import torch

from liftcoast.arrays import Floats
from liftcoast.bundle.bundle import Bundle
from liftcoast.event.event import Event
from liftcoast.planning.request import grid_request
from liftcoast.simulation.lap import RaceState
from liftcoast_training.envs.states import usual_ambient_c
from liftcoast_training.paper.mdis.prior import Moves, Prior
from liftcoast_training.paper.mdis.settings import SearchSettings
from liftcoast_training.paper.mdis.tree import Game, SearchTrees
from liftcoast_training.paper.recipe.rewards import Rewards

_WEIGHT_DECAY = 1e-6


def new_game(bundle: Bundle, settings: SearchSettings, seed: int) -> Game:
    torch.manual_seed(seed)
    rewards = Rewards(bundle.event.rules, settings.violation_price, settings.violation_fine)
    prior = Prior(bundle.event, settings)
    return Game(bundle.surrogate, rewards, prior, settings, np.random.default_rng(seed))


class PriorLearner:
    """Trains the prior towards the best lines of searches from the grid."""

    def __init__(self, event: Event, game: Game) -> None:
        settings = game.settings
        self._game = game._replace(settings=replace(settings, coldest=1.0))  # on policy
        self._ambient_c = usual_ambient_c(event)
        grid = np.array(grid_request(event, event.rules).state, float)
        self._starts = np.tile(grid, (settings.searches_an_epoch, 1))
        self._optimiser = torch.optim.Adam(game.prior.parameters(), weight_decay=_WEIGHT_DECAY)

    def learn(self, progress: float) -> None:
        """One epoch. A search's baseline is the mean of its first simulations."""
        game, settings, starts = self._game, self._game.settings, self._starts
        RaceState(*starts.T).ambient_c[:] = game.rng.uniform(*self._ambient_c, len(starts))
        trees = SearchTrees(game, starts, settings.simulations_a_search, None)
        for _ in range(settings.steps_a_search):
            trees.grow(1, settings.simulations_a_search * len(starts))
        lines, rewards = trees.best
        self._optimiser.param_groups[0]["lr"] = settings.learning_rate * (1.01 - progress)
        self._optimiser.zero_grad()
        _loss(game, starts, lines, rewards - trees.mean_rewards).backward()
        self._optimiser.step()


def train_prior(event: Event, game: Game, processor_s: float) -> None:
    learner, began_s = PriorLearner(event, game), time.process_time()
    while (progress := (time.process_time() - began_s) / processor_s) < 1:
        learner.learn(progress)


def _loss(game: Game, states: Floats, lines: Moves, advantages: Floats) -> torch.Tensor:
    laps, advantages = [], advantages / (advantages.mean() + 1e-9)
    while (racing := ~game.rewards.ended(RaceState(*states.T))).any():
        states, lines, advantages = states[racing], lines[racing], advantages[racing]
        moves = lines[:, int(RaceState(*states[0]).laps_left) - 1]
        laps.append((states, moves, advantages))
        states = game.play(states, moves)
    states, moves, advantages = map(np.concatenate, zip(*laps, strict=True))
    log_odds = sum(
        logits.log_softmax(dim=0)[torch.from_numpy(levels).long(), torch.arange(len(levels))]
        for logits, levels in zip(game.prior(RaceState(*states.T)), moves.T, strict=True)
    )
    return -(torch.from_numpy(advantages) * log_odds).mean()
