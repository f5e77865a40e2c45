"""A worker: a batch of races that it drives with exploration noise, and their first priorities."""

from typing import Any

import torch
from torch import Tensor

from liftcoast_training.rl.agent import Agent, Transitions
from liftcoast_training.rl.exploration import race_noise


class RolloutWorker:
    """Drives a batch of races a few laps at a time, and restarts those that end."""

    @torch.no_grad()
    def __init__(self, agent: Agent[Any, Any]) -> None:
        self._agent, self._recipe = agent, agent.recipe
        races, laps = agent.recipe.races_a_worker, agent.environment.rules.laps
        self._states = agent.environment.grid_states(races)
        self._mid_race = torch.arange(races) < agent.recipe.mid_race_share * races
        self._race_numbers = torch.randint(agent.recipe.noise_period_races, (races,))
        self._noise = race_noise(agent.recipe, self._race_numbers)
        # Stagger the field, so that every round holds every part of the race.
        head_starts = torch.randint(laps, (races,))
        for lap in range(laps):
            driven = agent.drive(self._states, self._noise)
            moves = (head_starts > lap) & (driven.ended == 0)
            self._states = torch.where(moves[:, None], driven.afters, self._states)

    @torch.no_grad()
    def collect(self) -> tuple[Tensor, Tensor]:
        """A round of laps as replay rows, and their TD errors."""
        driven = []
        for _ in range(self._recipe.laps_a_round):
            laps = self._agent.drive(self._states, self._noise)
            driven.append(laps.rows)
            self._states = laps.afters
            self._restart(laps.ended > 0)
        rows = torch.cat(driven)
        return rows, self._agent.td_errors(Transitions.of(rows))

    def _restart(self, ended: Tensor) -> None:
        from_grid, from_mid_race = ended & ~self._mid_race, ended & self._mid_race
        self._states[from_grid] = self._agent.environment.grid_states(int(from_grid.sum()))
        on_plan = self._states[~self._mid_race]
        picks = torch.randint(len(on_plan), (int(from_mid_race.sum()),))
        self._states[from_mid_race] = self._agent.off_plan(on_plan[picks])
        self._race_numbers += ended
        self._noise[ended] = race_noise(self._recipe, self._race_numbers[ended])
