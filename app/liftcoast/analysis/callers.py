"""Who makes the calls in a simulated race: a printed sheet, the actor, or the Live tab itself."""

from collections.abc import Callable

import numpy as np

from liftcoast.analysis.risk_races import LapReport, Mask
from liftcoast.analysis.strategy import Strategy
from liftcoast.bundle.bundle import Bundle
from liftcoast.event.rules import Rules
from liftcoast.pitwall.advice import advise
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.situation import after_lap, on_the_grid
from liftcoast.planning.actor import ActorPolicy
from liftcoast.planning.rounding import lap_action
from liftcoast.simulation.lap import Action, RaceState


class FixedSheet:
    """The same targets whatever happens. Only an attack that the safety car blocks is put off."""

    def __init__(self, rules: Rules, actions: Action) -> None:
        self._rules, self._actions = rules, Action(*np.broadcast_arrays(*actions))
        self._lengths = np.append(self._actions.attack_laps[self._actions.attack > 0], 0.0)

    def __call__(self, lap: int, state: RaceState, neutral: Mask, last: LapReport | None) -> Action:
        row = Action(*(field[min(lap, len(field)) - 1] for field in self._actions))
        taken = (self._rules.attack.count - state.attacks_left).astype(int)
        attack = (taken < self._actions.attack[:lap].sum()) & (state.attack_laps_left <= 0)
        return row._replace(attack=1.0 * attack, attack_laps=self._lengths.take(taken, mode="clip"))


class AdaptingActor:
    def __init__(self, strategy: Strategy) -> None:
        planner, request = strategy.planner, strategy.opening.request
        self._policy = ActorPolicy(planner.bundle, planner.rules, request.margins)

    def __call__(self, lap: int, state: RaceState, neutral: Mask, last: LapReport | None) -> Action:
        return self._policy(state)


class LivePlanner:
    """A pit wall for each race, fed rounded readings and told the official lap count."""

    def __init__(
        self,
        bundle: Bundle,
        grid: Entry,
        races: int,
        percent_step: float | None,
        tick: Callable[[], None],
    ) -> None:
        self._bundle, self._percent_step, self._tick = bundle, percent_step, tick
        self._advice = [advise(bundle, on_the_grid(bundle, grid), None)] * races

    def __call__(self, lap: int, state: RaceState, neutral: Mask, last: LapReport | None) -> Action:
        actions = np.zeros((len(self._advice), len(Action._fields)))
        for race in np.flatnonzero(state.laps_left > 0).tolist():
            self._tick()
            advice = self._advice[race]
            if last:
                situation = after_lap(
                    self._bundle, advice.situation, advice.call, self._entry(race, last)
                )
                advice = self._advice[race] = advise(self._bundle, situation, advice.plan)
            if advice.call:
                actions[race] = lap_action(advice.plan.rules, advice.call)
        return Action(*actions.T)

    def _entry(self, race: int, last: LapReport) -> Entry:
        rules = self._advice[race].situation.rules
        state = RaceState(*(float(field[race]) for field in last.state))
        action = Action(*(float(field[race]) for field in last.action))
        dash_kwh = state.energy_kwh + last.deducted_kwh[race] * (not rules.dash_includes_deductions)
        dash_kwh, step = min(max(float(dash_kwh), 0.0), rules.energy_kwh), self._percent_step
        return Entry(
            lap=last.lap,
            energy_kwh=None if step else min(round(dash_kwh, 2), rules.energy_kwh),
            energy_pct=round(step * round(100 * dash_kwh / rules.energy_kwh / step), 6)
            if step
            else None,
            battery_c=min(round(state.battery_c, 1), 100.0),
            lap_time=round(float(last.lap_time_s[race]), 3),
            flag="sc" if last.neutral[race] else "green",
            neutral_time=float(last.neutral_time_s[race]) or None,
            attack=bool(action.attack),
            boost_kwh=action.boost_kwh,
            target_kwh=action.epl_kwh,
            q_mode=action.q_mode,
            official_laps=last.lap + int(state.laps_left),
        )
