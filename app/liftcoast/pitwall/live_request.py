"""What the planner is asked during a race: the state, and margins that fit how well it is known."""

import math
from dataclasses import replace

from liftcoast.estimation.lap_count import LapCount
from liftcoast.estimation.neutralisation import Outlook
from liftcoast.estimation.situation import Situation
from liftcoast.estimation.timeline import Present
from liftcoast.facts.decisions import Call
from liftcoast.facts.fact import NEUTRAL_FLAGS
from liftcoast.planning.request import BATTERY_READINGS_C, MOST_RESERVE_KWH, Kept, Margins, Request
from liftcoast.planning.setup import with_settings
from liftcoast.simulation.car import CarOffsets
from liftcoast.simulation.lap import RaceState

_UNREAD_C_A_LAP = 0.05
_HEAT_C_A_KWH = 2.0
"""About what more energy on one lap adds to the battery's temperature."""
_UNMEASURED_AFTER_LAPS = 3
_COARSE_SIGMAS = 2.2


def live_request(
    now: Situation, present: Present, outlook: Outlook, count: LapCount, last_call: Call | None
) -> Request:
    """Its figures are rounded far below their errors, so that a slight edit needs no new plan."""
    state, coming = _state(now, outlook, count), now.lap + 1
    request = with_settings(Request(state), now.settings, now.lap)
    green_from = coming
    if outlook.flag != "green" or present.unknown_flag:
        neutral_laps = math.ceil(outlook.to_come_s / now.rules.neutralisation.lap_s - 0.01)
        green_from += min(max(neutral_laps, 1), state.laps_left)
    attack_on = request.attack_on
    if present.attack and green_from == coming and state.attacks_left:
        attack_on = (coming, *sorted(set(attack_on) - {coming}))[: state.attacks_left]
    no_attack_until = max(green_from, coming + (present.attack is False))
    return replace(
        request,
        margins=_margins(now, state.laps_left),
        attack_on=attack_on,
        no_attack_on=(*request.no_attack_on, *range(coming, no_attack_until)),
        boost_on=coming if present.pit else request.boost_on,
        no_boost_on=(*request.no_boost_on, *[coming] * (present.pit is False)),
        attacks_taken_s=now.attacks.taken_s,
        keep=_kept(last_call) if last_call else None,
        spare_laps=count.planned - count.likeliest,
        neutral=outlook.flag in NEUTRAL_FLAGS,
        energy_error_kwh=round(now.energy.error_kwh, 3),
        battery_error_c=round(now.learned.heat.sigma_c, 2),
    )


def _kept(call: Call) -> Kept:
    return Kept(call.attacks, call.boost, call.q_mode, call.power_mode)


def plannable_offsets(now: Situation) -> CarOffsets:
    offsets = now.learned.offsets(now.settings.tow_pct)
    return CarOffsets(
        round(offsets.pace_s, 2),
        round(offsets.heat_scale, 3),
        round(offsets.cooling_scale, 2),
        offsets.tow,
    )


def pending_kwh(now: Situation, outlook: Outlook) -> float:
    """What may yet be deducted: for a neutralisation that is still out, or one that was keyed short.

    A dash that includes deductions has already shown what the earlier ones came to.
    """
    rule = now.rules.neutralisation
    shown = now.rules.dash_includes_deductions
    return outlook.expected.deducted_kwh(rule, longest=True) - outlook.past.deducted_kwh(
        rule, longest=shown
    )


def _state(now: Situation, outlook: Outlook, count: LapCount) -> RaceState:
    """A state reached by racing is never refused, so it is brought within what can be planned."""
    rules, attacks = now.rules, now.attacks
    ruled = now.neutralisations if rules.dash_includes_deductions else outlook.past
    left_kwh = (
        now.energy.left_kwh - ruled.deducted_kwh(rules.neutralisation) - pending_kwh(now, outlook)
    )
    owed, running = attacks.left(rules), min(attacks.laps_running, count.planned)
    if rules.attack.laps is not None:
        running = min(math.ceil(running - 1e-6), rules.attack.laps - 1)
    return RaceState(
        laps_left=count.planned - now.lap,
        energy_kwh=min(max(round(left_kwh, 4), 0.0), rules.energy_kwh),
        battery_c=min(max(round(now.battery_c, 2), BATTERY_READINGS_C[0]), BATTERY_READINGS_C[1]),
        ambient_c=now.ambient_c,
        attacks_left=owed,
        attack_laps_left=running if owed < rules.attack.count else 0.0,
        laps_done=now.lap,
        boost_due=float(rules.pit_boost is not None and not now.stop.done),
    )


def _margins(now: Situation, laps_left: int) -> Margins:
    # A bias that the call does not allow for is made good lap by lap, except on the last one.
    unallowed_kwh = max(now.learned.bias.kwh - now.learned.bias_kwh, 0.0)
    reserve_kwh = now.energy.widened_kwh(now.settings.reserve_kwh) + unallowed_kwh
    margin_c = _heat_margin_c(now, laps_left) + _HEAT_C_A_KWH * unallowed_kwh
    return Margins(min(round(reserve_kwh, 3), MOST_RESERVE_KWH), round(margin_c, 2))


def _heat_margin_c(now: Situation, laps_left: int) -> float:
    thermometer, margin_c, sigma_c = (
        now.thermometer,
        now.settings.margin_c,
        now.learned.heat.sigma_c,
    )
    unread_laps = thermometer.unread_laps
    if unread_laps >= _UNMEASURED_AFTER_LAPS:  # so the laps to come will not be read either
        unread_laps += laps_left
    # Holding Q mode still may use up a little of the margin, so that much is put back.
    held_c = min(sigma_c, margin_c / 4) if thermometer.readings_c and now.lap else 0.0
    coarse_c = min(_COARSE_SIGMAS * sigma_c, thermometer.step_c / 2) * thermometer.coarse
    return math.hypot(margin_c, coarse_c) + held_c + _UNREAD_C_A_LAP * unread_laps
