"""What the Live tab says about a call, in words."""

from collections import Counter
from typing import Literal, NamedTuple

from liftcoast.analysis.live_view import LiveView
from liftcoast.estimation.basis import Basis
from liftcoast.estimation.field import Field
from liftcoast.estimation.rejoin import after_attack, after_stop
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.briefing import Briefing
from liftcoast.pitwall.following import shared_pit_lap
from liftcoast.planning.explain import limited_by, pace_cost_s
from liftcoast.planning.options import Decision, Option
from liftcoast.planning.plan import Plan
from liftcoast.planning.solver.search import KEEP_UNLESS_GAIN_S
from liftcoast.reports.call import assumptions, question_text, warnings
from liftcoast.reports.field import BASIS_MARKS, rejoin_text, same_lap_text
from liftcoast.reports.options import option_name
from liftcoast.reports.problems import problem_text
from liftcoast.reports.words import DOT, lap_note, signed

OPTION_KEYS = "ABCDEFGH"
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six")
_ATTACK_BASES: dict[Basis, str] = {
    "assumed": "assumed",
    "inferred": "from timing",
    "measured": "confirmed",
}


class Notice(NamedTuple):
    """A warning, and how much it matters."""

    text: str
    rank: Literal["grave", "caution", "routine"]


def decision(advice: Advice) -> str:
    """The end of the call's line: attack or stop, and anything that is wrong with the plan."""
    plan, call = advice.plan, advice.printed.call
    trouble = "NOT FEASIBLE" if plan.problems else "BELOW RANGE" * (not plan.feasible)
    note = lap_note(call).upper() if call else ""
    if trouble:
        return f"{trouble} {note}" if call and (call.attack or call.boost_kwh) else trouble
    return note or "NO ATTACK" * bool(call)


def headlines(advice: Advice) -> list[str]:
    """What has to be said on the radio, or known, along with the figures."""
    count, lap = advice.count, advice.lap + 1
    last = "LAST LAP" if lap == count.covered else "MAY BE THE LAST LAP" * (lap >= count.likeliest)
    rough = "ROUGH BUNDLE" * advice.planner.bundle.manifest.rough
    return list(filter(None, [last * bool(advice.plan.laps), rough]))


def reason(advice: Advice, field: Field) -> str:
    """Why the call is what it is, in a few words."""
    plan, options = advice.plan, advice.options.ranked
    if not plan.feasible:
        return (problem_text(plan) or "").partition(". ")[0].rstrip(".")
    if not options:
        return ""
    call = options[0]
    if not (call.attack or call.boost_kwh):
        coming = [f"attack on lap {lap}" for lap in plan.attack_laps[:1]]
        coming += [f"pit on lap {stop.lap}"] if (stop := plan.boost_lap) else []
        return DOT.join([f"limited by {limited_by(plan)}", *coming])
    lap, settings = plan.laps[0].lap, advice.situation.settings
    later = Decision.ATTACK_LATER if call.attack else Decision.PIT_LATER
    waiting = next((option for option in options if option.decision is later), None)
    if lap in settings.attack_on if call.attack else lap == settings.boost_on:
        why = "your choice"
    elif waiting is None:
        why = "last chance"
    elif waiting.cost_s < KEEP_UNLESS_GAIN_S:
        why = "level with waiting"
    else:
        why = f"{waiting.cost_s:.1f} s better than waiting"
    return DOT.join(filter(None, [_rejoin(call, advice, field), why]))


def option_lines(advice: Advice, field: Field) -> list[tuple[str, str, str, str]]:
    """Each option's name, target, cost against the call, and where the car would rejoin."""
    options = advice.options.ranked[: len(OPTION_KEYS)]
    return [
        (
            option_name(option),
            f"{advice.target_kwh(option.plan):.2f}" if place else _called_kwh(advice),
            _cost(option) if place else "the call",
            _rejoin(option, advice, field).removeprefix("rejoin ").partition(",")[0],
        )
        for place, option in enumerate(options if options[1:] else ())
    ]


def _called_kwh(advice: Advice) -> str:
    return f"{advice.printed.laps[0].epl_kwh:.2f}"


def _cost(option: Option) -> str:
    return "level" if option.cost_s < KEEP_UNLESS_GAIN_S else f"{signed(option.cost_s, 1)} s"


def _rejoin(option: Option, advice: Advice, field: Field) -> str:
    ours, rules = field.car(advice.car), advice.situation.rules
    if not (ours and ours.laps.done and (option.attack or option.boost_kwh)):
        return ""
    if option.boost_kwh:
        return rejoin_text(after_stop(field, advice.car, rules, option.boost_kwh))
    return rejoin_text(after_attack(field, advice.car, rules))


