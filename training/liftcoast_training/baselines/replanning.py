"""The planner as a policy: a new plan before every lap, as on race day."""

from dataclasses import replace

from liftcoast.planning.planner import Planner
from liftcoast.planning.request import Request
from liftcoast.planning.rounding import lap_action
from liftcoast.simulation.lap import Action, RaceState
from liftcoast.simulation.rollout import Policy


def replanning(planner: Planner, request: Request) -> Policy:
    def policy(state: RaceState) -> Action:
        nonlocal request
        call = planner.plan(replace(request, state=state)).laps[0]
        taken_s = (*request.attacks_taken_s, *filter(None, [call.attack_s]))
        request = replace(request, attacks_taken_s=taken_s)
        return lap_action(planner.rules, call)

    return policy
