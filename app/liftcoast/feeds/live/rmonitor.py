"""RMonitor, the protocol of most timing systems at tests and national events, as facts."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from liftcoast.errors import InputError
from liftcoast.facts.fact import MOST_TIMED_LAPS, Fact
from liftcoast.facts.field import CarName
from liftcoast.facts.timing import MOST_CARS, ClockShown
from liftcoast.feeds.live.adapter import Adapter
from liftcoast.feeds.live.rmonitor_records import (
    Clear,
    Competitor,
    Heartbeat,
    Passing,
    Record,
    ResultRecord,
    parse_record,
)
from liftcoast.feeds.live.rmonitor_session import PROTOCOL, SessionFilter
from liftcoast.feeds.live.scoreboard import Scoreboard

FLAGS = {"green": "green", "yellow": "fcy", "red": "red", "finish": "chequered"}
_NO_LAP_LIMIT = 9999
_ROUNDING_MS = 2
_AGREEING_HEARTBEATS = 3
"""Laps to go and the leader's laps do not change in the same instant, so their sum must settle."""
_SHORTEST_LAP_S = 20.0
_REPEATING = "The feed is repeating what it has already sent."


@dataclass
class _Entrant:
    """One registration number's records."""

    car: str | None = None
    """The number that its crossings are told under; None while nothing says what it is."""
    totals_ms: dict[int, int] = field(default_factory=dict)
    """The race time at the end of each lap. Lap 0 ends where the car first crosses the line."""
    unplaced: deque[Passing] = field(default_factory=lambda: deque(maxlen=10))
    """A passing has no lap number, so it waits until it joins on to a lap that has one."""
    passed_ms: int | None = None
    position: int | None = None
    counted_laps: int = 0

    @property
    def laps(self) -> int:
        return max(self.totals_ms, default=0)

    def lap_ending(self, total_ms: int) -> int | None:
        near = (lap for lap, ms in self.totals_ms.items() if abs(ms - total_ms) <= _ROUNDING_MS)
        return next(near, 0 if abs(total_ms) <= _ROUNDING_MS else None)


