"""Each feature timed through each interface. Run with `pytest tests/benchmarks -s` on a quiet machine.

These print figures; they assert only that the timed work was really done.
"""

import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
from PySide6.QtCore import QTimer

from liftcoast import api
from liftcoast.analysis.launch import Launch
from liftcoast.analysis.risk import Assumptions, batch_risk, live_risk
from liftcoast.analysis.wrong_weather import wrong_weather
from liftcoast.bundle.bundle import shipped_events
from liftcoast.errors import InputError
from liftcoast.feeds.lap_log import read_lap_log
from liftcoast.feeds.timing import read_timing
from liftcoast.planning.attack_timing import attack_timing_costs_s


def timed(label, work, repeats=1):
    times_s = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        times_s.append(time.perf_counter() - began)
    print(f"\n{label}: {1e3 * np.median(times_s):,.1f} ms", end="")
    return result


def test_commands(root, write, tmp_path):
    examples = root / "docs/examples"
    header, *_ = (examples / "states.csv").read_text().splitlines()
    many = write(
        "\n".join(
            [header, *(f"20,{28 + n / 250},{30 + n / 150},{15 + n / 40},1,0" for n in range(1000))]
        )
    )
    for label, arguments in {
        "plan": ["plan"],
        "plan --json": ["plan", "--json"],
        "plan, Pit Boost": ["plan", "--event", "monaco-gen4"],
        "plan, 1,000 states": ["plan", "--json", "--states", many],
        "compare, 16": ["compare"],
        "compare, 16 to PDF": ["compare", "--export", tmp_path / "a.pdf"],
        "compare, 16 to XLSX": ["compare", "--export", tmp_path / "a.xlsx"],
        "replay, 8 laps": ["replay", examples / "lap_log.csv", "--event", "marrakesh-2020"],
        "debrief to PDF": [
            *("debrief", root / "tests/reference/races/monaco-gen4_safety-car.csv"),
            *("--event", "monaco-gen4", "--export", tmp_path / "a.pdf"),
        ],
        "practice": ["practice", "--timing", examples / "lap_analysis.csv"],
    }.items():
        command = [sys.executable, "-m", "liftcoast", *arguments]
        assert timed(
            f"liftcoast {label}", lambda command=command: subprocess.check_output(command), 3
        )


def test_the_compare_tab(window, spin_until, tmp_path):
    window.start(Launch("marrakesh-paper"))
    spin_until(lambda: window.live.view)
    beats, heartbeat = [], QTimer(interval=1)
    heartbeat.timeout.connect(lambda: beats.append(time.perf_counter()))
    heartbeat.start()

    def through_window(label, action):
        beats[:] = [time.perf_counter()]
        timed(
            f"window: {label}",
            lambda: (
                action(),
                spin_until(lambda: not window.compare.worker.pending),
                window.repaint(),
            ),
        )
        print(
            f", frozen for at most {1e3 * np.diff([*beats, time.perf_counter()]).max():.0f} ms",
            end="",
        )

    through_window("open Compare", lambda: window.tabs.setCurrentIndex(1))
    tab = window.compare
    tab.inputs.lengths.setText("33 34 35")
    through_window("16 × 3 plans", tab.plan)
    through_window("10,000 risk races", tab.risk.run.click)
    through_window("48 sheets to PDF", lambda: tab.export(tmp_path / "a.pdf"))
    through_window("being wrong", lambda: tab.views.setCurrentWidget(tab.wrong))
    through_window("open Model", lambda: window.tabs.setCurrentIndex(2))
    assert len(tab.strategies) == 48 and tab.risk.risks and (tmp_path / "a.pdf").exists()


@pytest.mark.parametrize("event", shipped_events())
def test_from_python(bundles, qapp, tmp_path, event):
    bundle, laps = bundles(event), bundles(event).event.rules.laps
    timed(f"{event}: plan", lambda: api.plan(bundle), 20)
    strategies = timed(
        "  16 × 3 plans", lambda: api.compare(bundle, range(20, 36), [laps - 1, laps, laps + 1])
    )
    for suffix in ("pdf", "xlsx", "csv"):
        fresh = api.compare(bundle, range(20, 36))
        timed(
            f"  16 sheets to {suffix}", lambda s=suffix, f=fresh: api.export(tmp_path / f"a.{s}", f)
        )
    strategy = strategies[26]
    timed("  10,000 risk races, sheet and actor", lambda: batch_risk(strategy, Assumptions()))
    timed("  10 races with the Live planner", lambda: live_risk(strategy, {}, Assumptions(), 10))
    timed("  wrong-weather matrix", lambda: wrong_weather(strategies[:16]))
    assert (
        np.nanmin(
            timed(
                "  attack-timing map",
                lambda: attack_timing_costs_s(strategy.planner, strategy.plan),
            )
        )
        == 0
    )


def test_ten_times_the_work(paper, qapp, tmp_path):
    strategy = api.compare(paper, [30])[0]
    for scale in (1, 10):
        ambients_c = np.linspace(20, 35, 16 * scale)
        for label, work in {
            f"{48 * scale} plans": lambda a=ambients_c: api.compare(paper, a, [33, 34, 35]),
            f"{10_000 * scale:,} risk races": lambda s=scale: batch_risk(
                strategy, Assumptions(races=10_000 * s)
            ),
            f"{16 * scale} plans and sheets to PDF": lambda a=ambients_c: api.export(
                tmp_path / "a.pdf", api.compare(paper, a)
            ),
        }.items():
            timed(label, work)
            tracemalloc.start()
            work()
            print(f", peak {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB", end="")
            tracemalloc.stop()
    assert (tmp_path / "a.pdf").stat().st_size > 100_000


def refused(path):
    with pytest.raises(InputError):
        read_lap_log(path)


def test_readers(write):
    rows = (f"{n % 200};{n // 200 + 1};1:23.456;{83 * (n // 200 + 1)}" for n in range(20_000))
    path = write("\n".join(["NUMBER;LAP_NUMBER;LAP_TIME;ELAPSED", *rows]))
    assert len(timed("a lap analysis of 20,000 rows", lambda: read_timing(path)).cars) == 200
    for label, text in (("200 MB", "1,50\n" * 40_000_000), ("300,000 rows", "1,50\n" * 300_000)):
        path = write("lap,energy_kwh\n" + text)
        timed(f"refusing a log of {label}", lambda path=path: refused(path))
