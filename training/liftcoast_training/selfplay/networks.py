"""The field actor, its critic, and their losses.

A race's points are mostly luck, so the critic is built to keep the luck away from the actor. Its
value is a remainder over what the present place pays, and it sees what the actor cannot. What an
action adds to that value has a network of its own, and is learned from
pairs of laps that met the same luck.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.networks import FIELD_ACTOR_INPUT, FIELD_ACTOR_OUTPUTS
from liftcoast.planning.position.field_actor import CONTROLS, Choice
from liftcoast.planning.position.sight import SIGHT_WIDTH
from liftcoast_training.onnx_export import export_onnx
from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.task import Networks

HIDDEN_WIDTH = 18
_SEEN = SIGHT_WIDTH + HIDDEN_WIDTH
_WIDTHS = (_SEEN, len(Choice), CONTROLS, CONTROLS, 1, 1, 1, 1)
_WIDTH = 64
_MOST_CONTROL = 2.5
_LEAST_CURVATURE, _ADVANTAGE_SCALE = 0.015, 0.2
_PATIENCE = 0.015
"""An attack or a stop is chosen only for this much more than holding, or noise would bring it on early."""
_PULL_BACK = 0.004
"""Draws the controls towards their linear trend, since following the critic's noise costs time."""


class ReplayRows(NamedTuple):
    """Rows of the replay memory. Values are in about places, as `rewards.place_worth` scales them."""

    seen: Tensor
    """The actor's sight, and then what only the critic sees."""
    allowed: Tensor
    own_controls: Tensor
    """The actor's, before exploration."""
    tried_controls: Tensor
    own_choice: Tensor
    tried_choice: Tensor
    outcome: Tensor
    """The λ-return, less what the present place pays."""
    gain: Tensor
    """What the tried action gained over the actor's own, on the same luck."""

    @classmethod
    def of(cls, rows: Tensor) -> "ReplayRows":
        *parts, own, tried, outcome, gain = rows.split(list(_WIDTHS), dim=-1)
        return cls._make([*parts, own.long(), tried.long(), outcome.squeeze(-1), gain.squeeze(-1)])


def _layers(inputs: int, outputs: int) -> nn.Sequential:
    last = nn.Linear(_WIDTH, outputs)
    nn.init.zeros_(last.bias)
    last.weight.data *= 0.05
    return nn.Sequential(
        nn.Linear(inputs, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), last
    )


class FieldActor(nn.Module):
    """From a car's sight to its controls, and to what each choice gains over holding."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = _layers(SIGHT_WIDTH, CONTROLS + len(Choice))
        self.trend = nn.Linear(SIGHT_WIDTH, CONTROLS)
        nn.init.zeros_(self.trend.weight)
        nn.init.zeros_(self.trend.bias)

    def forward(self, sight: Tensor) -> tuple[Tensor, Tensor]:
        return self.with_details(sight)[:2]

    def with_details(self, sight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Also the part of the controls that is not linear in the sight."""
        details, scores = self.layers(sight).split([CONTROLS, len(Choice)], dim=1)
        controls = _MOST_CONTROL * ((self.trend(sight) + details) / _MOST_CONTROL).tanh()
        return controls, _ADVANTAGE_SCALE * scores, details

    def to_onnx(self) -> bytes:
        return export_onnx(self, FIELD_ACTOR_INPUT, FIELD_ACTOR_OUTPUTS, SIGHT_WIDTH)


class Advantage(NamedTuple):
    """What an action adds to a state's value: a figure for each choice, and a parabola for each control."""

    choices: Tensor
    slopes: Tensor
    curvatures: Tensor

    def of_steps(self, steps: Tensor) -> Tensor:
        return (steps * (self.slopes - self.curvatures * steps)).sum(dim=1)

    def of_tried(self, laps: ReplayRows) -> Tensor:
        choice = self.choices.gather(1, laps.tried_choice) - self.choices.gather(1, laps.own_choice)
        return choice.squeeze(1) + self.of_steps(laps.tried_controls - laps.own_controls)


class FieldCritic(nn.Module):
    """A state's value, and its advantages. The attacks share most of theirs, as do the stops."""

    sharing: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.values = _layers(_SEEN, 1)
        self.advantages = _layers(_SEEN, len(Choice) + 2 * CONTROLS)
        sharing = torch.diag(torch.tensor([0.0, 0.4, 1.0, 0.4, 1.0, 0.5]))
        sharing[Choice.ATTACK, [Choice.SHORT_ATTACK, Choice.LONG_ATTACK]] = 1
        sharing[Choice.SMALL_STOP, Choice.LARGE_STOP] = 1
        self.register_buffer("sharing", sharing)

    def value(self, seen: Tensor) -> Tensor:
        return 2 * self.values(seen).squeeze(1)  # type: ignore[no-any-return]

    def forward(self, seen: Tensor) -> tuple[Tensor, Advantage]:
        output = _ADVANTAGE_SCALE * self.advantages(seen)
        choices, slopes, bends = output.split([len(Choice), CONTROLS, CONTROLS], dim=1)
        choices = choices @ self.sharing
        curvatures = _LEAST_CURVATURE + 0.1 * softplus(10 * bends - 1)
        return self.value(seen), Advantage(choices, slopes, curvatures)


class FieldAgent(Networks[FieldActor, FieldCritic]):
    row_width = sum(_WIDTHS)

    def __init__(self, bundle: Bundle, recipe: Recipe) -> None:
        super().__init__(recipe, FieldActor(), FieldCritic())
        self.bundle = bundle

    def row_losses(self, rows: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        laps = ReplayRows.of(rows)
        value, advantage = self.critic(laps.seen)
        td_errors = laps.outcome - value
        critic_loss = td_errors.square() + 5 * (laps.gain - advantage.of_tried(laps)).square()
        known = Advantage(*(part.detach() for part in advantage))
        controls, scores, details = self.actor.with_details(laps.seen[:, :SIGHT_WIDTH])
        # The controls climb the critic, as in DDPG. The scores learn its figures for the choices,
        # averaged over what the actor cannot see; only their differences matter.
        gain = known.of_steps(controls - laps.own_controls)
        gain = gain - _PULL_BACK * (details.square() + 0.05 * controls.square()).sum(1)
        misses = (scores - known.choices) * laps.allowed
        misses[:, Choice.HOLD] -= _PATIENCE * laps.allowed[:, Choice.HOLD]
        mean_miss = misses.sum(1, keepdim=True) / laps.allowed.sum(1, keepdim=True)
        choice_loss = ((misses - mean_miss) * laps.allowed).square().sum(1)
        return (weights * critic_loss + 5 * choice_loss - gain).mean(), td_errors
