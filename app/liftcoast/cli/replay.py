"""Run a logged race through the pit wall's logic, and print the call after each lap."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from liftcoast.cli.options import changes_from, print_json
from liftcoast.cli.parser import number
from liftcoast.errors import InputError, print_warnings
from liftcoast.feeds.timing import read_timing
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.lap_csv import write_lap_log
from liftcoast.pitwall.replay import open_log, replay, with_grid, with_timing
from liftcoast.reports.table import Cell, Column, Table
from liftcoast.reports.words import lap_note

_COLUMNS = (
    Column("lap", "After", "lap", 0),
    Column("flag", "Flag"),
    Column("to_go", "To go", "", 0),
    Column("planned", "Covered", "", 0),
    Column("margin", "Margin", "s", 1),
    Column("deducted", "Deducted", "kWh", 1),
    Column("epl", "EPL", "kWh", 2),
    Column("q", "Q", "", 2),
    Column("note", "Mode"),
    Column("warnings", "Warnings"),
)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("log", type=Path, help="a lap log (CSV or XLSX) or a race log (.sqlite)")
    parser.add_argument("--ambient", type=number, metavar="DEGC", help="on the grid")
    parser.add_argument("--battery", type=number, metavar="DEGC", help="on the grid")
    parser.add_argument(
        "--timing",
        type=Path,
        metavar="FILE",
        help="an Al Kamel lap analysis, for the leader's clock",
    )
    parser.add_argument("--car", help="take this car's lap times and attack laps from it too")
    parser.add_argument(
        "--export", type=Path, metavar="FILE.csv", help="write the lap log as it was replayed"
    )


def run(options: Namespace) -> None:
    bundle, entries = open_log(options.log, options.event)
    entries = with_grid(
        entries, changes_from(options), ambient_c=options.ambient, battery_c=options.battery
    )
    if options.car and not options.timing:
        raise InputError("--car needs --timing")
    if options.timing:
        timing = read_timing(options.timing)
        entries = with_timing(entries, timing, options.car, bundle.event.rules)
        print_warnings(timing.warnings)
    history = list(replay(bundle, entries))
    if options.export:
        if options.export.suffix.lower() != ".csv":
            raise InputError(f"--export is {options.export}; allowed is a name ending in .csv")
        write_lap_log(options.export, entries, bundle.address)
    if options.json:
        print_json(advice.to_json() for advice in history)
    else:
        print(bundle.event.label, Table.of(_COLUMNS, list(map(_row, history))), sep="\n\n")


def _row(advice: Advice) -> list[Cell]:
    count, call = advice.count, advice.printed.call
    counted = [count.likeliest - advice.lap, count.covered - advice.lap, count.margin_s]
    called = [call.epl_kwh, call.q_mode, lap_note(call)] if call else [None, None, "flag"]
    warnings = "NOT FEASIBLE. " * (not advice.plan.feasible) + " ".join(advice.warnings)
    return [
        advice.lap,
        advice.outlook.flag,
        *counted,
        advice.situation.deducted_kwh,
        *called,
        warnings,
    ]
