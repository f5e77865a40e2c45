"""The search over attack schedules and Pit Boost stops, around the refinement."""

from dataclasses import replace

import numpy as np

from liftcoast.errors import InputError
from liftcoast.race.rules import Rules
from liftcoast.strategy.car import CarModel
from liftcoast.strategy.pricing import LapCosts
from liftcoast.strategy.refine import Prices, Refined, refine
from liftcoast.strategy.request import Request
from liftcoast.strategy.schedules import TIE_S, Schedules, legal_schedules
from liftcoast.strategy.stint import Path, PitStop, Stint
from liftcoast.strategy.valleys import reshared

KEEP_UNLESS_GAIN_S = 0.1
_WORTH_TRYING_S = 0.002
_MOST_SCHEDULES = 12
_MOST_RESHARES = 4


def best_race(
    car: CarModel, rules: Rules, request: Request, path: Path, attack_laps: list[int]
) -> Refined:
    """The best plan, starting from a proposed path that attacks on laps `attack_laps` from now."""
    stops = _pit_laps(rules, request)
    if not stops or rules.pit_boost is None:
        schedules = legal_schedules(rules, request)
        return _best_schedule(Stint.of(car, rules, request), schedules, request, path, attack_laps)

    tried: dict[PitStop, tuple[int, float]] = {}
    found: dict[PitStop, Refined] = {}
    refusals = []

    def rank(pit: PitStop) -> tuple[int, float]:
        if pit not in tried:
            try:
                schedules = legal_schedules(rules, request, pit.lap_index)
            except InputError as refusal:  # a forced attack covers this lap
                refusals.append(refusal)
                return tried.setdefault(pit, (1, 0.0))
            near = found[min(found, key=tried.__getitem__)] if found else None
            found[pit] = _best_schedule(
                Stint.of(car, rules, request, pit),
                schedules,
                request,
                near.path if near else path,
                [index for index, _ in near.stint.attacks] if near else attack_laps,
                near.prices if near else None,
            )
            # As with attacks, a tie goes to the earlier lap.
            tried[pit] = -schedules.starts.shape[1], found[pit].cost_s + TIE_S / 4 * pit.lap_index
        return tried[pit]

    options = rules.pit_boost.options
    top_kwh = rules.pit_boost.window[1] * rules.energy_kwh
    even_kwh = (request.state.energy_kwh + options[0].kwh) / request.state.laps_left
    opens = (request.state.energy_kwh - top_kwh) / max(even_kwh, 1e-9) - 0.5
    stops_by_nearness = sorted(stops, key=lambda index: abs(index - opens))
    candidates = (PitStop(index, options[0]) for index in stops_by_nearness)
    best = next((pit for pit in candidates if rank(pit)[0] <= 0), None)
    if best is None:
        raise refusals[0]
    best = min((PitStop(best.lap_index, option) for option in options), key=rank)
    for direction in (1, -1):
        # A stop inside an attack pushes the attack aside, so look past one bad neighbour or two.
        misses, position = 0, stops.index(best.lap_index) + direction
        while 0 <= position < len(stops) and misses < 2:
            pit = PitStop(stops[position], best.option)
            misses = (
                0 if rank(pit) < rank(best) else misses + 1 + (rank(pit)[1] > rank(best)[1] + 0.5)
            )
            best = min(best, pit, key=rank)
            position += direction
    return found[best]


def _pit_laps(rules: Rules, request: Request) -> list[int]:
    """The laps, counted from now, at whose end the car may stop."""
    state = request.state
    if not (request.boost_due and rules.pit_boost):
        return []
    next_lap = rules.laps - int(state.laps_left) + 1
    laps = [lap for lap in range(next_lap, rules.laps) if lap not in request.no_boost_on]
    if request.boost_on is None:
        return [lap - next_lap for lap in laps]
    if request.boost_on not in laps:
        raise InputError(
            f"Pit Boost cannot be on lap {request.boost_on}; "
            f"allowed is an unbarred lap from {next_lap} to {rules.laps - 1}"
        )
    return [request.boost_on - next_lap]


