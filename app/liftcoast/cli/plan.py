"""Plan the rest of a race, from the grid or from any state."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from liftcoast.analysis.strategy import Strategy
from liftcoast.bundle.bundle import DEFAULT_EVENT, Bundle
from liftcoast.cli.options import changes_from, print_json
from liftcoast.cli.parser import count, number
from liftcoast.cli.states import read_states
from liftcoast.errors import InputError, print_warnings
from liftcoast.planning.explain import explain
from liftcoast.planning.plan import Plan
from liftcoast.planning.planner import Planner
from liftcoast.planning.request import grid_request, request_from
from liftcoast.planning.setup import planner_with, with_settings
from liftcoast.reports import words
from liftcoast.reports.export import export, require_sheet_path
from liftcoast.reports.problems import plan_json, warning_texts
from liftcoast.reports.strategies import lap_table, one_more_problem, strategy_table
from liftcoast.reports.wishes import wishes_facts
from liftcoast.simulation.lap import RaceState

_STATE_OPTIONS = {
    "laps_left": "laps_left",
    "energy": "energy_kwh",
    "battery": "battery_c",
    "ambient": "ambient_c",
    "attacks_left": "attacks_left",
    "attack_laps_left": "attack_laps_left",
}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--ambient", type=number, metavar="DEGC")
    parser.add_argument(
        "--laps-left", type=count, help="needs --energy, --battery and --attacks-left"
    )
    parser.add_argument("--energy", type=number, metavar="KWH", help="left, after any deduction")
    parser.add_argument("--battery", type=number, metavar="DEGC")
    parser.add_argument("--attacks-left", type=count)
    parser.add_argument(
        "--attack-laps-left", type=number, help="still to run from an activation already made"
    )
    parser.add_argument(
        "--boost", choices=("due", "done"), help="Pit Boost; judged from the energy unless given"
    )
    parser.add_argument(
        "--states", type=Path, metavar="FILE", help="a table of states to plan, one a row"
    )
    parser.add_argument(
        "--actor-only", action="store_true", help="the network's own rollout, without margins"
    )
    parser.add_argument("--explain", action="store_true", help="add the explanation to the JSON")
    parser.add_argument(
        "--export", type=Path, metavar="FILE", help="write a .pdf, .xlsx or .csv sheet"
    )


def run(options: Namespace) -> None:
    bundle = Bundle(options.event or DEFAULT_EVENT)
    planner, settings = planner_with(bundle, changes_from(options))
    rules = planner.rules
    given = {
        field: getattr(options, name)
        for name, field in _STATE_OPTIONS.items()
        if getattr(options, name) is not None
    }
    grid = grid_request(bundle.event, rules)
    if options.export:
        require_sheet_path(options.export)

    def planned(state: RaceState) -> Plan:
        told = None if options.boost is None else options.boost == "due"
        request = with_settings(request_from(rules, state, told), settings)
        return planner.actor_plan(request) if options.actor_only else planner.plan(request)

    plans = []
    if options.states:
        if given:
            raise InputError("--states holds whole states; leave out the options that give one")
        states, warnings = read_states(options.states)
        for row, state in states:  # a bad row is found before any time is spent
            with row.located():
                request_from(rules, state).check(rules)
        for row, state in states:
            with row.located():
                plans.append(planned(state))
        print_warnings(warnings)
    else:
        if "laps_left" in given and not {"energy_kwh", "battery_c", "attacks_left"} <= given.keys():
            raise InputError("--laps-left needs --energy, --battery and --attacks-left")
        plans.append(planned(grid.state._replace(**given)))

    names = (
        f"{words.laps(len(plan.laps))} at {plan.request.state.ambient_c:g} °C" for plan in plans
    )
    strategies = [
        Strategy(name, planner, plan, settings.bias_kwh)
        for name, plan in zip(names, plans, strict=True)
    ]
    if options.export:
        export(options.export, strategies)
    if options.json:
        print_json(
            _as_json(planner, plan, options.explain and not options.actor_only) for plan in plans
        )
    else:
        print("\n\n".join(_as_text(strategy, options.actor_only) for strategy in strategies))


def _as_json(planner: Planner, plan: Plan, explained: bool) -> dict[str, Any]:
    return plan_json(plan) | (
        {"explanation": explain(planner, plan).to_json()} if explained and plan.laps else {}
    )


def _as_text(strategy: Strategy, actor_only: bool) -> str:
    plan, planner = strategy.plan, strategy.planner
    lines = [
        f"{planner.bundle.event.label}: {strategy.name}",
        words.verdict(plan),
        *warning_texts(plan),
    ]
    if not plan.laps:
        return "\n".join([*lines, "No lap is left."])
    lines += ["", str(lap_table(plan, {}) if actor_only else strategy_table(strategy)), ""]
    if not actor_only and (problem := one_more_problem(strategy)):
        lines.append(f"A lap more is not feasible. {problem}")
    lines.append(f"Race time {words.clock(plan.race_time_s)} ({plan.race_time_s:.2f} s)")
    if not actor_only:
        lines += [f"{name}: {text}" for name, text in wishes_facts(plan)]
        explanation = explain(planner, plan)
        lines += [
            words.at_the_flag(plan, planner.bundle.manifest.thermal),
            words.attack_advice(plan, explanation),
            words.prices(plan, explanation),
        ]
    return "\n".join(lines)
