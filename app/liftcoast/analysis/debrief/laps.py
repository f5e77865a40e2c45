"""Each lap of a past race: what was called, and what is known to have been driven."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from liftcoast.estimation.attacks import TakenAttack
from liftcoast.estimation.basis import Basis
from liftcoast.estimation.race_clock import SLOW_LAP
from liftcoast.estimation.situation import Situation
from liftcoast.facts.decisions import Call

_LEAST_SLIP_KWH = 0.2


class DrivenLap(NamedTuple):
    """One lap, with all that later laps revealed about it."""

    before: Situation
    after: Situation
    call: Call | None
    used_kwh: float
    used_basis: Basis
    attack: TakenAttack | None
    boost_kwh: float
    neutral: float
    """The share of the lap that was not raced."""

    @property
    def lap(self) -> int:
        return self.after.lap

    @property
    def called_kwh(self) -> float | None:
        """The target that the log says the driver had, or else the call's."""
        return self.after.report.target_kwh or (self.call.epl_kwh if self.call else None)


def driven_laps(history: Sequence[Situation], calls: Mapping[int, Call]) -> list[DrivenLap]:
    last = history[-1]
    attacks = {attack.lap: attack for attack in last.attacks.taken}
    return [
        DrivenLap(
            before,
            now,
            calls.get(now.lap),
            *used,
            attacks.get(now.lap),
            last.stop.kwh * (now.lap == last.stop.lap),
            _neutral_share(now, last.stop.lap),
        )
        for (before, now), used in zip(pairwise(history), _used_kwh(history), strict=True)
    ]


def _spent_kwh(now: Situation) -> float:
    return now.rules.energy_kwh + now.stop.kwh - now.energy.estimate_kwh


def _mistyped(before: Situation, now: Situation, after: Situation) -> bool:
    """Whether a reading was far from the expected, and the next one took that back."""
    first_kwh, second_kwh = (
        _spent_kwh(end) - _spent_kwh(start) - end.driven.used_kwh
        for start, end in ((before, now), (now, after))
    )
    taken_back = abs(first_kwh + second_kwh) < abs(first_kwh) / 2
    return bool(now.doubts) and abs(first_kwh) > _LEAST_SLIP_KWH and taken_back


def _used_kwh(history: Sequence[Situation]) -> list[tuple[float, Basis]]:
    """What a reading reveals is shared among the laps since the last one that could be trusted."""
    used: list[tuple[float, Basis]] = []
    known = history[0]
    for now in history[1:]:
        if now is not history[-1] and (
            now.energy.basis == "assumed" or _mistyped(*history[now.lap - 1 : now.lap + 2])
        ):
            continue
        expected_kwh = [lap.driven.used_kwh for lap in history[known.lap + 1 : now.lap + 1]]
        more_kwh = (_spent_kwh(now) - _spent_kwh(known) - sum(expected_kwh)) / len(expected_kwh)
        basis = now.energy.basis
        if basis == "measured" and (len(expected_kwh) > 1 or known.energy.basis != "measured"):
            basis = "inferred"
        used += [(kwh + more_kwh, basis) for kwh in expected_kwh]
        known = now
    return used


def _neutral_share(now: Situation, stop_lap: int | None) -> float:
    """A slow lap with no flag counts too, unless a stop, ours or the leader's, explains it."""
    report, rules = now.report, now.rules
    if not report.all_green:
        if report.neutral_share or report.flag != "green":
            return report.neutral_share or 1.0
        earlier_s = rules.neutralisation.lap_s * (not now.clock.laps[-2].green)
        share = ((report.neutral_time or 0.0) - earlier_s) / rules.neutralisation.lap_s
        return min(share, 1.0) if 0 < share < 1 or not earlier_s else _slowness(now, stop_lap)
    return 0.0 if now.raced else _slowness(now, stop_lap)


def _slowness(now: Situation, stop_lap: int | None) -> float:
    """1 for a lap that was too slow for racing, and otherwise 0."""
    own_s, boost = now.report.lap_time, now.rules.pit_boost
    may_hold_stop = own_s is None or stop_lap in (now.lap - 1, now.lap)
    stop_s = max(map(boost.loss_s, boost.options)) if boost and may_hold_stop else 0.0
    return float((own_s or now.clock.lap_times_s[-1]) - stop_s > SLOW_LAP * now.clock.pace_s)
