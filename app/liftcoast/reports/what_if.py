"""What-ifs and the choice of lap count, in words and as JSON."""

from dataclasses import asdict
from typing import Any, assert_never

import msgspec

from liftcoast.analysis import what_if_questions as asks
from liftcoast.analysis.what_if import WhatIf
from liftcoast.analysis.what_if_lap_count import CountChoice, count_choice, last_lap_to_save
from liftcoast.analysis.what_if_places import Places
from liftcoast.pitwall.advice import Advice
from liftcoast.planning.plan import PlannedLap
from liftcoast.reports.problems import plan_json, problem_text, warning_texts
from liftcoast.reports.words import DOT, lap_note, laps, signed

WARN_LAPS_AHEAD = 3
"""The warning about the last lap to save a longer race begins this many laps before it."""
_CALL_FIELDS = ("lap", "epl_kwh", "q_mode", "attack", "attack_s", "boost_kwh", "flag")


def hint() -> str:
    """The lines that can be typed, as one line."""
    return DOT.join(phrase.example for phrase in asks.PHRASES)


def title(answer: WhatIf) -> str:
    """The question, as it was understood."""
    match answer.question:
        case asks.SafetyCar(in_laps, for_laps):
            when = f"on lap {answer.advice.lap + 1 + in_laps}" if in_laps else "now"
            return f"Safety car {when}, for {laps(for_laps)}"
        case asks.MoreLaps(more):
            return _more_laps(more)
        case asks.Push(count, kwh):
            return f"{'Push' if kwh >= 0 else 'Save'} for {laps(count)}, {signed(kwh, 2)} kWh a lap"
        case asks.Bank(kwh, lap):
            return f"Bank {kwh:g} kWh by lap {lap}"
        case asks.AttackOn(lap):
            return f"Attack on lap {lap}"
        case asks.PitOn(lap):
            return f"Pit on lap {lap}"
        case asks.Rain(slower_s):
            return f"Rain, {slower_s:g} s a lap slower"
        case asks.Hotter(by_c):
            return f"Battery {by_c:g} °C hotter"
        case _:
            assert_never(answer.question)


def call_text(lap: PlannedLap) -> str:
    """Such as "1.02 kWh Q 0.40 ATTACK 2:00", or "SC PIT +3.2" behind the safety car."""
    if lap.flag:
        return lap_note(lap) if lap.boost_kwh else "SC stay out"
    q_mode = f"Q {lap.q_mode:.2f}" if lap.q_mode >= 0.005 else ""
    return " ".join(filter(None, [f"{lap.epl_kwh:.2f} kWh", q_mode, lap_note(lap)]))


def summary(answer: WhatIf) -> str:
    """The first call, any restart, and the cost, short enough for a standing answer."""
    parts = [call_text(answer.call)]
    if answer.restart:
        parts.append(f"restart {call_text(answer.restart)}")
    parts.append(f"{signed(answer.cost_s, 1)} s")
    return DOT.join(parts + ["NOT FEASIBLE"] * (not answer.plan.feasible))


def details(answer: WhatIf) -> str:
    """What else would differ from the live plan. It is empty if nothing would."""
    plan, live, parts = answer.plan, answer.advice.plan, []
    if neutralised := answer.neutralised:
        parts += [f"{neutralised.deduction_kwh:g} kWh deducted"] * (neutralised.deduction_kwh > 0)
        parts += [f"{neutralised.added_s:g} s added"] * (neutralised.added_s > 0)
    if answer.more_laps:
        parts.append(f"{plan.laps[-1].lap} laps in all ({answer.more_laps:+d})")
    if plan.attack_laps and plan.attack_laps != live.attack_laps:
        parts.append("attack on lap " + " & ".join(map(str, plan.attack_laps)))
    stop, live_stop = plan.boost_lap, live.boost_lap
    if stop and (stop.flag or not live_stop or plan.kept().boost != live.kept().boost):
        cheap = " behind the safety car" if stop.flag else ""
        parts.append(f"pit +{stop.boost_kwh:g} kWh on lap {stop.lap}{cheap}")
    return DOT.join(parts)


def cautions(answer: WhatIf) -> list[str]:
    """What is wrong with its plan, and any caution that the live plan does not have."""
    known = warning_texts(answer.advice.plan)
    fresh = [text for text in warning_texts(answer.plan) if text not in known]
    return [*filter(None, [problem_text(answer.plan)]), *fresh]


