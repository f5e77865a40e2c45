"""The subcommands that fit the field and the forecast to the timing of real races."""

from argparse import Namespace
from pathlib import Path

from liftcoast.cli.parser import count
from liftcoast.errors import require_count
from liftcoast_training.commands.options import Subcommands, add_command


def add_commands(subcommands: Subcommands) -> None:
    field = add_command(
        subcommands, "field", _field, "fit [rules.field] to the timing of real races"
    )
    forecast = add_command(
        subcommands, "forecast", _forecast, "score or fit the forecast on real races", ""
    )
    for sub in (field, forecast):
        sub.add_argument("timing", nargs="+", type=Path, help="lap analyses, or folders of them")
    field.add_argument("--bundle", help="whose lap model to race on (default: the event's name)")
    field.add_argument("--attacks", type=Path, metavar="FILE", help="the first race's activations")
    fits = field.add_mutually_exclusive_group()
    fits.add_argument("--write", action="store_true", help="put the result into the event file")
    fits.add_argument("--check", action="store_true", help="measure the event's figures unchanged")
    forecast.add_argument("--folds", type=count, default=9, help="parts that are left out in turn")
    forecast.add_argument("--plot", type=Path, metavar="FILE", help="draw the calibration as PNG")
    forecast.add_argument("--out", type=Path, metavar="FILE", help="fit to all, and do not score")


def _field(options: Namespace) -> None:
    from msgspec.structs import replace as with_fields

    from liftcoast.bundle.bundle import Bundle
    from liftcoast.event.event import read_event
    from liftcoast_training.events import find_event
    from liftcoast_training.field import past_races, stage
    from liftcoast_training.field.figure_fit import fit_figures

    path, races = find_event(options.event), past_races.read_races(options.timing)
    bundle, rules = Bundle(options.bundle or options.event), read_event(path).rules
    attacks = past_races.read_attacks(options.attacks, races[0]) if options.attacks else []
    races[0] = past_races.with_attacks(races[0], attacks)
    if not options.check:
        fitted = fit_figures(bundle, rules, races, attacks)
        rules = with_fields(rules, field=fitted.figures)
        for name in fitted.names:
            print(f"{name} = {getattr(rules.field, name)} ± {getattr(rules.field.error, name)}")
        if options.write:
            stage.write_figures(path, fitted, races)
    lines = *stage.match_lines(bundle, rules, races), *stage.rejoin_lines(rules, races[0], attacks)
    print(*lines, sep="\n")


def _forecast(options: Namespace) -> None:
    from liftcoast_training.field import past_races, stage

    groups = {str(path): past_races.read_races([path]) for path in options.timing}
    races = [race for group in groups.values() for race in group]
    require_count("the number of races", len(races), 2, 500)
    require_count("--folds", options.folds, 2, 500)
    if options.out:
        stage.write_weights(options.out, races)
    else:
        print(*stage.forecast_lines(groups, options.folds, options.plot), sep="\n")
