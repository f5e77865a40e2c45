"""The Live tab's waiting times. Run with `pytest tests/benchmarks/test_window.py -s` on a quiet machine.

These print figures; they assert only that the timed work was really done, and that nothing was lost.
"""

import json
import os
import random
import subprocess
import sys
import threading
import time
from collections import defaultdict
from itertools import cycle

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication, QGraphicsView
from tests.feeds.live.conftest import Lines, Server
from tests.gui.test_kills import kill_while_migrating, kill_while_typing

from liftcoast.analysis.launch import Launch
from liftcoast.analysis.live_studies import PLACES
from liftcoast.bundle.bundle import shipped_events
from liftcoast.feeds.live.opening import DEMO_CARS, DEMO_EVENT, DEMO_FEED, DEMO_FILE

RACES = 8
FEED_SPEED = 10
WHAT_IFS = ("sc", "+1", "push 3", "sc 2", "attack", "hot 2", "save 3", "pit", "rain")
LAUNCH = """
import sys
from PySide6.QtWidgets import QApplication
from liftcoast.cli import main
from liftcoast.gui.live.tab import LiveTab
show = LiveTab._show
def announce(self, view):
    show(self, view); self.repaint(); print("call", flush=True)
LiveTab._show = announce
main(sys.argv[1:])
"""


def clocks():
    """The wall clock is the measure. Processor time tells a busy machine from a slow program."""
    return np.array([time.perf_counter(), time.process_time()])


def spread(times_s):
    (median, _), (high, high_cpu), (worst, _) = 1e3 * np.percentile(times_s, [50, 99, 100], axis=0)
    return (
        f"{median:.0f} ms at the median, {high:.0f} ms at the 99th percentile "
        f"({high_cpu:.0f} ms of processor time), {worst:.0f} ms at worst, of {len(times_s)}"
    )


def wait_for_view(window):
    """In Qt's own loop, as the program does."""
    loop = QEventLoop()
    window.live.shown.connect(loop.quit)
    while not window.live.is_fresh:
        loop.exec()
    window.live.shown.disconnect(loop.quit)


def repaint(window):
    """Plots are painted in passes of their own, which `repaint` alone does not wait for."""
    for _ in range(2):
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        for view in window.findChildren(QGraphicsView):
            QApplication.sendPostedEvents(view.scene())
        QApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)
    window.repaint()


@pytest.fixture
def enter(window, qtbot):
    """Type a lap, and return the time from Enter until the whole window has been painted."""

    def timed_entry(**typed):
        for name, figure in typed.items():
            window.live.entry.boxes[name].clear()
            window.live.entry.boxes[name].insert(f"{figure:.{2 if name == 'energy' else 1}f}")
        began = clocks()
        qtbot.keyClick(window.live.entry.boxes["energy"], Qt.Key.Key_Return)
        assert not window.live.is_fresh
        wait_for_view(window)
        repaint(window)
        return clocks() - began

    return timed_entry


@pytest.mark.parametrize("event", shipped_events())
def test_enter_to_repainted_screen(window, enter, spin_until, event):
    """Whole races in different weather, with a driver who misses. Every other has a safety car."""
    live, rng, times_s = window.live, random.Random(0), []
    for race in range(RACES):
        window.start(Launch(event))
        live.act(lambda keys: keys.amend(ambient_c=round(rng.uniform(18, 34), 1)))
        spin_until(lambda: live.is_fresh)
        slow_from, clock_s = rng.randrange(3, 24) if race % 2 else 0, 0.0
        while call := (advice := live.view.advice).printed.call:
            if slow_from and call.lap in (slow_from, slow_from + 2):
                live.entry.keys["SC" if call.lap == slow_from else "green"].click()
                spin_until(lambda: live.is_fresh)
                call = live.view.advice.printed.call or call
            now, slow = advice.situation, live.view.advice.outlook.flag == "sc"
            lap_s = now.rules.neutralisation.lap_s if slow else call.lap_time_s
            used_kwh = now.rules.neutralisation.lap_kwh if slow else call.epl_kwh
            left_kwh = now.energy.left_kwh - used_kwh + (call.boost_kwh or 0)
            clock_s += lap_s
            typed = {
                "energy": max(left_kwh + rng.gauss(0, 0.02), 0),
                "battery_c": (now.battery_c if slow else call.battery_c) + rng.gauss(0, 0.1),
                "lap_time": lap_s + rng.gauss(0, 0.2),
                "leader_clock": clock_s,
            }
            times_s.append(enter(**typed))
            if live.view.advice.lap < call.lap:  # it was questioned, and is confirmed
                times_s.append(enter(**typed))
            assert live.view.advice.lap == call.lap
    print(f"\nEnter to repaint, {event}: {spread(times_s)}", end="")


@pytest.mark.parametrize("event", shipped_events())
def test_launch_to_first_call(window, enter, spin_until, event):
    window.start(Launch(event))
    spin_until(lambda: window.live.is_fresh)
    while call := window.live.view.advice.printed.call:
        enter(energy=call.energy_kwh, battery_c=call.battery_c, lap_time=call.lap_time_s)
    window.close()
    for label, arguments in (("finished race", []), ("new race", ["--event", event])):
        times_s = []
        for _ in range(5):
            began, command = time.perf_counter(), [sys.executable, "-c", LAUNCH, *arguments]
            with subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            ) as run:
                assert run.stdout.readline() == b"call" + os.linesep.encode()
                times_s.append(time.perf_counter() - began)
                megabytes = psutil.Process(run.pid).memory_info().rss / 1e6
                run.kill()
        print(f"\nLaunch, {event}, {label}: {np.median(times_s):.2f} s, {megabytes:.0f} MB", end="")


