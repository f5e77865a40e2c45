"""When training cuts its learning rates, and when it stops."""

import numpy as np
import pytest

from liftcoast.bundle.bundle import Bundle
from liftcoast_training.cli import main
from liftcoast_training.commands import train
from liftcoast_training.rl.metrics import Losses
from liftcoast_training.rl.plateau import (
    BUDGET_SPENT,
    NOTHING_TO_GAIN,
    STOPPED_IMPROVING,
    Pace,
    pace_after,
)
from liftcoast_training.rl.recipe import SELF_PLAY_RECIPE, Recipe
from liftcoast_training.rl.task import Patience
from liftcoast_training.selfplay.stage import SELF_PLAY, MeanFinish


def pace(*losses_s, cuts=1):
    return pace_after([Losses(0, s, 0, 0) for s in losses_s], Recipe(), Patience(2, 3, cuts))


def test_a_stall_cuts_the_rates_and_a_cut_that_gains_nothing_ends_training():
    assert pace() == pace(1, 0.5, 0.6) == Pace(1.0)
    assert pace(1, 0.5, 0.6, 0.499) == pace(1, 0.5, 0.6, 0.5, 0.5, 0.5) == Pace(1 / 3)
    assert pace(1, 0.5, 0.6, 0.5, 0.5, 0.5, 0.5).stop_reason == STOPPED_IMPROVING


def test_cuts_end_at_the_patience_or_at_the_final_rates():
    assert pace(*[1] * 8, cuts=2) == pytest.approx(Pace(1 / 9))
    assert pace(*[1] * 9, cuts=2).stop_reason == STOPPED_IMPROVING
    assert pace(*[1] * 40, cuts=99) == pytest.approx(Pace(1 / 81, STOPPED_IMPROVING))


def test_a_cut_that_helps_is_followed_by_another():
    assert pace(1, 1, 1, 1, 0.8, 0.8, 0.8) == pytest.approx(Pace(1 / 9))


def test_gains_too_small_to_count_alone_add_up():
    assert pace(*0.98 ** np.arange(40)) == Pace(1.0)


def test_an_actor_as_good_as_the_planner_stops_at_once():
    assert pace(0.5, 0.004).stop_reason == NOTHING_TO_GAIN


@pytest.mark.parametrize(("error", "reason"), [(0.16, STOPPED_IMPROVING), (0.02, None)])
def test_a_field_actors_gain_counts_only_beyond_its_standard_error(error, reason):
    finishes = [MeanFinish(11, points, 1, error) for points in (5.0, 5.05, 5.1, 5.15)]
    assert pace_after(finishes, SELF_PLAY_RECIPE, SELF_PLAY.patience).stop_reason == reason


def test_the_command_stops_early_unless_it_is_given_a_budget(tmp_path, monkeypatch):
    small = Recipe(
        updates=150, updates_between_evaluations=50, evaluation_states=4, replay_rows=2**14
    )
    monkeypatch.setitem(train.RECIPES, "ours", small)
    monkeypatch.setattr(Losses, "nothing_to_gain", True)

    def ended(*options):
        out = tmp_path / "bundle"
        assert main(["actor", "berlin-2024", "--out", str(out), "--workers", "1", *options]) == 0
        made = Bundle(out).manifest.made["actor"]
        return made["updates"], made["stopped_because"]

    assert ended() == (50, NOTHING_TO_GAIN)
    assert ended("--resume", "--updates", "150") == (150, BUDGET_SPENT)
