"""The call for the coming lap, from the situation after the last one."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.pitwall.lap_count import LapCount, count_laps
from liftcoast.pitwall.neutralisation import Outlook
from liftcoast.pitwall.situation import Situation
from liftcoast.planning.plan import Plan, PlannedLap
from liftcoast.planning.planner import Planner
from liftcoast.planning.problems import Overspent
from liftcoast.planning.request import BATTERY_READINGS_C, MOST_RESERVE_KWH, Margins, Request
from liftcoast.planning.rounding import rounded, target_kwh
from liftcoast.reports.problems import problem_text, warning_texts
from liftcoast.simulation.lap import RaceState

_UNREAD_C_A_LAP = 0.05
_UNMEASURED_AFTER_LAPS = 2
_CALL_FIELDS = ("epl_kwh", "q_mode", "attack", "attack_s", "boost_kwh")


@dataclass(frozen=True)
class Advice:
    situation: Situation
    outlook: Outlook
    count: LapCount
    planner: Planner
    plan: Plan
    """In terms of the energy to be used; the call allows for the driver's bias."""
    warnings: tuple[str, ...]

    @property
    def lap(self) -> int:
        return self.situation.entry.lap

    @property
    def call(self) -> PlannedLap | None:
        lap, bias_kwh = self.plan.call, self.situation.learned.bias_kwh
        return lap and lap._replace(epl_kwh=target_kwh(self.plan, lap, bias_kwh))

    @cached_property
    def printed(self) -> Plan:
        return rounded(self.planner, self.plan, self.situation.learned.bias_kwh)

    def to_json(self) -> dict[str, Any]:
        call, situation = self.call, self.situation
        offsets, rule = self.planner.car.offsets, situation.rules.neutralisation
        pending_kwh = self.outlook.expected.deducted_kwh(rule) - situation.deducted_kwh
        called = {name: getattr(call, name, None) for name in _CALL_FIELDS}
        return {
            "lap": self.lap,
            "laps_to_go": self.count.likeliest - self.lap,
            "laps_planned": self.count.covered - self.lap,
            "lap_margin_s": self.count.margin_s,
            "lap_count_doubt": self.count.doubt,
            "energy_deducted_kwh": situation.deducted_kwh,
            "pending_deduction_kwh": pending_kwh,
            "added_time_s": situation.neutralisations.added_s(rule),
            "feasible": self.plan.feasible,
            "call": {name: v for name, v in called.items() if v is not None} or None,
            "learned": {
                "pace_s": offsets.pace_s,
                "heat_scale": offsets.heat_scale,
                "cooling_scale": offsets.cooling_scale,
                "bias_kwh": situation.learned.bias_kwh,
            },
            "warnings": list(self.warnings),
        }


def advise(bundle: Bundle, situation: Situation, previous: Plan | None) -> Advice:
    entry, rules, settings = situation.entry, situation.rules, situation.settings
    outlook = situation.neutralisations.outlook(rules.neutralisation, entry, situation.clocks.now_s)
    count = count_laps(rules, settings, situation.clocks, outlook)
    planner = Planner(
        bundle,
        rules,
        situation.learned.offsets(settings.tow_pct),
    )
    request = _request(situation, outlook, count, previous)
    warnings = [*(() if entry.confirmed else situation.doubts), *situation.notes]
    try:
        plan = planner.plan(request)
    except InputError as error:
        plan = planner.plan(replace(request, attack_on=(), boost_on=None))
        warnings.append(f"A forced lap is ignored: {error}.")

    overspent_kwh = (
        outlook.expected.deducted_kwh(rules.neutralisation) - situation.energy.gauge.left_kwh
    )
    if overspent_kwh > 0:
        plan = replace(plan, problems=(Overspent(overspent_kwh), *plan.problems))
    warnings += [*filter(None, [problem_text(plan)]), *warning_texts(plan)]
    if plan.laps:
        warnings += _cautions(situation, outlook, count, plan.request)
    return Advice(situation, outlook, count, planner, plan, tuple(warnings))


