"""Targets below the usual lowest, for a battery that nothing else keeps cool."""

import numpy as np

from liftcoast.planning.request import Request
from liftcoast.planning.solver.refine import Refined, refine
from liftcoast.planning.solver.status import Status
from liftcoast.planning.solver.stint import GUARD_C
from liftcoast.simulation.car import LEAST_SHARE_OF_RANGE, CarModel
from liftcoast.simulation.lap import start_extra_kwh

_WORTH_LEAVING_RANGE_S = 0.2
_STAY_HIGH_SHARE, _FIRST_GUESS_SHARE = 0.4, 0.92


def cool_enough(refined: Refined, car: CarModel, request: Request) -> Refined:
    """The plan, with targets below the model's range where heat calls for them."""
    return _slowed(_saving_late(refined, car, request), car, request)


def _saving_late(refined: Refined, car: CarModel, request: Request) -> Refined:
    """In a race that heat holds at the lowest target, a few slower laps beat many laps there.

    The lap has a corner at that target, so the search starts with laps on either side of it.
    """
    stint, (low_kwh, high_kwh) = refined.stint, car.epl_range_kwh
    limited_by_heat = refined.prices.limit_s_per_c and stint.reserve_kwh > -np.inf
    if stint.wishes or not (request.firm_margins and limited_by_heat):
        return refined
    held = np.flatnonzero(refined.path.controls[0] < low_kwh + 1e-3)
    if not len(held):
        return refined
    lowest, highest, controls = (
        stint.lowest.copy(),
        stint.highest.copy(),
        refined.path.controls.copy(),
    )
    lowest[0, lowest[0] <= low_kwh] = LEAST_SHARE_OF_RANGE * low_kwh
    highest[1] = highest[1, 0]  # no Q mode is kept in hand now
    early, late = np.split(held, [int(_STAY_HIGH_SHARE * len(held))])
    controls[0, early] = np.delete(controls[0], held).min(initial=(low_kwh + high_kwh) / 2)
    controls[0, late] = _FIRST_GUESS_SHARE * low_kwh
    wider = stint._replace(model=car, lowest=lowest, highest=highest)
    found = refine(wider, refined.path.with_controls(controls), refined.prices)
    return found if found.cost_s < refined.cost_s - _WORTH_LEAVING_RANGE_S else refined


def _slowed(refined: Refined, car: CarModel, request: Request) -> Refined:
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
