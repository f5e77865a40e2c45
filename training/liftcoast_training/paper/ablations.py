"""Our agent with one part taken away, for the study. A recipe's settings remove the others."""

import torch
from torch import Tensor

from liftcoast.simulation.lap import RaceState
from liftcoast_training.envs.single_car import unpack
from liftcoast_training.rl.agent import Transitions
from liftcoast_training.rl.ours.agent import OurAgent
from liftcoast_training.rl.ours.even_pacing import EvenPacing, Pacing
from liftcoast_training.rl.ours.networks import OurActor, OurCritic

_OVERSPEND_S_PER_KWH = 15.0


class _NoPacing(EvenPacing):
    def __call__(self, state: RaceState) -> Pacing:
        pacing = super().__call__(state)
        blank = Pacing(*[torch.zeros_like(pacing.level)] * len(pacing))
        return blank._replace(energy_level=pacing.energy_level, attack_share=pacing.attack_share)


class FromScratch(OurAgent):
    """The networks still see the energy a lap, but are given no even pacing to start from."""

    pacing_type = _NoPacing


class _ActionCritic(OurCritic):
    extra_inputs = 3


class PlainCritic(OurAgent):
    """Q(s, a) is one network, which has to learn what an action does."""

    critic_type = _ActionCritic

    def q_s(self, critic: OurCritic, state: RaceState, controls: Tensor, attack: Tensor) -> Tensor:
        even, (epl_kwh, q_mode) = self.even_pacing, controls.unbind(-1)
        level = (epl_kwh - even.middle_kwh) / even.half_range_kwh
        return critic(state, 3 * level, 0.7 * q_mode - 1, attack)  # type: ignore[no-any-return]

    def td_errors(self, laps: Transitions) -> Tensor:
        lap = unpack(laps.states), laps.controls, laps.attack_scores[:, 1]
        after, cost_s = self.lap(*lap)
        return cost_s + self.recipe.discount * self.target_s(after) - self.q_s(self.critic, *lap)


class _OwingCritic(OurCritic):
    extra_inputs = 1

    def forward(self, state: RaceState, *extra: Tensor) -> Tensor:
        return super().forward(state, 0.2 * state.race_time_s)


class PaidAtTheFlag(OurAgent):
    """The cost mounts up in the state, as the paper's race time does, and is paid at the flag."""

    critic_type = _OwingCritic

    def lap(self, state: RaceState, controls: Tensor, attack: Tensor) -> tuple[RaceState, Tensor]:
        after, cost_s = super().lap(state, controls, attack)
        owed_s = state.race_time_s + cost_s
        return after._replace(race_time_s=owed_s), owed_s * (after.laps_left <= 0)


class _UncappedActor(OurActor):
    def spare_kwh(self, state: RaceState) -> Tensor:
        return torch.full_like(state.energy_kwh, torch.inf)


class Uncapped(OurAgent):
    """Overspending is penalised instead of being masked out."""

    actor_type = _UncappedActor

    def lap(self, state: RaceState, controls: Tensor, attack: Tensor) -> tuple[RaceState, Tensor]:
        after, cost_s = super().lap(state, controls, attack)
        over_kwh = (state.energy_kwh.clip(max=0) - after.energy_kwh).relu()
        return after, cost_s + _OVERSPEND_S_PER_KWH * over_kwh


class _NoCoolestLapActor(OurActor):
    def coolest(self, own: Tensor, lowest: Tensor, highest: Tensor) -> Tensor:
        return own


class NoCoolestLap(OurAgent):
    """The actor cannot jump to the coolest lap."""

    actor_type = _NoCoolestLapActor


ABLATED_AGENTS = {
    "from-scratch": FromScratch,
    "plain-critic": PlainCritic,
    "paid-at-the-flag": PaidAtTheFlag,
    "uncapped": Uncapped,
    "one-valley": NoCoolestLap,
}
