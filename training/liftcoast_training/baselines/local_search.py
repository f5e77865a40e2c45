"""The planner's peer: IPOPT, built beforehand and warm-started, with a local search over schedules."""

from itertools import product

from liftcoast.arrays import Floats
from liftcoast_training.baselines.race_program import Start
from liftcoast_training.baselines.reference import GAP_S, Optimum, Placement, Reference


def local_search(reference: Reference, start: Start, guess: Floats | None) -> Optimum:
    """From the earliest schedule, move any attacks by a lap for as long as that gains."""
    attacks = reference.earliest_schedule(start)
    best = Optimum(reference.for_schedule(start, attacks, guess=guess), attacks, None)
    tried = {attacks}
    while True:
        for moves in product((0, 1, -1), repeat=len(attacks)):
            moved = tuple(
                Placement(a.lap_index + move, a.laps_after)
                for a, move in zip(best.attacks, moves, strict=True)
            )
            if moved in tried or not reference.allowed(start, moved):
                continue
            tried.add(moved)
            race = reference.for_schedule(start, moved, guess=best.race.point)
            if race.cost_s < best.race_time_s - GAP_S:
                best = Optimum(race, moved, None)
                break
        else:
            return best
