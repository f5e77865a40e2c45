"""A whole race from its entries. The same entries always give the same calls."""

from collections.abc import Iterable

from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.pitwall.advice import Advice, advise
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.settings import RULES_PREFIX
from liftcoast.pitwall.situation import Situation, after_lap, on_the_grid


def by_lap(entries: Iterable[Entry]) -> list[Entry]:
    """An entry for every lap from the grid on. A later one for a lap replaces the earlier."""
    given = {entry.lap: entry for entry in entries}
    laps: list[Entry] = []
    for lap in range(max(given, default=0) + 1):
        still_out = lap and not laps[-1].neutral_time
        bridged = Entry(lap=lap, flag=laps[-1].flag if still_out else "green")
        laps.append(given.get(lap, bridged))
    return laps


def next_situation(bundle: Bundle, before: Advice, entry: Entry) -> Situation:
    reopened = (
        entry.official_laps
        or entry.laps_down is not None
        or any(k.startswith(RULES_PREFIX) for k in entry.changes)
    )
    if entry.lap > before.count.covered and not (before.count.doubt or reopened):
        raise InputError(
            f"the flag fell after lap {before.count.covered}; allowed is lap 1 to {before.count.covered}, "
            "or official_laps if the race ran longer"
        )
    return after_lap(bundle, before.situation, before.call, entry)


class Race:
    """Keeps the advice after each lap, so that an edit recomputes only what follows it."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._history: list[Advice] = []

    def follow(self, entries: Iterable[Entry]) -> list[Advice]:
        """The advice on the grid and after each lap."""
        history: list[Advice] = []
        unchanged = True
        for entry in by_lap(entries):
            unchanged = (
                unchanged
                and entry.lap < len(self._history)
                and self._history[entry.lap].situation.entry == entry
            )
            history.append(self._history[entry.lap] if unchanged else self._next(history, entry))
        self._history = history
        return history

    def _next(self, history: list[Advice], entry: Entry) -> Advice:
        try:
            if not history:
                return advise(self.bundle, on_the_grid(self.bundle, entry), None)
            return advise(
                self.bundle, next_situation(self.bundle, history[-1], entry), history[-1].plan
            )
        except InputError as error:
            raise InputError(f"lap {entry.lap}: {error}" if entry.lap else str(error)) from error
