"""`liftcoast-train`. Each stage imports its own libraries, so none needs another's."""

import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from liftcoast.command import Parser, count, number, run
from liftcoast.errors import require_count
from liftcoast.strategy.manifest import work_folder
from liftcoast_training.apex.recipe import Recipe
from liftcoast_training.processes import ChildDiedError

TEMPLATES = ("gen2", "gen3", "gen4", "gen4-sprint")
BENCHMARKS = ("speed", "plans", "simulator", "trainer", "races", "seeds")


class Effort(NamedTuple):
    targets: int
    fit_steps: int
    recipe: Recipe


_FULL = Effort(66, 150, Recipe())
_QUICK = Effort(
    5,
    25,
    Recipe(updates=200, updates_between_evaluations=100, evaluation_states=12, replay_rows=2**14),
)


def _effort(options: Namespace) -> Effort:
    require_count("--workers", options.workers, 1, 256)
    require_count("--seed", options.seed, 0, 10**9)
    effort = _QUICK if options.quick else _FULL
    updates = getattr(options, "updates", None)
    if updates is not None:
        require_count("--updates", updates, 1, 10**8)
    recipe = replace(effort.recipe, seed=options.seed, workers=options.workers)
    return effort._replace(recipe=replace(recipe, updates=updates or recipe.updates))


def _new(options: Namespace) -> None:
    from liftcoast_training.new_event import write_event

    placement = {
        "start_m": options.start_m,
        "reverse": options.reverse,
        "length_m": options.length_m,
    }
    circuit = {key: value for key, value in placement.items() if value}
    title = options.title or options.event.stem
    event = write_event(
        options.event,
        options.template,
        options.outline,
        title,
        circuit,
        options.attack_zone,
        options.laps,
    )
    low_kwh, high_kwh = event.ranges.epl_kwh
    print(
        f"{event.rules.laps} laps of about {event.rules.typical_lap_s} s, "
        f"EPL from {low_kwh} to {high_kwh} kWh.\n"
        f"Wrote {options.event}; check the circuit in {options.event.with_suffix('.png')}"
    )


def _line(options: Namespace) -> None:
    import msgspec

    from liftcoast.files import replace_file
    from liftcoast_training.events import open_event
    from liftcoast_training.lapsim.preview import draw_preview

    event, line, outline = open_event(options.event)
    if options.out:
        replace_file(options.out, msgspec.json.encode(line) + b"\n")
    if options.preview:
        draw_preview(options.preview, event, line, outline)
    print(f"The racing line is {line.length_m:,.0f} m long.")


def _fit(options: Namespace) -> None:
    from liftcoast_training.calibration import fit_event, write_figures
    from liftcoast_training.events import find_event, open_event

    event, line, _ = open_event(options.event)
    values = fit_event(event, line, _effort(options).recipe.workers, print)
    print("Fitted:", ", ".join(f"{name} = {value}" for name, value in values.items()))
    if options.write:
        write_figures(find_event(options.event), values)


def _laps(options: Namespace, out: Path | None = None) -> None:
    from liftcoast_training.events import open_event
    from liftcoast_training.lapsim.sweep import simulate_table

    event, line, _ = open_event(options.event)
    table = simulate_table(event, line, _effort(options).targets, options.workers, options.seed)
    table.save(out or options.out)
    print(
        f"Simulated {len(table.inputs):,} rows; {len(table.failures)} solves failed.",
        *table.failures,
        sep="\n  ",
    )


def _surrogates(options: Namespace, out: Path | None = None) -> None:
    from liftcoast_training.events import find_event
    from liftcoast_training.surrogates.stage import make_surrogate_bundle

    name, steps = options.out.resolve().name, _effort(options).fit_steps
    make_surrogate_bundle(
        find_event(options.event), options.table, out or options.out, name, steps, options.seed
    )


def _actor(options: Namespace) -> None:
    from liftcoast.strategy.bundle import Bundle
    from liftcoast_training.apex.stage import make_actor_bundle
    from liftcoast_training.apex.trainer import choose_device
    from liftcoast_training.publish import require_replaceable

    require_replaceable(options.out)
    recipe, device = _effort(options).recipe, choose_device(options.device)
    make_actor_bundle(Bundle(options.bundle), recipe, device, options.out, options.resume)


