"""The field actor as a driver: what it may choose, and the lap that its outputs stand for."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from liftcoast.arrays import Array
from liftcoast.bundle.bundle import Bundle
from liftcoast.event.rules import Rules
from liftcoast.planning.position.seats import Seats
from liftcoast.planning.position.sight import SIGHT_WIDTH, sight
from liftcoast.simulation.field.drivers import steady_q_mode
from liftcoast.simulation.field.legality import attack_laps_owed, even_kwh
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldAction, FieldState

CONTROLS = 2
"""EPL and Q mode, each as a step from even pacing."""
_EPL_STEP, _Q_STEP, _ATTACK_PUSH = 0.06, 0.3, 0.04
_SPARE_LAPS, _SPARE_LAPS_IF_TIMED = 3.0, 6.0
"""An attack falls due this early, because a safety car may bar it, and shorten a timed race."""
_WINDOW_MARGIN_KWH = 0.15


class Choice(IntEnum):
    """What a car does on one lap, beside its EPL and Q mode."""

    HOLD = 0
    SHORT_ATTACK = 1
    ATTACK = 2
    LONG_ATTACK = 3
    SMALL_STOP = 4
    LARGE_STOP = 5


def allowed_choices(simulator: Simulator, own: FieldState) -> Array:
    """`[seat, choice]`. Like the planner, it keeps spare laps, and attacks clear of the stop."""
    rules, cars, masks = simulator.rules, own.cars, simulator.masks(own)
    allowed = np.zeros((len(Choice), len(cars.energy_kwh)), bool)
    owed_laps = attack_laps_owed(rules, own)
    spare_laps = _SPARE_LAPS_IF_TIMED if rules.clock else _SPARE_LAPS
    must_attack = masks.may_attack & (owed_laps >= cars.laps_left - spare_laps)
    first = cars.attacks_left == rules.attack.count
    times_s = _attack_times_s(rules)
    allowed[Choice.ATTACK] = masks.may_attack
    allowed[Choice.SHORT_ATTACK] = masks.may_attack & first & (times_s[0] < times_s[1])
    allowed[Choice.LONG_ATTACK] = masks.may_attack & first & (times_s[2] > times_s[1])
    allowed[Choice.HOLD] = ~(must_attack | masks.must_attack)
    if boost := rules.pit_boost:
        low_kwh, high_kwh = boost.window_kwh(rules.energy_kwh)
        laps_to_stop = (cars.energy_kwh - low_kwh) / masks.even_kwh
        for choice, time_s in enumerate(times_s, Choice.SHORT_ATTACK):
            laps = np.where(first, rules.attack_laps(time_s), owed_laps - 2 * cars.attacks_left + 1)
            allowed[choice] &= (cars.boost_due == 0) | (laps + 3.5 < laps_to_stop)
        used_kwh = np.where(own.control.neutral, rules.neutralisation.lap_kwh, masks.even_kwh)
        inside = cars.energy_kwh - used_kwh < high_kwh - _WINDOW_MARGIN_KWH
        may_stop = masks.must_stop | (masks.may_stop & inside & (cars.attack_laps_left == 0))
        allowed[: Choice.SMALL_STOP] &= ~masks.must_stop
        allowed[Choice.SMALL_STOP] = may_stop
        allowed[Choice.LARGE_STOP] = may_stop & (len(boost.options) > 1)
        allowed[Choice.HOLD] |= ~allowed.any(axis=0)
    return allowed.T


def best_choice(scores: Array, allowed: Array) -> Array:
    return np.where(allowed, scores, -np.inf).argmax(axis=1)


def chosen_action(
    simulator: Simulator, own: FieldState, controls: Array, choice: Array
) -> FieldAction:
    rules, cars = simulator.rules, own.cars
    amounts_kwh = [option.kwh for option in rules.pit_boost.options] if rules.pit_boost else [0.0]
    attack = (choice >= Choice.SHORT_ATTACK) & (choice <= Choice.LONG_ATTACK)
    push = _ATTACK_PUSH * np.minimum(cars.attack_laps_left + attack, 1)
    share = 1 + (push + _EPL_STEP * controls[:, 0]) * (cars.laps_left > 1)
    return FieldAction(
        epl_kwh=np.maximum(even_kwh(rules, own) * share, rules.min_lap_kwh),
        q_mode=np.maximum(steady_q_mode(simulator, own), 0) + _Q_STEP * controls[:, 1],
        attack=attack,
        attack_s=np.array([0, *_attack_times_s(rules), 0, 0], np.float32).take(choice),
        boost_kwh=np.array([0, 0, 0, 0, min(amounts_kwh), max(amounts_kwh)], np.float32).take(
            choice
        ),
    )


@dataclass(frozen=True)
class ActorDriver:
    """Drives seats by a network that gives the controls, and a score for each choice."""

    network: Callable[[Array], tuple[Array, ...]]

    def __call__(self, simulator: Simulator, state: FieldState, seats: Seats) -> FieldAction:
        own = seats.own(state)
        controls, scores = self.network(sight(simulator, state, seats, own))
        choice = best_choice(scores, allowed_choices(simulator, own))
        return chosen_action(simulator, own, controls, choice)


def actor_driver(bundle: Bundle) -> ActorDriver | None:
    """None if the bundle has no field actor, or one that was trained on another sight."""
    network = bundle.field_actor
    return ActorDriver(network.of_rows) if network and network.width == SIGHT_WIDTH else None


def _attack_times_s(rules: Rules) -> tuple[float, float, float]:
    """The shortest, the middle and the longest time that a first attack may have."""
    times_s = sorted({time_s for split in rules.attack.splits_s for time_s in split}) or [0.0]
    return times_s[0], times_s[len(times_s) // 2], times_s[-1]
