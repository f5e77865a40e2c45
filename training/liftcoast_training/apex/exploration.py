"""The paper's hybrid exploration (section 3.3), for a batch of races."""

import torch
from torch import Tensor

from liftcoast.race.transition import RaceState
from liftcoast_training.apex.networks import Actor
from liftcoast_training.apex.recipe import Recipe


def noise_level(recipe: Recipe, race_number: Tensor) -> Tensor:
    """Equation 19: the noise decays from race to race, and starts again each period."""
    return recipe.first_noise / (1 + recipe.noise_decay * (race_number % recipe.noise_period_races))


def race_noise(recipe: Recipe, race_number: Tensor) -> Tensor:
    explores = torch.rand(len(race_number)) >= recipe.greedy_race_share
    return noise_level(recipe, race_number) * explores


def explore(recipe: Recipe, actor: Actor, state: RaceState, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Equation 18: Gaussian noise on EPL and Q mode, and now and then a random attack choice."""
    greedy, random_attack, coin = torch.rand(3, len(noise))
    noise = noise * (greedy >= recipe.greedy_lap_share)
    encoded = actor.encode(state)
    attack = actor.choose(
        state, torch.where(random_attack < noise, coin < 0.5, encoded.attack_logit > 0)
    )
    return actor.controls(
        state, encoded, attack, noise[:, None] * torch.randn(len(noise), 3)
    ), attack
