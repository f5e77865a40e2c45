"""The laps that remain, as arrays: their bounds, their limits and their fixed choices."""

from functools import cache
from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array, Floats
from liftcoast.bundle.lap_model import LapModel
from liftcoast.event.rules import BoostOption, Rules
from liftcoast.event.schema import Span
from liftcoast.planning.request import Request
from liftcoast.planning.solver.schedules import AttackLength
from liftcoast.simulation.car import LEAST_SHARE_OF_RANGE, CarModel
from liftcoast.simulation.lap import (
    Action,
    RaceState,
    charged_minimum_kwh,
    start_extra_kwh,
    step,
    stop_cost_share,
)
from liftcoast.simulation.rollout import attack_timer

GUARD_KWH = 2e-5
GUARD_C = 2e-4
"""Plans aim this far inside each limit, so that rounding in float32 cannot cross it."""
_LAST_LAPS, _Q_IN_HAND_A_C, _MOST_Q_IN_HAND = 3, 10.0, 0.5
"""With a noisy thermometer the last laps keep some Q mode in hand until they come, since a hot
reading there could otherwise be answered only by leaving energy unspent."""
_STENCIL_STEP = np.array([[0.01], [0.03]])  # as shares of the ranges of EPL and Q mode
_LEAST_CURVATURE_S = np.array([[1e-4], [3e-5]])  # over a stencil step squared
_STENCIL = np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]], float)
_SECOND_DIFFERENCES = np.array([[-2, 1, 1, 0, 0], [-2, 0, 0, 1, 1]], float)


class PitStop(NamedTuple):
    """A Pit Boost stop at the end of a lap, counted from now."""

    lap_index: int
    option: BoostOption


class Path(NamedTuple):
    """EPL and Q mode by lap, with the energy and temperature before each lap and at the flag."""

    controls: Floats
    energy_kwh: Floats
    battery_c: Floats

    def with_controls(self, controls: Floats, more_boost_kwh: Array = 0.0) -> "Path":
        """The path under other targets and stops, with its energy moved to suit."""
        energy_kwh = self.energy_kwh.copy()
        energy_kwh[1:] += (more_boost_kwh + self.controls[0] - controls[0]).cumsum()
        return Path(controls, energy_kwh, self.battery_c)


class Wishes(NamedTuple):
    """Energy wishes as rows: `weights @ used <= most_kwh`, where a stop counts as energy unused."""

    weights: Floats
    most_kwh: Floats

    def room_kwh(self, start_kwh: float, left_kwh: Floats) -> Floats:
        """How far inside each wish a race stays that leaves this much after each lap."""
        return self.most_kwh + self.weights @ np.diff(left_kwh, prepend=start_kwh)


def _wishes(request: Request, boost_kwh: Floats) -> Wishes | None:
    if not (request.energy_after or request.least_lap_kwh or request.most_lap_kwh):
        return None
    laps = np.arange(request.next_lap, request.last_lap + 1)
    rows = [
        (1.0 * (laps <= lap), request.state.energy_kwh - kwh - GUARD_KWH)
        for lap, kwh in request.still_to_run(request.energy_after)
    ]
    for sign, bounds in ((-1.0, request.least_lap_kwh), (1.0, request.most_lap_kwh)):
        rows += [
            (sign * (laps == lap), sign * (kwh - boost_kwh[lap - request.next_lap]))
            for lap, kwh in bounds
        ]
    return Wishes(*map(np.array, zip(*rows, strict=True))) if rows else None


class Stencil(NamedTuple):
    """Five points about a lap's EPL and Q mode, from which slopes and curvatures are taken."""

    step: Floats
    offsets: Floats
    weights: Floats
    least_curvature: Floats


@cache
def _stencil(epl_span_kwh: float, q_span: float) -> Stencil:
    size = _STENCIL_STEP * [[epl_span_kwh], [q_span]]
    weights = np.vstack([_STENCIL / (2 * size), _SECOND_DIFFERENCES / size**2])
    return Stencil(size, (_STENCIL * size)[..., None], weights, _LEAST_CURVATURE_S / size**2)