class RMonitor(Adapter):
    """`known` is what a reopened race already has from this feed."""

    protocol = PROTOCOL

    def __init__(self, known: Iterable[Fact] = ()) -> None:
        super().__init__()
        self._board = board = Scoreboard(known)
        named = {name.car: name.registration for name in board.shown.of(CarName)}
        self._entrants = {
            named.get(car) or car: _Entrant(
                car, {lap: round(1000 * c.at_s) for lap, c in board.laps.get(car, {}).items()}
            )
            for car in filter(None, {*named, *board.laps})
        }
        self._filter = SessionFilter(board, self._is_known)
        self._race_laps: deque[int] = deque(maxlen=_AGREEING_HEARTBEATS)
        self._order_changed = self._repeating = False

    def connect(self, now_s: float) -> None:
        super().connect(now_s)
        self._filter.connect()
        self._race_laps.clear()
        self.ignoring, self._repeating = "", False

    def _read_line(self, line: bytes, now_s: float) -> None:
        record = parse_record(line)
        self.heard_s = now_s
        if record is not None:
            for admitted in self._filter.admit(record):
                with self._skipping_bad():
                    self._apply(admitted)
            self.ignoring = self._filter.ignoring or _REPEATING * self._repeating

    def _apply(self, record: Record) -> None:
        match record:
            case Heartbeat():
                self._heartbeat(record)
            case Competitor():
                self._competitor(record)
            case ResultRecord():
                self._result(record)
            case Passing():
                self._passing(record)
            case Clear():
                self._entrants.clear()
                self._order_changed = True

    def _take_news(self) -> list[Fact]:
        return self._board.take_news()

    def _is_known(self, record: ResultRecord | Passing) -> bool:
        entrant = self._entrants.get(record.registration, _Entrant())
        began_ms = record.total_ms - record.lap_ms if isinstance(record, Passing) else 0
        return bool(entrant.lap_ending(record.total_ms) or entrant.lap_ending(began_ms))

    def _heartbeat(self, beat: Heartbeat) -> None:
        self._repeating = beat.race_s < self._filter.race_s - 1
        if self._repeating:
            return
        board = self._board
        board.show_flag(FLAGS.get(beat.flag.lower(), "unknown"), beat.flag, beat.race_s)
        if beat.remaining_s or board.shown.of(ClockShown):  # a run with no time limit shows zero
            board.show_clock(beat.remaining_s, beat.race_s)
        if not 0 < beat.laps_to_go < _NO_LAP_LIMIT:
            return
        entrants = self._entrants.values()
        laps = max((entrant.laps for entrant in entrants), default=0)
        if not laps and beat.race_s < _SHORTEST_LAP_S:
            board.show_race_laps(beat.laps_to_go)
        elif laps and any(entrant.position == 1 for entrant in entrants):
            self._race_laps.append(laps + beat.laps_to_go)
            if self._race_laps.count(self._race_laps[-1]) == _AGREEING_HEARTBEATS:
                board.show_race_laps(self._race_laps[-1])

    def _entrant(self, registration: str) -> _Entrant:
        if registration not in self._entrants:
            if len(self._entrants) >= MOST_CARS:
                raise InputError(f"{registration} is over the limit of {MOST_CARS} cars")
            # The specification has it that the two are usually the same. A refresh will tell.
            usual = len(registration) <= 3 and all(
                entrant.car in (None, key) for key, entrant in self._entrants.items()
            )
            self._entrants[registration] = _Entrant(registration if usual else None)
        return self._entrants[registration]

    def _competitor(self, record: Competitor) -> None:
        entrant = self._entrant(record.registration)
        if entrant.car != record.car:
            for wrong in [
                e for e in self._entrants.values() if e is entrant or e.car == record.car
            ]:
                for lap in wrong.totals_ms:
                    self._board.strike(wrong.car or "", lap)
                wrong.car = None
            entrant.car = record.car
            for lap, total_ms in list(entrant.totals_ms.items()):
                self._cross(entrant, lap, total_ms)
            self._order_changed = True
        self._board.tell(CarName, **record._asdict())

    def _result(self, result: ResultRecord) -> None:
        entrant, laps = self._entrant(result.registration), result.laps
        ends = entrant.lap_ending(result.total_ms)
        late = laps < entrant.laps and (
            self._repeating or not laps or ends != laps or entrant.passed_ms == result.total_ms
        )
        if result.position is not None and not late:
            self._order_changed |= entrant.position != result.position
            entrant.position, entrant.counted_laps = result.position, laps
            for struck in [lap for lap in entrant.totals_ms if lap > laps]:
                del entrant.totals_ms[struck]
                self._board.strike(entrant.car or "", struck)
        # A lap counter that ticks early still shows the time of the lap before.
        if laps and ends not in (laps - 1, 0):
            self._cross(entrant, laps, result.total_ms)
            self._place_passings(entrant)

    def _passing(self, passing: Passing) -> None:
        entrant = self._entrant(passing.registration)
        entrant.passed_ms = passing.total_ms
        if passing.lap_ms:
            entrant.unplaced.append(passing)
            self._place_passings(entrant)
        elif not entrant.laps:
            entrant.totals_ms[0] = passing.total_ms

    def _place_passings(self, entrant: _Entrant) -> None:
        for passing in list(entrant.unplaced):
            began_ms = passing.total_ms - passing.lap_ms
            if (after := entrant.lap_ending(passing.total_ms)) is not None:
                lap, total_ms = after - 1, began_ms
            elif (before := entrant.lap_ending(began_ms)) is not None:
                lap, total_ms = before + 1, passing.total_ms
            else:
                continue
            entrant.unplaced.remove(passing)
            if 0 < lap <= MOST_TIMED_LAPS and total_ms > 0 and lap not in entrant.totals_ms:
                self._cross(entrant, lap, total_ms)
            return self._place_passings(entrant)
        return None

    def _cross(self, entrant: _Entrant, lap: int, total_ms: int) -> None:
        entrant.totals_ms[lap] = total_ms
        if entrant.car and lap:
            self._board.cross(entrant.car, lap, total_ms / 1000)

    def _settle(self, now_s: float) -> None:
        if not self._order_changed:
            return
        placed = [entrant for entrant in self._entrants.values() if entrant.position]
        placed.sort(key=lambda entrant: (entrant.position, -entrant.laps))
        whole = [entrant.position for entrant in placed] == list(range(1, len(placed) + 1)) and all(
            entrant.counted_laps <= entrant.laps for entrant in placed
        )
        cars = [entrant.car for entrant in placed if entrant.car]
        self._order_changed = not self._board.show_order(cars, {}, whole, now_s)
