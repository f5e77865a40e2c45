"""The search for the lap and the amount of Pit Boost, around the search over attack schedules."""

import math
from collections.abc import Iterator

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.errors import InputError
from liftcoast.event.rules import BoostOption, PitBoost, Rules
from liftcoast.planning.request import Request
from liftcoast.planning.solver.refine import refine
from liftcoast.planning.solver.risks import (
    attack_risks_s,
    safe_arrival_kwh,
    stop_risks,
    waiting_gain_s,
)
from liftcoast.planning.solver.schedules import TIE_S, Schedules, legal_schedules
from liftcoast.planning.solver.search import (
    KEEP_UNLESS_GAIN_S,
    PATIENCE,
    Solution,
    best_schedule,
    priced_schedule,
)
from liftcoast.planning.solver.stint import Path, PitStop, Stint
from liftcoast.simulation.car import CarModel
from liftcoast.simulation.lap import stop_cost_share

# These only put stops in order: inside the window first, then sure to be, then the attacks served.
_MISSED_S, _IN_DOUBT_S, _UNSERVED_S, _IN_ATTACK_S = 2000.0, 200.0, 100.0, 40.0
_WISH_SHORT_S, _WISH_MET_KWH = 20.0, 1e-3
"""After all those, a stop that meets the energy wishes comes before one that nearly does."""
_OUTSIDE_S_PER_KWH = 50.0
_REACHING_S_PER_KWH2 = 0.5
"""The least that it costs to shift energy between laps, so as to arrive inside the window."""
_MOST_STOPS = 10


def open_laps(request: Request) -> list[int]:
    """The laps, counted from now, at whose end the car may stop."""
    if not request.state.boost_due:
        return []
    next_lap, last_lap = request.next_lap, request.last_lap
    laps = [lap for lap in range(next_lap, last_lap) if lap not in request.no_boost_on]
    if request.boost_on is not None and request.boost_on not in laps:
        raise InputError(
            f"Pit Boost cannot be on lap {request.boost_on}; "
            f"allowed is an unbarred lap from {next_lap} to {last_lap - 1}"
        )
    return [lap - next_lap for lap in laps if request.boost_on in (None, lap)]


