"""The subcommands of `liftcoast-train`. Each imports only the libraries that it needs."""

from argparse import Namespace
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from liftcoast.bundle.manifest import work_folder
from liftcoast.errors import InputError, require_between, require_count
from liftcoast_training.effort import FULL, QUICK, Effort
from liftcoast_training.paper.recipe.settings import RECIPES
from liftcoast_training.rl.recipe import SELF_PLAY_RECIPE, Recipe

_MINUTES = 0.001, 10_000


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
        require_between("--minutes", options.minutes, *_MINUTES)
    names = ("seed", "workers", "reward", "minutes")
    chosen = {name: getattr(options, name) for name in names if name in options}
    return replace(recipe, updates=options.updates or recipe.updates, **chosen)


def new(options: Namespace) -> None:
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


def line(options: Namespace) -> None:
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


def fit(options: Namespace) -> None:
    from liftcoast_training.calibration import fit_event, write_figures
    from liftcoast_training.events import find_event, open_event

    event, line, _ = open_event(options.event)
    require_count("--workers", options.workers, 1, 256)
    values = fit_event(event, line, options.workers, print)
    print("Fitted:", ", ".join(f"{name} = {value}" for name, value in values.items()))
    if options.write:
        write_figures(find_event(options.event), values)


def laps(options: Namespace, out: Path | None = None) -> None:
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


def surrogates(options: Namespace, out: Path | None = None) -> None:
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
    )


def actor(options: Namespace) -> None:
    from liftcoast.bundle.bundle import Bundle
    from liftcoast_training.paper.agents import AGENTS
    from liftcoast_training.publish import require_replaceable
    from liftcoast_training.rl.stage import make_actor_bundle
    from liftcoast_training.rl.trainer import choose_device

    require_replaceable(options.out)
    recipe, device = _recipe(options), choose_device(options.device)
    make_actor_bundle(
        Bundle(options.bundle), AGENTS[recipe.agent], recipe, device, options.out, options.resume
    )


def field_actor(options: Namespace) -> None:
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
    make_field_actor_bundle(bundle, recipe, device, options.out, options.resume)


def everything(options: Namespace) -> None:
    from liftcoast.bundle.bundle import Bundle
    from liftcoast.event.event import read_event
    from liftcoast_training.events import find_event
    from liftcoast_training.publish import require_replaceable
    from liftcoast_training.rl.trainer import CHECKPOINT_FILE, choose_device

    require_replaceable(options.out)
    _recipe(options)  # bad options are refused before the long work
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
            laps(options, options.table)
        surrogates(options, options.bundle)
    actor(options)


def field(options: Namespace) -> None:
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


def forecast(options: Namespace) -> None:
    from liftcoast_training.field import past_races, stage

    groups = {str(path): past_races.read_races([path]) for path in options.timing}
    races = [race for group in groups.values() for race in group]
    require_count("the number of races", len(races), 2, 500)
    require_count("--folds", options.folds, 2, 500)
    if options.out:
        stage.write_weights(options.out, races)
    else:
        print(*stage.forecast_lines(groups, options.folds, options.plot), sep="\n")


def benchmark(options: Namespace) -> None:
    from liftcoast.bundle.bundle import Bundle
    from liftcoast_training.benchmarks.gauntlet.parts import PARTS
    from liftcoast_training.benchmarks.gauntlet.runner import Runner

    if options.count is not None:
        require_count("--count", options.count, 1, 100_000)
    bundle, setting = Bundle(options.bundle), None
    runner = Runner(
        bundle.folder,
        options.count,
        options.seed_set,
        options.callers,
        options.release,
        options.workers,
        options.results,
        options.trace,
    )
    for part in options.only:
        print(f"\n{part}", flush=True)
        if part in PARTS:
            lines = PARTS[part](runner)
        elif part in ("position", "ranking"):
            from liftcoast_training.benchmarks.position import parts

            lines = getattr(parts, part)(bundle, options.count)
        else:
            from liftcoast_training.benchmarks.setting import BenchmarkSetup  # which needs casadi

            setting = setting or BenchmarkSetup(bundle, options.count, options.cache)
            lines = import_module(f"liftcoast_training.benchmarks.{part}").measure(setting)
        for line in lines:
            print(f"  {line}", flush=True)


def study(options: Namespace) -> None:
    from liftcoast.bundle.bundle import Bundle
    from liftcoast_training.paper.study.programme import OPTIMUM, programme
    from liftcoast_training.paper.study.report import write_report
    from liftcoast_training.paper.study.schedule import work_through

    require_between("--minutes", options.minutes, *_MINUTES)
    require_count("--seeds", options.seeds, 1, 100)
    require_count("--jobs", options.jobs, 1, 256)
    for decision_s in options.decisions:
        require_between("--decisions", decision_s, 0.001, 3600, "s")
    bundle = Bundle(options.bundle)
    runs = programme(options.minutes, options.seeds, options.decisions, options.quick)
    chosen = [run for run in runs if run.part in (*options.only, OPTIMUM)]
    work_through(chosen, bundle, options.out, options.jobs)
    write_report(runs, bundle, options.out)
    print(f"Wrote the tables and plots to {options.out}")
