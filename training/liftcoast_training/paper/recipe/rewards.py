"""The paper's rewards (equations 3 to 7), on numpy arrays and torch tensors alike.

Equation 7's constants are stated from the event's typical lap, so that they carry over to other
races. On the paper's race they are its 83.5 s, 130 s and 3010 s.
"""

import math
from typing import NamedTuple

from liftcoast.arrays import Array
from liftcoast.event.rules import Rules
from liftcoast.simulation.attack import legal_attack
from liftcoast.simulation.lap import RaceState

_STEP_REWARD = 5.0
_SLOWEST_LAP_OVER_S, _UNRUN_LAP_OVER_S, _EXPONENT_ZERO_OVER_S = 3.5, 50.0, 290.0


class Rewards(NamedTuple):
    """The step and terminal rewards of one race."""

    rules: Rules
    violation_price: float = 0.0
    """The paper's c, which makes the SMOOTH reward."""
    violation_fine: float = 0.0
    """What any violation costs, whatever its size, which makes the SHARP reward."""

    def step(self, state: RaceState, wanted: Array) -> Array:
        """Equation 3. Table 5 lists just the choices that the rules overturn."""
        wrong = legal_attack(self.rules, state, wanted) != wanted
        return _STEP_REWARD - 2 * _STEP_REWARD * wrong

    def violation(self, state: RaceState) -> Array:
        """The degrees and kWh over the limits, added as equations 5 and 6 add them."""
        over_c = (state.battery_c - self.rules.battery_limit_c).clip(min=0)
        return over_c + (-state.energy_kwh).clip(min=0)

    def ended(self, state: RaceState) -> Array:
        return (state.laps_left <= 0) | (self.violation(state) > 0)

    def time(self, state: RaceState) -> Array:
        """Equation 7."""
        laps, lap_s = self.rules.laps, self.rules.typical_lap_s
        time_s = state.race_time_s + (lap_s + _UNRUN_LAP_OVER_S) * state.laps_left
        linear = 10 * ((lap_s + _SLOWEST_LAP_OVER_S) * laps - time_s)
        steep = math.e ** (0.025 * (lap_s * laps + _EXPONENT_ZERO_OVER_S - time_s))
        return steep + (linear - steep).clip(min=0)

    def terminal(self, state: RaceState) -> Array:
        """Equation 4, for a state that has ended."""
        violation = self.violation(state)
        penalty = self.violation_price * violation + self.violation_fine * (violation > 0)
        return self.time(state) - penalty
