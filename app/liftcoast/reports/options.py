"""The options for the coming lap, in words."""

from typing import Any

from liftcoast.feeds.live.adapter import printable
from liftcoast.planning.options import Decision, Laps, Option, Options, Outcome
from liftcoast.reports.words import DOT, clock

_IN_TOW_S = 1.0
_CLEAR_AIR_S = 2.0
_NOTABLE_SHARE = 0.02


def option_name(option: Option) -> str:
    """Such as "Attack now, 2:00" or "Pit on lap 15"."""
    name, outcome = _decision_name(option), option.outcome
    if outcome and outcome.fastest and outcome.by_actor:
        return f"Fastest plan: {name[0].lower()}{name[1:]}"
    return name


def outcome_json(option: Option) -> dict[str, Any]:
    """What an option's object gains when it was ranked against the field."""
    if not (outcome := option.outcome):
        return {}
    figures = ("position", "position_error", "points", "points_error")
    return {
        "rejoin_position": outcome.rejoin_position,
        "rejoin_behind": outcome.rejoin and outcome.rejoin.behind,
        **{name: round(getattr(outcome, name), 2) for name in figures},
        "level": outcome.level,
        "reason": option_reason(option),
        "races": outcome.races,
    }


def option_reason(option: Option) -> str:
    """What marks a ranked option out, in a few words."""
    if not (outcome := option.outcome):
        return ""
    if option.boost_kwh and outcome.box_taken:
        return "our other car pits on this lap"
    if option.attack or option.boost_kwh:
        return _rejoin_reason(option, outcome)
    if outcome.fastest:
        return "quickest against the clock"
    if option.decision is Decision.ATTACK_LATER and outcome.waits:
        return "keeps the attack for later"
    share = outcome.more_kwh / max(option.epl_kwh - outcome.more_kwh, 1e-3)
    if share < -_NOTABLE_SHARE:
        return f"saves {-100 * share:.0f} % " + (
            "in the tow" if outcome.ahead_s < _IN_TOW_S else "for later"
        )
    if share > _NOTABLE_SHARE:
        return f"spends {100 * share:.0f} % more " + (
            "to pass" if outcome.ahead_s < _IN_TOW_S else "now"
        )
    return "stays in the tow" if outcome.ahead_s < _IN_TOW_S else f"holds P{outcome.place}"


def _rejoin_reason(option: Option, outcome: Outcome) -> str:
    rejoin, lost = outcome.rejoin, outcome.rejoin_position - outcome.place
    if option.attack:
        places = "1 place" if lost == 1 else f"{lost} places"
        return f"the detour costs {places}" if lost > 0 else "the detour costs no place"
    if option.plan.request.neutral:
        return "the stop is cheap while neutralised"
    if rejoin and rejoin.behind and rejoin.behind_s is not None and rejoin.behind_s < _CLEAR_AIR_S:
        return f"rejoins {rejoin.behind_s:.1f} s behind {printable(rejoin.behind, 8)}"
    return "rejoins in clear air"


def _decision_name(option: Option) -> str:
    plan, stop = option.plan, option.plan.boost_lap
    match option.decision:
        case Decision.ATTACK_NOW:
            return "Attack now" + (f", {clock(option.attack_s, 0)}" if option.attack_s else "")
        case Decision.PIT_NOW:
            doubt = " (may miss the window)" if option.miss_chance else ""
            return f"Pit now, +{option.boost_kwh:g} kWh{doubt}"
        case Decision.ATTACK_LATER if plan.attack_laps:
            return f"Attack on lap {plan.attack_laps[0]}"
        case Decision.PIT_LATER if stop:
            return f"Pit on lap {stop.lap}"
        case Decision.SAVE | Decision.PUSH:
            first = ", attack now" if option.attack else ", pit now" if option.boost_kwh else ""
            return f"{option.decision.value.capitalize()} this lap{first}"
        case _:
            return "Stay out"


def windows(found: Options) -> str:
    """The laps that are open to the next attack and to the stop, each with its last chance."""
    parts = []
    if found.attack_laps:
        parts.append(f"attack {_laps(found.attack_laps)}, last chance lap {found.last_attack_lap}")
    if found.pit_laps:
        parts.append(f"pit window {_laps(found.pit_laps)}, last chance lap {found.last_pit_lap}")
    return DOT.join(parts)


def _laps(laps: Laps) -> str:
    return f"lap {laps.first}" if laps.first == laps.last else f"laps {laps.first}-{laps.last}"
