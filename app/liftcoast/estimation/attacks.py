"""Our car's attacks: those taken, the one that is running, and those that nobody confirmed."""

from typing import NamedTuple

from liftcoast.estimation.basis import Basis
from liftcoast.estimation.lap_report import LapReport
from liftcoast.event.rules import Rules
from liftcoast.facts.decisions import Call
from liftcoast.simulation.attack import remaining_splits_s


class TakenAttack(NamedTuple):
    """One activation."""

    lap: int
    seconds: float
    """0 where attacks are counted in laps."""
    basis: Basis


class Attacks(NamedTuple):
    """The attacks up to the end of a lap."""

    taken: tuple[TakenAttack, ...] = ()
    laps_running: float = 0.0
    interrupted_on: tuple[int, ...] = ()
    """Laps on which a flag came after an attack was called. They count as not taken."""

    @property
    def taken_s(self) -> tuple[float, ...]:
        return tuple(attack.seconds for attack in self.taken)

    @property
    def assumed_on(self) -> tuple[int, ...]:
        return tuple(attack.lap for attack in self.taken if attack.basis == "assumed")

    def left(self, rules: Rules) -> int:
        return max(rules.attack.count - len(self.taken), 0)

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

    def activation(self, rules: Rules, report: LapReport, call: Call | None) -> TakenAttack | None:
        """This lap's: as it was told, else as timing shows, else as `call` asked for it."""
        called_s, timed_s = call.attack_s if call else None, report.timed_attack_s
        if timed_s:
            usual_s = called_s or self._usual_s(rules)
            called_s = usual_s if usual_s in timed_s else timed_s[0]
        basis: Basis
        if report.attack is not None:
            taken, basis = report.attack, "measured"
        elif timed_s is not None:
            taken, basis = bool(timed_s), "inferred"
        else:
            taken, basis = bool(call and call.attack and report.all_green), "assumed"
        seconds = report.attack_s or called_s or self._usual_s(rules)
        return TakenAttack(report.lap, seconds, basis) if taken else None

    def after(
        self,
        report: LapReport,
        call: Call | None,
        activation: TakenAttack | None,
        laps_running: float,
    ) -> "Attacks":
        unreported = report.attack is None and report.timed_attack_s is None
        interrupted = bool(call and call.attack and unreported and not activation)
        return Attacks(
            (*self.taken, activation) if activation else self.taken,
            laps_running,
            (*self.interrupted_on, report.lap) if interrupted else self.interrupted_on,
        )

    def offence(self, rules: Rules, lap: int) -> str | None:
        """What is wrong with an activation on this lap, if anything is."""
        attack = rules.attack
        if self.left(rules) and lap >= attack.first_lap and lap not in attack.barred_laps:
            return None
        return f"The rules allow no attack on lap {lap}: expect {attack.penalty}."

    def without_last_assumed(self) -> "Attacks":
        """For when an activation is seen that would be one too many."""
        wrong = max(self.assumed_on, default=None)
        return self._replace(taken=tuple(attack for attack in self.taken if attack.lap != wrong))

    def overruled(self, rules: Rules, report: LapReport) -> "Attacks":
        """With the engineer's own count in place of this one, which settles every doubt."""
        attacks = self
        if report.attacks_left is not None:
            count = max(rules.attack.count - report.attacks_left, 0)
            taken = tuple(attack._replace(basis="measured") for attack in self.taken[:count])
            while len(taken) < count:
                taken = (
                    *taken,
                    TakenAttack(report.lap, Attacks(taken)._usual_s(rules), "measured"),
                )
            attacks = Attacks(taken, self.laps_running * (count >= len(self.taken)))
        if report.attack_laps_left is not None:
            attacks = attacks._replace(laps_running=report.attack_laps_left)
        return attacks
