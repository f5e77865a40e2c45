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
from liftcoast.planning.position.seats import SeatDriver, Seats
from liftcoast.planning.position.sight import sight, table
from liftcoast.simulation.field.drivers import mixed_drivers
from liftcoast.simulation.field.figures import drawn_figures
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldState
from liftcoast_training.rl.exploration import race_noise
from liftcoast_training.selfplay.league import League, lots, single_car_actor
from liftcoast_training.selfplay.networks import FieldActor, FieldAgent, Laps
from liftcoast_training.selfplay.rewards import place_reward, place_worth, projected_places, reward

_RACES = 384
FIGURE_ERRORS = 1.25
"""Each race has its own figures, drawn with this many times their stated errors."""
_LEARNER_SHARES = 0.15, 0.7
_SINGLE_CAR_SHARE, _PAST_SELF_SHARE = 0.08, 0.15
_BATCHES_A_PAST_SELF, _PAST_SELVES = 10, 20
_TRACE_DECAY = 0.85
"""The λ of the returns."""
_RANDOM_CHOICES = 0.2
"""For each unit of noise, the share of laps on which the choice is drawn by lot."""
_WAITING_SHARE = 0.15
"""Of the learners, those that hold until a lap drawn by lot, so that late attacks are tried too."""


def torch_driver(actor: FieldActor) -> ActorDriver:
    device = next(actor.parameters()).device

    @torch.no_grad()
    def network(seen: Array) -> tuple[Array, Array]:
        controls, scores = actor(torch.from_numpy(seen).to(device))
        return controls.cpu().numpy(), scores.cpu().numpy()

    return ActorDriver(network)


class _Lap(NamedTuple):
    """One lap of every learner. Values are in points."""

    rows: Tensor
    racing: Array
    paid: Array
    worth: Array
    value: Array
    tried_value: Array


class SelfPlayWorker:
    """Races a batch to the flag, and hands its laps out in shuffled rounds."""

    def __init__(self, agent: FieldAgent) -> None:
        self._agent, self._random = agent, np.random.default_rng(int(torch.randint(2**31, ())))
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

        laps = []
        while not state.finished:
            own = seats.own(state)
            places = projected_places(simulator, state, seats)
            rows = self._explored(simulator, state, seats, own, places, noise, waits_until)
            tried = Laps.of(rows)
            laps.append(self._valued(rows, own, 0.7 * places[0] + 0.3 * places[1]))
            action = chosen_action(
                simulator, own, tried.tried_controls.numpy(), tried.tried_choice.numpy()[:, 0]
            )
            state = simulator.lap(state, league.action(simulator, state, seats, action), luck)
        return _with_returns(
            laps, seats.of(reward(simulator.result(state))), seats.of(state.running)
        )

    def _rivals(self) -> list[tuple[float, SeatDriver]]:
        if self._batches % _BATCHES_A_PAST_SELF == 0:
            self._past = [*self._past[1 - _PAST_SELVES :], deepcopy(self._agent.target_actor)]
        self._batches += 1
        past = self._past[self._random.integers(len(self._past))]
        return [(_SINGLE_CAR_SHARE, single_car_actor), (_PAST_SELF_SHARE, torch_driver(past))]

    def _explored(
        self,
        simulator: Simulator,
        state: FieldState,
        seats: Seats,
        own: FieldState,
        places: tuple[Array, Array],
        noise: Array,
        waits_until: Array,
    ) -> Tensor:
        """The learners' rows for the coming lap, with room for the outcome and the TD error."""
        random, count = self._random, len(noise)
        seen, allowed = sight(simulator, state, seats, own), allowed_choices(simulator, own)
        controls, scores = torch_driver(self._agent.target_actor).network(seen)
        choice = best_choice(scores, allowed)
        by_lot = best_choice(random.random((count, len(Choice)), np.float32), allowed)
        tried: Array = np.where(random.random(count) < _RANDOM_CHOICES * noise, by_lot, choice)
        tried[(own.cars.laps_done < waits_until) & allowed[:, Choice.HOLD]] = Choice.HOLD
        steps = noise[:, None] * random.standard_normal((count, CONTROLS), np.float32)
        parts = seen, _hidden(simulator, state, seats, places), allowed, controls, controls + steps
        last = table([choice, tried, 0.0], count)
        return torch.from_numpy(np.concatenate([*parts, last], axis=1, dtype=np.float32))

    def _valued(self, rows: Tensor, own: FieldState, position: Array) -> _Lap:
        laps = Laps.of(rows)
        remainder, advantage = self._agent.target_critic(laps.seen)
        paid, worth = place_reward(position), place_worth(position)
        value = paid + worth * remainder.numpy()
        racing = own.running & (own.cars.laps_left > 0)
        return _Lap(
            rows, racing, paid, worth, value, value + worth * advantage.of_tried(laps).numpy()
        )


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


def _with_returns(laps: list[_Lap], rewards: Array, finished: Array) -> Tensor:
    """Q(λ) returns: what exploration did on later laps is taken out, as the critic values it.

    No action causes a retirement, so a retired car's last lap is given the critic's own value.
    """
    kept, target, known = [], rewards, finished
    for lap in reversed(laps):
        outcome = np.where(known, target, lap.tried_value)
        error = outcome - lap.tried_value
        lap.rows[:, -1] = torch.from_numpy((outcome - lap.paid) / lap.worth)
        rows = torch.column_stack([lap.rows, torch.from_numpy(error / lap.worth).float()])
        kept.append(rows[torch.from_numpy(lap.racing & known)])
        target = np.where(lap.racing, lap.value + _TRACE_DECAY * error, target)
        known = known | lap.racing
    return torch.cat(kept)
