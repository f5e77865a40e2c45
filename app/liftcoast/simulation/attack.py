"""When a lap-by-lap policy may and must take attack mode. Works on numpy and torch alike."""

import math
from collections import Counter
from itertools import permutations

from liftcoast.arrays import Array
from liftcoast.event.rules import Rules
from liftcoast.simulation.lap import RaceState


def attack_span(rules: Rules) -> int:
    """The laps that one attack of the usual length touches."""
    return 1 + math.ceil(rules.usual_attack_laps)


def may_attack(rules: Rules, state: RaceState) -> Array:
    lap = state.laps_done + 1
    allowed = (lap >= rules.attack.first_lap) & (state.laps_left >= attack_span(rules))
    for barred in rules.attack.barred_laps:
        allowed = allowed & (lap != barred)
    return allowed & (state.attacks_left > 0) & (state.attack_laps_left <= 0)


def attack_is_due(rules: Rules, state: RaceState) -> Array:
    """Whether waiting another lap would leave no room for the attacks still owed."""
    due, laps_needed = state.attacks_left < 0, 0
    after_flag = state.laps_done + state.laps_left + 1
    for owed in range(1, rules.attack.count + 1):
        laps_needed = laps_needed + attack_span(rules)
        for barred in sorted(rules.attack.barred_laps, reverse=True):
            laps_needed = laps_needed + (after_flag - laps_needed == barred)
        due = due | ((state.attacks_left == owed) & (state.laps_left <= laps_needed))
    return due


def legal_attack(rules: Rules, state: RaceState, wanted: Array) -> Array:
    return may_attack(rules, state) & (wanted | attack_is_due(rules, state))


def remaining_splits_s(
    rules: Rules, attacks_left: int, taken_s: tuple[float, ...]
) -> set[tuple[float, ...]]:
    """The orders in which the rest of the attack time may be taken."""
    splits = rules.attack.splits_s
    if attacks_left == 0:
        return {()}
    if attacks_left == rules.attack.count:
        return {order for split in splits for order in permutations(split)}
    taken = Counter(taken_s)
    if taken.total() != rules.attack.count - attacks_left:
        return set(permutations(splits[0][-attacks_left:]))
    rests = [(Counter(split) - taken).elements() for split in splits if taken <= Counter(split)]
    # A time that no split lists was typed by the engineer; the rest of the total is shared out.
    shared = (max(sum(splits[0]) - sum(taken_s), 1.0) / attacks_left,) * attacks_left
    return {order for rest in rests for order in permutations(rest)} or {shared}
