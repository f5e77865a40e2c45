"""The subcommands that train a bundle."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from liftcoast.bundle.manifest import work_folder
from liftcoast.cli.parser import count, number
from liftcoast.errors import InputError, require_between, require_count
from liftcoast_training.commands.options import MINUTES, Subcommands, add_command, add_workers
from liftcoast_training.effort import FULL, QUICK, Effort
from liftcoast_training.paper.recipe.settings import RECIPES
from liftcoast_training.progress import Report, begin_stage, unreported
from liftcoast_training.rl.recipe import REWARDS, SELF_PLAY_RECIPE, Recipe

if TYPE_CHECKING:
    from liftcoast.bundle.bundle import Bundle


def add_commands(subcommands: Subcommands) -> None:
    laps = add_command(subcommands, "laps", _laps, "simulate optimal laps into a table (.npz)")
    surrogates = add_command(
        subcommands, "surrogates", _surrogates, "fit the surrogates into a bundle without an actor"
    )
    actor = add_command(subcommands, "actor", _actor, "train a bundle's actor", "bundle")
    everything = add_command(subcommands, "all", _everything, "run laps, surrogates and actor")
    field_actor = add_command(
        subcommands,
        "field-actor",
        _field_actor,
        "train a bundle's field actor by self-play",
        "bundle",
    )
    field_actor.add_argument("--event", help="take [rules.field] from this event, by name or file")
    everything.add_argument(
        "--field-actor", action="store_true", help="go on to train the field actor too"
    )
    for sub in (laps, surrogates, actor, everything, field_actor):
        add_workers(sub)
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
            "--updates",
            type=count,
            help=f"exactly this many learner updates; without it, as many as help, up to {usual:,}",
        )
        budget.add_argument("--minutes", type=number, help="processor time, in place of --updates")
        sub.add_argument("--resume", action="store_true", help="go on from the last checkpoint")


def _effort(options: Namespace) -> Effort:
    require_count("--workers", options.workers, 1, 256)
    require_count("--seed", options.seed, 0, 10**9)
    return QUICK if options.quick else FULL


def _recipe(options: Namespace, full: Recipe | None = None) -> Recipe:
    full = full or RECIPES[options.recipe]
    recipe = full.quick() if _effort(options) is QUICK else full
    if options.updates is not None:
        require_count("--updates", options.updates, 1, 10**8)
    if options.minutes is not None:
        require_between("--minutes", options.minutes, *MINUTES)
    names = ("seed", "workers", "reward", "minutes")
    chosen = {name: getattr(options, name) for name in names if name in options}
    return replace(recipe, updates=options.updates or recipe.updates, **chosen)


def _while_it_helps(options: Namespace, recipe: Recipe) -> bool:
    """A budget that is given is spent exactly, and so is the published method's."""
    return options.updates is None and options.minutes is None and recipe.agent != "paper"


def _laps(options: Namespace, out: Path | None = None, report: Report = unreported) -> None:
    from liftcoast_training.events import open_event
    from liftcoast_training.lapsim.sweep import simulate_table

    event, line, _ = open_event(options.event)
    table = simulate_table(
        event, line, _effort(options).targets, options.workers, options.seed, report
    )
    table.save(out or options.out)
    print(
        f"Simulated {len(table.inputs):,} rows; {len(table.failures)} solves failed.",
        *table.failures,
        sep="\n  ",
    )


def _surrogates(options: Namespace, out: Path | None = None, report: Report = unreported) -> None:
    from liftcoast_training.events import find_event
    from liftcoast_training.paper.shallow_surrogates import FITS
    from liftcoast_training.surrogates.stage import make_surrogate_bundle

    name, steps = options.out.resolve().name, _effort(options).fit_steps
    make_surrogate_bundle(
        find_event(options.event),
        options.table,
        out or options.out,
        name,
        FITS[options.networks],
        options.networks,
        steps,
        options.seed,
        report,
    )


