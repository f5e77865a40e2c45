import json
import shutil
import subprocess
import sys

import pytest

from liftcoast.bundle.bundle import Bundle, shipped_events
from liftcoast.bundle.driving import PHASES, driving_at
from liftcoast.errors import InputError
from liftcoast.event.event import read_event


@pytest.fixture
def folder(paper, tmp_path):
    return shutil.copytree(paper.folder, tmp_path / "copy")


@pytest.mark.parametrize("name", ["actor.onnx", "surrogate.onnx", "event.toml"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{name} does not match"):
        Bundle(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=name):
        Bundle(folder)


def test_a_newer_bundle_asks_for_an_upgrade(folder):
    (folder / "bundle.json").write_text(json.dumps({"format": 99, "novelty": 1}))
    with pytest.raises(InputError, match=r"format 99.*upgrade"):
        Bundle(folder)


@pytest.mark.parametrize("name", shipped_events())
def test_a_shipped_bundle_is_its_event_file_trained(bundles, root, name):
    bundle = bundles(name)
    accuracy = bundle.manifest.accuracy
    assert bundle.event == read_event(root / "resources/events" / f"{name}.toml")
    assert accuracy.fitted_rows >= 129_000
    assert (
        accuracy.energy_kwh <= 0.003
        and accuracy.lap_time_s <= 0.005
        and accuracy.temp_rise_c <= 0.008
    )
    assert not any(b".py" in bundle.files[graph] for graph in ("actor.onnx", "surrogate.onnx"))


def test_less_energy_means_more_coasting(paper):
    coasting = [
        (driving_at(paper, kwh, 1, False).phases == PHASES.index("coast")).sum()
        for kwh in (1.2, 1.3, 1.5, 2.2)
    ]
    assert coasting == sorted(coasting, reverse=True) and coasting[0] > 5 * coasting[-1]


def test_a_plan_loads_no_heavy_library_and_turns_telemetry_off():
    script = (
        "import os, sys; from liftcoast.cli import main; main(['plan']);"
        "print(os.environ['ORT_DISABLE_TELEMETRY'],"
        "{'torch', 'casadi', 'PySide6', 'pandas', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).splitlines()[-1] == b"1 set()"