def last_lap_and_other_lengths(briefing: Briefing) -> str:
    advice = briefing.advice
    lengths = [_other_length("one lap more", advice, briefing.one_more)]
    if advice.plan.laps:
        lengths.append(_other_length("one fewer", advice, briefing.one_fewer))
    elif not advice.count.doubt:
        lengths = []
    return DOT.join(filter(None, [_last_lap(advice), *lengths]))


def _last_lap(advice: Advice) -> str:
    if not advice.lap:
        return ""
    before, now = advice.history[-2:]
    if now.energy.reading_kwh is None:
        return f"lap {now.lap} has no reading"
    target = f" of {now.driven.target_kwh:.2f}" if now.driven.target_kwh and now.raced else ""
    charged_kwh = now.stop.kwh - before.stop.kwh
    used_kwh = before.energy.estimate_kwh + charged_kwh - now.energy.estimate_kwh
    read = before.energy.basis == now.energy.basis == "measured"
    return f"last lap used {BASIS_MARKS['measured' if read else 'inferred']}{used_kwh:.2f}{target}"


def _other_length(label: str, advice: Advice, other: Plan | None) -> str:
    """The call that would be made in a race of that length, and what its pace costs."""
    if other is None:
        return f"{label}: no lap left"
    text = f"{label} {advice.target_kwh(other):.2f}"
    if not other.feasible:
        return f"{text} ({'NOT FEASIBLE' if other.problems else 'below range'})"
    return f"{text} ({signed(pace_cost_s(advice.plan, other), 1)} s)" if advice.plan.laps else text


def bases(advice: Advice) -> str:
    """Such as "two attacks assumed, one confirmed", and how the other figures are known."""
    now = advice.situation
    taken = Counter(attack.basis for attack in now.attacks.taken)
    counts = [(taken[basis], word) for basis, word in _ATTACK_BASES.items() if taken[basis]]
    attacks = ", ".join(
        f"{_NUMBERS[count] if count < len(_NUMBERS) else count}"
        f"{'' if place else ' attack' + 's' * (count > 1)} {word}"
        for place, (count, word) in enumerate(counts)
    )
    names = {"energy": "energy", "ambient": "ambient"}
    names |= {"battery": "battery"} if advice.planner.bundle.manifest.thermal else {}
    names |= {"boost": "stop"} if now.stop.lap is not None else {}
    known = {name: now.bases[key] for key, name in names.items()} | {
        "lap count": advice.count.basis
    }
    groups = [
        f"{', '.join(found)} {basis}"
        for basis in ("assumed", "inferred", "measured")
        if (found := [name for name in known if known[name] == basis])
    ]
    return DOT.join(filter(None, [attacks, *groups]))


def notices(view: LiveView) -> list[Notice]:
    """The warnings, gravest first. The first open question is asked apart from them."""
    advice, found = view.advice, []
    if problem := view.storage.problem:
        found.append(Notice(f"UNSAVED until there is room: {problem}.", "grave"))
    if view.storage.watching:
        text = "Another window has this race open. This one watches until that one closes."
        found.append(Notice(text, "grave"))
    if view.link and (status := view.link.status).state != "live":
        how = " Press Ctrl+F for the feed's page." * bool(status.needs)
        found.append(Notice(f"{status.reason}{how}", "grave"))
    if view.feed_flag == "green" and advice.outlook.flag != "green" and not view.field.stale:
        found.append(Notice("The feed shows green, but the keyed flag stands until F1.", "grave"))
    if lap := shared_pit_lap(list(view.calls.values())):
        soon = lap <= advice.lap + 2
        found.append(Notice(same_lap_text(tuple(view.calls), lap), "grave" if soon else "caution"))
    for car, other in view.calls.items():
        if other is not advice and other.questions:
            found.append(Notice(f"Car {car}: {question_text(other.questions[0])}", "caution"))
    found += [Notice(text, "caution") for text in view.notices]
    asked = [question_text(first) for first in advice.questions[:1] if view.replay_steps is None]
    grave, routine = (problem_text(advice.plan), *advice.situation.notes), assumptions(advice)
    found += [
        Notice(text, "grave" if text in grave else "routine" if text in routine else "caution")
        for text in warnings(advice)
        if text not in asked
    ]
    return sorted(found, key=lambda notice: ("grave", "caution", "routine").index(notice.rank))
