"""What the timing and the engineer's notes say of any car's attacks and stop."""

from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

from liftcoast.estimation.basis import Basis
from liftcoast.estimation.car_laps import SLOW_LAP, CarLaps
from liftcoast.estimation.timed_attacks import activations
from liftcoast.event.rules import Rules
from liftcoast.facts.laps import Activation, Boost

_STOP_SHOWS = 0.7
"""The share of a stop's cost that must show in the lap times, where the pit lane is not timed."""
_REPAIR = 2.5


class Figure(NamedTuple):
    """A number, and how it is known."""

    value: float
    basis: Basis


class CarAttacks(NamedTuple):
    """A car's attacks. None is unknown."""

    left: Figure | None = None
    running: bool | None = None
    laps: tuple[int, ...] = ()
    """The laps of the activations that are known."""
    taken_s: float = 0.0
    """The time of those activations together."""
    laps_running: float = 0.0
    """The laps, whole and part, that the last of them has still to run."""


class CarStop(NamedTuple):
    """A car's Pit Boost stop. None is unknown."""

    owed: Figure | None = None
    lap: int | None = None
    kwh: float = 0.0


class FieldLap(NamedTuple):
    """What most cars did on one lap."""

    time_s: float
    in_pit: bool


def field_laps(cars: Sequence[CarLaps]) -> dict[int, FieldLap]:
    laps: dict[int, list[tuple[float, bool]]] = {}
    for car in cars:
        for lap, time_s in car.times_s.items():
            laps.setdefault(lap, []).append((time_s, bool(car.crossings[lap].pit)))
    return {
        lap: FieldLap(
            median_low(time_s for time_s, _ in seen),
            sum(pit for _, pit in seen) > max(len(seen) / 2, 2),
        )
        for lap, seen in laps.items()
    }


def read_attacks(rules: Rules, laps: CarLaps, typed: Mapping[int, Activation]) -> CarAttacks:
    """Typed activations overrule the timing's. With nothing else, they are assumed to be all."""
    timed = activations(rules, laps.crossings, {n: a.attack_s for n, a in typed.items() if a.taken})
    taken_s = {lap: times_s[0] for lap, times_s in timed.items() if times_s}
    for lap, activation in typed.items():
        if activation.taken is False:
            taken_s.pop(lap, None)
            continue
        if lap not in taken_s:  # the same activation, noted a lap early or late
            for near in (lap - 1, lap + 1):
                if near not in typed:
                    taken_s.pop(near, None)
        taken_s[lap] = activation.attack_s or taken_s.get(lap) or rules.usual_attack_s or 0.0
    left = max(rules.attack.count - len(taken_s), 0)
    legal_laps = range(rules.attack.first_lap, laps.done + 1)
    basis: Basis | None = None
    if not left or (timed and all(lap in timed or lap in typed for lap in legal_laps)):
        basis = "measured" if taken_s.keys() <= typed.keys() else "inferred"
    elif typed:
        basis = "assumed"
    running = None
    if taken_s:
        last = max(taken_s)
        running = laps.done < last + rules.attack_laps(taken_s[last])
    laps_running = _laps_running(rules, laps, taken_s)
    if laps.done in timed and max(taken_s, default=0) <= laps.done:
        running = bool(laps.crossings[laps.done].attack) and laps_running > 0
    return CarAttacks(
        Figure(left, basis) if basis else None,
        running,
        tuple(sorted(taken_s)),
        sum(taken_s.values()),
        laps_running * bool(running),
    )


def _laps_running(rules: Rules, laps: CarLaps, taken_s: Mapping[int, float]) -> float:
    """What the last activation had left when the car last crossed the line."""
    if not taken_s:
        return 0.0
    last = max(taken_s)
    run_laps = 0.0
    for lap in range(last + 1, laps.done + 1):
        time_s = laps.times_s.get(lap, rules.typical_lap_s)
        slow = time_s > SLOW_LAP * rules.typical_lap_s
        run_laps += rules.neutral_attack_laps(time_s) if slow else 1.0
    return max(rules.attack_laps(taken_s[last]) - run_laps, 0.0)


def read_stop(
    rules: Rules, laps: CarLaps, typed: Mapping[int, Boost], usual: Mapping[int, FieldLap]
) -> CarStop:
    """As typed, else from a lap that ended in the pit lane, else from the time that it lost."""
    if not (boost := rules.pit_boost):
        return CarStop(Figure(0, "measured"))
    most = max(boost.options, key=lambda option: option.kwh)
    for lap, stop in sorted(typed.items()):
        if stop.columns.get("pit"):
            return CarStop(Figure(0, "measured"), lap, stop.boost_kwh or most.kwh)
    least_s = min(map(boost.loss_s, boost.options))
    lost_s = {lap: time_s - usual[lap].time_s for lap, time_s in laps.times_s.items()}
    for lap, crossing in sorted(laps.crossings.items()):
        if lap in typed or (lap in usual and usual[lap].in_pit):  # all go in under a red flag
            continue
        loss_s = lost_s.get(lap, 0.0) + max(lost_s.get(lap + 1, 0.0), 0.0)
        timed = crossing.pit and not (lap + 1 in lost_s and loss_s < _STOP_SHOWS * least_s / 2)
        slow = lap > 1 and _STOP_SHOWS * least_s < loss_s < _REPAIR * least_s
        if timed or (crossing.pit is None and slow and lost_s.get(lap, 0.0) > 0.1 * least_s):
            option = min(boost.options, key=lambda option: abs(boost.loss_s(option) - loss_s))
            return CarStop(Figure(0, "measured" if timed else "inferred"), lap, option.kwh)
    if not laps.complete:
        return CarStop()
    untimed = any(crossing.pit is None for crossing in laps.crossings.values())
    return CarStop(Figure(1, "inferred" if untimed else "measured"))
