"""The paper's recipe. Every expected figure is worked out from the paper's text."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from liftcoast.simulation.lap import RaceState
from liftcoast_training.paper.recipe.agent import PaperAgent, saturation
from liftcoast_training.paper.recipe.linear import WideLinear
from liftcoast_training.paper.recipe.networks import Outputs, PaperActor
from liftcoast_training.paper.recipe.rewards import Rewards
from liftcoast_training.paper.recipe.settings import RECIPES
from liftcoast_training.rl.agent import Transitions, one_hot
from liftcoast_training.rl.worker import RolloutWorker

PAPER = RECIPES["paper"]


def state(laps=0, energy=1.0, battery=50.0, attacks=0, running=0, time=0.0, array=np.array):
    return RaceState(*array([laps, energy, battery, 30.0, attacks, running, time, 34 - laps, 0]))


@given(st.integers(1, 34), st.integers(0, 2), st.integers(0, 1), st.booleans())
def test_the_step_reward_follows_equation_3_and_table_5(paper, laps, attacks, running, activate):
    if laps < 2 * attacks + running or (laps > 32 and running):
        return  # no race gets there
    wrong = (
        (activate and attacks == 0)
        or (activate and running > 0)
        or (activate and laps > 32)
        or (not activate and laps == 2 * attacks)
    )
    now = state(laps, attacks=attacks, running=running)
    assert Rewards(paper.event.rules).step(now, np.bool_(activate)) == (-5 if wrong else 5)


@pytest.mark.parametrize("array", [np.array, torch.tensor])
@pytest.mark.parametrize(
    ("laps", "time_s", "reward"),
    [
        (0, 2710, 1808.0424),  # e^7.5 beats (2839 - 2710) × 10 = 1290
        (0, 2750, 890),  # (2839 - 2750) × 10 beats e^6.5 = 665
        (0, 2850, 54.59815),  # e^4 beats -110
        (1, 2640, 690),  # an unrun lap counts 130 s: (2839 - 2770) × 10 beats e^6 = 403
        (5, 2360, 1),  # 2360 + 650 = 3010
    ],
)
def test_the_time_reward_follows_equation_7(paper, array, laps, time_s, reward):
    found = Rewards(paper.event.rules).time(state(laps, time=time_s, array=array))
    assert float(found) == pytest.approx(reward, rel=1e-5)


@pytest.mark.parametrize(
    ("energy_kwh", "battery_c", "smooth", "sharp"),
    [(0, 58, 890, 890), (-0.25, 40, 790, 590), (3, 58.5, 690, 590), (-0.1, 59, 450, 590)],
)
def test_the_terminal_reward_follows_equations_4_to_6(paper, energy_kwh, battery_c, smooth, sharp):
    end = state(energy=energy_kwh, battery=battery_c, time=2750)
    assert Rewards(paper.event.rules, 400).terminal(end) == pytest.approx(smooth)
    assert Rewards(paper.event.rules, 0, 300).terminal(end) == pytest.approx(sharp)


def test_a_race_ends_at_the_flag_or_past_a_limit(paper):
    states = state(0), state(5, energy=-0.01), state(5, battery=58.01), state(5, 0, 58)
    assert [Rewards(paper.event.rules).ended(s) for s in states] == [True, True, True, False]


def test_the_networks_have_the_sizes_of_appendix_b(paper):
    def sizes(network):
        return [tuple(weights.shape) for weights in network.parameters() if weights.ndim == 2]

    agent = PaperAgent(paper, PAPER)
    assert sizes(agent.actor) == [(400, 6), (300, 400), (2, 300), (300, 402), (200, 300), (2, 200)]
    assert sizes(agent.critic) == [(500, 7 + 4), (400, 500), (1, 400)]


@pytest.mark.parametrize("reward", ["smooth", "sharp"])
def test_a_last_lap_earns_its_step_and_terminal_rewards(paper, reward):
    recipe = replace(PAPER, reward=reward, violation_price=400, violation_fine=300)
    agent = PaperAgent(paper, recipe)
    states = torch.tensor([RaceState(1, 1.3, 50, 30, attacks_left=0, race_time_s=2670)])
    laps = agent.driven(states, torch.tensor([[1.5, 0]]), one_hot(torch.ones(1)))
    used_kwh, lap_s, _ = paper.surrogate(1.5, 1, 0, 1.3, 50, 30)
    penalty = 400 * (used_kwh - 1.3) if reward == "smooth" else 300
    assert laps.rewards.item() == pytest.approx(-5 + 10 * (169 - lap_s) - penalty, abs=0.01)
    assert (100 * (agent.td_errors(laps) + agent.value(laps))).item() == pytest.approx(
        laps.rewards.item(), abs=0.01
    )


def test_workers_start_only_from_the_grid_at_20_to_35_degrees(paper):
    torch.manual_seed(0)
    worker = RolloutWorker(
        PaperAgent(paper, replace(PAPER, races_a_worker=50, samples_per_insert=0.5))
    )
    laps = Transitions.of(worker.collect()[0])
    following = laps.states[50:][laps.ended[:-50] > 0]
    assert (
        len(following) > 50 and 20 <= following[:, 3].min() < 22 < 33 < following[:, 3].max() <= 35
    )
    assert (following[:, [0, 1, 2, 4, 5, 6]] == torch.tensor([34, 52, 20, 2, 0, 0])).all()


def test_the_actors_loss_leaves_the_critic_alone(paper):
    agent = PaperAgent(paper, PAPER)
    laps = Transitions.of(RolloutWorker(agent).collect()[0])
    agent.losses(laps, weights=torch.zeros(len(laps.ended)))[0].backward()
    assert not any(weights.grad.any() for weights in agent.critic.parameters())
    assert all(weights.grad.any() for weights in agent.actor.parameters())


def test_the_wide_layer_has_the_values_and_gradients_of_torchs_own():
    torch.manual_seed(0)
    layer, inputs, slope = (
        WideLinear(40, 30),
        torch.randn(7, 40).requires_grad_(),
        torch.randn(7, 30),
    )
    ours, theirs = (
        [outputs, *torch.autograd.grad(outputs, [inputs, *layer.parameters()], slope)]
        for outputs in (layer(inputs), inputs @ layer.weight.T + layer.bias)
    )
    torch.testing.assert_close(ours, theirs)


def test_the_guard_leaves_the_actor_free_to_call_the_highest_q_mode(paper):
    actor, level = PaperActor(paper.event), torch.zeros(1, 2)

    def price(q_mode):
        shares = actor.shares(torch.tensor([[1.53, q_mode]]))
        return float(saturation(Outputs(shares.logit(), level)))

    assert price(2.99) == price(0.01) == 0 < price(2.9999)
