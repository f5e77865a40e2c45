from dataclasses import replace

import numpy as np
import pytest
import torch

from liftcoast.strategy.networks import Surrogate, actor_network
from liftcoast_training.apex.evaluator import Evaluator
from liftcoast_training.apex.exploration import noise_level
from liftcoast_training.apex.learner import Learner
from liftcoast_training.apex.recipe import Recipe
from liftcoast_training.apex.replay import Replay
from liftcoast_training.apex.task import Task
from liftcoast_training.apex.trainer import Trainer
from liftcoast_training.apex.worker import Worker
from liftcoast_training.surrogates.network import TorchSurrogate

CPU = torch.device("cpu")


def parts(bundle, recipe=Recipe(), device=CPU):  # noqa: B008
    torch.manual_seed(0)
    learner = Learner(Task(bundle, recipe.overheating_s_per_c), recipe, device)
    return learner, Replay(2**15, recipe.priority_exponent, recipe.priority_floor_s).to(device)


def test_the_surrogate_is_the_same_in_torch_and_onnx(paper):
    rows = np.random.default_rng(0).uniform(
        [1.2, 1, 0, 0, 20, 15], [2.2, 3, 3, 52, 60, 40], (500, 6)
    )
    network = TorchSurrogate.from_onnx(paper.files["surrogate.onnx"])
    in_torch = torch.stack(network(*torch.tensor(rows.T, dtype=torch.float32))).numpy()
    for model in (paper.surrogate, Surrogate(network.to_onnx())):
        assert np.array(model(*rows.T)) == pytest.approx(in_torch, abs=5e-5)


@pytest.mark.parametrize("event", ["marrakesh-paper", "monaco-gen4"])
def test_the_actor_is_the_same_in_torch_and_onnx(bundles, event):
    learner, _ = parts(bundles(event))
    states = Worker(learner.task, Recipe(), learner.networks).collect()[0][:, :6]
    in_torch = torch.stack(learner.networks.actor(states)).detach().numpy()
    assert actor_network(learner.networks.actor.to_onnx())(*states.numpy().T) == pytest.approx(
        in_torch, abs=1e-3
    )


def test_priorities_and_importance_weights_follow_equations_16_and_17():
    replay = Replay(4, exponent=0.5, floor_s=1.0)
    replay.add(torch.zeros(3, 12), torch.tensor([99.0, 0, -3]))
    replay.add(torch.zeros(2, 12), torch.tensor([8.0, 15]))  # the second overwrites the oldest
    torch.manual_seed(0)
    indexes, _, weights = replay.sample(1, 40_000, importance_exponent=0.5)
    assert (indexes[0].bincount() / 40_000).tolist() == pytest.approx(
        [0.4, 0.1, 0.2, 0.3], abs=0.01
    )
    assert [weights[indexes == row][0].item() for row in range(4)] == pytest.approx(
        [0.5, 1, 2**-0.5, 3**-0.5]
    )


def test_the_noise_decays_and_recurs_as_in_equation_19():
    assert noise_level(Recipe(), torch.tensor([0, 5, 15, 40, 45])).tolist() == pytest.approx(
        [0.4, 0.2, 0.1, 0.4, 0.2]
    )


def test_workers_drive_legal_races_from_the_grid_and_from_mid_race(paper):
    learner, _ = parts(paper)
    worker = Worker(learner.task, Recipe(), learner.networks)
    rows = torch.cat([worker.collect()[0] for _ in range(20)])
    (
        laps,
        energy,
        _,
        ambient,
        attacks,
        _,
        laps_after,
        energy_after,
        _,
        _,
        attacks_after,
        running_after,
    ) = rows.T
    assert ambient[(laps == 34) & (energy == 52)].std() > 6 and (attacks[laps < 12] > 0).any()
    assert (attacks_after == attacks)[laps > 32].all() and energy_after.min() > -1e-4
    assert not (attacks_after + running_after)[laps_after == 0].any()


@pytest.mark.parametrize("event", ["marrakesh-paper", "monaco-gen4"])
def test_no_tensor_of_the_update_is_tied_to_the_cpu(bundles, event):
    """The meta device refuses both a CPU tensor and any read back to the host."""
    learner, replay = parts(bundles(event), device=torch.device("meta"))
    learner.optimiser.step = lambda: None  # torch's fused Adam has no meta kernel
    replay.add(torch.zeros(500, 12), torch.zeros(500))
    sample = replay.sample(2, 32, 0.5)
    errors_s = learner.update(sample.rows[0], sample.weights[0])
    replay.prioritise(sample.indexes[0], errors_s)
    assert errors_s.is_meta and all(
        weight.grad.is_meta for weight in learner.networks.online.parameters()
    )


def test_it_learns_in_one_process(paper):
    torch.set_num_threads(1)
    recipe = Recipe(workers=1)
    (learner, replay), evaluator = parts(paper, recipe), Evaluator(paper, 40)
    worker = Worker(learner.task, recipe, learner.networks)
    before = evaluator.regret(learner.networks.actor)
    for round_number in range(24):
        replay.add(*worker.collect())
        learner.set_progress(round_number / 24)
        sample = replay.sample(50, recipe.batch_size, 0.5)
        replay.prioritise(
            sample.indexes, torch.stack(list(map(learner.update, sample.rows, sample.weights)))
        )
    after = evaluator.regret(learner.networks.actor)
    assert (
        after.mid_race_median_s < min(before.mid_race_median_s / 2, 0.1) and after.grid_worst_s < 1
    )


def test_a_seed_repeats_its_run_across_processes(paper, tmp_path):
    recipe = Recipe(updates=50, evaluation_states=4, replay_rows=2**14)
    runs = [Trainer(paper, replace(recipe, seed=seed), CPU, tmp_path).run() for seed in (1, 1, 2)]
    first, again, other = (run.actor.trunk[0].weight for run in runs)
    assert torch.equal(first, again) and not torch.equal(first, other)
