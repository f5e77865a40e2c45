"""Every legal way to place the remaining attacks, and the rule that settles ties between them."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from liftcoast.arrays import Floats
from liftcoast.errors import InputError
from liftcoast.event.rules import Rules
from liftcoast.planning.request import Request
from liftcoast.simulation.attack import remaining_splits_s

TIE_S = 0.01


class AttackLength(NamedTuple):
    laps_after: float
    seconds: float | None

    @property
    def span(self) -> int:
        return 1 + math.ceil(self.laps_after)


class Schedules(NamedTuple):
    """A row a schedule and a column an attack, earliest first. Lap 0 is the coming lap."""

    starts: NDArray[np.intp]
    length_indexes: NDArray[np.intp]
    lengths: tuple[AttackLength, ...]

    def attacks(self, row: int) -> list[tuple[int, AttackLength]]:
        pairs = zip(self.starts[row].tolist(), self.length_indexes[row].tolist(), strict=True)
        return [(start, self.lengths[index]) for start, index in pairs]

    def where(self, wanted: NDArray[np.bool_]) -> "Schedules":
        return Schedules(self.starts[wanted], self.length_indexes[wanted], self.lengths)

    def choose(self, times_s: Floats) -> int:
        """The earliest schedule within `TIE_S` of the quickest.

        An attack is judged with the later ones placed as this same rule will place them once it
        has been taken. That is why following a plan never changes the rest of it.
        """
        if times_s[0] <= times_s.min() + TIE_S:
            return 0
        keys = self.starts * len(self.lengths) + self.length_indexes

        def earliest(first: int, end: int, attack: int) -> int:
            times = times_s[first:end]
            limit_s = times.min() + TIE_S
            tied = first + np.flatnonzero(times <= limit_s)
            if attack >= keys.shape[1] - 1:
                return int(tied[0])
            column = keys[first:end, attack]
            groups = (first + column.searchsorted([key, key + 1]) for key in keys[tied, attack])
            choices = (earliest(group[0], group[1], attack + 1) for group in groups)
            return next(row for row in choices if times_s[row] <= limit_s)

        return earliest(0, len(times_s), 0)


def legal_schedules(rules: Rules, request: Request, pit_index: int | None = None) -> Schedules:
    """All schedules that fit. Where none does, those that take as many attacks as there is room for."""
    state, attack = request.state, rules.attack
    laps, owed = int(state.laps_left), int(state.attacks_left)
    next_lap = request.next_lap
    if attack.laps is not None:
        orders = {(AttackLength(attack.laps - 1, None),) * owed}
    else:
        orders = {
            tuple(AttackLength(rules.attack_laps(seconds), seconds) for seconds in split)
            for split in remaining_splits_s(rules, owed, request.attacks_taken_s)
        }
    earliest = max(math.ceil(state.attack_laps_left), attack.first_lap - next_lap)
    barred = {lap - next_lap for lap in (*attack.barred_laps, *request.no_attack_on)}
    open_laps = tuple(index for index in range(earliest, laps) if index not in barred)

    # Timed attacks cut short by the flag are still a lesser offence than attacks never taken.
    overruns = (False, True) if attack.splits_s or attack.may_overrun_flag else (False,)
    attempts = (
        _placements(
            frozenset(order[:count] for order in orders), open_laps, end, pit_index, overrun
        )
        for count in range(owed, -1, -1)
        for overrun in overruns
        for end in ((laps,) if overrun else (laps - request.spare_laps, laps))
    )
    schedules = next(found for found in attempts if len(found.starts))
    for lap in request.attack_on:
        matching = (schedules.starts == lap - next_lap).any(axis=1)
        if not matching.any():
            options = np.unique(schedules.starts) + next_lap
            allowed = f"between laps {options[0]} and {options[-1]}" if len(options) else "none"
            raise InputError(f"no legal plan attacks on lap {lap}; allowed is {allowed}")
        schedules = schedules.where(matching)
    return schedules


@lru_cache(maxsize=256)
def _placements(
    orders: frozenset[tuple[AttackLength, ...]],
    open_laps: tuple[int, ...],
    laps: int,
    pit_index: int | None,
    overrun: bool,
) -> Schedules:
    lengths = tuple(sorted({length for order in orders for length in order}))
    tables = []
    for order in orders:
        rows, free_from = np.empty((1, 0), np.intp), np.zeros(1, np.intp)
        for length in order:
            starts = np.array(open_laps, np.intp)
            fits = (starts + length.span <= laps) | overrun
            if pit_index is not None:  # the timer would run while the car stands still
                fits &= (starts > pit_index) | (starts + length.span <= pit_index)
            parent, child = np.nonzero(fits & (starts >= free_from[:, None]))
            index = np.full(len(child), lengths.index(length))
            rows = np.column_stack([rows[parent], starts[child], index])
            free_from = starts[child] + length.span
        tables.append(rows)
    rows = np.vstack(tables)
    if rows.size:
        rows = rows[np.lexsort(rows.T[::-1])]
    return Schedules(rows[:, 0::2], rows[:, 1::2], lengths)
