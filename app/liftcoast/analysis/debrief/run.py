"""One of the races that a debrief compares, driven lap by lap under the real race's conditions."""

from typing import NamedTuple

from liftcoast.analysis.debrief.conditions import Conditions
from liftcoast.event.rules import Rules
from liftcoast.planning.plan import PlannedLap
from liftcoast.simulation.lap import Action, RaceState, power_mode

_SLACK_KWH, _SLACK_C = 0.002, 0.01
_NEARLY_IN_RANGE = 0.95


class DrivenRace(NamedTuple):
    """A race that was driven under the conditions, as far as it has got."""

    states: list[RaceState]
    """On the grid and after each lap."""
    actions: list[Action]
    attacks_s: tuple[float, ...] = ()

    @classmethod
    def on_the_grid(cls, conditions: Conditions) -> "DrivenRace":
        return cls([conditions.grid], [])

    def after(
        self, conditions: Conditions, action: Action, attack_s: float | None = None
    ) -> "DrivenRace":
        return DrivenRace(
            [*self.states, conditions.drive(self.states[-1], action)],
            [*self.actions, action],
            (*self.attacks_s, attack_s or 0.0) if action.attack else self.attacks_s,
        )

    @property
    def time_s(self) -> float:
        return float(self.states[-1].race_time_s)

    def lap(self, number: int) -> PlannedLap:
        before, after, action = *self.states[number - 1 : number + 1], self.actions[number - 1]
        taken = sum(bool(earlier.attack) for earlier in self.actions[: number - 1])
        return PlannedLap(
            number,
            action.epl_kwh,
            action.q_mode,
            int(power_mode(before, action)),
            after.race_time_s - before.race_time_s,
            after.energy_kwh,
            after.battery_c,
            (self.attacks_s[taken] or None) if action.attack else None,
            action.boost_kwh or None,
        )

    def goes_below_range(self, conditions: Conditions) -> bool:
        lowest_kwh = _NEARLY_IN_RANGE * conditions.planner.car.epl_range_kwh[0]
        laps = enumerate(self.actions, 1)
        return any(a.epl_kwh < lowest_kwh for lap, a in laps if lap not in conditions.neutral_laps)

    def broken_rules(self, rules: Rules) -> set[str]:
        """Any of `energy`, `heat`, `attacks` and `pit window`."""
        last, boost = self.states[-1], rules.pit_boost
        low_kwh, high_kwh = boost.window_kwh(rules.energy_kwh) if boost else (0.0, 0.0)
        stopped = any(
            action.boost_kwh and low_kwh <= after.energy_kwh - action.boost_kwh <= high_kwh
            for action, after in zip(self.actions, self.states[1:], strict=True)
        )
        overrun = last.attack_laps_left > 0 and not rules.attack.may_overrun_flag
        broken = {
            "energy": last.energy_kwh < -_SLACK_KWH,
            "heat": max(state.battery_c for state in self.states)
            > rules.battery_limit_c + _SLACK_C,
            "attacks": last.attacks_left != 0 or overrun,
            "pit window": boost is not None and not stopped,
        }
        return {rule for rule, is_broken in broken.items() if is_broken}
