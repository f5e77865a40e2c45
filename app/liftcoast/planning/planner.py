"""The planner: it searches for the best plan, makes it one that a driver can follow, and verifies it."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import require_between
from liftcoast.event.rules import Rules
from liftcoast.giving_way import give_way
from liftcoast.planning.actor import ActorPolicy
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.problems import BoostWindowInDoubt, Caution, SolverFailed
from liftcoast.planning.request import NO_MARGINS, Margins, Request
from liftcoast.planning.shaping import shaped
from liftcoast.planning.solver.extension import cool_enough
from liftcoast.planning.solver.pit_stops import StopSearch, open_laps
from liftcoast.planning.solver.refine import Refined, refine
from liftcoast.planning.solver.risks import attack_risks_s, stop_risks
from liftcoast.planning.solver.schedules import Schedules, legal_schedules
from liftcoast.planning.solver.search import Solution, best_schedule, priced_schedule
from liftcoast.planning.solver.status import Status
from liftcoast.planning.solver.stint import GUARD_C, GUARD_KWH, Path, Stint
from liftcoast.planning.solver.switches import on_switch_positions, steadied
from liftcoast.planning.verdict import verified
from liftcoast.simulation.car import CarModel, CarOffsets
from liftcoast.simulation.lap import Action
from liftcoast.simulation.rollout import Trace, drive, drive_fixed, replaying

_MOST_REPAIRS = 3
_log = logging.getLogger(__name__)


class Planner:
    """Plans races for one bundle, under its own rules or edited ones, for its car or a corrected one."""

    def __init__(
        self, bundle: Bundle, rules: Rules | None = None, offsets: CarOffsets | None = None
    ) -> None:
        self.bundle, self.rules = bundle, rules or bundle.event.rules
        self.car = CarModel(bundle, self.rules, offsets)

    def plan(
        self, request: Request, near: Plan | None = None, unshaped: Plan | None = None
    ) -> Plan:
        """The best plan.

        Given `near`, a plan from the same state, its prices choose the attacks and the stop in
        place of a search, which is several times quicker. `unshaped` is the plan for this request
        without its energy wishes, if that is known already.
        """
        give_way()
        request.check(self.rules)
        for position in request.q_positions:
            require_between("a Q position", position, *self.car.ranges.q_mode)
        if not self.bundle.manifest.thermal:
            request = replace(request, energy_only=True)
        if not request.has_wishes:
            return self._solved(request, near)
        unshaped = unshaped or self._solved(
            replace(request, energy_after=(), extra_kwh=()), near and (near.unshaped or near)
        )
        return shaped(self._solved, unshaped, request, near)

    def _solved(self, request: Request, near: Plan | None) -> Plan:
        if not request.state.laps_left:
            nothing = replaying(Action(*np.empty((len(Action._fields), 0))))
            return self._judged(request, drive(self.car, self.rules, request.state, nothing), {})
        found = self._search(request, near.solution if near else None)
        refined = cool_enough(found.refined, self.car, request)
        if request.q_positions:
            refined = on_switch_positions(refined, request.q_positions)
        else:
            refined = steadied(refined, request)
        refined, trace = self._driven(refined, request.margins if near else NO_MARGINS)
        attack_s = {index: length.seconds for index, length in refined.stint.attacks}
        laps, problems, cautions = verified(self.car, self.rules, request, trace, attack_s)
        risk_s, doubts = self._risks(refined, request)
        if refined.status is Status.UNSETTLED:  # the verdict still stands, as it comes from driving
            _log.info("The solver %s, from %s", refined.status.value, request)
        elif refined.status is Status.FAILED:
            _log.warning("The solver %s, from %s", refined.status.value, request)
            cautions += (SolverFailed(),)
        return Plan(
            self.rules,
            request,
            laps,
            problems,
            cautions + (() if problems else doubts),
            refined.status,
            float(refined.prices.s_per_kwh[0]),
            refined.prices.limit_s_per_c,
            risk_s,
            found,
        )

    def actor_call(self, request: Request) -> PlannedLap:
        return self.actor_plan(request, laps=1).laps[0]

    def actor_plan(self, request: Request, laps: int | None = None) -> Plan:
        """The network's own rollout: unrefined, and without margins."""
        request.check(self.rules)
        policy = ActorPolicy(self.bundle, self.rules)
        trace = drive(self.car, self.rules, request.state, policy, laps)
        attack_s = dict.fromkeys(
            np.flatnonzero(trace.actions.attack).tolist(), self.rules.usual_attack_s
        )
        return self._judged(replace(request, margins=NO_MARGINS), trace, attack_s)

    def _judged(self, request: Request, trace: Trace, attack_s: Mapping[int, float | None]) -> Plan:
        return Plan(self.rules, request, *verified(self.car, self.rules, request, trace, attack_s))

    def _search(self, request: Request, near: Solution | None) -> Solution:
        car, rules = self.car, self.rules
        if rules.pit_boost and (laps := open_laps(request)):
            search = StopSearch(car, rules, rules.pit_boost, request, laps)
            return search.priced(near) if near and near.refined.stint.pit else search.best()
        stint, schedules = Stint.of(car, rules, request), legal_schedules(rules, request)
        if near:
            return priced_schedule(stint, schedules, request, near)
        return best_schedule(stint, schedules, request, stint.even_path())

    def _driven(self, refined: Refined, slack: Margins) -> tuple[Refined, Trace]:
        """The last Newton step is taken on trust; on the rare lap that belies it, refine further.

        A small share of `slack` may be lost without that.
        """
        for repairs in range(_MOST_REPAIRS + 1):
            stint, (controls, energy_kwh, battery_c) = refined.stint, refined.path
            trace = drive_fixed(
                stint.model,
                self.rules,
                stint.start,
                stint.actions(*controls),
                (energy_kwh, battery_c),
                self.car.cooling_share,
            )
            states = trace.states
            as_promised = (
                energy_kwh[-1] - states.energy_kwh[-1] < 0.8 * GUARD_KWH + slack.reserve_kwh / 10
                and (states.battery_c - np.maximum(battery_c, stint.ceiling_c)).max()
                < 0.8 * GUARD_C + slack.battery_c / 10
            )
            if as_promised or repairs == _MOST_REPAIRS:
                break
            driven = Path(controls, states.energy_kwh, states.battery_c)
            refined = refine(stint, driven, refined.prices)
        return refined, trace

    def _risks(self, refined: Refined, request: Request) -> tuple[float, tuple[Caution, ...]]:
        """The time that the plan is expected to lose to chance, and any doubt about its stop."""
        stint, boost = refined.stint, self.rules.pit_boost
        if not request.cautious:
            return 0.0, ()
        risk_s = float(attack_risks_s(self.rules, request, Schedules.only(stint.attacks))[0])
        if not (stint.pit and boost):
            return risk_s, ()
        risks, index = stop_risks(stint, refined.path, boost, request), stint.pit.lap_index
        chance = float(risks.miss_chance[index])
        doubts = (BoostWindowInDoubt(request.next_lap + index, chance),) if chance else ()
        return risk_s + float(risks.expected_s[index]), doubts