def _best_schedule(
    stint: Stint,
    schedules: Schedules,
    request: Request,
    path: Path,
    attack_laps: list[int],
    prices: Prices | None = None,
) -> Refined:
    """Refine one schedule, price all the others from it, and repeat while any looks better."""
    count = schedules.starts.shape[1]
    row = (
        int(abs(schedules.starts - attack_laps).sum(axis=1).argmin())
        if len(attack_laps) == count
        else 0
    )
    kept = _kept_row(stint, schedules, request)
    if kept is not None:
        row = kept
    solved: dict[int, Refined] = {}
    times_s = np.full(len(schedules.starts), -np.inf)
    candidate = stint.with_attacks(schedules.attacks(row))
    while True:
        refined = refine(candidate, path, prices)
        if not solved and row in (0, kept) and _timing_is_free(refined, schedules):
            return refined
        solved[row], costs = _lowest_valley(refined, schedules)
        times_s = np.maximum(times_s, costs.times_s(row))
        times_s[list(solved)] = [refined.cost_s for refined in solved.values()]
        best = min(solved, key=lambda row: solved[row].cost_s)
        if kept is not None and times_s[kept] < times_s.min() + KEEP_UNLESS_GAIN_S:
            return solved[kept]
        prices = solved[row].prices
        row = schedules.choose(times_s)
        if row in solved and times_s.min() < times_s[row] - TIE_S / 2:
            row = int(times_s.argmin())  # the tie rests on an estimate: make sure of it
            row = schedules.choose(times_s) if row in solved else row
        if row in solved or len(solved) == _MOST_SCHEDULES:
            return solved[row if row in solved else best]
        candidate = stint.with_attacks(schedules.attacks(row))
        path = costs.path_for(candidate)


def _timing_is_free(refined: Refined, schedules: Schedules) -> bool:
    """With heat not binding, every lap prices energy alike, and attacks of one length all tie."""
    stint = refined.stint
    whole = all(index + length.span <= len(stint.laps_left) for index, length in stint.attacks)
    return (
        refined.prices.limit_s_per_c == 0
        and len(schedules.lengths) < 2
        and stint.pit is None
        and whole
    )


def _kept_row(stint: Stint, schedules: Schedules, request: Request) -> int | None:
    kept = request.keep_attacks
    if kept is None or len(kept) != schedules.starts.shape[1]:
        return None
    next_lap = stint.rules.laps - len(stint.laps_left) + 1
    same_laps = (schedules.starts == [lap - next_lap for lap, _ in kept]).all(axis=1)
    for row in np.flatnonzero(same_laps).tolist():
        if [length.seconds for _, length in schedules.attacks(row)] == [s for _, s in kept]:
            return int(row)
    return None


def _lowest_valley(refined: Refined, schedules: Schedules) -> tuple[Refined, LapCosts]:
    """While the prices say that some lap belongs in another valley, share the heat out again.

    A worse plan is followed too, for its prices may be truer than those of the one it came from.
    """
    seen = [(refined, LapCosts(refined, schedules))]
    while len(seen) <= _MOST_RESHARES and seen[-1][1].missed_s().max() > _WORTH_TRYING_S:
        last = seen[-1][0]
        tried = (refine(last.stint, path, last.prices) for path in reshared(last))
        fresh = [new for new in tried if all(abs(new.cost_s - old.cost_s) > _WORTH_TRYING_S / 2 for old, _ in seen)]
        if not fresh:
            break
        moved = min(fresh, key=lambda other: other.cost_s)
        seen.append((moved, LapCosts(moved, schedules)))
    return min(seen, key=lambda pair: pair[0].cost_s)


def on_switch_positions(refined: Refined, positions: tuple[float, ...]) -> Refined:
    """The plan with every Q mode on one of the wheel's positions, and EPL refined to suit."""
    stint, path, prices, _ = refined
    levels = np.sort(positions)

    def fixed(rounding_up: float) -> Refined:
        q_mode, owed = np.empty(len(stint.laps_left)), 0.0
        for lap, wanted in enumerate(path.controls[1]):  # each lap makes up the others' rounding
            gaps = levels - (wanted + owed)
            q_mode[lap] = levels[abs(gaps - rounding_up * np.ptp(levels) / len(levels)).argmin()]
            owed += wanted - q_mode[lap]
        lowest, highest = (np.stack([epl, q_mode]) for epl in (stint.lowest[0], stint.highest[0]))
        return refine(replace(stint, lowest=lowest, highest=highest), path, prices)

    return min(fixed(0.0), fixed(0.6), key=lambda candidate: candidate.cost_s)
