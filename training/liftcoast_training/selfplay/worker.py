"""A self-play worker: whole races against a league, in which many cars of each race are learners."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from liftcoast.arrays import Array
from liftcoast.planning.position.field_actor import (
    CONTROLS,
    ActorDriver,
    Choice,
    allowed_choices,
    best_choice,
    chosen_action,
)
from liftcoast.planning.position.seats import SeatDriver, Seats, with_seats
from liftcoast.planning.position.sight import SIGHT_WIDTH, sight, table
from liftcoast.simulation.field.drivers import mixed_drivers
from liftcoast.simulation.field.figures import drawn_figures
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldState
from liftcoast_training.rl.exploration import race_noise
from liftcoast_training.selfplay.league import League, lots, single_car_actor
from liftcoast_training.selfplay.networks import FieldActor, FieldAgent
from liftcoast_training.selfplay.rewards import place_reward, place_worth, projected_places, reward

_RACES = 512
FIGURE_ERRORS = 1.25
"""Each race has its own figures, drawn with this many times their stated errors."""
_LEARNER_SHARES = 0.1, 0.45
_SINGLE_CAR_SHARE, _PAST_SELF_SHARE = 0.05, 0.08
_BATCHES_A_PAST_SELF, _PAST_SELVES = 10, 20
_TRACE_DECAY = 0.93
"""The λ of the returns."""
_RANDOM_CHOICES = 0.25
"""For each unit of noise, the share of laps on which the choice is drawn by lot."""
_WAITING_SHARE = 0.3
"""Of the learners, those that hold until a lap drawn by lot, so that late attacks are tried too."""


def torch_driver(actor: FieldActor) -> ActorDriver:
    device = next(actor.parameters()).device

    @torch.no_grad()
    def network(seen: Array) -> tuple[Array, Array]:
        controls, scores = actor(torch.from_numpy(seen).to(device))
        return controls.cpu().numpy(), scores.cpu().numpy()

    return ActorDriver(network)


class _Valued(NamedTuple):
    """The learners at the line. Values are in points."""

    seen: Array
    running: Array
    paid: Array
    """What the projected place pays."""
    worth: Array
    value: Array


class _Lap(NamedTuple):
    """One lap of every learner."""

    actions: Array
    """The columns of `Laps` from `allowed` to `tried_choice`."""
    racing: Array
    """Whether it drove the lap to its end."""
    before: _Valued
    own_value: Array
    """After the lap as the actor would have driven it."""
    tried_value: Array
    """After the lap as it was explored, on the same luck."""


class SelfPlayWorker:
    """Races a batch to the flag, and hands its laps out in shuffled rounds.

    Each lap is driven twice on the same luck, with exploration and without. The difference between
    the two values is what the explored action gained, almost free of chance.
    """

    def __init__(self, agent: FieldAgent) -> None:
        self._agent, self._random = agent, np.random.default_rng(int(torch.randint(2**31, ())))
        self._actor = torch_driver(agent.target_actor)
        self._past: list[FieldActor] = []
        self._batches, self._stock = 0, torch.empty(0, agent.row_width + 1)

    @torch.no_grad()
    def collect(self) -> tuple[Tensor, Tensor]:
        count = self._agent.recipe.rows_a_round
        while len(self._stock) < count:
            rows = self._race()
            self._stock = torch.cat([self._stock, rows[torch.randperm(len(rows))]])
        rows, self._stock = self._stock[:count], self._stock[count:]
        return rows[:, :-1], rows[:, -1]

    def _race(self) -> Tensor:
        """The rows of a batch of races, each with its TD error at the end."""
        random, bundle, recipe = self._random, self._agent.bundle, self._agent.recipe
        rules, luck = bundle.event.rules, Luck(int(random.integers(2**40, 2**41)), _RACES)
        simulator = Simulator(bundle, figures=drawn_figures(rules.field, luck, FIGURE_ERRORS))
        ambient_c = random.uniform(*bundle.event.ranges.ambient_c, (_RACES, 1))
        state = simulator.grid(
            luck, None, np.maximum(ambient_c, bundle.event.grid.battery_c), ambient_c
        )
        drawn = lots(luck, rules.field.cars)
        seats = Seats.where(1 - drawn < random.uniform(*_LEARNER_SHARES, (_RACES, 1)))
        league = League(mixed_drivers(simulator, luck), self._rivals(), drawn)
        count = len(seats.at)
        noise = race_noise(recipe, torch.randint(recipe.noise_period_races, (count,))).numpy()
        waits_until = random.integers(rules.laps, size=count) * (
            random.random(count) < _WAITING_SHARE
        )

        laps, now = [], self._valued(simulator, state, seats)
        while not state.finished:
            own = seats.own(state)
            allowed = allowed_choices(simulator, own)
            controls, scores = self._actor.network(now.seen[:, :SIGHT_WIDTH])
            choice = best_choice(scores, allowed)
            tried = self._explored(
                controls, choice, allowed, noise, own.cars.laps_done < waits_until
            )
            field = league.action(
                simulator, state, seats, chosen_action(simulator, own, controls, choice)
            )
            unexplored = self._valued(simulator, simulator.lap(state, field, luck), seats)
            field = with_seats(state, field, (seats, chosen_action(simulator, own, *tried)))
            state = simulator.lap(state, field, luck)
            after = self._valued(simulator, state, seats)
            actions = np.column_stack([allowed, controls, tried[0], choice, tried[1]])
            racing = after.running & unexplored.running & (own.cars.laps_left > 0)
            laps.append(_Lap(actions, racing, now, unexplored.value, after.value))
            now = after
        return _rows(laps)

    def _rivals(self) -> list[tuple[float, SeatDriver]]:
        if self._batches % _BATCHES_A_PAST_SELF == 0:
            self._past = [*self._past[1 - _PAST_SELVES :], deepcopy(self._agent.target_actor)]
        self._batches += 1
        past = self._past[self._random.integers(len(self._past))]
        return [(_SINGLE_CAR_SHARE, single_car_actor), (_PAST_SELF_SHARE, torch_driver(past))]

    def _explored(
        self, controls: Array, choice: Array, allowed: Array, noise: Array, waiting: Array
    ) -> tuple[Array, Array]:
        random, count = self._random, len(noise)
        by_lot = best_choice(random.random((count, len(Choice)), np.float32), allowed)
        tried: Array = np.where(random.random(count) < _RANDOM_CHOICES * noise, by_lot, choice)
        tried[waiting & allowed[:, Choice.HOLD]] = Choice.HOLD
        steps = noise[:, None] * random.standard_normal((count, CONTROLS), np.float32)
        return controls + steps, tried

    def _valued(self, simulator: Simulator, state: FieldState, seats: Seats) -> _Valued:
        own, places = seats.own(state), projected_places(simulator, state, seats)
        seen = np.hstack(
            [sight(simulator, state, seats, own), _hidden(simulator, state, seats, places)]
        )
        place = 0.7 * places[0] + 0.3 * places[1]
        paid, worth = place_reward(place), place_worth(place)
        value = paid + worth * self._agent.target_critic.value(torch.from_numpy(seen)).numpy()
        if (ended := own.cars.laps_left == 0).any():
            value = np.where(ended, seats.of(reward(simulator.result(state))), value)
        return _Valued(seen, own.running, paid, worth, value)


def _hidden(
    simulator: Simulator, state: FieldState, seats: Seats, places: tuple[Array, Array]
) -> Array:
    """What only the critic sees: the true pace and energy of the cars, and the race's figures."""
    figures, cars, lap_kwh = simulator.figures, state.cars, simulator.average_kwh
    boost = simulator.rules.pit_boost
    energy_kwh = cars.energy_kwh + (boost.options[0].kwh * cars.boost_due if boost else 0.0)
    running = np.maximum(state.running.sum(axis=1, keepdims=True), 1)
    clock, held = places
    hidden = [clock / 6 - 2, held / 6 - 2, (clock - held) / 3, 3 / clock]
    neighbours = [seats.neighbours(state.road, step) for step in (-1, 1)]
    for figure in (3 * state.pace_s, energy_kwh * (2 / lap_kwh)):
        mean = seats.of((figure * state.running).sum(axis=1, keepdims=True) / running)
        others = (neighbour.of(figure) for neighbour in neighbours)
        hidden += [np.clip(seats.of(figure) - other, -4, 4) for other in (mean, *others)]
    scaled = (
        30 * figures.tow_share,
        figures.pass_margin_s,
        2 * figures.attack_ease,
        2 * figures.held_saving,
        3 * figures.scatter_s,
        2 * figures.detour_s - 2,
        5 * figures.retire_share,
        figures.neutralisations,
    )
    return table([*hidden, *(seats.of(figure) - 1 for figure in scaled)], len(seats.at))


def _rows(laps: list[_Lap]) -> Tensor:
    """The replay's rows, each with its TD error at the end.

    The λ-return adds up the errors of laps as the actor would have driven them, so exploration
    costs it nothing. It is cut where another choice was tried, as Watkins does: without that, a
    car that waits counts the critic's error once for every lap, and training diverges. It also
    stops short of a retirement, which no action causes.
    """
    rows, error = [], 0.0
    for lap in reversed(laps):
        now = lap.before
        same_choice = lap.actions[:, -2] == lap.actions[:, -1]
        error = (lap.own_value - now.value + _TRACE_DECAY * same_choice * error) * lap.racing
        targets = np.array([now.value + error - now.paid, lap.tried_value - lap.own_value, error])
        row = np.concatenate([now.seen, lap.actions, (targets / now.worth).T], 1, dtype=np.float32)
        rows.append(row[lap.racing])
    return torch.from_numpy(np.concatenate(rows))
