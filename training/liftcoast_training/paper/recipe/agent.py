"""The paper's algorithms 1 and 2: plain DDPG on step and terminal rewards."""

import torch
from torch import Tensor

from liftcoast.bundle.bundle import Bundle
from liftcoast.simulation.attack import legal_attack
from liftcoast_training.envs.single_car import RaceEnvironment, pack, unpack
from liftcoast_training.envs.states import usual_ambient_c
from liftcoast_training.paper.recipe.networks import REWARD_SCALE, Outputs, PaperActor, PaperCritic
from liftcoast_training.paper.recipe.rewards import Rewards
from liftcoast_training.rl.agent import Agent, Transitions, one_hot
from liftcoast_training.rl.exploration import explore
from liftcoast_training.rl.recipe import Recipe

_PULL_BACK = 1e-2
_PULL_FROM = 3.0, 6.0, 3.0, 3.0
"""The sigmoids' inputs are pulled back from beyond these, where no gradient would reach them again.

They are for EPL, Q mode and the two attack scores. A hot race needs Q mode at its very top.
"""


def saturation(outputs: Outputs) -> Tensor:
    inputs = torch.cat(outputs, dim=1)
    return (inputs.abs() - inputs.new_tensor(_PULL_FROM)).relu().square().sum(dim=1)


class PaperAgent(Agent[PaperActor, PaperCritic]):
    """The agent of the paper's recipe. It counts rewards, so more is better."""

    def __init__(self, bundle: Bundle, recipe: Recipe) -> None:
        event = bundle.event
        environment = RaceEnvironment(bundle, usual_ambient_c(event))
        super().__init__(environment, recipe, PaperActor(event), PaperCritic(event))
        self.rewards = (
            Rewards(event.rules, violation_fine=recipe.violation_fine)
            if recipe.reward == "sharp"
            else Rewards(event.rules, violation_price=recipe.violation_price)
        )

    def drive(self, states: Tensor, noise: Tensor) -> Transitions:
        outputs, tried = self.actor.outputs(unpack(states)), explore(self.recipe, noise, 2)
        shares = (outputs.controls.sigmoid() + tried.offsets).clip(0, 1)
        scores = torch.where(
            tried.overrules[:, None], one_hot(tried.attack.float()), outputs.attack.sigmoid()
        )
        return self.driven(states, self.actor.controls(shares), scores)

    def driven(self, states: Tensor, controls: Tensor, scores: Tensor) -> Transitions:
        """A wrong attack choice is penalised, and then overturned."""
        state, wanted = unpack(states), scores[:, 1] > scores[:, 0]
        after = self.environment.step(
            state, controls, legal_attack(self.environment.rules, state, wanted).float()
        )
        ended = self.rewards.ended(after)
        rewards = self.rewards.step(state, wanted) + ended * self.rewards.terminal(after)
        return Transitions(states, controls, scores, pack(after), rewards, ended.float())

    def value(self, laps: Transitions) -> Tensor:
        """Q(s, a) of these laps, in units of `REWARD_SCALE`."""
        shares = self.actor.shares(laps.controls)
        return self.critic(unpack(laps.states), shares, laps.attack_scores)  # type: ignore[no-any-return]

    def td_errors(self, laps: Transitions) -> Tensor:
        with torch.no_grad():
            after = unpack(laps.afters)
            ahead = self.target_critic(after, *map(torch.sigmoid, self.target_actor.outputs(after)))
        target = laps.rewards / REWARD_SCALE + self.recipe.discount * (1 - laps.ended) * ahead
        return target - self.value(laps)  # type: ignore[no-any-return]

    def losses(self, laps: Transitions, weights: Tensor) -> tuple[Tensor, Tensor]:
        td_errors = self.td_errors(laps)
        critic_loss = (weights * td_errors.square()).mean()

        state = unpack(laps.states)
        outputs = self.actor.outputs(state)
        self.critic.requires_grad_(False)
        value = self.critic(state, *map(torch.sigmoid, outputs))  # equation 12
        self.critic.requires_grad_(True)
        return critic_loss + (_PULL_BACK * saturation(outputs) - value).mean(), td_errors
