"""A plan as it is read out and printed: in hundredths of a kWh, and still legal."""

from dataclasses import replace

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.event.rules import Rules
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.planner import Planner
from liftcoast.planning.verdict import verified
from liftcoast.simulation.lap import Action, start_extra_kwh, stop_cost_share
from liftcoast.simulation.rollout import drive_fixed

_STEPS_A_KWH = 100
_STEPS_A_Q_MODE = 20
_MOST_TRIMS = 6
_LAST_LAPS = 2
_MOST_ROUNDING_C = 0.15
"""More than rounding adds to any lap's temperature."""


def lap_action(rules: Rules, lap: PlannedLap) -> Action:
    """What a driver who follows the plan to the letter does on this lap."""
    attack_laps = rules.attack_laps(lap.attack_s or 0.0)
    action = Action(lap.epl_kwh, lap.q_mode, float(lap.attack), attack_laps)
    if not (lap.boost_kwh and rules.pit_boost):
        return action
    loss_s = rules.pit_boost.loss_s(rules.pit_boost.option_for(lap.boost_kwh))
    return action._replace(boost_kwh=lap.boost_kwh, pit_loss_s=loss_s)


def plan_actions(plan: Plan) -> Action:
    actions = Action(*np.array([lap_action(plan.rules, lap) for lap in plan.laps]).T)
    actions.pit_loss_s[0] *= stop_cost_share(plan.rules, plan.request.neutral)
    return actions


def target_kwh(plan: Plan, lap: PlannedLap, bias_kwh: float) -> float:
    """What to ask of a driver who uses `bias_kwh` over the target, so that the plan's energy is used."""
    if plan.request.last_lap - lap.lap < _LAST_LAPS:
        bias_kwh = max(bias_kwh, 0.0)  # so near the flag, never count on a frugal driver
    return max(lap.epl_kwh - bias_kwh, 0.0)


def rounded(planner: Planner, plan: Plan, bias_kwh: float = 0.0) -> Plan:
    """The running total of energy is rounded down and Q mode up; the rest follows from driving that.

    Rounding each lap's energy down by itself would waste most of a second over a race.
    """
    if not plan.laps:
        return plan
    actions, start = plan_actions(plan), plan.request.state
    steps, q_mode = _steps_and_q_modes(planner, plan, actions)
    floor_kwh = planner.car.epl_range_kwh[0] + start_extra_kwh(
        plan.rules, start._replace(laps_done=start.laps_done + np.arange(len(steps)))
    )
    attack_s = {index: lap.attack_s for index, lap in enumerate(plan.laps)}
    path, _ = plan.path()
    guess = path.energy_kwh, path.battery_c
    for _ in range(_MOST_TRIMS):
        printed = actions._replace(epl_kwh=steps / _STEPS_A_KWH, q_mode=q_mode)
        trace = drive_fixed(
            planner.car, plan.rules, start, printed, guess, planner.car.cooling_share
        )
        too_hot = trace.states.battery_c[1:] > plan.rules.battery_limit_c
        can_trim = (steps - 1) / _STEPS_A_KWH >= floor_kwh
        trimmable = np.flatnonzero(can_trim[: too_hot.argmax() + 1])
        if not plan.feasible or not too_hot.any() or not len(trimmable):
            break
        steps[trimmable[-1]] -= 1  # with no margin, moving a hundredth between laps can overheat
    result = Plan(
        plan.rules, plan.request, *verified(planner.car, plan.rules, plan.request, trace, attack_s)
    )
    laps = tuple(
        lap._replace(epl_kwh=round(target_kwh(plan, lap, bias_kwh), 2)) for lap in result.laps
    )
    if plan.feasible and not result.feasible:
        plan = replace(plan, problems=result.problems, cautions=result.cautions)
    return replace(plan, laps=laps)


def rounded_call(planner: Planner, plan: Plan, bias_kwh: float = 0.0) -> PlannedLap | None:
    """The targets of `rounded`'s first lap. The laps are only driven if heat could change them."""
    hottest_c = max((lap.battery_c for lap in plan.laps), default=np.inf)
    if hottest_c > plan.rules.battery_limit_c - _MOST_ROUNDING_C:
        return rounded(planner, plan, bias_kwh).call
    steps, q_mode = _steps_and_q_modes(planner, plan, plan_actions(plan))
    lap = plan.laps[0]._replace(epl_kwh=float(steps[0]) / _STEPS_A_KWH, q_mode=float(q_mode[0]))
    return lap._replace(epl_kwh=round(target_kwh(plan, lap, bias_kwh), 2))


def _steps_and_q_modes(planner: Planner, plan: Plan, actions: Action) -> tuple[Floats, Floats]:
    """Each lap's energy in hundredths of a kWh, and its Q mode."""
    steps = np.diff(np.floor(_STEPS_A_KWH * actions.epl_kwh.cumsum() + 1e-6), prepend=0)
    q_mode = actions.q_mode
    if not plan.request.q_positions:
        q_mode = (
            np.minimum(
                np.ceil(_STEPS_A_Q_MODE * q_mode - 0.02) / _STEPS_A_Q_MODE,
                planner.car.ranges.q_mode[1],
            )
            + 0.0
        )
    return steps, q_mode
