import ctypes
import errno
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from liftcoast.bundle.bundle import Bundle
from liftcoast.cli import main
from liftcoast.pitwall import log_tables

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if sys.platform == "win32":  # where Qt, offscreen, finds no font by itself
    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--renew", action="store_true", help="store the reference races' calls anew")


def pytest_runtest_setup(item):
    if sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version"):
        for fault in item.iter_markers("wine_fault"):
            pytest.skip(f"a fault of Wine's: {fault.args[0]}")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("LIFTCOAST_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def subnormal_floats():
    """Training turns them off for its whole process, and hypothesis refuses to run without them."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)


@pytest.fixture(scope="session")
def bundles():
    return cache(Bundle)


@pytest.fixture(scope="session")
def paper(bundles):
    return bundles("marrakesh-paper")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def reference_data():
    if not (folder := os.environ.get("LIFTCOAST_REFERENCE_DATA")):
        pytest.skip("LIFTCOAST_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write_file


@pytest.fixture
def disk_full():
    """Inside it, nothing can be saved. Windows cannot limit a program so, and there it is imitated."""

    @contextmanager
    def limited():
        import resource

        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    @contextmanager
    def imitated():
        def add_entries(database, *entries, add=log_tables.add_entries):
            add(database, *entries)
            if database.execute("PRAGMA database_list").fetchone()[2]:  # it is not in memory
                raise sqlite3.OperationalError("database or disk is full")

        with (
            mock.patch.object(log_tables, "add_entries", add_entries),
            mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device")),
        ):
            yield

    return imitated if sys.platform == "win32" else limited


@pytest.fixture
def held_open(monkeypatch):
    """Opens a file as another program would. Windows then moves neither it nor a folder above it."""
    files = []

    def refuse_or_replace(old, new, replace=Path.replace):
        held = [Path(file.name) for file in files if not file.closed]
        if any(path.is_relative_to(moved) for path in held for moved in (old, new)):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(old, new)

    def hold(path):
        files.append(path.open("rb"))
        return files[-1]

    monkeypatch.setattr(Path, "replace", refuse_or_replace)  # Wine too would move the folder
    yield hold
    for file in files:
        file.close()


PRESS_ON_WINDOWS = """
import ctypes, os, sys
windows, (process, key) = ctypes.windll.kernel32, map(int, sys.argv[1:])
windows.FreeConsole()
assert windows.AttachConsole(process)
stay = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(lambda _: 1)
assert windows.SetConsoleCtrlHandler(stay, True) and windows.GenerateConsoleCtrlEvent(key, 0)
os._exit(0)  # or the key could reach `stay` as Python shuts down
"""


class InTerminal(subprocess.Popen):
    """A program in a terminal of its own, whose keys reach it and all its children."""

    def __init__(self, command, **options):
        no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        super().__init__(command, start_new_session=True, creationflags=no_window, **options)

    def press(self, key):
        if sys.platform == "win32":
            number = ["ctrl-c", "ctrl-break"].index(key)
            presser = [sys.executable, "-c", PRESS_ON_WINDOWS, str(self.pid), str(number)]
            subprocess.run(presser, capture_output=True)
        else:  # which has no Ctrl+Break, and a polite kill in its place
            os.killpg(self.pid, {"ctrl-c": signal.SIGINT, "ctrl-break": signal.SIGTERM}[key])

    def __exit__(self, *error):
        self.kill()
        super().__exit__(*error)


@pytest.fixture(scope="session")
def in_terminal():
    return InTerminal


@pytest.fixture(
    params=[
        "ctrl-c",
        pytest.param("ctrl-break", marks=pytest.mark.wine_fault("it cannot send Ctrl+Break")),
    ]
)
def stop_key(request):
    return request.param


class Command:
    def __init__(self, capsys):
        self._capsys = capsys

    def text(self, *arguments):
        status = main(list(map(str, arguments)))
        out, err = self._capsys.readouterr()
        assert (status, err) == (0, "")
        return out

    def json(self, *arguments):
        return [json.loads(line) for line in self.text(*arguments, "--json").splitlines()]

    def refusal(self, *arguments):
        status = main(list(map(str, arguments)))
        out, err = self._capsys.readouterr()
        assert (status, out, err.count("\n")) == (2, "", 1)
        return err


@pytest.fixture
def command(capsys):
    """`liftcoast`, run in this process."""
    return Command(capsys)
