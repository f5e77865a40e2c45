"""Training under the limits that only Windows has, which are imitated elsewhere."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.manifest import ACTOR_FILE, MANIFEST_FILE
from liftcoast.errors import InputError
from liftcoast_training import processes
from liftcoast_training.lapsim import ipopt
from liftcoast_training.publish import publish
from liftcoast_training.rl.metrics import (
    CURVE_FILE,
    METRICS_FILE,
    plot_learning_curve,
    write_metrics,
)


def test_a_pool_has_no_more_processes_than_windows_allows(monkeypatch):
    sizes = []

    class Pool(processes.ProcessPoolExecutor):
        def __init__(self, size, *rest):
            sizes.append(size)
            monkeypatch.undo()
            super().__init__(1, *rest)

    monkeypatch.setattr(processes, "ProcessPoolExecutor", Pool)
    monkeypatch.setattr(sys, "platform", "win32")
    with processes.process_pool(128, "a process"):
        assert sizes == [61]


def test_training_goes_on_while_its_metrics_and_its_curve_are_open(tmp_path, capsys, held_open):
    history = [SimpleNamespace(row=(1,), updates=1, losses=SimpleNamespace(_fields=(), loss_s=1))]
    curves = SimpleNamespace(labels={"loss_s": "loss"}, logarithmic=False, axis="s")
    for name in (METRICS_FILE, CURVE_FILE):
        (tmp_path / name).write_bytes(b"earlier")
        held_open(tmp_path / name)
    write_metrics(tmp_path, history)
    plot_learning_curve(tmp_path, history, curves)
    assert capsys.readouterr().err.count("close it there; training goes on") == 2
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"] * 2


def test_a_bundle_is_replaced_from_inside_its_own_folder(paper, bundles, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(paper.folder, tmp_path / "bundle"))
    actor = bundles("berlin-2024").files[ACTOR_FILE]
    publish(Path(), paper.manifest, {**paper.files, ACTOR_FILE: actor})
    assert Bundle(Path()).files[ACTOR_FILE] == actor


@pytest.fixture
def folder(paper, tmp_path):
    return shutil.copytree(paper.folder, tmp_path / "bundle")


def test_a_bundle_is_replaced_while_files_in_it_are_open(paper, bundles, folder, held_open):
    (folder / "notes.txt").write_bytes(b"mine")
    held_open(folder / "notes.txt")
    held_open(folder / "event.toml")
    in_a_window, actor = Bundle(folder), bundles("berlin-2024").files[ACTOR_FILE]
    publish(folder, paper.manifest, {**paper.files, ACTOR_FILE: actor})
    assert Bundle(folder).files[ACTOR_FILE] == actor and in_a_window.whole == paper.whole
    assert (folder / "notes.txt").read_bytes() == b"mine"
    assert list(folder.parent.iterdir()) == [folder]


def test_a_bundle_that_cannot_be_replaced_stays_whole(paper, folder, held_open):
    held_open(folder / MANIFEST_FILE)
    with pytest.raises(InputError, match=f"{MANIFEST_FILE}.*close it there"):
        publish(folder, paper.manifest, {**paper.files, ACTOR_FILE: b"new", "more.json": b"{}"})
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == paper.whole


SLOW_POOL = """
import sys, time
from liftcoast_training import cli, processes

def say_and_wait(seconds):
    print("begun", flush=True)
    time.sleep(seconds)

def work(*_):
    with processes.process_pool(1, "a process") as pool:
        pool.submit(say_and_wait, 600).result()

if __name__ == "__main__":
    cli.run = work
    sys.exit(cli.main([]))
elif sys.argv[1] == "importing":
    say_and_wait(3)
"""


@pytest.mark.parametrize("worker", ["importing", "working"])
def test_a_key_stops_the_workers_without_a_traceback(write, in_terminal, stop_key, worker):
    command = [sys.executable, write(SLOW_POOL, "slow.py"), worker]
    with in_terminal(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert run.stdout.readline().strip() == b"begun"
        children = psutil.Process(run.pid).children(recursive=True)
        run.press(stop_key)
        said = run.communicate(timeout=60)[1].decode()
    assert (run.returncode, said.count("\n")) == (130, 1) and "stopped" in said, said
    assert all(child.status() == "zombie" for child in psutil.wait_procs(children, 10)[1])


def test_casadi_is_shown_its_plugins_in_a_folder_with_an_accent(monkeypatch):
    monkeypatch.setenv("PATH", "others")
    monkeypatch.setattr(ipopt.ca, "__file__", "José/casadi/__init__.py")
    monkeypatch.setattr(sys, "platform", "win32")
    runpy.run_path(ipopt.__file__)
    assert os.environ["PATH"].split(";") == [str(Path("José/casadi")), "others"]
