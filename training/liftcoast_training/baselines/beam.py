"""A start for IPOPT in a hot race, by dynamic programming forwards over attacks and temperature.

When heat is dear a lap has a second valley at the lowest EPL, which a local solver cannot cross
to. This drives every EPL of a grid from the best race in each bin of temperature, lap by lap.
"""

from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.bundle.lap_model import LapModel
from liftcoast.event.event import Ranges
from liftcoast.event.rules import Rules
from liftcoast_training.baselines.race_program import ProgramSolution, Start

_BIN_C = 0.004
_BEAM_S = 0.5
_TARGETS = 28
_FINISHERS = 6


class Seed(NamedTuple):
    attack_indexes: list[int]
    point: Floats


def beam_seeds(
    model: LapModel, rules: Rules, ranges: Ranges, start: Start, near: ProgramSolution
) -> list[Seed]:
    """For attacks counted in laps. Races in one bin are ranked by the prices of the solution `near`."""
    assert rules.attack.laps
    laps, span = start.laps_left, rules.attack.laps
    near_controls = near.point[: 2 * laps].reshape(laps, 2)
    targets = np.linspace(
        ranges.epl_kwh[0], min(ranges.epl_kwh[1], near_controls[:, 0].max() + 0.3), _TARGETS
    )
    # A race is a row: time, energy, temperature, attacks left, attack laps left; then how it got there.
    races = np.array(
        [[0, start.energy_kwh, start.battery_c, start.attacks_left, start.attack_laps_left]]
    )
    history = []
    for index in range(laps):
        lap = rules.laps - laps + 1 + index
        may = (
            (races[:, 3] > 0)
            & (races[:, 4] == 0)
            & (lap >= rules.attack.first_lap)
            & (lap not in rules.attack.barred_laps)
        )
        parents = np.append(np.arange(len(races)), np.flatnonzero(may))
        attack = (np.arange(len(parents)) >= len(races)).repeat(_TARGETS)
        parents, epl_kwh = parents.repeat(_TARGETS), np.tile(targets, len(parents))
        time_s, energy_kwh, battery_c, owed, running = races[parents].T
        q_mode = np.full(len(parents), near_controls[index, 1])
        used_kwh, lap_s, rise_c = model(
            epl_kwh, 1 + attack + 2 * (running > 0), q_mode, energy_kwh, battery_c, start.ambient_c
        )
        owed, running = owed - attack, (running - 1).clip(min=0) + attack * (span - 1)
        races = np.column_stack(
            [time_s + lap_s, energy_kwh - used_kwh, battery_c + rise_c, owed, running]
        )

        progress = (owed * span + running).astype(int)
        score_s = races[:, 0] + races[:, 1:3] @ near.state_prices[index]
        alive = (
            (progress <= laps - 1 - index)
            & (races[:, 2] <= rules.battery_limit_c + _BIN_C)
            & (races[:, 1] > dict(start.banked_kwh).get(index, 0.0) - 0.05)
        )
        best_s = np.full(progress.max() + 1, np.inf)
        np.minimum.at(best_s, progress[alive], score_s[alive])
        order = np.flatnonzero(alive & (score_s < best_s[progress] + _BEAM_S))
        order = order[score_s[order].argsort()]
        kept = order[
            np.unique(
                1e6 * progress[order] + (races[order, 2] / _BIN_C).round(), return_index=True
            )[1]
        ]
        races = races[kept]
        history.append(
            (
                parents[kept],
                attack[kept],
                np.column_stack([epl_kwh[kept], q_mode[kept], races[:, 1:3]]),
            )
        )
        if not len(races):
            return []

    seeds = []
    near_limit = np.flatnonzero(races[:, 2] > rules.battery_limit_c - 10 * _BIN_C)
    for race in near_limit[score_s[kept][near_limit].argsort()][:_FINISHERS]:
        attacks, rows = [], []
        for index in reversed(range(laps)):
            parents, attack, figures = history[index]
            attacks += [index] * int(attack[race])
            rows.append(figures[race])
            race = parents[race]
        table = np.array(rows[::-1])
        seeds.append(
            Seed(
                attacks[::-1], np.concatenate([table[:, :2].ravel(), table[:, 2:].ravel(), [0, 0]])
            )
        )
    return seeds
