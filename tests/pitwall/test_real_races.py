"""Replays of real races. With -s they print the tables of docs/figures.md."""

import csv

import numpy as np
from msgspec.structs import replace

from liftcoast.feeds.timing import read_timing
from liftcoast.pitwall.entry import Entry
from liftcoast.pitwall.race import Race
from liftcoast.pitwall.replay import with_timing

BERLIN_SAFETY_CAR_LAPS = (11, 12, 13, 25, 26, 27)


def print_counts(history):
    for advice, after in zip(history, [*history[1:], None], strict=True):
        if after is None or after.count[:2] != advice.count[:2]:
            print(
                f"up to lap {advice.lap}: likeliest {advice.count.likeliest}, covered {advice.count.covered}"
            )


def test_marrakesh_2019_is_counted_on_its_leaders_clock(bundles, reference_data):
    """Under the 2018-19 rules, with made-up energy readings and no flags entered."""
    bundle = bundles("marrakesh-2020")
    timing = read_timing(reference_data / "timing/marrakesh_2019_race.CSV")
    rules_2018 = {"rules.neutralisation.remedy": "none", "rules.clock.stops_under_red": False}
    entries = [
        Entry(lap=0, changes=rules_2018),
        *(Entry(lap=lap, energy_kwh=52 - 1.5 * lap) for lap in range(1, 32)),
    ]
    history = Race(bundle).follow(with_timing(entries, timing, None, bundle.event.rules))
    print_counts(history)
    assert min(advice.count.covered for advice in history) == 31
    assert [advice.count[:2] for advice in history[30:]] == [(31, 31)] * 2


def test_berlin_2024_has_a_call_for_each_of_its_41_laps(bundles, reference_data):
    """Started as 38 laps, and never told the official count."""
    rows = list(
        csv.DictReader((reference_data / "energy/berlin_2024_winner.csv").read_text().splitlines())
    )
    used_pct = np.array([float(row["percent_consumed"]) for row in rows])
    entries = [
        Entry(
            lap=lap,
            energy_pct=abs(round(100 - used_pct[:lap].sum(), 1)),
            lap_time=float(row["lap_duration_s"]),
            flag="sc" if lap in BERLIN_SAFETY_CAR_LAPS else "green",
        )
        for lap, row in enumerate(rows, 1)
    ]
    history = Race(bundles("berlin-2024")).follow(entries)
    assert all(advice.call for advice in history[:41])
    assert history[10].count.covered == 38 < history[11].count.covered
    assert min(advice.count.covered for advice in history[26:]) >= 41 == history[41].count.likeliest

    print_counts(history)
    told = Race(bundles("berlin-2024")).follow([*entries, replace(entries[27], official_laps=41)])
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
