"""Targets below the usual lowest, for a battery that nothing else keeps cool."""

import numpy as np

from liftcoast.planning.request import Request
from liftcoast.planning.solver.refine import Refined, refine
from liftcoast.planning.solver.status import Status
from liftcoast.planning.solver.stint import GUARD_C
from liftcoast.simulation.car import LEAST_SHARE_OF_RANGE, CarModel
from liftcoast.simulation.lap import start_extra_kwh


def cool_enough(refined: Refined, car: CarModel, request: Request) -> Refined:
    """The plan, slowed further if it overheats, or if it uses up a margin that is firm.

    It first goes below a minimum that a lap is charged anyway, and then below the model's range.
    The lap has a corner at each of those, so each band is refined by itself.
    """
    usual = refined.stint
    allowed_c = GUARD_C + (request.noise_allowance_c if request.firm_margins else usual.margin_c)
    low_kwh = car.epl_range_kwh[0]
    for floor_kwh in (low_kwh, LEAST_SHARE_OF_RANGE * low_kwh):
        if refined.status is Status.SOLVED or refined.overshoot_c <= allowed_c:
            break
        stint = refined.stint
        lowest, highest = stint.lowest.copy(), stint.highest.copy()
        highest[0], highest[1] = lowest[0], highest[1, 0]  # no Q mode is kept in hand now
        lowest[0] = np.minimum(lowest[0], floor_kwh + start_extra_kwh(stint.rules, stint.before))
        if (lowest[0] < highest[0]).any() or (highest[1] > stint.highest[1]).any():
            band = stint._replace(model=car, lowest=lowest, highest=highest, arrival_kwh=None)
            refined = refine(band, refined.path)
    if refined.stint is usual:
        return refined

    # Laps after the last one on which heat binds may race again.
    stint, free = refined.stint, refined.prices.s_per_c <= 0
    if not free.any():
        return refined
    lowest = np.where(free, usual.lowest, stint.lowest)
    highest = np.where(free, usual.highest, stint.highest)
    return refine(stint._replace(lowest=lowest, highest=highest), refined.path, refined.prices)
