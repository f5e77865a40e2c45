"""Q modes that a driver can follow: steady from lap to lap, and on the wheel's positions."""

import numpy as np

from liftcoast.planning.request import Request
from liftcoast.planning.solver.refine import Refined, refine
from liftcoast.simulation.lap import power_mode

_HELD_WITHIN = 0.15
_LARGEST_MOVE = 0.4
_NOISE_SIGMAS = 4
_WORTH_A_MOVE_S, _WORTH_A_JUMP_S = 0.003, 0.05


def on_switch_positions(refined: Refined, positions: tuple[float, ...]) -> Refined:
    """The plan with every Q mode on one of the wheel's positions, and EPL refined to suit."""
    stint, path, prices, *_ = refined
    levels = np.sort(positions)

    def fixed(rounding_up: float) -> Refined:
        q_mode, owed = np.empty(stint.laps), 0.0
        for lap, wanted in enumerate(path.controls[1]):  # each lap makes up the others' rounding
            gaps = levels - (wanted + owed)
            q_mode[lap] = levels[abs(gaps - rounding_up * np.ptp(levels) / len(levels)).argmin()]
            owed += wanted - q_mode[lap]
        return refine(stint.with_q_modes(q_mode), path, prices)

    return min(fixed(0.0), fixed(0.6), key=lambda candidate: candidate.cost_s)


def steadied(refined: Refined, request: Request) -> Refined:
    """The plan with the coming lap's Q mode held at the last call's, or moved gently from it.

    Near the flag a twentieth of a degree is worth a whole step of Q mode. A Q mode below the
    best one may therefore use up `request.noise_allowance_c` of the temperature margin.
    """
    stint, path, prices, *_ = refined
    keep = request.keep
    if keep is None or keep.q_mode is None or request.energy_only:
        return refined
    last, same_mode = keep.q_mode, power_mode(stint.before, stint.fixed)[0] == keep.power_mode
    best, headroom_c = float(path.controls[1, 0]), stint.ceiling_c - path.battery_c[1:].max()
    heat_is_free = not prices.limit_s_per_c and (
        last <= _LARGEST_MOVE or headroom_c > _NOISE_SIGMAS * request.battery_error_c
    )
    at_the_top = best >= stint.highest[1, 0] - 1e-6
    wanted = min(max(best, last - _LARGEST_MOVE), last + _LARGEST_MOVE)
    if abs(best - last) <= _HELD_WITHIN and same_mode and not at_the_top:
        wanted = last
    wanted = min(max(wanted, stint.lowest[1, 0]), stint.highest[1, 0])
    if heat_is_free or abs(wanted - best) < 1e-6:
        return refined

    added_c = 0.0
    if wanted < best:
        points = np.repeat(path.controls[:, None], 2, axis=1)
        points[1, 1, 0] = wanted
        rise_c = stint.outcomes(points, path.energy_kwh[:-1], path.battery_c[:-1])[2, :, 0]
        felt = prices.s_per_c[0] / prices.limit_s_per_c if prices.limit_s_per_c else 1.0
        added_c = min(max(float(rise_c[1] - rise_c[0]) * felt, 0.0), request.noise_allowance_c)
    held = stint.with_q_modes(wanted, slice(1))._replace(
        ceiling_c=stint.ceiling_c + added_c, margin_c=stint.margin_c - added_c
    )
    steady = refine(held, path, prices)
    worth_s = _WORTH_A_MOVE_S if wanted == last else _WORTH_A_JUMP_S
    return refined if wanted < best and steady.cost_s > refined.cost_s + worth_s else steady
