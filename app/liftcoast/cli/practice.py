"""Fit pace, ambient, consumption and heating to practice, without retraining."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from liftcoast.analysis.practice import PracticeFit, fit_ambient, fit_lap_log, fit_pace, fit_timing
from liftcoast.bundle.bundle import DEFAULT_EVENT, Bundle
from liftcoast.cli.options import changes_from, print_json
from liftcoast.cli.parser import number, typed
from liftcoast.errors import InputError, print_warnings
from liftcoast.feeds.timing import read_timing, read_weather
from liftcoast.feeds.values import parse_seconds
from liftcoast.pitwall.past_race import read_past_race
from liftcoast.reports.studies import practice_lines


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--lap-time", type=typed(parse_seconds), help="a known lap at race power")
    parser.add_argument("--timing", type=Path, metavar="FILE", help="an Al Kamel lap analysis")
    parser.add_argument(
        "--car", help="its number (default: the middle race run, or else the quickest lap)"
    )
    parser.add_argument(
        "--epl", type=number, metavar="KWH", help="what those laps used (default: the even split)"
    )
    parser.add_argument("--weather", type=Path, metavar="FILE", help="an Al Kamel weather report")
    parser.add_argument("--log", type=Path, metavar="FILE", help="a lap log of a race run")


def run(options: Namespace) -> None:
    bundle, fits, ambient_c = Bundle(options.event or DEFAULT_EVENT), [], None
    if options.weather:
        fits.append(fit_ambient(read_weather(options.weather)))
        ambient_c = fits[0].figures["ambient_c"]
    if options.lap_time is not None:
        fits.append(fit_pace(bundle, {1: options.lap_time}, options.epl))
    if options.timing:
        fits.append(fit_timing(bundle, read_timing(options.timing), options.car, options.epl))
    if options.log:
        past = read_past_race(options.log, options.event)
        fits.append(fit_lap_log(past.with_grid(changes_from(options), ambient_c=ambient_c)))
    if not fits:
        raise InputError(
            "there is nothing to fit; allowed is --lap-time, --timing, --weather or --log"
        )
    print_warnings(warning for fit in fits for warning in fit.warnings)
    if options.json:
        print_json(map(_as_json, fits))
        return
    for fit in fits:
        print(*practice_lines(fit), sep="\n  ")
    figures = {name: value for fit in fits for name, value in fit.figures.items()}
    print(
        "\nUse with:",
        *(
            f"--ambient {v:g}" if name == "ambient_c" else f"--set {name}={v:g}"
            for name, v in figures.items()
        ),
    )


def _as_json(fit: PracticeFit) -> dict[str, Any]:
    residuals = [found._asdict() | {"rms": found.rms} for found in fit.residuals]
    return {**fit.figures, "residuals": residuals} | ({"basis": fit.basis} if fit.basis else {})
