"""Rules that drive our car, tuned for the mean finishing place by the cross-entropy method."""

from dataclasses import dataclass

import numpy as np

from liftcoast.arrays import Array, Floats
from liftcoast.bundle.bundle import Bundle
from liftcoast.planning.position.seats import Seats
from liftcoast.simulation.field.drivers import RuleDrivers
from liftcoast.simulation.field.luck import Luck
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldAction, FieldState
from liftcoast_training.benchmarks.position.worlds import EVENT, Start

_TUNING_SEED = 500
_ROUNDS, _KEPT_SHARE = 8, 0.3
_GAP_HABITS = {"clear_behind_s": (0.0, 3.0), "patience": (0.0, 0.9), "tow_saving": (-0.03, 0.1)}


@dataclass(frozen=True)
class RuleDriver:
    """The simulator's rule-driven car in our seats. Once the window is open it stops under a safety car."""

    habits: RuleDrivers

    def __call__(self, simulator: Simulator, state: FieldState, seats: Seats) -> FieldAction:
        own = seats.own(state)
        stop_at = np.where(own.control.neutral, -1.0, self.habits.stop_at)
        return self.habits._replace(stop_at=stop_at)(simulator, own)


def habit_ranges(bundle: Bundle, sees_gaps: bool) -> dict[str, tuple[float, float]]:
    rules = bundle.event.rules
    ranges = {
        "first_attack": (0.0, 0.9),
        "last_attack": (0.1, 1.0),
        "attack_push": (-0.02, 0.2),
        "early_saving": (-0.04, 0.14),
    }
    if len(times_s := {time_s for split in rules.attack.splits_s for time_s in split}) > 1:
        ranges["attack_s"] = min(times_s), max(times_s)
    if rules.pit_boost:
        amounts_kwh = [option.kwh for option in rules.pit_boost.options]
        ranges |= {"stop_at": (0.0, 1.0), "boost_kwh": (min(amounts_kwh), max(amounts_kwh))}
    return ranges | _GAP_HABITS if sees_gaps else ranges


def tuned(bundle: Bundle, sees_gaps: bool, races: int) -> RuleDriver:
    """Each round races `races` times in all: some tries, which all meet the same luck."""
    ranges, cars = habit_ranges(bundle, sees_gaps), bundle.event.rules.field.cars
    low, high = np.array(list(ranges.values())).T
    random = np.random.default_rng(_TUNING_SEED)
    mean, spread = np.full(len(ranges), 0.5), np.full(len(ranges), 0.35)
    each = cars * max(round(races**0.5 * 2.5 / cars), 1)
    count = max(races // each, 4)

    def driver(shares: Floats, repeats: int) -> RuleDriver:
        habits: Array = (low + shares * (high - low)).astype(np.float32).repeat(repeats, axis=0)
        return RuleDriver(RuleDrivers(**dict(zip(ranges, habits.T.squeeze(), strict=True))))

    for number in range(_ROUNDS):
        tries = (mean + spread * random.standard_normal((count, len(ranges)))).clip(0, 1)
        start = Start.of(bundle, EVENT, Luck(_TUNING_SEED + number, each, copies=count))
        places = start.race(driver(tries, each)).position.reshape(count, each).mean(axis=1)
        best = tries[places.argsort()[: max(round(_KEPT_SHARE * count), 2)]]
        mean, spread = best.mean(axis=0), (spread + best.std(axis=0)) / 2
    return driver(mean[None], 1)
