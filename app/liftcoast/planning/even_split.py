"""The even split: the simplest sound strategy, which a plan is measured against."""

from typing import NamedTuple

import numpy as np

from liftcoast.planning.attack_timing import stint_of
from liftcoast.planning.plan import Plan
from liftcoast.planning.planner import Planner
from liftcoast.planning.solver.stint import Stint
from liftcoast.simulation.lap import Action, start_extra_kwh
from liftcoast.simulation.rollout import drive, replaying


def _ladder(planner: Planner, plan: Plan, rungs: int) -> tuple[Stint, Action]:
    """Ever cooler even splits with the attacks first: Q mode rises, and then EPL falls.

    Each field of the actions is `[laps, rungs]`.
    """
    stint, schedules = stint_of(planner, plan)
    stint, request = stint.with_attacks(schedules.attacks(0)), plan.request
    (low_kwh, low_q), (high_kwh, high_q) = stint.lowest[..., None], stint.highest[..., None]
    usable_kwh = request.state.energy_kwh + stint.boost_kwh.sum() - stint.reserve_kwh
    extra_kwh = start_extra_kwh(planner.rules, stint.before)[:, None]
    even_kwh = extra_kwh + (usable_kwh - extra_kwh.sum()) / len(extra_kwh)
    even_kwh = even_kwh.clip(low_kwh, high_kwh)
    rung = np.linspace(0, 2, 2 * rungs + 1)
    epl_kwh = even_kwh + (rung - 1).clip(0, 1) * (low_kwh - even_kwh)
    actions = stint.actions([epl_kwh.T, (low_q + rung.clip(0, 1) * (high_q - low_q)).T])
    return stint, Action(*(field.T for field in np.broadcast_arrays(*actions)))


class EvenSplit(NamedTuple):
    actions: Action
    race_time_s: float | None
    """None if not even its coolest form stays under the temperature limit."""


def even_split(planner: Planner, plan: Plan, rungs: int = 48) -> EvenSplit:
    """The same energy on every lap, attacks first, and the lowest constant Q mode that survives."""
    stint, ladder = _ladder(planner, plan, rungs)
    start = stint.start._replace(
        energy_kwh=np.full(ladder.epl_kwh.shape[1], stint.start.energy_kwh)
    )
    states = drive(stint.model, planner.rules, start, replaying(ladder)).states
    over_c, times_s = states.battery_c[1:].max(axis=0) - stint.ceiling_c, states.race_time_s[-1]
    rung = int((over_c <= 0).argmax()) if over_c.min() <= 0 else -1
    pair = [rung, rung - 1]  # between two rungs, interpolate
    time_s = float(np.interp(0, over_c[pair], times_s[pair]) if rung > 0 else times_s[0])
    return EvenSplit(Action(*(field[:, rung] for field in ladder)), time_s if rung >= 0 else None)
