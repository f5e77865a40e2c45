"""The choices for the coming lap, each a whole legal plan, and the laps that are open to them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from liftcoast.errors import InputError
from liftcoast.planning.plan import Plan
from liftcoast.planning.planner import Planner
from liftcoast.planning.solver.risks import attack_risks_s, stop_risks
from liftcoast.planning.solver.schedules import attack_orders, last_attack_index, legal_schedules
from liftcoast.planning.solver.search import KEEP_UNLESS_GAIN_S

if TYPE_CHECKING:
    from liftcoast.estimation.rejoin import Rejoin

_LIKELY_TO_MISS = 0.5
Changes = dict[str, Any]


class Decision(Enum):
    """What an option fixes."""

    ATTACK_NOW = "attack now"
    ATTACK_LATER = "attack later"
    PIT_NOW = "pit now"
    PIT_LATER = "pit later"
    SAVE = "save"
    PUSH = "push"
    STAY_OUT = "nothing is left to decide"


class Outcome(NamedTuple):
    """An option's mean result in simulated races against the field, and the traffic that it meets."""

    position: float
    position_error: float
    points: float
    """The team's, with two cars."""
    points_error: float
    """One standard error: of the difference from the call, and for the call of its own figure."""
    level: bool
    """Whether it is neither better nor worse than the call by twice the error."""
    rejoin: "Rejoin | None"
    """None unless it attacks or stops on the coming lap."""
    place: int
    """On the road now."""
    ahead_s: float
    more_kwh: float
    """What its coming lap uses over the fastest plan's."""
    waits: bool
    """Whether the fastest plan attacks on the coming lap, and it does not."""
    box_taken: bool
    """Whether our other car has been called in on the coming lap."""
    fastest: bool
    """Whether it is the plan that would be called without a field."""
    by_actor: bool
    """Whether the field actor drove on from the coming lap of every option but the fastest."""
    races: int

    @property
    def rejoin_position(self) -> int:
        return self.rejoin.position if self.rejoin else self.place


@dataclass(frozen=True)
class Option:
    """A whole verified plan with one decision fixed. Its other figures are for the coming lap."""

    decision: Decision
    plan: Plan
    cost_s: float
    """Against the call: race time, and what safety cars and missed calls are expected to add."""
    changes: Changes
    """The settings that make it the call. They are empty for the call itself."""
    outcome: Outcome | None = None
    """None unless it was ranked against a field. Then `cost_s` is race time, and may be negative."""

    @property
    def attack(self) -> bool:
        return self.plan.laps[0].attack

    @property
    def attack_s(self) -> float | None:
        return self.plan.laps[0].attack_s

    @property
    def boost_kwh(self) -> float:
        return self.plan.laps[0].boost_kwh or 0.0

    @property
    def epl_kwh(self) -> float:
        return self.plan.laps[0].epl_kwh

    @property
    def miss_chance(self) -> float:
        """The chance that its stop arrives outside the window."""
        return self.plan.miss_chance


class Laps(NamedTuple):
    """A run of lap numbers, with both ends included."""

    first: int
    last: int


class Options(NamedTuple):
    """The choices beside a plan. A figure is None where no attack, or no stop, is planned."""

    ranked: tuple[Option, ...] = ()
    """The call, then the others from best to worst. It is empty once no lap is left."""
    attack_laps: Laps | None = None
    """The laps around the planned one that are as good for the next attack, to a tenth of a second."""
    last_attack_lap: int | None = None
    """The last lap on which the next attack still leaves room for the rest."""
    pit_laps: Laps | None = None
    """The laps that are sure to end inside the window; the planned one alone if none is."""

    @property
    def last_pit_lap(self) -> int | None:
        return self.pit_laps.last if self.pit_laps else None


def options(planner: Planner, plan: Plan) -> Options:
    """The options beside `plan`, which `planner.plan` made."""
    if not plan.laps:
        return Options()
    others = []
    for decision, changes in (*_attack_choices(plan), *_stop_choices(plan)):
        other = alternative(planner, plan, changes)
        if other is not None:
            cost_s = other.race_time_s + other.risk_s - plan.race_time_s - plan.risk_s
            # The call is held against gains within the noise, so those count as level.
            others.append(Option(decision, other, max(cost_s, 0.0), changes))
    others.sort(key=lambda option: option.cost_s)
    return with_windows((Option(decision_of(plan), plan, 0.0, {}), *others))


def with_windows(ranked: tuple[Option, ...]) -> Options:
    """These options, with the laps that are open to the first."""
    plan = ranked[0].plan
    return Options(ranked, equal_attack_laps(plan), last_attack_lap(plan), pit_laps(plan))


def alternative(planner: Planner, plan: Plan, changes: Changes) -> Plan | None:
    """The plan under changed settings; None if it is impossible, or breaks a rule that `plan` keeps."""
    try:
        other = planner.plan(replace(plan.request, **changes), near=plan)
    except InputError:
        return None
    return None if other.breaks_more_than(plan) else other


