"""The rest of a race as one nonlinear program for IPOPT.

The rules are restated here on purpose. Nothing is shared with the transition or the planner,
so agreement with them is evidence.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from liftcoast.arrays import Floats
from liftcoast.event.event import Ranges
from liftcoast.event.rules import BoostOption, Rules
from liftcoast.simulation.lap import RaceState
from liftcoast_training.baselines.lap_function import LapFunction
from liftcoast_training.lapsim.ipopt import ipopt

_BREACH_S = 1000.0
"""The price of a kWh or a °C past a limit. It keeps every program solvable."""
_BREACH_TOLERANCE_S = 1e-3


class Start(NamedTuple):
    laps_left: int
    energy_kwh: float
    battery_c: float
    ambient_c: float
    attacks_left: int
    attack_laps_left: float = 0.0
    banked_kwh: tuple[tuple[int, float], ...] = ()
    """Laps counted from now, each with the least energy that must be left after it."""

    @classmethod
    def of(cls, state: RaceState, energy_after: Sequence[tuple[int, float]] = ()) -> "Start":
        return cls(
            int(state.laps_left),
            float(state.energy_kwh),
            float(state.battery_c),
            float(state.ambient_c),
            int(state.attacks_left),
            float(state.attack_laps_left),
            tuple((lap - 1 - int(state.laps_done), kwh) for lap, kwh in energy_after),
        )


class FixedStop(NamedTuple):
    lap_index: int
    option: BoostOption


class Mixture(NamedTuple):
    """Each kind's share of each lap is `base + effect @ choices`; `rows` constrain the choices."""

    base: Floats
    effect: Floats
    rows: Floats


class ProgramSolution(NamedTuple):
    cost_s: float
    """Race time, plus the price of any breach."""
    legal: bool
    choices: Floats
    point: Floats
    state_prices: Floats
    """What one more kWh left, and one more °C, after each lap would add to the race time."""


