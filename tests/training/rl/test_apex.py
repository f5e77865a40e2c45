from dataclasses import replace

import numpy as np
import pytest
import torch

from liftcoast.bundle.networks import Surrogate, actor_network
from liftcoast.simulation.car import cooling_per_lap
from liftcoast_training.envs.single_car import unpack
from liftcoast_training.paper.agents import AGENTS
from liftcoast_training.paper.recipe.settings import RECIPES
from liftcoast_training.rl.agent import ROW_WIDTH, Transitions
from liftcoast_training.rl.evaluator import SINGLE_CAR, Evaluator
from liftcoast_training.rl.exploration import explore, noise_level, race_noise
from liftcoast_training.rl.learner import Learner
from liftcoast_training.rl.ours.agent import OurAgent
from liftcoast_training.rl.ours.even_pacing import EvenPacing, Pacing
from liftcoast_training.rl.recipe import Recipe
from liftcoast_training.rl.replay import ReplayMemory
from liftcoast_training.rl.trainer import Trainer
from liftcoast_training.rl.worker import RolloutWorker
from liftcoast_training.surrogates.network import TorchSurrogate

CPU = torch.device("cpu")
CASES = [("marrakesh-paper", "ours"), ("monaco-gen4", "ours"), ("marrakesh-paper", "paper")]


def parts(bundle, recipe=Recipe(), device=CPU):  # noqa: B008
    torch.manual_seed(0)
    learner = Learner(AGENTS[recipe.agent](bundle, recipe), device)
    return learner, ReplayMemory(2**15, recipe.priority_exponent, recipe.priority_floor).to(device)


def test_the_surrogate_is_the_same_in_torch_and_onnx(paper):
    rows = np.random.default_rng(0).uniform(
        [1.2, 1, 0, 0, 20, 15], [2.2, 3, 3, 52, 60, 40], (500, 6)
    )
    network = TorchSurrogate.from_onnx(paper.files["surrogate.onnx"])
    in_torch = torch.stack(network(torch.tensor(rows, dtype=torch.float32))).numpy()
    for model in (paper.surrogate, Surrogate(network.to_onnx())):
        assert np.array(model(*rows.T)) == pytest.approx(in_torch, abs=5e-5)


@pytest.mark.parametrize(("event", "recipe"), CASES)
def test_the_actor_is_the_same_in_torch_and_onnx(bundles, event, recipe):
    learner, _ = parts(bundles(event), RECIPES[recipe])
    states = RolloutWorker(learner.agent).collect()[0][:, :6]
    in_torch = torch.stack(learner.agent.actor(states)).detach().numpy()
    assert actor_network(learner.agent.actor.to_onnx())(*states.numpy().T) == pytest.approx(
        in_torch, abs=1e-3
    )


def test_priorities_and_importance_weights_follow_equations_16_and_17():
    replay = ReplayMemory(4, exponent=0.5, floor=1.0)
    replay.add(torch.zeros(3, ROW_WIDTH), torch.tensor([99.0, 0, -3]))
    replay.add(
        torch.zeros(2, ROW_WIDTH), torch.tensor([8.0, 15])
    )  # the second overwrites the oldest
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


def test_exploration_follows_equation_18_and_its_stated_odds():
    torch.manual_seed(0)
    recipe = Recipe(greedy_race_share=0.2, greedy_lap_share=0.3, first_noise=0.4)
    tried = explore(recipe, race_noise(recipe, torch.zeros(200_000)), outputs=2)
    explores = tried.offsets.any(dim=1)
    offsets = tried.offsets[explores]
    assert explores.float().mean() == pytest.approx(0.8 * 0.7, abs=0.005)
    assert offsets.mean(dim=0).tolist() == pytest.approx([0, 0], abs=0.005)
    assert offsets.T.cov().numpy() == pytest.approx(0.16 * np.eye(2), abs=0.003)
    assert (offsets.abs() < 0.4).float().mean() == pytest.approx(0.6827, abs=0.005)  # Gaussian
    assert tried.overrules[explores].float().mean() == pytest.approx(0.4, abs=0.005)
    assert tried.attack[tried.overrules].float().mean() == pytest.approx(0.5, abs=0.01)
    assert not tried.overrules[~explores].any()


