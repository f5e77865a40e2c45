"""Even pacing: a simple strategy in closed form, from which the actor and the critic start.

It spends the same energy on every lap, takes the lowest Q mode that lands on the temperature
limit, and gives up energy only once Q mode is spent. Heat falls away steeply at the lowest EPL,
so below a certain level it mixes laps at that level with the coolest laps, run last.

The actor learns its offset from this strategy and the critic the time gained over it, so neither
has to learn where its corners lie.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.polynomial import polynomial
from torch import Tensor

from liftcoast.arrays import Array
from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.lap_model import ATTACK_MODE, RACE_MODE
from liftcoast.simulation.car import cooling_per_lap
from liftcoast.simulation.lap import RaceState, start_extra_kwh


class Pacing(NamedTuple):
    """The even pacing of a batch of states.

    Levels are EPL, scaled from -1 at the bottom of the model's range to 1 at the top.
    """

    energy_level: Tensor
    level: Tensor
    """That of the laps which are not the coolest."""
    coolest_share: Tensor
    level_now: Tensor
    q_needed: Tensor
    """The Q mode that the energy level would need, in or out of its range."""
    q_mode: Tensor
    overheating_c: Tensor
    """What even the coolest laps would leave."""
    attack_share: Tensor


class _Polynomial:
    def __init__(self, x: Array, y: Array, degree: int) -> None:
        self._coefficients: list[float] = polynomial.polyfit(x, y, degree).tolist()

    def __call__(self, x: Tensor) -> Tensor:
        value = self._coefficients[-1] * x + self._coefficients[-2]
        for coefficient in reversed(self._coefficients[:-2]):
            value = value * x + coefficient
        return value


class EvenPacing:
    """Works out the even pacing of any state, from curves fitted to a bundle's lap model."""

    def __init__(self, bundle: Bundle) -> None:
        self.rules = rules = bundle.event.rules
        self.ranges = ranges = bundle.event.ranges
        self._cooling = max(cooling_per_lap(bundle.surrogate, ranges), 1e-4)
        self.middle_kwh = sum(ranges.epl_kwh) / 2
        self.half_range_kwh = np.ptp(ranges.epl_kwh).item() / 2
        self._top_q = ranges.q_mode[1]

        levels, charges = np.linspace(-1, 1, 41), np.linspace(0.02, 1, 41)
        modes = np.array([RACE_MODE, RACE_MODE, ATTACK_MODE])[:, None, None]
        q_modes = np.array([0, self._top_q, self._top_q])[:, None, None]
        epl_kwh = self.middle_kwh + self.half_range_kwh * levels[:, None]
        still_c = ranges.ambient_c[1]  # with the battery at ambient, the rise is all heat
        laps = bundle.surrogate(
            epl_kwh, modes, q_modes, charges * rules.energy_kwh, still_c, still_c
        )
        # The slight slope keeps a model without heat invertible.
        free_c, cooled_c, attack_c = laps.temp_rise_c.clip(min=0) + 1e-3 * (levels[:, None] + 2)

        self.base_lap_s = float(laps.lap_time_s[0].mean())
        self._pace_s = _Polynomial(levels, laps.lap_time_s[0, :, 0] - self.base_lap_s, 4)
        self._q_cost_s = float(np.mean(laps.lap_time_s[1] - laps.lap_time_s[0])) / self._top_q**2
        self._log_heat_per_q = min(math.log(cooled_c.mean() / free_c.mean()), -0.01) / self._top_q
        # Heat is reckoned as a typical lap's at the top Q mode, scaled by charge and by attacks:
        # one scale for laps that spend the energy, and one for the coolest laps.
        typical_c = cooled_c.mean(axis=1)
        spending = int(abs(epl_kwh[:, 0] - rules.energy_kwh / rules.laps).argmin())
        self._by_charge = [
            _Polynomial(charges, cooled_c[row] / typical_c[row], 5) for row in (spending, 0)
        ]
        self._attack_heat = [
            float(attack_c[row].mean() / typical_c[row]) - 1 for row in (spending, 0)
        ]
        self._heat_span_c = float(typical_c[0]), float(typical_c.max())
        self._heat_c = _Polynomial(levels, typical_c, 5)
        times_s = laps.lap_time_s[1, :, 0]
        self._mixing_level = float(
            levels[1:][((times_s[0] - times_s[1:]) / (typical_c[1:] - typical_c[0])).argmax()]
        )
        self._coolest_lap_s = float(laps.lap_time_s[0, 0, 0]) - self.base_lap_s
        self._level = _Polynomial(typical_c / self._heat_span_c[1], levels, 3)

    def __call__(self, state: RaceState) -> Pacing:
        rules, laps = self.rules, state.laps_left.clip(min=1)
        energy_kwh = state.energy_kwh
        if rules.start.extra_kwh:
            energy_kwh = energy_kwh - start_extra_kwh(rules, state)
        energy_level = (energy_kwh / laps - self.middle_kwh) / self.half_range_kwh
        in_range = energy_level.clip(-1, 1)

        attack_laps = state.attacks_left * (rules.usual_attack_laps + 1 - rules.attack.zone)
        attack_share = ((attack_laps + state.attack_laps_left) / laps).clip(max=1)
        # The steady heat a lap that would bring the battery to its limit just at the flag.
        kept = (laps * math.log1p(-self._cooling)).exp()
        laps_felt = (1 - kept) / self._cooling
        cooling_c = self._cooling * (state.battery_c - state.ambient_c)
        allowed_c = cooling_c + (rules.battery_limit_c - state.battery_c).relu() / laps_felt

        # Two Gauss points average the charge over the race; the earlier one has had longer to cool.
        laps_on = torch.stack([0.211 * (laps - 1), 0.789 * (laps - 1)])
        late_weight = 0.5 + 0.144 * self._cooling * laps.clip(max=2 / self._cooling)
        burns_kwh = self.middle_kwh + self.half_range_kwh * in_range, self.ranges.epl_kwh[0]
        scales = []
        for by_charge, attack_heat, burn_kwh in zip(
            self._by_charge, self._attack_heat, burns_kwh, strict=True
        ):
            early, late = by_charge(
                ((energy_kwh - burn_kwh * laps_on) / rules.energy_kwh).clip(0, 1)
            )
            scales.append(torch.lerp(early, late, late_weight) * (1 + attack_heat * attack_share))
        spending_scale, coolest_scale = scales
        (least_c, most_c), spending_c = self._heat_span_c, self._heat_c(in_range)
        over_coolest_c = allowed_c / coolest_scale - least_c
        under_spending_c = (spending_c - allowed_c / spending_scale).relu()
        spends = (over_coolest_c.relu() + 1e-4) / (over_coolest_c.relu() + under_spending_c + 1e-4)
        budget_c = allowed_c / torch.lerp(coolest_scale, spending_scale, spends)

        spare = budget_c.clip(min=least_c / 2) / spending_c
        q_needed = self._top_q + spare.log() / self._log_heat_per_q
        spare_c = (budget_c - least_c).relu()
        even_level, all_now_level = self._level(
            (torch.stack([spare_c, spare_c * laps]) + least_c).clip(max=most_c) / most_c
        ).unbind()
        level = torch.minimum(in_range, even_level.clip(min=self._mixing_level))
        mixing_c = self._heat_c(level.clip(max=self._mixing_level)) - least_c
        return Pacing(
            energy_level,
            level,
            (mixing_c - spare_c).relu() / mixing_c.clip(min=0.02 * most_c),
            torch.minimum(level, all_now_level),
            q_needed,
            q_needed.clip(0.0, self._top_q),
            (-over_coolest_c).relu() * coolest_scale * laps_felt,
            attack_share,
        )

    def q_mode_now(self, state: RaceState, pacing: Pacing) -> Tensor:
        """The first of the rising Q modes that cool the battery as much as the pacing's steady one.

        Early heat has longer to leave, so each lap's best Q mode is in proportion to the share
        of its heat that is still there at the flag, until it reaches the top of the range.
        """
        kept = ((state.laps_left - 1).clip(min=0) * math.log1p(-self._cooling)).exp()
        steady = pacing.q_mode / self._top_q
        middle = ((1 - steady * (1 - kept)) / kept).clip(min=1)
        topped_out = 1 / (middle + (middle.square() - 1).sqrt())
        first = torch.where(2 * steady < 1 + kept, 2 * steady * kept / (1 + kept), topped_out)
        return self._top_q * first

    def lap_time_s(self, pacing: Pacing) -> Tensor:
        """Over `base_lap_s`."""
        pace_s = self._pace_s(pacing.level)
        return (
            pace_s
            + pacing.coolest_share * (self._coolest_lap_s - pace_s)
            + self._q_cost_s * pacing.q_mode.square()
        )
