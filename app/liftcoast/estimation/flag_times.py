"""Flags that were told with a race time, laid over the laps of one car."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from liftcoast.event.rules import Rules
from liftcoast.facts.fact import NEUTRAL_FLAGS, FlagName
from liftcoast.facts.timing import FlagShown


class _Spell(NamedTuple):
    """The time for which one flag was out."""

    flag: FlagName
    start_s: float
    end_s: float
    neutral_since_s: float
    """A yellow that turns into a safety car is one neutralisation, which began at this time."""
    exact: bool


class FlagTimes:
    """The flag at every moment of the race. A flag that is not known changes nothing here."""

    def __init__(self, shown: Iterable[FlagShown]) -> None:
        ordered = sorted(shown, key=lambda fact: fact.at_s)
        self.unknown = (
            ordered[-1].spelled or "?" if ordered and ordered[-1].flag == "unknown" else ""
        )
        """How the feed spelled the flag that is out now, if it is not one of ours."""
        self.chequered_s = next((fact.at_s for fact in ordered if fact.flag == "chequered"), None)
        self._spells = [_Spell("green", 0.0, math.inf, 0.0, True)]
        for fact in ordered:
            flag, last = "green" if fact.flag == "chequered" else fact.flag, self._spells[-1]
            if flag == "unknown" or flag == last.flag:
                continue
            exact, carries_on = fact.source in ("official", "feed"), last.flag in NEUTRAL_FLAGS
            self._spells[-1] = last._replace(end_s=fact.at_s, exact=last.exact and exact)
            since_s = last.neutral_since_s if carries_on and flag in NEUTRAL_FLAGS else fact.at_s
            self._spells.append(_Spell(flag, fact.at_s, math.inf, since_s, exact))
        self._starts_s = [spell.start_s for spell in self._spells]

    def __bool__(self) -> bool:
        return len(self._spells) > 1

    def _at(self, time_s: float) -> _Spell:
        return self._spells[bisect_right(self._starts_s, time_s) - 1]

    def _within(self, start_s: float, end_s: float) -> Iterator[tuple[_Spell, float]]:
        """The spells that reach into this span, each with its seconds there."""
        for spell in self._spells[bisect_right(self._starts_s, start_s) - 1 :]:
            if spell.start_s > end_s:
                return
            yield spell, min(spell.end_s, end_s) - max(spell.start_s, start_s)

    def red_s(self, start_s: float, end_s: float) -> float:
        return sum(s for spell, s in self._within(start_s, end_s) if spell.flag == "red")

    def lap_end_s(self, rules: Rules, start_s: float) -> float:
        """When a lap that nobody timed is likely to have ended."""
        to_go = 1.0
        for spell, seconds in self._within(start_s, math.inf):
            if spell.flag == "red" and seconds < math.inf:
                continue
            lap_s = rules.typical_lap_s if spell.flag == "green" else rules.neutralisation.lap_s
            if seconds >= to_go * lap_s:
                return max(spell.start_s, start_s) + to_go * lap_s
            to_go -= seconds / lap_s
        raise AssertionError("the last spell has no end")

    def over_lap(self, rules: Rules, start_s: float, end_s: float) -> dict[str, Any]:
        """A lap's flags, as the fields of its report."""
        spells = list(self._within(start_s, end_s))
        slow = [(spell, s) for spell, s in spells if spell.flag != "green"]
        if not slow:
            return {}
        green_laps = sum(s for spell, s in spells if spell.flag == "green") / rules.typical_lap_s
        stopped_s = self.red_s(start_s, end_s)
        slow_laps = (sum(s for _, s in slow) - stopped_s) / rules.neutralisation.lap_s
        share, last = slow_laps / max(slow_laps + green_laps, 1e-9), self._at(end_s)
        flag = "red" if stopped_s else slow[-1][0].flag if share > 0.5 else last.flag
        return {
            "flag": flag,
            "neutral_share": share,
            "neutral_time": self._ended_s(start_s, end_s) or None,
            "stopped_s": stopped_s,
            "flags_exact": all(spell.exact for spell, _ in slow),
            "flag_now": last.flag,
            "neutral_so_far": end_s - last.neutral_since_s if last.flag in NEUTRAL_FLAGS else None,
        }

    def since_lap(self, lap_end_s: float, now_s: float) -> dict[str, Any]:
        """What has happened since the last lap ended, as the fields of that lap's report."""
        if all(spell.flag == "green" for spell, _ in self._within(lap_end_s, now_s)):
            return {}
        now = self._at(now_s)
        running_s = now_s - now.neutral_since_s if now.flag in NEUTRAL_FLAGS else 0.0
        return {"flag_now": now.flag, "neutral_so_far": self._ended_s(lap_end_s, now_s) + running_s}

    def _ended_s(self, start_s: float, end_s: float) -> float:
        """The whole length of the neutralisations that ended in this span."""
        return sum(
            spell.end_s - spell.neutral_since_s
            for spell, _ in self._within(start_s, end_s)
            if spell.flag in NEUTRAL_FLAGS
            and spell.end_s <= end_s
            and self._at(spell.end_s).flag not in NEUTRAL_FLAGS
        )
