"""A scenario planned from the grid to the flag, in the form that tables and sheets take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from liftcoast.analysis.scenario import Scenario, ScenarioSet
from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError, require_count
from liftcoast.pitwall.advice import Advice, advise
from liftcoast.pitwall.energy import EnergyLap
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.gauges import Thermometer
from liftcoast.pitwall.settings import planner_with
from liftcoast.pitwall.situation import after_lap, on_the_grid
from liftcoast.planning.explain import with_other_length
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import grid_request
from liftcoast.planning.rounding import rounded

Progress = Callable[[float], None]
"""Told the share that is done. It may raise to cancel the work."""


class OneMore(NamedTuple):
    """Each lap's rounded target if the race were a lap longer, and the plan for that race."""

    targets_kwh: dict[int, float]
    plan: Plan | None


@dataclass(frozen=True)
class Strategy:
    name: str
    planner: Planner
    opening: Plan
    """The plan from the start, which knows of no safety car."""
    bias_kwh: float = 0.0
    scenario: Scenario | None = None
    neutral_laps: tuple[PlannedLap, ...] = ()
    restart: Advice | None = None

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


def from_advice(advice: Advice) -> Strategy:
    return Strategy(
        f"From lap {advice.lap + 1}", advice.planner, advice.plan, advice.situation.learned.bias_kwh
    )


def grid_entry(scenario: Scenario, changes: dict[str, Any]) -> Entry:
    readings = {"ambient_c": scenario.ambient_c, "battery_c": scenario.battery_c}
    return Entry(lap=0, **readings, changes=changes | scenario.changes)  # type: ignore[arg-type]


def plan_scenario(bundle: Bundle, scenario: Scenario, changes: dict[str, Any]) -> Strategy:
    try:
        planner, settings = planner_with(bundle, changes | scenario.changes)
        rules = planner.rules
        request = settings.applied_to(
            grid_request(bundle.event, rules, scenario.ambient_c, scenario.battery_c), 0
        )
        strategy = Strategy(
            scenario.name, planner, planner.plan(request), settings.bias_kwh, scenario
        )
        if scenario.safety_car_lap is None:
            return strategy
        require_count(
            "safety_car_lap", scenario.safety_car_lap, 1, rules.laps - scenario.safety_car_laps
        )
        return _with_safety_car(strategy, scenario, grid_entry(scenario, changes))
    except InputError as error:
        raise InputError(f"scenario {scenario.name!r}: {error}") from error


def _with_safety_car(strategy: Strategy, scenario: Scenario, grid: Entry) -> Strategy:
    """Follow the plan up to the safety car, sit behind it, and plan again as the Live tab would."""
    assert scenario.safety_car_lap
    bundle, rules = strategy.planner.bundle, strategy.planner.rules
    rule, situation, clock_s = rules.neutralisation, on_the_grid(bundle, grid), 0.0
    for lap in strategy.opening.laps[: scenario.safety_car_lap - 1]:
        clock_s += lap.lap_time_s
        readings = {
            "energy_kwh": max(lap.energy_kwh, 0.0),
            "battery_c": lap.battery_c,
            "leader_clock": clock_s,
        }
        entry = Entry(lap=lap.lap, traffic=True, boost_kwh=lap.boost_kwh or 0.0, **readings)  # type: ignore[arg-type]
        situation = after_lap(bundle, situation, lap, entry)
    neutral_laps = []
    for count in range(1, scenario.safety_car_laps + 1):
        lasted_s = count * rule.lap_s if count == scenario.safety_car_laps else None
        lap_number = scenario.safety_car_lap + count - 1
        entry = Entry(
            lap=lap_number,
            flag="sc",
            leader_clock=clock_s + count * rule.lap_s,
            neutral_time=lasted_s,
        )
        situation = after_lap(bundle, situation, None, entry)
        neutral_laps.append(
            PlannedLap(
                lap_number,
                rule.lap_kwh,
                0.0,
                1,
                rule.lap_s,
                situation.left_kwh,
                situation.thermometer.battery_c,
                flag="sc",
            )
        )

    # In a scenario nothing is in doubt: the projected readings are true and the count is official.
    energy = EnergyLap(replace(situation.energy.gauge, sigma_kwh=0.0))
    situation = replace(
        situation, energy=energy, thermometer=Thermometer(situation.thermometer.battery_c)
    )
    official = Entry(lap=entry.lap, official_laps=advise(bundle, situation, None).count.likeliest)
    situation = replace(
        situation, neutralisations=situation.neutralisations.after(official, 0.0, 0.0)
    )
    return replace(
        strategy, neutral_laps=tuple(neutral_laps), restart=advise(bundle, situation, None)
    )


def plan_scenarios(
    bundle: Bundle, scenarios: ScenarioSet, progress: Progress = lambda _: None
) -> list[Strategy]:
    everything, strategies = scenarios.everything(), []
    for scenario in everything:
        strategies.append(plan_scenario(bundle, scenario, scenarios.changes))
        progress(len(strategies) / len(everything))
    return strategies
