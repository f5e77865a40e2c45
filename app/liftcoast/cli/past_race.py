"""The options by which `replay` and `debrief` name a past race."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from liftcoast.cli.options import changes_from
from liftcoast.cli.parser import number
from liftcoast.errors import InputError
from liftcoast.feeds.timing import read_timing
from liftcoast.pitwall.past_race import PastRace, read_past_race


def add_log_options(parser: ArgumentParser) -> None:
    parser.add_argument("log", type=Path, help="a lap log (CSV or XLSX) or a race log (.sqlite)")
    parser.add_argument("--ambient", type=number, metavar="DEGC", help="on the grid")
    parser.add_argument("--battery", type=number, metavar="DEGC", help="on the grid")
    parser.add_argument(
        "--timing",
        type=Path,
        metavar="FILE",
        help="an Al Kamel lap analysis, for the leader's clock and the field",
    )
    parser.add_argument(
        "--car", help="take this car's laps from it too, or from a two-car race log"
    )


def past_race_from(options: Namespace) -> PastRace:
    past = read_past_race(options.log, options.event, car=options.car).with_grid(
        changes_from(options), ambient_c=options.ambient, battery_c=options.battery
    )
    if options.timing:
        past = past.with_timing(read_timing(options.timing), options.car)
    elif options.car and options.car not in past.cars:
        raise InputError("--car needs --timing, or a race log that has this car")
    return past