def adopting(answer: WhatIf) -> str:
    """What adopting it does, or why it cannot be adopted."""
    changes = answer.changes
    match answer.question:
        case asks.SafetyCar() if changes:
            ready = [f"holds the stop for lap {changes.get('boost_on')}"] * ("boost_on" in changes)
            ready += ["keeps the attacks off those laps"] * ("no_attack_on" in changes)
            return f"Adopting {' and '.join(ready)}. No flag is entered."
        case asks.SafetyCar():
            return "There is nothing to adopt: enter the safety car when it comes."
        case asks.MoreLaps() if changes:
            return f"Adopting drives to {answer.plan.laps[-1].lap} laps until the count changes."
        case asks.MoreLaps() if answer.plan.laps[-1].lap < answer.advice.count.likeliest:
            return "A race shorter than the likeliest cannot be adopted: enter an official count."
        case asks.MoreLaps(0):
            return "There is nothing to adopt: this is the live plan."
        case asks.Rain():
            return (
                "Adopting sets the race to wet. The lap count then follows the leader's real pace."
            )
        case asks.Hotter():
            return (
                f"Adopting widens the temperature margin to {changes['margin_c']:g} °C. "
                "No reading is changed."
            )
        case _:
            return (
                "Adopting makes it the call."
                if changes
                else "It breaks a rule, so it cannot be adopted."
            )


def places_text(places: Places) -> str:
    """Such as "P4.2 (live P4.9) · 11.8 points"."""
    moved = abs(places.position - places.live_position) > 2 * places.position_error
    live = f"live P{places.live_position:.1f}" if moved else "level with live"
    return f"P{places.position:.1f} ({live}){DOT}{places.points:.1f} points"


def what_if_json(answer: WhatIf, places: Places | None = None) -> dict[str, Any]:
    """The object that `api.Race.what_if` returns."""
    return {
        "name": title(answer),
        "call": _call_json(answer.call),
        "restart": answer.restart and _call_json(answer.restart),
        "cost_s": answer.cost_s,
        "places": places and places._asdict(),
        "laps_planned": len(answer.plan.laps),
        "safety_car": answer.neutralised and answer.neutralised._asdict(),
        "feasible": answer.plan.feasible,
        "warnings": cautions(answer),
        "changes": msgspec.json.decode(msgspec.json.encode(answer.changes)),
        "adopting": adopting(answer),
        "laps": plan_json(answer.plan)["laps"],
    }


def count_choice_text(choice: CountChoice) -> str:
    """Both targets, the cost of covering, and the last lap to save the longer race."""
    last = choice.last_lap_to_save
    return DOT.join(
        [
            f"{choice.likeliest} laps {choice.likeliest_kwh:.2f} kWh",
            f"{choice.covered} laps {choice.covered_kwh:.2f} kWh",
            f"covering costs {choice.covering_costs_s:.1f} s",
            f"save from lap {last} at the latest"
            if last
            else "too late to save in the usual range",
        ]
    )


def count_choice_json(advice: Advice) -> dict[str, Any] | None:
    choice = count_choice(advice)
    return asdict(choice) if choice else None


def count_choice_warnings(advice: Advice) -> list[str]:
    """For an engineer who drives to the shorter race, as the last lap to save the longer nears."""
    count = advice.count
    if count.planned >= count.covered or not advice.plan.laps:
        return []
    last, longer = last_lap_to_save(advice, advice.quickest.plan), f"the {count.covered}-lap race"
    if last is None:
        return [
            f"Driving to {count.planned} laps: {longer} is now out of the usual targets' reach."
        ]
    if last == advice.lap + 1:
        return [f"LAST CHANCE to save {longer}: cover it on this lap."]
    near = last - advice.lap - 1 <= WARN_LAPS_AHEAD
    return [f"Lap {last} is the last on which {longer} can still be saved."] * near


def _more_laps(more: int) -> str:
    count = "One lap" if abs(more) == 1 else laps(abs(more))
    return f"{count} {'fewer' if more < 0 else 'more'}"


def _call_json(lap: PlannedLap) -> dict[str, Any]:
    return {name: value for name in _CALL_FIELDS if (value := getattr(lap, name)) is not None}
