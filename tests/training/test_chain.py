"""`liftcoast-train` as a user runs it, with real processes."""

import csv
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
import torch

from liftcoast import api
from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.progress import TrainingProgress, read_progress
from liftcoast.errors import InputError
from liftcoast_training.baselines.race_program import Start
from liftcoast_training.baselines.reference import Reference
from liftcoast_training.cli import main
from liftcoast_training.commands import train
from liftcoast_training.rl.recipe import SELF_PLAY_RECIPE
from liftcoast_training.rl.trainer import Trainer
from liftcoast_training.surrogates.network import TorchSurrogate, onnx_weights
from liftcoast_training.surrogates.team_table import read_team_table

WITHOUT_CASADI_OR_QT = (
    "import sys; sys.modules.update(casadi=None, PySide6=None);"
    "from liftcoast_training.cli import main; sys.exit(main())"
)


def updates(folder):
    return [
        int(row["updates"])
        for row in csv.DictReader(
            folder.with_suffix(".work").joinpath("metrics.csv").read_text().splitlines()
        )
    ]


@pytest.mark.parametrize("accident", ["ctrl-c", "dead worker", "dead learner"])
def test_an_accident_leaves_no_process_and_no_half_written_bundle(
    paper, tmp_path, accident, in_terminal
):
    folder = shutil.copytree(paper.folder, tmp_path / "bundle")
    arguments = ["actor", str(folder), "--out", str(folder), "--quick", "--updates", "600"]
    with in_terminal(
        [sys.executable, "-c", WITHOUT_CASADI_OR_QT, *arguments], stderr=subprocess.PIPE
    ) as run:
        while not (tmp_path / "bundle.work/metrics.csv").exists():
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.01)
        children = psutil.Process(run.pid).children(recursive=True)
        if accident == "ctrl-c":
            run.press("ctrl-c")
        elif accident == "dead worker":
            next(child for child in children if "spawn_main" in " ".join(child.cmdline())).kill()
        else:
            run.kill()
        said = run.communicate(timeout=60)[1].decode()
    killed = 1 if sys.platform == "win32" else -9
    assert run.returncode == {"ctrl-c": 130, "dead worker": 1, "dead learner": killed}[accident]
    assert "Traceback" not in said and ("--resume" in said or accident == "dead learner")
    assert all(child.status() == "zombie" for child in psutil.wait_procs(children, 10)[1])
    assert Bundle(folder).identity == paper.identity

    if accident == "ctrl-c":
        so_far = (tmp_path / "bundle.work/metrics.csv").read_text()
        assert main([*arguments, "--resume", "--seed", "5"]) == 2
        assert main([*arguments, "--resume"]) == 0
        assert (tmp_path / "bundle.work/metrics.csv").read_text().startswith(so_far)
        assert (
            updates(folder) == [100, 200, 300, 400, 500, 600]
            and Bundle(folder).identity != paper.identity
        )
        assert (tmp_path / "bundle.work/learning_curve.png").exists()


def test_a_folder_that_is_not_a_bundle_is_never_replaced(write, tmp_path, capsys):
    notes = write("mine", "notes.txt")
    assert main(["all", "marrakesh-paper", "--out", str(tmp_path)]) == 2
    assert "other than a bundle" in capsys.readouterr().err and notes.read_text() == "mine"


def team_table(paper, rows):
    """A team's table, sampled from the shipped surrogate."""
    ends = [1.25, 0.51, 0, 0, 20, 15], [2.0, 3.49, 3, 52, 60, 40]
    inputs = np.vstack([ends, np.random.default_rng(0).uniform(*ends, (rows - 2, 6))])
    inputs[:, 1] = inputs[:, 1].round()
    header = (
        "EPL;Power mode;Q mode;Energy left;Battery °C;Ambient °C;Energy used;Lap time (s);Temp rise"
    )
    lines = (
        ";".join(f"{value:.4f}" for value in row)
        for row in np.column_stack([inputs, *paper.surrogate(*inputs.T)])
    )
    return "\n".join([header, *lines]).replace(".", ",")


