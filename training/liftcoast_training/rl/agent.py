"""The base classes of an agent: its networks, how it drives a lap, and its losses."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.networks import ACTOR_INPUT, ACTOR_OUTPUTS
from liftcoast.event.rules import Rules
from liftcoast.simulation.lap import RaceState, on_schedule
from liftcoast_training.envs.single_car import RaceEnvironment, unpack
from liftcoast_training.onnx_export import export_onnx
from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.task import Networks

_STATE = len(RaceState._fields)
_WIDTHS = (_STATE, 2, 2, _STATE, 1, 1)
ROW_WIDTH = sum(_WIDTHS)


class Transitions(NamedTuple):
    """A batch of driven laps: the state before, the action, the state after and the reward."""

    states: Tensor
    controls: Tensor
    """EPL and Q mode."""
    attack_scores: Tensor
    """For holding and for attacking. The higher one was asked for."""
    afters: Tensor
    rewards: Tensor
    ended: Tensor

    @classmethod
    def of(cls, rows: Tensor) -> "Transitions":
        *parts, rewards, ended = rows.split(list(_WIDTHS), dim=-1)
        return cls._make([*parts, rewards.squeeze(-1), ended.squeeze(-1)])

    @property
    def rows(self) -> Tensor:
        return torch.column_stack(self)


def one_hot(attack: Tensor) -> Tensor:
    return torch.stack([1 - attack, attack], dim=-1)


class Actor(nn.Module, ABC):
    """A network from race states to calls, with the inputs and outputs of `actor.onnx`."""

    rules: Rules

    @abstractmethod
    def act(self, state: RaceState) -> tuple[Tensor, Tensor]:
        """The controls, and 1 for a legal attack."""

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        controls, attack = self.act(on_schedule(self.rules, unpack(states)))
        return controls[:, 0], controls[:, 1], attack

    def to_onnx(self) -> bytes:
        return export_onnx(self, ACTOR_INPUT, ACTOR_OUTPUTS)


A = TypeVar("A", bound=Actor)
C = TypeVar("C", bound=nn.Module)


class Agent(Networks[A, C]):
    """The networks that learn to race one car against the clock."""

    row_width = ROW_WIDTH

    def __init__(self, environment: RaceEnvironment, recipe: Recipe, actor: A, critic: C) -> None:
        super().__init__(recipe, actor, critic)
        self.environment = environment

    @abstractmethod
    def drive(self, states: Tensor, noise: Tensor) -> Transitions:
        """One lap of each race, explored at that race's noise level."""

    @abstractmethod
    def td_errors(self, laps: Transitions) -> Tensor:
        """Equation 15."""

    @abstractmethod
    def losses(self, laps: Transitions, weights: Tensor) -> tuple[Tensor, Tensor]:
        """As `row_losses`, with the rows' parts named."""

    def row_losses(self, rows: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        return self.losses(Transitions.of(rows), weights)

    def off_plan(self, states: Tensor) -> Tensor:
        """Mid-race starts near these states."""
        return states


AgentType = Callable[[Bundle, Recipe], Agent[Any, Any]]
