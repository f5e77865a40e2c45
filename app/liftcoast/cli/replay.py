"""Run a logged race through the pit wall's logic, and print the call after each lap."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from liftcoast.cli.options import print_json
from liftcoast.cli.past_race import add_log_options, past_race_from
from liftcoast.errors import InputError, print_warnings
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.replay import Replay
from liftcoast.planning.rounding import rounded_call
from liftcoast.reports.call import replay_json, warnings
from liftcoast.reports.lap_log import write_lap_log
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
    add_log_options(parser)
    parser.add_argument(
        "--export", type=Path, metavar="FILE.csv", help="write the lap log as it was replayed"
    )


def run(options: Namespace) -> None:
    if options.export and options.export.suffix.lower() != ".csv":
        raise InputError(f"--export is {options.export}; allowed is a name ending in .csv")
    past = past_race_from(options)
    replay = Replay(past)
    calls = replay_json(replay) if options.json else None
    rows = [] if options.json else [_row(advice) for advice in replay if advice.lap]
    if options.export:
        write_lap_log(options.export, replay.race, replay.car)
    print_warnings(past.warnings)
    if calls is None:
        print(past.bundle.event.label, Table.of(_COLUMNS, rows), sep="\n\n")
    else:
        print_json(calls)


def _row(advice: Advice) -> list[Cell]:
    count = advice.count
    call = rounded_call(advice.planner, advice.plan, advice.situation.learned.bias_kwh)
    counted = [count.likeliest - advice.lap, count.planned - advice.lap, count.margin_s]
    called = [call.epl_kwh, call.q_mode, lap_note(call)] if call else [None, None, "flag"]
    said = "NOT FEASIBLE. " * (not advice.plan.feasible) + " ".join(warnings(advice))
    return [
        advice.lap,
        advice.outlook.flag,
        *counted,
        advice.deducted_kwh,
        *called,
        said,
    ]
