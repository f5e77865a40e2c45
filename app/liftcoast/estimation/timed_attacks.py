"""Activations of attack mode, read from the laps on which the timing shows it running."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from liftcoast.event.rules import Rules
from liftcoast.facts.timing import Crossing
from liftcoast.simulation.attack import remaining_splits_s

_SAME_FIT_LAPS = 0.15
_ANOTHER_ACTIVATION_LAPS = 0.2
"""A second activation must explain the laps better than one does by this much."""
_NEUTRALISED_LAP = 1.25


class _Reading(NamedTuple):
    """One way to explain a run of attack laps."""

    misfit_laps: float
    activations: tuple[tuple[int, float], ...]


def activations(
    rules: Rules, crossings: Mapping[int, Crossing], typed_s: Mapping[int, float | None]
) -> dict[int, tuple[float, ...]]:
    """For each lap that shows attack mode on or off, the times that an activation may have had.

    A lap without an activation has none. An attack that is counted in laps has the time 0.
    `typed_s` has the activations that the engineer gave, and their times where given.
    """
    laps = sorted(lap for lap, crossing in crossings.items() if crossing.attack is not None)
    found: dict[int, tuple[float, ...]] = dict.fromkeys(laps, ())
    attack_laps = [lap for lap in laps if crossings[lap].attack]
    taken_s: tuple[float, ...] = ()
    for _, members in groupby(enumerate(attack_laps), lambda pair: pair[1] - pair[0]):
        run = [lap for _, lap in members]
        if rules.attack.laps is not None:
            found |= dict.fromkeys(run[:: rules.attack.laps], (0.0,))
            continue
        timer_s = [_timer_s(rules, crossings, lap) for lap in run]
        readings = sorted(_readings(rules, run, timer_s, run[-1] + 1 not in found, taken_s))
        readings = [reading for reading in readings if _agrees(reading, run, typed_s)] or readings
        best = readings[0] if readings else _Reading(0.0, ((run[0], rules.usual_attack_s or 0.0),))
        for index, (lap, seconds) in enumerate(best.activations):
            alike = (
                other.activations[index][1]
                for other in readings
                if other.misfit_laps < best.misfit_laps + _SAME_FIT_LAPS
                and [start for start, _ in other.activations] == [s for s, _ in best.activations]
            )
            found[lap], taken_s = tuple(dict.fromkeys((seconds, *alike))), (*taken_s, seconds)
    return found


def _agrees(reading: _Reading, run: Sequence[int], typed_s: Mapping[int, float | None]) -> bool:
    read_s = dict(reading.activations)
    return all(
        lap in read_s and typed_s[lap] in (None, read_s[lap]) for lap in run if lap in typed_s
    )


def _timer_s(rules: Rules, crossings: Mapping[int, Crossing], lap: int) -> float:
    """How far the attack timer runs in this lap."""
    if lap - 1 not in crossings:
        return rules.typical_lap_s
    lap_s = max(crossings[lap].at_s - crossings[lap - 1].at_s, 1.0)
    frozen = rules.attack.frozen_when_neutral and lap_s > _NEUTRALISED_LAP * rules.typical_lap_s
    # A slow lap may have been neutralised for all of its length, or for little of it.
    return max(2 * rules.typical_lap_s - lap_s, 1.0) if frozen else lap_s


def _readings(
    rules: Rules,
    run: Sequence[int],
    timer_s: Sequence[float],
    running: bool,
    taken_s: tuple[float, ...],
) -> Iterator[_Reading]:
    """Each legal sequence of activations that starts on the run's first lap, and how well it fits."""
    owed = rules.attack.count - len(taken_s)
    for seconds in {
        split[0] for split in remaining_splits_s(rules, max(owed, 0), taken_s) if split
    }:
        ends = _laps_covered(seconds + rules.attack.zone * timer_s[0], timer_s, rules.typical_lap_s)
        unusual = 0.01 * (seconds != rules.usual_attack_s)  # only to settle a tie
        early, late = len(run) - 1 - ends, 0.0 if running else ends - len(run)
        yield _Reading(max(early, late, 0.0) + unusual, ((run[0], seconds),))
        again = max(int(ends + 1 - rules.attack.zone - _SAME_FIT_LAPS), 1)
        if again < len(run):
            rest = _readings(rules, run[again:], timer_s[again:], running, (*taken_s, seconds))
            for misfit_laps, later in rest:
                yield _Reading(misfit_laps + _ANOTHER_ACTIVATION_LAPS, ((run[0], seconds), *later))


def _laps_covered(seconds: float, timer_s: Sequence[float], usual_lap_s: float) -> float:
    for laps, lap_s in enumerate(timer_s):
        if seconds <= lap_s:
            return laps + seconds / lap_s
        seconds -= lap_s
    return len(timer_s) + seconds / usual_lap_s
