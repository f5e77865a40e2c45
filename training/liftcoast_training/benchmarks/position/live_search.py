"""The live ranking of options at decisions sampled from simulated races, judged by fresh races."""

import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array
from liftcoast.bundle.bundle import Bundle
from liftcoast.pitwall.ranking import CAR_LAPS
from liftcoast.planning.plan import Plan
from liftcoast.planning.planner import Planner
from liftcoast.planning.position.candidates import actors_intent, plan_for
from liftcoast.planning.position.ranking import rank
from liftcoast.planning.position.seats import SeatDriver, Seats
from liftcoast.planning.position.trials import Trials
from liftcoast.planning.request import Margins, Request
from liftcoast.simulation.field.figures import drawn_figures
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.road import road_order
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import Control, FieldState
from liftcoast.simulation.lap import RaceState
from liftcoast_training.benchmarks.position.worlds import EVENT, Start

_SEED, _JUDGING_RACES = 700, 1100
_MARGINS = Margins(reserve_kwh=0.0)


class Checked(NamedTuple):
    """One sampled decision. Gains are in places, over the field actor driving alone."""

    planner_accepts: bool
    same_decision: bool
    gain: float
    gain_without_actor: float
    """Of the ranking in a bundle that has no field actor, with its plan followed to the flag."""
    gain_of_fastest: float
    ranking_s: float


def checked_decisions(bundle: Bundle, actor: SeatDriver, count: int) -> Iterator[Checked]:
    """Green laps of races that the actor drives, from the first on which an attack is allowed."""
    rules, random, planner = bundle.event.rules, np.random.default_rng(_SEED), Planner(bundle)
    start = Start.of(bundle, EVENT, Luck(_SEED, 4 * count))
    simulator, state, luck, league, ours = start
    ours = Seats.one_a_race(luck.rows, random.integers(rules.field.cars, size=luck.rows))
    laps = np.linspace(rules.attack.first_lap - 1, 0.8 * rules.laps, count).round()
    for number, lap in enumerate(laps):
        while state.cars.laps_done < lap:
            action = league.action(simulator, state, ours, actor(simulator, state, ours))
            state = simulator.lap(state, action, luck)
        own = ours.own(state)
        for race in range(4 * number, 4 * number + 4):
            if own.running[race] and not own.control.neutral[race] and own.cars.laps_left[race] > 1:
                fastest = planner.plan(_request(own, race))
                if not fastest.problems:
                    yield _checked(planner, fastest, actor, state, race, ours.at[race] // luck.rows)
                    break


def _request(own: FieldState, race: int) -> Request:
    cars = RaceState(*(float(np.ravel(f)[race if np.ndim(f) else 0]) for f in own.cars))
    taken_s = float(own.attack_taken_s[race])
    return Request(cars, _MARGINS, attacks_taken_s=(taken_s,) * bool(taken_s and cars.attacks_left))


def _checked(
    planner: Planner, fastest: Plan, actor: SeatDriver, state: FieldState, race: int, car: int
) -> Checked:
    bundle = planner.bundle

    def trials_of(races: int, driver: SeatDriver | None = actor, seed: int = _SEED + 1) -> Trials:
        luck = Luck(seed + 100 * race, races)
        simulator = Simulator(bundle, figures=drawn_figures(bundle.event.rules.field, luck))
        return Trials(simulator, _copies(state, race, races), luck, (car,), driver)

    def called(driver: SeatDriver | None) -> Plan:
        race_laps = CAR_LAPS // state.running.shape[1]
        ranking = rank(
            planner, fastest, partial(trials_of, driver=driver), lambda _: None, race_laps
        )
        return ranking.tried[ranking.best].option.plan

    began_s = time.process_time()
    call = called(actor)
    ranking_s = time.process_time() - began_s
    judge = trials_of(_JUDGING_RACES, seed=_SEED + 2)
    wanted = actor(judge.simulator, judge.state, judge.seats)
    proposal = plan_for(planner, fastest, actors_intent(trials_of(64), actor, fastest))

    def as_wanted(plan: Plan) -> bool:
        lap = plan.laps[0]
        return (lap.attack, bool(lap.boost_kwh)) == (wanted.attack[0], wanted.boost_kwh[0] > 0)

    alone = judge.driven(actor, actor).position.mean()
    finishes = judge.finishes(call, actor), judge.finishes(called(None)), judge.finishes(fastest)
    gains = (float(alone - found.position.mean()) for found in finishes)
    return Checked(
        as_wanted(proposal), as_wanted(call), next(gains), next(gains), next(gains), ranking_s
    )


def _copies(state: FieldState, race: int, races: int) -> FieldState:
    """One race of a batch, as a batch of its own."""

    def copied(figure: Array) -> Array:
        return (
            np.asfortranarray(figure[race : race + 1].repeat(races, 0))
            if np.ndim(figure)
            else figure
        )

    cars = RaceState(*map(copied, state.cars))
    return FieldState(
        cars=cars,
        pace_s=copied(state.pace_s),
        attack_taken_s=copied(state.attack_taken_s),
        penalty_s=copied(state.penalty_s),
        running=copied(state.running),
        road=road_order(cars.race_time_s),
        control=Control(*map(copied, state.control)),
    )
