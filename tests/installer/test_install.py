"""The wheel, as a user gets it: away from the checkout, and with no network."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

OFFLINE = """
import sys
def forbid(event, arguments):
    if event.startswith("socket.") and event != "socket.gethostname":
        raise SystemExit(f"the network was touched: {event}")
sys.addaudithook(forbid)
sys.modules.update(torch=None, casadi=None)
import liftcoast, liftcoast_models, liftcoast_resources
from liftcoast.cli import main
assert all(sys.argv[1] in p.__file__ for p in (liftcoast, liftcoast_models, liftcoast_resources))
sys.exit(main(sys.argv[2:]))
"""
PACKAGES = {
    "app/liftcoast": "liftcoast",
    "training/liftcoast_training": "liftcoast_training",
    "models": "liftcoast_models",
    "resources": "liftcoast_resources",
}
LEFT_OVER = shutil.ignore_patterns(".*", "__pycache__", "*.work")


@pytest.fixture(scope="module")
def site(root, tmp_path_factory):
    """The wheel's files, beside the source that it was built from."""
    folder = tmp_path_factory.mktemp("wheel")
    for name in PACKAGES:
        shutil.copytree(root / name, folder / "source" / name, ignore=LEFT_OVER)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(root / name, folder / "source")
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*build, "-w", folder, folder / "source"], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def liftcoast(site, *arguments):
    return subprocess.check_output(
        [sys.executable, "-c", OFFLINE, site, *arguments],
        cwd=site.parent,
        env=os.environ | {"PYTHONPATH": str(site)},
        stdin=subprocess.DEVNULL,
        encoding="utf-8",
    )


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("source", "package"), PACKAGES.items())
def test_the_wheel_holds_every_file(site, source, package):
    """What is missing needs its package, or its kind of data, listed in pyproject.toml."""
    assert files_in(site.parent / "source" / source) - files_in(site / package) == set()
    assert all(path.name.startswith("liftcoast") for path in site.iterdir())


def test_the_wheel_plans_and_exports(site):
    assert "Feasible" in liftcoast(site, "plan", "--event", "monaco-gen4", "--export", "sheet.pdf")
    assert (site.parent / "sheet.pdf").read_bytes().startswith(b"%PDF")


def test_the_wheel_rehearses_the_shipped_race(site):
    text = liftcoast(site, "live", "--demo", "--speed", "1e6")
    assert "Car 7 · the flag has fallen" in text and "Car 8 · the flag has fallen" in text
