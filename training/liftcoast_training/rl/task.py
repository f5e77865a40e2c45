"""What the Ape-X loop needs to know of the thing that it trains: its networks, workers and measure."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from torch import Tensor, nn

from liftcoast.bundle.bundle import Bundle
from liftcoast_training.rl.recipe import Recipe

A = TypeVar("A", bound=nn.Module)
C = TypeVar("C", bound=nn.Module)


class Networks(nn.Module, ABC, Generic[A, C]):
    """The four networks of DDPG, which the learner trains and the workers read."""

    row_width: int
    """The numbers in one row of the replay memory."""

    def __init__(self, recipe: Recipe, actor: A, critic: C) -> None:
        super().__init__()
        self.recipe, self.actor, self.critic = recipe, actor, critic
        self.target_actor = deepcopy(actor).requires_grad_(False)
        self.target_critic = deepcopy(critic).requires_grad_(False)

    @abstractmethod
    def row_losses(self, rows: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The sum of the critic's and the actor's loss on rows of the replay, and the TD errors.

        Neither loss may send a gradient to the other's network, or read back from the device.
        """


class Worker(Protocol):
    def collect(self) -> tuple[Tensor, Tensor]:
        """`Recipe.rows_a_round` new rows for the replay memory, and their TD errors."""


class Evaluation(Protocol):
    """An evaluation's figures, as a named tuple."""

    @property
    def _fields(self) -> tuple[str, ...]: ...

    def __iter__(self) -> Iterator[float]: ...

    def score(self, recipe: Recipe) -> float:
        """One figure that ranks checkpoints. Less is better."""

    def least_gain(self, recipe: Recipe) -> float:
        """How far below this score a later one must be to count as better."""

    @property
    def nothing_to_gain(self) -> bool:
        """Whether no actor could be measurably better."""

    @property
    def summary(self) -> str:
        """A few words for the progress bar."""


R = TypeVar("R", bound=Evaluation)


class LearningCurves(NamedTuple):
    """What the learning curve shows: its axis, and a label for each of a result's figures."""

    axis: str
    labels: Mapping[str, str]
    logarithmic: bool = False


class Patience(NamedTuple):
    """How long training waits for a gain."""

    after_gain: int
    """Evaluations, before the learning rates are cut."""
    after_cut: int
    """Evaluations, before they are cut again."""
    cuts: int
    """Training stops when this many in a row have brought no gain."""


class Task(NamedTuple, Generic[R]):
    """One kind of training. Worker processes import `worker` by its name."""

    worker: Callable[[Any], Worker]
    evaluator: Callable[[Bundle, Recipe], Callable[[Any], R]]
    """Gives the function that measures an actor."""
    result: Callable[..., R]
    curves: LearningCurves
    patience: Patience
