"""The planner, the actor and an even split against the reference optimum."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from liftcoast.planning.even_split import even_split
from liftcoast.planning.plan import Plan
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import NO_MARGINS, grid_request
from liftcoast.planning.rounding import lap_action
from liftcoast.simulation.lap import RaceState, step
from liftcoast_training.baselines.race_program import Start
from liftcoast_training.baselines.reference import Placement
from liftcoast_training.benchmarks.setting import BenchmarkSetup
from liftcoast_training.envs.states import grid_requests


def measure(setting: BenchmarkSetup) -> Iterator[str]:
    planner, event = setting.planner, setting.bundle.event
    for target in event.fit.races:
        request = grid_request(event, planner.rules, target.ambient_c, margins=NO_MARGINS)
        best_s = setting.optima_s([request])[0]
        yield f"best race at {target.ambient_c:g} °C: {best_s:.2f} s, fitted to {target.time_s} s"
    cool_s, hot_s = (
        planner.plan(grid_request(event, planner.rules, c, margins=NO_MARGINS)).race_time_s
        for c in (26, 34)
    )
    yield f"34 °C costs {hot_s - cool_s:.2f} s over 26 °C"

    optima_s = setting.optima_s(setting.states)
    plans = [planner.plan(request) for request in setting.states]
    finishes, feasible = ~np.isnan(optima_s), np.array([plan.feasible for plan in plans])
    gaps_s = (np.array([plan.race_time_s for plan in plans]) - optima_s)[finishes & feasible]
    illegal = sum(plan.feasible and not _legal(setting, plan) for plan in plans)
    yield (
        f"{len(plans)} states, {finishes.sum()} of which the reference finishes: "
        f"{(finishes & ~feasible).sum()} wrongly called infeasible, {illegal} illegal, "
        f"{(feasible & ~finishes).sum()} finished by the planner alone"
    )
    yield (
        f"planner over the reference: {np.median(gaps_s):+.4f} s at the median, "
        f"{gaps_s.max():+.4f} s at worst, {gaps_s.min():+.4f} s at best"
    )
    followed = [
        _moved_by_following(planner, plan) for plan in plans if plan.feasible and len(plan.laps) > 1
    ]
    moved_kwh = np.array([kwh for _, kwh in followed])
    yield (
        f"after following a plan for a lap: {sum(changed for changed, _ in followed)} "
        f"of {len(followed)} schedules change; "
        f"the largest EPL change is {np.median(moved_kwh):.4f} kWh at the median, "
        f"and over 0.01 kWh in {(moved_kwh > 0.01).sum()}"
    )
    yield from setting.actor_lines(setting.bundle)
    grid = [plan for plan in map(planner.plan, grid_requests(planner)) if plan.feasible]
    even_s = [(even_split(planner, plan).race_time_s or np.inf) - plan.race_time_s for plan in grid]
    yield f"even split from the grid: loses {min(even_s):.2f} to {max(even_s):.2f} s"


def _legal(setting: BenchmarkSetup, plan: Plan) -> bool:
    """Judged by the reference's own statement of the attack rules."""
    rules, start = plan.rules, Start.of(plan.request.state)
    lengths = {lap.lap: rules.attack_laps(lap.attack_s or 0.0) for lap in plan.laps if lap.attack}
    attacks = tuple(
        Placement(lap - plan.laps[0].lap, laps_after) for lap, laps_after in lengths.items()
    )
    within = (
        plan.column("energy_kwh").min() >= 0
        and plan.column("battery_c").max() <= rules.battery_limit_c
    )
    return (
        within and len(attacks) == start.attacks_left and setting.reference.allowed(start, attacks)
    )


def _moved_by_following(planner: Planner, plan: Plan) -> tuple[bool, float]:
    lap, state, rules = plan.laps[0], plan.request.state, plan.rules
    after = step(planner.car, rules, state, lap_action(rules, lap))
    after = RaceState(*map(float, after))._replace(energy_kwh=lap.energy_kwh)
    taken_s = (lap.attack_s,) if lap.attack_s else ()
    rest = planner.plan(
        replace(
            plan.request,
            state=after,
            attacks_taken_s=taken_s,
        )
    )
    changed = rest.attack_laps != plan.attack_laps[lap.attack :]
    return changed, float(abs(rest.column("epl_kwh") - plan.column("epl_kwh")[1:]).max())
