"""A worker: a batch of races that it drives with exploration noise, and their first priorities."""

import torch
from torch import Tensor

from liftcoast_training.apex.exploration import explore, race_noise
from liftcoast_training.apex.networks import Networks
from liftcoast_training.apex.recipe import Recipe
from liftcoast_training.apex.task import Task, unpack


class Worker:
    def __init__(self, task: Task, recipe: Recipe, networks: Networks) -> None:
        self._task, self._recipe, self._networks = task, recipe, networks
        races = recipe.races_a_worker
        self._states = task.grid_states(races)
        self._mid_race = torch.arange(races) < recipe.mid_race_share * races
        self._race_numbers = torch.randint(recipe.noise_period_races, (races,))
        self._noise = race_noise(recipe, self._race_numbers)
        # Stagger the field, so that every round holds every part of the race.
        head_starts = torch.randint(task.rules.laps, (races,))
        for lap in range(task.rules.laps):
            self._states = torch.where((head_starts > lap)[:, None], self._lap(), self._states)

    @torch.no_grad()
    def _lap(self) -> Tensor:
        state = unpack(self._states)
        after, _ = self._task.drive(
            state, *explore(self._recipe, self._networks.actor, state, self._noise)
        )
        return torch.stack(after[:6], dim=1)

    @torch.no_grad()
    def collect(self) -> tuple[Tensor, Tensor]:
        """A round of laps as replay rows, and their TD errors."""
        laps = []
        for _ in range(self._recipe.laps_a_round):
            afters = self._lap()
            laps.append(torch.cat([self._states, afters], dim=1))
            self._states = afters
            self._restart_finished()
        rows = torch.cat(laps)
        return rows, self._networks.td_error_s(self._task, unpack(rows.chunk(2, dim=1)[1]))

    def _restart_finished(self) -> None:
        finished = unpack(self._states).laps_left <= 0
        from_grid, from_mid_race = finished & ~self._mid_race, finished & self._mid_race
        self._states[from_grid] = self._task.grid_states(int(from_grid.sum()))
        on_plan = self._states[~self._mid_race]
        picks = torch.randint(len(on_plan), (int(from_mid_race.sum()),))
        self._states[from_mid_race] = self._task.jolted(on_plan[picks])
        self._race_numbers += finished
        self._noise[finished] = race_noise(self._recipe, self._race_numbers[finished])