class StopSearch:
    """Solves the likeliest stop, prices every other from it, and solves those that look better."""

    def __init__(
        self, car: CarModel, rules: Rules, boost: PitBoost, request: Request, laps: list[int]
    ) -> None:
        self._car, self._rules, self._boost, self._request = car, rules, boost, request
        self._laps = np.array(laps)
        amounts = sorted({option.kwh for option in boost.options})
        if request.boost_kwh is not None and request.boost_kwh not in amounts:
            allowed = ", ".join(f"{kwh:g}" for kwh in amounts)
            raise InputError(f"boost_kwh is {request.boost_kwh:g}; allowed is one of {allowed}")
        self._options = [
            boost.option_for(kwh) for kwh in amounts if request.boost_kwh in (None, kwh)
        ]
        self._tables: dict[int, Schedules | None] = {}

    def best(self) -> Solution:
        first, stint, path = self._first_stop()
        near = best_schedule(stint, self._schedules(first.lap_index), self._request, path)
        solved = {first: self._in_window(near)}
        scores_s = {first: self._score_s(solved[first])}
        for estimate_s, stop in self._estimates(near):
            if estimate_s > min(scores_s.values()) - TIE_S / 8 or len(solved) == _MOST_STOPS:
                break
            if stop not in solved:
                solved[stop] = self._from(near, stop)
                scores_s[stop] = self._score_s(solved[stop])
        best = min(scores_s, key=scores_s.__getitem__)
        stint, _, prices, *_ = solved[best].refined
        if best == first or not prices.limit_s_per_c:
            return solved[best]
        # Where heat binds, a stop that has moved may move the attacks too.
        again = best_schedule(stint, self._schedules(best.lap_index), self._request, solved[best])
        return min(solved[best], self._in_window(again), key=self._score_s)

    def priced(self, near: Solution) -> Solution:
        """The stop of a plan from the same state if it is still open; else the one its prices favour."""
        pit = near.refined.stint.pit
        if pit and pit.lap_index in self._laps and pit.option in self._options:
            self._options = [pit.option]
            table = self._table(pit.lap_index)
            if table and not self._unserved_s(table):
                return self._from(near, pit)
        if len(self._laps) == 1 and self._table(int(self._laps[0])):
            index = int(self._laps[0])
        elif estimate := next(self._estimates(near), None):
            index = estimate[1].lap_index
        else:
            raise self._no_lap()
        found = [self._from(near, PitStop(index, option)) for option in self._options]
        return min(found, key=self._score_s) if len(found) > 1 else found[0]

    def _first_stop(self) -> tuple[PitStop, Stint, Path]:
        """The best stop by its risks alone, on an even split."""
        kept_kwh = (
            self._request.keep.boost[1] if self._request.keep and self._request.keep.boost else 0
        )
        option = next((o for o in self._options if o.kwh == kept_kwh), self._options[0])
        stint = self._stint(PitStop(int(self._laps[0]), option))
        if not stint.can_bank:  # so the largest stop will come nearest
            option = self._options[-1]
            stint = self._stint(PitStop(int(self._laps[0]), option))
        path = stint.even_path()
        ranks_s = self._ranks_s(stint, path, option, solved=False)[self._laps]
        for index in self._laps[ranks_s.argsort(kind="stable")].tolist():
            if self._table(index):
                stop = PitStop(index, option)
                stint = self._stint(stop)
                return stop, stint, stint.even_path()
        raise self._no_lap()

    def _no_lap(self) -> InputError:
        legal_schedules(self._rules, self._request)  # names a forced attack that is itself wrong
        return InputError("a forced attack runs through every lap that is open for Pit Boost")

    def _estimates(self, near: Solution) -> Iterator[tuple[float, PitStop]]:
        """Every stop with a hopeful estimate of its score, best first.

        A stop's effect on the attacks is priced only once nothing else looks better without it.
        """
        stint, path, prices, cost_s, _ = near.refined
        assert stint.pit
        share = np.ones(stint.laps)
        share[0] = stop_cost_share(self._rules, self._request.neutral)
        per_kwh_s = self._boost.heat_c_per_kwh * prices.s_per_c - prices.s_per_kwh

        def stop_s(option: BoostOption) -> Floats:
            return np.asarray(share * self._boost.loss_s(option) + option.kwh * per_kwh_s)

        own_s = stop_s(stint.pit.option)[stint.pit.lap_index]
        totals_s = np.array(
            [
                (stop_s(option) - own_s + self._ranks_s(stint, path, option, solved=False))[
                    self._laps
                ]
                for option in self._options
            ]
        )
        free = legal_schedules(self._rules, self._request)
        least_s = self._attacks_s(near, free) if free.starts.size else cost_s
        waiting: list[tuple[float, PitStop]] = []
        for place in totals_s.argsort(axis=None, kind="stable").tolist():
            amount, lap = divmod(place, len(self._laps))
            stop = PitStop(int(self._laps[lap]), self._options[amount])
            waiting.sort(key=lambda pair: pair[0])
            while waiting and waiting[0][0] <= totals_s[amount, lap] + least_s:
                yield waiting.pop(0)
            if table := self._table(stop.lap_index):
                attacks_s = self._attacks_s(near, table) if free.starts.size else cost_s
                waiting.append((totals_s[amount, lap] + attacks_s, stop))
        yield from sorted(waiting, key=lambda pair: pair[0])

    def _attacks_s(self, near: Solution, schedules: Schedules) -> float:
        """The estimated score of the best of these schedules."""
        times_s = near.costs.times_s(schedules) + attack_risks_s(
            self._rules, self._request, schedules
        )
        return float(times_s.min()) + self._unserved_s(schedules)

    def _unserved_s(self, schedules: Schedules) -> float:
        unserved = self._request.state.attacks_left - schedules.starts.shape[1]
        if schedules.starts.size and not self._rules.attack.may_overrun_flag:
            unserved += (schedules.ends[:, -1].min() > self._request.state.laps_left) / 2
        return float(_UNSERVED_S * unserved)

    def _ranks_s(self, stint: Stint, path: Path, option: BoostOption, solved: bool) -> Floats:
        """What counts against a stop on each lap, beside its race time. Ties go to the earlier lap."""
        assert stint.pit
        request, laps = self._request, np.arange(stint.laps)
        risks = stop_risks(stint, path, self._boost, request, option.kwh - stint.pit.option.kwh)
        ranks_s = risks.expected_s + TIE_S / 4 * laps
        ranks_s[: math.ceil(request.state.attack_laps_left)] += _IN_ATTACK_S
        if request.cautious or solved:
            ranks_s += _IN_DOUBT_S * (risks.miss_chance > 0) + _MISSED_S * risks.miss_chance
            ranks_s += _OUTSIDE_S_PER_KWH * risks.outside_kwh
        else:  # without margins, a plan may bend its pace to reach the window's very edge
            ranks_s += _REACHING_S_PER_KWH2 * risks.outside_kwh**2
        if request.keep and request.keep.boost:
            lap, kwh = request.keep.boost
            keep_s = waiting_gain_s(self._rules, self._boost, request) + KEEP_UNLESS_GAIN_S
            ranks_s += keep_s * (laps != lap - request.next_lap)
            ranks_s += 2 * KEEP_UNLESS_GAIN_S * (option.kwh != kwh)
        return np.asarray(ranks_s)

    def _score_s(self, found: Solution) -> float:
        stint, path, _, cost_s, _ = found.refined
        assert stint.pit
        index, option = stint.pit
        attacks = Schedules.only(stint.attacks)
        risk_s = attack_risks_s(self._rules, self._request, attacks)[0] + self._unserved_s(attacks)
        if stint.wishes:
            room_kwh = stint.wishes.room_kwh(path.energy_kwh[0], path.energy_kwh[1:])
            risk_s += _WISH_SHORT_S * (room_kwh.min() < -_WISH_MET_KWH)
        return float(cost_s + risk_s + self._ranks_s(stint, path, option, solved=True)[index])

    def _stint(self, stop: PitStop) -> Stint:
        return Stint.of(self._car, self._rules, self._request, stop)

    def _table(self, index: int) -> Schedules | None:
        """The schedules that leave this lap free for the stop; None if a forced attack does not."""
        if index not in self._tables:
            try:
                self._tables[index] = legal_schedules(self._rules, self._request, index)
            except InputError:
                self._tables[index] = None
        return self._tables[index]

    def _schedules(self, index: int) -> Schedules:
        table = self._table(index)
        assert table
        return table

    def _from(self, near: Solution, stop: PitStop) -> Solution:
        schedules = self._schedules(stop.lap_index)
        return self._in_window(priced_schedule(self._stint(stop), schedules, self._request, near))

    def _in_window(self, found: Solution) -> Solution:
        """The plan with its pace bent to arrive safely inside the window, if it needs to and can."""
        stint, path, prices, *_ = found.refined
        assert stint.pit
        index, option = stint.pit
        lap_kwh, request = float(path.controls[0, index]), self._request
        low_kwh, high_kwh = safe_arrival_kwh(self._rules, self._boost, request, lap_kwh)
        if low_kwh <= path.energy_kwh[index + 1] - option.kwh <= high_kwh:
            return found
        window_kwh = self._boost.window_kwh(self._rules.energy_kwh)
        most_kwh = request.state.energy_kwh - stint.lowest[0, : index + 1].sum()
        least_kwh = request.state.energy_kwh - stint.highest[0, : index + 1].sum()
        if most_kwh < window_kwh[0] or least_kwh > window_kwh[1]:
            return found
        aim_kwh = min(low_kwh, most_kwh - 1e-6), high_kwh
        bent = refine(stint._replace(arrival_kwh=aim_kwh), path, prices, PATIENCE)
        inside = window_kwh[0] <= bent.path.energy_kwh[index + 1] - option.kwh <= window_kwh[1]
        return Solution(bent, request) if inside else found
