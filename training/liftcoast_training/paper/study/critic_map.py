"""The paper's figures 8 and 9: on the last lap, a critic's value can be checked exactly."""

import torch

from liftcoast.simulation.lap import RaceState
from liftcoast_training.paper.recipe.agent import PaperAgent
from liftcoast_training.paper.recipe.networks import REWARD_SCALE
from liftcoast_training.paper.study.folder import CriticMap
from liftcoast_training.rl.agent import one_hot

_POINTS = 31
_EPL_SHARE = 0.3


@torch.no_grad()
def map_critic(agent: PaperAgent) -> CriticMap:
    event, rules = agent.environment.event, agent.environment.rules
    # On the paper's race this is section 4.1's state: 1.26 kWh, 56.6 °C and 2635.96 s.
    state = RaceState(
        laps_left=1,
        energy_kwh=event.ranges.epl_kwh[0] + 0.06,
        battery_c=rules.battery_limit_c - 1.4,
        ambient_c=event.grid.ambient_c,
        attacks_left=0,
        race_time_s=(rules.laps - 1) * rules.typical_lap_s - 4.04,
        laps_done=rules.laps - 1,
    )
    q_shares, epl_shares = torch.cartesian_prod(*[torch.linspace(0, 1, _POINTS)] * 2).T
    controls = agent.actor.controls(torch.stack([_EPL_SHARE * epl_shares, q_shares], dim=1))
    states = torch.tensor(state).repeat(len(controls), 1)
    laps = agent.driven(states, controls, one_hot(torch.zeros(len(controls))))
    return CriticMap(
        epl_kwh=controls[:_POINTS, 0].tolist(),
        q_mode=controls[::_POINTS, 1].tolist(),
        predicted=(REWARD_SCALE * agent.value(laps)).view(_POINTS, -1).tolist(),
        actual=laps.rewards.view(_POINTS, -1).tolist(),
    )
