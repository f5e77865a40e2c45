"""The field: every car's place, gaps, pace, attacks, stop and energy, from the facts alone."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from liftcoast.estimation.car_laps import CarLaps
from liftcoast.estimation.crossings import Crossings
from liftcoast.estimation.lap_chart import LapChart
from liftcoast.estimation.rival_energy import read_energy_kwh, saved_shares
from liftcoast.estimation.rivals import (
    CarAttacks,
    CarStop,
    Figure,
    field_laps,
    read_attacks,
    read_stop,
)
from liftcoast.event.rules import Rules
from liftcoast.facts.fact import Fact
from liftcoast.facts.field import CarName, RunningOrder
from liftcoast.facts.laps import Activation, Boost, CarLapFact, Energy
from liftcoast.facts.standing import StandingFacts
from liftcoast.facts.timing import Crossing, Penalty, Retirement, Ruling

FIELD_KINDS: tuple[type[Fact], ...] = (
    *(Crossing, RunningOrder, Ruling, CarName, Penalty, Retirement),
    *(Activation, Boost, Energy),
)
"""The field changes only when `StandingFacts.revision` of these does."""
_OVERDUE_LAPS = 2.0
_LATE_S = 2.0
_MOST_PHANTOM_LAPS = 2

L = TypeVar("L", bound=CarLapFact)


class FieldCar(NamedTuple):
    """One car. A figure that is None is unknown. Times and gaps are measured at the line."""

    car: str
    name: str
    ours: bool
    position: int
    """Its place in the official order where there is one, and otherwise on the road."""
    road_position: int
    laps: CarLaps
    laps_down: int
    gap_s: float | None
    """Behind the first car to complete the same lap, so that a lapped car's is over a lap."""
    late_s: float | None
    """The least that its next gap can be, if it is late at the line and that is above `gap_s`."""
    ahead_s: float | None
    """To the car one place ahead on the road."""
    behind_s: float | None
    penalty_s: float
    classified_gap_s: float | None
    """The gap once every time penalty is added."""
    running: bool
    """False once it has retired, or is two laps' time overdue."""
    retired: bool
    attacks: CarAttacks
    stop: CarStop
    energy_kwh: Figure | None
    energy_error_kwh: float = 0.0
    """One standard error."""


class Field(NamedTuple):
    """The cars in order of `position`."""

    cars: tuple[FieldCar, ...] = ()
    leader_s: Mapping[int, float] = {}
    """The race time at which the leader completed each lap, where that was seen."""
    attack_channel: bool = False
    """Whether the timing shows attack mode at all."""
    stale: bool = False
    """Whether the feed has stopped, so that no advice may rest on these gaps."""
    chart: LapChart = LapChart.of(())
    """Every crossing, with a column for each of `cars`."""

    def car(self, number: str) -> FieldCar | None:
        return next((car for car in self.cars if car.car == number), None)