class Stint(NamedTuple):
    """The problem that one refinement solves. Controls are `[..., 2, laps]`: EPL, then Q mode."""

    model: LapModel
    rules: Rules
    start: RaceState
    laps: int
    before: RaceState
    """The lap counts and the attack's timer before each lap."""
    fixed: Action
    """The attacks and the stop of each lap."""
    lowest: Floats
    highest: Floats
    differences: Stencil
    reserve_kwh: float
    ceiling_c: float
    margin_c: float
    """How far above the ceiling the rule's own limit lies."""
    pit: PitStop | None
    arrival_kwh: Span | None = None
    """Bounds on the energy with which the car arrives for its stop, where it needs them."""
    attacks: tuple[tuple[int, AttackLength], ...] = ()
    wishes: Wishes | None = None

    @classmethod
    def of(
        cls, car: CarModel, rules: Rules, request: Request, pit: PitStop | None = None
    ) -> "Stint":
        start, margins, laps = request.state, request.margins, int(request.state.laps_left)
        driven = np.arange(float(laps))
        before = RaceState(
            laps_left=laps - driven,
            energy_kwh=0.0,
            battery_c=0.0,
            ambient_c=start.ambient_c,
            attacks_left=0.0,
            attack_laps_left=np.maximum(start.attack_laps_left - driven, 0),
            laps_done=start.laps_done + driven,
        )
        fixed = Action(0.0, 0.0, *np.zeros((4, laps)))
        available_kwh = start.energy_kwh
        if pit and rules.pit_boost:
            share = stop_cost_share(rules, request.neutral and pit.lap_index == 0)
            fixed.boost_kwh[pit.lap_index] = pit.option.kwh
            fixed.pit_loss_s[pit.lap_index] = share * rules.pit_boost.loss_s(pit.option)
            available_kwh += pit.option.kwh

        (low_kwh, high_kwh), (low_q, high_q) = car.epl_range_kwh, car.ranges.q_mode
        lowest, highest = np.empty((2, 2, laps))
        lowest[0], lowest[1] = low_kwh, low_q
        highest[0], highest[1] = high_kwh, low_q if request.energy_only else high_q
        if request.battery_error_c:
            in_hand = min(_Q_IN_HAND_A_C * request.battery_error_c, _MOST_Q_IN_HAND)
            highest[1, max(laps - _LAST_LAPS, 1) :] = max(highest[1, 0] - in_hand, low_q)
        charged_kwh = extra_kwh = fixed.attack
        if rules.min_lap_kwh:
            charged_kwh = np.minimum(charged_minimum_kwh(rules, before, fixed.boost_kwh), high_kwh)
            lowest[0] = np.maximum(charged_kwh, low_kwh)
        if rules.start.extra_kwh:
            extra_kwh = start_extra_kwh(rules, before)
            lowest[0] += extra_kwh
            highest[0] += extra_kwh

        model, reserve_kwh = car.in_range, margins.reserve_kwh + GUARD_KWH
        spare_kwh = available_kwh - lowest[0].sum()
        if request.fixed_epl_kwh and laps > 1 and spare_kwh > reserve_kwh:
            most_kwh = min(highest[0, 0], lowest[0, 0] + spare_kwh - reserve_kwh)
            lowest[0, 0] = highest[0, 0] = min(max(request.fixed_epl_kwh, lowest[0, 0]), most_kwh)
        if spare_kwh < (reserve_kwh if request.firm_margins else 0):
            # No modelled lap is frugal enough: fix the targets at what still reaches the flag.
            usable_kwh = available_kwh - min(reserve_kwh, available_kwh / 2) - extra_kwh.sum()
            lowest[0] = extra_kwh + _shared_out(usable_kwh, charged_kwh, low_kwh)
            model = car
        if spare_kwh <= reserve_kwh:
            highest[0], reserve_kwh = lowest[0], -np.inf
        ceiling_c = rules.battery_limit_c - margins.battery_c - GUARD_C
        return cls(
            model,
            rules,
            start,
            laps,
            before,
            fixed,
            lowest,
            highest,
            _stencil(high_kwh - low_kwh, high_q - low_q),
            reserve_kwh,
            np.inf if request.energy_only else ceiling_c,
            margins.battery_c,
            pit,
            wishes=_wishes(request, fixed.boost_kwh),
        )

    def with_attacks(self, attacks: list[tuple[int, AttackLength]]) -> "Stint":
        """The stint with these attacks, each a lap counted from now and a length."""
        attack, attack_laps = [0.0] * self.laps, [0.0] * self.laps
        for index, length in attacks:
            attack[index], attack_laps[index] = 1.0, length.laps_after
        columns = np.array([attack, attack_laps, attack_timer(self.start, attack_laps)[:-1]])
        return self._replace(
            before=self.before._replace(attack_laps_left=columns[2]),
            fixed=self.fixed._replace(attack=columns[0], attack_laps=columns[1]),
            attacks=tuple(attacks),
        )

    def with_q_modes(self, q_mode: Array, laps: slice = slice(None)) -> "Stint":
        """The stint with the Q mode of these laps fixed."""
        lowest, highest = self.lowest.copy(), self.highest.copy()
        lowest[1, laps] = highest[1, laps] = q_mode
        return self._replace(lowest=lowest, highest=highest)

    def even_path(self) -> Path:
        """The same energy on every lap, with a guess of the temperature: a start for refinement."""
        start, controls = self.start, self.lowest.copy()
        spare_kwh = start.energy_kwh - controls[0].sum() - max(self.reserve_kwh, 0)
        controls[0] += (spare_kwh + (self.pit.option.kwh if self.pit else 0)) / self.laps
        controls = self.within_bounds(controls)
        changes = np.empty((2, self.laps + 1))
        changes[:, 0] = start.energy_kwh, start.battery_c
        changes[0, 1:] = self.fixed.boost_kwh - controls[0]
        changes[1, 1:] = (self.rules.battery_limit_c - start.battery_c) / self.laps
        states = changes.cumsum(axis=1)
        return Path(controls, states[0], states[1])

    @property
    def can_bank(self) -> bool:
        """Whether the lowest targets would leave all the energy that is wished for."""
        if not self.wishes:
            return True
        weights, most_kwh = self.wishes
        saving = weights.max(axis=1) > 0
        return bool((weights @ (self.lowest[0] - self.fixed.boost_kwh) <= most_kwh)[saving].all())

    @property
    def attacks_end_by_flag(self) -> bool:
        return all(index + length.span <= self.laps for index, length in self.attacks)

    def within_bounds(self, controls: Floats) -> Floats:
        return np.minimum(np.maximum(controls, self.lowest), self.highest)

    def actions(self, epl_kwh: Array, q_mode: Array) -> Action:
        fixed = self.fixed
        return Action(
            epl_kwh, q_mode, fixed.attack, fixed.attack_laps, fixed.boost_kwh, fixed.pit_loss_s
        )

    def outcomes(self, points: Floats, energy_kwh: Array, battery_c: Array) -> Floats:
        """Time, energy used and temperature rise of every lap at once, from given states.

        `points` is `[2, ..., laps]`, and the result is `[3, ..., laps]`.
        """
        before = self.before._replace(energy_kwh=energy_kwh, battery_c=battery_c)
        after = step(self.model, self.rules, before, self.actions(points[0], points[1]))
        return np.array(
            [after.race_time_s, energy_kwh - after.energy_kwh, after.battery_c - battery_c]
        )

    def stencil(self, controls: Floats, count: int) -> tuple[Floats, Floats]:
        """`count` points for each lap, and how far the stencil's centre had to move inwards.

        The points are `[2, ..., count, laps]`: the stencil's five, then the controls themselves.
        """
        size, offsets = self.differences.step, self.differences.offsets
        centre = np.maximum(np.minimum(controls, self.highest - size), self.lowest + size)
        points = controls[..., None, :].repeat(count, axis=-2)
        points[..., :5, :] = centre[..., None, :] + offsets
        return points.swapaxes(0, -3), centre - controls

    def derivatives(self, values: Floats, shift: Floats) -> tuple[Floats, Floats]:
        """The slopes and curvatures by EPL and by Q mode, from values at a stencil's points."""
        found = self.differences.weights @ values[..., :5, :]
        curvature = found[..., 2:, :]
        return found[..., :2, :] - curvature * shift, curvature

    def convex(self, curvature: Floats) -> Floats:
        return np.maximum(curvature, self.differences.least_curvature)


def _shared_out(usable_kwh: float, charged_kwh: Floats, low_kwh: float) -> Floats:
    """Even targets that use `usable_kwh`, but for laps that would be charged more anyway."""
    even_kwh = usable_kwh / len(charged_kwh)
    if even_kwh < charged_kwh.max():
        even_kwh = (usable_kwh - charged_kwh.sum()) / (charged_kwh == 0).sum()
        # Where the charged laps alone are too many, crawling on the others would not help.
        even_kwh = low_kwh if usable_kwh < 0.9 * charged_kwh.sum() else even_kwh
        even_kwh = max(even_kwh, LEAST_SHARE_OF_RANGE * low_kwh)
    return np.maximum(charged_kwh, max(even_kwh, 0.0))
