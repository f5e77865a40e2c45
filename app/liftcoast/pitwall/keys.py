"""The facts that the engineer's keys stand for, with a stopwatch for flags."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from liftcoast.errors import InputError
from liftcoast.estimation.questions import Question
from liftcoast.estimation.situation import Situation
from liftcoast.estimation.timeline import laps_entered
from liftcoast.facts.decisions import Team
from liftcoast.facts.fact import NEUTRAL_FLAGS, Fact, FlagName
from liftcoast.facts.kinds import checked, facts_from, row_facts
from liftcoast.facts.laps import LapDone, LapFlag
from liftcoast.pitwall.race import Race
from liftcoast.pitwall.reading_lap import lap_of_reading, usual_lap
from liftcoast.pitwall.refusal import lap_of_the_flag

_RESTART_AT_THE_LINE_S = 20.0


class _Stopwatch(NamedTuple):
    started_at: float
    lap: int
    """The last lap that was done when it started."""


class Keys:
    """Each method is one entry in the race, which one undo takes back."""

    def __init__(self, race: Race, clock: Callable[[], float] = time.monotonic) -> None:
        self.race, self.clock = race, clock
        self._chosen = race.facts.team[0]
        self._stopwatch: _Stopwatch | None = None
        self._entered_at = -math.inf
        self._time_up_at: float | None = None
        """The reading of `clock` at which race control's runs out, if it was typed while running."""

    @property
    def car(self) -> str:
        """The car that laps are entered for."""
        team = self.race.facts.team
        return self._chosen if self._chosen in team else team[0]

    @property
    def next_lap(self) -> int:
        """The lap that a reading goes to, unless its energy shows it to be of another."""
        return usual_lap(self.race, self.car)

    @property
    def neutralised_at(self) -> float | None:
        """The reading of `clock` at which the safety car or yellow that is out was keyed."""
        if self._stopwatch is None:
            return None
        history = self._leading_history()
        started, latest = history[: self._stopwatch.lap + 1][-1], history[-1]
        # A flag that came by another way, after the keyed one had ended, was never timed.
        same = len(started.neutralisations.ended) == len(latest.neutralisations.ended)
        out = same and latest.outlook().flag in NEUTRAL_FLAGS
        return self._stopwatch.started_at if out else None

    @property
    def lost_track_of_flag(self) -> bool:
        """Whether a typed flag is out for a time that nobody knows, as after reopening the race."""
        latest = self._leading_history()[-1]
        out = latest.outlook().flag in NEUTRAL_FLAGS and self._keyed(latest.lap)
        return out and self.neutralised_at is None

    def switch_car(self) -> None:
        team = self.race.facts.team
        self._chosen = team[(team.index(self.car) + 1) % len(team)]

    def name_cars(self, cars: Sequence[str]) -> None:
        """A car whose laps have been typed keeps its number and its place in the team."""
        team, facts = checked(Team, {"cars": list(cars)}), self.race.facts
        for place, car in enumerate(facts.team):
            typed = any(f.car == car and f.lap and f.source != "feed" for f in facts.of(LapDone))
            if car and typed and list(cars[place : place + 1]) != [car]:
                raise InputError(f"car {car} has laps already; start a new race for other cars")
        self.race.tell(team)

    def lap_of(self, fields: Mapping[str, Any]) -> int:
        """The lap that these fields belong to, if they are typed now without a lap number."""
        return lap_of_reading(self.race, self.car, fields)

    def enter(
        self, lap: int | None, fields: Mapping[str, Any], confirmed: bool = False
    ) -> tuple[str, ...]:
        """Record a lap, or edit an old one. If it is implausible, return the questions instead."""
        lap, history = self.lap_of(fields) if lap is None else lap, self.race.history(self.car)
        is_new = lap not in laps_entered(self.race.facts, self.car) and lap >= len(history) - 1
        known = {**self._flags_of(lap, history), **self._clock_after_red(lap)} if is_new else {}
        row = {**known, **fields}
        facts = self._row(lap, row | ({"confirmed": True} if confirmed else {}))
        asked = history[lap].doubts if lap < len(history) else ()
        with self.race.supposing(*facts):
            *earlier, now = self.race.history(self.car)[: lap + 1]
            last_lap = lap_of_the_flag(self.race, earlier[-1], now) if is_new and earlier else None
        if now.impossible and "leader_clock" in fields:
            raise InputError(now.impossible)
        doubts = tuple(doubt for doubt in now.doubts if doubt not in asked)
        if last_lap is not None:
            doubts = (f"By our count the flag fell after lap {last_lap}.", *doubts)
        if doubts and not confirmed:
            return doubts
        self.race.tell(*facts)
        self._entered_at = self.clock() if is_new else self._entered_at
        if fields.get("neutral_so_far") is not None:
            self._restart_stopwatch(fields["neutral_so_far"])
        return ()

    def amend(self, **fields: Any) -> None:
        """Add to the latest lap: an official figure, say, or the expected end of a safety car."""
        remaining_s, latest = fields.get("time_remaining"), self.race.history(self.car)[-1]
        running = remaining_s is not None and latest.lap > 0 and latest.outlook().flag != "red"
        if running:  # it is read some way into the lap, and kept as it stood at the line
            since_line_s = min(self.clock() - self._entered_at, latest.rules.neutralisation.lap_s)
            fields["time_remaining"] += round(since_line_s, 1)
        self.race.tell(*self._amendment(latest.lap, fields))
        if remaining_s is not None:
            self._time_up_at = self.clock() + remaining_s if running else None
        if fields.get("neutral_so_far") is not None:
            self._restart_stopwatch(fields["neutral_so_far"])

    def change(self, changes: Mapping[str, Any]) -> None:
        """Edit settings or rules, from the coming lap on."""
        self.amend(changes=changes)

    def use_practice(self, figures: Mapping[str, float]) -> None:
        """What was fitted holds for both cars, except the bias, which is one driver's."""
        facts: list[Fact] = []
        for car in self.race.facts.team:
            left_out = ("ambient_c",) if car == self.car else ("ambient_c", "bias_kwh")
            changes = {name: value for name, value in figures.items() if name not in left_out}
            fields = {name: value for name, value in figures.items() if name == "ambient_c"}
            lap = self.race.history(car)[-1].lap
            facts += self._amendment(lap, {"car": car or None, "changes": changes, **fields})
        self.race.tell(*facts)

    def answer(self, question: Question, taken: bool) -> None:
        told = {
            "kind": question.about,
            "car": self.car or None,
            "lap": question.lap,
            "taken": taken,
        }
        self.race.tell(*facts_from(told))

    def show_flag(self, flag: FlagName) -> None:
        latest, lost_track = self._leading_history()[-1], self.lost_track_of_flag
        report, shown = latest.report, latest.outlook().flag
        if flag == shown:
            return
        timed_s, begins = (
            self._timed_s(latest),
            flag in NEUTRAL_FLAGS and shown not in NEUTRAL_FLAGS,
        )
        if begins:  # a second neutralisation within one lap carries on from the first
            timed_s = (report.flag_now == "green" and report.neutral_so_far) or 0.0
        fields: dict[str, Any] = {"flag_now": flag}
        just_crossed = self.clock() - self._entered_at < _RESTART_AT_THE_LINE_S
        at_the_line = report.flag in NEUTRAL_FLAGS and just_crossed and not report.neutral_time
        # A neutralisation that ends at the line, or in a red flag, belongs to the laps entered.
        if timed_s and (flag == "red" or (flag == "green" and at_the_line)):
            ended_s = (report.neutral_time or 0.0) + timed_s
            fields |= {"neutral_time": ended_s, "neutral_so_far": None, "neutral_expected": None}
        elif not lost_track:
            fields["neutral_so_far"] = timed_s
        facts = self._amendment(report.lap, fields)
        if flag == "red" or (lost_track and flag == "green"):  # so the lap in progress keeps it
            facts.append(LapFlag(lap=report.lap + 1, flag="red" if flag == "red" else shown))
        self.race.tell(*facts)
        if flag == "red":
            self._time_up_at = None
        if begins:
            self._restart_stopwatch(timed_s or 0.0)

    def _leading_history(self) -> list[Situation]:
        """That of whichever of our cars is further on."""
        return self.race.history(max(self.race.facts.team, key=self.race.laps_done))

    def _keyed(self, lap: int) -> bool:
        """Whether the flag after this lap is known from a key, and not from the feed."""
        row = self.race.facts.rows(None).get(lap, {})
        return "flag_now" in row or row.get("flag", "green") != "green"

    def _restart_stopwatch(self, so_far_s: float) -> None:
        self._stopwatch = _Stopwatch(self.clock() - so_far_s, self._leading_history()[-1].lap)

    def _timed_s(self, latest: Situation) -> float | None:
        """The stopwatch, unless laps were typed in faster than they can have been driven."""
        if (started_at := self.neutralised_at) is None:
            return None
        timed_s, running = round(self.clock() - started_at, 1), latest.neutralisations.running
        too_quick = running and timed_s < (running.lasted_s - latest.rules.neutralisation.lap_s) / 2
        return None if too_quick else timed_s

    def _flags_of(self, lap: int, history: list[Situation]) -> dict[str, Any]:
        """A new lap's flags, as the keys have shown them since the lap before it."""
        before, shared = history[: max(lap, 1)][-1], self.race.facts.rows(None).get(lap, {})
        others = (laps_entered(self.race.facts, car) for car in self.race.facts.team)
        if not lap or not self._keyed(before.lap) or any(lap in entered for entered in others):
            return {}
        report, flag = before.report, before.outlook().flag
        if "flag" in shared:
            return {} if flag == shared["flag"] or "flag_now" in shared else {"flag_now": flag}
        if flag == "green":
            ended_s = report.neutral_so_far if report.flag_now == "green" else None
            return {"flag": "green", "neutral_time": ended_s or None}
        if "flag_now" in shared:  # the timing saw this lap end before the key was pressed
            return {"flag": flag}
        so_far_s = self._timed_s(before) if flag in NEUTRAL_FLAGS else None
        return {
            "flag": flag,
            "neutral_so_far": so_far_s,
            "neutral_expected": report.neutral_expected,
        }

    def _clock_after_red(self, lap: int) -> dict[str, float]:
        """The time remaining at the end of a red flag's lap, if it was typed after the restart."""
        rows = self.race.facts.rows(None)
        typed = "time_remaining" in rows.get(lap - 1, {}) and rows.get(lap, {}).get("flag") == "red"
        if self._time_up_at is None or not typed:
            return {}
        return {"time_remaining": round(max(self._time_up_at - self.clock(), 0.0), 1)}

    def _row(self, lap: int, fields: Mapping[str, Any]) -> list[Fact]:
        return row_facts({"lap": lap, "car": self.car or None, **fields})

    def _amendment(self, lap: int, fields: Mapping[str, Any]) -> list[Fact]:
        """Facts about a lap that do not count as its reading."""
        return [fact for fact in self._row(lap, fields) if not isinstance(fact, LapDone)]