@pytest.mark.parametrize("steady", [0.0, 0.5, 2.0, 2.7, 3.0])
def test_the_rising_q_modes_cool_as_much_as_the_steady_one(paper, steady):
    even = EvenPacing(paper)
    kept = (1 - cooling_per_lap(paper.surrogate, paper.event.ranges)) ** np.linspace(33, 0, 2000)
    split = Pacing(*torch.zeros(8))._replace(q_mode=torch.tensor(steady))
    first = even.q_mode_now(unpack(torch.tensor([34.0, 0, 0, 0, 0])), split).item()
    q_modes = (first * kept / kept[0]).clip(max=3)
    assert np.average(q_modes, weights=kept) == pytest.approx(steady, abs=0.002)


def test_a_budget_in_minutes_replaces_the_updates():
    assert Recipe(updates=100).progress(25, processor_s=600) == 0.25
    assert Recipe(updates=100, minutes=2).progress(500, processor_s=60) == 0.5


@pytest.mark.parametrize("agent", AGENTS)
def test_every_agent_lowers_its_error_on_a_batch(paper, agent):
    recipe = replace(RECIPES.get(agent, Recipe(agent=agent)), target_tracking=0)
    learner, _ = parts(paper, recipe)
    rows = RolloutWorker(learner.agent).collect()[0][:200]
    learner.set_progress(0.5)
    norm = 2 if agent == "paper" else 1  # squared error, or a Huber loss
    first, *_, last = (learner.update(rows, torch.ones(200)).norm(norm) for _ in range(40))
    assert last < first


def test_workers_drive_legal_races_from_the_grid_and_from_mid_race(paper):
    learner, _ = parts(paper)
    worker = RolloutWorker(learner.agent)
    driven = Transitions.of(torch.cat([worker.collect()[0] for _ in range(20)]))
    laps, energy, _, ambient, attacks, *_ = unpack(driven.states)
    laps_after, energy_after, _, _, attacks_after, running_after, *_ = unpack(driven.afters)
    assert ambient[(laps == 34) & (energy == 52)].std() > 6 and (attacks[laps < 12] > 0).any()
    assert (attacks_after == attacks)[laps > 32].all() and energy_after.min() > -1e-4
    assert not (attacks_after + running_after)[laps_after == 0].any()


@pytest.mark.parametrize(("event", "recipe"), CASES)
def test_no_tensor_of_the_update_is_tied_to_the_cpu(bundles, event, recipe):
    """The meta device refuses both a CPU tensor and any read back to the host."""
    learner, replay = parts(bundles(event), RECIPES[recipe], torch.device("meta"))
    learner.optimiser.step = lambda: None  # torch's fused Adam has no meta kernel
    replay.add(torch.zeros(500, ROW_WIDTH), torch.zeros(500))
    sample = replay.sample(2, 32, 0.5)
    errors_s = learner.update(sample.rows[0], sample.weights[0])
    replay.prioritise(sample.indexes[0], errors_s)
    assert errors_s.is_meta and all(
        weight.grad.is_meta for weight in learner.agent.parameters() if weight.requires_grad
    )


def test_it_learns_in_one_process(paper):
    torch.set_num_threads(1)
    recipe = Recipe(workers=1)
    (learner, replay), evaluator = parts(paper, recipe), Evaluator(paper, 40)
    worker = RolloutWorker(learner.agent)
    before = evaluator.losses(learner.agent.actor)
    for round_number in range(24):
        replay.add(*worker.collect())
        learner.set_progress(round_number / 24)
        sample = replay.sample(50, recipe.batch_size, 0.5)
        replay.prioritise(
            sample.indexes, torch.stack(list(map(learner.update, sample.rows, sample.weights)))
        )
    after = evaluator.losses(learner.agent.actor)
    assert (
        after.mid_race_median_s < min(before.mid_race_median_s / 2, 0.1) and after.grid_worst_s < 1
    )


def test_a_seed_repeats_its_run_across_processes(paper, tmp_path):
    recipe = Recipe(updates=50, evaluation_states=4, replay_rows=2**14)
    runs = [
        Trainer(paper, SINGLE_CAR, OurAgent, replace(recipe, seed=seed), CPU, tmp_path).run()
        for seed in (1, 1, 2)
    ]
    first, again, other = (run.actor.trunk[0].weight for run in runs)
    assert torch.equal(first, again) and not torch.equal(first, other)