def _all(options: Namespace) -> None:
    from liftcoast.errors import InputError
    from liftcoast.race.event import read_event
    from liftcoast.strategy.bundle import Bundle
    from liftcoast_training.apex.trainer import CHECKPOINT_FILE, choose_device
    from liftcoast_training.events import find_event
    from liftcoast_training.publish import require_replaceable

    require_replaceable(options.out)
    choose_device(options.device)
    event, work = read_event(find_event(options.event)), work_folder(options.out)
    options.bundle = work / "surrogates"
    options.resume = options.resume and (work / CHECKPOINT_FILE).exists()
    if options.resume and not options.table and Bundle(options.bundle).event != event:
        raise InputError(f"{options.event} has changed since {work} was made; run without --resume")
    if not options.resume:
        work.mkdir(parents=True, exist_ok=True)
        (work / CHECKPOINT_FILE).unlink(missing_ok=True)
        if not options.table:
            options.table = work / "laps.npz"
            _laps(options, options.table)
        _surrogates(options, options.bundle)
    _actor(options)


def _benchmark(options: Namespace) -> None:
    from liftcoast.strategy.bundle import Bundle
    from liftcoast_training.benchmarks.setting import Setting

    if options.count is not None:
        require_count("--count", options.count, 1, 100_000)
    setting = Setting(Bundle(options.bundle), options.count, options.cache)
    for part in options.only:
        print(f"\n{part}", flush=True)
        for line in import_module(f"liftcoast_training.benchmarks.{part}").measure(setting):
            print(f"  {line}", flush=True)


def _parser() -> Parser:
    parser = Parser(prog="liftcoast-train", description="From an event file to a trained bundle.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, action: Callable[[Namespace], None], summary: str, source: str = "event"
    ) -> Parser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(run=action)
        if source:
            sub.add_argument(
                source,
                help="a shipped name, or " + ("a TOML file" if source == "event" else "a folder"),
            )
        return sub

    new = command("new", _new, "write a commented event file for a circuit", "")
    new.add_argument("event", type=Path, help="the TOML file to write")
    new.add_argument("--template", choices=TEMPLATES, required=True)
    new.add_argument("--outline", type=Path, required=True, help="GeoJSON, GPX, KML or CSV")
    new.add_argument("--title")
    new.add_argument("--start-m", type=number, help="the start line's distance along the outline")
    new.add_argument("--reverse", action="store_true", help="race against the order of the points")
    new.add_argument("--length-m", type=number, help="scale the outline to this official length")
    new.add_argument("--attack-zone", type=number, default=0.3, help="as a share of the lap")
    new.add_argument("--laps", type=count, help="worked out from the pace unless given")

    line = command("line", _line, "work out the racing line, and draw or save it")
    line.add_argument("--preview", type=Path, help="a PNG file to draw")
    line.add_argument("--out", type=Path, help="a file to save it in, ending in racing_line.json")

    fit = command("fit", _fit, "fit the figures named under [fit] to its race and lap times")
    fit.add_argument("--write", action="store_true", help="put the result into the event file")
    laps = command("laps", _laps, "simulate optimal laps into a table (.npz)")
    surrogates = command(
        "surrogates", _surrogates, "fit the surrogates into a bundle without an actor"
    )
    actor = command("actor", _actor, "train a bundle's actor", "bundle")
    everything = command("all", _all, "run laps, surrogates and actor")
    for sub in (fit, laps, surrogates, actor, everything):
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
    for sub in (actor, everything):
        sub.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
        sub.add_argument(
            "--updates", type=count, help=f"learner updates (default {Recipe.updates:,})"
        )
        sub.add_argument("--resume", action="store_true", help="go on from the last checkpoint")

    benchmark = command("benchmark", _benchmark, "measure a bundle beside its peers", "bundle")
    benchmark.add_argument(
        "--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS, help="all unless given"
    )
    benchmark.add_argument("--count", type=count, help="states or races in each part")
    benchmark.add_argument("--cache", type=Path, help="a file that keeps the reference optima")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return run(_parser(), arguments)
    except KeyboardInterrupt:
        print(
            "liftcoast-train: stopped; --resume goes on from the last checkpoint", file=sys.stderr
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