def serve_race(server, sent_at):
    """The shipped race of 22 cars as RMonitor sends it, with a heartbeat every race second."""
    told = map(json.loads, DEMO_FILE.read_text("utf-8").splitlines())
    facts = [fact for fact in told if fact["kind"] in ("crossing", "flag")]
    beats = [{"kind": "beat", "at_s": second} for second in range(int(facts[-1]["at_s"]))]
    lines, flag, last, began = Lines(), "Green ", {}, time.perf_counter()
    server.send('$B,5,"Race"\r\n')
    for fact in sorted(facts + beats, key=lambda fact: fact["at_s"]):
        at_s = fact["at_s"]
        time.sleep(max(began + at_s / FEED_SPEED - time.perf_counter(), 0))
        if fact["kind"] == "crossing":
            car, lap = fact["car"], fact["lap"]
            lap_s, last[car] = at_s - last.get(car, (0, 0))[1], (-lap, at_s)
            place = sorted(last, key=last.get).index(car) + 1
            sent_at[car, lap] = clocks()
            server.send(lines.lap(place, car, lap, at_s, lap_s))
        else:
            flag = {"sc": "Yellow", "fcy": "Yellow", "green": "Green "}.get(fact.get("flag"), flag)
            server.send(lines.beat(int(at_s), flag))


def test_a_whole_race_at_ten_times_its_rate(window, enter, spin_until):
    """Two cars. Readings are typed, and typed again, at moments that owe nothing to the feed."""
    live, server, rng = window.live, Server(), random.Random(0)
    sent_at, crossings_s, entries_s, most_bytes = {}, [], [], 0

    def note_crossings():
        done = {car.car: car.laps.done for car in live.view.field.cars}
        if shown := [key for key in list(sent_at) if done.get(key[0], 0) >= key[1]]:
            repaint(window)
            crossings_s.extend(clocks() - sent_at.pop(key) for key in shown)

    window.start(Launch(DEMO_EVENT, None, DEMO_CARS, server.address))
    spin_until(lambda: live.is_fresh)
    live.shown.connect(note_crossings)
    (serving := threading.Thread(target=serve_race, args=(server, sent_at))).start()
    while serving.is_alive():
        QTimer.singleShot(rng.randrange(200, 1200), (loop := QEventLoop()).quit)
        loop.exec()
        advice = live.view.advice
        if advice.lap and advice.plan.laps:
            now = advice.situation
            typed = {"energy": now.energy.left_kwh + rng.gauss(0, 0.02), "lap": advice.lap}
            entries_s.append(enter(**typed, battery_c=now.battery_c + rng.gauss(0, 0.1)))
        live.entry.keys["car"].click()
        spin_until(lambda: live.is_fresh)
        most_bytes = max(most_bytes, psutil.Process().memory_info().rss)
    spin_until(lambda: not sent_at)
    server.close()
    print(f"\nCrossing to repaint: {spread(crossings_s)}")
    print(f"Enter to repaint: {spread(entries_s)}\nMemory: {most_bytes / 1e6:.0f} MB at most")
    assert len(live.view.field.cars) == 22 and len(entries_s) > 200


def test_ranked_options_and_what_ifs(window, enter, qtbot):
    """The shipped race with two cars, lap by lap. A reading is typed while each ranking runs."""
    live, rng, lines = window.live, random.Random(0), cycle(WHAT_IFS)
    times_s = defaultdict(list)

    def timed(label, began, is_shown):
        loop = QEventLoop()
        signals = live.shown, live.studies.changed
        for signal in signals:
            signal.connect(loop.quit)
        while not (live.is_fresh and is_shown()):
            loop.exec()
        for signal in signals:
            signal.disconnect(loop.quit)
        repaint(window)
        times_s[label].append(clocks() - began)

    window.start(Launch(DEMO_EVENT, None, DEMO_CARS, DEMO_FEED, 0.01))
    wait_for_view(window)
    studies, car = live.studies, live.view.advice.car
    while len((advice := live.view.advice).plan.laps) > 3:
        began = clocks()
        live.view.link.step(car)
        timed("A lap's facts to the plain call", began, lambda: live.view.advice.lap > advice.lap)
        if car not in live.view.jobs:
            continue
        timed("A lap's facts to ranked options", began, lambda: car not in live.view.ranking)
        assert live.view.advice.options.ranked[0].outcome
        for _ in range(3):
            energy_kwh = live.view.advice.situation.energy.left_kwh + rng.gauss(0, 0.02)
            entry_s = enter(energy=energy_kwh, lap=live.view.advice.lap)
            times_s["Enter to repaint while ranking"].append(entry_s)
            qtbot.wait(rng.randrange(30, 200))
        live.entry.clear()
        live.entry.what_if.click()
        live.what_if.line.setText(next(lines))
        began = clocks()
        qtbot.keyClick(live.what_if.line, Qt.Key.Key_Return)
        timed("What-if to its answer", began, lambda: studies.answer or studies.refusal)
        if studies.answer and car in live.view.jobs:
            timed("What-if to its places", began, lambda: studies.field.current(PLACES))
        live.what_if.drop.click()
    for label, found_s in times_s.items():
        print(f"\n{label}: {spread(found_s)}", end="")
    assert len(times_s["A lap's facts to ranked options"]) > 20
    assert len(times_s["What-if to its places"]) > 15


def test_a_hundred_kills(tmp_path):
    laps, early = kill_while_typing(100), kill_while_migrating(25, tmp_path)
    print(f"\n100 kills while typing: all {laps} confirmed laps were kept", end="")
    print(f"\n25 kills from the start of a migration, {early} before its end: none lost a lap")
    assert laps >= 100 and early
