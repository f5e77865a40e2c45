"""The subcommands that measure a bundle: the benchmarks and the study."""

import os
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from liftcoast.cli.parser import count, number
from liftcoast.errors import require_between, require_count
from liftcoast_training.commands.options import MINUTES, Subcommands, add_command
from liftcoast_training.paper.study.programme import PARTS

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


def add_commands(subcommands: Subcommands) -> None:
    benchmark = add_command(
        subcommands, "benchmark", _benchmark, "measure a bundle beside its peers", "bundle"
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

    study = add_command(
        subcommands, "study", _study, "run the paper's experiments beside ours", "bundle"
    )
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


def _benchmark(options: Namespace) -> None:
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


def _study(options: Namespace) -> None:
    from liftcoast.bundle.bundle import Bundle
    from liftcoast_training.paper.study.programme import OPTIMUM, programme
    from liftcoast_training.paper.study.report import write_report
    from liftcoast_training.paper.study.schedule import work_through

    require_between("--minutes", options.minutes, *MINUTES)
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
