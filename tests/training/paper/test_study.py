import json
import shutil
from functools import partial

import pytest

from liftcoast import api
from liftcoast.planning.planner import Planner
from liftcoast_training.baselines.reference import Reference
from liftcoast_training.cli import main
from liftcoast_training.paper.agents import AGENTS
from liftcoast_training.paper.study import programme as study
from liftcoast_training.paper.study.folder import CriticMap, RaceResult
from liftcoast_training.paper.study.racing import race_from_the_grid
from liftcoast_training.paper.study.runs import optimal_policy
from liftcoast_training.paper.study.tables import critic_errors, patterns


def test_the_default_programme_has_the_stated_budgets():
    runs = study.programme(10, 3, [0.1, 1, 10], quick=False)
    assert len({run.name for run in runs}) == len(runs)
    trainings = [run for run in runs if isinstance(run, study.Training)]
    assert sorted((r.method, r.recipe.seed, r.recipe.minutes) for r in trainings if r.raced) == [
        *((method, seed, 10) for method in ("ours", "sharp", "smooth") for seed in range(3)),
        ("smooth-long", 0, 60),
    ]
    assert {run.decision_s for run in runs if isinstance(run, study.SearchRun)} == {0.1, 1, 10}
    assert {run.recipe.agent for run in trainings} == set(AGENTS)
    for part in ("ablations", "scaling"):  # so that no variation is the base run by another name
        recipes = [run.recipe for run in trainings if run.part == part]
        assert len(set(recipes)) == len(recipes)


def test_a_races_patterns_are_read_off_its_actions():
    epl_kwh = (1.5, 1.5, 1.6, 1.8, *[1.5] * 4, *[1.4] * 7)
    race = RaceResult(
        30, 0, 0, 0, 0, 0, epl_kwh, (0,) * 6 + (1, 2, 3) + (3,) * 6, (1, 1, 2, 3) + (1,) * 11
    )
    assert patterns(race) == ["3", "+0.254", "-0.100", "0.0 0.0 2.0 3.0 3.0"]


def test_a_critics_errors_are_shares_of_the_best_reward():
    seen = CriticMap([1.2, 1.3], [0], predicted=[[940, 920]], actual=[[900, 1000]])
    assert critic_errors(seen) == pytest.approx((40**0.5, -8, 10))


def test_the_optimum_is_driven_whole_from_a_standing_start(bundles):
    berlin = bundles("berlin-2024")
    method = partial(optimal_policy, Reference.of(berlin))
    (race,) = race_from_the_grid(Planner(berlin), method, [25])
    plan = api.plan(berlin, {"reserve_kwh": 0, "margin_c": 0}, ambient_c=25)
    assert race.race_time_s + race.penalty_s == pytest.approx(plan.race_time_s, abs=0.02)


@pytest.fixture
def few_runs(monkeypatch):
    whole = study.programme
    kept = {"sharp", "prior", "mdis-0.001s", "optimum", "without-model-critic"}
    monkeypatch.setattr(study, "programme", lambda *a: [r for r in whole(*a) if r.method in kept])


def test_a_study_runs_resumes_and_reports(few_runs, paper, tmp_path, capsys):
    def run(*more, bundle="marrakesh-paper"):
        options = ["--quick", "--minutes", "0.02", "--seeds", "1", "--decisions", "0.001"]
        return main(["study", bundle, "--out", str(tmp_path), *options, *more])

    assert run() == 0
    tables = (tmp_path / "tables.md").read_text("utf-8")
    rows = [line.strip("| ").split(" | ") for line in tables.split("## ")[1].splitlines()[4:-1]]
    losses = {name: [float(cell) for cell in cells[:3]] for name, *cells in rows}
    assert list(losses) == ["Optimum", "Our planner", "SHARP", "Even split", "MDIS, 0.001 s"]
    assert max(losses["Our planner"]) < 0.02 < min(losses["SHARP"] + losses["Even split"])
    assert "| 2711.54 / 0.000 / 58.00 |" in tables and "| without-model-critic |" in tables
    assert len(list(tmp_path.glob("*.png"))) == 5

    # The paper's actor is an ordinary bundle, which the planner still makes right.
    assert api.plan(tmp_path / "runs/sharp-seed0", ambient_c=30).race_time_s == pytest.approx(
        api.plan(paper, ambient_c=30).race_time_s, abs=0.02
    )
    saved = json.loads((tmp_path / "runs/sharp-seed0.json").read_text())
    assert saved["result"]["training_s"] >= 1.2

    capsys.readouterr()
    shutil.rmtree(tmp_path / "runs/sharp-seed0.work")
    assert run() == 0 and "5 of 5 runs are done" in capsys.readouterr().out
    assert not (tmp_path / "runs/sharp-seed0.work").exists()
    assert run("--minutes", "0.03") == 2 and "another recipe" in capsys.readouterr().err
    assert run(bundle="marrakesh-2020") == 2 and "another event.toml" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["marrakesh-paper", "--minutes", "0"], "--minutes is 0"),
        (["marrakesh-paper", "--decisions", "1", "-1"], "--decisions is -1"),
        (["marrakesh-paper", "--jobs", "0"], "--jobs is 0"),
        (["monaco-gen4"], "Pit Boost"),
    ],
)
def test_a_study_that_cannot_run_is_refused_at_once(tmp_path, capsys, arguments, cause):
    assert main(["study", *arguments, "--out", str(tmp_path / "study")]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "study").exists()
