"""The scripts that set up a checkout and build the app."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

INSTALLER = Path(__file__).parents[2] / "installer"


def script(name):
    spec = importlib.util.spec_from_file_location(name, INSTALLER / f"{name}.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.fixture
def bootstrap(tmp_path):
    module = script("bootstrap")
    module.ENVIRONMENT, module.SCRIPTS = tmp_path / ".venv", tmp_path / ".venv/bin"
    return module


@pytest.fixture
def without_qt(bootstrap, monkeypatch):
    """A user who is not root, on a Linux that lacks one of Qt's libraries."""
    bootstrap.QT_LIBRARIES = {"libabsent.so.9": "libabsent9"}
    bootstrap.call = bootstrap.provide_environment = lambda *_: None
    monkeypatch.setattr(os, "geteuid", lambda: 1000, raising=False)
    monkeypatch.setattr(sys, "platform", "linux")


def test_without_root_the_line_that_installs_qts_libraries_is_printed(bootstrap, without_qt):
    for command in ("plan", "live", "debrief", "forecast"):
        bootstrap.main("run", command)
    with pytest.raises(SystemExit, match="sudo apt-get install libabsent9"):
        bootstrap.main("run")


@pytest.mark.parametrize("existed", [False, True])
@pytest.mark.parametrize("fault", [SystemExit(1), KeyboardInterrupt()], ids=repr)
def test_a_failed_setup_removes_only_an_environment_that_it_made(bootstrap, capsys, existed, fault):
    def make_it_and_fail_to_install(*command):
        bootstrap.SCRIPTS.mkdir(parents=True, exist_ok=True)
        if "install" in command:
            raise fault

    if existed:
        bootstrap.ENVIRONMENT.mkdir()
    bootstrap.call = make_it_and_fail_to_install
    with pytest.raises(type(fault)):
        bootstrap.main("run", "plan")
    assert bootstrap.ENVIRONMENT.exists() == existed
    assert not list(bootstrap.ENVIRONMENT.glob("installed-*"))
    assert "did not finish" in capsys.readouterr().err


SLOW_TO_STOP = """
import time
try:
    print("begun", flush=True)
    time.sleep(60)
except KeyboardInterrupt:
    time.sleep(0.5)
    print("saved")
"""


def test_after_ctrl_c_a_task_is_left_to_stop_by_itself(in_terminal):
    code = "import sys, bootstrap; bootstrap.call(sys.executable, '-c', sys.argv[1])"
    command = [sys.executable, "-c", code, SLOW_TO_STOP]
    with in_terminal(command, cwd=INSTALLER, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline().strip() == b"begun"
        run.press("ctrl-c")
        assert (run.stdout.read().strip(), run.wait()) == (b"saved", 0)


def test_the_app_carries_the_licences_of_all_that_is_in_it(tmp_path):
    build_app, folder = script("build_app"), tmp_path / "licences"
    modules = ["json", "liftcoast.cli", "onnxruntime.capi", "PySide6", "xlsxwriter.chart"]
    build_app.write_licences(folder, build_app.bundled_distributions(modules))
    text = {path.name: path.read_text("utf-8") for path in folder.rglob("*.txt")}
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text["LGPL-3.txt"]
    assert "TERMS AND CONDITIONS" in text["GPL-3.txt"]
    assert "Python Software Foundation" in text["Python.txt"] and "ThirdPartyNotices.txt" in text
    listed = [line.split()[0].lower() for line in text["INDEX.txt"].splitlines()]
    assert listed == ["onnxruntime", "pyside6_essentials", "python", "xlsxwriter"]
