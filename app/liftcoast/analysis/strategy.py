"""A scenario planned from the grid to the flag, in the form that tables and sheets take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from liftcoast.analysis.scenario import Scenario, ScenarioSet
from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.lap_model import RACE_MODE
from liftcoast.errors import InputError, require_count
from liftcoast.facts.fact import Fact
from liftcoast.facts.kinds import grid_facts, row_facts
from liftcoast.facts.timing import Ruling
from liftcoast.planning.explain import with_other_length
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import grid_request
from liftcoast.planning.rounding import lap_action, rounded
from liftcoast.planning.setup import planner_with, with_settings
from liftcoast.simulation.lap import Action, step

if TYPE_CHECKING:
    from liftcoast.pitwall.advice import Advice

Progress = Callable[[float], None]
"""Told the share that is done. It may raise to cancel the work."""


class OneMore(NamedTuple):
    """Each lap's rounded target if the race were a lap longer, and the plan for that race."""

    targets_kwh: dict[int, float]
    plan: Plan | None


@dataclass(frozen=True)
class Strategy:
    """A named plan, with the safety car and the restart if its scenario has them."""

    name: str
    planner: Planner
    opening: Plan
    """The plan from the start, which knows of no safety car."""
    bias_kwh: float = 0.0
    scenario: Scenario | None = None
    neutral_laps: tuple[PlannedLap, ...] = ()
    restart: "Advice | None" = None

    def _joined(self, opening: Plan, rest: Plan | None) -> Plan:
        if rest is None:
            return opening
        laps = (*opening.laps[: self.neutral_laps[0].lap - 1], *self.neutral_laps, *rest.laps)
        return replace(rest, request=opening.request, laps=laps)

    @cached_property
    def plan(self) -> Plan:
        return self._joined(self.opening, self.restart.plan if self.restart else None)

    @cached_property
    def printed(self) -> Plan:
        return self._joined(
            rounded(self.planner, self.opening, self.bias_kwh),
            self.restart.printed if self.restart else None,
        )

    @cached_property
    def one_more(self) -> OneMore:
        targets_kwh: dict[int, float] = {}
        printed = None
        parts = [(self.planner, self.opening)]
        if self.restart:
            parts.append((self.restart.planner, self.restart.plan))
        for planner, plan in parts:
            if longer := with_other_length(planner, plan, 1, same_boost=True):
                printed = rounded(planner, longer, self.bias_kwh)
                targets_kwh |= {lap.lap: lap.epl_kwh for lap in printed.laps}
        return OneMore(targets_kwh | {lap.lap: lap.epl_kwh for lap in self.neutral_laps}, printed)

    @property
    def ambient_c(self) -> float:
        return float(self.opening.request.state.ambient_c)


def from_advice(advice: "Advice") -> Strategy:
    return Strategy(
        f"From lap {advice.lap + 1}", advice.planner, advice.plan, advice.situation.learned.bias_kwh
    )


def scenario_grid(scenario: Scenario, changes: dict[str, Any]) -> list[Fact]:
    """The facts from which the Live tab would start this scenario."""
    readings = {"ambient_c": scenario.ambient_c, "battery_c": scenario.battery_c}
    return grid_facts((), changes | scenario.changes, **readings)


def plan_scenario(bundle: Bundle, scenario: Scenario, changes: dict[str, Any]) -> Strategy:
    try:
        planner, settings = planner_with(bundle, changes | scenario.changes)
        rules = planner.rules
        request = with_settings(
            grid_request(bundle.event, rules, scenario.ambient_c, scenario.battery_c), settings
        )
        strategy = Strategy(
            scenario.name, planner, planner.plan(request), settings.bias_kwh, scenario
        )
        if scenario.safety_car_lap is None:
            return strategy
        require_count(
            "safety_car_lap", scenario.safety_car_lap, 1, rules.laps - scenario.safety_car_laps
        )
        return _with_safety_car(strategy, scenario, scenario_grid(scenario, changes))
    except InputError as error:
        raise InputError(f"scenario {scenario.name!r}: {error}") from error


def _with_safety_car(strategy: Strategy, scenario: Scenario, grid: list[Fact]) -> Strategy:
    """Follow the plan up to the safety car, sit behind it, and plan again as the Live tab would."""
    from liftcoast.pitwall.advice import issued_call  # slow to import, and seldom needed
    from liftcoast.pitwall.race import Race

    assert scenario.safety_car_lap
    planner, rule = strategy.planner, strategy.planner.rules.neutralisation
    race, state = Race(planner.bundle), strategy.opening.request.state
    race.tell(*grid, *row_facts({"lap": 0, "changes": {"frozen": True}}))
    restart_lap, neutral_laps = scenario.safety_car_lap + scenario.safety_car_laps, []
    for lap in strategy.opening.laps[: restart_lap - 1]:
        neutral = lap.lap >= scenario.safety_car_lap
        action = Action(lap.epl_kwh, 0.0, 0.0, 0.0) if neutral else lap_action(planner.rules, lap)
        state = step(planner.car, planner.rules, state, action, float(neutral))
        row = {
            "lap": lap.lap,
            "energy_kwh": max(state.energy_kwh, 0.0),
            "battery_c": state.battery_c,
            "leader_clock": state.race_time_s,
            "flag": "sc" if neutral else "green",
            "neutral_time": scenario.safety_car_laps * rule.lap_s
            if lap.lap + 1 == restart_lap
            else None,
            "attack": bool(action.attack),
            "attack_s": lap.attack_s,
            "boost_kwh": action.boost_kwh,
        }
        race.tell(*row_facts(row), issued_call(strategy.opening, lap))
        if neutral:
            left_kwh, battery_c = race.history()[-1].left_kwh, float(state.battery_c)
            neutral_laps.append(
                PlannedLap(
                    lap.lap,
                    rule.lap_kwh,
                    0.0,
                    RACE_MODE,
                    rule.lap_s,
                    left_kwh,
                    battery_c,
                    flag="sc",
                )
            )
    # In a scenario nothing is in doubt, so race control confirms what the rules give.
    likeliest = race.advice()
    race.tell(Ruling(laps=likeliest.count.likeliest), Ruling(deduction_kwh=likeliest.deducted_kwh))
    return replace(strategy, neutral_laps=tuple(neutral_laps), restart=race.advice())


def plan_scenarios(
    bundle: Bundle, scenarios: ScenarioSet, progress: Progress = lambda _: None
) -> list[Strategy]:
    everything, strategies = scenarios.everything(), []
    for scenario in everything:
        strategies.append(plan_scenario(bundle, scenario, scenarios.changes))
        progress(len(strategies) / len(everything))
    return strategies
