"""The field actor: its returns, its driving, and the command that trains it."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.planning.position.field_actor import actor_driver
from liftcoast_training import cli
from liftcoast_training.publish import with_event
from liftcoast_training.rl.learner import Learner
from liftcoast_training.rl.recipe import SELF_PLAY_RECIPE
from liftcoast_training.selfplay import worker
from liftcoast_training.selfplay.networks import FieldAgent, ReplayRows


def test_returns_follow_the_recursion_and_leave_a_retirement_out():
    def lap(racing, value, own_value, tried_value):
        paid, worth, *values = np.repeat([[1.0], [2.0], [value], [own_value], [tried_value]], 2, 1)
        before = worker._Valued(np.zeros((2, 0)), None, paid, worth, values[0])
        return worker._Lap(np.zeros((2, 2)), np.array(racing), before, *values[1:])

    # The second car retires on its second lap.
    rows = worker._rows([lap([True, True], 3, 4, 5), lap([True, False], 5, 11, 9)])
    outcomes = [11, 4 + worker._TRACE_DECAY * (11 - 5), 4]
    assert rows[:, 2].tolist() == pytest.approx([(outcome - 1) / 2 for outcome in outcomes])
    assert rows[:, 3].tolist() == pytest.approx([-1, 0.5, 0.5])


def test_the_actor_learns_what_the_outcomes_pay_for(bundles, monkeypatch):
    monkeypatch.setattr(worker, "_RACES", 16)
    torch.manual_seed(0)
    agent = FieldAgent(bundles("berlin-2024"), replace(SELF_PLAY_RECIPE, batch_size=128))
    rows = worker.SelfPlayWorker(agent).collect()[0].clone()
    laps = ReplayRows.of(rows)
    assert laps.allowed.gather(1, laps.tried_choice).all()
    own, tried = (
        1.0 * (choice[:, 0] == 2) - 0.2 * (controls[:, 0] + 0.5) ** 2
        for choice, controls in (
            (laps.own_choice, laps.own_controls),
            (laps.tried_choice, laps.tried_controls),
        )
    )
    rows[:, -1] = tried - own
    learner = Learner(agent, torch.device("cpu"))
    learner.set_progress(0.05)
    for _ in range(400):
        learner.update(rows[torch.randint(len(rows), (256,))], torch.ones(256))
    controls, scores = agent.actor(
        laps.seen[laps.allowed[:, 2] > 0, : agent.actor.trend.in_features]
    )
    assert controls[:, 0].mean().item() == pytest.approx(-0.5, abs=0.2)
    assert (scores[:, 2] > scores[:, 0]).float().mean() > 0.9


def test_the_command_adds_a_field_actor_and_changes_nothing_else(root, tmp_path):
    old, out = Bundle(root / "models/earlier/0.2.0/marrakesh-2020"), tmp_path / "new"
    arguments = ["field-actor", old.folder, "--event", "marrakesh-2020", "--out", out, "--quick"]
    assert cli.main([*map(str, arguments), "--updates", "50", "--workers", "1"]) == 0
    new = Bundle(out)
    assert actor_driver(old) is None and actor_driver(new)
    assert {name for name in new.files if new.files[name] != old.files.get(name)} == {
        "event.toml",
        "field_actor.onnx",
    }
    shipped = Bundle("marrakesh-2020").event.rules.field
    assert new.event.rules.field == shipped != old.event.rules.field


def test_an_event_with_other_rules_is_refused(bundles, write, tmp_path):
    bundle = bundles("berlin-2024")
    event = write(bundle.files["event.toml"].replace(b"laps = 38", b"laps = 39"), "event.toml")
    with pytest.raises(InputError, match="other rules"):
        with_event(bundle, event, tmp_path / "copy")