def attacking_on(plan: Plan, lap: int) -> Changes:
    """The settings that put the next attack on this lap."""
    request = plan.request
    owed = int(request.state.attacks_left)
    later = [forced for forced in request.attack_on if forced > lap]
    barred = {*request.no_attack_on, *range(request.next_lap, lap)} - {lap}
    changes: Changes = {
        "attack_on": (lap, *later[len(later) >= owed :]),
        "no_attack_on": tuple(sorted(barred)),
    }
    return changes | ({"boost_on": None} if request.boost_on == lap else {})


def last_attack_lap(plan: Plan) -> int | None:
    if not (plan.attack_laps and plan.solution):
        return None
    stop = plan.solution.refined.stint.pit
    index = last_attack_index(plan.rules, plan.request, stop.lap_index if stop else None)
    return max(plan.request.next_lap + index, plan.attack_laps[0])


def decision_of(plan: Plan) -> Decision:
    if plan.laps[0].attack:
        return Decision.ATTACK_NOW
    if plan.laps[0].boost_kwh:
        return Decision.PIT_NOW
    stop = plan.boost_lap
    if plan.attack_laps and not (stop and stop.lap < plan.attack_laps[0]):
        return Decision.ATTACK_LATER
    return Decision.PIT_LATER if stop else Decision.STAY_OUT


def _attack_choices(plan: Plan) -> Iterator[tuple[Decision, Changes]]:
    request, call, attack = plan.request, plan.laps[0], plan.rules.attack
    barred = request.neutral or call.lap < attack.first_lap or call.lap in attack.barred_laps
    if barred or request.state.attack_laps_left or not request.state.attacks_left:
        return
    for seconds in sorted(
        {order[0].seconds or 0.0 for order in attack_orders(plan.rules, request)}
    ):
        if not call.attack or seconds != (call.attack_s or 0.0):
            yield Decision.ATTACK_NOW, attacking_on(plan, call.lap) | {"attack_s": seconds or None}
    if call.attack:
        yield (
            Decision.ATTACK_LATER,
            {
                "attack_on": _without(request.attack_on, call.lap),
                "no_attack_on": (*request.no_attack_on, call.lap),
                "attack_s": None,
            },
        )


def _stop_choices(plan: Plan) -> Iterator[tuple[Decision, Changes]]:
    request, call, boost = plan.request, plan.laps[0], plan.rules.pit_boost
    if not (boost and request.state.boost_due and plan.solution) or len(plan.laps) < 2:
        return
    stint, path, *_ = plan.solution.refined
    risks = stop_risks(stint, path, boost, request)
    unlikely = risks.outside_kwh[0] > 0 and risks.miss_chance[0] > _LIKELY_TO_MISS
    if call.boost_kwh or not (
        unlikely or (request.neutral and risks.miss_chance[0] > _LIKELY_TO_MISS)
    ):
        now = {
            "boost_on": call.lap,
            "no_boost_on": _without(request.no_boost_on, call.lap),
            "attack_on": _without(request.attack_on, call.lap),
        }
        for kwh in sorted({option.kwh for option in boost.options} - {call.boost_kwh}):
            yield Decision.PIT_NOW, now | {"boost_kwh": kwh}
    if call.boost_kwh and not plan.problems:
        barred = (*request.no_boost_on, call.lap)
        yield Decision.PIT_LATER, {"boost_on": None, "no_boost_on": barred, "boost_kwh": None}


def _without(laps: tuple[int, ...], lap: int) -> tuple[int, ...]:
    return tuple(other for other in laps if other != lap)


def equal_attack_laps(plan: Plan) -> Laps | None:
    if not (plan.attack_laps and plan.solution):
        return None
    request, stop = replace(plan.request, attack_on=()), plan.solution.refined.stint.pit
    schedules = legal_schedules(plan.rules, request, stop.lap_index if stop else None)
    times_s = plan.solution.costs.times_s(schedules) + attack_risks_s(
        plan.rules, request, schedules
    )
    best_s = np.full(len(plan.laps), np.inf)
    np.minimum.at(best_s, schedules.starts[:, 0], times_s)
    planned = plan.attack_laps[0] - request.next_lap
    as_good = np.isfinite(best_s) & (best_s <= best_s[planned] + KEEP_UNLESS_GAIN_S)
    first = last = planned
    while first > 0 and as_good[first - 1]:
        first -= 1
    while last + 1 < len(as_good) and as_good[last + 1]:
        last += 1
    return Laps(request.next_lap + first, request.next_lap + last)


def pit_laps(plan: Plan) -> Laps | None:
    stop, boost = plan.boost_lap, plan.rules.pit_boost
    if not (stop and boost and plan.solution):
        return None
    stint, path, *_ = plan.solution.refined
    sure = np.flatnonzero(stop_risks(stint, path, boost, plan.request).miss_chance[:-1] == 0)
    laps = (plan.request.next_lap + sure).tolist() or [stop.lap]
    return Laps(laps[0], laps[-1])
