"""Which of an RMonitor stream's records belong to this race.

No record names its run, a run's number may come minutes late, and a server may wipe the scoreboard
for a mere refresh. So after any break the records wait, until a heartbeat or a crossing that is
already known shows whose they are.
"""

from collections import deque
from collections.abc import Callable

from liftcoast.facts.field import Session
from liftcoast.feeds.live.rmonitor_records import (
    Clear,
    Competitor,
    Heartbeat,
    Passing,
    Record,
    ResultRecord,
    RunRecord,
)
from liftcoast.feeds.live.scoreboard import Scoreboard, moved_on

PROTOCOL = "rmonitor"
_NO_RUN = "95"
"""The run number that servers send between sessions."""
_MOST_WAITING = 5000
_DAY_S = 86_400
_JITTER_S = 10.0


class SessionFilter:
    """Passes on this race's records. `ignoring` says why the others are dropped."""

    def __init__(
        self, board: Scoreboard, is_known: Callable[[ResultRecord | Passing], bool]
    ) -> None:
        self._board, self._is_known = board, is_known
        self._waiting: deque[Record] = deque(maxlen=_MOST_WAITING)
        self.race_s = board.latest_crossing_s
        """The latest race time at which this race was seen."""
        self._start_of_day_s = self.session.start_of_day_s if self.session else None
        self.connect()

    @property
    def session(self) -> Session | None:
        """None until a run has been seen under way."""
        return self._board.shown.get(Session, PROTOCOL)

    def connect(self) -> None:
        self.ignoring = ""
        self._run: RunRecord | None = None
        self._beat: Heartbeat | None = None
        self._sure = self._wiped = self._restarted = False
        self._waiting.clear()

    def admit(self, record: Record) -> list[Record]:
        """The records, this one and any that waited, that are now known to be the race's."""
        if isinstance(record, Heartbeat):
            return self._after_heartbeat(record)
        if isinstance(record, RunRecord):
            return self._after_run(record)
        if isinstance(record, Clear):
            self._sure, self._wiped = False, self._beat is not None
            self._waiting.clear()
            return [] if self.session else [record]
        if self._sure:
            return [record]
        self._waiting.append(record)
        return self._release() if self._is_proof(record) else []

    def _is_proof(self, record: Record) -> bool:
        if not isinstance(record, ResultRecord | Passing) or self.ignoring or self._is_other_run():
            return False
        if self.session:
            return self._is_known(record)
        return isinstance(record, Passing) and self._beat is None

    def _is_other_run(self) -> bool:
        run, session = self._run, self.session
        return bool(run and session and session.key and run.number not in (session.key, _NO_RUN))

    def _after_run(self, run: RunRecord) -> list[Record]:
        before, self._run = self._run, run
        if run == before:
            return []
        if not self.session:  # the grid that was shown may have been another run's
            return [Clear()] if before and before.number not in (run.number, _NO_RUN) else []
        if self._is_other_run():
            self._sure, self.ignoring = False, moved_on(run.name)
        elif before or run.number == _NO_RUN or not self.session.key:
            self._sure, self._wiped = False, self._beat is not None
        return []

    def _after_heartbeat(self, beat: Heartbeat) -> list[Record]:
        self._beat = beat
        if not self.session and beat.flag in ("", "Finish"):
            return self._before_the_start(beat)
        if self.session and beat.flag:
            self._restarted |= self._wiped and beat.race_s < self.race_s - _JITTER_S
        if self._restarted or self._is_other_run() or (beat.flag and self._began_apart(beat)):
            self.ignoring = moved_on(self._run.name if self._run else "")
        elif not beat.flag:
            self.ignoring = "The feed shows no session."
        else:
            if beat.race_s >= self.race_s:
                self.race_s = beat.race_s
                self._start_of_day_s = (beat.time_of_day_s - beat.race_s) % _DAY_S
            return [*self._release(), beat]
        self._sure = False
        self._waiting.clear()
        return []

    def _began_apart(self, beat: Heartbeat) -> bool:
        """Whether the heartbeat's run began at another time of day than this race.

        A race clock that is stopped moves the start later, and one that is played fast, earlier.
        """
        if self._start_of_day_s is None:
            return False
        later_s = (beat.time_of_day_s - beat.race_s - self._start_of_day_s) % _DAY_S
        most_earlier_s = max(beat.race_s - self.race_s, 0.0) + 2 * _JITTER_S
        return self.race_s + _JITTER_S < later_s < _DAY_S - most_earlier_s

    def _before_the_start(self, beat: Heartbeat) -> list[Record]:
        """The entry and the grid are taken. Laps on the screen are an earlier session's."""
        self.ignoring = "The feed shows a session that has ended." if beat.flag else ""
        taken: list[Record] = [
            record
            for record in self._waiting
            if isinstance(record, Competitor)
            or (isinstance(record, ResultRecord) and not record.laps)
        ]
        self._waiting.clear()
        return [] if beat.flag else taken

    def _release(self) -> list[Record]:
        self._sure, self._wiped, self.ignoring = True, False, ""
        self._note_session()
        waited = list(self._waiting)
        self._waiting.clear()
        return waited

    def _note_session(self) -> None:
        noted = self.session or Session(protocol=PROTOCOL)
        run = (
            self._run
            if self._run and self._run.number != _NO_RUN
            else RunRecord(noted.key, noted.name)
        )
        start_s = self._start_of_day_s
        if start_s is not None and noted.start_of_day_s is not None:
            drift_s = abs(start_s - noted.start_of_day_s)
            start_s = start_s if drift_s > _JITTER_S else noted.start_of_day_s
        if not self.session or (*run, start_s) != (noted.key, noted.name, noted.start_of_day_s):
            self._board.tell(
                Session, protocol=PROTOCOL, key=run.number, name=run.name, start_of_day_s=start_s
            )
