from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from liftcoast.simulation.lap import RaceState
from liftcoast.simulation.rollout import drive
from liftcoast_training.paper.mdis.learning import PriorLearner, new_game
from liftcoast_training.paper.mdis.player import Player
from liftcoast_training.paper.mdis.settings import SearchSettings
from liftcoast_training.paper.mdis.tree import SearchTrees

GRID = RaceState(34, 52, 20, 30, 2)
TINY = SearchSettings(epl_levels=3, q_levels=2, children=12, walkers=8, simulations=16)


def best_of_all_s(paper, energy_kwh, battery_c):
    """Three laps with an attack owed, by trying every race on the raw surrogate."""
    moves = list(product((1.2, 1.7, 2.2), (0, 3)))
    races = np.array(list(product(moves, repeat=3)))
    best_s = np.inf
    for modes in ((2, 3, 1), (1, 2, 3)):
        energy, battery, time_s, legal = energy_kwh, battery_c, 0, True
        for lap, mode in enumerate(modes):
            used, lap_s, rise = paper.surrogate(
                races[:, lap, 0], mode, races[:, lap, 1], energy, battery, 30
            )
            energy, battery, time_s = energy - used, battery + rise, time_s + lap_s
            legal &= (energy >= 0) & (battery <= 58)
        best_s = min(best_s, time_s[legal].min(initial=np.inf))
    return best_s


@pytest.mark.parametrize(("energy_kwh", "battery_c"), [(5.2, 40), (5.7, 54), (4.2, 53.5)])
def test_a_full_tree_finds_the_best_of_all_races(paper, energy_kwh, battery_c):
    start = RaceState(3, energy_kwh, battery_c, 30, 1, 0, 2470, laps_done=31)
    player = Player(new_game(paper, TINY, 0), decision_s=np.inf)
    states = drive(paper.surrogate, paper.event.rules, start, player).states
    assert states.race_time_s[-1] - 2470 == pytest.approx(
        best_of_all_s(paper, energy_kwh, battery_c), abs=1e-3
    )
    assert states.energy_kwh[-1] >= 0 and states.battery_c.max() <= 58


def test_each_tree_only_improves_and_its_line_earns_its_reward(paper):
    game = new_game(paper, SearchSettings(), 0)
    roots = np.array([GRID._replace(ambient_c=c) for c in (20, 24)], float)
    trees, seen = SearchTrees(game, roots, 8, None), []
    for _ in range(8):
        seen.append(trees.best[1].copy())
        trees.grow(walkers=4, simulations=64)
    lines, rewards = trees.best
    assert (np.diff(seen, axis=0) >= 0).all() and (seen[-1] > seen[0]).all()
    assert SearchTrees(game, roots, 1, lines).best[1] == pytest.approx(rewards, abs=0.01)


def test_moves_are_drawn_with_the_priors_odds_and_never_twice(paper):
    prior = new_game(paper, SearchSettings(), 0).prior
    state = RaceState(*np.tile([20, 30.0, 40, 30, 1, 0, 0, 14, 0], (20_000, 1)).T)
    moves = prior.sample(state, np.ones(20_000, np.float32))
    for logits, levels in zip(prior(state), moves.T, strict=True):
        odds = logits[:, 0].softmax(0).tolist()
        assert np.bincount(levels, minlength=len(odds)) / 20_000 == pytest.approx(odds, abs=0.012)
    children = prior.sample_distinct(RaceState(*np.array(state)[:, :3]), moves[:3], 20)
    assert (children[:, 0] == moves[:3]).all()
    assert [len(np.unique(family, axis=0)) for family in children] == [20] * 3


def test_the_prior_learns_to_finish_a_hot_race_quickly(paper):
    torch.set_num_threads(1)
    game = new_game(paper, replace(SearchSettings(), searches_an_epoch=16), 0)

    def mean_reward():
        return SearchTrees(game, np.array([GRID], float), 200, None).mean_rewards[0]

    before, learner = mean_reward(), PriorLearner(paper.event, game)
    for epoch in range(60):
        learner.learn(epoch / 60)
    assert mean_reward() > before + 300
