"""The `liftcoast-train` command: its options, messages and exit statuses."""

import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from liftcoast.cli.parser import Parser, count, number, run
from liftcoast_training import commands
from liftcoast_training.paper.recipe.settings import RECIPES
from liftcoast_training.paper.study.programme import PARTS
from liftcoast_training.processes import ChildDiedError
from liftcoast_training.rl.recipe import REWARDS, SELF_PLAY_RECIPE, Recipe

TEMPLATES = ("gen2", "gen3", "gen4", "gen4-sprint")
BENCHMARKS = (
    "gauntlet",
    "steadiness",
    "position",
    "ranking",
    "speed",
    "plans",
    "banking",
    "what_ifs",
    "simulator",
    "field",
    "trainer",
    "seeds",
)
CALLERS = ("product", "release", "rival", "yardstick")


def _parser() -> Parser:
    parser = Parser(prog="liftcoast-train", description="From an event file to a trained bundle.")
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, action: Callable[[Namespace], None], summary: str, source: str = "event"
    ) -> Parser:
        sub = subcommands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(run=action)
        if source:
            sub.add_argument(
                source,
                help="a shipped name, or " + ("a TOML file" if source == "event" else "a folder"),
            )
        return sub

    new = command("new", commands.new, "write a commented event file for a circuit", "")
    new.add_argument("event", type=Path, help="the TOML file to write")
    new.add_argument("--template", choices=TEMPLATES, required=True)
    new.add_argument("--outline", type=Path, required=True, help="GeoJSON, GPX, KML, KMZ or CSV")
    new.add_argument("--title")
    new.add_argument("--start-m", type=number, help="the start line's distance along the outline")
    new.add_argument("--reverse", action="store_true", help="race against the order of the points")
    new.add_argument("--length-m", type=number, help="scale the outline to this official length")
    new.add_argument("--attack-zone", type=number, default=0.3, help="as a share of the lap")
    new.add_argument("--laps", type=count, help="worked out from the pace unless given")

    line = command("line", commands.line, "work out the racing line, and draw or save it")
    line.add_argument("--preview", type=Path, help="a PNG file to draw")
    line.add_argument("--out", type=Path, help="a file to save it in, ending in racing_line.json")

    fit = command(
        "fit", commands.fit, "fit the figures named under [fit] to its race and lap times"
    )
    fit.add_argument("--write", action="store_true", help="put the result into the event file")
    laps = command("laps", commands.laps, "simulate optimal laps into a table (.npz)")
    surrogates = command(
        "surrogates", commands.surrogates, "fit the surrogates into a bundle without an actor"
    )
    actor = command("actor", commands.actor, "train a bundle's actor", "bundle")
    everything = command("all", commands.everything, "run laps, surrogates and actor")
    field_actor = command(
        "field-actor", commands.field_actor, "train a bundle's field actor by self-play", "bundle"
    )
    field_actor.add_argument("--event", help="take [rules.field] from this event, by name or file")
    for sub in (fit, laps, surrogates, actor, everything, field_actor):
        sub.add_argument("--workers", type=count, default=max(2, min(os.cpu_count() or 2, 8)))
        sub.add_argument("--seed", type=count, default=0)
        sub.add_argument(
            "--quick", action="store_true", help="a rough run of seconds, to try the chain"
        )
        if sub is not fit:
            sub.add_argument("--out", type=Path, required=True)
    for sub in (surrogates, everything):
        sub.add_argument(
            "--table",
            type=Path,
            required=sub is surrogates,
            help="laps: .npz, or your own CSV or XLSX",
        )
        sub.add_argument(
            "--networks", choices=("ours", "paper"), default="ours", help="the surrogates' form"
        )
    for sub in (actor, everything):
        sub.add_argument("--recipe", choices=RECIPES, default="ours")
        sub.add_argument(
            "--reward", choices=REWARDS, default=Recipe.reward, help="soft or hard penalties"
        )
    for sub in (actor, everything, field_actor):
        usual = SELF_PLAY_RECIPE.updates if sub is field_actor else Recipe.updates
        sub.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
        budget = sub.add_mutually_exclusive_group()
        budget.add_argument(
            "--updates", type=count, help=f"learner updates ({usual:,} in our recipe)"
        )
        budget.add_argument("--minutes", type=number, help="processor time, in place of --updates")
        sub.add_argument("--resume", action="store_true", help="go on from the last checkpoint")

    field = command("field", commands.field, "fit [rules.field] to the timing of real races")
    forecast = command("forecast", commands.forecast, "score or fit the forecast on real races", "")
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

    benchmark = command(
        "benchmark", commands.benchmark, "measure a bundle beside its peers", "bundle"
    )
    benchmark.add_argument(
        "--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS, help="all unless given"
    )
    benchmark.add_argument("--count", type=count, help="states or races in each part")
    benchmark.add_argument("--cache", type=Path, help="a file that keeps the reference optima")
    races = benchmark.add_argument_group("the gauntlet and steadiness")
    races.add_argument("--seed-set", choices=("report", "tuning"), default="report")
    races.add_argument("--callers", nargs="+", choices=CALLERS, help="all at hand unless given")
    races.add_argument("--release", type=Path, metavar="TREE", help="a checkout of release 0.2.0")
    races.add_argument("--workers", type=count, default=1)
    races.add_argument("--results", type=Path, metavar="FOLDER", help="keeps each race's result")
    races.add_argument("--trace", type=count, metavar="SEED", help="show one race lap by lap")

    study = command("study", commands.study, "run the paper's experiments beside ours", "bundle")
    study.add_argument("--out", type=Path, required=True, help="a folder; runs done there are kept")
    study.add_argument(
        "--minutes",
        type=number,
        default=10.0,
        help="a main run's processor time; others scale with it",
    )
    study.add_argument("--seeds", type=count, default=3)
    study.add_argument(
        "--decisions",
        nargs="+",
        type=number,
        default=[0.1, 1.0, 10.0],
        metavar="S",
        help="MDIS's seconds a decision",
    )
    study.add_argument(
        "--only",
        nargs="*",
        choices=PARTS,
        default=PARTS,
        help="all unless given; none for just the report",
    )
    study.add_argument("--jobs", type=count, default=os.cpu_count() or 1, help="runs at a time")
    study.add_argument("--quick", action="store_true", help="small replays and tables, to try it")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return run(_parser(), arguments)
    except KeyboardInterrupt:
        print(
            "liftcoast-train: stopped; --resume goes on from the last checkpoint, as study always does",
            file=sys.stderr,
        )
        return 130
    except ModuleNotFoundError as error:
        print(f"liftcoast-train: {error.name} is missing; install the train extra", file=sys.stderr)
        return 1
    except (ChildDiedError, OSError) as error:
        print(f"liftcoast-train: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
