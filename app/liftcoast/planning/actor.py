"""The bundle's actor as a policy, under rules that may have been edited since it was trained."""

from collections.abc import Callable

import numpy as np

from liftcoast.arrays import Array
from liftcoast.bundle.bundle import Bundle
from liftcoast.event.rules import BoostOption, Rules
from liftcoast.planning.request import NO_MARGINS, Margins
from liftcoast.simulation.attack import legal_attack
from liftcoast.simulation.lap import Action, RaceState, on_schedule, start_extra_kwh


def usual_boost(rules: Rules) -> BoostOption:
    """The actor has no say in Pit Boost: it takes the first option as the window opens."""
    return rules.pit_boost.options[0] if rules.pit_boost else BoostOption(kwh=0.0, stop_s=0.0)


class ActorPolicy:
    """The actor's call for one race or a batch of races."""

    def __init__(
        self,
        bundle: Bundle,
        rules: Rules,
        margins: Margins = NO_MARGINS,
        network: Callable[..., Array] | None = None,
    ) -> None:
        self._network = network or bundle.actor
        self._rules, self._trained = rules, bundle.event.rules
        self._reserve_kwh = margins.reserve_kwh
        # Cooling follows differences alone, so another limit is the same as other temperatures.
        self._warmer_c = self._trained.battery_limit_c - rules.battery_limit_c + margins.battery_c

    def __call__(self, state: RaceState) -> Action:
        rules, trained = self._rules, self._trained
        extra_kwh = start_extra_kwh(rules, state)
        # The network sees only the laps left, and takes its own race's length for the start.
        trained_extra_kwh = start_extra_kwh(trained, on_schedule(trained, state))
        energy_kwh = state.energy_kwh - self._reserve_kwh - extra_kwh
        battery_c = state.battery_c + self._warmer_c
        if boost := rules.pit_boost:
            coming_kwh = usual_boost(rules).kwh * state.boost_due
            energy_kwh = energy_kwh + coming_kwh
            battery_c = battery_c + boost.heat_c_per_kwh * coming_kwh
        epl_kwh, q_mode, wanted = self._network(
            state.laps_left,
            energy_kwh + trained_extra_kwh,
            battery_c,
            state.ambient_c + self._warmer_c,
            state.attacks_left,
            state.attack_laps_left,
        )
        epl_kwh = epl_kwh + extra_kwh - trained_extra_kwh
        action = Action(
            epl_kwh, q_mode, 1.0 * legal_attack(rules, state, wanted > 0.5), rules.usual_attack_laps
        )
        if not boost:
            return action
        left = (state.energy_kwh - epl_kwh) / rules.energy_kwh
        busy = (action.attack > 0) | (state.attack_laps_left > 0)
        closing = left - 1.5 * epl_kwh / rules.energy_kwh < boost.window[0]
        stops = (state.boost_due > 0) & (left < boost.window[1] - 0.005) & (~busy | closing)
        option = usual_boost(rules)
        return action._replace(
            boost_kwh=np.where(stops, option.kwh, 0.0),
            pit_loss_s=np.where(stops, boost.loss_s(option), 0.0),
        )
