"""Keeping Q mode to the positions of a switch on the steering wheel."""

import numpy as np

from liftcoast.planning.solver.refine import Refined, refine


def on_switch_positions(refined: Refined, positions: tuple[float, ...]) -> Refined:
    """The plan with every Q mode on one of the wheel's positions, and EPL refined to suit."""
    stint, path, prices, *_ = refined
    levels = np.sort(positions)

    def fixed(rounding_up: float) -> Refined:
        q_mode, owed = np.empty(len(stint.laps_left)), 0.0
        for lap, wanted in enumerate(path.controls[1]):  # each lap makes up the others' rounding
            gaps = levels - (wanted + owed)
            q_mode[lap] = levels[abs(gaps - rounding_up * np.ptp(levels) / len(levels)).argmin()]
            owed += wanted - q_mode[lap]
        lowest, highest = (np.stack([epl, q_mode]) for epl in (stint.lowest[0], stint.highest[0]))
        return refine(stint._replace(lowest=lowest, highest=highest), path, prices)

    return min(fixed(0.0), fixed(0.6), key=lambda candidate: candidate.cost_s)
