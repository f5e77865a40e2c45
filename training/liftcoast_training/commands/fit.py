"""The subcommand that fits an event to real laps."""

import re
from argparse import Namespace
from pathlib import Path

import msgspec

from liftcoast.cli.parser import number, typed
from liftcoast.errors import InputError, require_between, require_count
from liftcoast.event.lap_fit import LapFit
from liftcoast.feeds.values import parse_count, parse_seconds
from liftcoast.files import replace_file
from liftcoast_training.commands.options import Subcommands, add_command, add_workers

_MOST_LOGS, _LAST_LAP = 20, 10_000


def add_commands(subcommands: Subcommands) -> None:
    fit = add_command(
        subcommands,
        "fit",
        _fit,
        "fit the car to logged laps, a pole time, or the times under [fit]",
    )
    logs = fit.add_argument_group("logged laps")
    logs.add_argument(
        "--log", type=Path, action="append", default=[], metavar="FILE", help="laps at race pace"
    )
    logs.add_argument(
        "--laps", type=typed(_lap_numbers), help="such as 2-7,9; the green laps unless given"
    )
    logs.add_argument("--lap-kwh", type=number, help="their mean energy, if it is not logged")
    logs.add_argument("--qualifying-log", type=Path, metavar="FILE", help="its best lap is used")
    logs.add_argument("--pole", type=typed(parse_seconds), metavar="TIME", help="such as 1:01.819")
    logs.add_argument("--keep-line", action="store_true", help="even if positions are logged")
    logs.add_argument("--plot", type=Path, metavar="FILE", help="draw the two speeds as PNG")
    logs.add_argument("--report", type=Path, metavar="FILE", help="save the result as JSON")
    action = fit.add_mutually_exclusive_group()
    action.add_argument("--write", action="store_true", help="put the result into the event file")
    action.add_argument("--check", action="store_true", help="compare the event's car unchanged")
    add_workers(fit)


def _lap_numbers(text: str, name: str) -> set[int]:
    numbers: set[int] = set()
    for part in re.split(r"[,;\s]+", re.sub(r"\s*[-–]\s*", "-", text.strip())):
        first, _, last = part.partition("-")
        low, high = parse_count(first, name), parse_count(last or first, name)
        if not 0 <= low <= high <= _LAST_LAP:
            raise InputError(f"{name} has {part}; allowed are rising laps such as 2-7,9")
        numbers.update(range(low, high + 1))
    return numbers


def _fit(options: Namespace) -> None:
    require_count("--workers", options.workers, 1, 256)
    for name in ("laps", "lap_kwh"):
        if getattr(options, name) is not None and not options.log:
            raise InputError(f"--{name.replace('_', '-')} needs --log")
    if options.log or options.qualifying_log or options.pole is not None:
        _fit_to_laps(options)
    elif options.check or options.plot or options.report:
        raise InputError("--check, --plot and --report need --log, --qualifying-log or --pole")
    else:
        _fit_to_times(options)


def _fit_to_times(options: Namespace) -> None:
    from liftcoast_training.calibration import fit_event, write_figures
    from liftcoast_training.events import find_event, open_event

    event, line, _ = open_event(options.event)
    values = fit_event(event, line, options.workers, print)
    print("Fitted:", ", ".join(f"{name} = {value}" for name, value in values.items()))
    if options.write:
        write_figures(find_event(options.event), event, values)


def _fit_to_laps(options: Namespace) -> None:
    from liftcoast_training.events import find_event, open_event
    from liftcoast_training.logged import chosen_laps, stage
    from liftcoast_training.logged.car_fit import Evidence
    from liftcoast_training.new_event import derive_again

    require_count("the number of logs", len(options.log), 0, _MOST_LOGS)
    if options.lap_kwh is not None:
        require_between("--lap-kwh", options.lap_kwh, 0.1, 10, "kWh")
    if options.pole is not None:
        require_between("--pole", options.pole, 10, 600, "s")
    event, line, _ = open_event(options.event)
    chosen = event.car, options.laps or (), options.lap_kwh
    evidence = Evidence(
        [chosen_laps.race_laps(path, *chosen) for path in options.log],
        options.qualifying_log and chosen_laps.qualifying_lap(options.qualifying_log),
        options.pole,
    )
    if options.check:
        result, chosen_line = stage.check_laps(event, line, evidence), line
    else:
        lines = [line] if options.keep_line else stage.lines_to_try(line, evidence)
        result, chosen_line = stage.fit_laps(event, lines, evidence, print, options.quick)
    _print_fit(result)
    if options.report:
        replace_file(options.report, msgspec.json.encode(result) + b"\n")
    if options.plot:
        from liftcoast_training.logged.overlay import draw_overlay

        draw_overlay(options.plot, event.title, result)
    if options.write:
        new_line = None if chosen_line is line else chosen_line
        stage.write_fit(find_event(options.event), result, evidence, new_line)
        derive_again(find_event(options.event))


def _print_fit(result: LapFit) -> None:
    for figure in result.figures:
        print(f"{figure.name} = {figure.value:g} ± {figure.error:g}, from {figure.before:.4g}")
    print(*result.findings, sep="\n")
