"""Running many races: the options, the worker processes, and the folder that keeps results."""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace
from tqdm import tqdm

import liftcoast
from liftcoast.errors import InputError, require_count
from liftcoast.files import replace_file
from liftcoast_training.benchmarks.gauntlet.calls import RaceOutcome
from liftcoast_training.benchmarks.gauntlet.jobs import CallerName, Job, run_apart, run_here

FIRST_SEEDS = {"tuning": 0, "report": 1_000_000}
_BATCH_RACES = 100
_SHARED_SOURCES = (
    "calls car jobs lap_table prices race race_control rules stewards troubles yardstick"
)


@dataclass(frozen=True)
class Runner:
    bundle_folder: Path
    count: int | None = None
    seed_set: str = "report"
    callers: Sequence[CallerName] | None = None
    release_tree: Path | None = None
    workers: int = 1
    results_folder: Path | None = None
    traced_seed: int | None = None

    def __post_init__(self) -> None:
        require_count("--workers", self.workers, 1, 256)
        require_count("--trace", self.traced_seed or 0, 0, 10**9)
        tree = self.release_tree
        if "release" in self.chosen and not (tree and (tree / "app/liftcoast/strategy").is_dir()):
            raise InputError("--release must name a checkout of release 0.2.0, commit 882c250")

    @property
    def chosen(self) -> Sequence[CallerName]:
        if self.callers:
            return self.callers
        if self.traced_seed is not None:
            return ("product",)
        return ("product", "release", "rival") if self.release_tree else ("product", "rival")

    def seeds(self, usual_count: int) -> range:
        first = FIRST_SEEDS[self.seed_set]
        return range(first, first + (self.count or usual_count))

    def job(self, caller: CallerName) -> Job:
        tree = str(self.release_tree.absolute()) if self.release_tree else None
        return Job(str(self.bundle_folder), caller, release_tree=tree)

    def run(self, job: Job) -> list[RaceOutcome]:
        apart = self.workers > 1 or job.caller == "release"
        return run_apart(job) if apart else run_here(job)

    def outcomes(self, job: Job, seeds: Sequence[int]) -> list[RaceOutcome]:
        """Races that the results folder holds for this bundle and this code are not run again."""
        path = self.results_folder and self.results_folder / self._file_name(job)
        known: dict[int, RaceOutcome] = {}
        if path and path.exists():
            known = msgspec.json.decode(path.read_bytes(), type=dict[int, RaceOutcome])
        missing = tuple(seed for seed in seeds if seed not in known)
        size = min(-(-len(missing) // self.workers), _BATCH_RACES) or 1
        jobs = [replace(job, seeds=missing[i : i + size]) for i in range(0, len(missing), size)]
        pool = ThreadPoolExecutor(self.workers)
        try:
            batches = pool.map(self.run, jobs) if self.workers > 1 else map(self.run, jobs)
            for batch in tqdm(batches, job.caller, len(jobs), leave=False, disable=None):
                known |= {outcome.seed: outcome for outcome in batch}
                if path:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    replace_file(path, msgspec.json.encode(known))
        finally:
            pool.shutdown(cancel_futures=True)
        return [known[seed] for seed in seeds]

    def _file_name(self, job: Job) -> str:
        here = Path(__file__).parent
        sources = [here / f"{name}.py" for name in (*_SHARED_SOURCES.split(), job.caller)]
        if job.caller == "product":
            sources += sorted(Path(liftcoast.__file__).parent.rglob("*.py"))
        digest = _digest([self.bundle_folder / "bundle.json", *sources], repr(job.margins))
        return f"{self.bundle_folder.name}-{job.races}-{job.caller}-{digest}.json"


def _digest(paths: Iterable[Path], text: str) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths)) + text.encode()).hexdigest()[:12]
