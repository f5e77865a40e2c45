"""The best legal race over all attack schedules, by branch and bound on IPOPT.

Each way to place an attack is a choice between 0 and 1. Letting it be a fraction bounds all
schedules from below, and rounding it gives a real one; the search ends when the two meet.

IPOPT is a local solver, so hot races are solved again from the seeds of a dynamic program.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import count, product
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.lap_model import LapModel
from liftcoast.bundle.manifest import SURROGATE_FILE
from liftcoast.event.event import Ranges
from liftcoast.event.rules import Rules
from liftcoast_training.baselines.beam import beam_seeds
from liftcoast_training.baselines.lap_function import LapFunction, surrogate_function
from liftcoast_training.baselines.race_program import (
    FixedStop,
    Mixture,
    ProgramSolution,
    RaceProgram,
    Start,
)

GAP_S = 0.001
_DEAR_S_PER_C = 2.5
_BEAMS = 3

Kind = tuple[float, float]
_PLAIN: Kind = (0.0, 0.0)


class Placement(NamedTuple):
    lap_index: int
    laps_after: float


class Optimum(NamedTuple):
    race: ProgramSolution
    attacks: tuple[Placement, ...]
    pit: FixedStop | None

    @property
    def race_time_s(self) -> float:
        return self.race.cost_s


def _running(laps: float) -> list[Kind]:
    return [(0.0, min(1.0, round(laps - done, 9))) for done in range(math.ceil(laps))]


def _pattern(laps_after: float) -> list[Kind]:
    return [(1.0, 0.0), *_running(laps_after)]


class Reference:
    def __init__(
        self,
        lap_function: LapFunction,
        rules: Rules,
        ranges: Ranges,
        surrogate: LapModel | None = None,
    ) -> None:
        """`surrogate` is `lap_function` on numbers; only `optimum` needs it."""
        self.rules, self._surrogate = rules, surrogate
        self._model = (lap_function, rules, ranges)
        self._one_schedule = cache(lambda laps, warm: RaceProgram(*self._model, laps, warm=warm))
        self._relaxation = cache(self._relax)

    @classmethod
    def of(cls, bundle: Bundle) -> "Reference":
        event, function = bundle.event, surrogate_function(bundle.files[SURROGATE_FILE])
        return cls(function, event.rules, event.ranges, bundle.surrogate)

    def attack_lengths(self, attacks_left: int) -> set[tuple[float, ...]]:
        """The sets of attacks that may still be run, as laps after each activation."""
        attack = self.rules.attack
        if attack.laps is not None:
            return {(attack.laps - 1.0,) * attacks_left}
        splits = attack.splits_s if attacks_left == attack.count else attack.splits_s[:1]
        return {
            tuple(
                max(seconds / self.rules.typical_lap_s + attack.zone - 1, 0)
                for seconds in sorted(split[len(split) - attacks_left :])
            )
            for split in splits
        }

    def allowed(
        self, start: Start, attacks: tuple[Placement, ...], pit: FixedStop | None = None
    ) -> bool:
        free_from = math.ceil(start.attack_laps_left)
        if pit and pit.lap_index < free_from:
            return False
        for index, laps_after in sorted(attacks):
            lap = self.rules.laps - start.laps_left + 1 + index
            barred = lap < self.rules.attack.first_lap or lap in self.rules.attack.barred_laps
            end = index + len(_pattern(laps_after))
            if barred or index < free_from or (pit and index <= pit.lap_index < end):
                return False
            free_from = end
        return free_from <= start.laps_left or self.rules.attack.may_overrun_flag

    def earliest_schedule(self, start: Start) -> tuple[Placement, ...]:
        attacks: tuple[Placement, ...] = ()
        for laps_after in min(
            self.attack_lengths(start.attacks_left), key=lambda lengths: max(lengths, default=0)
        ):
            trials = ((*attacks, Placement(index, laps_after)) for index in range(start.laps_left))
            attacks = next(trial for trial in trials if self.allowed(start, trial))
        return attacks

    def for_schedule(
        self,
        start: Start,
        attacks: tuple[Placement, ...],
        pit: FixedStop | None = None,
        guess: Floats | None = None,
    ) -> ProgramSolution:
        kinds = [*_running(start.attack_laps_left), *[_PLAIN] * start.laps_left]
        for index, laps_after in attacks:
            pattern = _pattern(laps_after)
            kinds[index : index + len(pattern)] = pattern
        program = self._one_schedule(start.laps_left, guess is not None)
        return program.solve(start, np.array(kinds[: start.laps_left]), pit, guess=guess)

    def optimum(self, start: Start, boost_due: bool = False) -> Optimum | None:
        """The quickest legal race from `start`, or None if there is none."""
        best: Optimum | None = None
        for lengths, pit in product(
            self.attack_lengths(start.attacks_left), self._pits(start, boost_due)
        ):
            best = self._branch_and_bound(start, lengths, pit, best)
        if best:  # a warm start may go above flat out, which pays at a high Q mode
            race = self.for_schedule(start, best.attacks, best.pit, best.race.point)
            best = (
                best._replace(race=race) if race.legal and race.cost_s < best.race_time_s else best
            )
        if best is None or best.pit or not (self.rules.attack.laps and self._surrogate):
            return best
        for _ in range(_BEAMS if best.race.state_prices[-1, 1] > _DEAR_S_PER_C else 0):
            before_s = best.race_time_s
            for indexes, guess in beam_seeds(self._surrogate, *self._model[1:], start, best.race):
                attacks = tuple(Placement(index, self.rules.attack.laps - 1.0) for index in indexes)
                race = self.for_schedule(start, attacks, guess=guess)
                if race.legal and race.cost_s < best.race_time_s:
                    best = Optimum(race, attacks, None)
            if best.race_time_s > before_s - GAP_S:
                break
        return best

    def _pits(self, start: Start, boost_due: bool) -> Iterator[FixedStop | None]:
        boost = self.rules.pit_boost
        if not (boost and boost_due):
            yield None
            return
        low_kwh, high_kwh = (share * self.rules.energy_kwh for share in boost.window)
        for option in boost.options:
            even_kwh = (start.energy_kwh + option.kwh) / start.laps_left
            ahead_kwh = [k - start.energy_kwh + (n + 1) * even_kwh for n, k in start.banked_kwh]
            reach_kwh = 2 * even_kwh + max([0.0, *ahead_kwh])  # banking puts the window off
            for index in range(start.laps_left - 1):
                # Stops more than two laps' energy outside the window lose whole seconds.
                left_kwh = start.energy_kwh - (index + 1) * even_kwh
                if low_kwh - reach_kwh <= left_kwh <= high_kwh + 2 * even_kwh:
                    yield FixedStop(index, option)

    def _relax(
        self, laps: int, running: float, lengths: tuple[float, ...]
    ) -> tuple[RaceProgram, Floats, list[Placement]]:
        now = [*_running(running), *[_PLAIN] * laps][:laps]
        kinds = sorted({*now, _PLAIN, *(kind for n in lengths for kind in _pattern(n))})
        placements = [
            Placement(index, laps_after)
            for laps_after in sorted(set(lengths))
            for index in range(math.ceil(running), laps - len(_pattern(laps_after)) + 1)
        ]
        base = np.array([[kind == lap for lap in now] for kind in kinds], float)
        effect = np.zeros((len(kinds), laps, len(placements)))
        for column, (index, laps_after) in enumerate(placements):
            for lap, kind in enumerate(_pattern(laps_after), index):
                effect[kinds.index(kind), lap, column] += 1
                effect[kinds.index(_PLAIN), lap, column] -= 1
        occupied = -effect[kinds.index(_PLAIN)]
        counted = [[p.laps_after == n for p in placements] for n in sorted(set(lengths))]
        mixture = Mixture(
            base.ravel(), effect.reshape(base.size, -1), np.vstack([occupied, counted])
        )
        return RaceProgram(*self._model, laps, mixture), np.repeat(kinds, laps, axis=0), placements

    def _branch_and_bound(
        self,
        start: Start,
        lengths: tuple[float, ...],
        pit: FixedStop | None,
        best: Optimum | None,
    ) -> Optimum | None:
        def improved(attacks: tuple[Placement, ...]) -> Optimum | None:
            if len(attacks) < len(lengths) or not self.allowed(start, attacks, pit):
                return best
            race = self.for_schedule(start, attacks, pit)
            quicker = race.legal and (best is None or race.cost_s < best.race_time_s)
            return Optimum(race, tuple(sorted(attacks)), pit) if quicker else best

        if not lengths:
            return improved(())
        if (
            math.ceil(start.attack_laps_left) + sum(len(_pattern(n)) for n in lengths)
            > start.laps_left
        ):
            return best
        program, mix, placements = self._relaxation(
            start.laps_left, start.attack_laps_left, lengths
        )
        wanted = Counter(lengths)
        counts = [wanted[laps_after] for laps_after in sorted(wanted)]
        row_bounds = [np.array([bound] * start.laps_left + counts) for bound in (-np.inf, 1 + 1e-8)]
        open_choices = np.array([self.allowed(start, (p,), pit) for p in placements], float)
        order = count()
        nodes = [(-np.inf, next(order), 0 * open_choices, open_choices)]
        while nodes:
            bound_s, _, lower, upper = heapq.heappop(nodes)
            if best and bound_s > best.race_time_s - GAP_S:
                break
            if (lower == upper).all():
                best = improved(tuple(p for p, on in zip(placements, lower, strict=True) if on))
                continue
            relaxed = program.solve(start, mix, pit, [lower, upper, *row_bounds])
            if not relaxed.legal or (best and relaxed.cost_s > best.race_time_s - GAP_S):
                continue
            rounded: tuple[Placement, ...] = ()
            for column in np.argsort(-relaxed.choices):
                trial = (*rounded, placements[column])
                if Counter(p.laps_after for p in trial) <= wanted and self.allowed(
                    start, trial, pit
                ):
                    rounded = trial
            best = improved(rounded)
            doubt = np.where(lower < upper, relaxed.choices * (1 - relaxed.choices), -1)
            if doubt.max() > 1e-5:
                for value in (1, 0):
                    child = lower.copy(), upper.copy()
                    child[0][doubt.argmax()] = child[1][doubt.argmax()] = value
                    heapq.heappush(nodes, (relaxed.cost_s, next(order), *child))
        return best