def test_a_teams_table_replaces_the_simulator(paper, write, tmp_path, capsys):
    table = write(team_table(paper, 1500))
    assert (
        main(
            [
                "surrogates",
                "marrakesh-paper",
                "--table",
                str(table),
                "--out",
                str(tmp_path / "team"),
                "--quick",
            ]
        )
        == 0
    )
    assert "power mode 3:" in capsys.readouterr().out
    assert Bundle(tmp_path / "team").event.ranges.epl_kwh == pytest.approx((1.25, 2.0), abs=0.01)
    assert api.plan(tmp_path / "team", ambient_c=28).race_time_s == pytest.approx(
        api.plan(paper, ambient_c=28).race_time_s, abs=0.4
    )


def test_the_papers_shallow_surrogates_serve_the_planner_the_reference_and_training(
    paper, write, tmp_path
):
    table, folder = write(team_table(paper, 1500)), tmp_path / "shallow"
    options = ["--table", str(table), "--out", str(folder), "--quick", "--networks", "paper"]
    assert main(["surrogates", "marrakesh-paper", *options]) == 0
    bundle = Bundle(folder)
    weights = onnx_weights(bundle.files["surrogate.onnx"])
    assert np.count_nonzero(weights["0.weight"], axis=1).tolist() == [3] * (6 + 6) + [6] * 10
    assert np.count_nonzero(weights["2.weight"], axis=1).tolist() == [6, 6, 10]

    rows = np.array([[1.5, 1, 1, 30, 45, 30], [1.8, 3, 2.5, 10, 55, 20]])
    laps = np.array(bundle.surrogate(*rows.T))
    assert laps == pytest.approx(np.array(paper.surrogate(*rows.T)), abs=0.05)
    in_torch = TorchSurrogate.from_onnx(bundle.files["surrogate.onnx"])(torch.tensor(rows).float())
    assert torch.stack(in_torch).numpy() == pytest.approx(laps, abs=1e-4)
    plan = api.plan(bundle, {"reserve_kwh": 0, "margin_c": 0}, ambient_c=28, battery_c=21)
    best = Reference.of(bundle).optimum(Start.of(plan.request.state))
    assert plan.feasible and plan.race_time_s == pytest.approx(best.race_time_s, abs=0.03)


def test_too_small_a_table_says_what_is_missing(paper, write):
    with pytest.raises(InputError, match="2 energy levels in power mode 1; at least 4"):
        read_team_table(write("energy,lap time\n1.3,81\n1.6,80\n"), paper.event, 0)


def test_retraining_gives_calls_before_its_actors_and_keeps_nothing_of_the_old_car(
    bundles, paper, write, tmp_path, monkeypatch, capsys
):
    def stopped(*_):
        raise KeyboardInterrupt

    out = shutil.copytree(bundles("berlin-2024").folder, tmp_path / "bundle")
    table = write(team_table(paper, 1500))
    arguments = ["all", "marrakesh-paper", "--table", str(table), "--out", str(out), "--quick"]
    arguments += ["--workers", "1", "--updates", "50", "--field-actor"]
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "run", stopped)
        assert main(arguments) == 130
    assert "is ready for calls" in capsys.readouterr().out
    assert read_progress(out) == TrainingProgress("actor", 0, usable=True)
    assert api.plan(out, ambient_c=28).feasible and not list(out.glob("*actor*"))

    small = replace(SELF_PLAY_RECIPE, batch_size=32, races_a_worker=20)
    monkeypatch.setattr(train, "SELF_PLAY_RECIPE", small)
    assert main([*arguments, "--resume"]) == 0
    assert Bundle(out).has_actor and Bundle(out).field_actor
    assert read_progress(out) == TrainingProgress("done", 1, usable=True)
