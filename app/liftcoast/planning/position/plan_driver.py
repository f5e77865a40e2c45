"""A plan as a driver of simulated cars."""

import numpy as np

from liftcoast.arrays import Floats
from liftcoast.planning.plan import Plan
from liftcoast.planning.position.seats import Seats
from liftcoast.simulation.field.drivers import steady_q_mode
from liftcoast.simulation.field.legality import even_kwh
from liftcoast.simulation.field.simulator import Simulator
from liftcoast.simulation.field.state import FieldAction, FieldState


def even_splits_kwh(plan: Plan, like: FieldState) -> Floats:
    """Before each lap of the plan, the simulator's even split of the energy that it will use."""
    cars, found = plan.request.state, []
    for lap in plan.laps:
        usable = cars._replace(energy_kwh=cars.energy_kwh - plan.request.margins.reserve_kwh)
        found.append(max(even_kwh(plan.rules, like._replace(cars=usable)), 1e-3))
        cars = cars._replace(
            laps_left=cars.laps_left - 1,
            laps_done=lap.lap,
            energy_kwh=lap.energy_kwh,
            boost_due=cars.boost_due * (not lap.boost_kwh),
        )
    return np.array(found)


class PlanDriver:
    """It attacks on the plan's laps, or as soon after as it may, and stops on the plan's lap or
    under an earlier safety car. Each lap takes the plan's share of the energy that is really left.
    """

    def __init__(self, plan: Plan, like: FieldState) -> None:
        self._first_lap, self._stop = plan.request.next_lap, plan.boost_lap
        self._shares = plan.column("epl_kwh") / even_splits_kwh(plan, like)
        # Indexed by the attacks that a car has left.
        attacks = np.full((2, plan.rules.attack.count + 1), np.inf, np.float32)
        owed = int(plan.request.state.attacks_left)
        for made, (lap, time_s) in enumerate(plan.kept().attacks):
            attacks[:, owed - made] = lap, time_s or 0.0
        self._attack_lap, self._attack_s = attacks[0], np.nan_to_num(attacks[1], posinf=0.0)

    def __call__(self, simulator: Simulator, state: FieldState, seats: Seats) -> FieldAction:
        own, lap = seats.own(state), state.cars.laps_done + 1
        rules, left = simulator.rules, own.cars.attacks_left.astype(np.intp)
        share = self._shares[min(lap - self._first_lap, len(self._shares) - 1)]
        epl_kwh = even_kwh(rules, own) * np.where(own.cars.laps_left > 1, share, 1.0)
        boost_kwh = 0.0
        if self._stop:
            cheap = own.control.neutral & (lap > self._first_lap) & (own.cars.attack_laps_left == 0)
            boost_kwh = (cheap | (lap >= self._stop.lap)) * self._stop.boost_kwh
        return FieldAction(
            np.maximum(epl_kwh, rules.min_lap_kwh),
            steady_q_mode(simulator, own),
            lap >= self._attack_lap.take(left),
            self._attack_s.take(left),
            boost_kwh,
        )
