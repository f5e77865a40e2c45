"""Options ranked by their simulated finishes, and the rule by which one of them becomes the call."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from liftcoast.estimation.rejoin import Rejoin
from liftcoast.planning.options import (
    Changes,
    Decision,
    Option,
    Options,
    Outcome,
    attacking_on,
    decision_of,
    with_windows,
)
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.planner import Planner
from liftcoast.planning.position.candidates import (
    Intent,
    actors_intent,
    candidates,
    may_be_called,
    plan_for,
)
from liftcoast.planning.position.seats import SeatDriver
from liftcoast.planning.position.trials import TrialResults, Trials, mean_and_error

_PILOT_RACES = 128
_RACES = 256, 4096
_SAME_KWH = 0.008


class Tried(NamedTuple):
    """An option with its simulated races."""

    option: Option
    finishes: TrialResults
    may_be_called: bool
    rejoin: Rejoin | None


class Ranking(NamedTuple):
    """The fastest plan comes first in `tried`."""

    tried: tuple[Tried, ...]
    best: int
    by_actor: bool
    """Whether the field actor drove our cars after the coming lap."""
    place: int
    """Our place on the road now."""
    ahead_s: float
    box_taken: bool = False
    """Whether our other car has been called in on the coming lap."""

    def leaving_the_box(self) -> "Ranking":
        """With no call to stop on the coming lap, unless the fastest plan needs it too."""
        if self.tried[0].option.boost_kwh:
            return self
        tried = tuple(
            t._replace(may_be_called=False) if t.option.boost_kwh else t for t in self.tried
        )
        best = self.best if tried[self.best].may_be_called else _best(tried, 0)
        return self._replace(tried=tried, best=best, box_taken=True)

    def options(self, issued: Intent | None = None) -> Options:
        """The call and then the rest, best first. A call already `issued` stays while it is level."""
        call = self._standing(issued) or self.tried[self.best]
        rest = sorted((t for t in self.tried if t is not call), key=lambda t: t.finishes.order)
        return with_windows(tuple(self._beside(tried, call) for tried in (call, *rest)))

    def _standing(self, issued: Intent | None) -> Tried | None:
        if issued is None:
            return None
        best, lap = self.tried[self.best], self.tried[0].option.plan.request.next_lap
        attack = issued.attack if issued.attack and issued.attack[0] == lap else None
        boost = issued.boost if issued.boost and issued.boost[0] == lap else None
        same = [
            tried
            for tried in (best, *self.tried)
            if tried.may_be_called
            and not best.finishes.beats(tried.finishes)
            and attack == ((lap, tried.option.attack_s) if tried.option.attack else None)
            and boost == ((lap, tried.option.boost_kwh) if tried.option.boost_kwh else None)
        ]

        def unlike(tried: Tried) -> tuple[int, bool]:
            steps = int(abs(tried.option.epl_kwh - (issued.epl_kwh or 0.0)) / (2 * _SAME_KWH))
            return steps, Intent.of(tried.option.plan.kept(), lap)[:2] != issued[:2]

        return min(same, key=unlike, default=None)

    def _beside(self, tried: Tried, call: Tried) -> Option:
        own, called, plan, fastest = tried.finishes, call.finishes, tried.option.plan, self.tried[0]
        against = TrialResults(0.0, 0.0) if tried is call else called
        outcome = Outcome(
            position=float(own.position.mean()),
            position_error=mean_and_error(own.position - against.position)[1],
            points=float(own.points.mean()),
            points_error=mean_and_error(own.points - against.points)[1],
            level=tried is not call and not (called.beats(own) or own.beats(called)),
            rejoin=tried.rejoin,
            place=self.place,
            ahead_s=self.ahead_s,
            more_kwh=plan.laps[0].epl_kwh - fastest.option.epl_kwh,
            waits=fastest.option.attack and not tried.option.attack,
            box_taken=self.box_taken,
            fastest=tried is fastest,
            by_actor=self.by_actor,
            races=len(own.points),
        )
        cost_s = plan.race_time_s - call.option.plan.race_time_s
        changes = (
            {}
            if tried is call
            else _making_the_call(tried.option, fastest.option.plan, self.by_actor)
        )
        return replace(tried.option, cost_s=cost_s, changes=changes, outcome=outcome)


def rank(
    planner: Planner,
    fastest: Plan,
    trials_of: Callable[[int], Trials],
    rejoin_of: Callable[[PlannedLap], Rejoin | None],
    race_laps: int,
) -> Ranking:
    """Try every option in as many races as `race_laps`, the laps of all of them together, allows.

    The fastest plan is followed to the flag. So are the others, unless the field actor drives on
    from their coming lap, which it does not where the engineer has forced a later one.
    """
    request, pilot = fastest.request, trials_of(_PILOT_RACES)
    forced_later = max((*request.attack_on, request.boost_on or 0)) > request.next_lap
    actor: SeatDriver | None = None if forced_later else pilot.actor
    intent = (
        actors_intent(pilot, actor, fastest) if actor else Intent.of(request.keep, request.next_lap)
    )
    found = candidates(planner, plan_for(planner, fastest, intent), fastest, whole=not actor)
    listed = [Option(decision_of(fastest), fastest, 0.0, {})]
    seen = {} if actor else {_choices(fastest, True): 0}
    for option in found:
        if seen.setdefault(_choices(option.plan, not actor), len(listed)) == len(listed):
            listed.append(option)

    races = race_laps // (len(listed) * len(fastest.laps))
    trials = trials_of(min(max(races, _RACES[0]), _RACES[1]))
    tried = tuple(
        Tried(
            option,
            trials.finishes(option.plan, actor if index else None),
            may_be_called(option.plan, fastest),
            rejoin_of(option.plan.laps[0]),
        )
        for index, option in enumerate(listed)
    )
    best = _best(tried, seen[_choices(found[0].plan, not actor)])
    road = trials.seats.own(trials.state).road
    return Ranking(tried, best, bool(actor), int(road.position[0]), float(road.ahead_s[0]))


def _best(tried: tuple[Tried, ...], proposed: int) -> int:
    """The proposal replaces the fastest plan only if it beats it, and another only if it beats both."""
    fastest = tried[0].finishes
    held = proposed if tried[proposed].finishes.beats(fastest) else 0
    better = (
        index
        for index, other in enumerate(tried)
        if other.may_be_called
        and other.finishes.beats(fastest)
        and other.finishes.beats(tried[held].finishes)
    )
    return min(better, key=lambda index: tried[index].finishes.order, default=held)


def _choices(plan: Plan, whole: bool) -> object:
    """What sets one option apart from another in the simulated races."""
    call = plan.laps[0]
    coming = call.attack, call.attack_s, call.boost_kwh, round(call.epl_kwh / _SAME_KWH)
    return (coming, plan.kept()[:2]) if whole else coming


def _making_the_call(option: Option, fastest: Plan, by_actor: bool) -> Changes:
    """The settings that fix this option's coming lap, and the later lap that is all that it stands for."""
    request, call, stop = fastest.request, option.plan.laps[0], option.plan.boost_lap
    changes: Changes = {}
    if call.attack or (
        option.decision is Decision.ATTACK_LATER and not by_actor and option.plan.attack_laps
    ):
        lap, time_s = option.plan.kept().attacks[0]
        changes |= attacking_on(fastest, lap) | {"attack_s": time_s}
    elif option.plan.attack_laps:
        changes["attack_on"] = tuple(lap for lap in request.attack_on if lap != call.lap)
        changes["no_attack_on"] = tuple(sorted({*request.no_attack_on, call.lap}))
    if stop and (call.boost_kwh or (option.decision is Decision.PIT_LATER and not by_actor)):
        barred = tuple(lap for lap in request.no_boost_on if lap != stop.lap)
        changes |= {"boost_on": stop.lap, "boost_kwh": stop.boost_kwh, "no_boost_on": barred}
    elif stop:
        changes["boost_on"] = None if request.boost_on == call.lap else request.boost_on
        changes["no_boost_on"] = tuple(sorted({*request.no_boost_on, call.lap}))
    if not request.neutral:
        changes["lap_epl_kwh"] = call.lap, round(call.epl_kwh, 3)
    return changes
