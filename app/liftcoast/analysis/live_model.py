"""The state behind the Live tab: the open race, its feed, and any replay. It knows nothing of Qt."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from liftcoast.analysis.live_view import LiveView, Storage
from liftcoast.analysis.reference_plan import ReferenceCache
from liftcoast.analysis.scenario import Scenario
from liftcoast.analysis.strategy import plan_scenario
from liftcoast.bundle.bundle import Bundle
from liftcoast.errors import InputError
from liftcoast.facts.decisions import ReferencePlan
from liftcoast.facts.field import FollowedFeed
from liftcoast.facts.timing import FlagShown
from liftcoast.pitwall.advice import Advice
from liftcoast.pitwall.briefing import Briefing, brief, says_the_same
from liftcoast.pitwall.data_folder import DataFolder
from liftcoast.pitwall.following import Following
from liftcoast.pitwall.keys import Keys
from liftcoast.pitwall.past_race import PastRace, read_past_race
from liftcoast.pitwall.race import Race
from liftcoast.pitwall.ranking import RankingJob
from liftcoast.pitwall.replay import Replay
from liftcoast.pitwall.rival_notes import rival_facts
from liftcoast.planning.plan import PlannedLap

if TYPE_CHECKING:
    from liftcoast.feeds.live.alkamel_link import AlKamelLink


class Entered(NamedTuple):
    """What became of a typed lap."""

    lap: int
    doubts: tuple[str, ...]
    """If there are any, it was not recorded."""


class _Replayed(NamedTuple):
    past: PastRace
    calls: list[Advice]
    step: int = 0


class _ReadOut(NamedTuple):
    """A car's call as it is on screen."""

    advice: Advice
    job: RankingJob | None
    ranking: bool
    """Whether the job was still to be run."""
    replaced: PlannedLap | None = None


