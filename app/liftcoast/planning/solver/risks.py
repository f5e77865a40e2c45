"""What a decision risks beyond its race time: a safety car, a missed call, a driver off target.

The chances and prices here are estimates. They apply only to a request with margins.
"""

from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.event.rules import PitBoost, Rules
from liftcoast.event.schema import Span
from liftcoast.planning.request import Request
from liftcoast.planning.solver.schedules import Schedules
from liftcoast.planning.solver.stint import GUARD_KWH, Path, Stint
from liftcoast.simulation.lap import stop_cost_share

NEUTRALISATION_CHANCE_A_LAP = 0.025
"""A little under one safety car or yellow a race."""
_STAYS_NEUTRAL = 0.8
_SLOWEST_SHARE = 0.7
"""Of a neutralised lap's usual energy, the least that a lap may use."""
_UNDER_TARGET, _OVER_TARGET, _SCATTER_KWH = 0.02, 0.03, 0.08
_PENALTY_S = 60.0
_NO_SPARE_LAP_S = 1.5
"""What it costs to leave a stop or an attack to its last chance, since a call may be missed."""
_SPARE_LAP_SHARE = 0.6
"""Of an attack's risk, what remains with each further spare lap: a safety car may take several."""
_ENOUGH_SPARE_LAPS = 6
_SPREAD = np.linspace(0, 1, 7)[:, None]


def attack_risks_s(rules: Rules, request: Request, schedules: Schedules) -> Floats:
    """For each schedule, what it risks by leaving few laps to make up for a lost attack."""
    if not (request.cautious and schedules.starts.size):
        return np.zeros(len(schedules.starts))
    served = schedules.starts + 1 if rules.attack.may_overrun_flag else schedules.ends
    spare = np.maximum(request.state.laps_left - request.spare_laps - served[:, -1], 0)
    return _NO_SPARE_LAP_S * _SPARE_LAP_SHARE**spare * (spare < _ENOUGH_SPARE_LAPS)  # type: ignore[no-any-return]


def waiting_gain_s(rules: Rules, boost: PitBoost, request: Request) -> float:
    """What each lap that a stop is put off gains, by the chance that it is neutralised."""
    saving_s = boost.loss_s(boost.options[0]) * (1 - stop_cost_share(rules, 1.0))
    return float(NEUTRALISATION_CHANCE_A_LAP * saving_s * request.cautious)


def safe_arrival_kwh(rules: Rules, boost: PitBoost, request: Request, lap_kwh: float) -> Span:
    """Where to aim within the window, so that a green lap ends inside it whatever the driver does."""
    low_kwh, high_kwh = boost.window_kwh(rules.energy_kwh)
    inset_kwh = GUARD_KWH
    if request.cautious:
        inset_kwh += request.energy_error_kwh + _OVER_TARGET * lap_kwh + _SCATTER_KWH
    inset_kwh = min(inset_kwh, 0.49 * (high_kwh - low_kwh))
    return low_kwh + inset_kwh, high_kwh - inset_kwh


class StopRisks(NamedTuple):
    """For a stop at the end of each lap of a plan."""

    miss_chance: Floats
    """That the car arrives outside the window. It is 0 only where nothing foreseen can cause that."""
    outside_kwh: Floats
    """How far outside the window the plan itself arrives."""
    expected_s: Floats
    """The time that misses and safety cars are expected to add."""


def stop_risks(
    stint: Stint, path: Path, boost: PitBoost, request: Request, more_kwh: float = 0.0
) -> StopRisks:
    """`more_kwh` is energy that a larger stop would bring, which all laps share."""
    rules, laps = stint.rules, stint.laps
    low_kwh, high_kwh = boost.window_kwh(rules.energy_kwh)
    used_kwh = path.energy_kwh[:-1] - path.energy_kwh[1:] + stint.fixed.boost_kwh + more_kwh / laps
    arriving_kwh = request.state.energy_kwh - used_kwh.cumsum()
    outside_kwh = np.maximum(np.maximum(low_kwh - arriving_kwh, arriving_kwh - high_kwh), 0)
    if not request.cautious:
        return StopRisks(1.0 * (outside_kwh > 0), outside_kwh, np.zeros(laps))

    def missed(least_kwh: Floats | float, most_kwh: Floats | float) -> Floats:
        """The share of misses if the lap's energy, and the reading's error, are spread evenly."""
        error_kwh = request.energy_error_kwh
        spread_kwh = least_kwh - error_kwh + _SPREAD * (most_kwh - least_kwh + 2 * error_kwh)
        ends_kwh = arriving_kwh + used_kwh - spread_kwh
        return ((ends_kwh < low_kwh) | (ends_kwh > high_kwh)).sum(axis=0) / len(_SPREAD)  # type: ignore[no-any-return]

    least_kwh, slow_kwh = (
        (1 - _UNDER_TARGET) * used_kwh - _SCATTER_KWH,
        rules.neutralisation.lap_kwh,
    )
    green = missed(least_kwh, (1 + _OVER_TARGET) * used_kwh + _SCATTER_KWH)
    chance = green + NEUTRALISATION_CHANCE_A_LAP * (
        missed(_SLOWEST_SHARE * slow_kwh, least_kwh) - green
    )
    if request.neutral:
        neutral = missed(_SLOWEST_SHARE * slow_kwh, slow_kwh / _SLOWEST_SHARE)[0]
        chance[0] += _STAYS_NEUTRAL * (neutral - chance[0])

    sure = chance == 0
    sure[-1] = False  # there is no stop at the flag
    spare = np.zeros(laps)
    spare[:-1] = sure[1:]
    waited_s = waiting_gain_s(rules, boost, request) * np.maximum(sure.cumsum() - 1, 0)
    return StopRisks(
        chance, outside_kwh, _PENALTY_S * chance + _NO_SPARE_LAP_S * (1 - spare) - waited_s
    )