def read_field(facts: StandingFacts, rules: Rules, race_laps: int | None = None) -> Field:
    """`race_laps` is the race's expected length, which rivals are taken to spread their energy over."""
    crossings, shown = Crossings(facts.of(Crossing)), facts.get(RunningOrder) or RunningOrder()
    timed = {
        car: CarLaps(laps if shown.cars else _without_phantoms(laps, crossings.leader_s))
        for car, laps in crossings.by_car.items()
    }
    official = _official_order(facts, timed.values()) or shown.cars
    laps = timed | {car: CarLaps({}) for car in official if car not in timed}
    if not laps:
        return Field()
    road = sorted(
        laps, key=lambda car: (-laps[car].done, laps[car].last_s or 0.0, _place(car, official))
    )
    leader = laps[road[0]]
    leader_s = {lap: s for lap, s in crossings.leader_s.items() if lap in leader.crossings}
    now_s = max(car.last_s or 0.0 for car in laps.values())
    overdue_s = _OVERDUE_LAPS * max(leader.times_s.get(leader.done, 0.0), rules.typical_lap_s)
    attacks, boosts = _by_car(facts.of(Activation)), _by_car(facts.of(Boost))
    energies = _by_car(facts.of(Energy))
    usual = field_laps(list(laps.values())) if rules.pit_boost else {}
    ruled = facts.get(Ruling, "laps")
    race_laps = race_laps or (ruled and ruled.laps) or rules.laps
    order = sorted(road, key=lambda car: _place(car, official))
    chart = LapChart.of((seen for own in laps.values() for seen in own.crossings.values()), order)
    saved = saved_shares(chart, rules)
    ahead_s = [None, *(_interval_s(laps[a], laps[b]) for a, b in pairwise(road)), None]

    def field_car(place: int, car: str) -> FieldCar:
        own, name, out = laps[car], facts.get(CarName, car), facts.get(Retirement, car)
        retired = out is not None and own.done <= out.lap + 1
        stop = read_stop(rules, own, boosts[car], usual)
        own_saved = saved[: own.done + 1, order.index(car)]
        energy_kwh, error_kwh = read_energy_kwh(
            rules, chart, own_saved, energies[car], stop, race_laps
        )
        first_s = leader_s.get(own.done)
        gap_s = None if first_s is None or own.last_s is None else max(own.last_s - first_s, 0.0)
        late_s = now_s - leader_s.get(own.done + 1, now_s)
        return FieldCar(
            car=car,
            name=name.name if name else "",
            ours=car in facts.team,
            position=order.index(car) + 1,
            road_position=place + 1,
            laps=own,
            laps_down=dict(shown.laps_down).get(car) or _laps_down(own, leader, retired),
            gap_s=gap_s,
            late_s=late_s if gap_s is not None and late_s > gap_s + _LATE_S else None,
            ahead_s=ahead_s[place],
            behind_s=ahead_s[place + 1],
            penalty_s=sum(fact.time_s for fact in facts.of(Penalty) if fact.car == car),
            classified_gap_s=None,
            running=not retired and now_s - (own.last_s or 0.0) < overdue_s,
            retired=retired,
            attacks=read_attacks(rules, own, attacks[car]),
            stop=stop,
            energy_kwh=energy_kwh,
            energy_error_kwh=error_kwh,
        )

    cars = _classified([field_car(*placed) for placed in enumerate(road)])
    channel = any(crossing.attack is not None for crossing in facts.of(Crossing))
    return Field(tuple(sorted(cars, key=lambda car: car.position)), leader_s, channel, chart=chart)


def _by_car(facts: Iterable[L]) -> dict[str | None, dict[int, L]]:
    by_car: dict[str | None, dict[int, L]] = defaultdict(dict)
    for fact in facts:
        by_car[fact.car][fact.lap] = fact
    return by_car


def _place(car: str, order: Sequence[str]) -> int:
    return order.index(car) if car in order else len(order)


def _without_phantoms(
    laps: Mapping[int, Crossing], leader_s: Mapping[int, float]
) -> Mapping[int, Crossing]:
    """A car that was counted twice is given the laps that the leader had done at the time."""
    last = laps[max(laps)]
    if last.at_s >= leader_s.get(last.lap, float("inf")):
        return laps
    leader_laps, times_s = [0, *leader_s], list(leader_s.values())
    if not 0 < last.lap - leader_laps[bisect_right(times_s, last.at_s)] <= _MOST_PHANTOM_LAPS:
        return laps
    counted = {}
    for lap, crossing in sorted(laps.items()):
        if lap := min(lap, leader_laps[bisect_right(times_s, crossing.at_s)]):
            counted[lap] = replace(crossing, lap=lap)
    return counted


def _official_order(facts: StandingFacts, cars: Iterable[CarLaps]) -> tuple[str, ...]:
    """Race control's order holds until the leader completes another lap."""
    if not (ruling := facts.get(Ruling, "order")):
        return ()
    leader = max(cars, key=lambda car: (car.done, -(car.last_s or 0.0)), default=None)
    if leader and leader.done and ruling.told_s is not None:
        last = leader.crossings[leader.done]
        if min(last.at_s, last.told_s or 0.0) > ruling.told_s:
            return ()
    return tuple(dict.fromkeys(ruling.order or ()))


def _laps_down(car: CarLaps, leader: CarLaps, retired: bool) -> int:
    """A car that has yet to cross the line since the leader did is not a lap down for that."""
    still_to_cross = not retired and (car.last_s or 0.0) < (leader.last_s or 0.0)
    return max(leader.done - car.done - still_to_cross, 0)


def _interval_s(ahead: CarLaps, behind: CarLaps) -> float | None:
    """Unknown if the places have changed since both last crossed the line."""
    interval_s = behind.behind_s(ahead)
    return None if interval_s is None or interval_s < 0 else interval_s


def _classified(cars: list[FieldCar]) -> list[FieldCar]:
    best_s = min(
        (
            (car.late_s or car.gap_s) + car.penalty_s
            for car in cars
            if car.gap_s is not None and car.running and not car.laps_down
        ),
        default=0.0,
    )
    return [
        car._replace(classified_gap_s=max(car.gap_s + car.penalty_s - best_s, 0.0))
        if car.gap_s is not None
        else car
        for car in cars
    ]
