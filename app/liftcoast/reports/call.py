"""The live call as JSON, and the warnings that go with it."""

from typing import Any

import msgspec

from liftcoast.estimation.questions import Question
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.race import Race
from liftcoast.pitwall.replay import Replay
from liftcoast.reports.options import option_name, outcome_json
from liftcoast.reports.problems import problem_text, warning_texts
from liftcoast.reports.what_if import count_choice_json, count_choice_warnings

_CALL_FIELDS = ("epl_kwh", "q_mode", "attack", "attack_s", "boost_kwh")


def call_json(advice: Advice, options: bool = True) -> dict[str, Any]:
    """The object that `replay --json` prints and `api.Race.call` returns."""
    now, count = advice.situation, advice.count
    call = advice.call
    called = {name: getattr(call, name, None) for name in _CALL_FIELDS}
    found = {
        "lap": advice.lap,
        "flag": advice.present.unknown_flag or advice.outlook.flag,
        "laps_to_go": count.likeliest - advice.lap,
        "laps_planned": count.planned - advice.lap,
        "lap_margin_s": count.margin_s,
        "lap_count_doubt": count.doubt,
        "energy_deducted_kwh": advice.deducted_kwh,
        "pending_deduction_kwh": advice.pending_kwh,
        "added_time_s": advice.outlook.past.added_s(now.rules.neutralisation),
        "feasible": advice.plan.feasible,
        "call": {name: value for name, value in called.items() if value is not None} or None,
        "attacks_left": now.attacks.left(now.rules),
        "attacks": [
            {"lap": attack.lap, "attack_s": attack.seconds or None, "basis": attack.basis}
            for attack in now.attacks.taken
        ],
        "boost_due": bool(advice.plan.request.state.boost_due),
        "boost_lap": stop.lap if (stop := advice.plan.boost_lap) else None,
        **({"wishes_cost_s": advice.plan.wishes_cost_s} if advice.plan.unshaped else {}),
        "questions": [question._asdict() for question in advice.questions],
        "basis": {**now.bases, "lap_count": count.basis},
        "learned": {
            "pace_s": now.learned.pace_s,
            "heat_scale": now.learned.heat.heat_scale,
            "cooling_scale": now.learned.heat.cooling_scale,
            "bias_kwh": now.learned.bias_kwh,
        },
        "warnings": warnings(advice),
    }
    return found | _options_json(advice) if options else found


def _options_json(advice: Advice) -> dict[str, Any]:
    choices = advice.options
    ranked = [
        {
            "name": option_name(option),
            "attack": option.attack,
            **({"attack_s": option.attack_s} if option.attack_s else {}),
            "boost_kwh": option.boost_kwh,
            "epl_kwh": advice.target_kwh(option.plan),
            "cost_s": option.cost_s,
            **outcome_json(option),
            "changes": msgspec.json.decode(msgspec.json.encode(option.changes)),
        }
        for option in choices.ranked
    ]
    return {
        "options": ranked,
        "attack_laps": choices.attack_laps and list(choices.attack_laps),
        "last_attack_lap": choices.last_attack_lap,
        "pit_laps": choices.pit_laps and list(choices.pit_laps),
        "lap_count_choice": count_choice_json(advice),
    }


def replay_json(replay: Replay) -> list[dict[str, Any]]:
    """An object for each lap. The first also has the warnings about the files."""
    calls = [call_json(advice) for advice in replay if advice.lap]
    for first in calls[:1]:
        first["warnings"] += replay.past.warnings
    return calls


def storage_warnings(race: Race) -> list[str]:
    """Why what is told to this race does not reach its file."""
    if race.log and race.log.problem:
        return [f"UNSAVED: {race.log.problem}. The race goes on, and is saved once there is room."]
    return ["Another window has this race open, so this one can only watch."] * race.watching


def question_text(question: Question) -> str:
    if question.about == "boost":
        return f"Was Pit Boost taken after lap {question.lap}? Nothing shows it yet."
    return f"Was the attack on lap {question.lap} taken? Nobody has confirmed it."


def warnings(advice: Advice) -> list[str]:
    """All that the engineer should know about this call."""
    now, plan, ignored = advice.situation, advice.plan, advice.planned.ignored
    found = [*(() if now.report.confirmed else now.doubts), *now.notes]
    if now.impossible:
        found.append(f"A figure is set aside: {now.impossible}.")
    if ignored:
        found.append(f"A forced lap is ignored: {ignored}.")
    found += [*filter(None, [problem_text(plan)]), *warning_texts(plan)]
    found += map(question_text, advice.questions)
    if advice.planner.bundle.manifest.rough:
        found.append("This bundle comes from a quick training run, so its calls are rough.")
    return found + assumptions(advice)


def assumptions(advice: Advice) -> list[str]:
    """The routine warnings: what the call allows for, and what was not read."""
    if not advice.plan.laps:
        return []
    return _charger_cautions(advice) + _flag_cautions(advice) + _reading_cautions(advice)


def _charger_cautions(advice: Advice) -> list[str]:
    if not ((taken := advice.charger_taken) and (stop := advice.plan.boost_lap)):
        return []
    return [
        f"Car {taken.by_car} has the charger on lap {taken.lap}, so this car stops on lap "
        f"{stop.lap}, which costs {taken.cost_s:.1f} s."
    ]


def _flag_cautions(advice: Advice) -> list[str]:
    """What the call assumes about the race's length and its neutralisations."""
    count, outlook, rule = advice.count, advice.outlook, advice.situation.rules.neutralisation
    cautions = count_choice_warnings(advice)
    if flag := advice.present.unknown_flag:
        cautions.append(
            f"The feed shows a flag that is not known, {flag!r}, so no attack is called."
        )
    if count.doubt and advice.lap:
        span = (
            f"{count.likeliest} to {count.covered}"
            if count.covered > count.likeliest
            else count.covered
        )
        cautions.append(f"Lap count {span}: {count.doubt}; the call covers {count.planned}.")
    if outlook.expected_s:
        added_s = outlook.expected.added_s(rule) - outlook.past.added_s(rule)
        effects = {
            "energy": f"{advice.pending_kwh:g} kWh deducted",
            "time": f"{added_s:g} s added",
            "laps": "its added laps are covered",
            "none": "no attack until then",
        }
        cautions.append(
            f"The call allows for {outlook.expected_s:.0f} s neutralised: {effects[rule.remedy]}."
        )
    elif advice.pending_kwh:
        cautions.append(
            f"A neutralisation ended just short of a whole minute, so the call allows for "
            f"{advice.pending_kwh:g} kWh more until the deduction is official."
        )
    unruled = outlook.past.ended[outlook.past.deduction.covers :]
    if rule.remedy in ("energy", "time") and not all(period.timed for period in unruled):
        cautions.append(
            "A neutralisation's length is estimated from its laps; enter it, or the official figure."
        )
    return cautions


def _reading_cautions(advice: Advice) -> list[str]:
    """What the call rests on that was projected and not read."""
    now, request, cautions = advice.situation, advice.plan.request, []
    just_crossed = now.report.crossed_at_s is not None and not now.report.entered
    if just_crossed and advice.history[-2].energy.reading_kwh is not None:
        return []  # the radio call is still to come
    if now.energy.reading_kwh is None:
        cautions.append(
            f"No energy reading: it is projected, and the reserve is {request.margins.reserve_kwh:.2f} kWh."
        )
    if now.thermometer.unread_laps and not request.energy_only:
        cautions.append(
            f"The battery temperature is unmeasured, so its margin is {request.margins.battery_c:.2f} °C; "
            "planning on energy alone is a setting."
        )
    return cautions
