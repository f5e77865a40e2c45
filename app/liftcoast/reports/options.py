"""The options for the coming lap, in words."""

from liftcoast.planning.options import Decision, Laps, Option, Options
from liftcoast.reports.words import DOT, clock


def option_name(option: Option) -> str:
    """Such as "Attack now, 2:00" or "Pit on lap 15"."""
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