def _state(situation: Situation, outlook: Outlook, count: LapCount) -> RaceState:
    """A state reached by racing is never refused, so it is brought within what can be planned."""
    rules, attacks = situation.rules, situation.attacks
    deducted_kwh = outlook.expected.deducted_kwh(rules.neutralisation)
    owed, running = attacks.left(rules), min(attacks.laps_running, count.covered)
    if rules.attack.laps is not None:
        running = min(math.ceil(running), rules.attack.laps - 1)
    return RaceState(
        count.covered - situation.entry.lap,
        float(np.clip(situation.energy.gauge.left_kwh - deducted_kwh, 0, rules.energy_kwh)),
        float(np.clip(situation.thermometer.battery_c, *BATTERY_READINGS_C)),
        situation.ambient_c,
        owed,
        running if owed < rules.attack.count else 0.0,
        laps_done=situation.entry.lap,
        boost_due=float(rules.pit_boost is not None and not situation.boosted),
    )


def _margins(situation: Situation, laps_left: int) -> Margins:
    settings, thermometer = situation.settings, situation.thermometer
    unread_laps = thermometer.unread_laps
    if unread_laps >= _UNMEASURED_AFTER_LAPS:  # so the laps to come will not be read either
        unread_laps += laps_left
    return Margins(
        min(settings.reserve_kwh + situation.energy.gauge.extra_reserve_kwh, MOST_RESERVE_KWH),
        settings.margin_c + thermometer.step_c / 2 + _UNREAD_C_A_LAP * unread_laps,
    )


def _request(
    situation: Situation, outlook: Outlook, count: LapCount, previous: Plan | None
) -> Request:
    rules, settings, lap = situation.rules, situation.settings, situation.entry.lap
    state, restart_lap = _state(situation, outlook, count), lap + 1
    if outlook.flag != "green":
        neutral_laps = math.ceil(outlook.to_come_s / rules.neutralisation.lap_s - 0.01)
        restart_lap += min(max(neutral_laps, 1), state.laps_left)
    return replace(
        settings.applied_to(Request(state), lap),
        margins=_margins(situation, state.laps_left),
        no_attack_on=(*settings.no_attack_on, *range(lap + 1, restart_lap)),
        attacks_taken_s=situation.attacks.taken_s,
        battery_error_c=0.05 * bool(lap),
        keep=previous.kept() if previous else None,
        spare_laps=count.covered - count.likeliest,
    )


def _cautions(
    situation: Situation, outlook: Outlook, count: LapCount, request: Request
) -> list[str]:
    """What the call rests on that was assumed and not read."""
    cautions, entry, rule = [], situation.entry, situation.rules.neutralisation
    if count.doubt and entry.lap:
        span = (
            f"{count.likeliest} to {count.covered}"
            if count.covered > count.likeliest
            else count.covered
        )
        cautions.append(f"Lap count {span}: {count.doubt}; the call covers {count.covered}.")
    if outlook.expected_s:
        deducted_kwh = outlook.expected.deducted_kwh(rule) - situation.deducted_kwh
        added_s = outlook.expected.added_s(rule) - situation.neutralisations.added_s(rule)
        effects = {
            "energy": f"{deducted_kwh:g} kWh deducted",
            "time": f"{added_s:g} s added",
            "laps": "its added laps are covered",
            "none": "no attack until then",
        }
        cautions.append(
            f"The call allows for {outlook.expected_s:.0f} s neutralised: {effects[rule.remedy]}."
        )
    ended = situation.neutralisations.ended[situation.neutralisations.deduction.covers :]
    if rule.remedy in ("energy", "time") and not all(period.timed for period in ended):
        cautions.append(
            "A neutralisation's length is estimated from its laps; enter it, or the official figure."
        )
    if situation.energy.gauge.reading_kwh is None:
        cautions.append(
            f"No energy reading: it is projected, and the reserve is {request.margins.reserve_kwh:.2f} kWh."
        )
    if situation.thermometer.unread_laps and not request.energy_only:
        cautions.append(
            f"The battery temperature is unmeasured, so its margin is {request.margins.battery_c:.2f} °C; "
            "planning on energy alone is a setting."
        )
    return cautions
