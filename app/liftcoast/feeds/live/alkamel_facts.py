"""What the changes to Al Kamel's tree say about the race."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager

from liftcoast.facts.field import (
    MOST_MESSAGE_CHARACTERS,
    MOST_NAME_CHARACTERS,
    CarName,
    RaceControlMessage,
    Session,
)
from liftcoast.facts.timing import AirTemperature, Retirement
from liftcoast.feeds.live import alkamel_tree as rows
from liftcoast.feeds.live.adapter import printable
from liftcoast.feeds.live.alkamel_mapping import AlKamelMapping
from liftcoast.feeds.live.alkamel_tree import Branch, Tree, branch_at, changed_rows, channel_of
from liftcoast.feeds.live.scoreboard import Scoreboard, car_number, moved_on

PROTOCOL = "alkamel"
_AIR_STEP_C = 0.5


class TreeReader:
    """Merges each difference into the tree, and tells the scoreboard of the rows that it touched."""

    def __init__(
        self,
        board: Scoreboard,
        mapping: AlKamelMapping,
        skipping_bad: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._board, self._mapping, self._skipping_bad = board, mapping, skipping_bad
        self._zero_s: float | None = None
        """The caller's clock at race time zero. The feed has no heartbeat, so crossings set it."""
        self._air_c: float | None = None
        self.connect()

    def connect(self) -> None:
        """A connection begins with a snapshot, so nothing of the last one's tree is kept."""
        self.ignoring = ""
        self._tree, self._status = Tree(), rows.StatusRow()
        self._read_as: tuple[object, ...] | None = None
        self._order_changed = False
        self._attacking: dict[str, bool] = {}
        self._attacked: dict[str, tuple[int, bool]] = {}
        """Each car's lap in progress, and whether attack mode has run on it."""

    def apply(self, difference: Branch, now_s: float) -> None:
        self._forget_other_session(difference)
        self._tree.merge(difference)
        self._status = self._readable(rows.StatusRow, rows.STATUS, difference)
        info = self._readable(rows.SessionInfo, rows.INFO, difference)
        if not self._is_this_race(info):
            self._read_as = None
            return
        read_as = (info, self._status.session_start_time, self._started)
        if read_as != self._read_as:  # rows that could not be placed before may be now
            self._read_as, difference = read_as, self._tree.root
        self._names(difference)
        self._order_changed |= any(channel_of(difference, c) for c in (rows.STANDINGS, rows.GRID))
        if not self._started:
            return
        self._crossings(difference)
        self._analysed_laps(difference)
        self._attacks(difference)
        zero_s = now_s - self._board.latest_crossing_s
        self._zero_s = zero_s if self._zero_s is None else min(self._zero_s, zero_s)
        at_s = round(now_s - self._zero_s, 3)
        self._messages(difference)
        with self._skipping_bad():
            self._flag_and_length(at_s)
        with self._skipping_bad():
            self._weather(at_s)

    def settle(self, now_s: float) -> None:
        if not (self._order_changed and self._read_as):
            return
        grid = self._channel(rows.GRID)
        table = self._channel(rows.STANDINGS) or branch_at(grid, "positions") or grid
        standings = {}
        for key, branch in changed_rows(table, table):
            with self._skipping_bad():
                row = rows.StandingRow.of(branch)
                if row.position > 0:
                    standings[car_number(str(row.participant or key))] = row
        board = self._board
        whole = len({row.position for row in standings.values()}) == len(standings) and not any(
            row.lap_number == board.laps_done(car) + 1 for car, row in standings.items()
        )
        cars = sorted(standings, key=lambda car: standings[car].position)
        laps_down = {car: _laps_down(row) for car, row in standings.items()}
        self._order_changed = False  # so that an order which is refused is not tried again
        self._order_changed = not board.show_order(cars, laps_down, whole, now_s)
        for car, row in standings.items():
            if self._started and row.status in self._mapping.retired:
                board.tell(Retirement, car=car, lap=board.laps_done(car))

    @property
    def _started(self) -> bool:
        return self._board.shown.get(Session, PROTOCOL) is not None

    def _channel(self, channel: str) -> Branch:
        return channel_of(self._tree.root, channel)

    def _readable(self, kind: type[rows.R], channel: str, difference: Branch) -> rows.R:
        """Every line rests on this row, so a value that cannot be read is dropped from it."""
        branch = self._channel(channel)
        for key in channel_of(difference, channel).keys() & branch.keys():
            value = branch.pop(key)
            with self._skipping_bad():
                kind.of({key: value})
                branch[key] = value
        return kind.of(branch)

    def _forget_other_session(self, difference: Branch) -> None:
        """A new session's name may come before the last one's laps are deleted."""
        old, new = (
            channel_of(t, rows.INFO).get("sessionDbId") for t in (self._tree.root, difference)
        )
        if None not in (old, new) and old != new:
            for channel in (rows.CROSSINGS, rows.LAPS, rows.MESSAGES):
                self._tree.merge(rows.under(channel, None))

    def _is_this_race(self, info: rows.SessionInfo) -> bool:
        key, name = (
            printable(str(text), MOST_NAME_CHARACTERS) for text in (info.session_db_id, info.name)
        )
        session, self.ignoring = self._board.shown.get(Session, PROTOCOL), ""
        if info.session_db_id is None:
            self.ignoring = "The feed shows no session."
        elif session:
            self.ignoring = "" if key == session.key else moved_on(name)
        elif info.type != "RACE":
            self.ignoring = f"The feed shows {name or 'a session'}, which is not a race."
        elif self._status.is_finished:
            self.ignoring = "The feed shows a session that has ended."
        elif self._status.is_session_running or (
            self._channel(rows.STATUS)
            and (self._channel(rows.CROSSINGS) or self._channel(rows.LAPS))
        ):
            self._board.tell(Session, protocol=PROTOCOL, key=key, name=name)
        return not self.ignoring

    def _changed(self, difference: Branch, channel: str) -> list[tuple[str, Branch]]:
        return list(changed_rows(self._channel(channel), channel_of(difference, channel)))

    def _names(self, difference: Branch) -> None:
        for key, branch in self._changed(difference, rows.ENTRY):
            with self._skipping_bad():
                entry = rows.Entry.of(branch)
                name = entry.name or f"{entry.first_name} {entry.last_name}"
                car = car_number(str(entry.number or key))
                self._board.tell(CarName, car=car, name=printable(name, MOST_NAME_CHARACTERS))

    def _attacks(self, difference: Branch) -> None:
        if not (attack := self._mapping.attack):
            return
        for key, branch in self._changed(difference, attack.channel):
            car = str(branch.get("participant", key))
            self._attacking[car] = branch.get(attack.key) in attack.running
            if self._attacking[car]:
                self._attacked[car] = (self._board.laps_done(car) + 1, True)
            elif not self._board.latest_crossing_s:
                self._attacked.setdefault(car, (1, False))

    def _cross(self, car: str, lap: int, at_ms: float, live: bool, pit: bool | None) -> None:
        """Attack mode is known only for a lap whose start was seen `live`, not in a snapshot."""
        if lap < 1:
            return
        attack = None
        if self._mapping.attack and lap > self._board.laps_done(car):
            watched_lap, attacked = self._attacked.pop(car, (0, None))
            attack = attacked if watched_lap == lap else None
            if live and car in self._attacking:
                self._attacked[car] = (lap + 1, self._attacking[car])
        self._board.cross(car, lap, at_ms / 1000, attack=attack, pit=pit)

    def _crossings(self, difference: Branch) -> None:
        latest = self._channel(rows.CROSSINGS)
        if "participant" in latest:
            events = [latest] if channel_of(difference, rows.CROSSINGS) else []
        else:
            events = [branch for _, branch in self._changed(difference, rows.CROSSINGS)]
        for event in events:
            with self._skipping_bad():
                row = rows.LineCrossing.of(event)
                car = car_number(str(row.participant))
                self._cross(car, row.lap_number, row.elapsed_time, True, row.is_pit)

    def _analysed_laps(self, difference: Branch) -> None:
        if (start_ms := self._status.session_start_time) is None:
            return
        changes = channel_of(difference, rows.LAPS)
        for car, branch in self._changed(difference, rows.LAPS):
            laps = branch_at(changes, car, "laps")
            for lap, change in laps.items():
                with self._skipping_bad():
                    row = rows.AnalysedLap.of(branch_at(branch, "laps", lap))
                    if change is None:
                        self._board.strike(car_number(car), int(lap))
                    elif row.start_time is not None and row.time > 0:
                        at_ms = row.start_time + row.time - start_ms
                        self._cross(car_number(car), int(lap), at_ms, len(laps) <= 2, None)

    def _messages(self, difference: Branch) -> None:
        for _, branch in self._changed(difference, rows.MESSAGES):
            with self._skipping_bad():
                row = rows.Message.of(branch)
                start_ms = self._status.session_start_time or row.day_time
                if text := printable(row.text, MOST_MESSAGE_CHARACTERS):
                    at_s = max(row.day_time - start_ms, 0) / 1000
                    self._board.tell(RaceControlMessage, text=text, at_s=at_s)

    def _flag_and_length(self, at_s: float) -> None:
        status, board = self._status, self._board
        if spelled := printable(status.current_flag, 40):
            flag = "chequered" if status.is_finished else self._mapping.flags.get(spelled)
            board.show_flag(flag or "unknown", spelled, at_s)
        # In a race of a time and then some laps, finalLaps may be only those last laps.
        if "TIME" not in status.final_type.upper() and status.final_laps:
            board.show_race_laps(status.final_laps)
        elif status.final_time > 0:
            run_ms = 1000 * at_s
            if status.is_session_running is False and status.stop_time:
                run_ms = status.stop_time - (status.session_start_time or 0)
            left_ms = status.final_time - (run_ms - status.stopped_milli_seconds)
            board.show_clock(round(max(left_ms, 0) / 1000, 3), at_s)

    def _weather(self, at_s: float) -> None:
        air_c = rows.WeatherRow.of(self._channel(rows.WEATHER)).ambient_temperature
        if air_c is not None and (self._air_c is None or abs(air_c - self._air_c) >= _AIR_STEP_C):
            self._air_c = air_c
            self._board.tell(AirTemperature, ambient_c=air_c, at_s=at_s)


def _laps_down(row: rows.StandingRow) -> int:
    """A gap of laps comes as a count, or in place of the time as text such as "1 L"."""
    in_place = re.fullmatch(r"\W*(\d{1,3}) ?L\w*", str(row.gap_first_time), re.IGNORECASE)
    counted = re.fullmatch(r"\W*(\d{1,3})\D*", str(row.gap_first_laps))
    return max((int(found[1]) for found in (in_place, counted) if found), default=0)
