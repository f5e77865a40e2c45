"""The engineer's desk: what each key does to the race log. It knows nothing of Qt."""

import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from liftcoast.bundle.bundle import Bundle
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.entry import Entry, Flag
from liftcoast.pitwall.log import RaceLog
from liftcoast.pitwall.neutralisation import NEUTRAL_FLAGS
from liftcoast.pitwall.race import Race

_RESTART_AT_THE_LINE_S = 20.0
_TIMER_NOTE = "neutralisation began"


class Desk:
    """An entry is checked against the whole race, then saved, and only then takes effect."""

    def __init__(
        self, log: RaceLog, bundle: Bundle, clock: Callable[[], float] = time.time
    ) -> None:
        self.log, self.bundle, self._clock = log, bundle, clock
        self._race, self._revisions = Race(bundle), log.revisions()
        self._entered_at = 0.0
        self.history: list[Advice] = self._race.follow(self._revisions)

    @property
    def latest(self) -> Entry:
        return self.history[-1].situation.entry

    @property
    def neutralised_since(self) -> float | None:
        began = self.log.note(_TIMER_NOTE) if self.history[-1].outlook.flag in NEUTRAL_FLAGS else ""
        return float(began) if began else None

    def enter(self, lap: int, fields: dict[str, Any], confirmed: bool = False) -> tuple[str, ...]:
        """Record a new lap, or edit an old one. If it is implausible, return the questions instead."""
        is_new = lap > self.latest.lap
        known = self._as_driven(lap) if is_new else self.history[lap].situation.entry
        if {"energy_kwh", "energy_pct"} & fields.keys():
            known = replace(known, energy_kwh=None, energy_pct=None)
        entry = replace(known, **fields, confirmed=confirmed or (known.confirmed and not is_new))
        history = self._race.follow([*self._revisions, entry])
        asked = set() if is_new else set(self.history[lap].situation.doubts)
        doubts = tuple(doubt for doubt in history[lap].situation.doubts if doubt not in asked)
        if doubts and not confirmed:
            return doubts
        self._save(entry, history)
        self._entered_at = self._clock() if is_new else self._entered_at
        return ()

    def _as_driven(self, lap: int) -> Entry:
        """A new lap as the flags and the last call say it went."""
        advice, latest = self.history[-1], self.latest
        flag = advice.outlook.flag
        if any(e.lap == latest.lap and e.flag_now == "red" for e in self._revisions):
            return Entry(
                lap=lap, flag="red", flag_now=None if flag == "red" else flag, attack=False
            )
        if flag != "green":
            timed = {"neutral_so_far": self._timed_s(), "neutral_expected": latest.neutral_expected}
            return Entry(lap=lap, flag=flag, attack=False, **timed)  # type: ignore[arg-type]
        entry = Entry(
            lap=lap, neutral_time=latest.neutral_so_far if latest.flag_now == "green" else None
        )
        call = advice.printed.call if lap == latest.lap + 1 else None
        if call is None:
            return entry
        return replace(
            entry,
            attack=call.attack,
            attack_s=call.attack_s,
            target_kwh=call.epl_kwh,
            q_mode=call.q_mode,
        )

    def _timed_s(self) -> float | None:
        """The flag keys' timer, unless laps were typed in faster than they can have been driven."""
        since, running = self.neutralised_since, self.history[-1].situation.neutralisations.running
        if since is None:
            return None
        timed_s = round(max(self._clock() - since, 0.0), 1)
        rule = self.history[-1].situation.rules.neutralisation
        return None if running and timed_s < (running.duration_s - rule.lap_s) / 2 else timed_s

    def show_flag(self, flag: Flag) -> None:
        advice, latest = self.history[-1], self.latest
        shown, timed_s = advice.outlook.flag, self._timed_s()
        if flag == shown:
            return
        if flag in NEUTRAL_FLAGS and shown not in NEUTRAL_FLAGS:
            # A second neutralisation within one lap carries on from the first.
            timed_s = (latest.neutral_so_far or 0.0) if latest.flag_now == "green" else 0.0
            self.log.set_note(_TIMER_NOTE, str(self._clock() - timed_s))
        at_the_line = (
            latest.flag in NEUTRAL_FLAGS
            and self._clock() - self._entered_at < _RESTART_AT_THE_LINE_S
        )
        # A neutralisation that ends at the line, or in a red flag, belongs to the laps entered.
        if timed_s and (
            flag == "red" or (flag == "green" and at_the_line and not latest.neutral_time)
        ):
            self.amend(
                neutral_time=(latest.neutral_time or 0.0) + timed_s,
                flag_now=flag,
                neutral_so_far=None,
                neutral_expected=None,
            )
        else:
            self.amend(flag_now=flag, neutral_so_far=timed_s)

    def amend(self, **fields: Any) -> None:
        """Add to the latest lap: an official figure, say, or the expected end of a safety car."""
        entry = replace(self.latest, **fields)
        self._save(entry, self._race.follow([*self._revisions, entry]))

    def change(self, changes: dict[str, Any]) -> None:
        """Edit settings or rules, from the coming lap on."""
        earlier = {
            name: value for name, value in self.latest.changes.items() if name not in changes
        }
        self.amend(changes=earlier | changes)

    def undo(self) -> None:
        self.log.undo()
        self._revisions = self.log.revisions()
        self.history = self._race.follow(self._revisions)

    def _save(self, entry: Entry, history: list[Advice]) -> None:
        self.log.record(entry)
        self._revisions.append(entry)
        self.history = history
