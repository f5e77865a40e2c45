"""The loop of `liftcoast live`: take what has come, issue the calls, and print what changed."""

import re
import sys
import threading
from argparse import Namespace
from contextlib import closing, suppress

from liftcoast.bundle.bundle import DEFAULT_EVENT
from liftcoast.cli.live_input import StandardInput, log_in
from liftcoast.cli.options import changes_from, print_json
from liftcoast.errors import InputError, print_warnings
from liftcoast.facts.kinds import row_facts
from liftcoast.facts.laps import LapDone
from liftcoast.fault_log import data_folder
from liftcoast.feeds.live.address import parse_address
from liftcoast.feeds.live.alkamel_link import AlKamelLink
from liftcoast.feeds.live.json_lines import JsonLines
from liftcoast.feeds.live.login import Pins
from liftcoast.feeds.live.opening import DEMO_CARS, DEMO_EVENT, DEMO_FEED, stored_address
from liftcoast.feeds.live.rehearsal import Rehearsal
from liftcoast.pitwall.following import Following
from liftcoast.pitwall.opening import open_race
from liftcoast.pitwall.race import Race
from liftcoast.reports.call import warnings
from liftcoast.reports.field import feed_text
from liftcoast.reports.live import LiveReport
from liftcoast.stopping import on_stop

_LOOK_EVERY_S = 0.2
"""Nothing wakes the loop when a feed falls silent, so it looks this often."""


def follow(options: Namespace) -> None:
    woken, stopped = threading.Event(), threading.Event()
    feed = DEMO_FEED if options.demo else options.feed and stored_address(options.feed)
    with closing(_opened(options)) as race, closing(Following(race, woken.set)) as following:
        try:
            _connect(following, feed, options)
        except KeyboardInterrupt:
            return
        screen = _Screen(following, options.json)
        with on_stop(lambda *_: stopped.set()):  # never in the middle of saving a fact
            if following.link or not options.json:
                screen.show()
            _run(following, screen, woken, stopped)
        screen.show(last=True)


def _opened(options: Namespace) -> Race:
    event, cars = options.event, options.car
    if options.demo:
        event, cars = event or DEMO_EVENT, cars or DEMO_CARS
    if not (options.log and options.log.exists()):
        event = event or DEFAULT_EVENT
    grid = {"ambient_c": options.ambient, "battery_c": options.battery}
    row = {"lap": 0, "changes": changes_from(options), **grid}
    facts = [fact for car in cars or [None] for fact in row_facts(row | {"car": car})]
    race = open_race(event, cars, options.log, [f for f in facts if not isinstance(f, LapDone)])
    if race.watching:
        race.close()
        raise InputError(f"{options.log} is open in another window")
    return race


def _connect(following: Following, feed: str | None, options: Namespace) -> None:
    if options.no_feed:
        following.stop()
    address = feed or following.address
    if options.fingerprint:
        if not (address or "").startswith("alkamel://"):
            raise InputError("--fingerprint needs an alkamel:// feed")
        Pins(data_folder()).pin(parse_address(address or ""), options.fingerprint)
    if address:
        following.start(address, options.speed)
        if not following.race.facts.team[0]:
            print_warnings(["No --car is named, so the call takes no lap times from the feed."])
    if isinstance(following.link, AlKamelLink):
        log_in(following.link)


def _run(
    following: Following, screen: "_Screen", woken: threading.Event, stopped: threading.Event
) -> None:
    typed, lines, link = StandardInput(woken.set), JsonLines(), following.link
    skipped = 0
    while not stopped.is_set():
        woken.clear()
        if following.take() or screen.feed_changed:
            screen.show(behind=following.waiting)
        taken = list(lines.split(typed.take()))
        for number, line in enumerate([*taken, None], 1):
            if stopped.is_set():
                return
            try:
                if line and following.race.tell(*lines.read([line], 0.0)):
                    screen.show(behind=number < len(taken) or typed.waiting)
            except InputError as error:
                print_warnings([f"A line is skipped: {error}"])
            if lines.bad_lines > skipped:
                skipped = lines.bad_lines
                print_warnings([f"A line is skipped: {lines.last_complaint}"])
        if following.waiting or typed.waiting:
            continue
        screen.show_if_unranked()
        played = isinstance(link, Rehearsal) and link.ended
        input_ends_it = link is None or typed.is_pipe or played
        if (typed.ended and input_ends_it) or (played and typed.is_terminal):
            return
        following.race.catch_up()
        woken.wait(_LOOK_EVERY_S)


class _Screen:
    """Issues the calls as it prints them, because a printed call is one that the driver is told."""

    def __init__(self, following: Following, as_json: bool) -> None:
        self._following, self._as_json = following, as_json
        self._shown: dict[object, object] = {}
        self._behind = False

    @property
    def feed_changed(self) -> bool:
        status = self._following.status
        return status is not None and self._shown.get("feed") != (status.state, status.reason)

    def show_if_unranked(self) -> None:
        race, was_behind, self._behind = self._following.race, self._behind, False
        with suppress(InputError):  # the last showing has told of it
            jobs = map(race.ranking_job, race.facts.team if was_behind else ())
            if any(job and not job.done for job in jobs):
                self.show()

    def show(self, last: bool = False, behind: bool = False) -> None:
        """While it is `behind` its input, the options of laps that have gone by are not ranked."""
        self._behind = behind
        report = self._report(rank=not behind)
        status = report.status
        feed_changed = status and self._is_new("feed", (status.state, status.reason))
        if self._as_json:
            print_json([report.as_json()])
        else:
            if status and feed_changed:
                print(f"{feed_text(status)}. {status.reason}".strip())
            self._show_text(report, last)
        sys.stdout.flush()

    def _show_text(self, report: LiveReport, last: bool) -> None:
        # The field is printed once a lap, when the last car that is running has crossed the line.
        on_lead_lap = [car for car in report.field.cars if car.running and not car.laps_down]
        lap = min((car.laps.done for car in on_lead_lap), default=0)
        if report.field.cars and (last or (lap > 1 and self._is_new("field", lap))):
            print("", report.field_text(), "", sep="\n")
        for car, advice in report.advices.items():
            text, cautions = report.call_text(car), warnings(advice)
            # A warning whose figures tick on, as under a safety car, is not a new one.
            if self._is_new(("call", car), (text, re.sub(r"\d", "", str(cautions)))) or last:
                print(text, *cautions, sep="\n    ")
        if self._is_new("warnings", report.warnings):
            for warning in report.warnings:
                print(warning)

    def _is_new(self, part: object, value: object) -> bool:
        is_new, self._shown[part] = self._shown.get(part) != value, value
        return is_new

    def _report(self, rank: bool) -> LiveReport:
        following, advices, faults = self._following, {}, {}
        race = following.race
        for car in race.facts.team:
            try:
                advices[car] = race.issue(car, read_out=True, rank=rank)
            except InputError as error:
                faults[car] = str(error)
        laps = max((advice.count.likeliest for advice in advices.values()), default=None)
        unsaved = race.log.problem if race.log else None
        return LiveReport(
            race.rules, advices, faults, following.status, following.field(laps), unsaved
        )
