import importlib.util
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

OFFLINE = """
import sys
def forbid(event, arguments):
    if event.startswith("socket."):
        raise SystemExit(f"the network was touched: {event}")
sys.addaudithook(forbid)
sys.modules.update(torch=None, casadi=None)
import liftcoast, liftcoast_models
from liftcoast.cli import main
print(liftcoast.__file__, liftcoast_models.__file__)
sys.exit(main(["plan", "--event", "monaco-gen4", "--export", "sheet.pdf"]))
"""


def test_the_wheel_plans_and_exports_by_itself_offline(root, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        root,
        source,
        ignore=shutil.ignore_patterns(".*", "build", "dist", "*.work", "*.egg-info", "tests"),
    )
    build = [
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "-w",
        tmp_path,
        source,
    ]
    subprocess.run(build, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = set(wheel.namelist())
    for folder in ("app", "training"):
        assert {
            path.relative_to(source / folder).as_posix() for path in (source / folder).rglob("*.py")
        } <= names
    assert "liftcoast_resources/templates/gen4.toml" in names
    earlier = root / "models/earlier/0.2.0/monaco-gen4"
    assert {
        f"liftcoast_models/earlier/0.2.0/monaco-gen4/{p.name}" for p in earlier.iterdir()
    } <= names
    assert all(name.startswith("liftcoast") for name in names)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output(
        [sys.executable, "-c", OFFLINE], cwd=tmp_path, env=environment
    ).decode()
    assert printed.count(str(tmp_path / "site")) == 2 and (tmp_path / "sheet.pdf").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs system libraries")
def test_without_root_the_bootstrap_prints_the_line_that_installs_qts_libraries(root, monkeypatch):
    spec = importlib.util.spec_from_file_location("bootstrap", root / "installer/bootstrap.py")
    spec.loader.exec_module(bootstrap := importlib.util.module_from_spec(spec))
    monkeypatch.setattr(
        bootstrap, "QT_LIBRARIES", {"libabsent.so.9": "libabsent9", "libc.so.6": "libc6"}
    )
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(SystemExit, match=r"sudo apt-get install libabsent9$"):
        bootstrap.main("run")
