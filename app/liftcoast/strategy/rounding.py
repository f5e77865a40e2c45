"""A plan as it is read out and printed: in hundredths of a kWh, and still legal."""

from dataclasses import replace

import numpy as np

from liftcoast.race.rollout import drive, replaying
from liftcoast.race.transition import Action, start_extra_kwh
from liftcoast.strategy.plan import Plan, verified
from liftcoast.strategy.planner import Planner

_STEPS_A_KWH = 100
_STEPS_A_Q_MODE = 20
_MOST_TRIMS = 6


def plan_actions(plan: Plan) -> Action:
    """What a driver who follows the plan to the letter does on each lap."""
    rules, boost_kwh = plan.rules, plan.column("boost_kwh")
    attack_laps = [rules.attack_laps(lap.attack_s) if lap.attack_s else rules.usual_attack_laps for lap in plan.laps]
    pit_loss_s = np.zeros(len(plan.laps))
    for option in rules.pit_boost.options if rules.pit_boost else ():
        pit_loss_s[boost_kwh == option.kwh] = option.stop_s + rules.pit_boost.pit_lane_s  # type: ignore[union-attr]
    targets = plan.column("epl_kwh"), plan.column("q_mode"), plan.column("attack")
    return Action(*targets, np.array(attack_laps), boost_kwh, pit_loss_s)


def rounded(planner: Planner, plan: Plan) -> Plan:
    """The running total of energy is rounded down and Q mode up; the rest follows from driving that.

    Rounding each lap's energy down by itself would waste most of a second over a race.
    """
    if not plan.laps:
        return plan
    actions, start = plan_actions(plan), plan.request.state
    steps = np.diff(np.floor(_STEPS_A_KWH * actions.epl_kwh.cumsum() + 1e-6), prepend=0)
    q_mode = actions.q_mode
    if not plan.request.q_positions:
        q_mode = np.minimum(np.ceil(_STEPS_A_Q_MODE * q_mode - 0.02) / _STEPS_A_Q_MODE, planner.car.ranges.q_mode[1]) + 0.0
    floor_kwh = planner.car.epl_range_kwh[0] + start_extra_kwh(plan.rules, start.laps_left - np.arange(len(steps)))
    attack_s = {index: lap.attack_s for index, lap in enumerate(plan.laps)}
    for _ in range(_MOST_TRIMS):
        printed = actions._replace(epl_kwh=steps / _STEPS_A_KWH, q_mode=q_mode)
        trace = drive(planner.car, plan.rules, start, replaying(printed))
        result = verified(planner.car, plan.rules, plan.request, trace, attack_s)
        too_hot = trace.states.battery_c[1:] > plan.rules.battery_limit_c
        can_trim = (steps - 1) / _STEPS_A_KWH >= floor_kwh
        trimmable = np.flatnonzero(can_trim[: too_hot.argmax() + 1])
        if not plan.feasible or not too_hot.any() or not len(trimmable):
            break
        steps[trimmable[-1]] -= 1  # with no margin, moving a hundredth between laps can overheat
    return replace(plan, laps=result.laps, problem=plan.problem or result.problem)
