"""Look back on a logged race: the calls, the time and places lost, and how the car differed."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from liftcoast.analysis.debrief.debrief import debrief_of
from liftcoast.analysis.debrief.next_race import store_next_race
from liftcoast.cli.options import print_json
from liftcoast.cli.past_race import add_log_options, past_race_from
from liftcoast.reports.debrief import debrief_json, debrief_text
from liftcoast.reports.debrief_files import DEBRIEF_SUFFIXES, export_debrief
from liftcoast.reports.export import require_sheet_path


def add_options(parser: ArgumentParser) -> None:
    add_log_options(parser)
    parser.add_argument("--export", type=Path, metavar="FILE", help="write a .pdf or .xlsx file")
    parser.add_argument(
        "--next-race",
        type=Path,
        metavar="FILE.sqlite",
        help="start a new race log with the same bundle and cars, and with what was learned",
    )


def run(options: Namespace) -> None:
    if options.export:
        require_sheet_path(options.export, DEBRIEF_SUFFIXES)
    found = debrief_of(past_race_from(options))
    if options.export:
        export_debrief(options.export, found)
    if options.next_race:
        store_next_race(found, options.next_race)
    if options.json:
        print_json([debrief_json(found)])
    else:
        print(debrief_text(found))
