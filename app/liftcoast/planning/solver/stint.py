"""The laps that remain, as arrays: their bounds, their limits and their fixed choices."""

from typing import NamedTuple

import numpy as np

from liftcoast.arrays import Array, Floats
from liftcoast.bundle.lap_model import LapModel
from liftcoast.event.rules import BoostOption, Rules
from liftcoast.planning.request import Request
from liftcoast.planning.solver.schedules import AttackLength
from liftcoast.simulation.car import CarModel
from liftcoast.simulation.lap import Action, RaceState, charged_minimum_kwh, start_extra_kwh, step

GUARD_KWH = 2e-5
GUARD_C = 2e-4
"""Plans aim this far inside each limit, so that rounding in float32 cannot cross it."""
_STENCIL_STEP = np.array([[0.01], [0.03]])  # as shares of the ranges of EPL and Q mode
_LEAST_CURVATURE_S = np.array([[1e-4], [3e-5]])  # over a stencil step squared
_STENCIL = np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]], float)


class PitStop(NamedTuple):
    lap_index: int
    option: BoostOption


class Path(NamedTuple):
    """EPL and Q mode by lap, with the energy and temperature before each lap and at the flag."""

    controls: Floats
    energy_kwh: Floats
    battery_c: Floats


class Stint(NamedTuple):
    model: LapModel
    rules: Rules
    start: RaceState
    before: RaceState
    """The lap counts before each lap."""
    lowest: Floats
    highest: Floats
    stencil_step: Floats
    reserve_kwh: float
    ceiling_c: float
    margin_c: float
    """How far above the ceiling the rule's own limit lies."""
    pit: PitStop | None
    boost_kwh: Floats
    pit_loss_s: Floats
    attack: Floats
    attack_laps: Floats
    attack_laps_left: Floats
    attacks: tuple[tuple[int, AttackLength], ...] = ()

    @classmethod
    def of(
        cls, car: CarModel, rules: Rules, request: Request, pit: PitStop | None = None
    ) -> "Stint":
        start, margins = request.state, request.margins
        laps_left = np.arange(start.laps_left, 0.0, -1)
        zeros = np.zeros_like(laps_left)
        before = start._replace(
            laps_left=laps_left, laps_done=request.last_lap - laps_left, race_time_s=0.0
        )
        boost_kwh, pit_loss_s = zeros.copy(), zeros.copy()
        if pit and rules.pit_boost:
            boost_kwh[pit.lap_index] = pit.option.kwh
            pit_loss_s[pit.lap_index] = rules.pit_boost.loss_s(pit.option)

        spans = np.array([car.epl_range_kwh, car.ranges.q_mode])
        lowest, highest = spans[:, :1] + zeros, spans[:, 1:] + zeros
        lowest[0] = np.clip(charged_minimum_kwh(rules, before), lowest[0], highest[0])
        for bounds in (lowest, highest):
            bounds[0] += start_extra_kwh(rules, before)
        if request.energy_only:
            highest[1] = lowest[1]

        model = car.in_range
        available_kwh = start.energy_kwh + boost_kwh.sum()
        spare_kwh = available_kwh - lowest[0].sum()
        reserve_kwh = margins.reserve_kwh + GUARD_KWH
        if spare_kwh < 0:
            # No modelled lap is frugal enough: fix the targets at what still reaches the flag.
            kept_kwh = min(reserve_kwh, available_kwh / 2)
            lowest[0] *= (available_kwh - kept_kwh) / lowest[0].sum()
            model = car
        if spare_kwh <= reserve_kwh:
            highest[0], reserve_kwh = lowest[0], -np.inf
        ceiling_c = rules.battery_limit_c - margins.battery_c - GUARD_C
        return cls(
            model,
            rules,
            start,
            before,
            lowest,
            highest,
            _STENCIL_STEP * np.diff(spans),
            reserve_kwh,
            np.inf if request.energy_only else ceiling_c,
            margins.battery_c,
            pit,
            boost_kwh,
            pit_loss_s,
            attack=zeros,
            attack_laps=zeros,
            attack_laps_left=_countdown(start.attack_laps_left, len(zeros)),
        )

    @property
    def laps_left(self) -> Floats:
        return self.before.laps_left  # type: ignore[no-any-return]

    def with_attacks(self, attacks: list[tuple[int, AttackLength]]) -> "Stint":
        laps = len(self.laps_left)
        attack, attack_laps = np.zeros(laps), np.zeros(laps)
        laps_left = _countdown(self.start.attack_laps_left, laps)
        for index, length in attacks:
            attack[index], attack_laps[index] = 1, length.laps_after
            laps_left[index + 1 :] += _countdown(length.laps_after, laps - index - 1)
        return self._replace(
            attack=attack,
            attack_laps=attack_laps,
            attack_laps_left=laps_left,
            attacks=tuple(attacks),
        )

    @property
    def attacks_end_by_flag(self) -> bool:
        return all(index + length.span <= len(self.laps_left) for index, length in self.attacks)

    def actions(self, controls: Array) -> Action:
        return Action(
            controls[0], controls[1], self.attack, self.attack_laps, self.boost_kwh, self.pit_loss_s
        )

    def outcomes(self, controls: Array, energy_kwh: Array, battery_c: Array) -> Floats:
        """Time, energy used and temperature rise of every lap at once, from given states."""
        before = self.before._replace(
            energy_kwh=energy_kwh, battery_c=battery_c, attack_laps_left=self.attack_laps_left
        )
        after = step(self.model, self.rules, before, self.actions(controls))
        return np.array(
            [after.race_time_s, energy_kwh - after.energy_kwh, after.battery_c - battery_c]
        )

    def stencil(self, controls: Floats) -> tuple[Floats, Floats]:
        """Five points about each lap's controls, and how far their centre had to move inwards.

        `controls` is `[2, ..., laps]`; the points are `[2, 5, ..., laps]`.
        """
        grow = (slice(None), *[None] * (controls.ndim - 2))
        step_size = self.stencil_step[grow]
        inside = np.minimum(controls, self.highest[grow] - step_size)
        centre = np.maximum(inside, self.lowest[grow] + step_size)
        offsets = (_STENCIL * self.stencil_step).reshape(2, 5, *[1] * (controls.ndim - 1))
        return centre[:, None] + offsets, centre - controls

    def derivatives(self, values: Floats, shift: Floats) -> tuple[Floats, Floats]:
        """The slopes and curvatures by EPL and by Q mode, from values at a stencil's points."""
        step_size = self.stencil_step.reshape(2, *[1] * (values.ndim - 1))
        up, down = values[1:4:2], values[2:5:2]
        curvature = (up + down - 2 * values[0]) / step_size**2
        return (up - down) / (2 * step_size) - curvature * shift, curvature

    def convex(self, curvature: Floats) -> Floats:
        least = _LEAST_CURVATURE_S / self.stencil_step**2
        return np.asarray(np.maximum(curvature, least.reshape(2, *[1] * (curvature.ndim - 1))))


def _countdown(laps_after: float, laps: int) -> Floats:
    return np.maximum(laps_after - np.arange(laps, dtype=float), 0)
