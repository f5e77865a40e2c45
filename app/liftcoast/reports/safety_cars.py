"""The engineer's table of what to do after a safety car, for each part of the race."""

import math
from statistics import fmean

from liftcoast.analysis.safety_cars import Restart, restarts
from liftcoast.analysis.strategy import Strategy
from liftcoast.bundle.lap_model import RACE_MODE
from liftcoast.planning.plan import Plan
from liftcoast.planning.problems import (
    AlreadyTooHot,
    BelowRangeForEnergy,
    BoostOutsideWindow,
    Overheats,
    RunsOut,
)
from liftcoast.reports.table import Cell, Column, Table

_TROUBLES: dict[type, str] = {
    RunsOut: "RUNS OUT",
    Overheats: "OVERHEATS",
    AlreadyTooHot: "OVERHEATS",
    BoostOutsideWindow: "MISSES THE WINDOW",
}
_COLUMNS = (
    Column("part", "Out on", "laps"),
    Column("laps", "For", "laps", 0),
    Column("epl_kwh", "Target", "kWh", 2),
    Column("change_kwh", "Change", "kWh", 2),
    Column("q_mode", "Top Q", "", 2),
    Column("race_laps", "Race", "laps", 0),
    Column("deducted_kwh", "Deducted", "kWh", 1),
    Column("restart_lap", "Restart", "lap", 0),
    Column("energy_kwh", "With", "kWh", 1),
    Column("attack_laps", "Attacks", "laps"),
    Column("stop", "Stop"),
    Column("trouble", "Note"),
)


def safety_car_facts(strategy: Strategy) -> list[tuple[str, str]]:
    """What the table assumes."""
    rule = strategy.opening.rules.neutralisation
    return [
        ("Event", strategy.planner.bundle.event.label),
        (
            "Assumes",
            f"The plan for a green race is followed until the safety car, which comes out in the "
            f"middle of each part. Its laps take {rule.lap_s:g} s and {rule.lap_kwh:g} kWh. The "
            f"leader has our pace. Race control's own lap count and deduction overrule these.",
        ),
        (
            "Target",
            "The average for a lap without attack, from the restart to the flag. "
            "Change is against the plan's own target over the laps from there. Late in the race "
            "it depends much on the lap, so go by the live call as soon as there is one.",
        ),
    ]


def safety_car_table(strategy: Strategy) -> Table:
    """It has no rows if the race is too short to restart at all."""
    found = list(restarts(strategy.planner, strategy.opening))
    rows = [_row(strategy, restart) for restart in found if any(each.plan for each in found)]
    return Table.of(_COLUMNS, [[row.get(column.key) for column in _COLUMNS] for row in rows])


def _plain_lap_kwh(plan: Plan, first_lap: int) -> float:
    laps = [lap for lap in plan.laps if lap.lap >= first_lap] or list(plan.laps[-1:])
    plain = [lap for lap in laps if lap.power_mode == RACE_MODE]
    return fmean(lap.epl_kwh for lap in plain or laps)


def _row(strategy: Strategy, restart: Restart) -> dict[str, Cell]:
    plan, part, restart_lap = restart.plan, restart.part, restart.first_lap + restart.laps
    ruled: dict[str, Cell] = {
        "part": f"{part.first}–{part.last}" if part.first < part.last else str(part.first),
        "laps": restart.laps,
        "race_laps": restart.remedy.race_laps,
        "deducted_kwh": restart.remedy.deducted_kwh or None,
    }
    if plan is None:
        return ruled | {"trouble": "ends under SC"}
    epl_kwh, stop = _plain_lap_kwh(plan, restart_lap), restart.stop or plan.boost_lap
    under = " under SC" * bool(restart.stop)
    return ruled | {
        "epl_kwh": math.floor(100 * max(epl_kwh - strategy.bias_kwh, 0) + 1e-6) / 100,
        "change_kwh": epl_kwh - _plain_lap_kwh(strategy.opening, restart_lap),
        "q_mode": round(max(lap.q_mode for lap in plan.laps), 2) or None,
        "restart_lap": restart_lap,
        "energy_kwh": plan.request.state.energy_kwh,
        "attack_laps": " & ".join(map(str, plan.attack_laps)),
        "stop": f"lap {stop.lap}{under}, +{stop.boost_kwh:g}" if stop else None,
        "trouble": _trouble(plan),
    }


def _trouble(plan: Plan) -> str | None:
    if not plan.problems:
        short = any(isinstance(found, BelowRangeForEnergy) for found in plan.cautions)
        return None if plan.feasible else "TOO LITTLE TO RACE" if short else "outside the model"
    return _TROUBLES.get(type(plan.problems[0]), "ATTACK UNSERVED")
