"""Keeping count of the attacks taken, and of the one that is running."""

from typing import NamedTuple

from liftcoast.event.rules import Rules
from liftcoast.pitwall.entry import Entry
from liftcoast.planning.plan import PlannedLap
from liftcoast.simulation.attack import remaining_splits_s


class Attacks(NamedTuple):
    taken_s: tuple[float, ...] = ()
    """The time of each activation so far; 0 where attacks are counted in laps."""
    laps_running: float = 0.0

    def left(self, rules: Rules) -> int:
        return max(rules.attack.count - len(self.taken_s), 0)

    def choices_s(self, rules: Rules) -> list[float]:
        """The times that the next activation may have; none where attacks are counted in laps."""
        if not (rules.attack.splits_s and self.left(rules)):
            return []
        splits_s = remaining_splits_s(rules, self.left(rules), self.taken_s)
        return sorted({split[0] for split in splits_s})

    def _usual_s(self, rules: Rules) -> float:
        listed_s = [seconds for split in rules.attack.splits_s for seconds in split]
        choices_s = self.choices_s(rules) or listed_s or [0.0]
        return next((seconds for seconds in listed_s if seconds in choices_s), choices_s[0])

    def after(self, rules: Rules, entry: Entry, call: PlannedLap | None) -> "Attacks":
        """An entry that does not say is taken to have followed the call."""
        green = entry.flag == "green"
        as_called = bool(entry.attack_s or (call and call.attack and green))
        if as_called if entry.attack is None else entry.attack:
            seconds = entry.attack_s or (call.attack_s if call else None) or self._usual_s(rules)
            return Attacks((*self.taken_s, seconds), rules.attack_laps(seconds))
        run_laps = 1.0
        if entry.flag == "red":
            run_laps = 0.0
        elif not green:
            run_laps = rules.neutral_attack_laps(entry.lap_time or rules.neutralisation.lap_s)
        return Attacks(self.taken_s, max(self.laps_running - run_laps, 0.0))

    def offence(self, rules: Rules, lap: int) -> str | None:
        """What is wrong with an activation on this lap, if anything is."""
        attack = rules.attack
        if self.left(rules) and lap >= attack.first_lap and lap not in attack.barred_laps:
            return None
        return f"The rules allow no attack on lap {lap}: expect {attack.penalty}."

    def overruled(self, rules: Rules, entry: Entry) -> "Attacks":
        taken_s, laps_running = self
        if entry.attacks_left is not None:
            taken = rules.attack.count - entry.attacks_left
            laps_running *= taken >= len(taken_s)
            while len(taken_s) < taken:
                taken_s = (*taken_s, Attacks(taken_s)._usual_s(rules))
            taken_s = taken_s[:taken]
        given = entry.attack_laps_left
        return Attacks(taken_s, laps_running if given is None else given)
