"""The stewards: the rules that a race can break, and the names of its failures."""

from liftcoast_training.benchmarks.gauntlet.rules import Rules

OUT_OF_ENERGY = "out of energy"
LAPS_MISCOUNTED = "out of energy on a lap that was not covered"
OVERHEATED = "overheated"
ATTACK_BARRED = "attack on a barred lap"
ATTACK_OWED = "attack not taken"
ATTACK_OVERRUN = "attack running at the flag"
STOP_OUTSIDE_WINDOW = "stop outside the window"
STOP_OWED = "stop not made"
CALLER_CRASHED = "caller crashed"


class Stewards:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.failures: list[str] = []

    def note(self, failure: str, happened: bool = True) -> None:
        if happened and failure not in self.failures:
            self.failures.append(failure)

    def see_activation(self, lap: int) -> None:
        self.note(ATTACK_BARRED, not self._rules.attack.allowed_on(lap))

    def see_stop(self, arriving_kwh: float) -> None:
        low_kwh, high_kwh = self._rules.window_kwh
        self.note(STOP_OUTSIDE_WINDOW, not low_kwh <= arriving_kwh <= high_kwh)

    def see_lap(self, left_kwh: float, battery_c: float, covered: bool) -> None:
        self.note(OUT_OF_ENERGY if covered else LAPS_MISCOUNTED, left_kwh < 0)
        self.note(OVERHEATED, battery_c > self._rules.battery_limit_c)

    def see_finish(self, attacks: int, attack_running: bool, stopped: bool) -> None:
        attack = self._rules.attack
        self.note(ATTACK_OWED, attacks < attack.count)
        self.note(ATTACK_OVERRUN, attack_running and not attack.may_overrun_flag)
        self.note(STOP_OWED, self._rules.pit_boost is not None and not stopped)
