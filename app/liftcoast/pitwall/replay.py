"""Telling a past race again, step by step, to see the call after each."""

from collections.abc import Iterator

from liftcoast.errors import InputError
from liftcoast.estimation.timeline import laps_entered
from liftcoast.facts.fact import Fact
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.past_race import PastRace
from liftcoast.pitwall.race import Race
from liftcoast.pitwall.refusal import lap_of_the_flag


class Replay:
    """A past race as it is told to a new `Race`."""

    def __init__(self, past: PastRace) -> None:
        self.past = past
        self.race = Race(past.bundle, past.cars)
        self.car = self.race.facts.team[0]

    def __iter__(self) -> Iterator[Advice]:
        """The advice on the grid, and then as it stood after each row or lap."""
        on_the_grid = True
        for lap, facts in self.past.steps:
            if lap and on_the_grid:
                on_the_grid = False
                yield self._advice()
            try:
                self._tell(lap, facts)
            except InputError as error:
                raise InputError(f"lap {lap}: {error}" if lap else str(error)) from error
            if lap:
                yield self._advice()
        if on_the_grid:
            yield self._advice()

    def _tell(self, lap: int, facts: list[Fact]) -> None:
        if self.past.from_race_log:
            self.race.retell(*facts)
            return
        is_edit = lap in laps_entered(self.race.facts, self.car)
        self.race.tell(*facts)
        if lap:
            self._require_driven(lap, is_edit)

    def _advice(self) -> Advice:
        """A race log has the calls that were issued. A lap log's are issued here."""
        return (self.race.as_called if self.past.from_race_log else self.race.issue)(self.car)

    def _require_driven(self, lap: int, is_edit: bool) -> None:
        before, now = self.race.history(self.car)[lap - 1 : lap + 1]
        if now.impossible:
            raise InputError(now.impossible)
        if not is_edit and (last := lap_of_the_flag(self.race, before, now)) is not None:
            raise InputError(
                f"the flag fell after lap {last}; allowed is lap 1 to {last}, "
                "or official_laps or confirmed if the race ran longer"
            )
