"""The benchmark's parts `position` and `ranking`, as lines of text."""

import time
from collections.abc import Iterator

import numpy as np

from liftcoast.arrays import Array
from liftcoast.bundle.bundle import Bundle
from liftcoast.planning.planner import Planner
from liftcoast.planning.position.field_actor import actor_driver
from liftcoast.planning.position.plan_driver import PlanDriver
from liftcoast.planning.position.seats import SeatDriver, Seats
from liftcoast.planning.position.trials import mean_and_error
from liftcoast.planning.request import Margins, grid_request
from liftcoast.simulation.field.drivers import mixed_drivers
from liftcoast.simulation.field.luck import Luck
from liftcoast_training.benchmarks.position.live_search import checked_decisions
from liftcoast_training.benchmarks.position.rules import tuned
from liftcoast_training.benchmarks.position.worlds import EVENT, UNLIKE_TRAINING, Start, raced
from liftcoast_training.selfplay.league import League, lots

_REPORT_SEED = 9000
_RACES, _DECISIONS = 4400, 20
_TUNING_RACES_A_RACE = 2.5
_NO_ACTOR = "this bundle has no field actor; train it with liftcoast-train field-actor"
OURS = "field actor"


def position(bundle: Bundle, count: int | None) -> Iterator[str]:
    """Every driver in the same races, from all grid slots, in each world."""
    if not (actor := actor_driver(bundle)):
        yield _NO_ACTOR
        return
    races, rules = count or _RACES, bundle.event.rules
    start = Start.of(bundle, EVENT, Luck(_REPORT_SEED, rules.field.cars))
    # No simulated driver keeps a reserve, so the plan keeps none either.
    plan = Planner(bundle).plan(grid_request(bundle.event, rules, margins=Margins(reserve_kwh=0.0)))
    drivers: dict[str, SeatDriver] = {OURS: actor, "fastest plan": PlanDriver(plan, start.state)}
    for name, sees_gaps in (("tuned rule, blind", False), ("tuned rule, sees gaps", True)):
        drivers[name] = rule = tuned(bundle, sees_gaps, round(_TUNING_RACES_A_RACE * races))
        habits = ", ".join(f"{key} {value:.3g}" for key, value in rule.habits._asdict().items())
        yield f"{name}: {habits}"
    for world in (EVENT, *UNLIKE_TRAINING):
        results = {n: raced(bundle, world, d, _REPORT_SEED, races) for n, d in drivers.items()}
        ours = results[OURS]
        yield f"{world.name}, {len(ours.position):,} paired races:"
        for name, result in results.items():
            line = f"  {name:<22} P{result.position.mean():5.2f} {result.points.mean():5.2f} points"
            line += f" {result.legal.mean():7.2%} legal"
            if result is not ours:
                line += f"; the actor gains {_interval(result.position - ours.position)} places"
                line += f" and {_interval(ours.points - result.points)} points"
            yield line
    yield from _rates(bundle, actor, min(races, 1100))


def ranking(bundle: Bundle, count: int | None) -> Iterator[str]:
    """The live search beside the field actor, on sampled decisions."""
    if not (actor := actor_driver(bundle)):
        yield _NO_ACTOR
        return
    found = np.array(list(checked_decisions(bundle, actor, count or _DECISIONS)), float)
    accepted, same, gain, without_actor, fastest, ranking_s = found.T
    yield f"the planner accepts the actor's attack and stop in {accepted.sum():.0f} of {len(found)} decisions"
    yield f"the call has them in {same.sum():.0f}"
    yield "places gained from there to the flag, over the actor driving alone:"
    yield f"  the call, and then the actor      {_interval(gain)}"
    yield f"  the call without an actor, whole  {_interval(without_actor)}"
    yield f"  the fastest plan, whole           {_interval(fastest)}"
    usual_s, most_s = np.median(ranking_s), ranking_s.max()
    yield f"a ranking takes {usual_s:.2f} s of processor time at the median, {most_s:.2f} s at most"


def _rates(bundle: Bundle, actor: SeatDriver, races: int) -> Iterator[str]:
    simulator, state, luck, _, ours = Start.of(bundle, EVENT, Luck(_REPORT_SEED, races))
    league = League(mixed_drivers(simulator, luck), (), lots(luck, 1))
    for name, seats in (("one car", ours), ("every car", Seats.where(state.running))):
        began_s = time.process_time()
        league.race(simulator, state, luck, seats, actor)
        rate = races / (time.process_time() - began_s)
        yield f"with the actor driving {name}: {rate:,.0f} races a second of processor time"


def _interval(differences: Array) -> str:
    """The mean, with its 95 % interval."""
    mean, error = mean_and_error(differences)
    return f"{mean:+.2f} ± {1.96 * error:.2f}"