def _actor(options: Namespace, report: Report = unreported) -> None:
    from liftcoast.bundle.bundle import Bundle
    from liftcoast_training.paper.agents import AGENTS
    from liftcoast_training.publish import require_replaceable
    from liftcoast_training.rl.stage import make_actor_bundle
    from liftcoast_training.rl.trainer import choose_device

    require_replaceable(options.out)
    recipe, device = _recipe(options), choose_device(options.device)
    make_actor_bundle(
        Bundle(options.bundle),
        AGENTS[recipe.agent],
        recipe,
        device,
        options.out,
        options.resume,
        report,
        _while_it_helps(options, recipe),
    )


def _field_actor(options: Namespace, report: Report = unreported) -> None:
    from liftcoast.bundle.bundle import Bundle
    from liftcoast_training.events import find_event
    from liftcoast_training.publish import require_replaceable, with_event
    from liftcoast_training.rl.trainer import choose_device
    from liftcoast_training.selfplay.stage import make_field_actor_bundle

    require_replaceable(options.out)
    recipe, device = _recipe(options, SELF_PLAY_RECIPE), choose_device(options.device)
    bundle = Bundle(options.bundle)
    _ = bundle.actor  # the league needs it, so its absence is told before the workers start
    if options.event:
        bundle = with_event(bundle, find_event(options.event), work_folder(options.out) / "event")
    make_field_actor_bundle(
        bundle,
        recipe,
        device,
        options.out,
        options.resume,
        report,
        _while_it_helps(options, recipe),
    )


def _everything(options: Namespace) -> None:
    from liftcoast.bundle.bundle import Bundle
    from liftcoast.event.event import read_event
    from liftcoast_training.event_checks import require_sense
    from liftcoast_training.events import find_event
    from liftcoast_training.publish import require_replaceable
    from liftcoast_training.rl.trainer import CHECKPOINT_FILE, choose_device
    from liftcoast_training.selfplay.stage import field_work_folder

    out, work = options.out, work_folder(options.out)
    require_replaceable(out)
    _recipe(options)  # bad options are refused before the long work
    choose_device(options.device)
    event = read_event(find_event(options.event))
    checkpoint, field_checkpoint = (f / CHECKPOINT_FILE for f in (work, field_work_folder(out)))
    options.bundle = work / "surrogates"
    options.resume = options.resume and checkpoint.exists()
    if options.resume and not options.table and Bundle(options.bundle).event != event:
        raise InputError(f"{options.event} has changed since {work} was made; run without --resume")
    if not options.resume:
        require_sense(options.event, simulated=not options.table)
        work.mkdir(parents=True, exist_ok=True)
        checkpoint.unlink(missing_ok=True)
        field_checkpoint.unlink(missing_ok=True)
        if not options.table:
            options.table = work / "laps.npz"
            _laps(options, options.table, begin_stage(out, "laps", usable=False))
        _surrogates(options, options.bundle, begin_stage(out, "surrogates", usable=False))
    _publish_for_calls(Bundle(options.bundle), out)
    _actor(options, begin_stage(out, "actor", usable=True))
    if options.field_actor:
        # The options that set a budget or a reward were for the single-car actor.
        shared = ("out", "seed", "workers", "quick", "device")
        own = Namespace(bundle=out, event=None, updates=None, minutes=None)
        vars(own).update({name: getattr(options, name) for name in shared})
        own.resume = options.resume and field_checkpoint.exists()
        _field_actor(own, begin_stage(out, "field actor", usable=True))
    begin_stage(out, "done", usable=True)


def _publish_for_calls(bundle: "Bundle", out: Path) -> None:
    """A bundle that has this very event and these surrogates stays, with any actors that it has."""
    from liftcoast.bundle.bundle import Bundle
    from liftcoast_training.publish import publish

    try:
        published = bundle.files.items() <= Bundle(out).files.items()
    except InputError:
        published = False
    if not published:
        publish(out, bundle.manifest, bundle.files)
    print(f"{out} is ready for calls. Training goes on with its actor.", flush=True)
