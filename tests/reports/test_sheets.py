import pypdf
import pytest

from liftcoast import api
from liftcoast.analysis.heat_risk import overheat_chance
from liftcoast.analysis.risk import batch_risk
from liftcoast.analysis.risk_assumptions import Assumptions
from liftcoast.analysis.scenario import Scenario
from liftcoast.reports.driver_card import card_facts, card_table
from liftcoast.reports.safety_cars import safety_car_table
from liftcoast.reports.strategies import comparison_table


def rows(table):
    return [dict(zip((c.key for c in table.columns), row, strict=True)) for row in table.rows]


def test_the_card_has_checkpoints_windows_and_both_other_lengths(bundles):
    (strategy,) = api.compare(bundles("monaco-gen4"), [22])
    table, about, stop = card_table(strategy), dict(card_facts(strategy)), strategy.plan.boost_lap
    assert all(len(set(table.values(column.key))) > 1 for column in table.columns)
    assert "q_mode" not in [column.key for column in table.columns]

    used_kwh = table.values("epl_kwh")
    checks = {row["lap"]: row["energy_kwh"] for row in rows(table) if row["energy_kwh"]}
    assert checks.keys() == {5, 10, 15, 20, 25, 30, stop.lap}
    for lap, left_kwh in checks.items():
        boost_kwh = stop.boost_kwh * (lap > stop.lap)
        assert left_kwh == pytest.approx(51.25 + boost_kwh - sum(used_kwh[:lap]), abs=0.06)

    usable_kwh = 51.25 + stop.boost_kwh - 0.05
    more_kwh, fewer_kwh = table.values("one_more_kwh"), table.values("one_fewer_kwh")
    assert sum(more_kwh) + more_kwh[-1] == pytest.approx(usable_kwh, abs=0.03)
    assert fewer_kwh[-1] is None and sum(fewer_kwh[:-1]) == pytest.approx(usable_kwh, abs=0.02)

    first, last = map(int, about["Pit"].split("window laps ")[1].split(" ·")[0].split(" to "))
    assert 51.25 - sum(used_kwh[:first]) < 0.6 * 51.25 and first <= stop.lap <= last
    assert 51.25 - sum(used_kwh[:last]) > 0.4 * 51.25
    assert about["Attack 2"].endswith("last chance lap 31")


def test_q_mode_is_a_column_only_where_it_varies(paper):
    warm, hot = api.compare(paper, [27, 35])
    assert max(card_table(warm).values("q_mode")) > 2
    assert "q_mode" not in [column.key for column in card_table(hot).columns]
    assert dict(card_facts(hot))["Q mode"] == "3.00 on every lap"


@pytest.mark.parametrize("event", ["marrakesh-2020", "berlin-2024", "marrakesh-paper"])
def test_the_safety_car_table_agrees_with_the_pit_wall(bundles, event):
    """A scenario's safety car goes through the live race's own counting."""
    (strategy,) = api.compare(bundles(event), [25])
    table = rows(safety_car_table(strategy))
    assert [row["laps"] for row in table] == [1, 2, 3] * 4
    for row in table[3:9:2]:
        first_lap = row["restart_lap"] - row["laps"]
        asked = Scenario(
            name="SC", ambient_c=25, safety_car_lap=first_lap, safety_car_laps=row["laps"]
        )
        live = api.compare(bundles(event), scenarios=[asked])[0].restart
        plain_kwh = [lap.epl_kwh for lap in live.plan.laps if lap.power_mode == 1]
        assert (row["race_laps"], row["deducted_kwh"] or 0) == (
            live.count.likeliest,
            live.deducted_kwh,
        )
        assert row["epl_kwh"] == pytest.approx(sum(plain_kwh) / len(plain_kwh), abs=0.015)


def test_a_safety_car_in_the_pit_window_takes_the_stop(bundles):
    table = rows(safety_car_table(api.compare(bundles("monaco-gen4"), [22])[0]))
    stops = ["under SC" in row["stop"] if row["stop"] else None for row in table]
    assert stops == [False] * 6 + [True] * 3 + [None] * 6
    assert [row["race_laps"] for row in table[:3]] == [31, 32, 33]


def test_gaps_are_only_between_races_of_one_length(paper, bundles):
    frame = api.summary_frame(api.compare(paper, [20, 35], [33, 34]))
    times_s = frame.race_time_s
    expected = [0, times_s[1] - times_s[0], 0, times_s[3] - times_s[2]]
    assert frame.gap_s.tolist() == pytest.approx(expected, abs=0.011)
    (strategy,) = api.compare(bundles("monaco-gen4"), [22])
    (row,) = rows(comparison_table([strategy]))
    assert row["pit_lap"] == strategy.plan.boost_lap.lap and 5 < row["one_more_s"] < 15


@pytest.mark.parametrize(("ambient_c", "margin_c"), [(15, 0.2), (30, 0.2), (30, 2.0)])
def test_the_heat_risk_is_near_that_of_simulated_races(paper, ambient_c, margin_c):
    (strategy,) = api.compare(paper, [ambient_c], changes={"margin_c": margin_c})
    assumed = Assumptions(
        races=2000, safety_car_chance=0, driver_sigma_kwh=0, driver_bias_sigma_kwh=0
    )
    simulated = batch_risk(strategy, assumed)[0].finishes.overheated.mean()
    assert overheat_chance(strategy) == pytest.approx(simulated, abs=0.05)


@pytest.mark.parametrize(("laps", "pages"), [(1, 2), (2, 3), (80, 3)])
def test_the_shortest_and_the_longest_race_are_printed(paper, tmp_path, qapp, laps, pages):
    changes = {"rules.energy_kwh": 1.5 * laps, "rules.attack.count": 2 * (laps > 9)}
    api.export(tmp_path / "s.pdf", api.compare(paper, [20], [laps], changes=changes))
    found = pypdf.PdfReader(tmp_path / "s.pdf").pages
    assert len(found) == pages and str(laps) in found[-1].extract_text().split()
