"""The actor proposes, a refinement on the lap model makes it optimal, and a last pass verifies."""

import logging
from dataclasses import replace

import numpy as np

from liftcoast.bundle.bundle import Bundle
from liftcoast.bundle.manifest import ACTOR_FILE
from liftcoast.errors import require_between
from liftcoast.event.rules import Rules
from liftcoast.planning.actor import ActorPolicy
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.problems import SolverFailed
from liftcoast.planning.request import NO_MARGINS, Request
from liftcoast.planning.solver.pit_stops import StopSearch, open_laps
from liftcoast.planning.solver.refine import Refined, refine
from liftcoast.planning.solver.schedules import legal_schedules
from liftcoast.planning.solver.search import best_schedule
from liftcoast.planning.solver.status import Status
from liftcoast.planning.solver.stint import GUARD_C, GUARD_KWH, Path, Stint
from liftcoast.planning.solver.switches import on_switch_positions
from liftcoast.planning.verdict import verified
from liftcoast.simulation.car import CarModel, CarOffsets
from liftcoast.simulation.lap import RaceState, start_extra_kwh
from liftcoast.simulation.rollout import Trace, drive, drive_fixed

_MOST_REPAIRS = 3
_log = logging.getLogger(__name__)


class Planner:
    """Plans races for one bundle, under its own rules or edited ones, for its car or a corrected one."""

    def __init__(
        self, bundle: Bundle, rules: Rules | None = None, offsets: CarOffsets | None = None
    ) -> None:
        self.bundle, self.rules = bundle, rules or bundle.event.rules
        self.car = CarModel(bundle, self.rules, offsets)

    def plan(self, request: Request, near: Plan | None = None) -> Plan:
        """The best plan. `near`, a plan from the same state, stands in for the actor's proposal."""
        request.check(self.rules)
        for position in request.q_positions:
            require_between("a Q position", position, *self.car.ranges.q_mode)
        if not self.bundle.manifest.thermal:
            request = replace(request, energy_only=True)
        if not request.state.laps_left:
            return self.actor_plan(request)
        refined = self._search(request, *(near.path() if near else self._proposal(request)))
        if request.q_positions:
            refined = on_switch_positions(refined, request.q_positions)
        trace = self._drive(refined)
        for _ in range(_MOST_REPAIRS):
            # The last Newton step is taken on trust; on the rare lap that belies it, go on.
            states, path = trace.states, refined.path
            missed_kwh = path.energy_kwh[-1] - states.energy_kwh[-1]
            if (
                missed_kwh < 0.8 * GUARD_KWH
                and (states.battery_c - path.battery_c).max() < 0.8 * GUARD_C
            ):
                break
            refined = refine(
                refined.stint,
                Path(path.controls, states.energy_kwh, states.battery_c),
                refined.prices,
            )
            trace = self._drive(refined)
        attack_s = {index: length.seconds for index, length in refined.stint.attacks}
        plan = verified(self.car, self.rules, request, trace, attack_s)
        if refined.status in (Status.UNSETTLED, Status.FAILED):
            _log.warning("%s, from %s", refined.status.value, request)
        return replace(
            plan,
            cautions=plan.cautions + (SolverFailed(),) * (refined.status is Status.FAILED),
            status=refined.status,
            s_per_kwh=float(refined.prices.s_per_kwh[0]),
            s_per_c=refined.prices.limit_s_per_c,
        )

    def actor_call(self, request: Request) -> PlannedLap:
        return self.actor_plan(request, laps=1).laps[0]

    def actor_plan(self, request: Request, laps: int | None = None) -> Plan:
        """The network's own rollout: unrefined, and without margins."""
        request.check(self.rules)
        request = replace(request, margins=NO_MARGINS)
        policy = ActorPolicy(self.bundle, self.rules)
        trace = drive(self.car, self.rules, request.state, policy, laps)
        attack_s = dict.fromkeys(
            np.flatnonzero(trace.actions.attack).tolist(), self.rules.usual_attack_s
        )
        return verified(self.car, self.rules, request, trace, attack_s)

    def _search(self, request: Request, path: Path, attack_laps: list[int]) -> Refined:
        car, rules = self.car, self.rules
        if rules.pit_boost and (laps := open_laps(rules, request)):
            return StopSearch(car, rules, request, path).best(rules.pit_boost, laps)
        schedules = legal_schedules(rules, request)
        return best_schedule(Stint.of(car, rules, request), schedules, request, path, attack_laps)

    def _proposal(self, request: Request) -> tuple[Path, list[int]]:
        """The actor's call, held to the flag.

        Its whole rollout saves about one Newton step, and takes longer than the rest of a plan.
        """
        start, laps = request.state, int(request.state.laps_left)
        controls = start.energy_kwh / laps, 0.0
        if ACTOR_FILE in self.bundle.files:  # it is missing only while the actor is in training
            policy = ActorPolicy(self.bundle, self.rules, request.margins)
            call = policy(RaceState(*np.array(start, float)))
            controls = call.epl_kwh - start_extra_kwh(self.rules, start), call.q_mode
        left = np.arange(laps, -1, -1) / laps
        battery_c = start.battery_c * left + self.rules.battery_limit_c * (1 - left)
        held = np.array(controls)[:, None].repeat(laps, axis=1)
        held[0, 0] += start_extra_kwh(self.rules, start)
        return Path(held, start.energy_kwh * left, battery_c), []

    def _drive(self, refined: Refined) -> Trace:
        stint, (controls, energy_kwh, battery_c) = refined.stint, refined.path
        return drive_fixed(
            stint.model, self.rules, stint.start, stint.actions(controls), (energy_kwh, battery_c)
        )
