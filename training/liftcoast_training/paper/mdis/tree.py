"""Monte Carlo tree search (the paper's algorithm 3), on arrays.

A step sends many walkers down each tree at once, expands the leaves that they reach, and drives
all the new nodes' simulations as one batch. The race has no chance in it, so a node is worth the
best reward ever found through it, which is how the paper's UCT_MaxR is read here.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from liftcoast.arrays import Floats
from liftcoast.bundle.lap_model import LapModel
from liftcoast.simulation.lap import RaceState, step
from liftcoast_training.paper.mdis.prior import Moves, Prior
from liftcoast_training.paper.mdis.settings import SearchSettings
from liftcoast_training.paper.recipe.rewards import Rewards

Indexes = NDArray[np.int64]


class Game(NamedTuple):
    """The race as the search sees it.

    States are rows of `RaceState`'s fields. A line holds a move for each count of laps left.
    """

    model: LapModel
    rewards: Rewards
    prior: Prior
    settings: SearchSettings
    rng: np.random.Generator

    def play(self, states: Floats, moves: Moves) -> Floats:
        state = RaceState(*states.T)
        after = step(self.model, self.rewards.rules, state, self.prior.action(state, moves))
        return np.array(after).T

    def simulate(self, states: Floats, lines: Moves, fixed: int = 0) -> Floats:
        """Drive to the end on the prior, writing into `lines`. The first `fixed` follow theirs."""
        ends, racing = states.copy(), np.arange(len(states))
        temperature = self.rng.uniform(self.settings.coldest, 1, len(states)).astype(np.float32)
        while True:
            ended = self.rewards.ended(RaceState(*states.T))
            if ended.any():
                ends[racing[ended]] = states[ended]
                racing, states = racing[~ended], states[~ended]
            if not len(racing):
                return self.rewards.terminal(RaceState(*ends.T))  # type: ignore[no-any-return]
            state = RaceState(*states.T)
            lap = racing, state.laps_left.astype(int) - 1
            moves = self.prior.sample(state, temperature[racing])
            if fixed:
                moves = np.where((racing < fixed)[:, None], lines[lap], moves)
            lines[lap] = moves
            states = self.play(states, moves)


class SearchTrees:
    """A tree for each of several races. A node's children lie side by side."""

    def __init__(self, game: Game, roots: Floats, simulations: int, known: Moves | None) -> None:
        """Each root starts with `simulations`; one follows its `known` line, if there is one."""
        self._game, self._roots, self._size = game, len(roots), 0
        laps = game.rewards.rules.laps
        self._nodes = np.zeros(
            0,
            [
                ("state", float, roots.shape[1]),
                ("line", np.int16, (laps, 3)),
                ("best", float),
                ("visits", float),
                ("parent", int),
                ("first_child", int),
                ("closed", bool),
            ],
        )
        lines = np.zeros((len(roots), laps, 3), np.int16) if known is None else known
        fixed = 0 if known is None else len(roots)
        self.mean_rewards = self._add(roots, lines, -1, simulations, fixed).mean(axis=0)

    @property
    def best(self) -> tuple[Moves, Floats]:
        """Each root's best line and its reward."""
        roots = self._nodes[: self._roots]
        return roots["line"], roots["best"]

    @property
    def exhausted(self) -> bool:
        return bool(self._nodes["closed"][: self._roots].all())

    def grow(self, walkers: int, simulations: int) -> None:
        game, width = self._game, self._game.settings.children
        leaves = self._select(walkers)
        parents = self._nodes[leaves]
        state, each = RaceState(*parents["state"].T), np.arange(len(leaves))
        lap = state.laps_left.astype(int) - 1
        moves = game.prior.sample_distinct(state, parents["line"][each, lap], width)
        lines = parents["line"][:, None].repeat(width, axis=1)
        lines[each, :, lap] = moves
        states = game.play(parents["state"].repeat(width, axis=0), moves.reshape(-1, 3))
        first = self._size + width * each
        repeats = max(1, simulations // len(states))
        self._add(states, lines.reshape(-1, *lines.shape[2:]), leaves.repeat(width), repeats)

        # The first child carries on the parent's best line, so nothing found is ever lost.
        nodes, inherits = self._nodes, parents["best"] > self._nodes["best"][first]
        for field in ("line", "best"):
            nodes[field][first[inherits]] = parents[field][inherits]
        nodes["first_child"][leaves] = first
        self._back_up(leaves)

    def _add(
        self, states: Floats, lines: Moves, parents: Indexes | int, repeats: int, fixed: int = 0
    ) -> Floats:
        count = len(states)
        if self._size + count > len(self._nodes):
            self._nodes = np.append(self._nodes, np.zeros(self._size + count, self._nodes.dtype))
        lines = np.tile(lines, (repeats, 1, 1))
        rewards = self._game.simulate(np.tile(states, (repeats, 1)), lines, fixed)
        best = rewards.reshape(repeats, count).argmax(axis=0) * count + np.arange(count)
        new = self._nodes[self._size : self._size + count]
        new["state"], new["line"], new["best"] = states, lines[best], rewards[best]
        new["visits"], new["parent"] = 1, parents
        new["closed"] = self._game.rewards.ended(RaceState(*states.T))
        self._size += count
        return rewards.reshape(repeats, count)

    def _children(self, parents: Indexes) -> Indexes:
        first: Indexes = self._nodes["first_child"][parents]
        return first[:, None] + np.arange(self._game.settings.children)

    def _select(self, walkers: int) -> Indexes:
        """Each walker weighs exploration afresh at each node, so that they part ways."""
        nodes, game = self._nodes, self._game
        at = np.flatnonzero(~nodes["closed"][: self._roots]).repeat(walkers)
        while len(walking := np.flatnonzero(nodes["first_child"][at])):
            children = self._children(at[walking])
            doubt = np.sqrt(np.log(nodes["visits"][at[walking], None]) / nodes["visits"][children])
            doubt *= game.settings.exploration * game.rng.random(children.shape)
            scores = np.where(nodes["closed"][children], -np.inf, nodes["best"][children] + doubt)
            at[walking] = children[:, 0] + scores.argmax(axis=1)
        return np.unique(at)

    def _back_up(self, at: Indexes) -> None:
        nodes = self._nodes
        while len(at):
            children = self._children(at)
            best = children[:, 0] + nodes["best"][children].argmax(axis=1)
            nodes["best"][at], nodes["line"][at] = nodes["best"][best], nodes["line"][best]
            nodes["visits"][at] = nodes["visits"][children].sum(axis=1)
            nodes["closed"][at] = nodes["closed"][children].all(axis=1)
            at = np.unique(nodes["parent"][at])
            at = at[at >= 0]
