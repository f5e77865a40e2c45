"""Every legal way to place the remaining attacks, and the rule that settles ties between them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, reduce
from itertools import filterfalse, product, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from liftcoast.arrays import Floats
from liftcoast.errors import InputError
from liftcoast.event.rules import Rules
from liftcoast.planning.request import Request
from liftcoast.simulation.attack import remaining_splits_s

TIE_S = 0.01
_PAST_ANY_FLAG = 10_000


class AttackLength(NamedTuple):
    """How long an attack runs: the laps after that of its activation, and its time if it is timed."""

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
    ends: NDArray[np.intp]
    """The first lap that each attack leaves untouched."""

    @classmethod
    def only(cls, attacks: tuple[tuple[int, AttackLength], ...]) -> "Schedules":
        """The table that holds just this schedule."""
        lengths = tuple(length for _, length in attacks)
        starts = np.array([[index for index, _ in attacks]], np.intp)
        ends = np.array([[index + length.span for index, length in attacks]], np.intp)
        return cls(starts, np.arange(len(attacks))[None], lengths, ends)

    def attacks(self, row: int) -> list[tuple[int, AttackLength]]:
        pairs = zip(self.starts[row].tolist(), self.length_indexes[row].tolist(), strict=True)
        return [(start, self.lengths[index]) for start, index in pairs]

    def rows_on(self, indexes: list[int]) -> list[int]:
        """The schedules whose attacks start on these laps."""
        return (self.starts == indexes).all(axis=1).nonzero()[0].tolist()  # type: ignore[no-any-return]

    def row_of(self, attacks: tuple[tuple[int, AttackLength], ...]) -> int:
        rows = self.rows_on([index for index, _ in attacks])
        return next(row for row in rows if tuple(self.attacks(row)) == attacks)

    def where(self, wanted: NDArray[np.bool_]) -> "Schedules":
        rows = wanted.nonzero()[0]
        starts, indexes, ends = (
            a.take(rows, 0) for a in (self.starts, self.length_indexes, self.ends)
        )
        return Schedules(starts, indexes, self.lengths, ends)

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


def attack_orders(rules: Rules, request: Request) -> set[tuple[AttackLength, ...]]:
    """The lengths of the attacks still owed, in each order that the rules allow."""
    owed = int(request.state.attacks_left)
    if rules.attack.laps is not None:
        return {(AttackLength(rules.attack.laps - 1, None),) * owed}
    return {
        tuple(AttackLength(rules.attack_laps(seconds), seconds) for seconds in split)
        for split in remaining_splits_s(rules, owed, request.attacks_taken_s)
    }


def legal_schedules(rules: Rules, request: Request, pit_index: int | None = None) -> Schedules:
    """All schedules that fit. Where none does, those that take as many attacks as there is room for."""
    tables = _tables(rules, request, pit_index)
    schedules = next(tables)
    count = schedules.starts.shape[1]
    # A forced lap may use the spare laps, but may not cost an attack or bring a penalty.
    wider = (
        table
        for table in takewhile(lambda table: table.starts.shape[1] == count, tables)
        if rules.attack.may_overrun_flag or table.ends.max(initial=0) <= request.state.laps_left
    )
    while True:
        try:
            return _with_forced_laps(schedules, request)
        except InputError:
            if (following := next(wider, None)) is None:
                raise
            schedules = following


def _with_forced_laps(schedules: Schedules, request: Request) -> Schedules:
    for lap in request.attack_on:
        matching = _any(schedules.starts == lap - request.next_lap)
        if not matching.any():
            laps = np.unique(schedules.starts) + request.next_lap
            allowed = f"between laps {laps[0]} and {laps[-1]}" if len(laps) else "none"
            raise InputError(f"no legal plan attacks on lap {lap}; allowed is {allowed}")
        schedules = schedules.where(matching)
    return schedules


def last_attack_index(rules: Rules, request: Request, pit_index: int | None) -> int:
    """The last lap, counted from now, on which the next attack still leaves room for the rest."""
    tables = _tables(rules, replace(request, attack_s=None), pit_index)
    schedules = next(tables)
    if rules.attack.may_overrun_flag:  # then the last attack has only to start in time
        count, sure_laps = schedules.starts.shape[1], request.state.laps_left - request.spare_laps
        for wider in takewhile(lambda table: table.starts.shape[1] == count, tables):
            in_time = wider.where(wider.starts[:, -1] < sure_laps)
            schedules = in_time if len(in_time.starts) else schedules
    return int(schedules.starts[:, 0].max())


def _any(marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each row has a mark, which numpy is slow to say for so few columns."""
    return reduce(np.logical_or, marks.T, np.zeros(len(marks), bool))


def _tables(rules: Rules, request: Request, pit_index: int | None) -> Iterator[Schedules]:
    """Tables that hold a schedule, from the safest down to the one that takes no attack."""
    state, attack, next_lap = request.state, rules.attack, request.next_lap
    laps, owed, orders = (
        int(state.laps_left),
        int(state.attacks_left),
        attack_orders(rules, request),
    )
    if request.attack_s is not None and owed:
        matching = {order for order in orders if order[0].seconds == request.attack_s}
        if not matching and owed == attack.count:  # later on, the split has been settled
            times = sorted({order[0].seconds or 0.0 for order in orders} - {0.0})
            allowed = f"one of {', '.join(f'{s:g}' for s in times)}" if times else "none"
            raise InputError(f"attack_s is {request.attack_s:g}; allowed is {allowed}")
        orders = matching or orders
    earliest = max(math.ceil(state.attack_laps_left), attack.first_lap - next_lap, request.neutral)
    barred = {lap - next_lap for lap in (*attack.barred_laps, *request.no_attack_on)}
    open_laps = tuple(filterfalse(barred.__contains__, range(earliest, laps)))

    ends = [laps - request.spare_laps] * bool(request.spare_laps) + [laps]
    # Timed attacks cut short by the flag are still a lesser offence than attacks never taken.
    ends += [_PAST_ANY_FLAG] * bool(attack.splits_s or attack.may_overrun_flag)
    for count, end in product(range(owed, -1, -1), ends):
        table = _placements(frozenset(order[:count] for order in orders), open_laps, end)
        if pit_index is not None:  # the timer would run while the car stands still
            table = table.where(~_any((table.starts <= pit_index) & (pit_index < table.ends)))
        if len(table.starts):
            yield table


@lru_cache(maxsize=256)
def _placements(
    orders: frozenset[tuple[AttackLength, ...]], open_laps: tuple[int, ...], end: int
) -> Schedules:
    lengths = tuple(sorted({length for order in orders for length in order}))
    tables, starts = [], np.array(open_laps, np.intp)
    for order in orders:
        rows, free_from = np.empty((1, 0), np.intp), np.zeros(1, np.intp)
        for length in order:
            fits = starts + length.span <= end
            parent, child = np.nonzero(fits & (starts >= free_from[:, None]))
            index = np.full(len(child), lengths.index(length))
            rows = np.column_stack([rows[parent], starts[child], index])
            free_from = starts[child] + length.span
        tables.append(rows)
    rows = np.vstack(tables)
    if rows.size and len(tables) > 1:
        rows = rows[np.lexsort(rows.T[::-1])]
    starts, indexes = rows[:, 0::2].copy(), rows[:, 1::2].copy()
    spans = np.array([length.span for length in lengths], np.intp)
    return Schedules(starts, indexes, lengths, starts + spans[indexes])
