"""Replays of real races. With -s they print the tables of docs/figures.md."""

import csv

import numpy as np
import pytest

from liftcoast.facts.kinds import row_facts
from liftcoast.feeds.lap_log import LoggedLap
from liftcoast.feeds.timing import read_timing
from liftcoast.pitwall.past_race import PastRace
from liftcoast.pitwall.replay import Replay

BERLIN_SAFETY_CAR_LAPS = (11, 12, 13, 25, 26, 27)
TOKYO_RULES = {"rules.laps": 35, "rules.attack.splits_s": [[240, 240], [120, 360]]}


def replayed(bundle, rows, changes=None, timing=None, car=None):
    """The advice on the grid and after each lap."""
    past = PastRace(bundle, [LoggedLap(row["lap"], row_facts(row)) for row in rows])
    past = past.with_grid(changes or {})
    history = list(Replay(past.with_timing(read_timing(timing), car) if timing else past))
    for advice, after in zip(history, [*history[1:], None], strict=True):
        if after is None or after.count[:2] != advice.count[:2]:
            print(f"up to lap {advice.lap}: likeliest and covered {advice.count[:2]}")
    return history


def unread(laps):
    return [{"lap": lap} for lap in range(1, laps + 1)]


def test_marrakesh_2019_is_counted_on_its_leaders_clock(bundles, reference_data):
    """Under the 2018-19 rules, with made-up energy readings and no flags entered."""
    history = replayed(
        bundles("marrakesh-2020"),
        [{"lap": lap, "energy_kwh": 52 - 1.5 * lap} for lap in range(1, 32)],
        {"rules.neutralisation.remedy": "none", "rules.clock.stops_under_red": False},
        reference_data / "timing/marrakesh_2019_race.CSV",
    )
    assert min(advice.count.covered for advice in history) == 31
    assert [advice.count[:2] for advice in history[30:]] == [(31, 31)] * 2


@pytest.mark.parametrize("car", [None, "11", "28"])
def test_mexico_2019_is_covered_from_its_restart(bundles, reference_data, car):
    """The race stood still on lap 6 and ran 45 laps. Nothing is told but the timing."""
    timing = reference_data / "races/2018-2019_mexico.csv"
    history = replayed(bundles("marrakesh-2020"), unread(45), timing=timing, car=car)
    assert all(advice.call for advice in history[:45])
    assert min(advice.count.covered for advice in history[6:]) == 45


@pytest.mark.parametrize(
    ("event", "car", "split"),
    [
        ("monaco-gen4", "2", [(6, 240), (29, 240)]),
        ("monaco-gen4", "23", [(17, 240), (31, 240)]),
        ("berlin-2024", "21", [(6, 120), (24, 360)]),
    ],
)
def test_tokyo_2025_is_covered_from_its_restart(bundles, reference_data, event, car, split):
    """Started as 35 laps, it stood still on lap 14 and ran 38. Nothing is told but the timing."""
    timing = reference_data / "timing/tokyo_2025_race.csv"
    history = replayed(bundles(event), unread(38), TOKYO_RULES, timing, car)
    assert all(advice.call for advice in history[:38])
    assert min(advice.count.covered for advice in history[14:]) >= 38
    assert [attack[:2] for attack in history[-1].situation.attacks.taken] == split


def test_berlin_2024_has_a_call_for_each_of_its_41_laps(bundles, reference_data):
    """Started as 38 laps, and never told the official count."""
    text = (reference_data / "energy/berlin_2024_winner.csv").read_text()
    laps = list(csv.DictReader(text.splitlines()))
    used_pct = np.array([float(lap["percent_consumed"]) for lap in laps])
    rows = [
        {
            "lap": number,
            "energy_pct": abs(round(100 - used_pct[:number].sum(), 1)),
            "lap_time": float(lap["lap_duration_s"]),
            "flag": "sc" if number in BERLIN_SAFETY_CAR_LAPS else "green",
        }
        for number, lap in enumerate(laps, 1)
    ]
    history = replayed(bundles("berlin-2024"), rows)
    assert all(advice.call for advice in history[:41])
    assert history[10].count.covered == 38 < history[11].count.covered
    assert min(advice.count.covered for advice in history[26:]) >= 41 == history[41].count.likeliest

    rows[27]["official_laps"] = 41
    told = replayed(bundles("berlin-2024"), rows)
    for name, followed, first, last in (
        ("", history, 2, 10),
        ("", history, 14, 24),
        ("", history, 28, 41),
        ("told 41, ", told, 29, 41),
    ):
        calls_pct = np.array([advice.call.epl_kwh / 0.385 for advice in followed[first - 1 : last]])
        over_pct = calls_pct - used_pct[first - 1 : last]
        print(
            f"{name}laps {first} to {last}: call less used {over_pct.mean():+.2f} % mean, "
            f"{abs(over_pct).mean():.2f} % mean absolute"
        )
