"""Limits that only Windows has, imitated here."""

import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.manifest import ACTOR_FILE
from liftcoast_training import processes
from liftcoast_training.publish import publish
from liftcoast_training.rl.metrics import write_metrics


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


def test_training_goes_on_while_a_spreadsheet_holds_its_metrics(tmp_path, monkeypatch, capsys):
    def held(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "replace", held)
    write_metrics(tmp_path, [SimpleNamespace(row=(1,), losses=SimpleNamespace(_fields=()))])
    assert "Access is denied; training goes on" in capsys.readouterr().err


def test_a_bundle_is_replaced_from_inside_its_own_folder(paper, bundles, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(paper.folder, tmp_path / "bundle"))
    actor = bundles("berlin-2024").files[ACTOR_FILE]
    publish(Path(), paper.manifest, {**paper.files, ACTOR_FILE: actor})
    assert Bundle(Path()).files[ACTOR_FILE] == actor
