"""Working through the programme: some runs at a time, each in a process of its own."""

from concurrent.futures import as_completed
from pathlib import Path

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast_training.paper.study.folder import StudyFolder
from liftcoast_training.paper.study.programme import Run, SearchRun
from liftcoast_training.paper.study.runs import carry_out
from liftcoast_training.processes import process_pool


def work_through(runs: list[Run], bundle: Bundle, folder: Path, jobs: int) -> None:
    if bundle.event.rules.pit_boost:
        raise InputError(f"{bundle.manifest.name} has Pit Boost, which the paper's methods lack")
    study = StudyFolder(bundle, folder)
    waiting = [run for run in runs if study.load(run) is None]
    done = len(runs) - len(waiting)
    print(f"{done} of {len(runs)} runs are done.", flush=True)
    with process_pool(jobs, "a run's process") as pool:
        for searching in (False, True):  # a search needs its prior
            futures = {
                pool.submit(carry_out, run, bundle.address, folder): run
                for run in waiting
                if isinstance(run, SearchRun) == searching
            }
            for future in as_completed(futures):
                future.result()
                done += 1
                print(f"{done} of {len(runs)}: {futures[future].name}", flush=True)