class LiveModel:
    """Use it from one thread. A feed calls `wake` from another, when `catch_up` has work to do."""

    def __init__(
        self,
        folder: DataFolder,
        wake: Callable[[], object] = lambda: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.folder, self.clock, self._wake = folder, clock, wake
        self._open: tuple[Keys, Following] | None = None
        self._replayed: _Replayed | None = None
        self._questioned: object = None
        self._notices: tuple[str, ...] = ()
        self._saved: tuple[int, float] | None = None
        self._calls: dict[str, _ReadOut] = {}
        self._briefing: Briefing | None = None
        self._reference = ReferenceCache()
        self._shown: object = None
        self._was_watching = False

    @property
    def race(self) -> Race:
        return self._opened()[0].race

    @property
    def keys(self) -> Keys:
        """For the race itself. A replay takes none."""
        if self._replayed:
            raise InputError("This is a replay. Go back to the race, or practise from here.")
        return self._opened()[0]

    @property
    def following(self) -> Following:
        return self._opened()[1]

    def new_race(self, event: str | Path, cars: Sequence[str] = ()) -> None:
        self._change_to(self.folder.new_race(Bundle(event), cars))

    def start_again(self, cars: Sequence[str] = ()) -> None:
        """A new race on the bundle of the present one."""
        self._change_to(self.folder.new_race(self.race.bundle, cars))

    def open_race(self, path: Path, resume_feed: bool = True) -> None:
        """It follows its feed again, if it had one. If it cannot be opened, the present one stays."""
        log = self._open and self.race.log
        if log and path.exists() and log.path.exists() and path.samefile(log.path):
            self.leave_replay()  # a second hold on the file could only watch the first
        else:
            self._change_to(self.folder.open_race(path))
            if resume_feed:
                self._resume_feed()

    def enter(self, lap: int | None, fields: Mapping[str, Any]) -> Entered:
        """An entry that was questioned is confirmed by making the very same one again."""
        keys = self.keys
        entry = keys.car, lap, dict(fields)
        confirmed, self._questioned = self._questioned == entry, None
        lap = keys.lap_of(fields) if lap is None else lap
        if doubts := keys.enter(lap, fields, confirmed):
            self._questioned = entry
        return Entered(lap, doubts)

    def note_rival(self, note: str) -> None:
        race = self.keys.race
        race.tell(*rival_facts(race, note))

    def choose_reference(self, scenario: Scenario, changes: dict[str, Any]) -> None:
        race = self.keys.race
        plan_scenario(race.bundle, scenario, changes)  # so that a bad one is never stored
        race.tell(ReferencePlan(scenario=msgspec.to_builtins(scenario), changes=changes))

    def follow(self, address: str, speed: float = 1.0) -> None:
        self.following.start(address, speed)
        self._notices = ()

    def accept_certificate(self, fingerprint: str) -> None:
        self._login().accept_certificate(fingerprint)

    def give_password(self, password: str) -> None:
        self._login().give_password(password)

    @property
    def feed_waiting(self) -> bool:
        """Whether `catch_up` has more to take."""
        return self._open is not None and self.following.waiting

    def open_replay(self, path: Path) -> None:
        event = self.race.bundle.address if self._open else None
        past = read_past_race(path, default_event=event)
        self._replayed = _Replayed(past, list(Replay(past)))

    def step_replay(self, step: int) -> None:
        if replayed := self._replayed:
            self._replayed = replayed._replace(step=min(step, len(replayed.calls) - 1))

    def leave_replay(self) -> None:
        self._replayed = None

    def practise(self) -> None:
        """Start a new race from the replay's laps so far. It follows no feed."""
        if replayed := self._replayed:
            past = replayed.past
            entries = [
                tuple(fact for fact in entry if not isinstance(fact, FollowedFeed))
                for entry in past.entries_until(replayed.step)
            ]
            self._change_to(self.folder.new_race(past.bundle, past.cars, entries))

    def catch_up(self, with_file: bool = True) -> bool:
        """Take what the feed or another window has told, and save what is unsaved.

        True if the race no longer stands as the last view showed it.
        """
        if not self._open:
            return False
        if with_file:
            self.race.catch_up()
        if self._was_watching and not self.race.watching:
            self._was_watching, self._calls = False, {}
            self._resume_feed()
        self.following.take()
        ranked = any(call.ranking and call.job and call.job.done for call in self._calls.values())
        return not self._replayed and (ranked or self._shown != self._standing())

    def view(self) -> LiveView | None:
        """None while nothing is open. Its calls go into the log as read out."""
        if replayed := self._replayed:
            advice = replayed.calls[replayed.step]
            return self._view_of({advice.car: advice}, advice.car)._replace(
                notices=replayed.past.warnings, replay_steps=len(replayed.calls) - 1
            )
        if not self._open:
            return None
        keys, following = self._open
        race, status = keys.race, following.status
        self._shown = self._standing()  # so that a view that fails is not tried again and again
        earlier, self._calls = self._calls, {}
        self._calls = {car: self._read_out(car, earlier.get(car)) for car in race.facts.team}
        calls = {car: call.advice for car, call in self._calls.items()}
        view = self._view_of(calls, keys.car, race.facts.get(ReferencePlan))
        self._shown = self._standing()
        return view._replace(
            field=following.field(max(advice.count.likeliest for advice in calls.values())),
            feed_flag=_feed_flag(race),
            next_lap=keys.next_lap,
            storage=self._storage(),
            neutralised_at=keys.neutralised_at,
            asks_flag_time=not race.watching and keys.lost_track_of_flag,
            feed=following.address,
            link=following.link,
            bad_lines=status.bad_lines if status else 0,
            notices=self._notices,
            jobs={car: call.job for car, call in self._calls.items() if call.job},
            ranking=tuple(car for car, call in self._calls.items() if call.ranking),
            replaced={car: call.replaced for car, call in self._calls.items() if call.replaced},
        )

    def save(self) -> Storage:
        """Write all that has been told. It is a step of its own, so no call waits for the disk."""
        if not (self._open and (log := self.race.log)):
            return Storage()
        if log.writing:
            log.save()
        if log.problem or not log.writing:
            return self._storage()
        if self._saved is None or self._saved[0] != len(self.race.entries):
            self._saved = len(self.race.entries), self.clock()
        return Storage(saved_at=self._saved[1])

    def close(self) -> None:
        if self._open:
            self.following.close()
            self.race.close()
        self._open = None

    def _opened(self) -> tuple[Keys, Following]:
        if self._open is None:
            raise InputError("No race is open. Start one from the Race menu.")
        return self._open

    def _login(self) -> "AlKamelLink":
        from liftcoast.feeds.live.alkamel_link import AlKamelLink  # only it needs TLS

        if not isinstance(link := self.following.link, AlKamelLink):
            raise InputError("Only an Al Kamel feed has a login. Connect to one first.")
        return link

    def _change_to(self, race: Race) -> None:
        self.close()
        self._open = Keys(race, lambda: self.clock()), Following(race, self._wake)
        self._replayed = self._questioned = self._saved = None
        self._was_watching, self._calls = race.watching, {}
        if race.log:
            race.log.saves_at_once = False
        self._notices = (race.log.notice,) if race.log and race.log.notice else ()

    def _resume_feed(self) -> None:
        try:
            self.following.resume()
        except InputError as error:
            self._notices += (f"The feed could not be followed again: {error}",)

    def _read_out(self, car: str, earlier: _ReadOut | None) -> _ReadOut:
        """Most of a feed's facts leave a call as it is, and then it is not issued again."""
        quickest, job = self.race.advice(car), self.race.ranking_job(car)
        ranking = job is not None and not job.done
        holds = earlier and (ranking or (job is earlier.job and not earlier.ranking))
        if earlier and holds and says_the_same(quickest, earlier.advice.quickest):
            return earlier._replace(job=job, ranking=ranking)
        advice, replaced = self.race.issue(car, read_out=True), None
        if earlier and earlier.advice.quickest.planned is quickest.planned:
            before, now = earlier.advice.printed.call, advice.printed.call
            replaced = earlier.replaced if _as_radioed(before) == _as_radioed(now) else before
        return _ReadOut(advice, job, ranking, replaced)

    def _view_of(
        self, calls: dict[str, Advice], car: str, chosen: ReferencePlan | None = None
    ) -> LiveView:
        for advice in calls.values():
            _ = advice.printed, advice.options  # cached here, away from the window's thread
        self._briefing = brief(calls[car], self._briefing)
        return LiveView(self._briefing, self._reference.plan(calls[car], chosen), calls)

    def _standing(self) -> object:
        """It changes whenever a new view would differ from the last."""
        race, status = self.race, self.following.status
        feed = status and (status.state, status.reason, status.needs, status.bad_lines)
        return len(race.entries), self._storage(), feed

    def _storage(self) -> Storage:
        return Storage(self.race.log.problem if self.race.log else None, self.race.watching)


def _as_radioed(call: PlannedLap | None) -> object:
    return call and (round(call.epl_kwh, 2), call.attack, call.attack_s, call.boost_kwh)


def _feed_flag(race: Race) -> str | None:
    shown = (fact for fact in race.facts.of(FlagShown) if fact.source == "feed")
    last = max(shown, key=lambda fact: fact.at_s, default=None)
    return last.flag if last else None
