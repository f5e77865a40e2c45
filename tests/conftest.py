import json
import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from liftcoast.bundle.bundle import Bundle
from liftcoast.cli import main

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--renew", action="store_true", help="store the reference races' calls anew")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("LIFTCOAST_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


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
