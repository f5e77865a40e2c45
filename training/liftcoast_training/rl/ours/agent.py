"""Our agent and its losses. Its critic drives the coming lap on the lap model, so that lap is exact."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from liftcoast.bundle.bundle import Bundle
from liftcoast.simulation.lap import RaceState
from liftcoast_training.envs.single_car import RaceEnvironment, pack, unpack
from liftcoast_training.rl.agent import Agent, Transitions, one_hot
from liftcoast_training.rl.exploration import explore
from liftcoast_training.rl.ours.even_pacing import EvenPacing
from liftcoast_training.rl.ours.networks import Encoded, OurActor, OurCritic
from liftcoast_training.rl.ours.starts import off_plan
from liftcoast_training.rl.recipe import Recipe

_HUBER_S = 0.3
_MOST_ADVANTAGE_S = 0.2
_PULL_BACK = 0.02
_NEIGHBOURHOOD = RaceState(0, energy_kwh=0.06, battery_c=0.1, ambient_c=0, attacks_left=0)
_ATTACK_PATIENCE_S = 0.01
"""An attack is put off only when the critic sees a gain of more than this."""
_RAMP_START_C, _RAMP_C = -0.004, 0.02
"""The overheating penalty reaches its full slope over this ramp, so its gradient has no jump."""


def _huber(errors: Tensor, width: float = _HUBER_S) -> Tensor:
    return smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=width)


def _choice_loss(logit: Tensor, advantage_s: Tensor) -> Tensor:
    """A discrete head learns the sign of its advantage, and most where the most is at stake."""
    stake_s = advantage_s.abs().clip(max=_MOST_ADVANTAGE_S)
    return binary_cross_entropy_with_logits(logit, (advantage_s > 0).float(), stake_s)


class OurAgent(Agent[OurActor, OurCritic]):
    """The agent of our recipe. It counts costs in seconds, so less is better."""

    pacing_type, actor_type, critic_type = EvenPacing, OurActor, OurCritic
    neighbourhood: Tensor

    def __init__(self, bundle: Bundle, recipe: Recipe) -> None:
        even_pacing = self.pacing_type(bundle)
        critic = self.critic_type(even_pacing, recipe.violation_price)
        environment = RaceEnvironment(bundle, bundle.event.ranges.ambient_c)
        super().__init__(environment, recipe, self.actor_type(even_pacing), critic)
        self.even_pacing = even_pacing
        self.register_buffer("neighbourhood", torch.tensor(_NEIGHBOURHOOD), persistent=False)

    def lap(self, state: RaceState, controls: Tensor, attack: Tensor) -> tuple[RaceState, Tensor]:
        """The next state and the lap's cost: its time over `base_lap_s`, and any overheating."""
        after = self.environment.step(state._replace(race_time_s=0.0), controls, attack)
        limit_c = self.environment.rules.battery_limit_c
        if self.recipe.reward == "sharp":
            crosses = (after.battery_c > limit_c) & (state.battery_c <= limit_c)
            penalty_s = self.recipe.violation_fine * crosses
        else:
            over_c = (after.battery_c - state.battery_c.clip(min=limit_c + _RAMP_START_C)).relu()
            penalty_s = self.recipe.violation_price * _huber(over_c, _RAMP_C)
        cost_s = after.race_time_s - self.even_pacing.base_lap_s + penalty_s
        return after._replace(race_time_s=state.race_time_s), cost_s

    def q_s(self, critic: OurCritic, state: RaceState, controls: Tensor, attack: Tensor) -> Tensor:
        after, cost_s = self.lap(state, controls, attack)
        return cost_s + self.recipe.discount * critic(after)  # type: ignore[no-any-return]

    def drive(self, states: Tensor, noise: Tensor) -> Transitions:
        state, tried = unpack(states), explore(self.recipe, noise, 3)
        encoded = self.actor.encode(state)
        wanted = torch.where(tried.overrules, tried.attack, encoded.attack_logit > 0)
        attack = self.actor.choose(state, wanted)
        controls = self.actor.controls(state, encoded, attack, tried.offsets)
        after, cost_s = self.lap(state, controls, attack)
        ended = (after.laps_left <= 0).float()
        return Transitions(states, controls, one_hot(attack), pack(after), -cost_s, ended)

    def off_plan(self, states: Tensor) -> Tensor:
        return off_plan(self.even_pacing, states)

    @torch.no_grad()
    def target_s(self, state: RaceState) -> Tensor:
        """The cost to go, as the target networks have it."""
        q_s = self.q_s(self.target_critic, state, *self.target_actor.act(state))
        return q_s * (state.laps_left > 0)  # type: ignore[no-any-return]

    def td_errors(self, laps: Transitions) -> Tensor:
        """The lap's own cost stands on both sides of equation 15, which leaves the state after."""
        after = unpack(laps.afters)
        return self.target_s(after) - self.critic(after)  # type: ignore[no-any-return]

    def losses(self, laps: Transitions, weights: Tensor) -> tuple[Tensor, Tensor]:
        # The actor acts on the critic's slopes, so each lap is paired with a near neighbour.
        shift = self.neighbourhood * torch.randn_like(laps.states)
        beside = laps._replace(states=laps.states + shift, afters=laps.afters + shift)
        td_errors_s, beside_s = self.td_errors(
            Transitions.of(torch.cat([laps.rows, beside.rows]))
        ).chunk(2)
        slope_errors_s = self.recipe.slope_weight * (beside_s - td_errors_s)
        critic_loss = (weights * (_huber(td_errors_s) + _huber(slope_errors_s))).mean()
        return critic_loss + self._actor_loss(laps.states), td_errors_s

    def _actor_loss(self, states: Tensor) -> Tensor:
        # Each state is tried holding and attacking, as far as the rules leave a choice, and each
        # of those with the actor's controls and as the coolest lap.
        actor, count = self.actor, len(states)
        encoded = actor.encode(unpack(states))
        both = RaceState(*states.T.repeat(1, 2))
        attack = actor.choose(both, torch.arange(2 * count, device=states.device) >= count)
        unbounded, coolest_logit = actor.unbounded(
            both, Encoded(*(torch.cat([part, part]) for part in encoded)), attack
        )
        bounds = actor.bounds(both)
        controls = unbounded.detach().clip(*bounds).requires_grad_()
        tried = torch.cat([controls, actor.coolest(controls.detach(), *bounds)])
        q_s = self.q_s(self.critic, RaceState(*states.T.repeat(1, 4)), tried, attack.repeat(2))
        (slope,) = torch.autograd.grad(q_s.sum(), controls)
        own_s, coolest_s = q_s.detach().chunk(2)

        # Equation 13. Past a bound, only a gradient that points back inside gets through.
        beyond = unbounded - controls.detach()
        slope = slope * (slope * beyond.detach() >= 0)
        hold_s, attack_s = torch.minimum(own_s, coolest_s).chunk(2)
        free = attack[count:] - attack[:count]
        return (
            (slope * unbounded + _PULL_BACK * beyond.square()).sum(dim=1).mean()
            + _choice_loss(coolest_logit, own_s - coolest_s)
            + _choice_loss(encoded.attack_logit, free * (hold_s - attack_s + _ATTACK_PATIENCE_S))
        )
