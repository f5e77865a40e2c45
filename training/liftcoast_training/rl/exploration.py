"""The paper's hybrid exploration (section 3.3), for a batch of races."""

from typing import NamedTuple

import torch
from torch import Tensor

from liftcoast_training.rl.recipe import Recipe


class Exploration(NamedTuple):
    """The random changes to make to one lap's actions."""

    offsets: Tensor
    """To add to the actor's continuous outputs."""
    overrules: Tensor
    """Whether `attack` replaces the actor's choice."""
    attack: Tensor


def noise_level(recipe: Recipe, race_number: Tensor) -> Tensor:
    """Equation 19: the noise decays from race to race, and starts again each period."""
    return recipe.first_noise / (1 + recipe.noise_decay * (race_number % recipe.noise_period_races))


def race_noise(recipe: Recipe, race_number: Tensor) -> Tensor:
    explores = torch.rand(len(race_number)) >= recipe.greedy_race_share
    return noise_level(recipe, race_number) * explores


def explore(recipe: Recipe, noise: Tensor, outputs: int) -> Exploration:
    """Equation 18: Gaussian noise on EPL and Q mode, and now and then a random attack choice."""
    greedy, overrule, coin = torch.rand(3, len(noise))
    noise = noise * (greedy >= recipe.greedy_lap_share)
    offsets = noise[:, None] * torch.randn(len(noise), outputs)
    return Exploration(offsets, overrule < noise, coin < 0.5)
