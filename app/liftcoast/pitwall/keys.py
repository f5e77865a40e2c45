"""The facts that the engineer's keys stand for, with a stopwatch for flags. It knows nothing of Qt."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from liftcoast.errors import InputError
from liftcoast.estimation.questions import Question
from liftcoast.estimation.situation import Situation
from liftcoast.estimation.timeline import laps_entered
from liftcoast.facts.fact import NEUTRAL_FLAGS, Fact, FlagName
from liftcoast.facts.kinds import facts_from, row_facts
from liftcoast.facts.laps import LapDone, LapFlag
from liftcoast.pitwall.race import Race
from liftcoast.pitwall.refusal import lap_of_the_flag

_RESTART_AT_THE_LINE_S = 20.0


class Keys:
    """Each method is one entry in the race, which one undo takes back."""

    def __init__(self, race: Race, clock: Callable[[], float] = time.monotonic) -> None:
        self.race, self.clock = race, clock
        self.car = race.facts.team[0]
        """The car that laps are entered for."""
        self._neutralised_at: float | None = None
        self._entered_at = -_RESTART_AT_THE_LINE_S

    @property
    def _car(self) -> str:
        team = self.race.facts.team
        return self.car if self.car in team else team[0]

    @property
    def next_lap(self) -> int:
        """The lap that a reading belongs to: the last that timing has seen, if it has none yet."""
        done = self.race.laps_done(self._car)
        return done + (not done or done in laps_entered(self.race.facts, self._car))

    @property
    def neutralised_s(self) -> float | None:
        """The stopwatch, while it times a safety car or a yellow."""
        if self._neutralised_at is None or self._leading().outlook().flag not in NEUTRAL_FLAGS:
            return None
        return max(self.clock() - self._neutralised_at, 0.0)

    @property
    def neutralised_at(self) -> float | None:
        """The reading of `clock` from which the stopwatch runs."""
        return None if self.neutralised_s is None else self._neutralised_at

    @property
    def lost_track_of_flag(self) -> bool:
        """Whether a keyed flag was out when the race was closed, for a time that nobody knows."""
        latest = self._leading()
        return (
            self._neutralised_at is None
            and latest.outlook().flag in NEUTRAL_FLAGS
            and self._keyed(latest.lap)
        )

    def enter(
        self, lap: int | None, fields: Mapping[str, Any], confirmed: bool = False
    ) -> tuple[str, ...]:
        """Record a lap, or edit an old one. If it is implausible, return the questions instead."""
        lap, history = self.next_lap if lap is None else lap, self.race.history(self._car)
        is_new = lap not in laps_entered(self.race.facts, self._car) and lap >= len(history) - 1
        row = {**self._flags_of(lap, history), **fields} if is_new else dict(fields)
        if "neutral_so_far" in fields:
            self._restart_stopwatch(fields["neutral_so_far"])
        facts = self._row(lap, row | ({"confirmed": True} if confirmed else {}))
        asked = history[lap].doubts if lap < len(history) else ()
        with self.race.supposing(*facts):
            *earlier, now = self.race.history(self._car)[: lap + 1]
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
        return ()

    def amend(self, **fields: Any) -> None:
        """Add to the latest lap: an official figure, say, or the expected end of a safety car."""
        self.race.tell(*self._amendment(self.race.laps_done(self._car), fields))
        if fields.get("neutral_so_far") is not None:
            self._restart_stopwatch(fields["neutral_so_far"])

    def change(self, changes: Mapping[str, Any]) -> None:
        """Edit settings or rules, from the coming lap on."""
        self.amend(changes=changes)

    def answer(self, question: Question, taken: bool) -> None:
        told = {
            "kind": question.about,
            "car": self._car or None,
            "lap": question.lap,
            "taken": taken,
        }
        self.race.tell(*facts_from(told))

    def show_flag(self, flag: FlagName) -> None:
        latest, lost_track = self._leading(), self.lost_track_of_flag
        report, shown = latest.report, latest.outlook().flag
        if flag == shown:
            return
        if flag in NEUTRAL_FLAGS and shown not in NEUTRAL_FLAGS:
            # A second neutralisation within one lap carries on from the first.
            self._restart_stopwatch(report.neutral_so_far if report.flag_now == "green" else 0.0)
        timed_s = self._timed_s(latest) if shown in NEUTRAL_FLAGS or flag in NEUTRAL_FLAGS else None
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

    def _leading(self) -> Situation:
        """The situation of whichever of our cars is further on."""
        return self.race.history(max(self.race.facts.team, key=self.race.laps_done))[-1]

    def _keyed(self, lap: int) -> bool:
        """Whether the flag after this lap is known from a key, and not from the feed."""
        row = self.race.facts.rows(None).get(lap, {})
        return "flag_now" in row or row.get("flag", "green") != "green"

    def _restart_stopwatch(self, so_far_s: float | None) -> None:
        self._neutralised_at = self.clock() - (so_far_s or 0.0)

    def _timed_s(self, latest: Situation) -> float | None:
        """The stopwatch, unless laps were typed in faster than they can have been driven."""
        if self._neutralised_at is None:
            return None
        timed_s, running = (
            round(max(self.clock() - self._neutralised_at, 0.0), 1),
            latest.neutralisations.running,
        )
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

    def _row(self, lap: int, fields: Mapping[str, Any]) -> list[Fact]:
        return row_facts({"lap": lap, "car": self._car or None, **fields})

    def _amendment(self, lap: int, fields: Mapping[str, Any]) -> list[Fact]:
        """Facts about a lap that do not count as its reading."""
        return [fact for fact in self._row(lap, fields) if not isinstance(fact, LapDone)]
