"""The chance that a sheet overheats the battery, estimated without simulating any race."""

import math

import numpy as np

from liftcoast.analysis.risk_assumptions import Assumptions
from liftcoast.analysis.strategy import Strategy


def overheat_chance(strategy: Strategy, assumed: Assumptions = Assumptions()) -> float:  # noqa: B008
    """If it is followed whatever the battery reads, while the air, heating and cooling vary.

    The temperature after each lap is near enough linear in those three, and so is normal.
    """
    plan, shed = strategy.plan, strategy.planner.car.cooling_share
    start, after_c = plan.request.state, plan.column("battery_c")
    before_c = np.append(start.battery_c, after_c[:-1])
    cooling_c = shed * (before_c - start.ambient_c)
    sigmas_c = np.array(
        [
            np.full(len(after_c), shed * assumed.ambient_sigma_c),
            (after_c - before_c + cooling_c) * assumed.heat_sigma_pct / 100,
            cooling_c * assumed.cooling_sigma_pct / 100,
        ]
    )
    kept = (1 - shed) ** np.arange(len(after_c))
    sigma_c = np.linalg.norm(kept * (sigmas_c / kept).cumsum(axis=1), axis=0)
    least_room = ((plan.rules.battery_limit_c - after_c) / np.maximum(sigma_c, 1e-9)).min()
    return math.erfc(least_room / math.sqrt(2)) / 2
