"""The standing facts, sorted into a report for each lap of one of our cars."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from liftcoast.estimation.crossings import Crossings
from liftcoast.estimation.flag_times import FlagTimes
from liftcoast.estimation.lap_report import LapReport
from liftcoast.estimation.timed_attacks import activations
from liftcoast.event.rules import MAX_LAPS, Rules
from liftcoast.facts.decisions import Change
from liftcoast.facts.laps import LapDone
from liftcoast.facts.settings import is_rule
from liftcoast.facts.standing import StandingFacts
from liftcoast.facts.timing import AirTemperature, ClockShown, FlagShown, Ruling

_Row = dict[str, Any]
_FLAG_DELAY_S = 10.0
"""A feed may show the chequered flag this long after the leader has taken it."""
_HOLD_FOR_BOTH_CARS = (
    *("flag_now", "neutral_so_far", "neutral_expected"),
    *("official_laps", "official_deduction_kwh", "official_added_time"),
)


class Present(NamedTuple):
    """What is known beyond the last completed lap. It bears only on the coming call."""

    rulings: tuple[Ruling, ...] = ()
    unknown_flag: str = ""
    attack: bool | None = None
    """What has been told of the lap that is being driven, as for `pit`."""
    pit: bool | None = None
    attack_may_run_on: bool = False
    """Timing showed attack mode on the last lap, and nobody has said how long it lasts."""
    last_lap: int | None = None
    """Ours, once the leader has taken the chequered flag."""


class Timeline(NamedTuple):
    """A report for the grid and for each lap since, and the present."""

    reports: list[LapReport]
    present: Present


def changes_by_lap(facts: StandingFacts, car: str | None) -> dict[int, dict[str, Any]]:
    """The changes that hold for this car. Its own come after those for both cars."""
    changes: dict[int, dict[str, Any]] = defaultdict(dict)
    for change in sorted(facts.of(Change), key=lambda change: (change.lap, bool(change.car))):
        if change.car in (None, car):
            changes[change.lap][change.name] = change.value
    return changes


def laps_entered(facts: StandingFacts, car: str) -> set[int]:
    return {fact.lap for fact in facts.of(LapDone) if fact.car == car}


def laps_done(facts: StandingFacts, car: str, crossings: Crossings) -> int:
    """The last lap that the engineer entered or the timing saw."""
    return min(max(laps_entered(facts, car) | crossings.of(car).keys(), default=0), MAX_LAPS)


def timeline(
    facts: StandingFacts, car: str, rules: Rules, crossings: Crossings, now_s: float
) -> Timeline:
    """`now_s` is the latest race time that any fact carries."""
    entered, done = laps_entered(facts, car), laps_done(facts, car, crossings)
    own, shared = facts.rows(car), facts.rows(None)
    told = [{**shared.get(lap, {}), **own.get(lap, {})} for lap in range(done + 1)]
    rows = [
        timed | row for timed, row in zip(_timed(crossings, car, rules, told), told, strict=True)
    ]

    flags = FlagTimes(facts.of(FlagShown))
    if flags or facts.revision(ClockShown, AirTemperature):
        _lay_over_laps(facts, flags, rules, rows, now_s)
    for lap in range(1, done + 1):
        if lap not in entered and not flags:
            rows[lap].setdefault("flag", _flag_still_out(rows[lap - 1]))
    rows[-1] |= from_the_car_ahead(facts, done, crossings)
    for lap, changes in changes_by_lap(facts, car).items():
        row = rows[min(lap, done)]
        row["changes"] = row.get("changes", {}) | changes
        if lap > done:
            row["changes"] = _as_they_end_up(row["changes"], rules)

    coming, crossed = own.get(done + 1, {}), crossings.of(car).get(done)
    attacks = [row for row in rows if row.get("attack") or row.get("timed_attack_s")]
    present = Present(
        tuple(facts.of(Ruling)),
        flags.unknown,
        coming.get("attack"),
        coming.get("pit"),
        bool(crossed and crossed.attack and attacks and not attacks[-1].get("attack_s")),
        _last_lap(flags, crossings, car, done),
    )
    reports = [LapReport(lap=lap, entered=lap in entered, **row) for lap, row in enumerate(rows)]
    return Timeline(reports, present)


def _last_lap(flags: FlagTimes, crossings: Crossings, car: str, done: int) -> int | None:
    """The chequered flag falls on the leader's next crossing, and then on each car's."""
    if flags.chequered_s is None:
        return None
    after_s = flags.chequered_s - _FLAG_DELAY_S
    finish_s = min((s for s in crossings.leader_s.values() if s >= after_s), default=None)
    if finish_s is None or not (own := crossings.of(car)):
        return None
    return min((lap for lap in own if own[lap].at_s >= finish_s), default=min(done + 1, MAX_LAPS))


def _timed(crossings: Crossings, car: str, rules: Rules, told: list[_Row]) -> list[_Row]:
    """What the crossings say about each lap."""
    rows: list[_Row] = [{} for _ in told]
    own = crossings.of(car)
    others_timed = len(crossings.by_car) > bool(own)
    attacks_s = activations(
        rules, own, {n: row.get("attack_s") for n, row in enumerate(told) if row.get("attack")}
    )
    typed_attacks = {lap for lap, row in enumerate(told) if row.get("attack")}
    for lap, row in enumerate(rows):
        if lap in crossings.leader_s:
            row["leader_clock"] = crossings.leader_s[lap]
        if not (crossing := own.get(lap)):
            continue
        row |= {"crossed_at_s": crossing.at_s, "in_pit": bool(crossing.pit)}
        if others_timed:
            row["behind"] = crossings.behind(crossing)
        started_s = own[lap - 1].at_s if lap - 1 in own else 0.0 if lap == 1 else None
        if started_s is not None and crossing.at_s > started_s:
            row["lap_time"] = round(crossing.at_s - started_s, 4)
        if lap in attacks_s:  # an activation typed a lap away is the same one
            same = typed_attacks & {lap - 1, lap + 1}
            row["timed_attack_s"] = () if same else attacks_s[lap]
    return rows


def _lay_over_laps(
    facts: StandingFacts, flags: FlagTimes, rules: Rules, rows: list[_Row], now_s: float
) -> None:
    """Put the facts that carry a race time on the laps in which they fell, under what was typed."""
    ends_s = _lap_ends_s(rules, flags, rows)
    found = [{}, *(flags.over_lap(rules, *ends_s[n - 1 : n + 1]) for n in range(1, len(rows)))]
    found[-1] |= flags.since_lap(ends_s[-1], max(now_s, ends_s[-1]))

    def lap_at(time_s: float) -> int:
        return min(bisect_left(ends_s, time_s), len(rows) - 1)

    for air in sorted(facts.of(AirTemperature), key=lambda fact: fact.at_s):
        found[lap_at(air.at_s)]["ambient_c"] = air.ambient_c
    for clock in sorted(facts.of(ClockShown), key=lambda fact: fact.at_s):
        lap = lap_at(clock.at_s)
        found[lap]["time_up_s"] = _time_up_s(rules, flags, clock, ends_s[lap])
    for lap, timed in enumerate(found):
        if "flag" in rows[lap] and rows[lap]["flag"] != timed.get("flag"):
            timed = {k: v for k, v in timed.items() if k in ("ambient_c", "time_up_s")}
        rows[lap] = timed | rows[lap]


def _lap_ends_s(rules: Rules, flags: FlagTimes, rows: list[_Row]) -> list[float]:
    ends_s, gap_s, exact = [0.0], 0.0, True
    for row in rows[1:]:
        lap_s, leader_s = row.get("lap_time"), row.get("leader_clock")
        end_s = row.get("crossed_at_s")
        if end_s is None and lap_s and (exact or leader_s is None):
            end_s = ends_s[-1] + lap_s
        elif end_s is None and leader_s is None:
            end_s, exact = flags.lap_end_s(rules, ends_s[-1]), False
        else:
            end_s, exact = end_s or (leader_s or 0.0) + gap_s, True
        gap_s = gap_s if leader_s is None else end_s - leader_s
        ends_s.append(max(end_s, ends_s[-1]))
    return ends_s


def _time_up_s(rules: Rules, flags: FlagTimes, clock: ClockShown, lap_end_s: float) -> float:
    """When the clock will run out, if it ran from the end of this lap without a stoppage."""
    early_s, late_s = sorted((clock.at_s, lap_end_s))
    running_s = late_s - early_s - flags.red_s(early_s, late_s)
    if running_s > 2 * rules.neutralisation.lap_s:  # a stoppage that no flag accounts for
        running_s = rules.neutralisation.lap_s * (clock.at_s > lap_end_s)
    return lap_end_s + clock.remaining_s + (running_s if clock.at_s > lap_end_s else -running_s)


def _flag_still_out(row: _Row) -> str:
    """For a lap that nobody entered."""
    return str(
        row.get("flag_now") or ("green" if row.get("neutral_time") else row.get("flag", "green"))
    )


def _as_they_end_up(changes: _Row, rules: Rules) -> _Row:
    """Several laps' changes to a table of the rules may contradict each other when made at once."""
    final = msgspec.to_builtins(rules)
    tables = {name.split(".")[1] for name in changes if is_rule(name)}
    settings = {name: value for name, value in changes.items() if not is_rule(name)}
    return settings | {f"rules.{table}": final[table] for table in sorted(tables)}


def from_the_car_ahead(facts: StandingFacts, done: int, crossings: Crossings) -> _Row:
    """The flags and rulings that came with the laps that our other car has done beyond `done`."""
    found: _Row = {}
    for lap in range(done + 1, max(laps_done(facts, car, crossings) for car in facts.team) + 1):
        found |= _for_a_car_behind(facts.rows(None).get(lap, {}))
    return found


def _for_a_car_behind(later: Mapping[str, Any]) -> _Row:
    found = {name: later[name] for name in _HOLD_FOR_BOTH_CARS if name in later}
    if "flag" in later or "neutral_time" in later:
        found.setdefault("flag_now", _flag_still_out(dict(later)))
    if "neutral_time" in later:
        found.setdefault("neutral_so_far", later["neutral_time"])
    return found
