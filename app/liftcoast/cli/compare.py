"""Compare ambient temperatures and scenarios, weigh the risk, and export sheets."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from liftcoast.analysis.risk import Risk, batch_risk, live_risk
from liftcoast.analysis.risk_assumptions import Assumptions
from liftcoast.analysis.scenario import ScenarioSet, read_scenarios
from liftcoast.analysis.strategy import Strategy, plan_scenarios
from liftcoast.analysis.wrong_weather import heat_binds_above_c, wrong_weather
from liftcoast.bundle.bundle import DEFAULT_EVENT, Bundle
from liftcoast.cli.options import changes_from, print_json
from liftcoast.cli.parser import count, number, typed
from liftcoast.errors import InputError
from liftcoast.event.schema import validated
from liftcoast.feeds.values import parse_laps, parse_number, parse_range
from liftcoast.reports.export import export, require_sheet_path
from liftcoast.reports.problems import problem_text
from liftcoast.reports.strategies import strategy_json, summary_table
from liftcoast.reports.studies import risk_table, wrong_weather_table


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ambient", type=typed(parse_range), metavar="FIRST:LAST:STEP", help="or one value"
    )
    parser.add_argument(
        "--laps", type=typed(parse_laps), metavar="33,34,35", help="race lengths to sweep"
    )
    parser.add_argument("--battery", type=number, metavar="DEGC", help="on the grid, for the sweep")
    parser.add_argument(
        "--scenarios", type=Path, metavar="FILE", help="a scenario set, as the window saves it"
    )
    parser.add_argument(
        "--wrong", action="store_true", help="add the cost of planning for the wrong ambient"
    )
    parser.add_argument(
        "--risk", type=count, metavar="RACES", help="simulate each scenario this many times"
    )
    parser.add_argument(
        "--live-risk", type=count, metavar="RACES", help="the same with the Live tab's planner"
    )
    parser.add_argument(
        "--assume", action="append", default=[], metavar="NAME=VALUE", help="edit a risk assumption"
    )
    parser.add_argument(
        "--export", type=Path, metavar="FILE", help="write .pdf, .xlsx or .csv sheets"
    )


def run(options: Namespace) -> None:
    if options.export:
        require_sheet_path(options.export)
    saved = read_scenarios(options.scenarios) if options.scenarios else ScenarioSet()
    bundle = Bundle(options.event or saved.event or DEFAULT_EVENT)
    scenarios = msgspec.structs.replace(
        saved,
        ambients_c=options.ambient
        or saved.ambients_c
        or (() if saved.scenarios else parse_range("20:35", "")),
        race_lengths=options.laps or saved.race_lengths,
        battery_c=saved.battery_c if options.battery is None else options.battery,
        changes=saved.changes | changes_from(options),
    )
    strategies = plan_scenarios(bundle, scenarios)
    risks = [_risks(strategy, scenarios, options) for strategy in strategies]
    sweep = strategies[: len(scenarios.ambients_c)]
    if options.wrong and (options.json or not sweep):
        raise InputError(
            "--wrong prints a table for an --ambient sweep; allowed is that, without --json"
        )
    if options.export:
        export(options.export, strategies)
    if options.json:
        pairs = zip(strategies, risks, strict=True)
        print_json(
            strategy_json(s) | ({"risk": [risk.to_json() for risk in found]} if found else {})
            for s, found in pairs
        )
        return

    print(bundle.event.label, summary_table(strategies).without_blank_columns(), sep="\n\n")
    for strategy in strategies:
        if not strategy.plan.feasible:
            print(f"{strategy.name}: {problem_text(strategy.plan)}")
    if sweep and (binds_c := heat_binds_above_c(sweep[0])) is not None:
        print(f"\nHeat starts to bind at {binds_c:.1f} °C ambient.")
    if options.wrong:
        print(
            "\nSeconds lost, or the lap of overheating, by ambient met:",
            wrong_weather_table(wrong_weather(sweep)),
            sep="\n",
        )
    for strategy, found in zip(strategies, risks, strict=True):
        if found:
            print(f"\nRisk at {strategy.name}:", risk_table(found), sep="\n")


def _risks(strategy: Strategy, scenarios: ScenarioSet, options: Namespace) -> list[Risk]:
    edits = {
        name: parse_number(text, name)
        for name, _, text in (a.partition("=") for a in options.assume)
    }
    edits |= {} if options.risk is None else {"races": options.risk}
    assumptions = validated(
        {k: int(v) if v == int(v) else v for k, v in edits.items()}, Assumptions, "risk"
    )
    risks = [] if options.risk is None else batch_risk(strategy, assumptions)
    if options.live_risk is not None:
        risks.append(live_risk(strategy, scenarios.changes, assumptions, options.live_risk))
    return risks
