"""Forecast every car's finishing place from the lap analysis of a race so far."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from liftcoast.analysis.forecast import forecast
from liftcoast.bundle.bundle import Bundle
from liftcoast.cli.options import changes_from, print_json
from liftcoast.cli.parser import count
from liftcoast.errors import InputError, print_warnings, require_count
from liftcoast.estimation.lap_chart import LapChart
from liftcoast.facts.timing import MOST_CARS
from liftcoast.feeds.timing import read_timing
from liftcoast.planning.setup import planner_with
from liftcoast.reports.forecast import FORECAST_NOTE, forecast_json, forecast_table

_MOST_LAPS = 200


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("timing", type=Path, help="an Al Kamel lap analysis")
    parser.add_argument("--laps", type=count, help="the race's length (default: the event's)")
    parser.add_argument(
        "--stops",
        type=count,
        choices=(0, 1),
        help="1 if every car owes one stop over the race (default: the event's, or else 0)",
    )


def run(options: Namespace) -> None:
    rules = (
        planner_with(Bundle(options.event), changes_from(options))[0].rules
        if options.event
        else None
    )
    if options.laps is None and rules is None:
        raise InputError("the race's length is unknown; give --laps or --event")
    timing = read_timing(options.timing)
    require_count(f"the number of cars in {options.timing}", len(timing.cars), 1, MOST_CARS)
    chart = LapChart.of(timing.crossings(), sorted(timing.cars))
    if not chart.lap:
        raise InputError(f"{options.timing} has no completed lap with a race time")
    laps = max(rules.laps, chart.lap) if options.laps is None and rules else options.laps
    require_count("--laps", laps, 1, _MOST_LAPS)
    if laps < chart.lap:
        raise InputError(
            f"--laps is {laps}, but the leader in {options.timing} has done {chart.lap}"
        )
    stops = int(bool(rules and rules.pit_boost)) if options.stops is None else options.stops
    found = forecast(chart, laps, stops, swapped=not (rules and rules.pit_boost))
    print_warnings(timing.warnings)
    if options.json:
        print_json([forecast_json(found)])
    else:
        print(
            f"After lap {found.lap} of {laps}",
            forecast_table(found),
            FORECAST_NOTE,
            sep="\n",
        )
