"""Where a what-if is expected to finish, from simulated races against the live field."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from liftcoast.analysis import what_if_questions as asks
from liftcoast.analysis.what_if import WhatIf
from liftcoast.analysis.what_if_safety_car import Neutralised
from liftcoast.pitwall.ranking import RankingJob
from liftcoast.planning.ahead import request_after
from liftcoast.planning.plan import Plan
from liftcoast.planning.position.plan_driver import PlanDriver
from liftcoast.planning.position.seats import Seats
from liftcoast.planning.position.trials import TrialResults, Trials, mean_and_error
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldAction, FieldState

RACES = 1024


class Places(NamedTuple):
    """Means over races that meet the same luck. The points are the team's."""

    position: float
    points: float
    live_position: float
    live_points: float
    position_error: float
    """The standard error of the difference between the two positions."""


def expected_places(answer: WhatIf, job: RankingJob | None, races: int = RACES) -> Places | None:
    """`job` is `Race.ranking_job` for the answer's car. This may be called on any thread.

    It is None without a field, in the rain, which the field's model lacks, and for a plan that
    breaks a rule, which no simulated driver would follow.
    """
    if job is None or answer.plan.problems or isinstance(answer.question, asks.Rain):
        return None
    if (job.car, job.advices[0].lap) != (answer.advice.car, answer.advice.lap):
        return None  # the race has moved on since it was asked
    live, own = job.trials(races).finishes(answer.advice.plan), _finishes(answer, job.trials(races))
    means = (float(figure.mean()) for figure in (*own, *live))
    position, points, live_position, live_points = means
    _, error = mean_and_error(own.position - live.position)
    return Places(position, points, live_position, live_points, error)


def _finishes(answer: WhatIf, trials: Trials) -> TrialResults:
    """A safety car and a change of length meet every car; a hotter battery is ours alone."""
    cars, control = trials.state.cars, trials.state.control
    if answer.neutralised:
        return _behind_safety_car(answer, answer.neutralised, trials)
    if isinstance(answer.question, asks.MoreLaps):
        more = answer.plan.laps[-1].lap - answer.advice.count.likeliest
        added_s = control.added_s + more * control.green_lap_s * bool(answer.plan.rules.clock)
        control = control._replace(laps=control.laps + more, added_s=added_s)
        cars = cars._replace(laps_left=cars.laps_left + more)
    elif isinstance(answer.question, asks.Hotter):
        cars.battery_c.T.flat[trials.seats.at] += answer.question.by_c
    trials.state = trials.state._replace(cars=cars, control=control)
    return trials.finishes(answer.plan)


class _WithSafetyCar(Simulator):
    """A simulator in which this safety car comes in every race, beside any that come by chance."""

    def __init__(self, usual: Simulator, neutralised: Neutralised) -> None:
        super().__init__(usual.bundle, usual.rules, usual.figures)
        self._neutralised = neutralised

    def flagged(self, state: FieldState) -> FieldState:
        """It is set on each of its laps, or the simulator would call it in for a green finish."""
        gone = state.cars.laps_done + 1 - self._neutralised.first_lap
        if not 0 <= gone < self._neutralised.laps:
            return state
        laps_left = np.full_like(state.control.neutral_laps_left, self._neutralised.laps - gone)
        return state._replace(control=state.control._replace(neutral_laps_left=laps_left))

    def lap(self, state: FieldState, wish: FieldAction, luck: Luck) -> FieldState:
        return self.flagged(super().lap(state, wish, luck))


def _behind_safety_car(answer: WhatIf, neutralised: Neutralised, trials: Trials) -> TrialResults:
    """The plan is driven in two parts, since the race has another length once the car is out."""
    trials.simulator = simulator = _WithSafetyCar(trials.simulator, neutralised)
    trials.state = simulator.flagged(trials.state)
    raced_laps = neutralised.first_lap - answer.plan.request.next_lap
    rest = _from_lap(answer.plan, raced_laps)
    if not raced_laps:
        return trials.finishes(rest)
    opening = replace(answer.plan, laps=answer.plan.laps[: len(answer.advice.plan.laps)])
    before, after = PlanDriver(opening, trials.state), PlanDriver(rest, trials.state)

    def driver(simulator: Simulator, state: FieldState, seats: Seats) -> FieldAction:
        came = state.cars.laps_done + 1 >= neutralised.first_lap
        return (after if came else before)(simulator, state, seats)

    return trials.finishes(opening, driver)


def _from_lap(plan: Plan, driven: int) -> Plan:
    request, laps = request_after(plan, driven), plan.laps[driven:]
    state = request.state._replace(laps_left=len(laps))
    return replace(plan, request=replace(request, state=state), laps=laps)
