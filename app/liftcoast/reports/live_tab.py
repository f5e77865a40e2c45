"""What the Live tab says about a call, in words."""

from collections import Counter
from typing import Literal, NamedTuple

from liftcoast.analysis.live_view import LiveView
from liftcoast.analysis.what_if import StandingAnswers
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
from liftcoast.reports.options import option_name, option_reason
from liftcoast.reports.problems import problem_text
from liftcoast.reports.what_if import count_choice_warnings, summary
from liftcoast.reports.wishes import wishes_text
from liftcoast.reports.words import DOT, lap_note, signed

OPTION_KEYS = "ABCDEFGH"
_SLIGHT_CHANGE_KWH = 0.025
"""A smaller change of target is said quietly, so that the loud mark keeps its meaning."""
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
    is_last = lap >= max(count.covered, count.planned)
    last = "LAST LAP" if is_last else "MAY BE THE LAST LAP" * (lap >= count.likeliest)
    rough = "ROUGH BUNDLE" * advice.planner.bundle.manifest.rough
    return list(filter(None, [last * bool(advice.plan.laps), rough]))


def standing_of_call(view: LiveView, car: str) -> tuple[str, str]:
    """Whether the field has changed this car's call, or still may; and the tone to say it in."""
    advice = view.calls[car]
    if was := view.replaced.get(car):
        now = advice.printed.laps[0]
        alike = lap_note(was) == lap_note(now)
        slight = alike and abs(was.epl_kwh - now.epl_kwh) < _SLIGHT_CHANGE_KWH
        note = "" if alike else lap_note(was).upper() or "NO ATTACK"
        return f"CHANGED, was {was.epl_kwh:.2f} {note}".strip(), "chosen" if slight else "flag"
    if car in view.ranking and not advice.planned.ranked:
        return "RANKING …", "muted"
    outcome = advice.options.ranked[0].outcome if advice.options.ranked else None
    return "FOR POSITION" * bool(outcome and not outcome.fastest), "chosen"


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
        for_position = call.outcome and not call.outcome.fastest
        why = option_reason(call) if for_position else f"limited by {limited_by(plan)}"
        return DOT.join([why, *coming])
    lap, settings = plan.laps[0].lap, advice.situation.settings
    later = Decision.ATTACK_LATER if call.attack else Decision.PIT_LATER
    waiting = next((option for option in options if option.decision is later), None)
    if lap in settings.attack_on if call.attack else lap == settings.boost_on:
        why = "your choice"
    elif call.outcome or advice.planned.for_position:
        why = option_reason(call)
    elif waiting is None:
        why = "last chance"
    elif waiting.cost_s < KEEP_UNLESS_GAIN_S:
        why = "level with waiting"
    else:
        why = f"{waiting.cost_s:.1f} s better than waiting"
    return DOT.join(filter(None, [_rejoin(call, advice, field), why]))


def options_order(view: LiveView) -> str:
    """What the options are ordered by. It is empty without a field, when that is always time."""
    advice = view.advice
    if not (view.field.cars and advice.plan.laps):
        return ""
    working = advice.car in view.ranking
    if advice.planned.ranked:
        return "by simulated points" + ", ranking again …" * working
    return "by race time" + ", ranking …" * working


def offered(advice: Advice) -> list[Option]:
    """The options that have a letter. Of too many, the worst that neither attack nor pit now go."""
    options = list(advice.options.ranked)
    waiting = [option for option in options[1:] if not (option.attack or option.boost_kwh)]
    left_out = waiting[::-1][: max(len(options) - len(OPTION_KEYS), 0)]
    return [o for o in options if not any(o is other for other in left_out)][: len(OPTION_KEYS)]


def option_cells(advice: Advice, field: Field) -> list[list[str]]:
    """A row of headings, and then a row for each option that has a letter."""
    options, ranked = offered(advice), advice.planned.ranked is not None
    points = "team points" if sum(car.ours for car in field.cars) > 1 else "points"
    headings = ["", "option", "kWh", "time", "rejoin"]
    rows = [[*headings[:3], "finish", points, "rejoin", "time", "why"] if ranked else headings]
    for key, option in zip(OPTION_KEYS, options if options[1:] or ranked else (), strict=False):
        is_call = option is options[0]
        target = _called_kwh(advice) if is_call else f"{advice.target_kwh(option.plan):.2f}"
        cells = [key, option_name(option), target]
        rejoin = _rejoin(option, advice, field).removeprefix("rejoin ")
        if outcome := option.outcome:
            verdict = "the call" if is_call else "level" * outcome.level
            figure = f"{outcome.points:4.1f} ±{outcome.points_error:.1f} {verdict}"
            cost = "" if is_call else f"{signed(option.cost_s, 1)} s"
            cells += [f"P{outcome.position:.1f}", figure, rejoin, cost, option_reason(option)]
        else:
            cells += ["the call" if is_call else _cost(option), rejoin]
        rows.append(cells)
    return rows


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


def safety_car_now(advice: Advice, standing: StandingAnswers | None) -> str:
    """The standing answer, or a mark that it is on its way."""
    label = "SC stays on" if advice.outlook.flag == "sc" else "SC now"
    if standing is None:
        return f"{label} …" * bool(advice.plan.laps)
    if not (answer := standing.safety_car_now):
        return ""
    said = summary(answer).replace("SC stay out" + DOT, "").removeprefix("SC ")
    return f"{label}: {said.replace(DOT, ', ')}"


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
    grave = problem_text(advice.plan), *advice.situation.notes, *count_choice_warnings(advice)
    routine = assumptions(advice)
    found += [
        Notice(text, "grave" if text in grave else "routine" if text in routine else "caution")
        for text in warnings(advice)
        if text not in asked
    ]
    if advice.plan.laps and (wishes := wishes_text(advice.quickest.plan)):
        found.append(Notice(f"Energy is shaped: {wishes}.", "routine"))
    return sorted(found, key=lambda notice: ("grave", "caution", "routine").index(notice.rank))