class RaceProgram:
    """`laps` laps, each a mixture of kinds of lap that have their own EPL and Q mode.

    A kind is the share of the lap run in power modes 2 and 3. With one kind, given lap by lap,
    this is the race for one attack schedule. With several, and the mixture left to the solver,
    it is a relaxation that bounds every schedule from below.
    """

    def __init__(
        self,
        lap_function: LapFunction,
        rules: Rules,
        ranges: Ranges,
        laps: int,
        mixture: Mixture | None = None,
        warm: bool = False,
    ) -> None:
        mixture = mixture or Mixture(np.ones(laps), np.empty((laps, 0)), np.empty((0, 0)))
        kinds = len(mixture.base) // laps
        self._rules, self._ranges, self._laps, self._kinds = rules, ranges, laps, kinds
        flat_out = [[ranges.epl_kwh[1], mode, 0, rules.energy_kwh, 30, 30] for mode in (1, 2, 3)]
        self._flat_out_kwh = np.array(ca.evalf(lap_function(ca.MX(ca.DM(flat_out).T))))[0]
        self._choices = mixture.effect.shape[1]
        controls = ca.MX.sym("controls", 2, laps * kinds)
        states = ca.MX.sym("states", 2, laps)
        breach, choice = ca.MX.sym("breach", 2), ca.MX.sym("choice", self._choices)
        start, mix = ca.MX.sym("start", 3), ca.MX.sym("mix", 2, laps * kinds)
        before = ca.horzcat(start[:2], states[:, :-1])
        ambient = ca.repmat(start[2], 1, laps * kinds)

        def in_mode(mode: Any) -> Any:
            conditions = ca.vertcat(controls[1, :], ca.repmat(before, 1, kinds), ambient)
            return lap_function(ca.vertcat(controls[0, :], mode, conditions))

        def times_choice(matrix: Floats) -> Any:
            zeros = ca.DM.zeros(len(matrix))
            return zeros + ca.sparsify(ca.DM(matrix)) @ choice if matrix.size else zeros

        outcomes = in_mode(1 + mix[0, :] + 2 * (mix[1, :] > 0))
        if rules.attack.splits_s:
            share = ca.repmat(mix[0, :] + mix[1, :], 3, 1)
            outcomes = share * outcomes + (1 - share) * in_mode(ca.DM.ones(1, laps * kinds))
        weights = mixture.base + times_choice(mixture.effect)
        mixed = sum(ca.horzsplit(outcomes * ca.repmat(weights.T, 3, 1), laps), ca.MX(3, laps))
        change = ca.vertcat(-mixed[0, :], mixed[2, :])
        problem = {
            "x": ca.vertcat(ca.vec(controls), ca.vec(states), breach, choice),
            "p": ca.vertcat(start, ca.vec(mix)),
            "f": ca.sum2(mixed[1, :]) + ca.sum1(breach),
            "g": ca.vertcat(
                ca.vec(states - before - change),
                states[0, -1] + breach[0] / _BREACH_S,
                states[1, :].T - breach[1] / _BREACH_S,
                ca.densify(times_choice(mixture.rows)),
            ),
        }
        options: dict[str, float | str] = {"tol": 1e-7, "mu_init": 1e-3, "bound_push": 1e-3}
        # Where schedules tie the mixture is not unique, and the last digits never settle.
        options |= {"acceptable_tol": 1e-4, "acceptable_iter": 8, "max_iter": 1000}
        if warm:
            options |= {"tol": 1e-6, "mu_init": 1e-4}
        self._solver = cache(
            partial(ipopt, problem, nlp_scaling_method="none", bound_relax_factor=0, **options)
        )

    def solve(
        self,
        start: Start,
        mix: Floats,
        pit: FixedStop | None = None,
        choice_bounds: Sequence[Floats] = (np.empty(0),) * 4,
        guess: Floats | None = None,
    ) -> ProgramSolution:
        """`choice_bounds` are the lower and upper bounds of the choices, then of their rows."""
        rules, ranges, laps = self._rules, self._ranges, self._laps
        lowest = np.tile([ranges.epl_kwh[0], ranges.q_mode[0]], (laps, 1))
        highest = np.tile([ranges.epl_kwh[1], ranges.q_mode[1]], (laps, 1))
        from_grid = laps == rules.laps
        charged = slice(1 if from_grid else 0, laps - 1)
        lowest[charged, 0] = max(ranges.epl_kwh[0], rules.min_lap_kwh)
        if pit:
            lowest[pit.lap_index, 0] = ranges.epl_kwh[0]

        jumps, fixed_s = np.zeros((laps, 2)), rules.attack.detour_s * start.attacks_left
        low_states, high_states = np.full((laps, 2), -np.inf), np.full((laps, 2), np.inf)
        if from_grid:
            jumps[0, 0] = -rules.start.extra_kwh
            fixed_s += rules.start.extra_s
        if pit and rules.pit_boost:
            jumps[pit.lap_index] += pit.option.kwh * np.array([1, rules.pit_boost.heat_c_per_kwh])
            fixed_s += pit.option.stop_s + rules.pit_boost.pit_lane_s
            window_kwh = rules.energy_kwh * np.array(rules.pit_boost.window) + pit.option.kwh
            low_states[pit.lap_index, 0], high_states[pit.lap_index, 0] = window_kwh
        for index, kwh in start.banked_kwh:
            low_states[index, 0] = max(low_states[index, 0], kwh)
        if (low_states > high_states).any():
            return ProgramSolution(np.inf, False, np.empty(0), np.empty(0), np.empty(0))

        highest = np.tile(highest, (self._kinds, 1))
        if guess is None:
            # Above flat out nothing depends on the target, and a cold start could come to rest there.
            highest[:, 0] = self._flat_out_kwh[(mix[:, 0] + 2 * (mix[:, 1] == 1)).astype(int)]
            even = np.clip(
                [(start.energy_kwh + jumps[:, 0].sum()) / laps, 0.5], lowest, highest[:laps]
            )
            energy_kwh = start.energy_kwh + (jumps[:, 0] - even[:, 0]).cumsum()
            battery_c = np.linspace(start.battery_c, rules.battery_limit_c, laps + 1)[1:]
            path = np.column_stack([energy_kwh, battery_c])
            choices = np.full(self._choices, start.attacks_left / laps)
            guess = np.concatenate([*[even.ravel()] * self._kinds, path.ravel(), [0, 0], choices])

        def bounds(controls: Floats, states: Floats, breach: float, choices: Floats) -> Floats:
            return np.concatenate([controls.ravel(), states.ravel(), [breach] * 2, choices])

        limits_c = np.full(laps, rules.battery_limit_c)
        arguments = dict(  # noqa: C408
            x0=guess,
            p=np.concatenate([[start.energy_kwh, start.battery_c, start.ambient_c], mix.ravel()]),
            lbx=bounds(np.tile(lowest, (self._kinds, 1)), low_states, 0, choice_bounds[0]),
            ubx=bounds(highest, high_states, np.inf, choice_bounds[1]),
            lbg=np.concatenate([jumps.ravel(), [0], limits_c - np.inf, choice_bounds[2]]),
            ubg=np.concatenate([jumps.ravel(), [np.inf], limits_c, choice_bounds[3]]),
        )
        found = []
        for strategy in (
            "monotone",
            "adaptive",
        ):  # the second only if the first finds no legal race
            solver = self._solver(mu_strategy=strategy)
            result = solver(**arguments)
            point = np.array(result["x"]).ravel()
            breach, choices = np.split(point[2 * laps * (self._kinds + 1) :], [2])
            prices = -np.array(result["lam_g"])[: 2 * laps].reshape(laps, 2)
            if solver.stats()["success"]:
                cost_s = float(result["f"]) + fixed_s
                legal = bool(breach.max() < _BREACH_TOLERANCE_S)
                found.append(ProgramSolution(cost_s, legal, choices, point, prices))
                if legal:
                    break
            elif solver.stats()["return_status"] == "Infeasible_Problem_Detected":
                found.append(ProgramSolution(np.inf, False, choices, point, prices))
        if not found:
            raise RuntimeError(f"IPOPT ended with {solver.stats()['return_status']} from {start}")
        return min(found, key=lambda solution: solution.cost_s)
