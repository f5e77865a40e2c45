"""Who makes the calls in a simulated race: a printed sheet, the actor, or the Live tab itself."""

from collections.abc import Callable

import numpy as np

from liftcoast.analysis.risk_races import LastLap, Mask
from liftcoast.analysis.strategy import Strategy
from liftcoast.bundle.bundle import Bundle
from liftcoast.event.rules import Rules
from liftcoast.facts.fact import Fact
from liftcoast.facts.kinds import row_facts
from liftcoast.planning.actor import ActorPolicy
from liftcoast.planning.rounding import lap_action
from liftcoast.simulation.lap import Action, RaceState


class FixedSheet:
    """The same targets whatever happens. Only an attack that the safety car blocks is put off."""

    def __init__(self, rules: Rules, actions: Action) -> None:
        self._rules, self._actions = rules, Action(*np.broadcast_arrays(*actions))
        self._lengths = np.append(self._actions.attack_laps[self._actions.attack > 0], 0.0)

    def __call__(self, lap: int, state: RaceState, neutral: Mask, last: LastLap | None) -> Action:
        row = Action(*(field[min(lap, len(field)) - 1] for field in self._actions))
        taken = (self._rules.attack.count - state.attacks_left).astype(int)
        attack = (taken < self._actions.attack[:lap].sum()) & (state.attack_laps_left <= 0)
        return row._replace(attack=1.0 * attack, attack_laps=self._lengths.take(taken, mode="clip"))


class AdaptingActor:
    """The bundle's actor, told the true state on every lap."""

    def __init__(self, strategy: Strategy) -> None:
        planner, request = strategy.planner, strategy.opening.request
        self._policy = ActorPolicy(planner.bundle, planner.rules, request.margins)

    def __call__(self, lap: int, state: RaceState, neutral: Mask, last: LastLap | None) -> Action:
        return self._policy(state)


class LivePlanner:
    """A pit wall for each race, fed rounded readings and told the official lap count."""

    def __init__(
        self, bundle: Bundle, grid: list[Fact], races: int, tick: Callable[[], None]
    ) -> None:
        from liftcoast.pitwall.race import Race  # most comparisons need no pit wall

        self._races, self._tick = [Race(bundle) for _ in range(races)], tick
        for race in self._races:
            race.tell(*grid)

    def __call__(self, lap: int, state: RaceState, neutral: Mask, last: LastLap | None) -> Action:
        actions = np.zeros((len(self._races), len(Action._fields)))
        for index in np.flatnonzero(state.laps_left > 0).tolist():
            self._tick()
            race = self._races[index]
            if last:
                race.tell(*_readings(race.rules, index, last))
            advice = race.issue()
            if advice.call:
                actions[index] = lap_action(advice.plan.rules, advice.call)
        return Action(*actions.T)


def _readings(rules: Rules, index: int, last: LastLap) -> list[Fact]:
    state = RaceState(*(float(field[index]) for field in last.state))
    action = Action(*(float(field[index]) for field in last.action))
    dash_kwh = state.energy_kwh + last.deducted_kwh[index] * (not rules.dash_includes_deductions)
    row = {
        "lap": last.lap,
        "energy_kwh": min(max(round(dash_kwh, 2), 0.0), rules.energy_kwh),
        "battery_c": min(round(state.battery_c, 1), 100.0),
        "lap_time": round(last.lap_time_s[index], 3),
        "flag": "sc" if last.neutral[index] else "green",
        "neutral_time": last.neutral_time_s[index] or None,
        "attack": bool(action.attack),
        "boost_kwh": action.boost_kwh,
        "target_kwh": action.epl_kwh,
        "q_mode": action.q_mode,
        "official_laps": last.lap + int(state.laps_left),
        "official_deduction_kwh": last.deducted_kwh[index] or None,
    }
    return row_facts(row)
